// `sundog topo`, and the pinning of `sundog run`, with a mock NVML and a made-up machine for hwloc.
#include "command.h"

#include <glob.h>
#include <sched.h>

#include <algorithm>

#include "samples.h"

namespace sundog::test {
namespace {

TEST(TopoCommand, ExplainsAFileInPlainWords) {
  const TemporaryFolder folder;
  const std::string svg = folder.path() / "a <picture>.svg";
  const Outcome outcome =
      run(mocked_sundog({"topo", folder.write("a <b>", kMatrix), "--svg", svg}));
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_EQ(outcome.err, "");
  for (const char* part :
       {"Found 4 GPUs and 2 NICs", "GPU2  NV12  NV4   X     NODE  SYS   PHB\n",
        "NVLink islands: 1\n  GPU0 GPU1 GPU2 GPU3:", "between GPU2 and GPU3\n",
        "Best ring: GPU0 GPU2 GPU1 GPU3 and back, with no hop slower than NV4",
        "GPU3  NIC1 (NODE)   16-31,48-63   1\n", "100.0 GB/s", "assumed to carry 25 GB/s"}) {
    EXPECT_TRUE(has(outcome.out, part));
  }
  for (const char* part : {">GPU3<", ">NV12<", ">NUMA node 1<", "a &#60;b&#62;<", "</svg>"}) {
    EXPECT_TRUE(has(contents_of(svg), part));
  }
}

TEST(TopoCommand, KeepsWarningsOutOfItsJson) {
  Command command = mocked_sundog({"topo", "--json", "-"});
  command.input = kMatrix.substr(0, kMatrix.find("\nGPU2"));
  const Outcome outcome = run(command);
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_EQ(json_leaves(outcome.out)["/links/9/type"], "unknown");
  EXPECT_TRUE(has(outcome.err, "warning: standard input, line 3: the matrix is cut short"));
}

TEST(TopoCommand, LeavesFilesAloneWhenItRefuses) {
  const TemporaryFolder folder;
  const std::string matrix = folder.write("matrix", kMatrix);
  const std::string old = folder.write("old.svg", "old");
  const std::pair<Words, const char*> cases[] = {
      {{folder.write("huge", kMatrix + std::string(16 << 20, '\n')), "--svg", old}, "over 16 MiB"},
      {{folder.path() / "absent", "--svg", old}, "cannot read"},
      {{matrix, "--svg", matrix}, "would replace the topology"},
      {{matrix, "--svg", folder.path() / "absent/a.svg"}, "cannot write"},
      {{"--matrix", "2"}, "--matrix needs a file"},
  };
  for (const auto& [arguments, message] : cases) {
    const Outcome outcome = run(mocked_sundog(Words{"topo"} + arguments));
    EXPECT_EQ(outcome.status, 2);
    EXPECT_EQ(outcome.out, "");
    EXPECT_TRUE(has(outcome.err, message));
  }
  EXPECT_EQ(contents_of(matrix), kMatrix);
  EXPECT_EQ(contents_of(old), "old");
}

Outcome survey_with(decltype(Command::environment) environment) {
  const TemporaryFolder folder;
  // hwloc's own loader wants more of each object than Sundog's does.
  std::string xml =
      replaced(kHwlocXml.substr(0, kHwlocXml.find("<distances2")), "><", ">\n<") + "</topology>\n";
  xml = replaced(
      xml, "bridge_type=\"1-1\"",
      R"(bridge_type="1-1" pci_busid="0000:00:01.0" pci_type="0604 [0000:0000] [0000:0000] 00")");
  xml = replaced(xml, "bridge_type=", R"(depth="0" bridge_pci="0000:[00-ff]" bridge_type=)");
  environment["HWLOC_XMLFILE"] = folder.write("machine.xml", xml);
  return run(mocked_sundog({"topo", "--json"}, environment));
}

TEST(TopoCommand, JoinsWhatNvmlAndHwlocKnow) {
  const Outcome outcome = survey_with(
      {{"MOCK_GPUS", "4"}, {"MOCK_GPU_CPUS", "70"}, {"MOCK_NVLINKS", "02 02 1s 3s 3s"}});
  ASSERT_TRUE(succeeded(outcome));
  auto json = json_leaves(outcome.out);
  std::string types;
  for (int link = 0; link < 10; link++) types += json[fmt::format("/links/{}/type", link)] + " ";
  EXPECT_EQ(types, "PIX NV2 SYS PIX SYS NV1 PHB PIX NODE unknown ");
  EXPECT_EQ(json["/gpus/0/cpus"] + " " + json["/gpus/1/cpus"], "70 0");
  EXPECT_EQ(json["/gpus/0/name"], "Mock 0");
  EXPECT_EQ(json["/bandwidth/fastest_gb_per_s"], "100.0");
}

TEST(TopoCommand, ShowsPcieWhenNvmlDoesNotWork) {
  for (const char* fault : {"fails", "crashes"}) {
    const Outcome outcome = survey_with({{"MOCK_NVML", fault}});
    ASSERT_TRUE(succeeded(outcome));
    EXPECT_TRUE(has(outcome.err, fmt::format("warning: NVML {}", fault)));
    EXPECT_EQ(json_leaves(outcome.out)["/links/0/type"], "PHB");
    EXPECT_EQ(json_leaves(outcome.out)["/nvlinks_known"], "false");
  }
}

// Two of this machine's CPUs play two NUMA nodes, and GPU 0 is near the second.
TEST(PinningByGpu, PutsEachPeNearItsGpu) {
  cpu_set_t allowed;
  ASSERT_EQ(sched_getaffinity(0, sizeof allowed, &allowed), 0);
  Words cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE && cpus.size() < 2; cpu++) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(std::to_string(cpu));
  }
  if (cpus.size() < 2) GTEST_SKIP() << "only one CPU";
  glob_t nodes{};
  glob("/dev/nvidia[0-9]*", 0, nullptr, &nodes);
  const bool has_one_gpu = nodes.gl_pathc == 1;
  globfree(&nodes);
  if (has_one_gpu) GTEST_SKIP() << "with one real GPU, NVML is not asked";

