// Grids that wait for other devices' grids, against the mock driver.
#include <fmt/format.h>

#include "fixture.h"

namespace sundog::test {
namespace {

// In assembly language.
std::string object_in(const std::string& section, const std::string& name) {
  return fmt::format(".section {0}, \"a\"\n.type {1}, %object\n{1}: .long 0\n", section, name);
}

std::string import_of(const std::string& name) {
  return fmt::format(".globl {0}\n.type {0}, %function\n", name);
}

const std::string kConstant = object_in(".nv.constant3", "factor");
const std::string kPrints = import_of("vprintf");

// An object file for the host that has a cubin's sections, with one variable and `more`.
class MockCubin {
 public:
  explicit MockCubin(const std::string& more = "") {
    const std::string source = folder_.write("mock.s", object_in(".nv.global", "variable") + more);
    EXPECT_TRUE(succeeded(run({{"cc", "-c", source, "-o", path()}})));
  }

  Settings settings() const { return {{"MOCK_CUBIN", path()}}; }

 private:
  std::string path() const { return folder_.path() / "mock.cubin"; }

  TemporaryFolder folder_;
};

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
                             "100 follows 7\nCUDASymmetricMemoryOps 999x1 on 100\n7 follows 100\n"
                             "100 follows 2\n_Z3sum11ncclDevComm 999x1 on 100\n2 follows 100\n"
                             "destroyed\npassed other_grids\n" +
                             large);
  EXPECT_EQ(outcome.err, "");
}

