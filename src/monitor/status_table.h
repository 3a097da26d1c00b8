// Which PEs of a world are still there, what they wait for, and its failure if it has one, in
// memory that a node shares. Of other nodes it has what the ControlPlane brings.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "monitor/failure.h"
#include "monitor/pe_status.h"

namespace sundog {

class StatusTable {
 public:
  static std::size_t bytes_for(int pes) { return pes * StatusSlot::kStride; }

  // `memory` starts as zeros, and is the same for all PEs of a node. Both arguments outlive this.
  StatusTable(const PeerTable& peers, char* memory);

  // Returns whether this failure is the world's first.
  bool declare(const Failure& failure);
  std::optional<Failure> failure() const;
  // The PE whose death that failure is, or -1.
  int fatal_death() const;

  // The thread that checks in stands for the PE: if it vanishes before it checks out, the PE died.
  void check_in();
  void check_out();

  // Says that this PE makes no more calls. That is no failure unless a peer waits for it.
  void leave(Presence how) { note_presence(pe_, how); }
  // A departure is final.
  void note_presence(int pe, Presence presence);
  Presence presence_of(int pe) const;
  bool has_left(int pe) const;
  bool has_anyone_left() const;

  void publish(const PeStatus& status);
  void mirror(int pe, const PeStatus& status);
  PeStatus status_of(int pe) const;
  std::vector<PeStatus> statuses() const;

  // Returns true to one PE only, and to none if a wait that began at `since` has been reported.
  bool claim_report_of(std::chrono::steady_clock::time_point since);

  // That every thread of every PE was waiting a moment ago.
  void note_all_waiting();
  bool are_all_waiting() const;

  // For a PE of this node it looks for itself. Of the others it knows what has been noted.
  bool has_died(int pe) const;
  void note_death(int pe) const;

  // Looks at the next PE of the node that has not left. Every PE does so, which covers them all.
  std::optional<int> find_dead_neighbour() const;

 private:
  struct Record;
  Record& record(int pe) const;

  char* memory_;
  std::span<const int> neighbours_;
  int pe_;
  int pes_;
};

}  // namespace sundog
