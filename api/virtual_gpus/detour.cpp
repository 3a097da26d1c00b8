#include "api/virtual_gpus/detour.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <initializer_list>

namespace sundog::virtual_gpus {
namespace {

#ifdef __x86_64__
constexpr bool kIsX86 = true;
#else
constexpr bool kIsX86 = false;
#endif

using Byte = unsigned char;

// Writes instructions. They use rax, which holds nothing at the start of a function that is not
// variadic.
class Assembler {
 public:
  static constexpr std::size_t kJumpBytes = 12;

  explicit Assembler(void* start) : next_(static_cast<Byte*>(start)) {}

  Byte* here() const { return next_; }
  void copy(std::span<const Byte> code) { next_ = std::ranges::copy(code, next_).out; }

  void jump(const void* target) {
    load_rax(target);
    put({0xFF, 0xE0});  // jmp *%rax
  }

  void pass_as_double(const void* value) {
    load_rax(value);
    put({0x66, 0x48, 0x0F, 0x6E, 0xC0});  // movq %rax, %xmm0
  }

 private:
  void put(std::initializer_list<Byte> code) { copy(code); }

  void load_rax(const void* value) {
    put({0x48, 0xB8});  // movabs $value, %rax
    copy(std::bit_cast<std::array<Byte, sizeof value>>(value));
  }

  Byte* next_;
};

// Of the instructions that the functions of CUDA 12.0 to 13.5 start with, and 0 for any other.
// These do not depend on their address and leave rax alone, so they can be moved.
std::size_t length_of(const Byte* code) {
  const std::size_t prefix = (code[0] & 0xF0) == 0x40 ? 1 : 0;  // REX
  const Byte opcode = code[prefix];
  const Byte operands = code[prefix + 1];
  const bool sets_rax = (operands & 7) == 0 && (prefix == 0 || (code[0] & 1) == 0);
  if ((opcode & 0xF8) == 0x50) return prefix + 1;                          // push %reg
  if (opcode == 0x89 && operands >= 0xC0 && !sets_rax) return prefix + 2;  // mov %reg, %reg
  if (opcode == 0x83 && operands == 0xEC) return prefix + 3;               // sub $byte, %rsp
  if (opcode == 0x81 && operands == 0xEC) return prefix + 6;               // sub $int, %rsp
  return 0;
}

// The whole instructions that a jump would cover; nothing if one of them is unknown.
std::span<const Byte> start_of(const Detour& detour) {
  const auto* const code = static_cast<const Byte*>(detour.function);
  std::size_t bytes = 0;
  while (bytes < Assembler::kJumpBytes) {
    const std::size_t length = length_of(code + bytes);
    if (length == 0) return {};
    bytes += length;
  }
  return {code, bytes};
}

bool protect(std::span<const Detour> detours, int protection) {
  const auto [first, last] = std::ranges::minmax(detours, {}, &Detour::function);
  const auto start =
      reinterpret_cast<std::uintptr_t>(first.function) & -std::uintptr_t(getpagesize());
  const auto end = reinterpret_cast<std::uintptr_t>(last.function) + Assembler::kJumpBytes;
  return mprotect(reinterpret_cast<void*>(start), end - start, protection) == 0;
}

}  // namespace

bool install(std::span<Detour> detours, const void* argument) {
  const auto is_known = [](const Detour& detour) { return !start_of(detour).empty(); };
  if (!kIsX86 || detours.empty() || !std::ranges::all_of(detours, is_known)) return false;

  constexpr int kWritableCode = PROT_READ | PROT_WRITE | PROT_EXEC;
  constexpr std::size_t kMostBytesEach = 64;
  const std::size_t bytes = detours.size() * kMostBytesEach;
  void* const stubs = mmap(nullptr, bytes, kWritableCode, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (stubs == MAP_FAILED) return false;
  if (!protect(detours, kWritableCode)) {
    munmap(stubs, bytes);
    return false;
  }
  Assembler stub(stubs);
  for (Detour& detour : detours) {
    const std::span start = start_of(detour);
    detour.original = stub.here();
    stub.copy(start);
    stub.jump(start.data() + start.size());

    Assembler(detour.function).jump(stub.here());
    stub.pass_as_double(argument);
    stub.jump(detour.hook);
  }
  protect(detours, PROT_READ | PROT_EXEC);
  mprotect(stubs, bytes, PROT_READ | PROT_EXEC);
  return true;
}

}  // namespace sundog::virtual_gpus