TEST_P(VirtualGpus, ConfineAnyLargeGridThatHasABarrierForEachBlock) {
  EXPECT_EQ(on_four({"unknown_kernels"}).out,
            "plain 132x1 on 7\nset of 32\n100 follows 7\nplain 500x1 on 100\n7 follows 100\n"
            "plain 501x1 on 7\nplain 200x1 on 0\npassed unknown_kernels\n");
  // Here a device claims the whole GPU, which holds 528 blocks.
  const Outcome outcome = sundog({"run", "-n", "4", client(), "unknown_kernels"});
  EXPECT_EQ(count_of("plain 500x1 on 7", outcome.out), 4) << outcome;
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
  EXPECT_THAT(on_four({"large_grid"}, {{"CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "100"}}).out,
              HasSubstr("67x2 on 100"));
}

TEST_P(VirtualGpus, RunCopiesOnEveryDeviceOnceAnyHasASecondContext) {
  const Outcome outcome =
      on_four({"grids_on_two_devices"}, MockCubin(kConstant + kPrints).settings());
  const auto on = [](const char* stream) {
    return fmt::format(
        "affinity of 32\ncopy with variable at 1008\n{0} follows 7\n1006 to 2006 on {0}\n"
        "copied 999x1 on {0}\nhost function on {0}\n7 follows {0}\n",
        stream);
  };
  EXPECT_EQ(outcome.out, on("200") + on("201") + "passed grids_on_two_devices\n");
  EXPECT_EQ(outcome.err, "");
}

TEST_P(VirtualGpus, KeepACopyLikeItsOriginal) {
  EXPECT_EQ(on_four({"changes_to_a_module"}, MockCubin().settings()).out,
            "affinity of 32\ncopy with variable at 1008\n"
            "200 follows 7\ncopied 200x1 on 200\n7 follows 200\n"
            "200 follows 7\nwith 60000 bytes, copied 300x1 on 200\n7 follows 200\n"
            "copy unloaded\ncopy with variable at 1008\n"
            "200 follows 7\ncopied 400x1 on 200\n7 follows 200\n"
            "copy unloaded\ncopy with variable at 1008\n"
            "200 follows 7\ncopied 400x1 on 200\n7 follows 200\npassed changes_to_a_module\n");
}

TEST_P(VirtualGpus, CopyPreloadedKernelsBeforeAnyRuns) {
  const std::string out = on_four({"preloaded_kernels"}, MockCubin().settings()).out;
  EXPECT_EQ(count_of("copy with", out), 3) << out;
  EXPECT_LT(out.rfind("copy with"), out.find("copied 200x1")) << out;
  EXPECT_THAT(out, HasSubstr("copied 400x1 on 200"));
}

TEST_P(VirtualGpus, GiveSecondDevicesAnAffinityThatLeavesRoom) {
  for (const auto& [devices, count] : {std::pair("12", "10"), std::pair("17", "6")}) {
    const Outcome outcome = sundog({"exec", "--gpus", devices, client(), "grids_on_two_devices"},
                                   MockCubin().settings());
    EXPECT_EQ(count_of(fmt::format("affinity of {}\n", count), outcome.out), 2) << outcome;
    EXPECT_EQ(outcome.err, "");
  }
}

TEST_P(VirtualGpus, GivePyTorchsGridAGreenContextOnAnyOneDevice) {
  const Outcome outcome = on_four({"fill_every_device", "texture", "pytorchs_grids"});
  EXPECT_THAT(outcome.out, HasSubstr("999x1 on 100\n7 follows 100\nerror 801\n"));
  EXPECT_TRUE(reported(outcome, "sundog: a kernel on device 2 is refused", {"texture"}));
}

TEST_P(VirtualGpus, LetACopyReachOtherRealGpus) {
  const MockCubin cubin;
  Settings settings = cubin.settings();
  settings["MOCK_GPUS"] = "2";
  const Outcome outcome = sundog(
      {"exec", "--gpus", "8", client(), "fill_every_device", "grids_on_two_devices"}, settings);
  EXPECT_THAT(outcome.out, testing::ContainsRegex("200 reaches GPU 1.*201 reaches GPU 0"));
}

TEST_P(VirtualGpus, RunACopyOfAGridThatNoGreenContextTakes) {
  EXPECT_THAT(on_four({"grid_that_no_set_takes"}, MockCubin().settings()).out,
              HasSubstr("copied 999x1 on 200\n"));
}

// Device 0 has the primary context, and so still gets a green one.
TEST_P(VirtualGpus, RefuseAGridWhoseCopyWouldDiffer) {
  const auto expect_refusal = [](const Outcome& outcome, const std::string& reason) {
    EXPECT_THAT(outcome.out, testing::ContainsRegex("999x1 on 100\n.*error 801\npassed"));
    EXPECT_TRUE(reported(outcome, "sundog: a kernel on device 1 is refused",
                         {"999 blocks", reason, "SUNDOG_MPS=off"}));
  };
  const std::string two = "grids_on_two_devices";
  expect_refusal(on_four({"texture", two}, MockCubin().settings()), "texture");
  expect_refusal(on_four({two}, MockCubin(import_of("malloc")).settings()), "malloc");
  expect_refusal(
      on_four({two}, MockCubin(import_of("__cuda_syscall_cnpv2LaunchDeviceV2")).settings()),
      "launch others");
  expect_refusal(sundog({"exec", "--gpus", "18", client(), two}, MockCubin().settings()),
                 "divide the GPU by 18");
}

// It fits beside one other device's, and not beside two.
TEST_P(VirtualGpus, RefuseACooperativeGridThatLeavesNoRoom) {
  const Outcome outcome = on_four({"cooperative_grids"});
  EXPECT_EQ(outcome.out,
            "error 720\n_Z3sum11ncclDevComm 200x1 on 0\n_Z3sum11ncclDevComm 200x1 on 0\n"
            "error 720\npassed cooperative_grids\n");
  EXPECT_TRUE(reported(outcome, "sundog: a kernel on device 3 is refused",
                       {"200 blocks", "cooperative", "at most 132 blocks"}));
}

TEST_P(VirtualGpus, ConfineALargeKernelNodeForGood) {
  const Outcome outcome = on_four({"kernel_nodes"}, MockCubin().settings());
  EXPECT_THAT(outcome.out,
              testing::MatchesRegex("set of 32\nnode of 999 in 100\nnow of 5\n"
                                    "node of 6 in 0\n.*error 1\nerror 1\npassed kernel_nodes\n"));
  EXPECT_TRUE(reported(outcome, "sundog: a kernel on device 3 is refused",
                       {"888 blocks", "instantiated with a smaller grid"}));
  EXPECT_TRUE(reported(outcome, "sundog: a graph cannot be instantiated", {"conditional node"}));
}

TEST_P(VirtualGpus, GiveANodeOnASecondDeviceACopyThatNeedsNoOtherWork) {
  EXPECT_THAT(on_four({"node_on_a_second_device"}, MockCubin().settings()).out,
              HasSubstr("node of 999 in 200\nnow of 5\n"));
  for (const std::string& more : {kConstant, kPrints}) {
    EXPECT_TRUE(reported(on_four({"node_on_a_second_device"}, MockCubin(more).settings()),
                         "sundog: a kernel on device 3 is refused", {"graph's node"}));
  }
}

// The program has the names that one on NCCL would import, and asks as the driver does.
TEST_P(VirtualGpus, ArePartitionedForProgramsOnTheDeviceApi) {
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
  EXPECT_EQ(sundog({"exec", "--gpus", "17", both}).out, "none\n");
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

}  // namespace
}  // namespace sundog::test
