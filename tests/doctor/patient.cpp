#include "doctor/patient.h"

#include <fmt/core.h>

#include "support/json.h"

namespace sundog::test {

namespace fs = std::filesystem;

std::map<std::string, Diagnosis> diagnoses_in(const Outcome& outcome) {
  std::map<std::string, Diagnosis> diagnoses;
  if (outcome.out.empty()) {
    ADD_FAILURE() << outcome;
    return diagnoses;
  }
  const std::map<std::string, std::string> leaves = json_leaves(outcome.out);
  bool any_failed = false;
  for (std::size_t i = 0; i < leaves.size() / 4; i++) {
    const auto leaf = [&](const char* key) {
      return leaves.at(fmt::format("/checks/{}/{}", i, key));
    };
    const Diagnosis& one = diagnoses[leaf("id")] = {leaf("status"), leaf("found"), leaf("fix")};
    EXPECT_NE(one.found, "");
    EXPECT_EQ(one.fix.empty(), one.status == "ok" || one.status == "skip") << outcome;
    any_failed |= one.status == "fail";
  }
  EXPECT_EQ(outcome.status, any_failed ? 1 : 0) << outcome;
  return diagnoses;
}

testing::AssertionResult is(const Diagnosis& diagnosis, const std::string& status,
                            const Words& texts) {
  const std::string all = diagnosis.found + "\nfix: " + diagnosis.fix;
  for (const std::string& text : texts) {
    if (all.find(text) == std::string::npos)
      return testing::AssertionFailure() << "no \"" << text << "\" in:\n" << all;
  }
  return testing::AssertionResult(diagnosis.status == status) << diagnosis.status << ": " << all;
}

std::string smi_output(const std::string& driver, const std::string& ceiling) {
  return fmt::format(R"(Tue Mar  4 09:15:00 2025
+---------------------------------------------------------------+
| NVIDIA-SMI {0}   Driver Version: {0}   CUDA Version: {1}      |
|-------------------------------+-----------------------+-------+
| GPU  Name       Persistence-M | Bus-Id         Disp.A |   ECC |
|===============================+=======================+=======|
|   0  NVIDIA A100-SXM4-80GB On |  00000000:4B:00.0 Off |     0 |
+-------------------------------+-----------------------+-------+
)",
                     driver, ceiling);
}

std::string nvcc_output(const std::string& release, const std::string& build) {
  return fmt::format(
      "nvcc: NVIDIA (R) Cuda compiler driver\nCuda compilation tools, release {0}, V{0}.{1}\n",
      release, build);
}

Patient::Patient()
    : variables_{{"PATH", path("bin")},
                 {"MOCK", folder_.path()},
                 {"TMPDIR", path("tmp")},
                 {"CUDA_HOME", folder_.path()},
                 {"CUDA_MPS_PIPE_DIRECTORY", path("mps")},
                 {"SLURM_CONF", path("slurm.conf")},
                 {"LD_LIBRARY_PATH", built("tests/doctor_mocks/cuda")}} {
  fs::create_directory(path("tmp"));
  tool_printing("nvidia-smi", smi_output("535.104.05", "12.2"));
  tool_printing("nvcc", nvcc_output("12.2", "140"));
  tool("ldconfig", "");
}

void Patient::tool(const std::string& name, const std::string& script) const {
  folder_.write("bin/" + name, "#!/bin/sh\nPATH=/usr/bin:/bin\n" + script + "\n");
}

void Patient::tool_printing(const std::string& name, const std::string& text) const {
  tool(name, "cat <<'END'\n" + text + "\nEND");
}

std::string Patient::place(const std::string& mock, const std::string& folder) const {
  fs::create_directories(path(folder));
  fs::copy(built("tests/doctor_mocks/" + mock), path(folder),
           fs::copy_options::overwrite_existing | fs::copy_options::recursive);
  return path(folder);
}

void Patient::add_to_library_path(const std::string& folder) {
  variables_["LD_LIBRARY_PATH"] += ":" + folder;
}

Command Patient::doctor(const Words& arguments) const {
  Words words{"/usr/bin/env", "-i"};
  for (const auto& [name, value] : variables_) words.push_back(fmt::format("{}={}", name, value));
  return {words + Words{built("bin/sundog"), "doctor"} + arguments};
}

Diagnosis Patient::check(const std::string& id, const Words& arguments) const {
  return diagnoses_in(run(doctor(Words{"--json", "--only", id} + arguments)))[id];
}

}  // namespace sundog::test
