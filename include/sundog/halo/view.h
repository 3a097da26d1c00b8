// All that the threads of an exchange know of their plan. The host works it out once, so they only
// walk these tables. A change here raises SUNDOG_ABI_VERSION.
#pragma once

#include "sundog/rma/proxy_fifo.h"

namespace sundog::halo {

constexpr int kMaxFields = 32;

// Where a box of cells lies in a field or a message, in bytes.
struct Layout {
  std::size_t offset;
  std::size_t row_pitch;
  std::size_t plane_pitch;
};

enum Side : int { kSource, kDest, kPacked };

// A face, an edge or a corner on its way from one PE's field to another's ghost cells.
struct Box {
  Layout sides[3];
  std::uint32_t row_bytes;
  std::uint32_t rows;
  std::uint32_t planes;
  // A GPU shares a large box among tiles. This one's bytes, counted in packed order.
  std::uint32_t begin;
  std::uint32_t end;
};

// The boxes that one group copies at once, all from or all to one neighbour.
struct Tile {
  enum : int { kSelf = -1 };

  int neighbour;
  int first_box;
  int boxes;
  std::uint64_t* arrivals;  // a word for each field, on the receiver; null unless that is mapped
};

// The words that a PE keeps for one neighbour.
struct Link {
  alignas(128) std::uint64_t signal;  // the latest step whose message is in the inbox
  std::uint32_t copied;               // tiles that have gone straight between the two's fields
  alignas(128) std::uint32_t packed;  // tiles that are in the outbox
};

// How the last of a PE's neighbours lets its stream go on. The PE itself counts too.
struct StreamRelease {
  // Steps take the counts in turn. One neighbour may be two steps ahead of another, which has yet
  // to reset its count.
  static constexpr unsigned kCounts = 4;

  std::uint32_t* ticket;  // null if its stream never waits
  std::uint32_t* counts;
  std::uint32_t parties;
};

// The messages of one direction, for even and odd steps. Each has every field's boxes, packed.
struct Mailbox {
  char* start;
  std::size_t field_bytes;
};

struct Neighbour {
  int pe;
  std::uint32_t tiles_out;  // of all fields
  std::uint32_t tiles_in;
  Link* own;
  Link* theirs;  // null unless it is mapped
  char* heap;    // its symmetric heap, or null
  Mailbox inbox;
  Mailbox outbox;  // its inbox, if that is mapped
  // Otherwise these packed RemoteAddresses.
  std::uint64_t remote_inbox;
  std::uint64_t remote_signal;
  StreamRelease release;
};

// One exchange's fields.
struct Fields {
  char* at[kMaxFields];
  bool are_symmetric;
};

// What changes from one exchange to the next. It is in the plan's memory, so a graph can be
// replayed.
struct State {
  std::uint64_t completed;  // steps
  std::uint32_t unpackers;  // blocks that have finished
  std::uint32_t release_counts[StreamRelease::kCounts];

  // Only for the calls of a program's own kernel.
  std::uint32_t at_barrier;
  std::uint32_t barriers;
  std::uint32_t has_begun;
  Fields fields;
};

struct View {
  State* state;
  const Box* boxes;
  const Neighbour* neighbours;
  const Tile* tiles;  // those to neighbours, those to this PE itself, and those from neighbours
  int neighbour_count;
  int first_incoming;
  int tile_count;
  int fields;
  std::size_t field_bytes;
  rma::SegmentView heap;  // empty if no tile may go straight between fields
  bool maps_all;          // the heaps of its neighbours
  StreamRelease release;
  rma::ProxyFifo* fifo;

  SUNDOG_INLINE void set(Fields& all, void* const* addresses) const {
    all.are_symmetric = true;
    for (int i = 0; i < fields; i++) {
      all.at[i] = static_cast<char*>(addresses[i]);
      all.are_symmetric &= heap.holds(addresses[i], field_bytes);
    }
  }

  SUNDOG_INLINE bool must_unpack(const Fields& all) const {
    return neighbour_count != 0 && !(all.are_symmetric && maps_all);
  }
};

}  // namespace sundog::halo
