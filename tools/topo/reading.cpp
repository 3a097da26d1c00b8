#include "topo/reading.h"

#include <algorithm>

#include "base/error.h"
#include "common/log_prefix.h"
#include "topo/matrix_text.h"
#include "topo/xml_file.h"

namespace sundog::topo {
namespace {

std::size_t find_topology(std::string_view line) {
  // What a comment or a declaration precedes is not the start of its line.
  const std::string_view xml = line.substr(0, line.find("<!"));
  return std::min(
      {find_first_row(line), xml.find("<system version"), xml.find("<topology version")});
}

Reading read_xml(const XmlFile& xml) {
  const std::string_view root = xml.root().name();
  if (root == "system") return read_nccl_xml(xml);
  if (root == "topology") return {Source::kHwlocXml, {}, read_hwloc_xml(xml).assemble(), {}};
  xml.refuse(xml.root(),
             "this is NCCL's graph file (NCCL_GRAPH_DUMP_FILE), not a topology; give the one that "
             "NCCL_TOPO_DUMP_FILE names");
}

}  // namespace

Reading read_file(const tools::TextFile& pasted, std::optional<int> matrix) {
  const tools::TextFile file = tools::without_prefixes(pasted, find_topology);
  std::optional<Reading> reading = read_matrix(file, matrix);
  const std::optional<std::size_t> root =
      XmlFile::find_root(file, {"system", "topology", "graphs"});
  if (reading && root) {
    reading->warnings.push_back(
        fmt::format("{}: this XML is ignored for the matrix; to read it, give it a file of its own",
                    file.locate(line_at(file, *root))));
  } else if (root) {
    if (matrix) fail(Cause::kArgument, "{} is XML; leave out --matrix", file.name());
    reading = read_xml(XmlFile(file, *root));
  } else if (!reading) {
    const std::string_view text = file.text();
    const std::size_t start = std::min(text.find_first_not_of(" \t\n"), text.size());
    const std::string_view first =
        text.substr(start, std::min(text.find('\n', start) - start, 80UL));
    file.refuse(
        first.empty() ? 1 : line_at(file, start),
        fmt::format(
            "{}; give the output of `nvidia-smi topo -m`, NCCL's topology XML or "
            "hwloc's XML",
            first.empty()
                ? "the file is empty"
                : fmt::format("there is no topology in this file, which begins \"{}\"", first)));
  }
  reading->origin = file.name();
  return std::move(*reading);
}

}  // namespace sundog::topo
