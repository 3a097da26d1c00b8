// `sundog bench`. These tests assert what was measured and how it is named, never how fast it was.
#include "topo/command.h"
#include "topo/samples.h"

namespace sundog::test {
namespace {

using Environment = decltype(Command::environment);

Command bench(const Words& arguments, Environment environment = {}) {
  environment.insert({"ASAN_OPTIONS", "verify_asan_link_order=0"});  // for the preloads
  return mocked_sundog(Words{"bench", "--json"} + arguments, environment);
}

struct Figures {
  explicit Figures(const Outcome& outcome) : json(json_leaves(outcome.out)) {
    for (int row = 0; json.contains(fmt::format("/results/{}/test", row)); row++) {
      const auto field = [&](const char* name) {
        return json[fmt::format("/results/{}/{}", row, name)];
      };
      const std::string series = field("test") + " " + field("via") + " " + field("algorithm");
      const double algbw = std::stod(field("algbw"));
      EXPECT_NEAR(algbw * std::stod(field("time_us")) * 1e3, std::stod(field("bytes")), 1e-3);
      sizes[series] += field("bytes") + " ";
      bus_factors[field("test")] = std::stod(field("busbw")) / algbw;
    }
  }

  std::map<std::string, std::string> json;
  std::map<std::string, std::string> sizes;  // of each series
  std::map<std::string, double> bus_factors;
};

TEST(BenchCommand, MeasuresEveryCallOnTheHost) {
  const TemporaryFolder folder;
  const std::string svg = folder.path() / "my plot.svg";
  const Outcome outcome = run(
      bench({"-n", "3", "-b", "10", "-e", "100K", "-f", "100", "--iterations", "2", "--svg", svg}));
  ASSERT_TRUE(succeeded(outcome));
  Figures figures(outcome);
  EXPECT_EQ(figures.json["/memory"] + figures.json["/pes"] + figures.json["/wrong"], "host30");
  EXPECT_EQ(figures.sizes.size(), 18);
  EXPECT_EQ(figures.sizes["put nvshmem auto"], "8 1000 100000 ");
  EXPECT_EQ(figures.sizes["alltoall nccl auto"], "996 99996 ");
  EXPECT_EQ(figures.sizes["barrier nvshmem auto"], "0 ");
  EXPECT_NEAR(figures.bus_factors["allreduce"], 4.0 / 3, 1e-9);
  EXPECT_NEAR(figures.bus_factors["allgather"], 2.0 / 3, 1e-9);
  EXPECT_NEAR(figures.bus_factors["broadcast"], 1, 1e-9);
  EXPECT_TRUE(has(outcome.err, "# scatter, nccl (18 of 18)"));
  EXPECT_TRUE(has(contents_of(svg), ">reducescatter<"));
}

TEST(BenchCommand, ChoosesItsOwnPesAndIterations) {
  const Outcome outcome = run(mocked_sundog({"bench", "--tests", "halo", "-e", "8"}));
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_TRUE(has(outcome.out, "PEs, on host memory"));
  EXPECT_TRUE(has(outcome.out, "# Wrong values: 0\n"));
}

// The library itself says which algorithm each NCCL call took.
TEST(BenchCommand, NamesOnlyAlgorithmsThatRan) {
  const Outcome outcome = run(bench({"-n", "3", "-b", "96", "-e", "96", "--iterations", "1",
                                     "--algorithms", "tree,ring,direct,staged"},
                                    {{"NCCL_DEBUG", "INFO"}, {"NCCL_ALGO", "Tree"}}));
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_TRUE(has(outcome.err, "NCCL_ALGO are ignored"));
  EXPECT_TRUE(has(outcome.err, "nccl ring       nccl tree   fastest"));

  const Figures figures(outcome);
  for (const auto& [algorithm, calls] :
       {std::pair{"direct", 5}, {"staged", 8}, {"ring", 5}, {"tree", 3}}) {
    int measured = 0;
    for (const auto& [series, sizes] : figures.sizes)
      measured += series.ends_with(algorithm) ? 1 : 0;
    EXPECT_EQ(measured, calls) << algorithm;
    if (algorithm == std::string("direct")) continue;  // NVSHMEM's
    EXPECT_EQ(
        count_of(fmt::format("goes by {}, as SUNDOG_ALGORITHM says so", algorithm), outcome.err),
        calls);
  }
}

TEST(BenchCommand, FindsWrongData) {
  const Outcome outcome =
      run(bench({"-n", "2", "-b", "64", "-e", "64", "--iterations", "1", "--tests", "allgather"},
                {{"LD_PRELOAD", built("tests/libspoiler.so")}}));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(has(outcome.err, "2 values arrived wrong"));
  Figures figures(outcome);
  EXPECT_EQ(figures.json["/results/0/wrong"] + " " + figures.json["/results/1/wrong"], "0 2");
}

TEST(BenchCommand, TakesTheGpusPathOnTheCpuTarget) {
  const Outcome outcome = run(bench({"-n", "2", "-b", "24", "-e", "24000", "-f", "1000",
                                     "--iterations", "1", "--algorithms", "auto,tree"},
                                    {{"LD_PRELOAD", built("lib/sundog/lib/libsundog_cpu_cuda.so")},
                                     {"CUDA_VISIBLE_DEVICES", std::nullopt}}));
  ASSERT_TRUE(succeeded(outcome));
  Figures figures(outcome);
  EXPECT_EQ(figures.json["/memory"], "gpu");
  EXPECT_EQ(figures.sizes["d2h pinned auto"], "24 24000 ");
  EXPECT_EQ(figures.sizes["allreduce nccl tree"], "24 24000 ");
  EXPECT_EQ(figures.sizes.size(), 23 + 3);
}

// The mock NVML describes the CPU target's devices.
TEST(BenchCommand, GoesRoundTheRingOfNvlinks) {
  const Outcome outcome = run(bench(
      {"-n", "4", "-b", "1000", "-e", "1000", "--iterations", "1", "--algorithms", "ring,tree"},
      {{"LD_PRELOAD", built("lib/sundog/lib/libsundog_cpu_cuda.so")},
       {"MOCK_GPUS", "4"},
       {"MOCK_NVLINKS", "02 21 13 30"},
       {"NCCL_DEBUG", "INFO"}}));
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_EQ(count_of("by their GPUs' links: 0 2 1 3\n", outcome.err), 2);
}

TEST(BenchCommand, JoinsTheJobOfAnotherLauncher) {
  const Words launched{"run",   "-n",     "3",       built("bin/sundog"),
                       "bench", "--json", "--tests", "barrier"};
  const Outcome outcome = run(mocked_sundog(launched));
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_EQ(Figures(outcome).json["/pes"], "3");
  EXPECT_TRUE(has(run(mocked_sundog(launched + Words{"-n", "2"})).err, "leave out -n"));
}

TEST(BenchCommand, RefusesWhatItCannotDo) {
  const std::pair<Words, const char*> cases[] = {
      {{"-b", "8x"}, "-b"},
      {{"-b", "1M", "-e", "1K"}, "there is no size from 1 MiB to 1 KiB"},
      {{"-f", "1"}, "-f 1 is not possible"},
      {{"--iterations", "0"}, "--iterations 0 is not possible"},
      {{"--tests", "put,pit"}, "put|get|halo"},
      {{"--tests", "alltoall", "--algorithms", "ring"}, "alltoall cannot go by ring"},
      {{"--tests", "h2d"}, "h2d needs a GPU"},
      {{"-e", "1000T"}, "lower -e"},
      {{"-b", "1T", "-e", "1T"}, "no room for 3 x 1 TiB on each of 2 PEs"},
      {{"--svg", built("absent/plot.svg")}, "cannot write"},
  };
  for (const auto& [arguments, message] : cases) {
    const Outcome outcome = run(bench(arguments));
    EXPECT_NE(outcome.status, 0);
    EXPECT_EQ(outcome.out, "");
    EXPECT_TRUE(has(outcome.err, message));
  }
}

}  // namespace
}  // namespace sundog::test
