#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/jobs.h"

namespace sundog::test {
namespace {

using testing::HasSubstr;

std::string output_of(const Command& command) {
  const Outcome outcome = run(command);
  EXPECT_TRUE(succeeded(outcome));
  return outcome.out;
}

class Example : public testing::TestWithParam<int> {
 protected:
  const int pes_ = GetParam();
};

TEST_P(Example, HelloNamesEveryPe) {
  const std::string out = output_of(job(pes_, "examples/hello"));
  for (int pe = 0; pe < pes_; pe++)
    EXPECT_EQ(count_of(fmt::format("PE {} of {}\n", pe, pes_), out), 1);
}

TEST_P(Example, RingHaloIsRightOnEveryPe) {
  EXPECT_EQ(count_of("are right", output_of(job(pes_, "examples/ring_halo"))), pes_);
}

TEST_P(Example, TeamTreeHasALeafForEveryPe) {
  EXPECT_EQ(count_of("sum to", output_of(job(pes_, "examples/team_tree"))), 2 * pes_ - 1);
}

TEST_P(Example, JacobiMatchesASerialRun) {
  EXPECT_THAT(output_of(job(pes_, "examples/jacobi", {"101", "251"})),
              AllOf(HasSubstr("251 iterations"), HasSubstr("matches")));
}

INSTANTIATE_TEST_SUITE_P(Pes, Example, testing::Values(1, 2, 3, 4, 7, 16),
                         testing::PrintToStringParamName());

TEST(RingHalo, RunsOnFarMorePesThanCores) {
  ONLY_ON_ONE_NODE("it would only take long");
  EXPECT_EQ(count_of("are right", output_of(job(256, "examples/ring_halo"))), 256);
}

TEST(Jacobi, StopsOnceConvergedEvenWithOneRowForEachPe) {
  EXPECT_THAT(output_of(job(4, "examples/jacobi", {"1", "100000"})),
              AllOf(HasSubstr("4 x 4"), HasSubstr(" 200 iterations"), HasSubstr("matches")));
}

TEST(Jacobi, RefusesAMalformedSize) {
  const Outcome outcome = run(job(2, "examples/jacobi", {"12x"}));
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("usage:"));
}

// A CUDA toolkit or an MPI may hold libraries with the same names.
TEST(Hello, LoadsTheLibraryOfThisBuild) {
  const std::string out = output_of({{"ldd", built("examples/hello")}});
  EXPECT_THAT(out, HasSubstr(built("lib/sundog/lib/libnvshmem").string()));
}

}  // namespace
}  // namespace sundog::test
