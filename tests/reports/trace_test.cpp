#include <gmock/gmock.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "reports/stalls.h"

namespace sundog::test {
namespace {

using testing::HasSubstr;

class Trace : public testing::Test {
 protected:
  static constexpr const char* kName = "a \"name\"\n";

  Command traced(const char* program, const char* bug, const std::string& path = "") const {
    Command command = job(4, program, {bug, kName});
    command.words.insert(command.words.begin(), {built("bin/sundog"), "trace", "-o",
                                                 path.empty() ? path_.string() : path});
    return command;
  }

  std::vector<nlohmann::json> events(const std::string& name, const std::string& category) const {
    std::vector<nlohmann::json> found;
    const nlohmann::json trace = nlohmann::json::parse(std::ifstream(path_));
    for (const nlohmann::json& event : trace["traceEvents"]) {
      if (event["name"] == name && event.value("cat", "") == category) found.push_back(event);
    }
    return found;
  }

  long files_left() const {
    return std::distance(std::filesystem::directory_iterator(folder_.path()), {});
  }

  const TemporaryFolder folder_;
  const std::filesystem::path path_ = folder_.path() / "my trace.json";
};

TEST_F(Trace, FindsASlowRank) {
  for (const char* program : {"tests/reports/groups", "cpu/tests/reports/groups"}) {
    const Outcome outcome = run(traced(program, "slow"));
    ASSERT_TRUE(succeeded(outcome));
    EXPECT_THAT(outcome.err, HasSubstr("The others waited most for PE 2:"));
    EXPECT_TRUE(reported(outcome, " +20 +78.2 KiB .* second \\(PEs 0-3\\)"));
    const std::vector<nlohmann::json> calls = events("ncclAllReduce", "call");
    ASSERT_EQ(calls.size(), 40);
    EXPECT_EQ(calls[0]["args"]["communicator"], std::string(kName) + " (PEs 0-3)");
    EXPECT_EQ(calls[0]["args"]["bytes"], 4004);
    EXPECT_NE(calls[0]["args"].value("algorithm", ""), "");
    EXPECT_GE(events("waits for PE 2", "wait").size(), 12);
    EXPECT_EQ(files_left(), 1);
  }
  EXPECT_EQ(events("ncclAllReduce", "queueing").size(), 40);
}

TEST_F(Trace, FindsASlowSender) {
  EXPECT_THAT(run(traced("tests/reports/groups", "slow_sender")).err,
              HasSubstr("waited most for PE 2:"));
}

TEST_F(Trace, DoesNotCountAShortSendAsAWait) {
  ASSERT_TRUE(succeeded(run(traced("tests/reports/groups", "slow_receiver"))));
  const auto waited = [](const nlohmann::json& call) { return call["args"]["waiting_us"] != 0; };
  EXPECT_EQ(events("ncclSend", "call").size(), 10);
  EXPECT_LE(std::ranges::count_if(events("ncclSend", "call"), waited), 5)
      << "those to PE 2 did not";
}

TEST_F(Trace, OutlivesAKillAndAHang) {
  const auto unfinished = [&] {
    return std::ranges::count_if(events("ncclAllReduce", "call"), [](const nlohmann::json& call) {
      return call["args"]["finished"] == false;
    });
  };
  EXPECT_NE(run(traced("tests/reports/groups", "killed")).status, 0);
  EXPECT_GE(events("ncclAllReduce", "call").size(), 27);
  EXPECT_THAT(stall_of(traced("cpu/tests/reports/groups", "order")).err, HasSubstr("never ended"));
  EXPECT_GE(unfinished(), 4);
  EXPECT_EQ(files_left(), 1);
}

TEST_F(Trace, OutlivesItsOwnCommand) {
  Command command = traced("cpu/tests/reports/groups", "order");
  command.environment["SUNDOG_STALL_TIME"] = "1";
  Process process(command);
  await_errors(process, "The cycle");
  kill(process.pid(), SIGKILL);
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(path_) && files_left() == 1; }));
  EXPECT_GE(events("ncclAllReduce", "call").size(), 28);
}

TEST_F(Trace, ThatCannotBeWrittenLeavesTheJobAlone) {
  for (const std::string path : {"/no/such/folder/trace.json", "/dev/full"}) {
    const Outcome outcome = run(traced("tests/reports/groups", "none", path));
    EXPECT_TRUE(succeeded(outcome));
    EXPECT_TRUE(reported(outcome, "sundog: cannot write the trace " + path));
  }
}

// The first has no room for a process's part. The second has room only for the start of each.
TEST_F(Trace, OnAFullDiskLeavesTheJobAlone) {
  for (const auto& [size, message] :
       {std::pair("64k", "the job goes on without it"),
        std::pair("644k", "cannot write the trace .*No space.*dropped for lack of room: [0-9]+")}) {
    const auto on_small_disk = [&, size = size](Command command) {
      command.words.insert(
          command.words.begin(),
          {"unshare", "-rm", "sh", "-c",
           R"(mount -t tmpfs -o size=$0 none "$1" && cd "$1" && shift && "$@" && ls)", size,
           folder_.path()});
      return run(command);
    };
    if (on_small_disk({{"true"}}).status != 0) GTEST_SKIP() << "no mount namespaces";
    const Outcome outcome = on_small_disk(traced("tests/reports/groups", "many"));
    EXPECT_TRUE(succeeded(outcome));
    EXPECT_THAT(outcome.err, testing::ContainsRegex(message));
    EXPECT_EQ(outcome.out, "") << "is left behind";
  }
}

TEST(Nvtx, HasARangeForEachCall) {
  if (!has_nvcc()) GTEST_SKIP() << "built without the CUDA toolkit";
  Command command = job(4, "tests/reports/groups", {"none", "first"});
  command.environment["NVTX_INJECTION64_PATH"] = built("tests/reports/libnvtx_printer.so");
  const Outcome outcome = run(command);
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_EQ(count_of("push ncclAllReduce", outcome.out), 40);
  EXPECT_EQ(count_of("pop", outcome.out), count_of("push", outcome.out));
}

}  // namespace
}  // namespace sundog::test
