#include "support/json.h"

#include <nlohmann/json.hpp>

namespace sundog::test {

std::map<std::string, std::string> json_leaves(const std::string& text) {
  const nlohmann::json flat = nlohmann::json::parse(text).flatten();
  std::map<std::string, std::string> leaves;
  for (const auto& [pointer, leaf] : flat.items()) {
    leaves[pointer] = leaf.is_string() ? leaf.get<std::string>() : leaf.dump();
  }
  return leaves;
}

}  // namespace sundog::test
