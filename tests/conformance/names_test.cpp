// The names that the library exports, and what each does on a heap in host memory.
#include <gmock/gmock.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <set>
#include <sstream>

#include "cases.h"

namespace sundog::test {
namespace {

using Names = std::set<std::string>;
using testing::IsEmpty;

// The last word of each line.
Names names_in(std::istream&& lines) {
  Names names;
  for (std::string line; std::getline(lines, line);) names.insert(line.substr(line.rfind(' ') + 1));
  return names;
}

Names listed() { return names_in(std::ifstream(built("tests/conformance/symbols.txt"))); }

Names symbols_of(const char* file, const char* which) {
  const Outcome outcome =
      run({{"nm", "--dynamic", "--without-symbol-versions", which, built(file)}});
  EXPECT_TRUE(succeeded(outcome));
  return names_in(std::istringstream(outcome.out));
}

Names operator-(const Names& all, const Names& some) {
  Names rest;
  std::ranges::set_difference(all, some, std::inserter(rest, rest.end()));
  return rest;
}

TEST(NvshmemNames, TheLibraryExportsExactlyThoseListed) {
  Names exported = symbols_of("lib/sundog/lib/libnvshmem_host.so", "--defined-only");
  EXPECT_EQ(exported.erase("NVSHMEM"), 1) << "the version that PyTorch asks for";
  EXPECT_THAT(exported - listed(), IsEmpty()) << "add these to api/nvshmem/symbols.txt";
  EXPECT_THAT(listed() - exported, IsEmpty()) << "programs that use these would no longer start";
}

// The table's program says what it has called. The others call all that they link against.
TEST(NvshmemNames, EachListedOneIsCalledAndGivesTheRightData) {
  const Outcome table = expect_pass("host_table", 3, {"names"});
  EXPECT_EQ(table.err, "");
  const Outcome exit = run_cases("host_table", 3, {"global_exit"});
  EXPECT_EQ(exit.status, 42) << exit;

  const Names called = names_in(std::istringstream(table.out + exit.out));
  const Names linked = symbols_of("tests/conformance/setup", "--undefined-only");
  ASSERT_FALSE(listed().empty());
  const Names of_halo = symbols_of("tests/halo/checks", "--undefined-only");
  const Names of_halo_on_gpu = symbols_of("cpu/tests/halo/gpu_checks", "--undefined-only");
  EXPECT_THAT(listed() - called - linked - of_halo - of_halo_on_gpu, IsEmpty());
}

TEST(NvshmemNames, GiveTheRightDataByDirectAccess) {
  expect_quiet_pass("host_table", 2, {"names"}, {{"SUNDOG_ALGORITHM", "direct"}});
}

TEST(NvshmemSetUp, StartsInEveryWayAndAgain) {
  for (const int pes : {2, 5}) {
    expect_quiet_pass("setup", pes,
                      {"status", "threads", "counted_inits", "restarts", "unique_ids", "splits"});
  }
}

TEST(NvshmemSetUp, ASecondInitMustNameTheSamePes) {
  expect_quiet_pass("setup", 3, {"same_pes_again"});
  expect_refusal("setup", "reversed_pes", "nvshmemx_init_attr", {"of 2 already", "; call"});
  const Outcome outcome = run_cases("setup", 4, {"other_partners"});
  EXPECT_TRUE(outcome.status == 1 && outcome.out.empty()) << outcome;
  EXPECT_TRUE(reported(outcome, "sundog: PE [01]: nvshmemx_init_attr: ", {"another set"}));
}

TEST(NvshmemSetUp, MakesATeamFromAnId) {
  const Outcome outcome = expect_pass("setup", 4, {"team_from_id"});
  EXPECT_TRUE(reported(outcome, "sundog: PE 0: nvshmemx_team_init: ", {"team_get_uniqueid"}));
}

TEST(NvshmemSetUp, ExplainsEachErrorCode) {
  const Outcome outcome =
      expect_pass("setup", 2, {"attributes", "buffers", "gpu_calls", "inline_hooks"});
  for (const char* call :
       {"get_uniqueid", "set_attr_uniqueid_args", "set_attr_mpi_comm_args", "buffer_register",
        "buffer_unregister", "buffer_register_symmetric", "buffer_unregister_symmetric",
        "cumodule_init", "cumodule_finalize", "culibrary_init", "culibrary_finalize"}) {
    EXPECT_TRUE(reported(outcome, std::string("sundog: (PE 0: )?nvshmemx_") + call + ": ", {"; "}));
  }
  EXPECT_TRUE(reported(outcome, "sundog: PE 1: a launch: its reason"));
}

TEST(NvshmemSetUp, RefusesAWayToStartThatCannotWork) {
  expect_refusal("setup", "no_id", "nvshmemx_init_attr", {"nvshmemx_set_attr_uniqueid_args"});
  expect_refusal("setup", "no_shmem", "nvshmemx_init_attr", {"shmem_init"});
  expect_refusal("setup", "two_ways", "nvshmemx_init_attr", {"0x6", "; pass one"});
}

}  // namespace
}  // namespace sundog::test
