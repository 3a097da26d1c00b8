#include "cuda/proxy/bounce_copier.h"

namespace sundog::cuda {

void CopyingBlock::request(const arch::Piece& piece) {
  const std::lock_guard lock(mutex_);
  await_ack();
  copier_.request = piece;
  arch::store_release(&copier_.requested, copier_.requested + 1, arch::Scope::kSystem);
}

void CopyingBlock::await_copies() {
  const std::lock_guard lock(mutex_);
  await_ack();
}

void CopyingBlock::await_ack() const {
  arch::wait(cpu_, arch::kAnyPe, [&] {
    return arch::load_acquire(&copier_.acked, arch::Scope::kSystem) == copier_.requested;
  });
}

void BounceCopier::load(char* host, const char* buffer, std::size_t bytes) {
  const auto request = [&](std::size_t at) {
    block_.request({buffers_.on_gpu(bounce_buffer(at)), buffer + at, length(bytes, at)});
  };
  request(0);
  for (std::size_t at = 0; at < bytes; at += bytes_) {
    at + bytes_ < bytes ? request(at + bytes_) : block_.await_copies();
    std::memcpy(host + at, bounce_buffer(at), length(bytes, at));
  }
}

void BounceCopier::store(char* buffer, const char* host, std::size_t bytes) {
  block_.await_copies();
  for (std::size_t at = 0; at < bytes; at += bytes_) {
    std::memcpy(bounce_buffer(at), host + at, length(bytes, at));
    block_.request({buffer + at, buffers_.on_gpu(bounce_buffer(at)), length(bytes, at)});
  }
}

}  // namespace sundog::cuda
