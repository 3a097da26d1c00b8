// Hands out offsets, by best fit. It depends on nothing but the calls made to it, so PEs that make
// the same calls get the same offsets. Its records stay outside the heap, which may be on a GPU.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

namespace sundog {

class Allocator {
 public:
  // Every block begins and ends on a multiple of this, so no two share a cache line.
  static constexpr std::size_t kGrain = 256;

  // Adds space at the end. With a seam, no block will lie across the old end.
  void extend(std::size_t bytes, bool seam);

  std::optional<std::size_t> allocate(std::size_t bytes, std::size_t alignment);
  // Takes the block at `offset`, if all of it is free.
  bool allocate_at(std::size_t offset, std::size_t bytes);
  void release(std::size_t offset);

  // The size of the block that begins at `offset`, if there is one.
  std::optional<std::size_t> size_of(std::size_t offset) const;

  std::size_t end() const { return end_; }
  std::size_t used() const { return used_; }
  // Where the free space that runs to the end begins.
  std::size_t tail() const;

 private:
  using Gaps = std::map<std::size_t, std::size_t>;  // from an offset to a size

  void add_gap(std::size_t offset, std::size_t bytes);
  void merge_gap(std::size_t offset, std::size_t bytes);
  void remove_gap(Gaps::iterator gap);

  Gaps gaps_;
  std::set<std::pair<std::size_t, std::size_t>> gaps_by_size_;
  std::unordered_map<std::size_t, std::size_t> blocks_;
  std::set<std::size_t> seams_;
  std::size_t end_ = 0;
  std::size_t used_ = 0;
};

}  // namespace sundog
