// The sources of `sundog topo`. Each throws, naming the line and the cause, if it cannot be read.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/text_file.h"
#include "topo/inventory.h"

namespace sundog::topo {

class XmlFile;

enum class Source { kThisMachine, kMatrix, kNcclXml, kHwlocXml };

// Every text in it is printable.
struct Reading {
  Source source = Source::kThisMachine;
  std::string origin;  // the name of the file or of the host
  Machine machine;
  std::vector<std::string> warnings;
};

// Tells the file's kind by what it holds. `matrix` chooses among several, counting from 1.
Reading read_file(const tools::TextFile& pasted, std::optional<int> matrix = {});

// The output of `nvidia-smi topo -m`. Nothing if the file has no sign of one.
std::optional<Reading> read_matrix(const tools::TextFile& file, std::optional<int> choice);

Reading read_nccl_xml(const XmlFile& xml);
Inventory read_hwloc_xml(const XmlFile& xml);

// From hwloc and, if `asks_nvml`, from NVML, which belongs in a probe.
Reading read_this_machine(bool asks_nvml);

}  // namespace sundog::topo
