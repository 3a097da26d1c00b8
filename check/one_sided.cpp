// Puts, gets and atomics, and the calls that order them.
#include <cstring>

#include "check/accesses.h"
#include "check/in_flight_buffers.h"
#include "check/opaque_sync.h"
#include "check/words.h"
#include "shmem/job.h"
#include "sundog/check/calls.h"

namespace sundog::check {
namespace {

// As Manner has it. Signals are for any atomic to read.
std::uint8_t type_of(const Origin& origin, const rma::Atomic& atomic) {
  if (origin.has(shmem::Trait::kOnSignal)) return 0;
  return 2 * atomic.width + (origin.has(shmem::Trait::kOnFloat) ? 1 : 0);
}

// What a symmetric range is on a PE, or null if the library would refuse it.
char* translate(const Origin& origin, const void* address, std::size_t bytes, rma::Access access,
                int pe) try {
  if (origin.job == nullptr || !origin.job->slot_map().has(pe)) return nullptr;
  return origin.job->segment_of(address, bytes, access).in(pe, address);
} catch (const std::exception&) {
  return nullptr;
}

// The blocks at one end of a transfer.
struct End {
  char* first;
  std::ptrdiff_t stride;
};

End near_end(const Transfer& transfer) {
  return transfer.is_put
             ? End{static_cast<char*>(const_cast<void*>(transfer.source)), transfer.strides.source}
             : End{static_cast<char*>(transfer.dest), transfer.strides.dest};
}

// Its first block is null if it is not valid.
End far_end(const Origin& origin, Transfer transfer) {
  const rma::Access access = transfer.is_put ? rma::Access::kStore : rma::Access::kLoad;
  transfer.is_put = !transfer.is_put;
  const auto [first, stride] = near_end(transfer);
  const rma::Strides& strides = transfer.strides;
  char* lowest =
      translate(origin, strides.lowest(first, stride), strides.span(stride), access, transfer.pe);
  return {lowest != nullptr ? lowest - strides.start(stride) : nullptr, stride};
}

template <class Visit>
void for_each_block(End end, const rma::Strides& strides, Visit visit) {
  for (std::size_t i = 0; i < strides.count; i++) {
    visit(end.first + static_cast<std::ptrdiff_t>(i) * end.stride, strides.width);
  }
}

std::optional<rma::Atomic> as_one_store(End far, End near, const rma::Strides& strides) {
  if (strides.count != 1 || strides.width > sizeof(std::uint64_t)) return std::nullopt;
  rma::Atomic store{far.first, static_cast<std::uint8_t>(strides.width), rma::Access::kStore};
  std::memcpy(&store.value, near.first, strides.width);
  return store;
}

// One call's operations on one PE.
class Operation {
 public:
  Operation(Actor& actor, const Origin& origin, int pe)
      : actor_(actor), strand_(actor.strand), origin_(origin), route_{origin.context, pe} {}

  // Returns the put's event.
  Event put(End far, End near, const rma::Strides& strides, shmem::Completion when,
            const std::optional<rma::Atomic>& word) const {
    if (when == shmem::kOnReturn) touch_now(near, strides, /*writes=*/false);
    const Strand::Delivery delivery = strand_.send(route_);
    if (when == shmem::kOnQuiet) defer(near, strides, delivery.event, Access::kReads);
    note_put(route_.pe, delivery, word);
    release_to_opaque_kernels(delivery.carried);
    const Access access(delivery.event, site({Manner::kPut}), Access::kWrites);
    for_each_block(far, strides, [&](const char* block, std::size_t bytes) {
      record(actor_, block, bytes, access, &delivery.carried);
    });
    return delivery.event;
  }

  void get(End near, End far, const rma::Strides& strides, shmem::Completion when) const {
    if (when == shmem::kOnReturn) {
      touch_now(far, strides, /*writes=*/false);
      return touch_now(near, strides, /*writes=*/true);
    }
    const Event event = strand_.request(route_).event;
    if (place_of(far.first)) defer(far, strides, event, Access::kReads);  // or it is a constant
    defer(near, strides, event, Access::kWrites);
  }

  // `data` is the put that it is the signal of, or 0.
  std::uint64_t update(const rma::Atomic& atomic, bool fetches, Event data = 0) const {
    const std::optional<Location> place = place_of(atomic.word);
    if (!place) return rma::perform(arch::Cpu{}, atomic);
    const bool writes = atomic.access != rma::Access::kLoad;
    const Manner manner{Manner::kAtomic, type_of(origin_, atomic), std::uint8_t(origin_.domain)};
    const unsigned here = site(manner);

    HeldWord word(*place, atomic.word, atomic.width);
    if (fetches) word.acquire_all(strand_);
    Strand::Delivery delivery = !fetches ? strand_.send(route_)
                                : origin_.has(shmem::Trait::kNonBlocking)
                                    ? strand_.request(route_)
                                    : strand_.send_and_await(route_);
    if (data != 0) delivery.carried.add(data);
    record(actor_, atomic.word, atomic.width,
           {delivery.event, here, Access::kAtomic | (writes ? Access::kWrites : Access::kReads)},
           &delivery.carried);
    if (!writes) return rma::perform(arch::Cpu{}, atomic);

    release_to_opaque_kernels(delivery.carried);
    arch::fence_release(arch::Cpu::scope);  // the data comes first, as in the library
    const std::uint64_t old = rma::perform(arch::Cpu{}, atomic);
    word.note(change_by(atomic), delivery);
    return old;
  }

