// `--gpus`, against a mock driver and mock runtimes of CUDA 12 and 13, shared and static.
#include <gmock/gmock.h>

#include "support/jobs.h"
#include "support/words.h"

namespace sundog::test {
namespace {

using Settings = decltype(Command::environment);
using testing::HasSubstr;

class VirtualGpus : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (is_sanitized()) GTEST_SKIP() << "a sanitizer's library must be loaded first";
#ifndef __x86_64__
    if (is_static()) GTEST_SKIP() << "a static runtime is hooked only on x86-64";
#endif
  }

  static bool is_static() { return GetParam().ends_with("_static"); }

  static std::string client() { return built("tests/mock_cuda/client" + GetParam()); }

  static Outcome sundog(const Words& words, Settings settings = {}) {
    settings.insert({{"MOCK_GPUS", "1"},
                     {"SUNDOG_MPS", "off"},
                     {"CUDA_VISIBLE_DEVICES", std::nullopt},
                     {"LD_LIBRARY_PATH", built("tests/mock_cuda").string() + ":" +
                                             built("tests/mock_nvml").string()}});
    return run({Words{built("bin/sundog")} + words, settings});
  }

  static Outcome on_four(const Words& cases, const Settings& settings = {}) {
    return sundog(Words{"exec", "--gpus", "4", client()} + cases, settings);
  }

  static void expect_quiet_pass(const Words& cases) {
    const Outcome outcome = on_four(cases);
    EXPECT_TRUE(passed(outcome, 1, cases));
    EXPECT_EQ(outcome.err, "");
  }

  static std::string list_with(const std::string& visible) {
    return sundog(
               {"exec", "--gpus", "4", "env", "CUDA_VISIBLE_DEVICES=" + visible, client(), "list"})
        .out;
  }
};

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

TEST_P(VirtualGpus, KeepALargeGridThatWaitsToItsOwnMultiprocessors) {
  const Outcome outcome = on_four({"large_grid", "other_grids", "large_grid"});
  const std::string large =
      "set of 32\n100 follows 7\n_Z3sum11ncclDevComm 67x2 on 100\n7 follows 100\n"
      "passed large_grid\n";
  EXPECT_EQ(outcome.out, large +
                             "_Z3sum11ncclDevComm 132x1 on 7\n"
                             "plain 999x1 on 7\n"
                             "100 follows 7\nby_structure 999x1 on 100\n7 follows 100\n"
                             "100 follows 7\nplain 999x1 on 100\n7 follows 100\n"
                             "100 follows 7\n7 follows 100\nncclWindow_cooperative 999x1 on 7\n"
                             "100 follows 2\n_Z3sum11ncclDevComm 999x1 on 100\n2 follows 100\n"
                             "destroyed\npassed other_grids\n" +
                             large);
  EXPECT_TRUE(reported(outcome, "sundog: a kernel on device 3", {"999 blocks"}));
}

TEST_P(VirtualGpus, DivideAGpuIntoASetForEach) {
  const auto launch = [](const Words& options, const char* real_gpus) {
    const Outcome outcome =
        sundog(options + Words{client(), "large_grid"}, {{"MOCK_GPUS", real_gpus}});
    EXPECT_EQ(outcome.err, "");
    return outcome.out;
  };
  EXPECT_THAT(launch({"exec", "--gpus", "32"}, "1"), HasSubstr("set of 4\n"));
  EXPECT_THAT(launch({"exec", "--gpus", "11"}, "2"), HasSubstr("set of 16\n"));
  EXPECT_THAT(launch({"run", "-n", "5"}, "1"), HasSubstr("set of 24\n"));
}

TEST_P(VirtualGpus, GiveEachProcessAnotherSetWhileThereAreAny) {
  const Outcome outcome = on_four({"large_grids_of_five"});
  EXPECT_THAT(outcome.out,
              testing::ContainsRegex("on 100\n.*on 101\n.*on 102\n.*on 103\n.*on 100\n"));
  EXPECT_EQ(count_of("more processes than there are devices", outcome.err), 1) << outcome;
}

