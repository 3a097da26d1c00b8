#pragma once

#include <initializer_list>
#include <optional>
#include <pugixml.hpp>
#include <string>
#include <string_view>

#include "common/text_file.h"
#include "topo/inventory.h"

namespace sundog::topo {

std::size_t line_at(const tools::TextFile& file, std::size_t offset);

// One XML element of a file, whatever text surrounds it. Nothing outside the file is ever loaded,
// since pugixml knows neither DTDs nor entities.
class XmlFile {
 public:
  static constexpr int kMaxDepth = 64;

  // The offset of the first element that has one of these names.
  static std::optional<std::size_t> find_root(const tools::TextFile& file,
                                              std::initializer_list<std::string_view> names);

  XmlFile(const tools::TextFile& file, std::size_t root_offset);

  pugi::xml_node root() const { return document_.document_element(); }

  // Readers of attributes. One that is absent or empty gives an empty value, and one that is
  // malformed is refused.
  std::string text(pugi::xml_node node, const char* attribute) const;
  std::optional<int> number(pugi::xml_node node, const char* attribute) const;
  Ids mask(pugi::xml_node node, const char* attribute) const;
  std::string bus_id(pugi::xml_node node, const char* attribute) const;

  // Refuses the device just added if it is one too many, or a GPU that is there already.
  void admit(pugi::xml_node node, const Inventory& inventory) const;

  std::string locate(pugi::xml_node node) const;  // "NAME, line N"
  [[noreturn]] void refuse(pugi::xml_node node, std::string_view problem) const;

 private:
  std::size_t line_of(std::ptrdiff_t offset) const { return line_at(file_, start_ + offset); }
  template <class Parse>
  auto parsed(pugi::xml_node node, const char* attribute, const char* form, Parse parse) const;

  const tools::TextFile& file_;
  std::size_t start_;
  pugi::xml_document document_;
};

}  // namespace sundog::topo
