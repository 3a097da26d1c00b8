// What the program calls the worlds of this process, by their ids. Most have no name.
#pragma once

#include <cstdint>
#include <string>

namespace sundog {

void name_world(std::uint64_t world, const std::string& name);
std::string name_of_world(std::uint64_t world);
void forget_name_of_world(std::uint64_t world);

}  // namespace sundog
