#pragma once

#include <map>
#include <string>

namespace sundog::test {

// Every leaf of a JSON text under its pointer, such as "/checks/0/id". A string stands for itself,
// and anything else is as JSON spells it; an empty array or object is "null". Throws for bad JSON.
std::map<std::string, std::string> json_leaves(const std::string& text);

}  // namespace sundog::test
