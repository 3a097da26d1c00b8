// Who gets into a job on pretend nodes, and what its traffic shows. All of it is on loopback.
#include <csignal>
#include <fstream>
#include <list>
#include <set>
#include <thread>

#include "base/text.h"
#include "bootstrap/listener.h"
#include "support/jobs.h"

namespace sundog::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using bootstrap::deadline_after;
using bootstrap::Session;
using bootstrap::Transfer;

// Three PEs on two nodes, which check a ring of puts until they are told to end.
class RunningJob {
 public:
  RunningJob(const char* setting, const char* value) : process_(command({{setting, value}})) {
    for (const std::string& line : words_of(process_.await_lines(3)))
      pes.push_back(std::stoi(line));
  }

  Outcome end() {
    folder_.write("end", "");
    return process_.wait();
  }

  pid_t launcher() const { return process_.pid(); }
  std::vector<pid_t> pes;

 private:
  Command command(decltype(Command::environment) settings) const {
    settings["END_FILE"] = folder_.path() / "end";
    return {{built("bin/sundog"), "run", "-n", "3", "--nodes", "2", built("tests/nodes/probe"),
             "until_told"},
            settings};
  }

  TemporaryFolder folder_;
  Process process_;
};

// The rows of a table in /proc/net that describe the sockets of those processes.
std::vector<std::vector<std::string>> sockets_of(const std::vector<pid_t>& processes,
                                                 const std::string& table) {
  std::set<std::string> links;
  std::error_code ignored;
  for (const pid_t process : processes) {
    for (const auto& entry : fs::directory_iterator(fmt::format("/proc/{}/fd", process))) {
      links.insert(fs::read_symlink(entry, ignored));
    }
  }
  std::vector<std::vector<std::string>> rows;
  std::ifstream file("/proc/net/" + table);
  for (std::string line; std::getline(file, line);) {
    const std::vector<std::string> row = words_of(line);
    if (links.contains(fmt::format("socket:[{}]", row.at(table == "unix" ? 6 : 9))))
      rows.push_back(row);
  }
  return rows;
}

bootstrap::Endpoint on_loopback(int port) {
  bootstrap::Endpoint endpoint{};
  endpoint.address.bytes = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 127, 0, 0, 1};
  endpoint.port = {static_cast<std::uint8_t>(port >> 8), static_cast<std::uint8_t>(port)};
  return endpoint;
}

// Returns the outcome of waiting for an answer, of which no byte may come.
Transfer send_garbage(Session caller, std::chrono::milliseconds patience) {
  const std::string garbage = bootstrap::encode_request(std::string(100, 'x'));
  std::string_view unsent = garbage;
  std::string answer;
  Transfer outcome = caller.send_all(unsent, deadline_after(patience));
  if (outcome == Transfer::kDone) outcome = caller.receive_some(answer, deadline_after(patience));
  EXPECT_EQ(answer, "");
  EXPECT_FALSE(caller.is_foreign);
  return outcome;
}

class EveryListeningSocket : public testing::TestWithParam<const char*> {};

TEST_P(EveryListeningSocket, IsGuarded) {
  RunningJob job("SUNDOG_ENCRYPT", GetParam());
  ASSERT_EQ(job.pes.size(), 3U);
  std::vector<pid_t> processes = job.pes;
  processes.push_back(job.launcher());
  for (const char* table : {"tcp6", "udp", "udp6"})
    EXPECT_TRUE(sockets_of(processes, table).empty()) << table;

  std::list<Descriptor> idle;
  int ports = 0;
  for (const auto& row : sockets_of(processes, "tcp")) {
    if (row[3] != "0A") continue;  // which is listening
    ports++;
    ASSERT_TRUE(row[1].starts_with("0100007F:")) << row[1];
    const auto call = [endpoint = on_loopback(std::stoi(row[1].substr(9), nullptr, 16))] {
      return bootstrap::dial(endpoint, deadline_after(10s)).connection;
    };
    for (int i = 0; i < 80; i++) idle.push_back(call());
    EXPECT_EQ(send_garbage({call()}, 10s), Transfer::kHungUp);
    EXPECT_EQ(send_garbage(Session::to_server(call(), "another key"), 10s), Transfer::kHungUp);
  }
  EXPECT_EQ(ports, 3);

  // Some of these are read only when a peer is expected.
  int names = 0;
  for (const auto& row : sockets_of(processes, "unix")) {
    if (row[3] != "00010000") continue;
    names++;
    Descriptor socket = bootstrap::unix_socket(SOCK_STREAM);
    ASSERT_TRUE(row.at(7).starts_with("@sundog-") &&
                bootstrap::connect_to(socket, row[7].substr(1)))
        << row[7];
    EXPECT_NE(send_garbage({std::move(socket)}, 50ms), Transfer::kDone);
  }
  EXPECT_EQ(names, 6);

  const Outcome outcome = job.end();
  EXPECT_TRUE(passed(outcome, 3, {"until_told"}));
  EXPECT_EQ(outcome.err, "");
}

