// A made-up machine in each format, and ways to look at what is read of it.
#pragma once

#include <gtest/gtest.h>

#include <string>

#include "base/error.h"
#include "support/json.h"
#include "topo/report.h"

namespace sundog::test {

inline const std::string kMatrix =
    "\tGPU0\tGPU1\tGPU2\tGPU3\tNIC0\tNIC1\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID\n"
    "GPU0\t X \tPIX\tNV12\tNV4\tPXB\tSYS\t0-15,32-47\t0\t\tN/A\n"
    "GPU1\tPIX\t X \tNV4\tNV12\tPXB\tSYS\t0-15,32-47\t0\t\tN/A\n"
    "GPU2\tNV12\tNV4\t X \tNODE\tSYS\tPHB\t16-31,48-63\t1\t\tN/A\n"
    "GPU3\tNV4\tNV12\tNODE\t X \tSYS\tNODE\t16-31,48-63\t1\t\tN/A\n"
    "NIC0\tPXB\tPXB\tSYS\tSYS\t X \tSYS\n"
    "NIC1\tSYS\tSYS\tPHB\tNODE\tSYS\t X \n"
    "\nNIC Legend:\n\n  NIC0: mlx5_4\n  NIC1: hfi1_0\n";

// GPU1 and GPU2 are on NVSwitches. Bus ids do not follow the GPUs' numbers.
inline const std::string kNcclXml = R"(<!-- a <system> of three GPUs -->
<system version="1">
  <cpu numaid="0" affinity="00000001,0000000f">
    <pci busid="0000:10:00.0" class="0x060400">
      <pci busid="0000:1B:00.0" class="0x030200" link_speed="16.0 GT/s PCIe" link_width="8">
        <gpu dev="1" sm="60">
          <nvlink target="0000:11:00.0" count="2" tclass="0x030200"/>
          <nvlink target="fffffff:ffff:ff" count="3" tclass="0x068000"/>
        </gpu>
      </pci>
      <pci busid="0000:12:00.0" class="0x060400">
        <pci busid="0000:11:00.0" class="0x030200"><gpu dev="0" sm="60"/></pci>
        <pci busid="0000:13:00.0" class="0x020700">
          <nic><net name="ib0" dev="0" speed="200000"/><net name="ib1" dev="1"/></nic>
        </pci>
      </pci>
    </pci>
  </cpu>
  <cpu numaid="1" affinity="000000f0">
    <pci busid="0000:01:00.0" class="0x030200">
      <gpu dev="2" sm="60"><nvlink target="0000:c0:00.0" count="4" tclass="0x068000"/></gpu>
    </pci>
  </cpu>
</system>
)";

// GPU0 and a NIC share a switch. GPU1 is on the same host bridge, and GPU2 on another.
inline const std::string kHwlocXml = R"(<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
<object type="Machine" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1">
 <object type="NUMANode" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
 <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
 <object type="Bridge" bridge_type="0-1">
  <object type="Bridge" bridge_type="1-1"><object type="Bridge" bridge_type="1-1">
   <object type="Bridge" bridge_type="1-1">
    <object type="PCIDev" pci_busid="0000:10:00.0" pci_type="0302 [10de:0001] [0000:0000] 00" pci_link_speed="31.5">
     <object type="OSDev" gp_index="70" name="nvml0" osdev_type="1"><info name="GPUModel" value="Model A"/></object>
    </object>
   </object>
   <object type="Bridge" bridge_type="1-1">
    <object type="PCIDev" pci_busid="0000:20:00.0" pci_type="0207 [15b3:0002] [0000:0000] 00">
     <object type="OSDev" name="ib0" osdev_type="2"/><object type="OSDev" name="mlx5_0" osdev_type="3"/>
    </object>
   </object>
  </object></object>
  <object type="Bridge" bridge_type="1-1">
   <object type="PCIDev" pci_busid="0000:11:00.0" pci_type="0302 [10de:0001] [0000:0000] 00">
    <object type="OSDev" gp_index="71" name="nvml1" osdev_type="1"/>
   </object>
  </object>
  <object type="PCIDev" pci_busid="0000:30:00.0" pci_type="0300 [1a03:0003] [0000:0000] 00"/>
  <object type="PCIDev" pci_busid="0000:31:00.0" pci_type="0200 [8086:0004] [0000:0000] 00"/>
 </object>
 <object type="Bridge" bridge_type="0-1">
  <object type="PCIDev" pci_busid="0000:12:00.0" pci_type="0300 [10de:0001] [0000:0000] 00"/>
 </object>
</object>
<distances2 type="OSDev" nbobjs="2" kind="9" name="NVLinkBandwidth" indexing="gp">
 <indexes length="6">70 71 </indexes>
 <u64values length="28">1000000 100000 100000 1000000 </u64values>
</distances2>
</topology>
)";

inline topo::Reading read_sample(const std::string& bytes, std::optional<int> matrix = {}) {
  return topo::read_file(tools::TextFile("sample", bytes), matrix);
}

inline std::string json_of(const std::string& bytes) {
  const topo::Reading reading = read_sample(bytes);
  return topo::as_json(reading, topo::gpu_ring(reading.machine));
}

// The matrix above its diagonal, row by row.
inline std::string links_of(const topo::Machine& machine) {
  std::string text;
  for (int a = 0; a < machine.size(); a++) {
    for (int b = a + 1; b < machine.size(); b++) {
      text += (text.empty() ? "" : b == a + 1 ? ", " : " ") + machine.links(a, b).name();
    }
  }
  return text;
}

inline std::string replaced(std::string text, const std::string& old, const std::string& with) {
  EXPECT_NE(text.find(old), std::string::npos) << old;
  for (auto at = text.find(old); at != std::string::npos; at = text.find(old, at + with.size())) {
    text.replace(at, old.size(), with);
  }
  return text;
}

inline testing::AssertionResult has(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "\"" << part << "\" is not in:\n" << text;
}

inline std::string refusal_of(const std::string& bytes) {
  try {
    read_sample(bytes);
    return "no refusal";
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace sundog::test
