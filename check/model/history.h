#pragma once

#include "check/model/archive.h"

namespace sundog::check {

// The latest deliveries to one place, each with the knowledge that it carried. Older ones are
// folded into one set, which everyone who looks gets: that may hide a race, but cannot invent one.
class History {
 public:
  static constexpr unsigned kLength = 32;

  struct Entry {
    Event event;
    std::uint64_t value;  // that it left
    Filed carried;
  };

  unsigned size() const { return added_ - folded_; }
  const Entry& operator[](unsigned index) const { return entries_[(folded_ + index) % kLength]; }

  const Filed& folded() const { return folded_knowledge_; }
  // How many entries came before the first that is left.
  std::uint64_t folded_count() const { return folded_; }

  void add(Archive& archive, Event event, std::uint64_t value, Spans carried) {
    if (size() == kLength) fold_oldest(archive);
    Entry& entry = entries_[added_++ % kLength];
    entry.event = event;
    entry.value = value;
    archive.write(entry.carried, carried);
  }

  // For a history that has no entries left.
  void add_folded(Archive& archive, Spans carried) {
    folded_ = ++added_;
    archive.join(folded_knowledge_, carried);
  }

  void fold_oldest(Archive& archive) {
    archive.join(folded_knowledge_, archive.read(entries_[folded_++ % kLength].carried));
  }

 private:
  std::uint64_t added_;
  std::uint64_t folded_;
  Filed folded_knowledge_;
  std::array<Entry, kLength> entries_;
};

}  // namespace sundog::check
