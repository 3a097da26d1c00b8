// Runs the client under `--gpus`. The parameter names the mock runtime.
#pragma once

#include <gmock/gmock.h>

#include "support/jobs.h"
#include "support/words.h"

namespace sundog::test {

using Settings = decltype(Command::environment);
using testing::HasSubstr;

class VirtualGpus : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (is_sanitized()) GTEST_SKIP() << "a sanitizer's library must be loaded first";
#ifndef __x86_64__
    if (is_static()) GTEST_SKIP() << "a static runtime is hooked only on x86-64";
#endif
  }

  static bool is_static() { return GetParam().ends_with("_static"); }

  static std::string client() { return built("tests/mock_cuda/client" + GetParam()); }

  static Outcome sundog(const Words& words, Settings settings = {}) {
    settings.insert({{"MOCK_GPUS", "1"},
                     {"SUNDOG_MPS", "off"},
                     {"CUDA_VISIBLE_DEVICES", std::nullopt},
                     {"LD_LIBRARY_PATH", built("tests/mock_cuda").string() + ":" +
                                             built("tests/mock_nvml").string()}});
    return run({Words{built("bin/sundog")} + words, settings});
  }

  static Outcome on_four(const Words& cases, const Settings& settings = {}) {
    return sundog(Words{"exec", "--gpus", "4", client()} + cases, settings);
  }

  static void expect_quiet_pass(const Words& cases) {
    const Outcome outcome = on_four(cases);
    EXPECT_TRUE(passed(outcome, 1, cases));
    EXPECT_EQ(outcome.err, "");
  }

  static std::string list_with(const std::string& visible) {
    return sundog(
               {"exec", "--gpus", "4", "env", "CUDA_VISIBLE_DEVICES=" + visible, client(), "list"})
        .out;
  }
};

}  // namespace sundog::test
