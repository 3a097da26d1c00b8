#pragma once

#include <fstream>
#include <iterator>
#include <string>

#include "support/jobs.h"
#include "support/words.h"

namespace sundog::test {

// The sundog command, on a machine with no GPU unless `environment` gives the mock NVML some.
inline Command mocked_sundog(const Words& arguments,
                             decltype(Command::environment) environment = {}) {
  environment.insert({{"LD_LIBRARY_PATH", built("tests/mock_nvml")},
                      {"CUDA_VISIBLE_DEVICES",
                       environment.contains("MOCK_GPUS") ? std::nullopt : std::optional("")},
                      {"CUDA_DEVICE_ORDER", std::nullopt},
                      {"SUNDOG_MPS", "off"}});
  return {Words{built("bin/sundog")} + arguments, environment};
}

inline std::string contents_of(const std::filesystem::path& file) {
  std::ifstream stream(file);
  return {std::istreambuf_iterator<char>(stream), {}};
}

}  // namespace sundog::test
