// NCCL on host buffers, with no GPU in sight.
#include <netinet/in.h>

#include <fstream>
#include <set>
#include <sstream>

#include "runs.h"

namespace sundog::test {
namespace {

Outcome on_host(NcclRun run) {
  run.settings["CUDA_VISIBLE_DEVICES"] = "";
  return run.expect_pass({built("tests/nccl/checks")});
}

class NcclRanks : public testing::TestWithParam<int> {};

TEST_P(NcclRanks, GetTheRightData) {
  on_host({GetParam(),
           {"shapes", "arithmetic", "mixes", "messages", "many_messages", "two_streams",
            "nested_groups", "two_communicators", "graphs"}});
}

INSTANTIATE_TEST_SUITE_P(, NcclRanks, testing::Values(1, 2, 3, 4, 7),
                         testing::PrintToStringParamName());

TEST(NcclGroups, KeepTheirOrder) { on_host({3, kOrderCases}); }

TEST(NcclOneSided, OnHostBuffers) {
  on_host({3, kOneSidedCases});
  on_host({2, kOneSidedCases, {}, "threads"});
  on_host({4, kOneSidedCases, {{"SUNDOG_TEST_NODES", "2"}}});
  on_host({1, {"puts", "signals", "parameters"}});
}

TEST(NcclRanksAs, Threads) {
  on_host({3, {"mixes", "messages", "two_communicators", "splits", "shrinks"}, {}, "threads"});
}

TEST(NcclRanksAs, CallsOfOneThread) { on_host({1, {"one_thread", "signals_of_one_thread"}}); }

void check_algorithm(const std::string& setting, const std::string& value, const char* name) {
  for (const int ranks : {1, 2, 3, 4, 7}) {
    if (ranks == 7 && setting != "NCCL_ALGO") continue;  // the unforced run has both of those
    NcclRun run{ranks, {"shapes", "mixes"}, {{setting, value}, {"NCCL_DEBUG", "INFO"}}};
    if (ranks == 3) run.cases.emplace_back("arithmetic");
    if (ranks == 4 && setting != "NCCL_ALGO") run.cases.emplace_back("stable_sums");
    EXPECT_TRUE(reported(on_host(run), "sundog: rank 0: ncclAllReduce",
                         {std::string("goes by ") + name + ", as " + setting + " says so"}));
  }
}

TEST(NcclAlgorithm, Packets) {
  ONLY_ON_ONE_NODE("these algorithms are for one node");
  check_algorithm("SUNDOG_ALGORITHM", "packets", "packets");
}
TEST(NcclAlgorithm, Staged) {
  ONLY_ON_ONE_NODE("these algorithms are for one node");
  check_algorithm("SUNDOG_ALGORITHM", "staged", "staged");
}
TEST(NcclAlgorithm, Ring) { check_algorithm("NCCL_ALGO", "Ring", "ring"); }
TEST(NcclAlgorithm, Tree) { check_algorithm("NCCL_ALGO", "Tree", "tree"); }

TEST(NcclDebug, SaysNothingUnlessAsked) { EXPECT_EQ(on_host({2, {"brief"}}).err, ""); }

TEST(NcclDebug, SaysWhatRanAndWhy) {
  ONLY_ON_ONE_NODE("these algorithms are for one node");
  const Outcome chosen = on_host({2, {"brief"}, {{"NCCL_DEBUG", "INFO"}}});
  EXPECT_TRUE(reported(chosen, "sundog: Sundog", {"NCCL 2.32", "2 ranks, on CPUs"}));
  EXPECT_TRUE(reported(chosen, "sundog: rank 0: ncclAllGather of 12 bytes", {"packets", "small"}));
  EXPECT_TRUE(reported(chosen, "sundog: rank 0: ncclAllReduce", {"staged", "large"}));
  EXPECT_TRUE(reported(on_host({2, {"brief"}, {{"NCCL_DEBUG", "INFO"}, {"NCCL_ALGO", "Tree"}}}),
                       "sundog: rank 0: ncclAllGather", {"tree cannot do it"}));
}

TEST(NcclDebug, GoesToTheNamedFile) {
  const TemporaryFolder folder;
  const std::string log = folder.path() / "log";
  const Outcome outcome = on_host(
      {2,
       {"brief"},
       {{"NCCL_DEBUG", "VERSION"}, {"NCCL_DEBUG_FILE", log}, {"NCCL_SOCKET_IFNAME", "=lo"}}});
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(count_of("NCCL 2.32", run({{"cat", log}}).out), 1);
}

TEST(NcclDebug, NoValueFailsAJob) {
  const Outcome unknown = on_host({1, {"splits"}, {{"NCCL_DEBUG", "1"}}});
  EXPECT_EQ(unknown.err,
            "sundog: NCCL_DEBUG=\"1\" is ignored; set it to VERSION, WARN, INFO or TRACE\n");
  const Outcome unwritable =
      on_host({1, {"brief"}, {{"NCCL_DEBUG", "ATTN"}, {"NCCL_DEBUG_FILE", "/no/such/folder/log"}}});
  EXPECT_TRUE(reported(unwritable, "sundog: cannot write the log", {"/no/such/folder/log"}));
  EXPECT_TRUE(reported(unwritable, "sundog: Sundog", {"NCCL 2.32"}));
}

TEST(NcclSettings, ComeFromFilesInNcclsOrder) {
  const TemporaryFolder home;
  home.write(".nccl.conf", "NCCL_DEBUG=INFO\nNCCL_ALGO=Ring\nNCCL_ALGO=Tree\n");
  const std::string named =
      home.write("named.conf",
                 "\xef\xbb\xbfNCCL_DEBUG=INFO\r\n\r\n#NCCL_ALGO=Ring\r\n"
                 "NCCL_SOCKET_IFNAME==lo\r\nnot a setting\r\n NCCL_ALGO = \"Tree\" # for now");
  const auto expect_choice = [&](decltype(Command::environment) settings, const char* choice) {
    settings.insert({{"HOME", home.path()}, {"NCCL_CONF_FILE", std::nullopt}});
    EXPECT_TRUE(
        reported(on_host({2, {"brief"}, settings}), "sundog: rank 0: ncclAllReduce", {choice}));
  };
  expect_choice({}, "ring, as NCCL_ALGO");
  expect_choice({{"NCCL_CONF_FILE", named}}, "tree, as NCCL_ALGO");
  expect_choice({{"NCCL_CONF_FILE", named}, {"NCCL_ALGO", "Ring"}}, "ring, as NCCL_ALGO");
}

TEST(NcclSettings, BlockingOutranksTheConfiguration) { on_host({2, {"blocking_setting"}}); }

// A port that was free a moment ago, or nothing if the loopback lacks that family.
std::optional<int> free_loopback_port(bool is_v6) {
  const Descriptor probe(socket(is_v6 ? AF_INET6 : AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in v4{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  sockaddr_in6 v6{AF_INET6, 0, 0, in6addr_loopback, 0};
  auto* const address = is_v6 ? reinterpret_cast<sockaddr*>(&v6) : reinterpret_cast<sockaddr*>(&v4);
  socklen_t length = is_v6 ? sizeof v6 : sizeof v4;
  if (bind(probe.get(), address, length) != 0 || getsockname(probe.get(), address, &length) != 0)
    return std::nullopt;
  return ntohs(is_v6 ? v6.sin6_port : v4.sin_port);
}

class NcclCommId : public testing::TestWithParam<std::string> {};

TEST_P(NcclCommId, LetsRanksMeetWithNoBroadcast) {
  const std::optional<int> port = free_loopback_port(GetParam().starts_with('['));
  if (!port) GTEST_SKIP() << "this machine has no " << GetParam();
  on_host({3, {"fixed_address"}, {{"NCCL_COMM_ID", GetParam() + ":" + std::to_string(*port)}}});
}

INSTANTIATE_TEST_SUITE_P(, NcclCommId, testing::Values("127.0.0.1", "localhost", "[::1]"));

TEST(NcclCommunicators, AbortedSetUpsAndUnusedIdsKeepLittle) {
  ONLY_ON_ONE_NODE("connections open as they are used");
  on_host({2, {"aborted_setups", "unused_ids"}});
}

TEST(NcclCommunicators, AreMadeAndEndedInEveryWay) {
  for (const int ranks : {2, 5}) {
    on_host({ranks, {"configs", "non_blocking", "scalable", "splits", "shrinks", "revocation"}});
  }
}

TEST(NcclCommunicators, LeaveNothingBehind) {
  ONLY_ON_ONE_NODE("with TLS, malloc's caches take longer to fill than the test allows");
  on_host({2, {"cycles"}});
}

TEST(NcclFaults, BadInputGivesACodeAndACause) {
  on_host({2, {"bad_calls", "bad_communicators", "bad_settings"}});
}

TEST(NcclFaults, AnAbsentRankOrRootIsNamed) { on_host({2, {"absences"}}); }
TEST(NcclFaults, CountsDiffer) { on_host({3, {"counts_differ"}}); }
TEST(NcclFaults, CallsDiffer) { on_host({3, {"calls_differ"}}); }
TEST(NcclFaults, AbortsReturnInAnyOrder) { on_host({2, {"abort_order", "peer_aborts"}}); }
TEST(NcclFaults, APeerLeaves) { on_host({.ranks = 2, .cases = {"peer_left"}, .survivors = 1}); }
TEST(NcclFaults, APeerDies) { on_host({.ranks = 4, .cases = {"peer_death"}, .survivors = 3}); }
TEST(NcclFaults, APeerAbortsItsInit) { on_host({3, {"peer_aborts_init"}}); }
TEST(NcclFaults, APeerDiesInASplitOrAShrink) {
  for (const char* name : {"death_in_split", "death_in_split", "death_in_split",
                           "first_dies_in_shrink", "last_dies_in_shrink"}) {
    on_host({.ranks = 4, .cases = {name}, .survivors = 3});
  }
}
TEST(NcclFaults, SumsDoNotDependOnSize) {
  ONLY_ON_ONE_NODE("sums go in rank order only within a node");
  on_host({4, {"stable_sums"}});
}
TEST(NcclFaults, NarrowSumsRoundToNearest) { on_host({2, {"float8_sums"}}); }

// The last word of each line.
std::set<std::string> nccl_names_in(std::istream&& lines) {
  std::set<std::string> names;
  for (std::string line; std::getline(lines, line);) names.insert(line.substr(line.rfind(' ') + 1));
  return names;
}

std::set<std::string> nccl_symbols(const char* file, const char* which) {
  return nccl_names_in(std::istringstream(run({{"nm", "--dynamic", which, built(file)}}).out));
}

TEST(NcclNames, TheLibraryExportsExactlyThoseListed) {
  EXPECT_EQ(nccl_symbols("lib/sundog/lib/libnccl.so.2", "--defined-only"),
            nccl_names_in(std::ifstream(built("tests/nccl/symbols.txt"))));
}

TEST(NcclNames, EachDoesItsJobOrReportsAnError) {
  on_host({2, {"registration", "queries", "refusals"}});
  const auto called = nccl_symbols("tests/nccl/checks", "--undefined-only");
  const auto listed = nccl_names_in(std::ifstream(built("tests/nccl/symbols.txt")));
  for (const std::string& name : listed) {
    if (name.starts_with('p')) continue;
    EXPECT_TRUE(called.contains(name)) << "no case calls " << name;
    EXPECT_TRUE(listed.contains('p' + name) || name.ends_with("Internal")) << name;
  }
}

}  // namespace
}  // namespace sundog::test
