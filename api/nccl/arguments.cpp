#include "api/nccl/arguments.h"

#include <array>
#include <cstring>

#include "sundog/coll/signature.h"

namespace sundog::nccl {

arch::Type type_of(ncclDataType_t datatype) {
  using enum arch::Type;
  constexpr std::array kTypes{kInt8, kUint8, kInt32,  kUint32,   kInt64,      kUint64,
                              kHalf, kFloat, kDouble, kBfloat16, kFloat8e4m3, kFloat8e5m2};
  static_assert(kTypes.size() == ncclNumTypes);
  const auto index = static_cast<int>(datatype);
  if (index >= 0 && index < ncclNumTypes) return kTypes[index];
  fail(Cause::kArgument, "{} is not a data type; pass one of ncclDataType_t's names", index);
}

void check_rank(int ranks, const char* role, int rank) {
  if (rank >= 0 && rank < ranks) return;
  fail(Cause::kArgument, "{} {} is out of range; pass a rank from 0 to {}", role, rank, ranks - 1);
}

Stream place(const World& world, std::initializer_list<Use> uses, cudaStream_t stream) {
  const Gpu* gpu = world.gpu();
  const Use* on_host = nullptr;
  bool is_any_on_gpu = false;
  for (const Use& use : uses) {
    if (use.bytes == 0) continue;
    required(static_cast<const char*>(use.address), use.name);
    if (use.bytes > coll::Signature::kMaxCount) {
      fail(Cause::kArgument, "the count is too large for any `{}`; pass the number of elements",
           use.name);
    }
    if (gpu != nullptr && gpu->is_cuda_memory(use.address)) {
      is_any_on_gpu = true;
    } else {
      on_host = &use;
    }
  }
  if (gpu == nullptr && stream != nullptr)
    fail(Cause::kArgument, "there is no GPU to run a stream; pass a null one");
  if (gpu == nullptr || (on_host != nullptr && !is_any_on_gpu && stream == nullptr)) return {};
  if (on_host != nullptr && !gpu->reaches_pageable_memory()) {
    fail(Cause::kArgument,
         "the GPU cannot reach `{}` at {}; pass memory of CUDA's, or else only host memory and a "
         "null stream",
         on_host->name, on_host->address);
  }
  return stream;
}

cuda::Context context_for(std::optional<int> device) {
  if (cuda::count_gpus() == 0) return nullptr;
  return device ? cuda::context_of(*device) : cuda::chosen_context();
}

// A configuration may be older or newer than ours, so this reads no further than its own size.
Comm::Config read_config(const ncclConfig_t* given, Comm::Config result) {
  result.name.clear();  // a child has the rest from its parent
  if (given == nullptr) return result;
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  if (given->size < offsetof(ncclConfig_t, cgaClusterSize) || given->magic != config.magic) {
    fail(Cause::kArgument,
         "the configuration is not initialised; begin with NCCL_CONFIG_INITIALIZER");
  }
  std::memcpy(&config, given, std::min(given->size, sizeof config));
  const auto read = [](const char* name, int value, int least, int most, auto& field) {
    if (value == NCCL_CONFIG_UNDEF_INT) return;
    if (value < least || value > most) {
      fail(Cause::kArgument, "the configuration's `{}` is {}; set it to {}", name, value,
           most == INT_MAX ? fmt::format("{} or more", least)
                           : fmt::format("{} {} {}", least, most == 1 ? "or" : "to", most));
    }
    field = value;
  };
  constexpr int kMostSignals = 256;
  read("blocking", config.blocking, 0, 1, result.blocks);
  read("maxCTAs", config.maxCTAs, 1, INT_MAX, result.max_blocks);
  read("numRmaCtx", config.numRmaCtx, 0, kMostSignals, result.contexts);
  read("numRmaSig", config.numRmaSig, 0, kMostSignals, result.signals);
  if (config.commName != nullptr) result.name = config.commName;
  return result;
}

}  // namespace sundog::nccl
