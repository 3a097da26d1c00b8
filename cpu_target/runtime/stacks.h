#pragma once

#include <cstdint>
#include <span>

namespace sundog::cpu_cuda {

// The stacks of one block's fibers, in one slab. Only touched pages cost memory: usually one each.
//
// Under each stack lies a gap, and under that a canary, in the page that the next stack touches
// anyway. A gap is made a guard only while the process has mappings to spare, since each takes two
// of the 65,530 that Linux allows.
class Stacks {
 public:
  explicit Stacks(std::size_t bytes_each);
  Stacks(const Stacks&) = delete;
  Stacks& operator=(const Stacks&) = delete;
  ~Stacks();

  std::size_t bytes_each() const { return bytes_each_; }

  // Stacks are taken in the order of their numbers.
  std::span<char> take(unsigned number);

  // Whether the fiber on stack `number`, which is the caller, has stayed on it.
  bool is_intact(unsigned number) const {
    return canary(number) == kCanary && !lies_under(number, __builtin_frame_address(0));
  }

  // Whether `address` is in the slab, below stack `number`.
  bool lies_under(unsigned number, const void* address) const {
    return address >= slab_ && address < slot(number) + kGap;
  }

 private:
  static constexpr std::size_t kGap = 64 << 10;  // compilers probe large frames at least this often
  static constexpr std::uint64_t kCanary = 0x5d06'57ac'c0ff'ee01;

  char* slot(unsigned number) const { return slab_ + kGap + number * stride_; }
  std::uint64_t& canary(unsigned number) const {
    return reinterpret_cast<std::uint64_t*>(slot(number))[-1];
  }
  void prepare(unsigned number);

  std::size_t bytes_each_;
  std::size_t stride_;
  char* slab_;
  unsigned prepared_ = 0;
  int guards_ = 0;
};

}  // namespace sundog::cpu_cuda
