// Jobs on two hosts, which are network namespaces.
#include "support/hosts.h"

#include "support/jobs.h"

namespace sundog::test {
namespace {

class OnTwoHosts : public testing::Test {
 protected:
  void SetUp() override {
    if (!hosts_.obstacle().empty()) GTEST_SKIP() << hosts_.obstacle();
    if (run({{"sh", "-c", "command -v mpirun"}}).status != 0) GTEST_SKIP() << "there is no mpirun";
  }

  Command across(const char* program, const std::vector<std::string>& arguments) const {
    Command command{
        {built("bin/sundog"), "run", "-n", "3", "--hosts", "alpha,beta", built(program)},
        {{"SUNDOG_LINK_TIMEOUT", "2"}, {"SUNDOG_MPS", "off"}}};
    command.environment["LSAN_OPTIONS"] = "detect_leaks=0";  // PMIx leaks
    command.words.insert(command.words.end(), arguments.begin(), arguments.end());
    return hosts_.on(0, command);
  }

  const Hosts hosts_;
};

TEST_F(OnTwoHosts, JacobiRunsAndACutLinkIsNamed) {
  const Outcome solved = run(across("examples/jacobi", {"101", "100"}));
  ASSERT_TRUE(succeeded(solved));
  EXPECT_EQ(count_of("matches", solved.out), 1) << solved;

  Process job(across("tests/nodes/probe", {"for_a_minute"}));
  ASSERT_EQ(job.await_lines(1), "running\n");
  hosts_.cut_link();
  const std::string message = "PE 2 on beta has not answered alpha for 2 s";
  await_errors(job, message);  // the launcher is cut in two as well, and may never end
  EXPECT_TRUE(reported({.out = "", .err = job.errors_so_far()}, "sundog: " + message,
                       {"link", "SUNDOG_LINK_TIMEOUT"}));
}

}  // namespace
}  // namespace sundog::test
