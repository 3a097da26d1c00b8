// Every call in the table, under its profiling name and under its own. The includer defines
// SUNDOG_SHMEM_CALL(name), which declares `call`, and SUNDOG_SHMEM_ATTRIBUTES for each function.
#include "api/shmem/call.h"
#include "sundog/openshmem/table.h"

using sundog::arch::kTypeOf;
using sundog::arch::Op;
using sundog::arch::Type;
using sundog::arch::Update;
using sundog::coll::Control;
using sundog::coll::Kind;
using sundog::openshmem::handle_of;
using sundog::rma::Quorum;
using sundog::shmem::kOnQuiet;
using sundog::shmem::kOnReturn;
using sundog::shmem::kWorld;
using sundog::shmem::Trait;

#define SUNDOG_DEFINE(result, prefix, name, suffix, parameters, arguments, ...) \
  SUNDOG_SHMEM_ATTRIBUTES result p##prefix##name##suffix parameters noexcept {  \
    [[maybe_unused]] const SUNDOG_SHMEM_CALL(#prefix #name #suffix);            \
    return static_cast<result>((__VA_ARGS__));                                  \
  }                                                                             \
  [[gnu::weak,                                                                  \
    gnu::alias("p" #prefix #name #suffix)]] result prefix##name##suffix parameters noexcept;

extern "C" {
SUNDOG_SHMEM_CALLS(SUNDOG_DEFINE)
SUNDOG_SHMEM_SHADOWED_CALLS(SUNDOG_DEFINE)
}
