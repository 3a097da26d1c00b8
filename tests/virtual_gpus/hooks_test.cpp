// `--gpus`, against a mock driver and mock runtimes of CUDA 12 and 13, shared and static.
#include "fixture.h"

namespace sundog::test {
namespace {

TEST_P(VirtualGpus, HaveTheirOwnIdentitiesAndShares) {
  EXPECT_EQ(sundog({"exec", "--gpus", "3", client(), "list"},
                   {{"MOCK_GPUS", "3"}, {"CUDA_VISIBLE_DEVICES", "2,0"}})
                .out,
            "status 0\n"
            "GPU 2, number 0 at 0000:12:00.0, 40 GiB, 66 multiprocessors\n"
            "GPU 0, number 1 at 0000:10:01.0, 80 GiB, 132 multiprocessors\n"
            "GPU 2, number 2 at 0000:12:02.0, 40 GiB, 66 multiprocessors\n"
            "passed list\n");
}

TEST_P(VirtualGpus, HonourCudaVisibleDevices) {
  const std::string three = "GPU 0, number 3 at 0000:10:03.0, 20 GiB, 33 multiprocessors\n";
  const std::string one = "GPU 0, number 1 at 0000:10:01.0, 20 GiB, 33 multiprocessors\n";
  const std::string both = "status 0\n" + three + one + "passed list\n";
  for (const char* list : {"3,1", "3, 1", "3,1,4,0", "GPU-0370752d,1,-1,2"}) {
    EXPECT_EQ(list_with(list), both) << list;
  }
  for (const char* list : {"", "4", "-1", "1,1", "none"}) {
    EXPECT_EQ(list_with(list), "status 100\npassed list\n") << list;
  }
}

TEST_P(VirtualGpus, HaveAContextEach) { expect_quiet_pass({"contexts", "peers"}); }
TEST_P(VirtualGpus, GiveANewThreadDeviceZero) { expect_quiet_pass({"new_threads"}); }
TEST_P(VirtualGpus, KeepToTheirShares) { expect_quiet_pass({"shares", "mapped_memory"}); }
TEST_P(VirtualGpus, ChargeAPoolWhereItLies) { expect_quiet_pass({"pools"}); }
TEST_P(VirtualGpus, CountEveryLiveProcess) { expect_quiet_pass({"processes"}); }
TEST_P(VirtualGpus, StartAfreshAfterAReset) { expect_quiet_pass({"resets"}); }
TEST_P(VirtualGpus, OutliveClosedDescriptors) { expect_quiet_pass({"closed_descriptors"}); }
TEST_P(VirtualGpus, ServeAChildForkedAtAnyTime) { expect_quiet_pass({"forks_beside_a_thread"}); }
TEST_P(VirtualGpus, AreFoundByName) { expect_quiet_pass({"lookups", "nvml"}); }

TEST_P(VirtualGpus, AreFoundByTheRealBusIds) {
  EXPECT_TRUE(passed(on_four({"real_bus_ids"}, {{"MOCK_GPUS", "2"}}), 1, {"real_bus_ids"}));
}

TEST_P(VirtualGpus, ServeSundogRun) {
  EXPECT_TRUE(
      passed(sundog({"run", "-n", "2", "--gpus", "4", client(), "contexts"}), 2, {"contexts"}));
}

TEST_P(VirtualGpus, AreOneForEachPeByDefault) {
  const auto devices = [](const Words& options, const char* real_gpus) {
    const Outcome outcome = sundog(Words{"run", "-n", "3"} + options + Words{client(), "list"},
                                   {{"MOCK_GPUS", real_gpus}});
    EXPECT_EQ(outcome.err, "");
    return count_of(" 80 GiB", outcome.out) / 3;
  };
  EXPECT_EQ(devices({}, "1"), 3);
  EXPECT_EQ(devices({}, "4"), 4);
  EXPECT_EQ(devices({"--real-gpus"}, "1"), 1);
  EXPECT_EQ(sundog({"run", "-n", "3", client(), "fill_every_device"}).err, "");
}

TEST_P(VirtualGpus, ServeSanitizedPrograms) {
  const TemporaryFolder folder;
  for (const std::string sanitizer : {"address", "thread"}) {
    const std::string program = folder.path() / sanitizer;
    ASSERT_TRUE(succeeded(run({{"sh", "-c", R"(echo 'int main() {}' | c++ -x c++ - "$@")", "sh",
                                "-fsanitize=" + sanitizer, "-o", program}})));
    EXPECT_TRUE(succeeded(sundog({"run", "-n", "2", program})));
    EXPECT_TRUE(succeeded(sundog({"exec", "--gpus", "2", program})));
  }
}

TEST_P(VirtualGpus, ReportTheirPeaks) {
  const Outcome outcome = sundog({"exec", "--gpus", "4", "--peaks", client(), "shares"});
  EXPECT_TRUE(reported(outcome, "  device 0: 0 bytes of 20 GiB"));
  EXPECT_TRUE(reported(outcome, "  device 1: 19 GiB of 20 GiB"));
}

TEST_P(VirtualGpus, SayWhenTheRealGpuIsFull) {
  const Outcome outcome =
      sundog({"exec", "--gpus", "4", "--gpu-memory", "24G", client(), "fill_every_device"});
  EXPECT_THAT(outcome.out, HasSubstr("0 0 0 2 "));
  EXPECT_TRUE(reported(outcome, "sundog: device 3 is within its share", {"--gpu-memory"}));
}

TEST_P(VirtualGpus, NameWhatStandsInTheirWay) {
  EXPECT_TRUE(reported(on_four({"fill_every_device"}, {{"MOCK_MOST_CONTEXTS", "2"}}),
                       "sundog: MPS refuses a context for device 2", {"CUDA_VISIBLE_DEVICES"}));
  const Outcome isolated = on_four({"fill_every_device"}, {{"MOCK_ISOLATED", "1"}});
  EXPECT_THAT(isolated.out, HasSubstr("2 801 801 801 "));
  EXPECT_TRUE(reported(isolated, "sundog: with this driver", {"a process for each device"}));
  EXPECT_TRUE(
      reported(sundog({"exec", "--gpus", "4", "env", "SUNDOG_GPU_TABLE=/none", client(), "list"}),
               "sundog: this process cannot reach"));
}

TEST_P(VirtualGpus, RefuseBadOptions) {
  const auto refuses = [](const Words& options, const Settings& settings, const std::string& start,
                          const std::string& remedy) {
    const Outcome outcome = sundog(Words{"exec"} + options + Words{"echo", "started"}, settings);
    EXPECT_EQ(outcome.out, "");
    EXPECT_NE(outcome.status, 0);
    EXPECT_TRUE(reported(outcome, "sundog: " + start, {remedy}));
  };
  refuses({"--gpus", "2"}, {{"MOCK_GPUS", "0"}}, "--gpus needs a GPU", "SUNDOG_CPU_DEVICES");
  refuses({"--gpus", "0"}, {}, "--gpus 0", "1 to 32");
  refuses({"--gpus", "33"}, {}, "--gpus 33", "1 to 32");
  refuses({"--gpus", "2", "--gpu-memory", "81G"}, {}, "--gpu-memory 81 GiB", "80 GiB");
  refuses({"--gpus", "2", "--gpu-memory", "much"}, {}, "--gpu-memory", "much");
  refuses({"--gpu-memory", "1G"}, {}, "--gpu-memory", "--gpus");
}

TEST_P(VirtualGpus, AreHintedAtOnceWithoutTheOption) {
  if (is_static()) GTEST_SKIP() << "without the option a static runtime has no hooks";
  const Outcome outcome = sundog({"exec", client(), "fill_every_device", "contexts"});
  EXPECT_EQ(count_of("sundog exec --gpus", outcome.err), 1) << outcome;
}

class StaticRuntime : public VirtualGpus {};

TEST_P(StaticRuntime, IsHookedBeforeItsLibrarysConstructors) {
  const Outcome outcome = on_four({"static_module"});
  EXPECT_EQ(
      outcome.out,
      "the module is on device 2 of 4\nthe module is on device 3 of 4\npassed static_module\n");
  EXPECT_EQ(outcome.err, "");
}

TEST_P(StaticRuntime, IsNamedIfItsFileIsStripped) {
  const TemporaryFolder folder;
  const std::string stripped = folder.path() / "stripped";
  ASSERT_TRUE(succeeded(run({{"strip", client(), "-o", stripped}})));
  EXPECT_TRUE(reported(sundog({"exec", "--gpus", "4", stripped, "fill_every_device"}),
                       "sundog: stripped has a static", {"-cudart shared"}));
  EXPECT_EQ(sundog({"run", "-n", "3", stripped, "fill_every_device"}).err, "");
  EXPECT_THAT(sundog({"exec", "--gpus", "4", stripped, "large_grid", "other_grids"}).out,
              testing::ContainsRegex("67x2 on 100\n.*destroyed"));
}

TEST_P(StaticRuntime, IsLookedForWithoutCallingAProgramsAllocator) {
  const TemporaryFolder folder;
  const std::string program = folder.path() / "program";
  const std::string source = R"(#include <cstdlib>
    int* const calls = static_cast<int*>(std::calloc(1, sizeof(int)));
    void* operator new(std::size_t bytes) { ++*calls; return std::malloc(bytes); }
    int main() { return *calls; })";
  ASSERT_TRUE(
      succeeded(run({{"sh", "-c", R"(echo "$1" | c++ -x c++ - -o "$0")", program, source}})));
  EXPECT_TRUE(succeeded(sundog({"exec", "--gpus", "2", program})));
}

// On the mock driver NVIDIA's runtime cannot start, which is its answer to any call.
TEST_P(StaticRuntime, OfNvidiaIsHookedAndStillAnswers) {
  if (!has_nvcc()) GTEST_SKIP() << "no nvcc";
  const TemporaryFolder folder;
  const std::string program = folder.path() / "program";
  const std::string source = R"(#include <cstdio>
    int main() {
      int count = 0;
      std::printf("%d ", cudaGetDeviceCount(&count));
      std::printf("%d", cudaSetValidDevices(nullptr, 0));
    })";
  ASSERT_TRUE(succeeded(
      run({{"sh", "-c", R"(echo "$1" > "$0.cu" && nvcc "$0.cu" -o "$0")", program, source}})));
  const std::string plain = sundog({"exec", program}).out;
  const Outcome hooked = sundog({"exec", "--gpus", "4", program});
  EXPECT_EQ(hooked.out, plain.substr(0, plain.find(' ')) + " 801");
  EXPECT_TRUE(reported(hooked, "sundog: cudaSetValidDevices is not supported"));
}

const auto kNameOfRuntime = [](const auto& runtime) { return runtime.param; };
INSTANTIATE_TEST_SUITE_P(Cuda, VirtualGpus, testing::Values("12", "13", "12_static", "13_static"),
                         kNameOfRuntime);
INSTANTIATE_TEST_SUITE_P(Cuda, StaticRuntime, testing::Values("13_static"), kNameOfRuntime);

}  // namespace
}  // namespace sundog::test