  void defer(End end, const rma::Strides& strides, Event event, Access::Flags flags) const {
    const Access access(event, site({Manner::kDeferred}), flags);
    for_each_block(end, strides, [&](const char* block, std::size_t bytes) {
      record_deferred(actor_, block, bytes, access);
    });
  }

  void touch_now(End end, const rma::Strides& strides, bool writes) const {
    for_each_block(end, strides, [&](const char* block, std::size_t bytes) {
      record_now(actor_, block, bytes, writes, origin_.return_address, origin_.call);
    });
  }

 private:
  unsigned site(Manner manner) const {
    return site_for(origin_.return_address, origin_.call, manner, actor_.runner);
  }

  static Word::Change change_by(const rma::Atomic& atomic) {
    if (atomic.access == rma::Access::kStore) return Word::Change::kStore;
    return atomic.update == arch::Update::kAdd ? Word::Change::kAdd : Word::Change::kOtherUpdate;
  }

  Actor& actor_;
  Strand& strand_;
  const Origin& origin_;
  Route route_;
};

rma::Atomic on_target(const Origin& origin, rma::Atomic atomic, int pe) {
  atomic.word = translate(origin, atomic.word, atomic.width, atomic.access, pe);
  return atomic;
}

// Calls use(operation), if the thread is being checked. Otherwise the memory is only to be moved.
template <class Use>
bool operate(const Origin& origin, int pe, Use use) {
  bool is_checked = false;
  with_actor([&](Actor& actor) {
    is_checked = true;
    use(Operation(actor, origin, pe));
  });
  return is_checked;
}

}  // namespace

bool is_valid(const Origin& origin, const Transfer& transfer) try {
  const bool has_signal = transfer.signal.word != nullptr;
  if (has_signal && !is_valid(origin, transfer.signal, transfer.pe)) return false;
  if (transfer.strides.is_empty()) return has_signal;
  if (far_end(origin, transfer).first == nullptr) return false;
  const auto [first, stride] = near_end(transfer);
  origin.job->check_extent(transfer.strides.lowest(first, stride), transfer.strides.span(stride));
  return true;
} catch (const std::exception&) {
  return false;
}

void perform(const Origin& origin, const Transfer& transfer) {
  const rma::Strides& strides = transfer.strides;
  Event data = 0;
  if (!strides.is_empty()) {
    const End near = near_end(transfer);
    const End far = far_end(origin, transfer);
    const auto [to, from] = transfer.is_put ? std::pair(far, near) : std::pair(near, far);
    operate(origin, transfer.pe, [&](const Operation& operation) {
      if (!transfer.is_put) return operation.get(near, far, strides, transfer.when);
      data = operation.put(far, near, strides, transfer.when, as_one_store(far, near, strides));
    });
    strides.count == 1 ? rma::transfer(arch::Cpu{}, to.first, from.first, strides.width)
                       : rma::transfer_strided(arch::Cpu{}, to.first, from.first, strides);
  }
  if (transfer.signal.word == nullptr) return;
  const rma::Atomic signal = on_target(origin, transfer.signal, transfer.pe);
  const auto send = [&](const Operation& operation) { operation.update(signal, false, data); };
  if (!operate(origin, transfer.pe, send)) rma::release_signal(arch::Cpu{}, signal);
}

bool is_valid(const Origin& origin, const rma::Atomic& atomic, int pe) {
  return arch::address_of(atomic.word) % atomic.width == 0 &&
         on_target(origin, atomic, pe).word != nullptr;
}

std::uint64_t perform(const Origin& origin, const rma::Atomic& atomic, int pe, bool fetches) {
  const rma::Atomic mapped = on_target(origin, atomic, pe);
  std::optional<std::uint64_t> old;
  operate(origin, pe, [&](const Operation& operation) {
    const End far{static_cast<char*>(mapped.word), 0};
    const rma::Strides one{0, 0, atomic.width, 1};
    if (!origin.has(shmem::Trait::kPlainAccess)) {
      old = operation.update(mapped, fetches);
    } else if (fetches) {
      operation.touch_now(far, one, /*writes=*/false);
    } else {
      operation.put(far, {}, one, shmem::kOnReturn, mapped);  // its source is no memory
    }
  });
  return old ? *old : rma::perform(arch::Cpu{}, mapped);
}

void note_in_flight(const Origin& origin, void* result, std::size_t bytes) {
  with_actor([&](Actor& actor) {
    const int pe = session().pe();
    Operation(actor, origin, pe)
        .defer({static_cast<char*>(result), 0}, {0, 0, bytes, 1},
               actor.strand.request({origin.context, pe}).event, Access::kWrites);
  });
}

void fence(const Origin& origin) {
  with_actor([&](Actor& actor) { actor.strand.fence(origin.context); });
}

void quiet(const Origin& origin) {
  with_actor([&](Actor& actor) {
    actor.strand.quiet(origin.context);
    end_in_flight_known_to(actor.strand);
  });
}

}  // namespace sundog::check
