// From transfers to messages.
#include <cstring>

#include "net/am/engine.h"

namespace sundog::am {
namespace {

// To copy this much is cheaper than to wait until the worker is done with the caller's buffer.
constexpr std::size_t kLongestCopy = 8 << 10;
// A longer message is worth a round trip, if it can then go straight into place.
constexpr std::size_t kLongestUnaskedWithRendezvous = 16 << 10;

Header header_of(Kind kind, std::size_t bytes) {
  Header header{};
  header.kind = kind;
  header.width = static_cast<std::uint32_t>(bytes);
  header.count = 1;
  return header;
}

}  // namespace

void Engine::start(int pe, const TransferPtr& transfer) {
  Link& link = link_to(pe);
  const bool is_one_sided = transfer->header.kind <= Kind::kFetch;
  if (is_one_sided && !std::exchange(link.is_dirty, true)) dirty_.push_back(&link);
  enqueue(link, transfer);
  tend(link);
}

// A transfer counts as in flight while it is queued, besides each of its messages.
void Engine::enqueue(Link& link, const TransferPtr& transfer) {
  traffic_.sent++;
  link.queue.push_back(transfer);
}

std::vector<std::pair<int, TransferPtr>> Engine::flush() {
  std::erase_if(dirty_, [](Link* link) {
    link->is_dirty = !link->queue.empty() || link->settled() < link->one_sided_end;
    return !link->is_dirty;
  });
  std::vector<std::pair<int, TransferPtr>> flushes;
  for (Link* link : dirty_) {
    const TransferPtr& flush = flushes.emplace_back(link->pe, std::make_shared<Transfer>()).second;
    flush->is_flush = true;
    enqueue(*link, flush);
    tend(*link);
  }
  return flushes;
}

void Engine::notify(int pe, std::string_view notice) {
  Link& link = link_to(pe);
  tend(link);
  // These limits are beyond what the stream alone can reach.
  if (link.is_lost || copied_bytes_ > 2 * kMostCopiedBytes ||
      link.operations > static_cast<int>(2 * kWindowBytes / kOverheadBytes)) {
    return;
  }
  send(link, header_of(Kind::kNotice, notice.size()),
       {const_cast<char*>(notice.data()), 0, notice.size()}, nullptr);
}

void Engine::pump(Link& link) {
  while (!link.queue.empty() && !link.is_lost && !link.has_failed &&
         link.issued - link.settled() < kWindowBytes && copied_bytes_ < kMostCopiedBytes) {
    const TransferPtr& transfer = link.queue.front();
    if (transfer->is_flush) {
      cut_flush(link, transfer);
    } else if (transfer->header.kind == Kind::kMessage) {
      cut_message(link, transfer);
    } else {
      cut_piece(link, transfer);
    }
    if (!transfer->is_cut) continue;
    if (!transfer->is_flush) transfer->check_done();
    link.queue.pop_front();
    traffic_.finished++;
  }
}

// A piece is some whole blocks, or else a part of one.
void Engine::cut_piece(Link& link, const TransferPtr& transfer) {
  Header header = transfer->header;
  Blocks piece = transfer->local;
  if (piece.bytes() != 0) {
    const auto block = static_cast<std::ptrdiff_t>(transfer->cut / piece.width);
    const std::size_t within = transfer->cut % piece.width;
    piece.first += block * piece.stride + within;
    header.offset += block * header.stride + within;
    piece.count = std::clamp<std::size_t>(kPieceBytes / piece.width, 1, piece.count - block);
    const std::size_t longest = has_reply(header.kind) ? kLongPieceBytes : piece_bytes(piece);
    piece.width = std::min(piece.width - within, longest);
  }
  header.width = static_cast<std::uint32_t>(piece.width);
  header.count = static_cast<std::uint32_t>(piece.count);

  const bool is_last = transfer->cut + piece.bytes() == transfer->local.bytes();
  if (!is_last) header.flags &= ~(kHasAtomic | kIsLastPull);
  if (has_reply(header.kind)) {
    link.pending_replies[link.issued] = {transfer, piece, piece.bytes()};
    transfer->unanswered++;
    issue(link, header, {}, nullptr);
  } else {
    // A quiet that comes as expected then needs no message of its own.
    if (is_last && link.puts_since_flush++ == 0 && link.flushes_each_put) header.flags |= kWantsAck;
    issue(link, header, piece, transfer);
  }
  if (header.kind != Kind::kPull) link.one_sided_end = link.issued;
  transfer->cut += piece.bytes();
  transfer->is_cut = is_last;
}

void Engine::cut_message(Link& link, const TransferPtr& transfer) {
  const std::size_t bytes = transfer->local.bytes();
  const std::size_t longest = rendezvous_ != nullptr ? kLongestUnaskedWithRendezvous : kPieceBytes;
  const std::size_t credit = kUnclaimedBytes - (link.credit_spent - link.credit_returned);
  const bool goes_unasked = bytes <= longest && bytes + kOverheadBytes <= credit;

  Header header = goes_unasked ? header_of(Kind::kMessage, bytes) : header_of(Kind::kOffer, 0);
  header.name = transfer->header.name;
  if (goes_unasked) {
    link.credit_spent += header.extent();
    issue(link, header, transfer->local, transfer);
  } else {
    header.offset = bytes;
    link.offers[link.issued] = transfer;
    transfer->unanswered++;
    issue(link, header, {}, nullptr);
  }
  transfer->is_cut = true;
}

void Engine::cut_flush(Link& link, const TransferPtr& transfer) {
  link.flushes_each_put = std::exchange(link.puts_since_flush, 0) == 1;
  if (std::max(link.asked, link.acknowledged) < link.one_sided_end) ask_for_ack(link);
  link.flushes.emplace(link.one_sided_end, transfer);
  transfer->is_cut = true;
}

void Engine::ask_for_ack(Link& link) {
  Header header = header_of(Kind::kPut, 0);
  header.flags = kWantsAck;
  issue(link, header, {}, nullptr);
}

// Adds a message to the stream.
void Engine::issue(Link& link, Header header, const Blocks& data, const TransferPtr& lender) {
  header.position = link.issued;
  send(link, header, data, lender);
  link.issued += header.extent();
  if (has_reply(header.kind) || (header.flags & kWantsAck) != 0) link.asked = link.issued;
}

// With no lender the data lies at a place, which later operations must leave alone until it has
// gone.
void Engine::reply(Link& link, const Header& request, const Blocks& data,
                   const TransferPtr& lender) {
  std::size_t at = 0;
  do {
    const Blocks part =
        data.count > 1 ? data : data.part(at, std::min(data.width - at, piece_bytes(data)));
    Header header = header_of(Kind::kReply, part.bytes());
    header.flags = request.flags & kIsWithdrawn;
    header.position = request.position;
    header.offset = at;
    send(link, header, part, lender, /*stalls=*/lender == nullptr);
    at += part.bytes();
  } while (at < data.bytes());
}

// The worker gets the data where it lies only if something keeps it there: a lender, or a stall.
void Engine::send(Link& link, const Header& header, const Blocks& data, const TransferPtr& lender,
                  bool stalls) {
  const std::size_t bytes = data.bytes();
  const bool lends = (lender != nullptr || stalls) && bytes > kLongestCopy && can_lend(data);
  Buffer packed = buffers_.take(lends ? 0 : bytes);
  if (packed != nullptr) {
    const auto width = static_cast<std::ptrdiff_t>(data.width);
    copy(packed.get(), data.first, {width, data.stride, data.width, data.count}, data.is_on_gpu);
  }

  OperationInFlight& operation = new_operation(link, OperationInFlight::Role::kSend, header);
  operation.copy = std::move(packed);
  operation.copy_bytes = (lends ? 0 : bytes) + kOverheadBytes;
  copied_bytes_ += operation.copy_bytes;
  if (lends && lender != nullptr) (operation.transfer = lender)->loans++;
  operation.stalls = lends && stalls;
  link.stalls += operation.stalls;

  operation.header.token = options_.token;
  operation.header.sender = options_.pe;
  operation.header.applied = link.reported = link.applied;
  operation.header.claimed = link.claimed;
  if (link.has_failed) operation.header.flags |= kRefuses;
  link.owes_ack = false;
  traffic_.sent += is_work(header.kind);
  worker_->send(link, operation.header, lends ? data.first : operation.copy.get(), bytes,
                lends && data.is_on_gpu, operation);
}

void Engine::send(Link& link, Kind kind) { send(link, header_of(kind, 0), {}, nullptr); }

bool Engine::can_lend(const Blocks& blocks) const {
  return blocks.count == 1 &&
         (!blocks.is_on_gpu || (rendezvous_ != nullptr && rendezvous_->reaches_gpu() &&
                                local_memory_.is_open_to_rdma(blocks.first)));
}

std::size_t Engine::piece_bytes(const Blocks& blocks) const {
  return rendezvous_ != nullptr && can_lend(blocks) ? kLongPieceBytes : kPieceBytes;
}

void Engine::copy(void* dest, const void* source, const rma::Strides& strides, bool involves_gpu) {
  if (strides.is_empty()) return;
  if (involves_gpu) return local_memory_.copy_with_gpu(dest, source, strides);
  // Not rma::transfer_strided, which would go byte by byte, as a worker's buffers are not aligned.
  for (std::ptrdiff_t i = 0; i < static_cast<std::ptrdiff_t>(strides.count); i++) {
    std::memcpy(static_cast<char*>(dest) + i * strides.dest,
                static_cast<const char*>(source) + i * strides.source, strides.width);
  }
}

}  // namespace sundog::am