TEST_P(VirtualGpus, LeaveAGridAloneWhereOthersHaveRoomAnyway) {
  for (const Settings& settings : {Settings{{"MOCK_GPUS", "4"}}, Settings{{"MOCK_MPS", "0"}},
                                   Settings{{"CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "25"}}}) {
    EXPECT_EQ(on_four({"large_grid"}, settings).out,
              "_Z3sum11ncclDevComm 67x2 on 7\npassed large_grid\n");
  }
}

TEST_P(VirtualGpus, WarnOfALargeGridOutsideThePrimaryContext) {
  const Outcome outcome = on_four({"fill_every_device", "large_grid"});
  EXPECT_THAT(outcome.out, HasSubstr("67x2 on 7\n"));
  EXPECT_TRUE(reported(outcome, "sundog: a kernel on device 3",
                       {"134 blocks", "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=25"}));
}

TEST_P(VirtualGpus, MovePyTorchsGridFromAnyOneContext) {
  const Outcome outcome = on_four({"fill_every_device", "pytorchs_grid"});
  EXPECT_THAT(outcome.out,
              HasSubstr("999x1 on 100\n7 follows 100\nCUDASymmetricMemoryOps 999x1 on 7\n"));
  EXPECT_TRUE(reported(outcome, "sundog: a kernel on device 2", {"999 blocks"}));
}

TEST_P(VirtualGpus, WarnOfACooperativeGridThatNoShareHolds) {
  const Outcome outcome = on_four({"cooperative_grid"});
  EXPECT_EQ(outcome.out, "_Z3sum11ncclDevComm 200x1 on 0\npassed cooperative_grid\n");
  EXPECT_TRUE(reported(outcome, "sundog: a kernel on device 3", {"200 blocks"}));
}

TEST_P(VirtualGpus, GiveALargeKernelNodeAGreenContextForGood) {
  const Outcome outcome = on_four({"kernel_nodes"});
  EXPECT_EQ(outcome.out,
            "set of 32\nnode of 999 in green\nnow of 5\nnode of 6 in own\nnow of 888\n"
            "passed kernel_nodes\n");
  EXPECT_TRUE(reported(outcome, "sundog: a kernel on device 3", {"888 blocks"}));
}

// The program has the names that one on NCCL would import, and asks as the driver does.
TEST_P(VirtualGpus, ArePartitionedWhereNoGreenContextCanServe) {
  const TemporaryFolder folder;
  const auto compile = [&](const std::string& name, const std::string& calls) {
    const std::string source = "extern \"C\" {" + calls + R"(}
      #include <cstdio>
      #include <cstdlib>
      int main() { std::puts(std::getenv("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE") ?: "none"); })";
    std::string program = folder.path() / name;
    EXPECT_TRUE(succeeded(
        run({{"sh", "-c", R"(echo "$1" | c++ -rdynamic -x c++ - -o "$0")", program, source}})));
    return program;
  };
  const std::string kernels = compile("kernels", "void ncclDevCommCreate() {}");
  const std::string collectives = compile("collectives", "void ncclAllReduce() {}");
  const std::string both = compile("both", "void ncclDevCommCreate() {} void ncclAllReduce() {}");
  const auto percent = [](const std::string& program, const Settings& settings = {}) {
    return sundog({"exec", "--gpus", "4", program}, settings).out;
  };
  EXPECT_EQ(percent(collectives), "none\n");
  EXPECT_EQ(percent(kernels, {{"LOCAL_WORLD_SIZE", "4"}}), "25\n");
  EXPECT_EQ(percent(both), "25\n");
  EXPECT_EQ(percent(both, {{"OMPI_COMM_WORLD_LOCAL_SIZE", "2"}}), "25\n");
  EXPECT_EQ(percent(both, {{"OMPI_COMM_WORLD_LOCAL_SIZE", "4"}}), "none\n");
  EXPECT_EQ(percent(both, {{"CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "100"}}), "100\n");
  EXPECT_EQ(sundog({"run", "-n", "2", "--gpus", "2", both}).out, "none\nnone\n");

  const auto beside = [&](const std::string& path, const std::string& code,
                          Settings settings = {}) {
    const std::filesystem::path library = folder.path() / path;
    std::filesystem::create_directories(library.parent_path());
    EXPECT_TRUE(succeeded(run({{"sh", "-c", R"(echo "$1" | cc -shared -x c - -o "$0" $2)", library,
                                code, path == "extension.so" ? "-Wl,-soname,libc10.so" : ""}})));
    settings["LD_PRELOAD"] = library;
    return percent(collectives, settings);
  };
  const std::string creates = "void ncclDevCommCreate() {}";
  EXPECT_EQ(beside("solver.so", creates), "25\n");
  EXPECT_EQ(beside("solver.so", creates, {{"PMI_SIZE", "4"}}), "none\n");
  EXPECT_EQ(beside("nccl/bindings/nccl.so", "int unused;"), "25\n");
  EXPECT_EQ(beside("extension.so", creates), "none\n");
}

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
