#include "cuda/proxy/bounce_copier.h"

namespace sundog::cuda {

std::uint32_t CopyingBlock::request(const arch::Piece& piece) {
  const std::lock_guard lock(mutex_);
  await(copier_.requested);
  copier_.request = piece;
  arch::store_release(&copier_.requested, copier_.requested + 1, arch::Scope::kSystem);
  return copier_.requested;
}

// It takes no lock, so that another thread can have the next copy ready meanwhile.
void CopyingBlock::await(std::uint32_t copy) const {
  arch::wait(cpu_, arch::kAnyPe, [&] {
    const std::uint32_t acked = arch::load_acquire(&copier_.acked, arch::Scope::kSystem);
    return static_cast<std::int32_t>(acked - copy) >= 0;
  });
}

void BounceCopier::load(char* host, const char* buffer, std::size_t bytes) {
  const auto request = [&](std::size_t at) {
    return block_.request({buffers_.on_gpu(bounce_buffer(at)), buffer + at, length(bytes, at)});
  };
  std::uint32_t latest = request(0);
  for (std::size_t at = 0; at < bytes; at += bytes_) {
    if (at + bytes_ < bytes) {
      latest = request(at + bytes_);
    } else {
      block_.await(latest);
    }
    std::memcpy(host + at, bounce_buffer(at), length(bytes, at));
  }
}

void BounceCopier::store(char* buffer, const char* host, std::size_t bytes) {
  if (last_store_) block_.await(*last_store_);
  for (std::size_t at = 0; at < bytes; at += bytes_) {
    std::memcpy(bounce_buffer(at), host + at, length(bytes, at));
    last_store_ =
        block_.request({buffer + at, buffers_.on_gpu(bounce_buffer(at)), length(bytes, at)});
  }
}

}  // namespace sundog::cuda
