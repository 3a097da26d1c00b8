// The PMI-1 client against a scripted launcher, for what no real one will do on request.

#include <fcntl.h>
#include <gtest/gtest.h>

#include <array>

#include "bootstrap/support.h"

namespace sundog::bootstrap {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::MatchesRegex;

const std::string kOpening = "cmd=response_to_init rc=0\ncmd=my_kvsname kvsname=sundog_7\n";

class ScriptedPmi : public testing::Test {
 protected:
  ScriptedPmi() {
    std::array<int, 2> ends{};
    check_errno(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), "create a socket pair");
    launcher_ = Descriptor(ends[0]);
    pe_ = Descriptor(ends[1]);
    fcntl(launcher_.get(), F_SETFD, FD_CLOEXEC);
    command_.environment["PMI_FD"] = std::to_string(pe_.get());
    command_.environment["PMI_RANK"] = "1";
    command_.environment["PMI_SIZE"] = "2";
    command_.environment["SUNDOG_START_TIMEOUT"] = "0.1";
  }

  // Runs PE 1 of 2 with all the launcher's answers waiting for it.
  test::Outcome answer(std::string_view script) {
    send_all(launcher_.get(), script, deadline_after(kAmple));
    return test::run(command_);
  }

  std::string requests() const {
    std::string text;
    receive_some(launcher_.get(), text, Deadline());
    return text;
  }

  Descriptor launcher_;
  Descriptor pe_;
  test::Command command_ = unlaunched({test::built("tests/boot_probe"), "meet"});
};

TEST_F(ScriptedPmi, SilenceEndsAtTheTimeout) {
  EXPECT_THAT(answer("").err, HasSubstr("did not answer within 0.1 s"));
}

TEST_F(ScriptedPmi, AHangUpIsNoSigpipe) {
  shutdown(launcher_.get(), SHUT_RDWR);
  EXPECT_THAT(answer("").err, HasSubstr("hung up"));
}

TEST_F(ScriptedPmi, NonsenseIsQuoted) {
  EXPECT_THAT(answer("hello there\n").err, HasSubstr("said \"hello there\""));
  EXPECT_THAT(answer("cmd=response_to_init rc=-1\n").err, HasSubstr("rc=-1\" where a successful"));
}

TEST_F(ScriptedPmi, AGarbledTicketIsRefused) {
  EXPECT_THAT(answer(kOpening + "cmd=barrier_out\ncmd=get_result rc=0 value=12\n").err,
              HasSubstr("garbled"));
}

TEST_F(ScriptedPmi, TheBarrierIsSkippedOnlyUnderSundogRun) {
  command_.environment["SUNDOG_JOB"] = "7";
  EXPECT_THAT(answer(kOpening).err, HasSubstr("PE 0 did not arrive"));
  EXPECT_THAT(requests(), MatchesRegex("cmd=init [^\n]*\ncmd=get_my_kvsname\ncmd=get [^\n]*\n"));

  command_.environment["SUNDOG_JOB"] = "8";
  EXPECT_THAT(answer(kOpening).err, HasSubstr("PE 0 did not arrive"));
  EXPECT_THAT(requests(), EndsWith("cmd=barrier_in\n"));
}

TEST_F(ScriptedPmi, NothingIsSaidAfterAFailure) {
  command_.words = {command_.words[0], "try_to_meet", "try_to_meet"};
  EXPECT_THAT(answer(kOpening).out, HasSubstr("ended with an earlier failure"));
  EXPECT_THAT(requests(), EndsWith("cmd=barrier_in\n"));
}

TEST_F(ScriptedPmi, HydraOrElseSrunSaysWhetherTheJobSpansNodes) {
  command_.words = {command_.words[0], "spans"};
  EXPECT_EQ(answer("").out, "one node\n");
  command_.environment["SLURM_STEP_NUM_NODES"] = "2";
  EXPECT_EQ(answer("").out, "several nodes\n");
  command_.environment["MPI_LOCALNRANKS"] = "2";
  EXPECT_EQ(answer("").out, "one node\n");
  command_.environment["MPI_LOCALNRANKS"] = "1";
  EXPECT_EQ(answer("").out, "several nodes\n");
}

TEST_F(ScriptedPmi, PesOfOtherHostsAreNotCalledAbsent) {
  command_.environment["MPI_LOCALNRANKS"] = "1";
  EXPECT_THAT(answer(kOpening).err, HasSubstr("some that are not waiting on "));
}

TEST_F(ScriptedPmi, ARankOutOfRangeIsRefused) {
  command_.environment["PMI_RANK"] = "2";
  EXPECT_THAT(answer("").err, HasSubstr("PMI_RANK=\"2\" is not a rank of PMI_SIZE=\"2\""));
}

}  // namespace
}  // namespace sundog::bootstrap
