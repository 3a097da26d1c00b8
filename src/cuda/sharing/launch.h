// The arguments and the memory of the kernels for ranks that share a GPU. docs/architecture.md has
// the rule that they keep: a wide kernel never waits for another rank.
#pragma once

#include "cuda/launch.h"
#include "sundog/coll/algorithms/leader.h"

namespace sundog::cuda {

// The most members that a leader serves. MPS has room for fewer.
constexpr int kMaxSharingTeam = 64;
// A block is small, since the last of a grid may stay to wait. It has a thread for each of a rank's
// queues of messages.
constexpr unsigned kSharingThreads = 2 * kMaxSharingTeam;
// So many fit a multiprocessor, with 128 registers a thread.
constexpr unsigned kSharingBlocks = 4;
// The most pieces into which a leader's call is cut. Each has a block on every member.
constexpr unsigned kMaxShares = 512;

// A word on which a stream waits, and so holds no multiprocessor. It is in host memory, where the
// watchdog can release the stream without a call of CUDA, which might queue behind that stream.
struct alignas(32) WaitWord {
  std::uint32_t ticket;        // the stream goes on when this is 0; each wait has another
  std::uint32_t is_suspended;  // the host's word that no stream is to wait here for now
  std::uint32_t pe;            // for whom it waits
  std::uint32_t launch;        // as its KernelContext's
  std::uint64_t call;          // the address of the name of its call, on the GPU
};

// Where a kernel finds the wait words of its team.
struct WaitWords {
  static constexpr int kNone = -1;

  WaitWord* const* pages;  // each PE's, by its slot
  int own;                 // the index of the one on which the stream waits next, or kNone
};

// What a member tells the leaders. All of its blocks write the same, so every access is atomic.
struct Arrival {
  arch::WordPair signature;
  arch::WordPair range;  // that its buffers hold now
  std::uint32_t is_staged;
  std::uint32_t wait_word;
  arch::WordPair buffers[kMaxSharingTeam];  // its source and destination, for each possible leader
};

// A member's scratch for leaders' calls.
struct LeaderState {
  static constexpr std::uint32_t kWithdrawn = 1U << 31;

  // Rank 0's count for all. One reaches the team's size while a leader works on that share.
  alignas(128) std::uint32_t arrivals[kMaxShares];
  // The shares that it waits for. Leaders may take theirs off before it has added them.
  alignas(128) std::uint32_t pending;
  std::uint32_t has_mismatch;  // one of its blocks has found that the members' calls differ
  std::uint32_t since;         // when it began to wait, in milliseconds
  alignas(128) Arrival arrival;
};
static_assert(sizeof(LeaderState) <= coll::scratch::kLeaderBytes);

// For buffers that the other members cannot reach, each has a stage. It has a half for the source
// and a half for the destination.
struct LeaderStages {
  char* first = nullptr;  // rank 0's
  unsigned stride = 0;
  unsigned half_bytes = 0;
};

// The pieces into which a leader's call is cut.
struct Shares {
  unsigned count;  // the same on all members, and a multiple of the call's tasks
  // Where MPS partitions the GPU, a member that led every share would use only its partition. So
  // rank r tries to arrive last for the `own` shares from r * own on. Elsewhere this is 0.
  unsigned own = 0;
  std::uint32_t patience = 0;  // how long it waits for the others to arrive, in nanoseconds
};

struct LeaderLaunch {
  enum Mode : std::uint8_t {
    kInPlace,
    kStagedTile,   // one tile of each part, which another kernel has staged
    kStagedWhole,  // one block stages all the tiles itself
    kMetOnHost,    // all are ready, and their symmetric buffers have the same offsets
  };

  KernelContext context;
  coll::TeamView team;
  coll::Call call;
  Output output;
  LeaderState* first_state;  // rank 0's
  WaitWords wait_words;
  LeaderStages stages;
  unsigned tile;  // what a stage holds of each part
  Shares shares;
  Mode mode;
  bool compares_offsets;
  coll::Range range;
  // As an Arrival's, or for kMetOnHost each member's own. Those of symmetric buffers are offsets
  // in their segment.
  arch::WordPair buffers[kMaxSharingTeam];
};

// A longer message goes to the rendezvous, and so never takes a kernel of one block.
constexpr std::size_t kLongestShortMessage = arch::kOneBlockBytes;

// One end of a message that goes from buffer to buffer.
struct MessageEnd {
  char* buffer;  // as the other end addresses it, or null if that cannot
  std::uint64_t bytes;
  int wait_word;
  bool has_more;  // its queue goes on after this message
};

// Where the two ends of such messages meet. There is one for each sender and receiver.
struct Rendezvous {
  // What an end is to do next. With kAwaitCopy its peer has come, and will copy.
  enum Order : std::uint32_t { kAwait, kAwaitCopy, kCopy, kUseFifo, kDone, kPost };
  // Three flags, and above them the count of medium messages that were buffered in the FIFO and
  // whose receives have not come yet.
  enum State : std::uint32_t {
    kSenderWaits = 1,
    kReceiverWaits = 2,
    kWithdrawn = 4,
    kBuffered = 8
  };

  alignas(128) std::uint32_t state;
  MessageEnd ends[2];  // these two are by Message::is_send
  alignas(128) std::uint32_t orders[2];
};

struct Copy {
  char* dest;
  const char* source;
  std::size_t bytes;
};

// A copy of no more than this is not worth another kernel.
constexpr std::size_t kMostBytesOfLastBlock = 8 << 10;

// How far a rank has got with a queue of messages, and the copy that it can do next.
struct QueueState {
  int message;  // -1 once the queue is done
  Rendezvous::Order order;
  bool has_label;
  bool has_wrong_size;
  std::uint64_t moved;  // or the sender's size, if that is wrong
  Copy copy;
};

// How the blocks of one grid agree. Both are zero between kernels.
struct GridState {
  alignas(128) std::uint32_t verdict;
  alignas(128) std::uint64_t exits;  // a count in the low half, and their flags in the high
};

// A member's memory for messages. The slots of its FIFOs for long ones follow.
struct MessageState {
  GridState grid;
  alignas(128) std::uint32_t awaited;  // posts for whose orders its stream waits
  std::uint32_t since;
  QueueState queues[kSharingThreads];
  Rendezvous rendezvous[kMaxSharingTeam];  // by receiver
};

template <int Capacity>
struct RendezvousLaunch {
  MessageLaunch<Capacity> messages;
  MessageState* first_state;  // rank 0's; the others follow at the staging's stride
  WaitWords wait_words;
  unsigned slot_bytes;  // of a long message's slot
  bool has_rendezvous;
  bool has_receives;  // so the set waits anyway, and its medium sends may too
  bool is_first;      // of the kernels for one set of messages
  bool is_last;
};
static_assert(sizeof(RendezvousLaunch<kManyMessages>) <= 4096);

}  // namespace sundog::cuda
