// The two passes over a CUDA source. sundog/cpu_cuda/image.h says how their results meet.
#pragma once

#include "cpu_target/nvcc/host_compiler.h"
#include "cpu_target/nvcc/translator.h"

namespace sundog::nvcc {

class Passes {
 public:
  // A rule for `object` is written, if the options ask for one.
  Passes(HostCompiler& compiler, const Options::Input& source, const std::string& object);

  const std::string& device_code() const { return device_code_; }

  // C++ that needs no preprocessor, and holds the image. It is to be compiled with host_flags().
  std::string host_code();
  Words host_flags() const;

 private:
  Words flags_of(Pass pass) const;
  std::string preprocess(Pass pass, const Words& more_flags);
  std::string translate(std::string text, Pass pass);
  std::string make_image();

  HostCompiler& compiler_;
  const Options::Input& source_;
  Words rule_flags_;
  std::string rule_file_;
  std::string device_rule_file_;
  Words standard_;  // where it is not the user's
  DeviceBodies bodies_;
  std::string device_code_;
};

}  // namespace sundog::nvcc
