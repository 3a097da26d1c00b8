#include "doctor/logged.h"
#include "samples.h"

namespace sundog::test {
namespace {

TEST(NcclXml, GivesItsFacts) {
  EXPECT_EQ(links_of(read_sample(kNcclXml).machine), "NV2 SYS PIX PIX, NV3 PXB PXB, SYS SYS, PIX");
  auto json = json_leaves(json_of(kNcclXml));
  EXPECT_EQ(json["/gpus/1/bus_id"], "0000:1b:00.0");
  EXPECT_EQ(json["/gpus/1/cpus"], "0-3,32");
  EXPECT_EQ(json["/gpus/1/pcie_gb_per_s"], "15.75");
  EXPECT_EQ(json["/nics/0/network_gb_per_s"], "25.0");
  EXPECT_EQ(json["/nics/1/name"], "ib1");
  EXPECT_EQ(json["/nvlinks_known"], "true");
  EXPECT_EQ(json["/bandwidth/fastest_gb_per_s"], "60.0");
}

TEST(NcclXml, LeavesUnknownWhatItDoesNotSay) {
  const topo::Reading hints = read_sample(R"(<system><cpu numaid="0">
      <pci busid="0002:00:00.0" class="0x030200" link_speed="" link_width="0"/>
      <pci busid="0001:00:00.0" class="0x030200"/>
      <pci busid="0003:00:00.0"/></cpu></system>)");
  EXPECT_EQ(hints.machine.devices.at(0).bus_id, "0001:00:00.0");
  EXPECT_EQ(links_of(hints.machine), "PHB");
  EXPECT_TRUE(has(hints.warnings.at(0), "line 4: 1 of the devices"));
  EXPECT_TRUE(has(topo::as_text(hints, {0, 1}), "NVLink islands: unknown"));

  const topo::Reading looped =
      read_sample(replaced(kNcclXml, "target=\"0000:11", "target=\"0000:1b"));
  EXPECT_FALSE(looped.machine.knows_nvlinks);
  EXPECT_TRUE(has(looped.warnings.at(0), "line 7: an NVLink leads back"));
}

TEST(NcclXml, HasANicOnceThoughEachCpuListsIt) {
  const topo::Reading reading =
      read_sample(replaced(kNcclXml, "</cpu>", R"(<nic><net name="eth0" dev="2"/></nic></cpu>)"));
  ASSERT_EQ(reading.machine.nics().size(), 3);
  EXPECT_EQ(reading.machine.nics()[2].name, "eth0");
  EXPECT_FALSE(reading.machine.links(0, 5).is_known());
}

TEST(Xml, GivesTheSpeedOfNvlinksToTheHost) {
  const auto to_host = [](const std::string& xml) {
    return json_leaves(json_of(xml))["/bandwidth/host_gb_per_s"];
  };
  const auto nccl = [](const std::string& link) {
    return R"(<system><cpu><pci busid="0:1:0.0"><gpu sm="70">)" + link +
           "</gpu></pci></cpu></system>";
  };
  EXPECT_EQ(to_host(nccl(R"(<nvlink target="0:2:0.0" count="3" tclass="0x068001"/>)")), "75.0");
  EXPECT_EQ(to_host(nccl(R"(<c2c bw="45000" count="10"/>)")), "450.0");
  const std::string two_gpus = replaced(kHwlocXml, "0300 [10de", "0300 [1a03");
  EXPECT_EQ(
      to_host(replaced(replaced(two_gpus, "70 71 ", "OSDev:70 OSDev:71 Package:2"),
                       "1000000 100000 100000 1000000", "0 0 75000  0 0 50000  75000 50000 0")),
      "50.0");
}

TEST(HwlocXml, GivesItsFacts) {
  EXPECT_EQ(links_of(read_sample(kHwlocXml).machine), "NV4 NODE PIX, NODE PHB, NODE");
  auto json = json_leaves(json_of(kHwlocXml));
  EXPECT_EQ(json["/gpus/0/name"], "Model A");
  EXPECT_EQ(json["/gpus/0/pcie_gb_per_s"], "31.5");
  EXPECT_EQ(json["/gpus/2/cpus"], "0");
  EXPECT_EQ(json["/nics/0/name"], "mlx5_0");
  const std::string third =
      replaced(replaced(kHwlocXml, "\"2.0\"", "\"3.0\""), "osdev_type=\"3\"", "osdev_type=\"48\"");
  EXPECT_EQ(json_of(third), json_of(kHwlocXml));
  EXPECT_EQ(json_of(replaced(kHwlocXml, "0207 [", "0c06 [")), json_of(kHwlocXml));
  EXPECT_FALSE(read_sample(replaced(kHwlocXml, "NVLinkBandwidth", "Other")).machine.knows_nvlinks);
}

TEST(HwlocXml, DoesNotGuessANumaNode) {
  const std::string two_nodes = replaced(kHwlocXml, "nodeset=\"0x1\"", "nodeset=\"0x3\"");
  EXPECT_EQ(links_of(read_sample(two_nodes).machine), "NV4 ? PIX, ? PHB, ?");
}

TEST(HwlocXml, JoinsGpusThroughSwitches) {
  const std::string switched =
      replaced(replaced(kHwlocXml, "70 71 ", "OSDev:70 OSDev:71 PCIDev:5 PCIDev:6"),
               "1000000 100000 100000 1000000",
               "0 0 75000 75000  0 0 0 50000  75000 0 0 0  75000 50000 0 0");
  EXPECT_EQ(read_sample(switched).machine.links(0, 1).name(), "NV2");
}

TEST(Xml, IsTheSameHoweverItWasSaved) {
  for (const std::string& xml : {kNcclXml, kHwlocXml}) {
    std::string utf16 = "\xfe\xff";
    for (const char byte : replaced(xml, "\n", "\r\n")) utf16 += {'\0', byte};
    EXPECT_EQ(json_of(utf16), json_of(xml));
    EXPECT_EQ(json_of("Is 1 < 2 & <b>why</b>?\n```xml\n" + xml + "```\n<Thanks"), json_of(xml));
    for (const std::string& prefix : kLogPrefixes)
      EXPECT_EQ(json_of(logged(xml, prefix)), json_of(xml)) << prefix;
  }
}

TEST(Xml, IsRefusedWithTheLineAndTheCause) {
  const auto nested = [](int depth) {
    std::string inside = "<pci busid=\"0:0:0.0\" class=\"0x030200\"/>";
    for (int level = 3; level < depth; level++) inside.insert(0, "<pci>").append("</pci>");
    return "<system><cpu>" + inside + "</cpu></system>";
  };
  std::string crowd = "<system><cpu>";
  for (int nic = 0; nic < 300; nic++) crowd += "<nic/>";
  const std::pair<std::string, const char*> cases[] = {
      {nested(64), "no refusal"},
      {nested(65), "line 1: the XML is over 64 elements deep"},
      {"<topology>" + replaced(std::string(200'000, '.'), ".", "<a>"), "over 64 elements deep"},
      {"<!DOCTYPE system [\n<!ENTITY e SYSTEM \"secret.txt\">]>" + kNcclXml,
       "line 2: entities are never loaded"},
      {kNcclXml.substr(0, kNcclXml.find("count=")), "line 7: the XML is cut short"},
      {replaced(kNcclXml, "</nic>", "</net>"), "line 14: the XML is malformed"},
      {kNcclXml + kNcclXml, "line 26: a second topology"},
      {"\n<graphs version=\"1\"></graphs>", "line 2: this is NCCL's graph file"},
      {"<system/>", "not NCCL's topology"},
      {"<topology/>", "not hwloc's XML"},
      {crowd + "</cpu></system>", "over 256 devices"},
      {replaced(kNcclXml, "000000f0", "4-7"), "line 19: affinity=\"4-7\" is not a mask"},
      {replaced(kNcclXml, "count=\"2\"", "count=\"two\""), "line 7: count=\"two\" is not a whole"},
      {replaced(kNcclXml, "0000:01:00.0", "0000:11:00.0"), "line 20: a second GPU has the bus id"},
      {replaced(kHwlocXml, "1000000 </", "</"), "NVLinkBandwidth has 3 values for 2 objects"},
  };
  for (const auto& [text, message] : cases) EXPECT_TRUE(has(refusal_of(text), message));
}

TEST(Xml, KeepsNamesAsText) {
  const std::string xml =
      replaced(kHwlocXml, "Model A", "&lt;script&gt;&amp;&#27;[2J&quot;&unknown;");
  const std::string name = R"(<script>&\x1b[2J"&unknown;)";
  EXPECT_EQ(json_leaves(json_of(xml))["/gpus/0/name"], name);
  topo::Reading reading = read_sample(xml);
  EXPECT_TRUE(has(topo::as_text(reading, {}), name));
  for (topo::Device& device : reading.machine.devices) device.name = name;
  EXPECT_TRUE(has(topo::as_svg(reading, {}), "&#60;script&#62;&#38;\\x1b[2J"));
}

}  // namespace
}  // namespace sundog::test
