// What `sundog env` and `sundog exec` put in the environment.

#include "tools/support.h"

namespace sundog::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

// The lines that `script` prints in a POSIX shell that has evaluated `sundog env` twice.
Words after_env(const MockInstallation& sundog, const std::string& script,
                const Variables& variables = {}) {
  const std::string start = R"sh(eval "$("$0" env)"; eval "$("$0" env)"; )sh";
  const Outcome outcome = run(plain({"sh", "-ec", start + script, sundog.command}, variables));
  EXPECT_TRUE(succeeded(outcome));
  return lines_of(outcome.out);
}

TEST(Env, PathsStayText) {
  const MockInstallation sundog(kAwkward);
  EXPECT_THAT(after_env(sundog, "printenv NVSHMEM_HOME NCCL_HOME CPATH", {{"CPATH", kAwkward}}),
              ElementsAre(sundog.home, sundog.home, sundog.home + "/include:" + kAwkward));
}

TEST(Env, SearchPathsGainNoEmptyElement) {
  const MockInstallation sundog("sundog");
  EXPECT_EQ(after_env(sundog, "printenv LIBRARY_PATH LD_LIBRARY_PATH",
                      {{"LIBRARY_PATH", std::nullopt}, {"LD_LIBRARY_PATH", ""}}),
            Words(2, sundog.home + "/lib"));
}

TEST(Env, SundogsWrappersComeFirst) {
  const MockInstallation sundog("a folder");
  for (const std::string name : {"oshcc", "oshc++", "oshrun", "nvshmrun"}) {
    EXPECT_THAT(after_env(sundog, "command -v " + name), ElementsAre(sundog.home + "/bin/" + name));
  }
}

TEST(Home, IsFoundThroughALinkButNotFromACopy) {
  const MockInstallation sundog("sundog");
  const TemporaryFolder other;
  fs::create_directory(other.path() / "bin");
  fs::create_symlink(sundog.command, other.path() / "bin/link");
  fs::copy_file(sundog.command, other.path() / "bin/copy");
  EXPECT_THAT(run(plain({other.path() / "bin/link", "env"})).out, HasSubstr(sundog.home));
  EXPECT_TRUE(failed(run(plain({other.path() / "bin/copy", "env"})), 1, "move bin/ and lib/"));
}

TEST(Home, WithAColonIsRefused) {
  EXPECT_TRUE(failed(run(plain({MockInstallation("a:b").command, "env"})), 1, "without a colon"));
}

TEST(Exec, PreloadsNcclInTheCommandsChildren) {
  for (const char* name : {"sundog", "a user's folder"}) {
    const MockInstallation sundog(name);
    const std::string nccl = sundog.add_preloads();
    const Outcome outcome =
        run(plain({sundog.command, "exec", "sh", "-c", "cat /proc/self/maps; true"}));
    EXPECT_THAT(outcome.out, HasSubstr(nccl));
    EXPECT_EQ(outcome.err, "");
  }
}

TEST(Exec, PassesOnArgumentsInputAndStatus) {
  const MockInstallation sundog("sundog");
  sundog.add_preloads();
  Command command = plain({sundog.command, "exec", "sh", "-c", R"(cat; printf '%s\n' "$@"; exit 5)",
                           "sh", "-h", kAwkward});
  command.input = "input\n";
  const Outcome outcome = run(command);
  EXPECT_TRUE(failed(outcome, 5, "sh exited with status 5"));
  EXPECT_THAT(lines_of(outcome.out), ElementsAre("input", "-h", kAwkward));
}

TEST(Exec, RefusesToRunOnAnotherNccl) {
  EXPECT_TRUE(failed(run(plain({MockInstallation("sundog").command, "exec", "true"})), 1,
                     "libnccl.so.2 is missing"));
}

}  // namespace
}  // namespace sundog::test
