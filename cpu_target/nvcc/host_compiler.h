#pragma once

#include <filesystem>

#include "cpu_target/nvcc/options.h"
#include "sundog/cpu_cuda/handles.h"

namespace sundog::nvcc {

constexpr int kMajor = SUNDOG_CUDA_VERSION / 1000;
constexpr int kMinor = SUNDOG_CUDA_VERSION % 1000 / 10;

// A step has failed, and has said why.
struct Stopped {
  int status;
};

// The C++ compiler that does every step, and a folder for the files between steps.
class HostCompiler {
 public:
  explicit HostCompiler(const Options& given);
  HostCompiler(const HostCompiler&) = delete;
  HostCompiler& operator=(const HostCompiler&) = delete;
  ~HostCompiler();

  void run(std::initializer_list<Words> parts) const;
  void run_program(const Words& command) const;

  std::string new_file(std::string_view extension);

  // What a source is compiled with, and what it is preprocessed with besides.
  Words code_flags(Options::Language language) const;
  Words source_flags(const Options::Input& source) const;
  std::string library_flag() const { return "-L" + (toolkit / "lib64").string(); }

  const Options& options;
  const std::filesystem::path toolkit;

 private:
  std::filesystem::path scratch_;
  int files_ = 0;
};

bool has_option(const Words& words, std::string_view start);
std::string read_file(const std::string& path);
void write_file(const std::string& path, const std::string& text);

}  // namespace sundog::nvcc
