#include "net/inter_node.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace sundog {
namespace {

using coll::Algorithm;
using coll::Kind;
using coll::kPiggybackBytes;
using Request = std::unique_ptr<Network::Request>;

// Long data moves in chunks, so that one travels while the last is reduced.
constexpr std::size_t kChunkBytes = 256 << 10;

}  // namespace

class InterNodeCollective::Run {
 public:
  Run(InterNodeCollective& owner, const coll::Call& call, arch::WordPair signature,
      std::uint32_t number)
      : owner_(owner),
        call_(call),
        signature_(signature),
        number_(number),
        nodes_(static_cast<int>(owner.pes_.size())),
        own_(owner.index_),
        part_(call.part_bytes()),
        whole_(call.scatters() || call.gathers() ? owner.weights_before_.back() * part_ : part_) {}

  coll::Plan run(Algorithm forced) {
    const coll::Plan plan = coll::select_between_nodes(call_.kind, whole_, forced);
    if (plan.algorithm == Algorithm::kTree) {
      std::size_t at = 0;
      do {
        piggyback({at, std::min(kPiggybackBytes, whole_ - at)});
      } while ((at += kPiggybackBytes) < whole_);
      return plan;
    }
    Envelope empty;
    recursive_doubling(empty, 0);
    if (plan.algorithm == Algorithm::kDirect) {
      call_.reduces() ? reduce_directly() : swap_directly();
    } else {
      call_.is_rooted() ? pass_along_chain() : pass_round_ring();
    }
    return plan;
  }

 private:
  struct Range {
    std::size_t start;
    std::size_t bytes;
  };
  struct Envelope {
    arch::WordPair signature;
    std::array<char, kPiggybackBytes> data;
  };

  int wrap(int node) const { return (node + 2 * nodes_) % nodes_; }
  bool is_root() const { return own_ == call_.root; }
  char* dest() const { return call_.dest.address; }
  const char* source() const { return call_.source.address; }

  Request send(int node, const void* from, std::size_t bytes) const {
    return owner_.network_.send(owner_.pes_[node], owner_.tag_, from, bytes, Network::Where::kHost);
  }
  Request receive(int node, void* to, std::size_t bytes) const {
    return owner_.network_.receive(owner_.pes_[node], owner_.tag_, to, bytes,
                                   Network::Where::kHost);
  }
  void complete(const Request& request) const { owner_.network_.complete(*request); }
  void complete(const std::vector<Request>& requests) const {
    for (const Request& request : requests) complete(request);
  }

  void reduce(arch::Reduction reduction, char* to, const char* first, const char* second,
              std::size_t bytes) const {
    const std::array operands{first, second};
    owner_.network_.cpu().reduce_loop(reduction, &to, 1, operands.data(), 2, bytes);
  }

  char* scratch(std::size_t bytes) const {
    if (owner_.scratch_.size() < bytes) owner_.scratch_.resize(bytes);
    return owner_.scratch_.data();
  }

  // A node's share of the whole: its PEs' parts or, where there is only one, a slice of that.
  Range share_of(int node) const {
    if (call_.scatters() || call_.gathers()) {
      const auto& before = owner_.weights_before_;
      return {before[node] * part_, (before[node + 1] - before[node]) * part_};
    }
    const auto slice =
        arch::round_up<std::size_t>(arch::divide_up<std::size_t>(whole_, nodes_), 64);
    const std::size_t start = std::min(node * slice, whole_);
    return {start, std::min(slice, whole_ - start)};
  }

  // Leaves every member with the reduction of all their `bytes`. Nodes beyond a power of two hand
  // theirs to a partner first. Both of a pair put the lower node's first, and so get the same bits.
  void recursive_doubling(Envelope& mine, std::size_t bytes) const {
    mine.signature = signature_;
    const std::size_t length = sizeof mine.signature + bytes;
    Envelope theirs;
    const auto take_from = [&](int node) {
      complete(receive(node, &theirs, length));
      if (theirs.signature.first == signature_.first &&
          theirs.signature.second == signature_.second) {
        return;
      }
      owner_.network_.cpu().fail(
          {arch::Problem::kMismatch,
           {std::uint64_t(owner_.pes_[node]), number_, signature_.first, signature_.second,
            theirs.signature.first, theirs.signature.second}});
    };
    const auto add_from = [&](int node) {
      const Envelope& lower = node < own_ ? theirs : mine;
      const Envelope& upper = node < own_ ? mine : theirs;
      reduce(call_.reduces() ? call_.reduction : arch::Reduction{arch::Type::kUint8, arch::Op::kOr},
             mine.data.data(), lower.data.data(), upper.data.data(), bytes);
    };

    const int paired = static_cast<int>(std::bit_floor(owner_.pes_.size()));
    const int partner = own_ ^ paired;
    if (own_ >= paired) {
      complete(send(partner, &mine, length));
      take_from(partner);
      std::memcpy(mine.data.data(), theirs.data.data(), bytes);
      return;
    }
    if (partner < nodes_) {
      take_from(partner);
      add_from(partner);
    }
    for (int bit = 1; bit < paired; bit *= 2) {
      const Request sent = send(own_ ^ bit, &mine, length);
      take_from(own_ ^ bit);
      complete(sent);
      add_from(own_ ^ bit);
    }
    if (partner < nodes_) complete(send(partner, &mine, length));
  }

