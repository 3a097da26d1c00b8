// From messages to their effects.
#include <cstring>

#include "net/am/addresses.h"
#include "net/am/engine.h"

namespace sundog::am {
namespace {

using rma::Access;

void require_sense(bool makes_sense, const Link& link) {
  if (makes_sense) return;
  fail(Cause::kPeer,
       "PE {} sent a message that makes no sense; run the same build of Sundog on every host",
       link.pe);
}

// Where a reply, or this part of it, belongs.
Blocks blocks_for(const PendingReply& pending, const Header& reply) {
  const Blocks& whole = pending.blocks;
  return whole.count > 1 ? whole : whole.part(reply.offset, reply.bytes());
}

template <class Map>
typename Map::node_type take_oldest(Map& map, std::uint64_t tag) {
  const auto oldest = map.lower_bound(tag);
  return oldest != map.end() && oldest->first == tag ? map.extract(oldest)
                                                     : typename Map::node_type();
}

}  // namespace

bool Engine::on_message(std::string_view bytes, Payload payload) noexcept {
  Header header{};
  bytes.copy(reinterpret_cast<char*>(&header), sizeof header);
  if (bytes.size() != header.own_bytes() || is_closed_) return false;
  // A stranger can neither act here nor fail the job.
  if (header.token != options_.token || header.sender < 0 || header.sender >= std::ssize(links_))
    return false;

  Link& link = link_to(header.sender);
  link.has_answered = true;
  link.silent_ticks = 0;
  mark_busy(link);
  bool is_taken = false;
  guard(link, [&] {
    require_sense(is_well_formed(header, payload.bytes) && header.applied <= link.issued &&
                      header.claimed <= link.credit_spent,
                  link);
    link.acknowledged = std::max(link.acknowledged, header.applied);
    link.credit_returned = std::max(link.credit_returned, header.claimed);
    link.is_refused |= (header.flags & kRefuses) != 0;
    if (payload.is_remote) {
      link.announced.push_back({header, payload, nullptr});
    } else {
      take(link, {header, payload, nullptr});
    }
    is_taken = true;
  });
  return is_taken;
}

// Deals with a message now if it can, straight from the worker's buffer.
void Engine::take(Link& link, DeferredMessage deferred) {
  const Header& header = deferred.header;
  if (is_work(header.kind) && link.has_failed) return;
  if (is_in_stream(header.kind)) {
    if (link.is_lost) return;
    require_sense(
        header.position - link.applied < kWindowBytes && !link.backlog.contains(header.position),
        link);
    if (header.position == link.applied && link.stalls == 0 && link.endpoint != nullptr &&
        !deferred.payload.is_remote) {
      return apply(link, deferred);
    }
    keep(deferred);
    link.backlog.emplace(header.position, std::move(deferred));
    return;
  }

  if (header.kind == Kind::kReply) {
    const PendingReply& pending = pending_reply_of(link, header);
    if (header.bytes() != 0 && !pending.transfer->is_recalled)
      unpack(blocks_for(pending, header), deferred.payload.data);
    land(link, header);
  } else if (header.kind == Kind::kAck) {
    traffic_.finished++;
  } else if (header.kind == Kind::kNotice) {
    news_.emplace_back(
        [this, pe = link.pe, text = std::string(deferred.payload.data, header.bytes())] {
          listener_->on_notice(pe, text);
        });
  } else if (header.kind == Kind::kPing) {
    if (!link.owed_answer) link.owed_answer = Kind::kPong;
  } else if (header.kind != Kind::kPong) {
    if (header.kind == Kind::kGoodbye) link.owed_answer = Kind::kFarewell;
    lose(link, Network::Loss::kLeft, "it has left");
  }
}

void Engine::keep(DeferredMessage& deferred) {
  Payload& payload = deferred.payload;
  if (payload.is_remote || deferred.copy != nullptr || payload.bytes == 0) return;
  deferred.copy = buffers_.take(payload.bytes);
  payload.data = static_cast<char*>(std::memcpy(deferred.copy.get(), payload.data, payload.bytes));
}

void Engine::work_off(Link& link) {
  for (DeferredMessage& deferred : std::exchange(link.announced, {})) {
    guard(link, [&] { fetch_announced(link, deferred); });
    if (deferred.payload.is_remote) rendezvous_->decline(deferred.payload);
  }
  while (!link.backlog.empty()) {
    const bool is_dropped = link.is_lost || link.has_failed;
    if (!is_dropped && (link.stalls != 0 || link.backlog.begin()->first != link.applied)) return;
    DeferredMessage& deferred = link.backlog.begin()->second;
    if (!is_dropped) guard(link, [&] { apply(link, deferred); });
    if (deferred.payload.is_remote) rendezvous_->decline(deferred.payload);
    link.backlog.erase(link.backlog.begin());
  }
}

// A remote payload goes straight into place if it can, and a put's must then await its turn. The
// others are fetched at once, so that they travel while those before them are copied. Whoever takes
// a remote payload over clears it.
void Engine::fetch_announced(Link& link, DeferredMessage& deferred) {
  const Header& header = deferred.header;
  if (link.must_close || (is_work(header.kind) && (link.has_failed || link.is_lost))) return;
  if (header.kind == Kind::kPut && can_lend(locate(local_memory_, header, Access::kStore))) {
    take(link, {header, deferred.payload, nullptr});
    deferred.payload = {};
    return;
  }
  if (header.kind == Kind::kReply) {
    const PendingReply& pending = pending_reply_of(link, header);
    if (can_lend(pending.blocks) && !pending.transfer->is_recalled)
      return fetch_in_place(link, deferred, blocks_for(pending, header), pending.transfer);
  }
  Buffer buffer = buffers_.take(header.bytes());
  OperationInFlight& operation =
      new_operation(link, OperationInFlight::Role::kFetchToBuffer, header);
  operation.copy = std::move(buffer);
  rendezvous_->fetch(std::exchange(deferred.payload, {}), operation.copy.get(), false, operation);
}

void Engine::fetch_in_place(Link& link, DeferredMessage& deferred, const Blocks& dest,
                            const TransferPtr& lender) {
  OperationInFlight& operation =
      new_operation(link, OperationInFlight::Role::kFetchInPlace, deferred.header);
  if (lender != nullptr) (operation.transfer = lender)->loans++;
  operation.writes_gpu = dest.is_on_gpu;
  operation.stalls = lender == nullptr;
  link.stalls += operation.stalls;
  rendezvous_->fetch(std::exchange(deferred.payload, {}), dest.first, dest.is_on_gpu, operation);
}

void Engine::on_fetched(Link& link, OperationInFlight& operation) {
  mark_busy(link);
  if (operation.writes_gpu) local_memory_.flush_rdma_writes();
  if (operation.role == OperationInFlight::Role::kFetchToBuffer) {
    const Payload payload{operation.copy.get(), operation.header.bytes()};
    take(link, {operation.header, payload, std::move(operation.copy)});
  } else if (operation.header.kind == Kind::kReply) {
    land(link, operation.header);
  } else {
    finish_put(link, operation.header);
  }
}

// A request is passed before its reply is sent, so that the reply acknowledges it.
void Engine::apply(Link& link, DeferredMessage& deferred) {
  const Header& header = deferred.header;
  if (header.kind == Kind::kPut) {
    const Blocks dest = locate(local_memory_, header, Access::kStore);
    if (deferred.payload.is_remote) return fetch_in_place(link, deferred, dest, nullptr);
    unpack(dest, deferred.payload.data);
    finish_put(link, header);
  } else if (header.kind == Kind::kGet) {
    const Blocks source = locate(local_memory_, header, Access::kLoad);
    advance(link, header);
    reply(link, header, source, nullptr);
  } else if (header.kind == Kind::kFetch) {
    std::uint64_t old_value = perform(local_memory_, header);
    advance(link, header);
    reply(link, header, {reinterpret_cast<char*>(&old_value), 0, header.word.width}, nullptr);
  } else if (header.kind == Kind::kPull) {
    advance(link, header);
    serve_pull(link, header);
  } else {
    if (header.kind == Kind::kMessage) link.delivered += header.extent();
    require_sense(link.delivered - link.claimed <= kUnclaimedBytes, link);
    advance(link, header);
    if (auto receive = take_oldest(link.receives, header.name))
      return match(link, receive.mapped(), deferred);
    keep(deferred);
    link.unclaimed.emplace(header.name, std::move(deferred));
  }
}

void Engine::advance(Link& link, const Header& header) {
  link.applied += header.extent();
  link.owes_ack |=
      (header.flags & kWantsAck) != 0 || link.applied - link.reported >= kWindowBytes / 4;
  traffic_.finished++;
}

void Engine::finish_put(Link& link, const Header& header) {
  if ((header.flags & kHasAtomic) != 0) perform(local_memory_, header);
  advance(link, header);
}

void Engine::serve_pull(Link& link, const Header& header) {
  const auto offer = link.offers.find(header.name);
  if (offer == link.offers.end()) {
    Header refused = header;
    refused.flags = kIsWithdrawn;
    return reply(link, refused, {}, nullptr);
  }
  const TransferPtr transfer = offer->second;
  const std::size_t size = transfer->local.bytes();
  require_sense(header.offset <= size && header.bytes() <= size - header.offset, link);
  reply(link, header, transfer->local.part(header.offset, header.bytes()), transfer);
  if ((header.flags & kIsLastPull) == 0) return;
  link.offers.erase(offer);
  transfer->unanswered--;
  transfer->check_done();
}

void Engine::receive(int pe, const TransferPtr& transfer) {
  Link& link = link_to(pe);
  if (auto message = take_oldest(link.unclaimed, transfer->header.name)) {
    guard(link, [&] { match(link, transfer, message.mapped()); });
  } else {
    link.receives.emplace(transfer->header.name, transfer);
  }
  tend(link);
}

// A receive that meets an offer goes on as a get from the sender's buffer.
void Engine::match(Link& link, const TransferPtr& receive, const DeferredMessage& message) {
  const Header& header = message.header;
  receive->bytes_sent = header.kind == Kind::kOffer ? header.offset : header.bytes();
  receive->local.width = std::min(receive->local.width, receive->bytes_sent);
  if (header.kind == Kind::kOffer) {
    receive->header.kind = Kind::kPull;
    receive->header.flags = kIsLastPull;
    receive->header.name = header.position;
    return enqueue(link, receive);
  }
  link.claimed += header.extent();
  unpack(receive->local, message.payload.data);
  receive->is_cut = true;
  receive->check_done();
}

PendingReply& Engine::pending_reply_of(Link& link, const Header& reply) {
  const auto found = link.pending_replies.find(reply.position);
  require_sense(found != link.pending_replies.end(), link);
  PendingReply& pending = found->second;
  const std::size_t bytes = reply.bytes();
  require_sense(bytes <= pending.missing && reply.offset <= pending.blocks.bytes() - bytes &&
                    (pending.blocks.count == 1 || bytes == pending.blocks.bytes()),
                link);
  return pending;
}

void Engine::land(Link& link, const Header& reply) {
  PendingReply& pending = pending_reply_of(link, reply);
  traffic_.finished++;
  pending.missing -= reply.bytes();
  if ((reply.flags & kIsWithdrawn) == 0) {
    if (pending.missing != 0) return;
    pending.transfer->unanswered--;
    pending.transfer->check_done();
  }
  link.pending_replies.erase(reply.position);
}

void Engine::unpack(const Blocks& dest, const char* data) {
  const auto width = static_cast<std::ptrdiff_t>(dest.width);
  copy(dest.first, data, {dest.stride, width, dest.width, dest.count}, dest.is_on_gpu);
}

}  // namespace sundog::am
