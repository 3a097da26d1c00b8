// What the cases of the `checks` program have in common.
//
// They find each call by its name at run time, and give it the standard's signature. So one check
// serves every type and the profiling names, and the harness can list what was really called.
#pragma once

#include <shmem.h>

#include <cstddef>
#include <cstdint>

namespace checks {

inline int me() { return shmem_my_pe(); }
inline int pes() { return shmem_n_pes(); }

[[noreturn]] void fail(const char* file, int line, const char* condition);
#define REQUIRE(...) ((__VA_ARGS__) ? void() : ::checks::fail(__FILE__, __LINE__, #__VA_ARGS__))

// Defines a case that the command line can name.
bool add_case(const char* name, void (*run)());
#define CASE(name)                                                      \
  void name();                                                          \
  [[maybe_unused]] const bool name##_is_added = add_case(#name, &name); \
  void name()

// The function whose name is these parts joined. It counts as called.
void* resolve(const char* prefix, const char* type = "", const char* verb = "",
              const char* more = "");

// The arguments must have the parameters' types exactly.
template <class Result, class... Arguments>
Result invoke(void* function, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

// The same with the declared signature, for a name that is spelled out.
#define CALL(name) reinterpret_cast<decltype(&name)>(::checks::resolve(#name))

// A way to reach other PEs: with no context, or with one that may count them differently.
struct Route {
  shmem_ctx_t context;
  shmem_team_t team;
  const char* type;

  int rank() const { return shmem_team_my_pe(team); }
  int next() const { return (rank() + 1) % pes(); }
  int previous() const { return (rank() + pes() - 1) % pes(); }
  int world_pe(int peer) const { return shmem_team_translate_pe(team, peer, SHMEM_TEAM_WORLD); }

  template <class Result = void, class... Arguments>
  [[gnu::noinline]] Result call(const char* verb, const char* more, Arguments... arguments) const {
    if (context == SHMEM_CTX_INVALID) {
      return invoke<Result>(resolve("shmem", type, verb, more), arguments...);
    }
    return invoke<Result>(resolve("shmem_ctx", type, verb, more), context, arguments...);
  }
};

// Runs a check with no context, with the default one, and with one whose team is reversed.
void on_each_route(const char* type, void (*check)(const Route&));

// All PEs, last first.
shmem_team_t reversed_team();

// Two symmetric buffers. The first is a global variable, and the second is on the heap.
constexpr std::size_t kBufferBytes = 4 << 20;
unsigned char* buffer(std::size_t which);

// A well-mixed hash, from which any PE can work out any other's data.
constexpr std::uint64_t mix(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t bits = (seed + 1) * 0x9e3779b97f4a7c15 + index * 0xc2b2ae3d27d4eb4f;
  bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93;
  return bits ^ (bits >> 29);
}

// A number below `bound`. PEs that draw equally often get the same numbers.
std::size_t draw(std::size_t bound);

// Holds back one PE, which all draw together, so that the others run ahead.
void delay_one_pe();

}  // namespace checks