  // Any call as an allreduce of one stretch of the whole. What a node does not send counts as
  // zeros.
  void piggyback(Range stretch) const {
    const auto copy_overlap = [&](Range range, auto copy) {
      const std::size_t start = std::max(range.start, stretch.start);
      const std::size_t end = std::min(range.start + range.bytes, stretch.start + stretch.bytes);
      if (start < end) copy(start - stretch.start, start - range.start, end - start);
    };
    const Range all{0, whole_};
    Envelope mine;
    std::memset(mine.data.data(), 0, stretch.bytes);
    if (!call_.has_one_sender() || is_root()) {
      copy_overlap(call_.gathers() ? share_of(own_) : all, [&](auto here, auto there, auto bytes) {
        std::memcpy(&mine.data[here], source() + there, bytes);
      });
    }
    recursive_doubling(mine, stretch.bytes);
    if (call_.has_one_receiver() && !is_root()) return;
    copy_overlap(call_.scatters() ? share_of(own_) : all, [&](auto here, auto there, auto bytes) {
      std::memcpy(dest() + there, &mine.data[here], bytes);
    });
  }

  void swap_directly() const {
    const bool is_alltoall = call_.kind == Kind::kAlltoall;
    const std::size_t factor = is_alltoall ? share_of(own_).bytes / part_ : 1;
    std::vector<Request> requests;
    for (int distance = 0; distance < nodes_; distance++) {
      const int node = wrap(own_ + distance);
      const Range block{share_of(node).start * factor, share_of(node).bytes * factor};
      const Range to = call_.gathers() ? block : Range{0, share_of(own_).bytes};
      const Range from = call_.scatters() ? block : Range{0, share_of(own_).bytes};
      const bool takes = is_alltoall || (call_.gathers() ? is_root() : node == call_.root);
      const bool gives = is_alltoall || (call_.scatters() ? is_root() : node == call_.root);
      if (node == own_) {
        if (takes) std::memmove(dest() + to.start, source() + from.start, to.bytes);
        continue;
      }
      if (takes) requests.push_back(receive(node, dest() + to.start, to.bytes));
      if (gives) requests.push_back(send(node, source() + from.start, from.bytes));
    }
    complete(requests);
  }

  template <class Visit>
  static void for_each_chunk(std::size_t bytes, Visit visit) {
    for (std::size_t at = 0; at < bytes; at += kChunkBytes)
      visit(at, std::min(kChunkBytes, bytes - at));
  }

  // Each node reduces one share of everyone's data, and sends it to those who are to have it.
  // Unlike a ring this can add in the order of recursive_doubling(), so a sum's bits do not depend
  // on its size.
  void reduce_directly() const {
    const Range mine = share_of(own_);
    const auto is_receiver = [&](int node) {
      return !call_.scatters() && (!call_.is_rooted() || node == call_.root);
    };
    char* const inboxes = scratch(nodes_ * mine.bytes);
    std::vector<std::vector<Request>> arrivals(
        arch::divide_up(mine.bytes, kChunkBytes));  // by chunk
    std::vector<Request> others;
    for (int distance = 1; distance < nodes_; distance++) {
      const int node = wrap(own_ + distance);
      const Range theirs = share_of(node);
      for_each_chunk(mine.bytes, [&](std::size_t at, std::size_t bytes) {
        arrivals[at / kChunkBytes].push_back(
            receive(node, inboxes + node * mine.bytes + at, bytes));
      });
      for_each_chunk(theirs.bytes, [&](std::size_t at, std::size_t bytes) {
        others.push_back(send(node, source() + theirs.start + at, bytes));
        if (is_receiver(own_)) others.push_back(receive(node, dest() + theirs.start + at, bytes));
      });
    }
    char* const result = call_.scatters()    ? dest()
                         : is_receiver(own_) ? dest() + mine.start
                                             : inboxes;
    for_each_chunk(mine.bytes, [&](std::size_t at, std::size_t bytes) {
      complete(arrivals[at / kChunkBytes]);
      reduce_in_pairs(result + at, source() + mine.start + at, inboxes + at, mine.bytes, bytes);
      for (int distance = 1; distance < nodes_; distance++) {
        const int node = wrap(own_ + distance);
        if (is_receiver(node)) others.push_back(send(node, result + at, bytes));
      }
    });
    complete(others);
  }

