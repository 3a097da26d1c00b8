#include <gtest/gtest.h>

#include <csignal>

#include "support/jobs.h"

namespace sundog::test {
namespace {

// Runs a case of programs/misuse.cpp. No PE may get past the mistake.
Outcome run_mistake(const std::string& name) {
  Command command = job(4, "tests/nvshmem/misuse", {name});
  command.limit = std::chrono::seconds(30);
  Outcome outcome = run(command);
  EXPECT_FALSE(outcome.timed_out) << outcome;
  EXPECT_EQ(outcome.out, "") << outcome;
  return outcome;
}

struct Mistake {
  std::string name;
  std::string reporter;
  std::string call;
  std::vector<std::string> values;
};

std::ostream& operator<<(std::ostream& stream, const Mistake& mistake) {
  return stream << mistake.name;
}

constexpr const char* kCulprit = "PE 2: ";
constexpr const char* kAnyPe = "PE [0-3]: ";  // whichever notices a disagreement first
constexpr const char* kMaybeNoPe = "(PE [0-3]: )?";
constexpr const char* kAddress = "0x[0-9a-f]+";

const Mistake kMistakes[] = {
    {"malloc_before_init", kMaybeNoPe, "nvshmem_malloc", {"nvshmem_init"}},
    {"put_before_init", kMaybeNoPe, "nvshmem_int_p", {"nvshmem_init"}},
    {"barrier_before_init", kMaybeNoPe, "nvshmem_barrier_all", {"nvshmem_init"}},
    {"barrier_after_finalize", kMaybeNoPe, "nvshmem_barrier_all", {"nvshmem_(init|finalize)"}},
    {"pe_too_large", kCulprit, "nvshmem_int_p", {"77"}},
    {"pe_one_past", kCulprit, "nvshmem_getmem", {"4"}},
    {"pe_negative", kCulprit, "nvshmem_int_atomic_add", {"-77"}},
    {"put_to_stack", kCulprit, "nvshmem_int_put", {kAddress, "symmetric"}},
    {"get_from_null", kCulprit, "nvshmem_int_g", {"0x0", "symmetric"}},
    {"put_past_heap", kCulprit, "nvshmem_putmem", {kAddress, "symmetric"}},
    {"put_past_block", kCulprit, "nvshmem_putmem", {"177 bytes", "77 bytes past"}},
    {"get_into_short_block", kCulprit, "nvshmem_getmem", {"177 bytes", "77 bytes past"}},
    {"put_past_large_block", kCulprit, "nvshmem_putmem", {" 77 bytes past"}},
    {"stride_past_block", kCulprit, "nvshmem_int_iput", {"112 bytes", "12 bytes past"}},
    {"store_past_block", kCulprit, "nvshmem_int_p", {kAddress, "past the end"}},
    {"gather_past_block", kCulprit, "nvshmem_int_fcollect", {"112 bytes", "12 bytes past"}},
    {"use_after_free", kCulprit, "nvshmem_int_g", {kAddress, "freed"}},
    {"free_twice", kCulprit, "nvshmem_free", {kAddress, "freed already"}},
    {"misaligned_atomic", kCulprit, "nvshmem_uint64_atomic_inc", {kAddress, "multiple of 8"}},
    {"signal_on_stack", kCulprit, "nvshmemx_signal_op", {kAddress, "symmetric"}},
    {"reduce_to_stack", kCulprit, "nvshmem_int_sum_reduce", {kAddress, "symmetric"}},
    {"free_of_stack", kCulprit, "nvshmem_free", {kAddress}},
    {"bad_comparison", kCulprit, "nvshmem_int_wait_until", {"77"}},
    {"bad_signal_op", kCulprit, "nvshmemx_signal_op", {"77"}},
    {"bad_root", kCulprit, "nvshmem_int_broadcast", {"77"}},
    {"invalid_team", kCulprit, "nvshmem_barrier", {"-1|INVALID"}},
    {"unknown_team", kCulprit, "nvshmem_team_sync", {"7777"}},
    {"destroyed_team", kCulprit, "nvshmem_int_sum_reduce", {"destroyed"}},
    {"destroy_twice", kCulprit, "nvshmem_team_destroy", {"destroyed"}},
    {"destroy_world", kCulprit, "nvshmem_team_destroy", {"predefined"}},
    {"calls_differ", kAnyPe, "nvshmem_[a-z_]+", {"barrier", "reduce"}},
    {"counts_differ", kAnyPe, "nvshmem_int_sum_reduce", {"409598", "409600"}},
    {"algorithms_differ", kAnyPe, "nvshmem_int_sum_reduce", {"17", "409600"}},
    {"one_count_is_zero", kAnyPe, "nvshmem_int_sum_reduce", {" 0[^0-9]", " 1[^0-9]"}},
    {"types_differ", kAnyPe, "nvshmem_(int|float)_sum_reduce", {"int", "float"}},
    {"operations_differ", kAnyPe, "nvshmem_int_(max|sum)_reduce", {"max", "sum"}},
    {"roots_differ", kAnyPe, "nvshmem_int_broadcast", {"root.* 1", "root.* 3"}},
    {"allocations_differ", kAnyPe, "nvshmem_malloc", {"555", "777"}},
};

class Misuse : public testing::TestWithParam<Mistake> {};

TEST_P(Misuse, NamesThePeTheCallTheValuesAndARemedy) {
  const auto& [name, reporter, call, values] = GetParam();
  std::vector<std::string> details = values;
  details.emplace_back("; [a-zA-Z]");
  const Outcome outcome = run_mistake(name);
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_TRUE(reported(outcome, "sundog: " + reporter + call + ": ", details));
}

INSTANTIATE_TEST_SUITE_P(, Misuse, testing::ValuesIn(kMistakes), testing::PrintToStringParamName());

TEST(Bounds, NeedNotBeChecked) {
  Command command = job(4, "tests/nvshmem/misuse", {"store_past_block"});
  command.environment["SUNDOG_CHECK_BOUNDS"] = "off";
  const Outcome outcome = run(command);
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_EQ(count_of("carried on", outcome.out), 4) << outcome;
}

TEST(LostPe, KilledPeEndsTheJob) {
  for (const char* name : {"killed", "killed_while_awaited"}) {
    const Outcome outcome = run_mistake(name);
    EXPECT_EQ(outcome.status, 128 + SIGKILL) << outcome;
    EXPECT_TRUE(reported(outcome, "sundog: ", {"PE 2"}));
  }
}

TEST(LostPe, PeThatLeavesWhileOthersWaitFailsTheJob) {
  const Outcome outcome = run_mistake("left_early");
  EXPECT_NE(outcome.status, 0) << outcome;
  EXPECT_TRUE(reported(outcome, "sundog: ", {"PE 2"}));
}

TEST(LostPe, GlobalExitEndsTheJobWithItsStatus) {
  const Outcome outcome = run_mistake("global_exit");
  EXPECT_EQ(outcome.status, 42) << outcome;
}

}  // namespace
}  // namespace sundog::test
