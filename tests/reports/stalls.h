#pragma once

#include <csignal>

#include "support/jobs.h"

namespace sundog::test {

// The report of a job that hangs, which is then ended.
inline Outcome stall_of(Command command) {
  command.environment["SUNDOG_STALL_TIME"] = "1";
  Process process(command);
  EXPECT_TRUE(eventually([&] {
    return count_of("stall: ", process.errors_so_far()) +
               count_of("deadlock: ", process.errors_so_far()) >
           0;
  }));
  kill(process.pid(), SIGTERM);
  return process.wait();
}

// `command` makes a job of 3 PEs of a build of programs/halo_bugs.cu.
template <class MakeCommand>
void expect_halo_bugs_shown(MakeCommand command, const std::string& kernel) {
  const std::string signals =
      " of the 16 bytes from nvshmem_calloc at halo_bugs.cu:[0-9]+; " + kernel;
  EXPECT_TRUE(
      reported(stall_of(command("signal")),
               "  PEs 0-2 wait in nvshmem_signal_wait_until, in a kernel, for a value to be >= 1",
               {"it holds 0; offset 8" + signals + "block \\(1, 0, 0\\)"}));
  EXPECT_TRUE(reported(stall_of(command("equals")), "  PEs 0-2 wait .* to be == 1",
                       {"it holds 2; offset 0" + signals + "block \\(0, 0, 0\\)"}));
  const Outcome early = stall_of(command("stop"));
  EXPECT_TRUE(reported(early, "  PE 0 waits .* to be >= 3", {"it holds 2; offset 0"}));
  EXPECT_TRUE(reported(early, "  PE 1 waits .* to be >= 3", {"it holds 2; offset 8"}));
  EXPECT_TRUE(
      reported(early, "  PE 2 waits in nvshmem_barrier_all", {"called at halo_bugs.cu:[0-9]+"}));
}

}  // namespace sundog::test