  // The other nodes' operands lie `stride` apart from `first`, where the partial results go too.
  void reduce_in_pairs(char* result, const char* own, char* first, std::size_t stride,
                       std::size_t bytes) const {
    const int paired = static_cast<int>(std::bit_floor(owner_.pes_.size()));
    const auto add = [&](int lower, int upper, bool is_last) {
      const auto operand = [&](int node) { return node == own_ ? own : first + node * stride; };
      reduce(call_.reduction, is_last ? result : first + lower * stride, operand(lower),
             operand(upper), bytes);
      if (lower == own_) own = first + lower * stride;
    };
    for (int node = paired; node < nodes_; node++) add(node - paired, node, false);
    for (int bit = 1; bit < paired; bit *= 2) {
      for (int node = 0; node < paired; node += 2 * bit) add(node, node + bit, 2 * bit == paired);
    }
  }

  // One step of a ring or chain. What comes from the previous node lands in `inbox`, is reduced
  // with `own` into `result` if there is such, and goes on from there, chunk by chunk.
  struct Hop {
    std::size_t bytes;
    char* inbox;
    const char* own;
    char* result;
    bool passes_on;
  };

  std::vector<Request> take(const Hop& hop) const {
    std::vector<Request> received;
    for_each_chunk(hop.bytes, [&](std::size_t at, std::size_t bytes) {
      received.push_back(receive(wrap(own_ - 1), hop.inbox + at, bytes));
    });
    std::vector<Request> sent;
    for_each_chunk(hop.bytes, [&](std::size_t at, std::size_t bytes) {
      complete(received[at / kChunkBytes]);
      if (hop.own != nullptr) {
        reduce(call_.reduction, hop.result + at, hop.inbox + at, hop.own + at, bytes);
      }
      if (hop.passes_on) sent.push_back(send(wrap(own_ + 1), hop.result + at, bytes));
    });
    return sent;
  }

  std::vector<Request> give(const char* from, std::size_t bytes) const {
    std::vector<Request> sent;
    for_each_chunk(bytes, [&](std::size_t at, std::size_t length) {
      sent.push_back(send(wrap(own_ + 1), from + at, length));
    });
    return sent;
  }

  // A broadcast starts at the root, and a reduction ends there.
  void pass_along_chain() const {
    const int place = wrap(own_ - call_.root - (call_.reduces() ? 1 : 0));
    const bool passes_on = place + 1 < nodes_;
    if (place == 0) {
      complete(give(source(), whole_));
      if (!call_.reduces()) arch::copy(arch::Cpu{}, dest(), source(), whole_);
    } else if (call_.reduces()) {
      char* const inbox = scratch(whole_);
      complete(take({whole_, inbox, source(), passes_on ? inbox : dest(), passes_on}));
    } else {
      complete(take({whole_, dest(), nullptr, dest(), passes_on}));
    }
  }

  // A share goes once round the ring to be reduced, ending at its node in step `home`, and from
  // there once more round to be kept by all. A step's sends end during the next, so the two halves
  // of the scratch take turns.
  void pass_round_ring() const {
    const int home = nodes_ - 1;
    const int first = call_.reduces() ? 0 : home;
    const int last = call_.scatters() ? home : 2 * home;
    const auto share_at = [&](int step) { return share_of(wrap(own_ - 1 - step)); };
    std::size_t half = 0;
    for (int node = 0; call_.reduces() && node < nodes_; node++) {
      half = std::max(half, share_of(node).bytes);
    }
    char* const halves = scratch(2 * half);

    const Range start = share_at(first);
    if (!call_.reduces()) arch::copy(arch::Cpu{}, dest() + start.start, source(), start.bytes);
    std::vector<Request> sent =
        give((call_.reduces() ? source() : dest()) + start.start, start.bytes);
    for (int step = first + 1; step <= last; step++) {
      const Range share = share_at(step);
      char* const kept = call_.scatters() ? dest() : dest() + share.start;
      char* const inbox = step <= home ? halves + step % 2 * half : kept;
      std::vector<Request> next =
          take({share.bytes, inbox, step <= home ? source() + share.start : nullptr,
                step < home ? inbox : kept, step < last});
      complete(std::exchange(sent, std::move(next)));
    }
  }

  InterNodeCollective& owner_;
  const coll::Call& call_;
  const arch::WordPair signature_;
  const std::uint32_t number_;
  const int nodes_;
  const int own_;
  const std::size_t part_;
  const std::size_t whole_;  // the bytes of all the different parts
};

coll::Plan InterNodeCollective::run(const coll::Call& call, arch::WordPair signature,
                                    std::uint32_t number, Algorithm forced) {
  return Run(*this, call, signature, number).run(forced);
}

}  // namespace sundog
