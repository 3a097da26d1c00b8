// From messages to their effects.
#include <cstring>

#include "ucx/engine.h"
#include "ucx/places.h"

namespace sundog::ucx {
namespace {

using rma::Access;

void require_sense(bool makes_sense, const Link& link) {
  if (makes_sense) return;
  fail(Cause::kPeer,
       "PE {} sent a message that makes no sense; run the same build of Sundog on every host",
       link.pe);
}

// Where a reply, or this part of it, belongs.
Blocks blocks_for(const Landing& landing, const Header& reply) {
  const Blocks& whole = landing.blocks;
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

// Deals with a message now if it can, straight from UCX's buffer.
void Engine::take(Link& link, Arrival arrival) {
  const Header& header = arrival.header;
  if (is_work(header.kind) && link.has_failed) return;
  if (is_in_stream(header.kind)) {
    if (link.is_lost) return;
    require_sense(
        header.position - link.applied < kWindowBytes && !link.backlog.contains(header.position),
        link);
    if (header.position == link.applied && link.stalls == 0 && link.endpoint != nullptr &&
        !arrival.payload.is_remote) {
      return apply(link, arrival);
    }
    keep(arrival);
    link.backlog.emplace(header.position, std::move(arrival));
    return;
  }

  if (header.kind == Kind::kReply) {
    const Landing& landing = landing_of(link, header);
    if (header.bytes() != 0 && !landing.transfer->is_recalled)
      unpack(blocks_for(landing, header), arrival.payload.data);
    land(link, header);
  } else if (header.kind == Kind::kAck) {
    traffic_.finished++;
  } else if (header.kind == Kind::kNotice) {
    news_.emplace_back(
        [this, pe = link.pe, text = std::string(arrival.payload.data, header.bytes())] {
          owner_.on_notice(pe, text);
        });
  } else if (header.kind == Kind::kPing) {
    if (!link.owed_answer) link.owed_answer = Kind::kPong;
  } else if (header.kind != Kind::kPong) {
    if (header.kind == Kind::kGoodbye) link.owed_answer = Kind::kFarewell;
    lose(link, Network::Loss::kLeft, "it has left");
  }
}

void Engine::keep(Arrival& arrival) {
  Payload& payload = arrival.payload;
  if (payload.is_remote || arrival.copy != nullptr || payload.bytes == 0) return;
  arrival.copy = buffers_.take(payload.bytes);
  payload.data = static_cast<char*>(std::memcpy(arrival.copy.get(), payload.data, payload.bytes));
}

void Engine::work_off(Link& link) {
  for (Arrival& arrival : std::exchange(link.announced, {})) {
    guard(link, [&] { fetch_announced(link, arrival); });
    if (arrival.payload.is_remote) worker_.decline(arrival.payload);
  }
  while (!link.backlog.empty()) {
    const bool is_dropped = link.is_lost || link.has_failed;
    if (!is_dropped && (link.stalls != 0 || link.backlog.begin()->first != link.applied)) return;
    Arrival& arrival = link.backlog.begin()->second;
    if (!is_dropped) guard(link, [&] { apply(link, arrival); });
    if (arrival.payload.is_remote) worker_.decline(arrival.payload);
    link.backlog.erase(link.backlog.begin());
  }
}

// A remote payload goes straight into place if it can, and a put's must then await its turn. The
// others are fetched at once, so that they travel while those before them are copied. Whoever takes
// a remote payload over clears it.
void Engine::fetch_announced(Link& link, Arrival& arrival) {
  const Header& header = arrival.header;
  if (link.must_close || (is_work(header.kind) && (link.has_failed || link.is_lost))) return;
  if (header.kind == Kind::kPut && can_lend(locate(owner_, header, Access::kStore))) {
    take(link, {header, arrival.payload, nullptr});
    arrival.payload = {};
    return;
  }
  if (header.kind == Kind::kReply) {
    const Landing& landing = landing_of(link, header);
    if (can_lend(landing.blocks) && !landing.transfer->is_recalled)
      return fetch_in_place(link, arrival, blocks_for(landing, header), landing.transfer);
  }
  Buffer buffer = buffers_.take(header.bytes());
  Parcel& parcel = new_parcel(link, Parcel::Role::kFetchToBuffer, header);
  parcel.copy = std::move(buffer);
  worker_.fetch(std::exchange(arrival.payload, {}), parcel.copy.get(), false, parcel);
}

void Engine::fetch_in_place(Link& link, Arrival& arrival, const Blocks& dest,
                            const TransferPtr& lender) {
  Parcel& parcel = new_parcel(link, Parcel::Role::kFetchInPlace, arrival.header);
  if (lender != nullptr) (parcel.loan = lender)->loans++;
  parcel.stalls = lender == nullptr;
  link.stalls += parcel.stalls;
  worker_.fetch(std::exchange(arrival.payload, {}), dest.first, dest.is_on_gpu, parcel);
}

void Engine::on_fetched(Link& link, Parcel& parcel) {
  mark_busy(link);
  if (parcel.role == Parcel::Role::kFetchToBuffer) {
    const Payload payload{parcel.copy.get(), parcel.header.bytes()};
    take(link, {parcel.header, payload, std::move(parcel.copy)});
  } else if (parcel.header.kind == Kind::kReply) {
    land(link, parcel.header);
  } else {
    finish_put(link, parcel.header);
  }
}

// A request is passed before its reply is sent, so that the reply acknowledges it.
void Engine::apply(Link& link, Arrival& arrival) {
  const Header& header = arrival.header;
  if (header.kind == Kind::kPut) {
    const Blocks dest = locate(owner_, header, Access::kStore);
    if (arrival.payload.is_remote) return fetch_in_place(link, arrival, dest, nullptr);
    unpack(dest, arrival.payload.data);
    finish_put(link, header);
  } else if (header.kind == Kind::kGet) {
    const Blocks source = locate(owner_, header, Access::kLoad);
    advance(link, header);
    reply(link, header, source, nullptr);
  } else if (header.kind == Kind::kFetch) {
    std::uint64_t old_value = perform(owner_, header);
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
      return match(link, receive.mapped(), arrival);
    keep(arrival);
    link.unclaimed.emplace(header.name, std::move(arrival));
  }
}

void Engine::advance(Link& link, const Header& header) {
  link.applied += header.extent();
  link.owes_ack |=
      (header.flags & kWantsAck) != 0 || link.applied - link.reported >= kWindowBytes / 4;
  traffic_.finished++;
}

void Engine::finish_put(Link& link, const Header& header) {
  if ((header.flags & kHasAtomic) != 0) perform(owner_, header);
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
void Engine::match(Link& link, const TransferPtr& receive, const Arrival& message) {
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

Landing& Engine::landing_of(Link& link, const Header& reply) {
  const auto found = link.landings.find(reply.position);
  require_sense(found != link.landings.end(), link);
  Landing& landing = found->second;
  const std::size_t bytes = reply.bytes();
  require_sense(bytes <= landing.missing && reply.offset <= landing.blocks.bytes() - bytes &&
                    (landing.blocks.count == 1 || bytes == landing.blocks.bytes()),
                link);
  return landing;
}

void Engine::land(Link& link, const Header& reply) {
  Landing& landing = landing_of(link, reply);
  traffic_.finished++;
  landing.missing -= reply.bytes();
  if ((reply.flags & kIsWithdrawn) == 0) {
    if (landing.missing != 0) return;
    landing.transfer->unanswered--;
    landing.transfer->check_done();
  }
  link.landings.erase(reply.position);
}

void Engine::unpack(const Blocks& dest, const char* data) {
  const auto width = static_cast<std::ptrdiff_t>(dest.width);
  copy(dest.first, data, {dest.stride, width, dest.width, dest.count}, dest.is_on_gpu);
}

}  // namespace sundog::ucx
