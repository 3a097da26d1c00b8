// The output of `nvidia-smi topo -m`, as people paste it.
#include "doctor/logged.h"
#include "samples.h"

namespace sundog::test {
namespace {

TEST(Matrix, GivesItsFacts) {
  const topo::Reading reading = read_sample(kMatrix);
  EXPECT_TRUE(reading.warnings.empty());
  EXPECT_EQ(links_of(reading.machine),
            "PIX NV12 NV4 PXB SYS, NV4 NV12 PXB SYS, NODE SYS PHB, SYS NODE, SYS");
  auto json = json_leaves(json_of(kMatrix));
  EXPECT_EQ(json["/gpus/2/cpus"], "16-31,48-63");
  EXPECT_EQ(json["/gpus/2/numa"], "1");
  EXPECT_EQ(json["/gpus/2/nearest_nics/0"], "NIC1");
  EXPECT_EQ(json["/nics/1/name"], "hfi1_0");
  EXPECT_EQ(json["/links/13/a"] + json["/links/13/b"] + json["/links/13/type"], "GPU3NIC1NODE");
  EXPECT_FALSE(json.contains("/links/14/a"));
  EXPECT_EQ(json["/nic_links/0/type"], "SYS");
  EXPECT_EQ(json["/islands/0/3"], "GPU3");
  EXPECT_EQ(json["/slowest_link/a"] + json["/slowest_link/type"], "GPU2NODE");
  EXPECT_EQ(json["/ring/1"] + json["/ring/2"] + json["/ring/3"], "GPU2GPU1GPU3");
  EXPECT_EQ(json["/bandwidth/fastest_gb_per_s"], "300.0");
  EXPECT_EQ(json["/bandwidth/ring_gb_per_s"], "100.0");
  EXPECT_EQ(json["/bandwidth/slowest_gb_per_s"], "31.51");
}

TEST(Matrix, IsTheSameHoweverItWasSaved) {
  std::string utf16 = "\xff\xfe";
  for (const char byte : replaced(kMatrix, "\n", "\r\n")) utf16 += {byte, '\0'};
  const std::string markdown = "|" + replaced(replaced(kMatrix, "\t", " | "), "\n", " |\n| ");
  for (const std::string& variant : {
           utf16,
           kMatrix.substr(1, kMatrix.size() - 2),
           replaced(kMatrix, "\t", " "),
           replaced(kMatrix, "\t", "\u00a0\u00a0"),
           replaced(kMatrix, "\n", "\n\n"),
           replaced(replaced(kMatrix, "\tGPU0", "\t\x1b[4mGPU0"), "ID\n", "ID\x1b[0m\n"),
           replaced(replaced(kMatrix, "\tGPU0", "\t[4mGPU0"), "ID\n", "ID[0m\n"),
           "Why are GPU0 and GPU1 slow?\n```\n$ nvidia-smi topo -m\n" + kMatrix +
               "```\nGPU1 is new.\n",
           "> " + replaced(kMatrix, "\n", "\n> "),
           "12:00:01 node7: " + replaced(kMatrix, "\n", "\n12:00:01 node7: "),
           replaced(markdown, "ID |\n", "ID |\n|---|:-:|\n"),
           "\"" + replaced(replaced(kMatrix, "\t", "\",\""), "\n", "\"\n\""),
           replaced(replaced(replaced(kMatrix, "\tNIC1", "\nNIC1"), "\tSYS\t0", "\nSYS\t0"),
                    "\t1\t", "\n1\t"),
           " \tGPU0\tGPU1\nGPU0\tX\tOK\nGPU1\tOK\tX\n\n" + kMatrix,
       }) {
    SCOPED_TRACE(variant);
    EXPECT_EQ(json_of(variant), json_of(kMatrix));
    EXPECT_TRUE(read_sample(variant).warnings.empty());
  }
}

TEST(Matrix, IsTheSameInALog) {
  for (const std::string& prefix : kLogPrefixes) {
    SCOPED_TRACE(prefix);
    EXPECT_EQ(json_of(logged(kMatrix, prefix)), json_of(kMatrix));
    EXPECT_TRUE(read_sample(logged(kMatrix, prefix)).warnings.empty());
    const std::string two_ranks = logged(kMatrix, prefix, {9, 10});
    EXPECT_EQ(json_of(two_ranks), json_of(kMatrix));
    EXPECT_TRUE(has(read_sample(two_ranks).warnings.at(0), "line 2: a second matrix"));
  }
}

TEST(Matrix, TakesItsGpusModelFromAReport) {
  const auto ring_speed = [](const std::string& list) {
    return json_leaves(json_of(list + "NVIDIA Topology:\n" + kMatrix))["/bandwidth/ring_gb_per_s"];
  };
  EXPECT_EQ(ring_speed("GPU 0,1,2,3: NVIDIA B200\n"), "200.0");
  EXPECT_EQ(ring_speed("GPU 0,1: NVIDIA B200\n"), "100.0");
}

TEST(Matrix, MayHaveFusedCells) {
  std::string fused = replaced(replaced(kMatrix, "\tGPU", "GPU"), "\tNIC", "NIC");
  for (const char* cell : {"NV", "SYS", "PXB", "NODE", "CPU"})
    fused = replaced(fused, std::string("\t") + cell, cell);
  EXPECT_EQ(json_of(fused), json_of(kMatrix));
}

TEST(Matrix, KeepsOldNames) {
  auto json =
      json_leaves(json_of("GPU0 GPU1mlx5_1mlx5_0 CPU Affinity\nGPU0 X SOC PIX SOC 0-3\n"
                          "GPU1 SOC X SOC PHB 4-7\nmlx5_1 PIX SOC X SOC\nmlx5_0 SOC PHB SOC X\n"));
  EXPECT_EQ(json["/links/0/type"], "SOC");
  EXPECT_EQ(json["/gpus/0/nearest_nics/0"], "mlx5_1");
  EXPECT_EQ(json["/nics/1/label"], "mlx5_0");
  EXPECT_EQ(json["/bandwidth/host_gb_per_s"], "15.75");
}

TEST(Matrix, LeavesBlankAffinitiesUnknown) {
  const std::string header = "GPU0 CPU Affinity NUMA Affinity GPU NUMA ID\n";
  EXPECT_EQ(json_leaves(json_of(header + "GPU0 X N/A\n"))["/gpus/0/cpus"], "null");
  EXPECT_EQ(json_leaves(json_of(header + "GPU0 X 0-7 N/A\n"))["/gpus/0/cpus"], "0-7");
  const topo::Reading reading = read_sample(header + "GPU0 X 1 N/A\n");
  EXPECT_TRUE(reading.machine.devices[0].cpus.none());
  EXPECT_TRUE(has(reading.warnings.at(0), "line 2: a cell is blank"));
}

// Wherever the cut falls, what is read is true, and the user is told.
TEST(Matrix, IsNeverMisreadWhenCut) {
  const topo::Machine whole = read_sample(kMatrix).machine;
  int read = 0;
  for (std::size_t length = 0; length < kMatrix.rfind(" X "); length++) {
    const std::string cut = kMatrix.substr(0, length);
    SCOPED_TRACE(cut);
    if (const std::string refusal = refusal_of(cut); refusal != "no refusal") {
      EXPECT_TRUE(has(refusal, "sample, line "));
      continue;
    }
    read++;
    const topo::Reading reading = read_sample(cut);
    ASSERT_EQ(reading.warnings.size(), 1);
    EXPECT_TRUE(has(reading.warnings[0], "cut short"));
    for (int a = 0; a < whole.size(); a++) {
      const topo::Device& device = reading.machine.devices.at(a);
      EXPECT_TRUE(device.cpus.none() || device.cpus == whole.devices[a].cpus);
      for (int b = 0; b < a; b++) {
        const topo::Link link = reading.machine.links(a, b);
        EXPECT_TRUE(!link.is_known() || link == whole.links(a, b));
      }
    }
  }
  EXPECT_GT(read, 200);
  const std::string halved = kMatrix.substr(0, kMatrix.find("8-63"));
  EXPECT_EQ(json_of(halved + " \n```\n"), json_of(halved));
  EXPECT_EQ(json_leaves(json_of(kMatrix.substr(0, kMatrix.find("\nGPU2"))))["/ring"], "null");
}

TEST(Matrix, SaysWhenThereAreTwo) {
  const std::string two =
      kMatrix + "And the other:\nGPU0 GPU1\nGPU0 X PHB\nGPU1 PHB X\nNIC0: other\n";
  EXPECT_EQ(json_of(two), json_of(kMatrix));
  EXPECT_TRUE(has(read_sample(two).warnings.at(0), "line 14: a second matrix"));
  EXPECT_EQ(links_of(read_sample(two, 2).machine), "PHB");
  EXPECT_TRUE(read_sample(two, 1).warnings.empty());
  EXPECT_THROW(read_sample(two, 3), Error);
}

TEST(Matrix, IsRefusedWithTheLineAndTheCause) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "line 1: the file is empty"},
      {"\nnvidia-smi: not found\n", "line 2: there is no topology"},
      {"GPU0 GPU1\nGPU0 X NS\nGPU1 NS X\n", "line 2: \"NS\" is a status of `nvidia-smi topo -p2p`"},
      {kMatrix.substr(kMatrix.find('\n')), "line 2: no header"},
      {kMatrix.substr(0, kMatrix.find('\n')), "line 1: the matrix is cut short"},
      {replaced(kMatrix, "GPU0\t X ", "GPU0"), "its first row does not begin like"},
      {replaced(kMatrix, "\tGPU3", "\tGPU2"), "line 1: \"GPU2\" is repeated"},
      {replaced(kMatrix, "\nGPU2", "\nGPU1"), "line 4: GPU1 has a second row"},
      {replaced(kMatrix, "GPU1\tPIX", "GPU1\tPHB"), "line 3: GPU1 to GPU0 is PHB, but PIX"},
      {replaced(kMatrix, "GPU1\tPIX\t X ", "GPU1\tPIX\tPIX"), "line 3: GPU1 has PIX under GPU1"},
      {replaced(kMatrix, "\tNV4\t X ", "\tNV400\t X "), "line 4: \"NV400\" does not belong"},
      {replaced(kMatrix, "NIC0\tPXB", "NIC0"), "line 6: NIC0 has 5 links, but the header has 6"},
      {replaced(kMatrix, "\t", ""), "line 2: \"PIXNV12NV4PXBSYS0-15,32-470N/A\" does not"},
      {replaced(kMatrix, "16-31", "31-16"), "line 4: \"31-16,48-63\" does not belong"},
  };
  for (const auto& [text, message] : cases) EXPECT_TRUE(has(refusal_of(text), message));
}

}  // namespace
}  // namespace sundog::test
