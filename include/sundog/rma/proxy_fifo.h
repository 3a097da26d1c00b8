// How kernels reach the PEs that they cannot map: a FIFO of requests in host memory, which the
// network's thread serves in order. It is slow beside a store, so none of it is inlined.
#pragma once

#include "sundog/rma/transfer.h"

namespace sundog::rma {

struct Request {
  enum Kind : std::uint8_t { kPut, kGet, kPost, kFetch, kQuiet, kCollective };
  static constexpr unsigned kPayload = 384;

  // A ticket names a slot and a lap. The slot's state is the lap's first ticket plus one of these.
  // Whoever reads the request or its answer last frees the slot for the next lap.
  enum Phase : std::uint32_t { kFree, kFilled, kAnswered };
  std::uint32_t state;

  Kind kind;
  bool is_awaited;
  int pe;
  std::uint64_t target;  // a packed RemoteAddress
  char* buffer;          // or null for the payload
  Strides strides;
  Atomic atomic;
  alignas(128) char payload[kPayload];
};

// It lies in GPU memory, where a ticket is quick to take.
struct ProxyFifo {
  static constexpr std::uint32_t kSlots = 1024;

  Request* slots;
  arch::DeviceStatus* device_status;
  std::uint32_t tickets;
  std::uint32_t admitted;  // the tickets that no longer wait for their slots

  static SUNDOG_INLINE std::uint32_t lap_of(std::uint32_t ticket) { return ticket & ~(kSlots - 1); }
};

#ifdef __CUDACC__

// A thread that waits for a free slot. The host knows why the FIFO is full, so this files no
// report, and a kernel that only stores needs no registers for one.
struct Queuer {
  struct Backoff {
    SUNDOG_INLINE void pause(const Queuer& /*queuer*/, int /*pe*/) {
#ifdef SUNDOG_CPU_TARGET
      cpu_cuda::await_host(++polls);
#endif
    }
    unsigned polls = 0;
  };
};

// One thread's hold on a slot.
class Ticket {
 public:
  // Waits while the FIFO is full.
  SUNDOG_INLINE Ticket(ProxyFifo* fifo, const char* call, Request::Kind kind, int pe)
      : fifo_(fifo), call_(call), pe_(pe), serves_inbox_(kind != Request::kCollective) {
    const std::uint32_t ticket =
        arch::fetch_update(&fifo->tickets, arch::Update::kAdd, 1U, 0U, arch::Scope::kGpu);
    arch::wait(Queuer{}, pe, [&] {
      const std::uint32_t admitted = arch::load_relaxed(&fifo->admitted, arch::Scope::kGpu);
      return static_cast<std::int32_t>(ticket - admitted) < kPollers;
    });
    bool is_free = false;
    arch::wait(Queuer{}, pe, [&] {
      // Worked out anew, so that the wait keeps only the ticket in a register.
      request_ = fifo->slots + ticket % ProxyFifo::kSlots;
      lap_ = ProxyFifo::lap_of(ticket);
      return (is_free = has_reached(Request::kFree)) || arch::is_aborted(fifo->device_status);
    });
    arch::fetch_update(&fifo->admitted, arch::Update::kAdd, 1U, 0U, arch::Scope::kGpu);
    if (!is_free) arch::give_up(fifo->device_status);
    request_->kind = kind;
    request_->pe = pe;
  }

  SUNDOG_INLINE Request* operator->() const { return request_; }

  // The release also covers the buffer, which the host will have the GPU copy. An awaited request
  // must then be freed.
  SUNDOG_INLINE void submit(bool is_awaited) const {
    request_->is_awaited = is_awaited;
    arch::store_release<std::uint32_t>(&request_->state, lap_ + Request::kFilled, kScope);
    if (!is_awaited) return;
    arch::wait(arch::group_of<arch::Thread>({fifo_->device_status, call_, kScope}), pe_,
               [&] { return has_reached(Request::kAnswered); });
  }
  SUNDOG_INLINE void free() const {
    arch::store_release(&request_->state, lap_ + ProxyFifo::kSlots, kScope);
  }

 private:
  static constexpr arch::Scope kScope = arch::Scope::kSystem;
  // The tickets that may poll host memory for their slots. A whole GPU of threads that did so would
  // saturate the bus.
  static constexpr std::int32_t kPollers = 256;

  // The thread that serves the FIFO also serves the network, and may be waiting for the inbox.
  SUNDOG_INLINE bool has_reached(Request::Phase phase) const {
    if (arch::load_acquire(&request_->state, kScope) == lap_ + phase) return true;
    if (serves_inbox_) arch::serve_inbox(fifo_->device_status);
    return false;
  }

