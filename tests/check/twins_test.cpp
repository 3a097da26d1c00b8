// Each kind of order, by a program that lacks it and one that has it.
#include "check/reports.h"

namespace sundog::test {
namespace {

struct Twins {
  std::string file;
  std::string name;
  std::string cure;  // a part of it
};

std::vector<Twins> twins_in(const std::string& file,
                            const std::map<std::string, Words>& names_by_cure) {
  std::vector<Twins> all;
  for (const auto& [cure, names] : names_by_cure) {
    for (const std::string& name : names) all.push_back({file, name, cure});
  }
  return all;
}

class CheckTwins : public testing::TestWithParam<Twins> {
 protected:
  void SetUp() override { ONLY_ON_ONE_NODE("--check refuses several"); }

  Outcome run_twin(const std::string& twin, int late_pe) const {
    return run(job(twins_.file.ends_with(".cu") ? 2 : 3,
                   "tests/check" / std::filesystem::path(twins_.file).stem(),
                   {twins_.name, twin, std::to_string(late_pe)}));
  }

  // As programs/twins.h describes them.
  std::set<int> marked_lines() const {
    std::set<int> numbers;
    bool is_inside = false;
    int number = 0;
    for (const std::string& line : lines_of(source_text("tests/check/programs/" + twins_.file))) {
      number++;
      if (line.starts_with("// ")) is_inside = line.starts_with("// " + twins_.name + ":");
      if (is_inside && line.ends_with("// races")) numbers.insert(number);
    }
    return numbers;
  }

  const Twins& twins_ = GetParam();
};

TEST_P(CheckTwins, OnlyTheRacyOneIsReportedWhoeverComesFirst) {
  for (const int late_pe : {0, 1}) {
    EXPECT_TRUE(is_clean(run_twin("cured", late_pe)));
    const Outcome racy = run_twin("racy", late_pe);
    EXPECT_EQ(racy.status, kStatusOfARace) << racy;
    EXPECT_EQ(count_of("race on", racy.err), 1) << racy;
    EXPECT_EQ(racing_lines(racy, twins_.file), marked_lines()) << racy;
    EXPECT_TRUE(reported(racy, "  cure: ", {twins_.cure}));
  }
}

std::string name_of_twins(const testing::TestParamInfo<Twins>& info) { return info.param.name; }

INSTANTIATE_TEST_SUITE_P(
    OpenShmem, CheckTwins,
    testing::ValuesIn(twins_in(
        "host.c", {{"put a barrier",
                    {"barrier", "team_sync", "allocation", "broadcast", "reduction", "weak_wait",
                     "weak_flag", "unequal_steps", "wait_for_any", "last_arrival", "many_updates",
                     "locks", "strides", "large_put", "pointers", "thread_join"}},
                   {"put a quiet on its context",
                    {"sync_alone", "fence_for_quiet", "other_context", "unfinished_get",
                     "unfinished_put", "unfinished_fetch"}},
                   {"a fence", {"fence"}},
                   {"use one type", {"mixed_atomics"}},
                   {"with a wait", {"volatile_flag"}},
                   {"order the two threads", {"thread_mutex", "thread_atomic"}}})),
    name_of_twins);

INSTANTIATE_TEST_SUITE_P(
    Nvshmem, CheckTwins,
    testing::ValuesIn(twins_in("kernels.cu", {{"signal and the other wait",
                                               {"skipped_wait", "block_barrier", "host_barrier",
                                                "stream_barrier", "stream_wait"}},
                                              {"a fence", {"early_read"}},
                                              {"may erase", {"erased_signal", "cuda_atomics"}},
                                              {"put a quiet", {"shared_source"}},
                                              {"__syncthreads", {"warp_barrier", "grid_barrier"}},
                                              {"an event", {"events", "graph_replay"}}})),
    name_of_twins);

}  // namespace
}  // namespace sundog::test
