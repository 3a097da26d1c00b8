// How the PEs' output reaches the launcher's.

#include <fcntl.h>

#include <array>
#include <csignal>
#include <cstdlib>

#include "tools/support.h"

namespace sundog::test {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

// Each line is one digit over and over.
void expect_whole_lines(const std::string& text, std::size_t lines, std::size_t length) {
  const Words all = lines_of(text);
  EXPECT_EQ(all.size(), lines);
  for (const std::string& line : all) {
    ASSERT_EQ(line.size(), length);
    ASSERT_EQ(line.find_first_not_of(line[0]), std::string::npos);
  }
}

TEST(Output, LinesWrittenInPiecesStayWhole) {
  const Outcome outcome = run(script_job(4, R"(for line in {1..50}; do
    for piece in {1..10}; do printf $PMI_RANK; printf $PMI_RANK >&2; done; echo; echo >&2; done)"));
  EXPECT_TRUE(succeeded(outcome));
  expect_whole_lines(outcome.out, 200, 10);
  expect_whole_lines(outcome.err, 200, 10);
}

TEST(Output, LinesStayWholeWhenBothStreamsShareAPipe) {
  const Command job = script_job(4, R"(yes $(printf "$PMI_RANK%.0s" {1..999}) | head -n 500 |
                                       tee >(cat >&2); wait)");
  expect_whole_lines(run(within(R"("$@" 2>&1 | cat)", job)).out, 4000, 999);
}

TEST(Output, LinesLongerThanTheBufferStayWhole) {
  const Outcome outcome = run(script_job(3, R"(line=$(head -c 300000 /dev/zero | tr '\0' $PMI_RANK)
                                               echo $line; echo $line)"));
  expect_whole_lines(outcome.out, 6, 300000);
}

TEST(Output, UnfinishedLastLinesAreKeptApart) {
  EXPECT_THAT(lines_of(run(script_job(3, "printf $PMI_RANK")).out),
              UnorderedElementsAre("0", "1", "2"));
}

TEST(Output, OnePesBytesPassUnchanged) {
  Command command = sundog({"run", "-n", "2", "cat"});
  for (int i = 0; i < 300000; i++) command.input += static_cast<char>(i * 7 % 251);
  EXPECT_TRUE(run(command).out == command.input);
}

TEST(Output, APromptIsShownBeforeItsAnswer) {
  Process job(script_job(1, "printf 'Name? '; sleep 600"));
  EXPECT_TRUE(eventually([&] { return job.await_lines(0) == "Name? "; }));
}

TEST(Output, TheVerdictHasALineOfItsOwn) {
  EXPECT_THAT(lines_of(run(script_job(1, "printf oops >&2; exit 3")).err),
              ElementsAre("oops", "sundog: PE 0 exited with status 3"));
}

TEST(Output, AReaderThatLeavesEndsTheJobQuietly) {
  const Outcome outcome =
      run(within(R"(set -o pipefail; "$@" | head -n 1)", sundog({"run", "-n", "3", "yes"})));
  EXPECT_EQ(outcome.status, 128 + SIGPIPE);
  EXPECT_EQ(outcome.out, "y\n");
  EXPECT_EQ(outcome.err, "");
}

TEST(Output, ASlowReaderLosesNothing) {
  const Command job = script_job(2, "seq 20000");
  EXPECT_EQ(run(within(R"("$@" | (sleep 1; wc -l))", job)).out, "40000\n");
}

TEST(Output, AFullDiskFailsTheJob) {
  EXPECT_TRUE(failed(run(within(R"("$@" >/dev/full)", script_job(1, "echo hello"))), 1,
                     "cannot write the job's output: No space left"));
}

// A job in the foreground of a terminal of its own.
class Terminal : public testing::Test {
 protected:
  void SetUp() override {
    if (!master_ || unlockpt(master_.get()) != 0) GTEST_SKIP() << "no pseudo-terminal";
  }

  // The shell leads a new session, so the first terminal that it opens becomes its own.
  Command attach(Command command) const {
    command.environment["TERMINAL"] = ptsname(master_.get());
    command = within(R"(exec "$@" <>"$TERMINAL" >&0)", command);
    command.words = Words{"setsid", "--wait"} + command.words;
    return command;
  }

  void type(std::string_view keys) const {
    ASSERT_EQ(write(master_.get(), keys.data(), keys.size()), std::ssize(keys));
  }

  bool shows(const std::string& text, int times) {
    return eventually([&] {
      std::array<char, 256> buffer{};
      const ssize_t size = read(master_.get(), buffer.data(), buffer.size());
      if (size > 0) screen_.append(buffer.data(), size);
      return count_of(text, screen_) == times;
    });
  }

  // Closing it hangs up on whatever a failed test has left running.
  const Descriptor master_{posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)};
  std::string screen_;
};

TEST_F(Terminal, PesWriteToOneAndTheFirstReadsIt) {
  Process job(attach(script_job(2, R"([ -t 1 ] && echo ready; read word; echo "got $word.")")));
  ASSERT_TRUE(shows("ready\r\n", 2)) << screen_;
  type("hello\n");
  EXPECT_TRUE(shows("got hello.", 1)) << screen_;
  EXPECT_TRUE(succeeded(job.wait()));
}

TEST_F(Terminal, ControlCReachesEachPeOnce) {
  Process job(attach(script_job(2, R"(trap 'count=$((count + 1))' INT; echo ready
    until [ "$count" ]; do sleep 0.01; done; sleep 0.3; echo "caught $count")")));
  ASSERT_TRUE(shows("ready", 2)) << screen_;
  type("\x03");
  EXPECT_TRUE(shows("caught 1", 2)) << screen_;
  EXPECT_TRUE(succeeded(job.wait()));
}

}  // namespace
}  // namespace sundog::test
