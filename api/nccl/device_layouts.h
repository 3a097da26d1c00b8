// NCCL's device API is all in headers, so a program has the layouts of its release compiled in, and
// the library must fill them. All but ncclDevComm only ever grow. This header stands alone, so that
// a test can include it beside any release's.
#pragma once

#include <array>
#include <cstddef>

namespace sundog::nccl {

struct DeviceLayout {
  unsigned first_version;
  unsigned last_version;
  std::size_t requirements_bytes;
  std::size_t comm_bytes;
  // Offsets in ncclDevComm. The fields from `rank` to `resourceWindow` always lie together.
  std::size_t rank;
  std::size_t resource_base;
  std::size_t resource_stride;
  std::size_t lsa_barrier;
  // These are 0 where a release lacks the field.
  std::size_t hybrid_barrier;
  std::size_t abort_flag;
  std::size_t gin_context_stride;
};

// clang-format off
constexpr std::array<DeviceLayout, 6> kDeviceLayouts{{
    {22807, 22809,  56, 200, 0, 48, 64, 120,   0,   0,   0},  // its requirements have no version
    {22902, 22903,  72, 200, 0, 48, 64, 120,   0,   0,   0},
    {22907, 22907,  88, 224, 0, 48, 64, 120,   0, 216,   0},
    {23003, 23007,  96, 240, 8, 56, 72, 128, 216, 208,   0},
    {23102, 23203, 120, 248, 8, 48, 56,  80, 176, 168, 160},
    {23206, 23207, 136, 248, 8, 48, 56,  80, 176, 168, 160},
}};
// clang-format on

}  // namespace sundog::nccl
