#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/posting.h"
#include "core/memory.h"

namespace sundog {

// Why a world cannot go on. The first to be declared stands for all PEs.
struct Failure {
  enum class Kind : int {
    kError,  // a wrong call, or a refusal by the system
    kDeath,  // a PE vanished
    kDeadlock,
    kExit,  // a PE ended the job on purpose
  };

  Kind kind = Kind::kError;
  int status = 1;  // for the job to exit with
  std::string message;
  Cause cause = Cause::kPeer;
};

// Which PEs of a world are still there, what they wait for, and its failure if it has one, in
// memory that all share.
class Health {
 public:
  // Collective.
  Health(Team& team, Memory& memory);

  // Returns whether this failure is the world's first.
  bool declare(const Failure& failure);
  std::optional<Failure> failure() const;

  // The thread that checks in stands for the PE: if it vanishes before it checks out, the PE died.
  void check_in();
  void check_out();

  // Says that this PE makes no more calls. That is no failure unless a peer waits for it.
  void leave(Presence how);
  Presence presence_of(int pe) const;
  bool has_left(int pe) const;
  bool has_anyone_left() const;

  void post(const Posting& posting);
  Posting posting_of(int pe) const;
  std::vector<Posting> postings() const;

  // Returns true to one PE only, and to none if a wait that began at `since` has been reported.
  bool claim_report_of(std::chrono::steady_clock::time_point since);

  // Looks at the next PE that has not left. Every PE does so, which covers them all.
  std::optional<int> find_dead_neighbour() const;

 private:
  struct Record;
  Record& record(int pe) const;

  std::unique_ptr<Segment> segment_;
  int pe_;
  int pes_;
};

}  // namespace sundog
