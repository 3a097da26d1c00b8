// Start-up between two hosts, which are network namespaces.

#include "support/hosts.h"

#include <gtest/gtest.h>

#include "bootstrap/support.h"
#include "support/words.h"

namespace sundog::bootstrap {
namespace {

using test::Words;
using testing::ContainsRegex;
using testing::HasSubstr;
using test::operator+;  // NOLINT(misc-unused-using-decls)

class TwoHosts : public testing::Test {
 protected:
  void SetUp() override {
    if (!hosts_.obstacle().empty()) GTEST_SKIP() << hosts_.obstacle();
  }

  test::Command on(int host, const Words& words) const {
    test::Command command = unlaunched(words);
    for (const auto& [name, value] : variables_) command.environment[name] = value;
    return hosts_.on(host, command);
  }

  // Rank 0 makes an id on the first host, and waits. Returns how rank 1 fares with it.
  test::Outcome join_from(int host, const std::string& timeout = "60") {
    const test::Process maker(on(0, {probe_, "offer_id"}));
    test::Command joiner = on(host, {probe_, "accept_id"});
    joiner.input = maker.await_lines(1);
    joiner.environment["SUNDOG_START_TIMEOUT"] = timeout;
    return test::run(joiner);
  }

  const test::Hosts hosts_;
  const std::string probe_ = test::built("tests/boot_probe");
  const std::string sundog_ = test::built("bin/sundog");
  std::map<std::string, std::string> variables_{
      {"SUNDOG_MPS", "off"}, {"LSAN_OPTIONS", "detect_leaks=0"}, {"TSAN_OPTIONS", "report_bugs=0"}};
};

TEST_F(TwoHosts, MeetByAUniqueId) {
  const test::Outcome outcome = join_from(1);
  EXPECT_EQ(outcome.out, "PE 1 of 2 by id\n") << outcome;
}

TEST_F(TwoHosts, MeetOverIpv6) {
  if (!std::filesystem::exists("/proc/net/if_inet6")) GTEST_SKIP() << "the kernel has no IPv6";
  for (const int host : {0, 1}) {
    hosts_.configure(host, fmt::format("ip -4 address flush dev link0; "
                                       "ip address add fd77::{}/64 dev link0 nodad",
                                       host + 1));
  }
  const test::Outcome outcome = join_from(1);
  EXPECT_EQ(outcome.out, "PE 1 of 2 by id\n") << outcome;
}

TEST_F(TwoHosts, NoRouteNamesBothAndTheSetting) {
  hosts_.configure(1, "ip address flush dev link0");
  EXPECT_THAT(join_from(1).err,
              ContainsRegex("PE 1 on beta cannot reach .* on alpha at 10.77.0.1:[0-9]+ .interface "
                            "link0.: Network is unreachable. Set SUNDOG_INTERFACE"));
}

TEST_F(TwoHosts, ASilentLinkEndsByTheDeadline) {
  hosts_.cut_link();
  EXPECT_THAT(join_from(1, "0.4").err,
              ContainsRegex("PE 1 on beta .interface link0. cannot reach .* on alpha at "
                            "10.77.0.1:[0-9]+ .interface link0.: Connection timed out"));
}

TEST_F(TwoHosts, TheOthersLoopbackIsNotCalled) {
  variables_["SUNDOG_INTERFACE"] = "^link";
  EXPECT_THAT(join_from(1).err, HasSubstr("(interface lo), as that is a loopback address. Set "));
}

TEST_F(TwoHosts, OneWithNoNetworkServesItselfAlone) {
  hosts_.configure(0, "ip link set link0 down; ip link set lo down");
  EXPECT_EQ(join_from(0).out, "PE 1 of 2 by id\n");
  EXPECT_THAT(join_from(1).err, HasSubstr("it opened no network port"));
  const Words job{sundog_, "run", "-n", "2"};
  EXPECT_EQ(test::run(on(0, job + Words{test::built("examples/hello")})).status, 0);
  EXPECT_THAT(test::run(on(0, job + Words{"--nodes", "2", probe_, "meet"})).err,
              HasSubstr("alpha/node 0 has no network interface that is up"));
}

struct Mpirun {
  std::string mpi;  // as Debian's commands end
  std::string protocol;
  std::string probe;
};

std::ostream& operator<<(std::ostream& stream, const Mpirun& mpirun) {
  return stream << mpirun.mpi;
}

class HandedOver : public TwoHosts, public testing::WithParamInterface<Mpirun> {
 protected:
  void SetUp() override {
    const std::filesystem::path real = "/usr/bin/mpirun." + GetParam().mpi;
    if (!exists(real) || (GetParam().protocol == "PMIx" && !SUNDOG_HAS_PMIX)) {
      GTEST_SKIP() << real << " is absent, or Sundog lacks its protocol";
    }
    folder_.write("mpirun", fmt::format("#!/bin/sh\nexec {} \"$@\"\n", real.string()));
    variables_["PATH"] = folder_.path().string() + ":/usr/bin:/bin";
    TwoHosts::SetUp();
  }

  void expect_output(const std::string& hosts, const Words& words, const Words& lines) const {
    const test::Outcome outcome =
        test::run(on(0, Words{sundog_, "run", "-n", "3", "--hosts", hosts} + words));
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(test::lines_of(outcome.out), testing::UnorderedElementsAreArray(lines)) << outcome;
  }

  static Words met_by(const std::string& how) {
    return {"PE 0 of 3 by " + how, "PE 1 of 3 by " + how, "PE 2 of 3 by " + how};
  }

  const test::TemporaryFolder folder_;
};

INSTANTIATE_TEST_SUITE_P(, HandedOver,
                         testing::Values(Mpirun{"mpich", "PMI-1", "tests/boot_probe_mpich"},
                                         Mpirun{"openmpi", "PMIx", "tests/boot_probe_ompi"}),
                         testing::PrintToStringParamName());

TEST_P(HandedOver, PesOfBothHostsMeet) {
  expect_output("beta,alpha", {probe_, "node", "count_ports_and_meet"},
                met_by(GetParam().protocol) +
                    Words{"beta", "beta", "alpha", "ports: 1", "ports: 0", "ports: 0"});
}

TEST_P(HandedOver, LocalhostAloneNeedsNoPort) {
  expect_output("localhost", {probe_, "count_ports_and_meet"},
                met_by(GetParam().protocol) + Words(3, "ports: 0"));
}

TEST_P(HandedOver, PesMeetThroughTheirMpi) {
  const std::filesystem::path probe = test::built(GetParam().probe);
  if (!exists(probe)) GTEST_SKIP() << "its MPI is absent";
  expect_output("alpha,beta", {probe, "mpi_init", "meet", "mpi_finalize"}, met_by("MPI"));
}

TEST_P(HandedOver, SettingsAndArgumentsArriveAsText) {
  const std::string text = R"(it's "a" $(echo b) *)";
  variables_["NCCL_DEBUG_FILE"] = text;
  // Hydra dies of SIGPIPE if PE 0 ends before its input does.
  const std::string show = folder_.write("show", R"(#!/bin/sh
    if [ "$PMI_RANK" = 0 ]; then cat; fi
    echo "$NCCL_DEBUG_FILE|$1")");
  expect_output("alpha,beta", {show, text}, Words(3, text + "|" + text));
}

}  // namespace
}  // namespace sundog::bootstrap
