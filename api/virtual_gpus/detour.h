// Hooks for functions that the loader does not bind: a jump over their first instructions.
#pragma once

#include <span>

namespace sundog::virtual_gpus {

struct Detour {
  void* function;
  // Gets the function's arguments, none of which may be floating-point, and after them a double.
  void* hook;
  // Set to what does the function's own work.
  void* original = nullptr;
};

// Each hook's double has the bits of `argument`. No thread may be in the object that holds the
// functions. False, with none of them changed, if one starts in an unknown way, if the system keeps
// code from being written, or if the processor is not x86-64.
bool install(std::span<Detour> detours, const void* argument);

}  // namespace sundog::virtual_gpus
