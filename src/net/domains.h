// Which PEs of a world can map each other's memory. Those that can are a domain: a node for host
// memory, and for GPU memory a node or, without peer-to-peer, one GPU.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "sundog/rma/segment.h"

namespace sundog {

class Domains {
 public:
  Domains() = default;

  // PEs with equal keys are one domain. Domains count in the order of their first PEs.
  template <class Key>
  Domains(const std::vector<Key>& keys, int pe) {
    std::map<Key, int> numbers;
    for (const Key& key : keys) {
      const int domain = numbers.emplace(key, numbers.size()).first->second;
      if (domain == domains()) members_.emplace_back();
      members_[domain].push_back(static_cast<int>(domains_.size()));
      domains_.push_back(domain);
    }
    own_ = domains_[pe];
    slots_.assign(keys.size(), rma::kRemote);
    for (int slot = 0; const int neighbour : neighbours()) slots_[neighbour] = slot++;
  }

  int domains() const { return static_cast<int>(members_.size()); }
  bool spans() const { return domains() > 1; }
  int domain_of(int pe) const { return domains_[pe]; }
  std::span<const int> members_of(int domain) const { return members_[domain]; }

  // The PEs of this one's domain, itself included, by slot.
  std::span<const int> neighbours() const { return members_[own_]; }
  int slot_of(int pe) const { return slots_[pe]; }
  bool maps(int pe) const { return slots_[pe] != rma::kRemote; }

  // Valid while this lives.
  rma::SlotMap slot_map() const {
    const int count = static_cast<int>(neighbours().size());
    const bool is_a_row = neighbours().back() - neighbours().front() + 1 == count;
    return {neighbours().front(), is_a_row ? count : 0, static_cast<int>(slots_.size()),
            slots_.data()};
  }

 private:
  std::vector<int> domains_;
  std::vector<std::vector<int>> members_;
  std::vector<int> slots_;
  int own_ = 0;
};

}  // namespace sundog