INSTANTIATE_TEST_SUITE_P(, EveryListeningSocket, testing::Values("on", "off"));

TEST(AStoppedPe, IsNoFailureWhileItsHostAnswers) {
  RunningJob job("SUNDOG_LINK_TIMEOUT", "0.5");
  ASSERT_EQ(job.pes.size(), 3U);
  for (const pid_t pe : job.pes) {
    kill(pe, SIGSTOP);
    std::this_thread::sleep_for(1200ms);
    kill(pe, SIGCONT);
  }
  EXPECT_TRUE(passed(job.end(), 3, {"until_told"}));
}

// See programs/recorded.c.
Outcome run_recorded(const std::vector<std::string>& keys = {},
                     decltype(Command::environment) settings = {}) {
  Command command{{built("tests/nodes/recorded")}, std::move(settings)};
  command.words.insert(command.words.end(), keys.begin(), keys.end());
  command.environment["CUDA_VISIBLE_DEVICES"] = "";
  return run(command);
}

TEST(WhatAJobSends, ShowsNeitherTheSecretNorTheData) {
  EXPECT_EQ(count_of("secret hidden, data hidden", run_recorded().out), 2);
}

TEST(WhatAJobSends, ShowsOnlyTheDataWithoutEncryption) {
  EXPECT_EQ(
      count_of("secret hidden, data shown", run_recorded({}, {{"SUNDOG_ENCRYPT", "off"}}).out), 2);
}

TEST(NcclSetEncryption, EncryptsWhateverTheSettingAndNeedsOneKey) {
  const std::string key(32, 'a');
  EXPECT_EQ(count_of("secret hidden, data hidden",
                     run_recorded({key, key}, {{"SUNDOG_ENCRYPT", "off"}}).out),
            2);
  const Outcome outcome = run_recorded({key, key + "b"}, {{"SUNDOG_START_TIMEOUT", "2"}});
  EXPECT_EQ(outcome.out, "");
  EXPECT_TRUE(reported(outcome, "sundog: ", {"hung up", "ncclSetEncryption"}));
}

// The PEs of node 1 run `script` first.
Outcome run_with_odd_node(const std::string& script, decltype(Command::environment) settings = {}) {
  return run({{built("bin/sundog"), "run", "-n", "3", "--nodes", "2", "sh", "-c",
               "if [ $SUNDOG_PRETEND_NODE = 1 ]; then " + script + R"(; fi; exec "$0" no_ucx)",
               built("tests/nodes/probe")},
              std::move(settings)});
}

TEST(Encryption, AMixIsRefusedByName) {
  const Outcome outcome = run_with_odd_node("export SUNDOG_ENCRYPT=off");
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_TRUE(reported(outcome, "sundog: ", {"PE 2 on .*node 1 has SUNDOG_ENCRYPT=off, but PE 0"}));
}

TEST(AKeyFile, MustBeTheSameButForBlanksAtItsEnds) {
  const TemporaryFolder folder;
  const std::string key(40, 'k');
  const auto with_other = [&](const std::string& text) {
    return run_with_odd_node(R"(SUNDOG_KEY_FILE="$OTHER")",
                             {{"SUNDOG_KEY_FILE", folder.write("key", key + "\n")},
                              {"OTHER", folder.write("other", text)}});
  };
  EXPECT_TRUE(passed(with_other(key + "\r\n"), 3, {"no_ucx"}));
  EXPECT_TRUE(reported(with_other(key + "x"), "sundog: PE 2", {"the same key", "SUNDOG_KEY_FILE"}));
  EXPECT_TRUE(
      reported(with_other("short"), "sundog: ", {"SUNDOG_KEY_FILE=", "too short", "32 bytes"}));
}

}  // namespace
}  // namespace sundog::test
