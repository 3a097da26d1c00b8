// Every call in the table, under its profiling name and under its own.
#include "shmem/call.h"
#include "sundog/openshmem/table.h"

using sundog::arch::kTypeOf;
using sundog::arch::Op;
using sundog::arch::Type;
using sundog::arch::Update;
using sundog::coll::Kind;
using sundog::openshmem::Call;
using sundog::openshmem::handle_of;
using sundog::rma::Quorum;
using sundog::shmem::kOnQuiet;
using sundog::shmem::kOnReturn;
using sundog::shmem::kWorld;

// In a file this large the compiler soon stops inlining, unless told to go on.
#define SUNDOG_DEFINE(result, prefix, name, suffix, parameters, arguments, ...) \
  [[gnu::flatten]] result p##prefix##name##suffix parameters noexcept {         \
    [[maybe_unused]] const Call call(#prefix #name #suffix);                    \
    return static_cast<result>((__VA_ARGS__));                                  \
  }                                                                             \
  [[gnu::weak,                                                                  \
    gnu::alias("p" #prefix #name #suffix)]] result prefix##name##suffix parameters noexcept;

extern "C" {
SUNDOG_SHMEM_CALLS(SUNDOG_DEFINE)
SUNDOG_SHMEM_SHADOWED_CALLS(SUNDOG_DEFINE)
}
