// How proxy threads reach a call's buffers: the kernel that waits for them copies to and from
// pinned memory.
#pragma once

#include <mutex>
#include <optional>

#include "cuda/physical_gpu.h"
#include "net/network.h"
#include "sundog/coll/proxy_mailbox.h"

namespace sundog::cuda {

// The host's side of one block of that kernel, which several threads may share.
class CopyingBlock {
 public:
  CopyingBlock(const arch::Cpu& cpu, coll::ProxyMailbox::Copier& copier)
      : cpu_(cpu), copier_(copier) {}

  // Returns the copy's number, once all earlier copies are done and this one is asked for.
  std::uint32_t request(const arch::Piece& piece);
  void await(std::uint32_t copy) const;

 private:
  const arch::Cpu& cpu_;
  coll::ProxyMailbox::Copier& copier_;
  std::mutex mutex_;
};

// One thread's. The block copies to or from one bounce buffer while the thread empties or fills the
// other.
class BounceCopier final : public StagingCopier {
 public:
  // `buffers` has room for two of `bytes` each.
  BounceCopier(CopyingBlock& block, const Pinned& buffers, std::size_t bytes)
      : block_(block), buffers_(buffers), bytes_(bytes) {}

  bool is_direct() const override { return false; }
  void load(char* host, const char* buffer, std::size_t bytes) override;
  void store(char* buffer, const char* host, std::size_t bytes) override;

 private:
  char* bounce_buffer(std::size_t at) const { return buffers_.at<char>(at % (2 * bytes_)); }
  std::size_t length(std::size_t bytes, std::size_t at) const {
    return std::min(bytes_, bytes - at);
  }

  CopyingBlock& block_;
  const Pinned& buffers_;
  std::size_t bytes_;
  std::optional<std::uint32_t> last_store_;
};

}  // namespace sundog::cuda