  const auto cpus_with = [&](decltype(Command::environment) environment) {
    environment.insert(
        {{"HWLOC_SYNTHETIC", fmt::format("node:2 core:1 pu:1(indexes={},{})", cpus[0], cpus[1])},
         {"HWLOC_THISSYSTEM", "1"},
         {"MOCK_GPUS", "3"},
         {"MOCK_GPU_CPUS", fmt::format("{1} {0} {0}", cpus[0], cpus[1])}});
    Words lines = lines_of(run(mocked_sundog({"run", "-n", "2", "sh", "-c",
                                              "echo $PMI_RANK$(taskset -cp $$ | sed 's/.*: //')"},
                                             environment))
                               .out);
    std::sort(lines.begin(), lines.end());
    for (std::string& line : lines) line.erase(0, 1);
    return lines;
  };
  const Words swapped{cpus[1], cpus[0]};
  EXPECT_EQ(cpus_with({}), swapped);
  EXPECT_EQ(cpus_with({{"CUDA_VISIBLE_DEVICES", "0,2"}}), swapped);
  EXPECT_EQ(cpus_with({{"CUDA_VISIBLE_DEVICES", "2,0"}}), cpus);
  EXPECT_EQ(cpus_with({{"CUDA_VISIBLE_DEVICES", "0"}}), cpus);  // one core is too few for both
  EXPECT_EQ(cpus_with({{"MOCK_GPU_MODELS", "0 1 1"}}), cpus);
  EXPECT_EQ(cpus_with({{"MOCK_GPU_MODELS", "0 1 1"}, {"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}}),
            swapped);
  EXPECT_EQ(cpus_with({{"MOCK_NVML", "crashes"}}), cpus);
}

}  // namespace
}  // namespace sundog::test
