// The CPU's reduce loop, compiled once for each width of SIMD so that one binary suits any machine.
#pragma once

#include "sundog/arch/cpu.h"

namespace sundog::arch {

struct Operands {
  char* const* dests;
  int dest_count;
  const char* const* sources;
  int source_count;
  std::size_t bytes;
};

// The processor's own prefetcher stops at each page, and fetches nothing for writing.
inline void prefetch(const Operands& operands, std::size_t at, std::size_t bytes) {
  for (int i = 0; i < operands.dest_count; i++) claim_lines(operands.dests[i] + at, bytes);
  for (int i = 0; i < operands.source_count; i++) {
    for (std::size_t line = 0; line < bytes; line += kCpuLine) {
      __builtin_prefetch(operands.sources[i] + at + line);
    }
  }
}

// Reduces whole blocks from `at` on, and returns where it stopped. A block is read from every
// source before it is written anywhere, which makes one pass and allows a reduction in place.
template <class Static, std::size_t Block>
std::size_t reduce_blocks(const Operands& operands, std::size_t at) {
  for (; operands.bytes - at >= Block; at += Block) {
    if (Block >= kCpuLine && operands.bytes - at >= kCpuLookAhead + Block) {
      prefetch(operands, at + kCpuLookAhead, Block);
    }
    Accumulator<Static, Block> accumulator;
    accumulator.start(operands.sources[0] + at);
    for (int i = 1; i < operands.source_count; i++) accumulator.add(operands.sources[i] + at);
    for (int i = 0; i < operands.dest_count; i++) accumulator.write(operands.dests[i] + at);
  }
  return at;
}

template <class Static>
void reduce_operands(Operands operands) {
  reduce_blocks<Static, sizeof(typename Static::Element)>(operands,
                                                          reduce_blocks<Static, 128>(operands, 0));
}

// `flatten` inlines the loops into the function that has the target, which vectorises them for it.
#define SUNDOG_DEFINE_SIMD(Name, ...)                                                        \
  struct Name {                                                                              \
    template <class Static>                                                                  \
    [[gnu::flatten, gnu::noinline, __VA_ARGS__]] static void run(const Operands& operands) { \
      reduce_operands<Static>(operands);                                                     \
    }                                                                                        \
  }

SUNDOG_DEFINE_SIMD(Baseline, gnu::hot);
#ifdef __x86_64__
SUNDOG_DEFINE_SIMD(Avx2, gnu::target("avx2"));
SUNDOG_DEFINE_SIMD(Avx512, gnu::target("avx512f,avx512bw,avx512vl"));
#endif
#undef SUNDOG_DEFINE_SIMD

template <class Simd>
void reduce_with(Reduction reduction, char* const* dests, int dest_count,
                 const char* const* sources, int source_count, std::size_t bytes) {
  const Operands operands{dests, dest_count, sources, source_count, bytes};
  reduction.visit([&](auto known) {
    // With AVX-512, GCC's vectoriser fuses a complex product whatever -ffp-contract says.
    using Static = decltype(known);
    constexpr bool kMayFuse =
        std::is_same_v<Static, StaticReduction<Type::kComplexFloat, Op::kProduct>> ||
        std::is_same_v<Static, StaticReduction<Type::kComplexDouble, Op::kProduct>>;
    std::conditional_t<kMayFuse, Baseline, Simd>::template run<Static>(operands);
  });
}

// The widest loop that this CPU can run, with vectors of at most `max_bits`.
inline ReduceLoop choose_reduce_loop([[maybe_unused]] int max_bits) {
#ifdef __x86_64__
  if (max_bits >= 512 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
    return reduce_with<Avx512>;
  }
  if (max_bits >= 256 && __builtin_cpu_supports("avx2")) return reduce_with<Avx2>;
#endif
  return reduce_with<Baseline>;
}

}  // namespace sundog::arch
