// What NVSHMEM adds to the verbs that it shares with OpenSHMEM.
#pragma once

#include "sundog/nvshmem/types.h"
#include "sundog/shmem/verbs.h"

namespace sundog::arch {
template <>
inline constexpr Type kTypeOf<sundog_half> = Type::kHalf;
template <>
inline constexpr Type kTypeOf<sundog_bfloat16> = Type::kBfloat16;
}  // namespace sundog::arch

namespace sundog::nvshmem {

static_assert(int{NVSHMEM_CMP_GE} == rma::kGreaterOrEqual &&
              int{NVSHMEM_SIGNAL_ADD} == rma::kSignalAdd &&
              int{NVSHMEMX_TEAM_SAME_MYPE_NODE} == shmem::kSameRank);

template <class Caller>
class Verbs : public shmem::Verbs<Caller> {
 public:
  using shmem::Verbs<Caller>::Verbs;

  static SUNDOG_INLINE void get_version(int* major_version, int* minor_version) {
    *major_version = NVSHMEM_MAJOR_VERSION;
    *minor_version = NVSHMEM_MINOR_VERSION;
  }

  static SUNDOG_INLINE void get_vendor_version(int* major_version, int* minor_version, int* patch) {
    *major_version = NVSHMEM_VENDOR_MAJOR_VERSION;
    *minor_version = NVSHMEM_VENDOR_MINOR_VERSION;
    *patch = NVSHMEM_VENDOR_PATCH_VERSION;
  }

  static SUNDOG_INLINE void get_name(char* name) {
    memcpy(name, NVSHMEM_VENDOR_STRING, sizeof NVSHMEM_VENDOR_STRING);
  }

  // Null is the API's way to say that the team has no multicast memory.
  static SUNDOG_INLINE void* multicast_pointer(int /*team*/, const void* /*address*/) {
    return nullptr;
  }
};

}  // namespace sundog::nvshmem
