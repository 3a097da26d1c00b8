// Operations that no barrier surrounds, so that those of many steps are under way at once.
#pragma once

#include <cstdint>
#include <vector>

#include "teams.h"

namespace stress {

constexpr int kMaxPes = 15;  // beyond that, the models' products of floats would round

// The calls that both SHMEM faces have.
struct Face;
const Face& nvshmem_face();
const Face& shmem_face();

// Some symmetric memory of one face, and a model of it for all PEs. Every PE makes every call, and
// outsiders only update their model.
class Ledger {
 public:
  explicit Ledger(const Face& face);
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  ~Ledger();

  void atomics(const Team& team, Dice& dice);
  void pass_token(const Team& team, Dice& dice);
  void signal_root(const Team& team, Dice& dice);
  void count_under_locks(const Team& team, Dice& dice);  // OpenSHMEM's only
  void read_block(const Team& team, Dice& dice) const;

  // These involve the whole world.
  void allocate_or_free(Dice& dice);
  void audit() const;

 private:
  static constexpr int kLocks = 3;

  // Arrays of kMaxPes have an element for each sender, which alone writes to it.
  struct Cells {
    std::uint64_t sum;
    std::uint64_t parity;
    std::uint64_t swapped[kMaxPes];
    std::uint64_t signals[kMaxPes];
    std::uint64_t payloads[kMaxPes];
    std::uint64_t guarded[kLocks];  // by the lock of the same index
  };

  struct Block {
    std::uint64_t* words;
    std::size_t count;
    std::uint64_t seed;

    std::uint64_t word(int pe, std::size_t index) const;
  };

  void signal(int from, int to, Dice& dice);
  void require_payload(int from) const;
  void free_block(const Block& block) const;

  const Face& face_;
  Cells* cells_;
  long* locks_;
  std::vector<Cells> model_;
  std::vector<Block> blocks_;
};

}  // namespace stress
