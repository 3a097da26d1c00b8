// Installed headers meet users' compilers and flags, often on machines with no CUDA toolkit.
#include <gtest/gtest.h>

#include "support/jobs.h"

namespace sundog::test {
namespace {

namespace fs = std::filesystem;

// Each header that a program may include, alone, and twice to try its guard.
void expect_headers_compile(const char* compiler, const char* language, const char* standard) {
  const fs::path folder = built("lib/sundog/include");
  ASSERT_TRUE(fs::exists(folder / "nvshmem.h"));
  for (const fs::path& header : fs::directory_iterator(folder)) {
    if (header.extension() != ".h") continue;
    const std::string line = "#include <" + header.filename().string() + ">\n";
    const Command command{{compiler, "-x", language, standard, "-pedantic", "-Wall", "-Wextra",
                           "-Wshadow", "-Werror", "-fsyntax-only", "-I", folder, "-"},
                          {{"CPATH", std::nullopt},
                           {"C_INCLUDE_PATH", std::nullopt},
                           {"CPLUS_INCLUDE_PATH", std::nullopt}},
                          line + line};
    EXPECT_TRUE(succeeded(run(command))) << header;
  }
}

TEST(InstalledHeaders, CompileAsC11) { expect_headers_compile(C_COMPILER, "c", "-std=c11"); }

TEST(InstalledHeaders, CompileAsCxx17) {
  expect_headers_compile(CXX_COMPILER, "c++", "-std=c++17");
}

}  // namespace
}  // namespace sundog::test
