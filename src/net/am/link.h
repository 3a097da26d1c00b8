// What a network remembers of its calls and of its peers.
#pragma once

#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "net/am/buffers.h"
#include "net/am/worker.h"

namespace sundog::am {

// Blocks in this PE's memory.
struct Blocks {
  char* first = nullptr;
  std::ptrdiff_t stride = 0;
  std::size_t width = 0;
  std::size_t count = 1;
  bool is_on_gpu = false;

  std::size_t bytes() const { return width * count; }
  // Of contiguous ones.
  Blocks part(std::size_t offset, std::size_t length) const {
    return {first + offset, 0, length, 1, is_on_gpu};
  }
};

// One call, which goes out as one or more messages.
struct Transfer {
  Header header{};  // what its messages have in common
  Blocks local;
  bool is_flush = false;  // it has no message of its own, and waits for those before it
  bool awaits_quiet = false;

  std::size_t cut = 0;  // the bytes that have gone into messages
  bool is_cut = false;
  int unanswered = 0;
  int loans = 0;  // how many of the worker's tasks use the caller's buffer
  bool is_recalled = false;

  std::size_t bytes_sent = 0;
  std::uint64_t old_value = 0;        // where a blocking fetch lands
  std::atomic<bool> is_done = false;  // the one field that is read without the lock

  void check_done() {
    if (!is_cut || unanswered != 0 || loans != 0 || is_recalled) return;
    is_done.store(true, std::memory_order_release);
  }
};
using TransferPtr = std::shared_ptr<Transfer>;

// A message that could not be dealt with as it arrived.
struct DeferredMessage {
  Header header;
  Payload payload;
  Buffer copy;  // holds the payload, unless that is remote
};

// A request that awaits its reply, which may come in parts.
struct PendingReply {
  TransferPtr transfer;
  Blocks blocks;
  std::size_t missing;
};

// A peer that has been sent to or heard from.
struct Link : Worker::Connection {
  // The stream to the peer. The maps are by position.
  std::list<TransferPtr> queue;
  std::uint64_t issued = 0;
  std::uint64_t acknowledged = 0;
  std::uint64_t asked = 0;          // an answer is due when the peer gets this far
  std::uint64_t one_sided_end = 0;  // what a quiet waits for
  std::map<std::uint64_t, PendingReply> pending_replies;
  std::map<std::uint64_t, TransferPtr> offers;
  std::multimap<std::uint64_t, TransferPtr> flushes;
  std::uint64_t credit_spent = 0;
  std::uint64_t credit_returned = 0;
  std::uint64_t puts_since_flush = 0;
  bool flushes_each_put = false;

  // The stream from the peer. The multimaps are by tag.
  std::uint64_t applied = 0;
  std::uint64_t reported = 0;
  bool owes_ack = false;
  int stalls = 0;  // the worker's tasks on a place, which later operations must not overtake
  std::map<std::uint64_t, DeferredMessage> backlog;
  std::vector<DeferredMessage> announced;  // remote payloads that have not been looked at
  std::multimap<std::uint64_t, TransferPtr> receives;
  std::multimap<std::uint64_t, DeferredMessage> unclaimed;
  std::uint64_t delivered = 0;
  std::uint64_t claimed = 0;

  int operations = 0;
  bool is_busy = false;   // in the engine's list of those to tend
  bool is_dirty = false;  // in its list of those that a quiet must look at

  bool is_watched = false;
  bool has_answered = false;
  int silent_ticks = 0;
  std::optional<Kind> owed_answer;  // to a ping or a goodbye
  bool is_lost = false;
  bool must_close = false;
  bool has_failed = false;  // here
  bool is_refused = false;  // there
  bool has_said_goodbye = false;

  // Everything before this is complete at the peer, and has landed here.
  std::uint64_t settled() const {
    return pending_replies.empty() ? acknowledged
                                   : std::min(acknowledged, pending_replies.begin()->first);
  }
  // A send may end a stall at any time, and so leave this for the next progress().
  bool can_apply() const { return stalls == 0 && backlog.contains(applied); }
  bool is_awaited() const {
    return operations != 0 || !queue.empty() || !pending_replies.empty() || !offers.empty() ||
           !flushes.empty() || !receives.empty();
  }
};

// One of the worker's tasks, with all that must live as long as it does.
struct OperationInFlight : Worker::Task {
  enum class Role { kSend, kFetchInPlace, kFetchToBuffer };

  Role role = Role::kSend;
  Header header{};
  Buffer copy;
  std::size_t copy_bytes = 0;
  TransferPtr transfer;
  bool stalls = false;
  bool writes_gpu = false;
  std::list<OperationInFlight>::iterator self;
};

}  // namespace sundog::am
