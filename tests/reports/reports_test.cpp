#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "reports/stalls.h"

namespace sundog::test {
namespace {

TEST(Reports, ShowThreeBugsOfAHalo) {
  expect_halo_bugs_shown(
      [](const char* bug) { return job(3, "cpu/tests/reports/halo_bugs", {bug}); },
      "kernel exchange; ");
}

TEST(Reports, NameTheRankThatChangedTheOrder) {
  for (const char* program : {"tests/reports/groups", "cpu/tests/reports/groups"}) {
    const Outcome outcome = stall_of(job(4, program, {"order", "first\n\x1b[2J"}));
    const std::string particulars = " \\(PEs 0-3\\); 1001 x float; called at groups.cpp:[0-9]+";
    EXPECT_TRUE(reported(outcome, "  PEs 0-1, 3 wait in ncclAllReduce",
                         {R"(collective 4 of first\\n\\x1b\[2J)" + particulars}));
    EXPECT_TRUE(reported(outcome, "  PE 2 waits in ncclAllReduce",
                         {"collective 4 of second" + particulars}));
    EXPECT_TRUE(
        reported(outcome, R"(  The cycle: PE 0 --\[first.*\]--> PE 2 --\[second\]--> PE 0)"));
    EXPECT_TRUE(reported(outcome, "  PE 2 made these calls in another order than PEs 0-1, 3"));
    EXPECT_EQ(count_of("PE 2 waits", outcome.err), 1);
    EXPECT_EQ(count_of("The cycle", outcome.err), 1);
  }
}

TEST(Reports, ADeathIsToldOnce) {
  const Outcome outcome = run(job(4, "tests/reports/groups", {"killed", "first"}));
  EXPECT_EQ(count_of("has died", outcome.err), 1) << outcome;
}

TEST(Reports, StatusHasTheSameFields) {
  ONLY_ON_ONE_NODE("other nodes' PEs are seen only on the first");
  Command command = job(4, "cpu/tests/reports/groups", {"order", "fir\"st"});
  command.environment["SUNDOG_STALL_TIME"] = "1";
  const Process process(command);
  await_errors(process, "The cycle");
  const auto status = nlohmann::json::parse(
      run({{built("bin/sundog"), "status", "--json", std::to_string(process.pid())}})
          .out)["jobs"][0];
  const nlohmann::json& wait = status["pes"][3]["waits"][0];
  EXPECT_EQ(wait["communicator"], "fir\"st");
  EXPECT_EQ(wait["number"], 4);
  EXPECT_EQ(wait["type"], "float");
  EXPECT_EQ(wait["count"], 1001);
  EXPECT_THAT(wait["site"].get<std::string>(), testing::StartsWith("groups.cpp:"));
  EXPECT_EQ(status["cycle"], nlohmann::json::array({0, 2}));
}

class PythonReports : public testing::Test {
 protected:
  void SetUp() override {
    if (is_sanitized()) GTEST_SKIP() << "Python cannot load a sanitized library";
  }

  static Command through_ctypes(const char* name) {
    return {{"python3", built("tests/reports/through_ctypes.py"), built("lib/sundog"), name}};
  }
};

TEST_F(PythonReports, LoseNoExceptionOfASignalHandler) {
  EXPECT_TRUE(succeeded(run(through_ctypes("raising_handler"))));
}

TEST_F(PythonReports, DoNotWaitForTheLoader) {
  Command command = through_ctypes("held_loader");
  command.words.insert(command.words.begin(), {built("bin/sundog"), "run", "-n", "2"});
  EXPECT_TRUE(succeeded(run(command)));
}

TEST_F(PythonReports, TellOfASecondDeath) {
  const Outcome outcome = run(through_ctypes("two_deaths"));
  EXPECT_EQ(count_of("rank 2 has died", outcome.err), 1) << outcome;
  EXPECT_EQ(count_of("rank 1 has died", outcome.err), 1) << outcome;
}

TEST_F(PythonReports, HaveTheLineAndTheGroupsDescription) {
  const std::string named =
      "collective 1 of data_parallel .*; 3 x float; called at distributed_c10d.py:23";
  for (const auto& [where, words] : std::map<std::string, std::string>{
           {"stream", named}, {"host", named}, {"backward", "called at distributed_c10d.py:35"}}) {
    const Outcome outcome = stall_of(
        {{"python3", built("tests/reports/distributed_c10d.py"), built("lib/sundog"), where},
         {{"SUNDOG_CPU_DEVICES", "2"}}});
    EXPECT_TRUE(reported(outcome, "  rank 0 waits", {words}));
  }
}

}  // namespace
}  // namespace sundog::test
