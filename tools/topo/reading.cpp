#include "topo/reading.h"

#include "base/error.h"
#include "topo/xml_file.h"

namespace sundog::topo {
namespace {

Reading read_xml(const XmlFile& xml) {
  const std::string_view root = xml.root().name();
  if (root == "system") return read_nccl_xml(xml);
  if (root == "topology") return {Source::kHwlocXml, {}, read_hwloc_xml(xml).assemble(), {}};
  xml.refuse(xml.root(),
             "this is NCCL's graph file (NCCL_GRAPH_DUMP_FILE), not a topology; give the one that "
             "NCCL_TOPO_DUMP_FILE names");
}

}  // namespace

Reading read_file(const tools::TextFile& file, std::optional<int> matrix) {
  std::optional<Reading> reading = read_matrix(file, matrix);
  const std::optional<std::size_t> root =
      XmlFile::find_root(file, {"system", "topology", "graphs"});
  if (reading && root) {
    reading->warnings.push_back(fmt::format(
        "{}, line {}: this XML is ignored for the matrix; to read it, give it a file of its own",
        file.name(), line_at(file, *root)));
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
