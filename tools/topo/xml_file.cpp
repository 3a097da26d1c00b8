#include "topo/xml_file.h"

#include <fmt/core.h>

#include <algorithm>

namespace sundog::topo {
namespace {

constexpr std::size_t kLongestName = 256;

// pugixml parses and walks without recursion, so depth can harm only the readers that come later.
struct DepthGauge : pugi::xml_tree_walker {
  bool for_each(pugi::xml_node& node) override {
    if (node.type() == pugi::node_element && depth() >= XmlFile::kMaxDepth) too_deep = node;
    return too_deep.empty();
  }
  pugi::xml_node too_deep;
};

std::string_view tag_name_at(std::string_view text, std::size_t bracket) {
  const std::string_view tag = text.substr(bracket + 1, 16);
  return tag.substr(0, tag.find_first_of(" \t\n/>"));
}

}  // namespace

std::size_t line_at(const tools::TextFile& file, std::size_t offset) {
  return 1 + std::ranges::count(std::string_view(file.text()).substr(0, offset), '\n');
}

std::optional<std::size_t> XmlFile::find_root(const tools::TextFile& file,
                                              std::initializer_list<std::string_view> names) {
  const std::string_view text = file.text();
  for (std::size_t at = text.find('<'); at < text.size(); at = text.find('<', at + 1)) {
    if (std::ranges::count(names, tag_name_at(text, at)) > 0) return at;
    if (text.substr(at).starts_with("<!ENTITY")) {
      file.refuse(line_at(file, at), "entities are never loaded; write their text in their place");
    }
    if (text.substr(at).starts_with("<!--")) at = std::min(text.find("-->", at), text.size());
  }
  return std::nullopt;
}

XmlFile::XmlFile(const tools::TextFile& file, std::size_t root_offset)
    : file_(file), start_(root_offset) {
  std::string_view text = std::string_view(file.text()).substr(start_);
  const std::string end_tag = fmt::format("</{}>", tag_name_at(text, 0));
  const std::size_t end = text.rfind(end_tag);
  if (end != std::string_view::npos) text = text.substr(0, end + end_tag.size());
  const pugi::xml_parse_result result =
      document_.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);

  DepthGauge gauge;
  document_.traverse(gauge);
  if (!gauge.too_deep.empty()) {
    refuse(gauge.too_deep,
           fmt::format("the XML is over {} elements deep, as no topology is", kMaxDepth));
  }
  if (!result && end == std::string_view::npos) {
    file.refuse(line_of(std::ssize(text) - 1),
                fmt::format("the XML is cut short, with no {}; copy all of it", end_tag));
  }
  if (!result) {
    file.refuse(line_of(result.offset),
                fmt::format("the XML is malformed ({}); export it again", result.description()));
  }
  if (const pugi::xml_node second = root().next_sibling(root().name()); !second.empty()) {
    refuse(second, "a second topology starts here; give each a file of its own");
  }
}

std::string XmlFile::text(pugi::xml_node node, const char* attribute) const {
  const std::string_view value = node.attribute(attribute).value();
  if (value.size() > kLongestName) {
    refuse(node, fmt::format("{} is over {} bytes long; shorten it", attribute, kLongestName));
  }
  return tools::printable(value);
}

template <class Parse>
auto XmlFile::parsed(pugi::xml_node node, const char* attribute, const char* form,
                     Parse parse) const {
  const std::string_view value = node.attribute(attribute).value();
  auto result = value.empty() ? std::nullopt : parse(value);
  if (!result && !value.empty()) {
    refuse(node, fmt::format("{}=\"{}\" is not {}", attribute, value.substr(0, 40), form));
  }
  return result;
}

std::optional<int> XmlFile::number(pugi::xml_node node, const char* attribute) const {
  // NCCL writes -1 for what it does not know.
  if (node.attribute(attribute).value() == std::string_view("-1")) return std::nullopt;
  return parsed(node, attribute, "a whole number", [](std::string_view value) {
    return value.starts_with("0x") ? parse_number(value.substr(2), 16) : parse_number(value);
  });
}

Ids XmlFile::mask(pugi::xml_node node, const char* attribute) const {
  return parsed(node, attribute, "a mask such as 000000ff,ffff0000", parse_mask).value_or(Ids());
}

std::string XmlFile::bus_id(pugi::xml_node node, const char* attribute) const {
  const auto id = parsed(node, attribute, "a bus id such as 0000:3b:00.0", parse_bus_id);
  if (!id) refuse(node, fmt::format("<{}> lacks its {}", node.name(), attribute));
  return *id;
}

void XmlFile::admit(pugi::xml_node node, const Inventory& inventory) const {
  if (inventory.gpus.size() + inventory.nics.size() + inventory.unidentified.size() >
      Machine::kMaxDevices) {
    refuse(node, fmt::format("there are over {} devices; keep only those of one machine",
                             Machine::kMaxDevices));
  }
  for (std::size_t gpu = 0; gpu + 1 < inventory.gpus.size(); gpu++) {
    const std::string& id = inventory.gpus.back().device.bus_id;
    if (inventory.gpus[gpu].device.bus_id == id) {
      refuse(node, fmt::format("a second GPU has the bus id {}; keep only one of them", id));
    }
  }
}

std::string XmlFile::locate(pugi::xml_node node) const {
  return file_.locate(line_of(node.offset_debug()));
}

void XmlFile::refuse(pugi::xml_node node, std::string_view problem) const {
  file_.refuse(line_of(node.offset_debug()), problem);
}

}  // namespace sundog::topo
