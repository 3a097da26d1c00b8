// Devices with no native atomics between them, no peer access, or no sight of each other. The CPU
// target ends a kernel whose atomic would not be atomic, so a job that passes has made none.
#include "nccl/runs.h"

namespace sundog::test {
namespace {

using Environment = decltype(Command::environment);

constexpr const char* kByOwner = "the GPUs lack native atomics";
constexpr const char* kThroughHost = "some GPUs lack peer-to-peer";
constexpr const char* kWarning = "GPUs that are hidden from each other's processes";

// Returns what the job said of its choices.
std::string nvshmem_passes(const std::string& program, const std::vector<std::string>& cases,
                           const Environment& settings, bool sees_one_device = false) {
  constexpr int kPes = 3;
  Command command = job(kPes, "cpu/tests/nvshmem/" + program, cases);
  if (sees_one_device) {
    command.words.insert(command.words.end() - std::ssize(cases) - 1,
                         {"sh", "-c", R"(CUDA_VISIBLE_DEVICES=$PMI_RANK exec "$@")", "sh"});
  }
  command.environment = settings;
  // These programs fill the device with blocks that wait, and each is a thread of the host.
  command.environment["SUNDOG_CPU_MULTIPROCESSORS"] = "4";
  command.environment["SUNDOG_VERBOSE"] = "on";
  const Outcome outcome = run(command);
  EXPECT_TRUE(passed(outcome, kPes, cases));
  return outcome.err;
}

std::string atomics_pass(const Environment& settings, bool sees_one_device = false) {
  return nvshmem_passes("gpu_scenarios", {"pick_gpu", "crowded_atomics"}, settings,
                        sees_one_device);
}

std::string nccl_passes(int ranks, Environment settings) {
  settings["SUNDOG_VERBOSE"] = "on";
  return NcclRun{ranks, {"brief", "messages"}, settings}
      .expect_pass({built("cpu/tests/nccl/gpu_checks")})
      .err;
}

class CpuLinks : public testing::Test {
  void SetUp() override { ONLY_ON_ONE_NODE("these are the links within a node"); }
};

TEST_F(CpuLinks, OverPcieTheOwnerCarriesOutAtomics) {
  const std::string said = nvshmem_passes(
      "gpu_checks", {"lightly", "scalars", "crowd", "thread", "block", "stream", "host", "graph"},
      {{"SUNDOG_CPU_LINKS", "pcie"}});
  EXPECT_EQ(count_of(kByOwner, said), 1) << said;
  EXPECT_EQ(count_of(kThroughHost, said), 0) << said;
}

TEST_F(CpuLinks, OverPcieSignalsFollowTheirData) {
  nvshmem_passes("gpu_ordering", {"hand_offs", "chains"}, {{"SUNDOG_CPU_LINKS", "pcie"}});
  for (const char* links : {"pcie", "none"}) {
    nvshmem_passes("gpu_extensions", {"float_adds", "counted_puts"}, {{"SUNDOG_CPU_LINKS", links}});
  }
}

TEST_F(CpuLinks, NoUpdateIsLostOnAnyRoute) {
  for (const char* heap : {"gpu", "host"}) {
    for (const std::string links : {"nvlink", "pcie", "none"}) {
      const std::string said = atomics_pass({{"SUNDOG_CPU_LINKS", links}, {"SUNDOG_HEAP", heap}});
      EXPECT_EQ(count_of(kByOwner, said), links == "pcie") << heap << said;
      EXPECT_EQ(count_of(kThroughHost, said), links == "none") << heap << said;
    }
  }
}

TEST_F(CpuLinks, NcclNeedsNoAtomics) {
  for (const char* devices : {"4", "2"}) {
    const std::string said =
        nccl_passes(4, {{"SUNDOG_CPU_LINKS", "pcie"}, {"SUNDOG_CPU_DEVICES", devices}});
    EXPECT_EQ(count_of(kThroughHost, said), 0) << said;
  }
  nccl_passes(3, {{"SUNDOG_CPU_LINKS", "pcie"}, {"NCCL_ALGO", "Ring"}});
}

TEST_F(CpuLinks, OneVisibleDeviceKeepsPeerToPeer) {
  const std::string said = nccl_passes(3, {{"SUNDOG_TEST_ONE_VISIBLE", "1"}});
  EXPECT_EQ(count_of("several-GPU path", said), 1) << said;
  EXPECT_EQ(count_of(kThroughHost, said), 0) << said;
}

TEST_F(CpuLinks, HiddenDevicesThatCannotBeMappedAreAnnounced) {
  Environment settings = {{"SUNDOG_TEST_ONE_VISIBLE", "1"}, {"SUNDOG_CPU_LINKS", "none"}};
  EXPECT_EQ(count_of(kWarning, nccl_passes(3, settings)), 1);
  settings["SUNDOG_P2P"] = "off";
  EXPECT_EQ(count_of(kWarning, nccl_passes(3, settings)), 0);
}

TEST_F(CpuLinks, NvmlSaysWhetherHiddenDevicesHaveAtomics) {
  Environment settings = {{"LD_LIBRARY_PATH", built("tests/mock_nvml")},
                          {"MOCK_GPUS", "3"},
                          {"MOCK_NVLINKS", "01 12 02"}};
  EXPECT_EQ(count_of(kByOwner, atomics_pass(settings, /*sees_one_device=*/true)), 0);
  settings["MOCK_NVLINKS"] = "01 12";
  EXPECT_EQ(count_of(kByOwner, atomics_pass(settings, /*sees_one_device=*/true)), 1);
  settings["MOCK_NVML"] = "fails";
  settings["SUNDOG_CPU_LINKS"] = "pcie";
  EXPECT_EQ(count_of(kByOwner, atomics_pass(settings, /*sees_one_device=*/true)), 1);
}

TEST_F(CpuLinks, AProgramsOwnAtomicOverPcieIsAnError) {
  Command command = job(2, "cpu/tests/nvshmem/gpu_scenarios", {"pick_gpu", "own_atomics"});
  EXPECT_TRUE(passed(run(command), 2, {"own_atomics"}));
  command.environment["SUNDOG_CPU_LINKS"] = "pcie";
  EXPECT_TRUE(reported(run(command), "sundog: ", {"would lose updates"}));
}

}  // namespace
}  // namespace sundog::test
