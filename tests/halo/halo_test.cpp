// Halo plans on the host and on the CPU target.
#include <gmock/gmock.h>

#include "halo/runs.h"

namespace sundog::test {
namespace {

constexpr const char* kOnHost = "tests/halo/checks";
constexpr const char* kOnCpuTarget = "cpu/tests/halo/gpu_checks";

void on_host(const RandomGrids& grids) { expect_right(job(grids.pes, kOnHost), grids); }
void on_cpu_target(const RandomGrids& grids) { expect_right(job(grids.pes, kOnCpuTarget), grids); }

TEST(HaloOnHost, RandomGrids) {
  for (const int pes : {1, 2, 3, 4, 8, 12}) on_host({pes, 20});
  on_host({2, 10, 40});
}

// With 27, no two directions lead to one PE.
TEST(HaloOnHost, RandomGridsOfManyPes) { on_host({27, 8, 3}); }

TEST(HaloOnHost, RandomGridsOnPretendNodes) {
  on_host({2, 10, 30, 2});
  on_host({6, 15, 6, 3});
}

TEST(HaloOnCpuTarget, RandomGrids) {
  for (const int pes : {1, 4}) on_cpu_target({pes, 6});
  on_cpu_target({2, 5, 30});
}

TEST(HaloOnCpuTarget, RandomGridsOnOneDevice) {
  on_cpu_target({3, 5, 6, 1, {{"SUNDOG_CPU_DEVICES", "1"}}});
  on_cpu_target(
      {4, 5, 6, 1, {{"SUNDOG_CPU_DEVICES", "1"}, {"SUNDOG_MPS", "off"}}});  // streams wait
}

TEST(HaloOnCpuTarget, RandomGridsOverWeakLinks) {
  for (const char* links : {"pcie", "none"})
    on_cpu_target({2, 5, 6, 1, {{"SUNDOG_CPU_LINKS", links}}});
}

TEST(HaloOnCpuTarget, RandomGridsOnPretendNodes) { on_cpu_target({4, 6, 6, 2}); }

TEST(Halo, NeedsOnlyThatNeighboursHaveBegun) {
  for (const char* program : {kOnHost, kOnCpuTarget}) {
    EXPECT_TRUE(passed(run(job(3, program, {"only_neighbours"})), 3, {"only_neighbours"}));
  }
}

TEST(Halo, NamesEachMistake) {
  ONLY_ON_ONE_NODE("only PEs that map each other care where their fields are");
  struct Mistake {
    const char* program;
    const char* name;
    std::vector<std::string> details;
  };
  const Mistake mistakes[] = {
      {kOnHost,
       "wide",
       {"sundog_halo_create", "axis 0 a block has 10 of the 20 cells, and needs 11", "narrower"}},
      {kOnHost, "pes", {"a grid of 3 PEs does not fit the team's 2", "product"}},
      {kOnHost, "blocks", {"are \\[3, 4\\]", "add up to its 20"}},
      {kOnHost, "memory", {"on PE 1, `memory` is 7"}},
      {kOnHost, "dims", {"pass 1, 2 or 3"}},
      {kOnHost,
       "unlike",
       {"PE 0 describes a grid with widths of \\[2, 2\\], and PE 1 one with widths of \\[2, 1\\]"}},
      {kOnHost, "destroyed", {"plan was destroyed"}},
      {kOnHost, "small", {"PE 1", "field 0 runs past", "112 bytes", "max_field_bytes"}},
      {kOnHost, "private", {"PE 0", "PE 1's are not", "same way"}},
      {kOnHost, "end", {"PE 1: sundog_halo_end", "no exchange of this plan has begun"}},
      {kOnHost, "twice", {"PE 1: sundog_halo_exchange", "end it first"}},
      {kOnHost, "stream", {"PE 1", "SUNDOG_HALO_GPU"}},
      {kOnCpuTarget, "private", {"PE 0", "PE 1's are not"}},
      {kOnCpuTarget, "end_in_kernel", {"PE 1", "sundog_halo_end_grid", "no exchange"}},
      {kOnCpuTarget, "short", {"PE 1", "room for 100 bytes", "takes 112"}},
      {kOnCpuTarget, "other_gpu", {"PE 1", "is on GPU 0, but this PE uses GPU 1"}}};
  for (const Mistake& mistake : mistakes) {
    const Outcome outcome = run(job(2, mistake.program, {mistake.name}));
    EXPECT_EQ(outcome.status, 1) << mistake.name;
    EXPECT_TRUE(reported(outcome, "sundog: ", mistake.details));
  }
}

TEST(HeatExample, MatchesASerialRun) {
  for (const int pes : {1, 6}) {
    const Outcome outcome = run(job(pes, "cpu/examples/heat_cuda", {"19"}));
    EXPECT_TRUE(succeeded(outcome));
    EXPECT_THAT(outcome.out, testing::HasSubstr("matches"));
  }
}

}  // namespace
}  // namespace sundog::test
