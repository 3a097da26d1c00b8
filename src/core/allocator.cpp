#include "core/allocator.h"

#include "sundog/arch/compiler.h"

namespace sundog {

void Allocator::extend(std::size_t bytes, bool seam) {
  if (seam) seams_.insert(end_);
  merge_gap(end_, bytes);
  end_ += bytes;
}

std::optional<std::size_t> Allocator::allocate(std::size_t bytes, std::size_t alignment) {
  if (bytes > end_) return std::nullopt;
  bytes = arch::round_up(bytes, kGrain);
  for (auto fit = gaps_by_size_.lower_bound({bytes, 0}); fit != gaps_by_size_.end(); ++fit) {
    const auto [size, start] = *fit;
    const std::size_t offset = arch::round_up(start, alignment);
    if (offset + bytes <= start + size && allocate_at(offset, bytes)) return offset;
  }
  return std::nullopt;
}

bool Allocator::allocate_at(std::size_t offset, std::size_t bytes) {
  auto gap = gaps_.upper_bound(offset);
  if (bytes > end_ || gap == gaps_.begin()) return false;
  bytes = arch::round_up(bytes, kGrain);
  const auto [start, size] = *--gap;
  if (offset + bytes > start + size) return false;
  remove_gap(gap);
  add_gap(start, offset - start);
  add_gap(offset + bytes, start + size - offset - bytes);
  blocks_.emplace(offset, bytes);
  used_ += bytes;
  return true;
}

void Allocator::release(std::size_t offset) {
  const std::size_t bytes = blocks_.at(offset);
  blocks_.erase(offset);
  used_ -= bytes;
  merge_gap(offset, bytes);
}

std::optional<std::size_t> Allocator::size_of(std::size_t offset) const {
  const auto block = blocks_.find(offset);
  if (block == blocks_.end()) return std::nullopt;
  return block->second;
}

std::size_t Allocator::tail() const {
  if (gaps_.empty()) return end_;
  const auto [offset, bytes] = *gaps_.rbegin();
  return offset + bytes == end_ ? offset : end_;
}

void Allocator::add_gap(std::size_t offset, std::size_t bytes) {
  if (bytes == 0) return;
  gaps_.emplace(offset, bytes);
  gaps_by_size_.emplace(bytes, offset);
}

void Allocator::merge_gap(std::size_t offset, std::size_t bytes) {
  const auto next = gaps_.find(offset + bytes);
  if (next != gaps_.end() && !seams_.contains(next->first)) {
    bytes += next->second;
    remove_gap(next);
  }
  auto previous = gaps_.lower_bound(offset);
  if (previous != gaps_.begin() && !seams_.contains(offset)) {
    --previous;
    if (previous->first + previous->second == offset) {
      offset = previous->first;
      bytes += previous->second;
      remove_gap(previous);
    }
  }
  add_gap(offset, bytes);
}

void Allocator::remove_gap(Gaps::iterator gap) {
  gaps_by_size_.erase({gap->second, gap->first});
  gaps_.erase(gap);
}

}  // namespace sundog