  const ProxyFifo* fifo_;
  const char* call_;
  int pe_;
  bool serves_inbox_;  // a collective has no registers to spare for that
  Request* request_;
  std::uint32_t lap_;
};

// These take scalars, as a struct would cost every calling kernel a stack. They are templates only
// so that a unit compiles none that it does not use.

struct AtomicForm {
  std::uint8_t width;
  Access access;
  arch::Update update;
};

template <bool Fetches>
static SUNDOG_APART std::uint64_t request_atomic(ProxyFifo* fifo, const char* call, int pe,
                                                 std::uint64_t target, std::uint32_t packed_form,
                                                 std::uint64_t value, std::uint64_t expected) {
  const auto form = arch::bits_as<AtomicForm>(packed_form);
  const Ticket ticket(fifo, call, Fetches ? Request::kFetch : Request::kPost, pe);
  ticket->target = target;
  ticket->atomic = {nullptr, form.width, form.access, form.update, value, Fetches ? expected : 0};
  ticket.submit(Fetches);
  if (!Fetches) return 0;
  const std::uint64_t old = ticket->atomic.value;
  ticket.free();
  return old;
}

// The host copies to or from the buffer itself, so it must be able to name it.
template <class = void>
static SUNDOG_APART void request_by_address(ProxyFifo* fifo, const char* call, Request::Kind kind,
                                            bool is_awaited, int pe, std::uint64_t target,
                                            char* buffer, std::ptrdiff_t dest_stride,
                                            std::ptrdiff_t source_stride, std::size_t width,
                                            std::size_t count) {
  const Ticket ticket(fifo, call, kind, pe);
  ticket->target = target;
  ticket->buffer = buffer;
  ticket->strides = {dest_stride, source_stride, width, count};
  ticket.submit(is_awaited);
  if (is_awaited) ticket.free();
}

// The bytes travel in the slots, so the buffer may be in shared memory or on the stack.
template <class = void>
static SUNDOG_APART void request_by_payload(ProxyFifo* fifo, const char* call, Request::Kind kind,
                                            int pe, std::uint64_t target, char* buffer,
                                            std::size_t bytes) {
  SUNDOG_NO_UNROLL
  for (std::size_t at = 0; at < bytes; at += Request::kPayload) {
    const unsigned length = arch::lesser<std::size_t>(Request::kPayload, bytes - at);
    const Ticket ticket(fifo, call, kind, pe);
    ticket->target = target + at;
    ticket->buffer = nullptr;
    ticket->strides = {0, 0, length, 1};
    if (kind == Request::kGet) ticket.submit(true);
    char* const to = kind == Request::kGet ? buffer + at : ticket->payload;
    const char* const from = kind == Request::kGet ? ticket->payload : buffer + at;
    SUNDOG_NO_UNROLL
    for (unsigned i = 0; i < length; i++) to[i] = from[i];
    kind == Request::kGet ? ticket.free() : ticket.submit(false);
  }
}

// A quiet, which is awaited, or the doorbell of a proxy mailbox.
template <Request::Kind K>
static SUNDOG_APART void request_without_data(ProxyFifo* fifo, const char* call, int pe,
                                              void* mailbox) {
  const Ticket ticket(fifo, call, K, pe);
  ticket->buffer = static_cast<char*>(mailbox);
  ticket.submit(K == Request::kQuiet);
  if (K == Request::kQuiet) ticket.free();
}

// Returns once all earlier requests are complete at their targets.
SUNDOG_INLINE void request_quiet(ProxyFifo* fifo, const char* call) {
  request_without_data<Request::kQuiet>(fifo, call, arch::kAnyPe, nullptr);
}

// A compare-and-swap must fetch.
template <bool Fetches>
SUNDOG_INLINE std::uint64_t request(ProxyFifo* fifo, const char* call, int pe, std::uint64_t target,
                                    const Atomic& atomic) {
  const AtomicForm form{atomic.width, atomic.access, atomic.update};
  return request_atomic<Fetches>(fifo, call, pe, target, arch::bits_as<std::uint32_t>(form),
                                 atomic.value, atomic.expected);
}

// A put or a get by a whole group. Unless it is awaited, the buffer is in use until a quiet.
template <class Group>
SUNDOG_INLINE void request(const Group& group, ProxyFifo* fifo, Request::Kind kind, bool is_awaited,
                           int pe, std::uint64_t target, const void* own, const Strides& strides) {
  constexpr std::size_t kQuickerInASlot = 64;
  char* buffer = static_cast<char*>(const_cast<void*>(own));
  group.sync();
  if (group.rank() == 0) {
    if (arch::is_global(buffer) && (strides.count > 1 || strides.width > kQuickerInASlot)) {
      request_by_address(fifo, group.call, kind, is_awaited, pe, target, buffer, strides.dest,
                         strides.source, strides.width, strides.count);
    } else {
      SUNDOG_NO_UNROLL
      for (std::size_t block = 0; block < strides.count; block++) {
        request_by_payload(fifo, group.call, kind, pe, target, buffer, strides.width);
        target += kind == Request::kPut ? strides.dest : strides.source;
        buffer += kind == Request::kPut ? strides.source : strides.dest;
      }
    }
  }
  group.sync();
}

#endif

}  // namespace sundog::rma
