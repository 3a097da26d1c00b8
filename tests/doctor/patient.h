// A made-up machine for `sundog doctor` to examine.
#pragma once

#include "tools/support.h"

namespace sundog::test {

struct Diagnosis {
  std::string status;
  std::string found;
  std::string fix;
};

// The checks in the output of --json. It also expects the exit status to agree with them, and each
// warning or failure to have a fix.
std::map<std::string, Diagnosis> diagnoses_in(const Outcome& outcome);

// It has this status, and each of the texts in what it found or in its fix.
testing::AssertionResult is(const Diagnosis& diagnosis, const std::string& status,
                            const Words& texts = {});

// What the real tools print, for these versions.
std::string smi_output(const std::string& driver, const std::string& ceiling);
std::string nvcc_output(const std::string& release, const std::string& build);

// Its PATH has only mocks: driver 535, CUDA 12.2, no GPU, and an empty cache of libraries.
class Patient : public testing::Test {
 protected:
  Patient();

  // A program on the PATH that runs `script`, or that prints `text`.
  void tool(const std::string& name, const std::string& script) const;
  void tool_printing(const std::string& name, const std::string& text) const;

  // Copies a library of tests/doctor_mocks into `folder`, and returns that folder's path.
  std::string place(const std::string& mock, const std::string& folder) const;

  std::string path(const std::string& name) const { return folder_.path() / name; }
  void add_to_library_path(const std::string& folder);

  Command doctor(const Words& arguments) const;
  Diagnosis check(const std::string& id, const Words& arguments = {}) const;

  const TemporaryFolder folder_;
  std::map<std::string, std::string> variables_;
};

}  // namespace sundog::test
