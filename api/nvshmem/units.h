// The program's translation units that hold device code. Each has its own copy of the kernel state,
// and registers a function that fills it in on the calling thread's GPU.
#pragma once

#include "nvshmem.h"
#include "sundog/device/kernel_state.h"

namespace sundog::nvshmem {

using device::KernelState;

void add_unit(int abi, const char* version, sundog_nvshmem_uploader upload);
void remove_unit(sundog_nvshmem_uploader upload);
bool has_units();

// Throws if a unit was compiled with headers that do not fit this library.
void check_units();

void upload_to_units(const KernelState& state, bool must_succeed);

// Only to those that have had nothing yet. A library linked with -rdc takes an upload only once all
// of its units have registered, so a failure here is left for the next call.
void upload_to_new_units(const KernelState& state);

// Makes every unit new again.
void forget_uploads();

}  // namespace sundog::nvshmem
