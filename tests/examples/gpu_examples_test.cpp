#include <gtest/gtest.h>

#include "support/jobs.h"

namespace sundog::test {
namespace {

class GpuExample : public GpuTest {
 protected:
  static void expect_lines(const Command& command, int count, const char* text) {
    const Outcome outcome = run(command);
    EXPECT_TRUE(succeeded(outcome));
    EXPECT_EQ(count_of(text, outcome.out), count) << outcome;
  }
};

TEST_F(GpuExample, RingHalo) {
  expect_lines(gpu_job(3, "examples/ring_halo_cuda"), 3, "are right");
}

TEST_F(GpuExample, JacobiAsTheDemoRunsIt) {
  expect_lines(gpu_job(4, "examples/jacobi_cuda"), 1, "matches");
}

TEST_F(GpuExample, JacobiOnTwoPretendNodes) {
  Command command = gpu_job(4, "examples/jacobi_cuda");
  command.words.insert(command.words.begin() + 2, {"--nodes", "2"});
  expect_lines(command, 1, "matches");
}

TEST_F(GpuExample, JacobiOnOnePe) {
  expect_lines(gpu_job(1, "examples/jacobi_cuda", {"101", "251"}), 1, "matches");
}

}  // namespace
}  // namespace sundog::test
