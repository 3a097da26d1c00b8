// What the race checker does for a SHMEM call. Only programs built with --check see this.
#pragma once

#include "sundog/shmem/verbs.h"

namespace sundog::shmem {
class Job;
}

namespace sundog::check {

struct Origin {
  const char* call;
  const void* return_address;
  shmem::Job* job;
  unsigned context = 0;
  unsigned domain = 0;  // within which its atomics are atomic
  unsigned traits = 0;  // a bit for each

  bool has(shmem::Trait trait) const { return (traits >> static_cast<int>(trait) & 1) != 0; }
};

// For a call of NVSHMEM's.
Origin called_here(const char* call);
// Says that one of the units that hold NVSHMEM's device API was compiled with --check.
void add_checked_unit();

// While this lives, what the calling thread does is Sundog's own business.
class Unseen {
 public:
  Unseen();
  Unseen(const Unseen&) = delete;
  Unseen& operator=(const Unseen&) = delete;
  ~Unseen();

 private:
  bool is_counted_;  // checking may begin meanwhile
};

// The checker carries out one-sided operations itself, so that none takes effect before it is on
// record. It leaves those that are not valid to the library, which knows what to say.

struct Transfer {
  bool is_put;
  void* dest;
  const void* source;
  rma::Strides strides;
  int pe;
  shmem::Completion when;
  rma::Atomic signal = {};  // if it has a word
};

bool is_valid(const Origin& origin, const Transfer& transfer);
void perform(const Origin& origin, const Transfer& transfer);
bool is_valid(const Origin& origin, const rma::Atomic& atomic, int pe);
std::uint64_t perform(const Origin& origin, const rma::Atomic& atomic, int pe, bool fetches);
// For the variable that a non-blocking atomic will fill.
void note_in_flight(const Origin& origin, void* result, std::size_t bytes);

void fence(const Origin& origin);
void quiet(const Origin& origin);

// The library does the rest, and the checker hears of it.

struct Look {
  rma::Condition condition;
  rma::Quorum quorum;
  const std::size_t* indices;
  bool waits;
  std::uint64_t result;
};
// Returns what the program is to get as the result.
std::uint64_t conclude(const Origin& origin, const Look& look);

// The blocks of a collective's buffer.
struct Footprint {
  const void* first = nullptr;
  std::size_t width = 0;
  std::size_t count = 1;
  std::ptrdiff_t stride = 0;
};

struct Meeting {
  int team;
  Footprint source = {};
  Footprint dest = {};
  bool is_heard = true;  // whether the others wait for this PE
};
Meeting meeting_for(const Origin& origin, int team, const coll::Call& call);
void enter(const Origin& origin, const Meeting& collective);
void leave(const Origin& origin, const Meeting& collective);

}  // namespace sundog::check
