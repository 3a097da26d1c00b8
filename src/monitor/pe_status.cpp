#include "monitor/pe_status.h"

#include <bit>

namespace sundog {

// Each word is a release, so a reader that meets a word of a later edition also sees that the
// edition has changed.
void StatusSlot::publish(const PeStatus& status) {
  const std::uint64_t next = edition_.load(std::memory_order_relaxed) + 1;
  const auto words = std::bit_cast<Words>(status);
  for (std::size_t i = 0; i < words.size(); i++) {
    copies_[next % 2][i].store(words[i], std::memory_order_release);
  }
  edition_.store(next, std::memory_order_release);
}

PeStatus StatusSlot::read() const {
  for (Words words;;) {
    const std::uint64_t edition = edition_.load(std::memory_order_acquire);
    for (std::size_t i = 0; i < words.size(); i++) {
      words[i] = copies_[edition % 2][i].load(std::memory_order_acquire);
    }
    if (edition_.load(std::memory_order_relaxed) != edition) continue;
    auto status = std::bit_cast<PeStatus>(words);
    status.presence = presence;
    return status;
  }
}

}  // namespace sundog
