// The tests' own build makes every target, so it cannot show what a user's build leaves out. This
// configures a fresh tree, builds nothing, and asks Ninja what each way of building would make.
#include <gmock/gmock.h>

#include <set>

#include "support/jobs.h"
#include "support/words.h"

namespace sundog::test {
namespace {

// The files of bin/ and of the home that `text` names, from the top of Sundog's build tree.
std::set<std::string> installed_files_in(const std::string& text) {
  const std::string top = "fetched/";
  std::set<std::string> files;
  for (const std::string& line : lines_of(text)) {
    for (const char* folder : {"bin/", "lib/"}) {
      const std::size_t start = line.find(top + folder);
      if (start == std::string::npos) continue;
      std::string file = line.substr(start + top.size());
      file.resize(std::min(file.find_first_of(":\" "), file.size()));
      // A library and the link that lacks its version count as one.
      files.insert(file.substr(0, file.find(".so")));
    }
  }
  return files;
}

TEST(Build, MakesAllThatIsInstalledOrElseTheInstallFails) {
  if (is_sanitized()) GTEST_SKIP() << "the plain build has asked the same";
  if (run({{"sh", "-c", "command -v ninja"}}).status != 0) GTEST_SKIP() << "no ninja";
  if (!std::filesystem::exists(SOURCE_ROOT "/Makefile")) GTEST_SKIP() << "the build has moved";
  const TemporaryFolder folder;
  const std::string tree = folder.path() / "build";
  folder.write("linker.c", "int main(void) { return 0; }");
  folder.write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.22)
    project(User C)
    add_subdirectory(${CHECKOUT} fetched)
    add_executable(linker linker.c)
    target_link_libraries(linker PRIVATE Sundog::nccl)
    add_custom_target(runner COMMAND Sundog::command bench))");
  ASSERT_TRUE(succeeded(run(
      {{CMAKE, "-S", folder.path(), "-B", tree, "-GNinja", std::string("-DCHECKOUT=") + SOURCE_ROOT,
        "-DSUNDOG_CUDA=OFF", "-DSUNDOG_INSTALL=ON"}})));
  const auto ask_ninja = [&](const Words& question) {
    const Outcome outcome = run({Words{"ninja", "-C", tree, "-t"} + question});
    EXPECT_TRUE(succeeded(outcome));
    return installed_files_in(outcome.out);
  };
  const std::set<std::string> all = ask_ninja({"targets", "all"});
  ASSERT_THAT(all, testing::IsSupersetOf({"bin/sundog", "lib/sundog/libexec/sundog-bench"}));

  const Outcome make = run(
      {{"sh", "-c", R"(make -n -C "$0" | sed -n 's/.* --target //p' | xargs -n 1)", SOURCE_ROOT}});
  ASSERT_THAT(lines_of(make.out), testing::Not(testing::IsEmpty())) << make;
  for (const Words& goals : {lines_of(make.out), Words{"linker"}, Words{"runner"}}) {
    EXPECT_THAT(ask_ninja(Words{"graph"} + goals), testing::IsSupersetOf(all)) << goals[0];
  }

  const Outcome install = run({{CMAKE, "--install", tree, "--prefix", folder.path() / "prefix"}});
  EXPECT_NE(install.status, 0);
  EXPECT_THAT(installed_files_in(install.err), testing::ContainerEq(all));
  EXPECT_FALSE(std::filesystem::exists(folder.path() / "prefix"));
}

}  // namespace
}  // namespace sundog::test
