// A caller, as shmem/verbs.h describes one, under the race checker. The caller beneath it also has
//
//   origin()         the call, for the checker
//   in_turn(work)    does the work once for all who make the call: now, or in its stream's order
//   is_queued()      whether that is later
//   catch_up()       waits until it is not
//   is_usable()      false if the call is bound to fail, whatever its arguments
#pragma once

#include "sundog/check/calls.h"

namespace sundog::check {

template <class Caller>
class Watched : public Caller {
 public:
  using Caller::Caller;

  void mark(shmem::Trait trait) const { traits_ |= 1U << static_cast<int>(trait); }

  void put(void* dest, const void* source, std::size_t bytes, int pe,
           shmem::Completion when) const {
    if (!transfer({true, dest, source, {0, 0, bytes, 1}, pe, when})) {
      Caller::put(dest, source, bytes, pe, when);
    }
  }

  void get(void* dest, const void* source, std::size_t bytes, int pe,
           shmem::Completion when) const {
    if (!transfer({false, dest, source, {0, 0, bytes, 1}, pe, when})) {
      Caller::get(dest, source, bytes, pe, when);
    }
  }

  void put_strided(void* dest, const void* source, const rma::Strides& strides, int pe) const {
    if (!transfer({true, dest, source, strides, pe, shmem::kOnReturn})) {
      Caller::put_strided(dest, source, strides, pe);
    }
  }

  void get_strided(void* dest, const void* source, const rma::Strides& strides, int pe) const {
    if (!transfer({false, dest, source, strides, pe, shmem::kOnReturn})) {
      Caller::get_strided(dest, source, strides, pe);
    }
  }

  void put_signal(void* dest, const void* source, std::size_t bytes, std::uint64_t* word,
                  std::uint64_t value, int op, int pe, shmem::Completion when) const {
    mark(shmem::Trait::kOnSignal);
    if (!is_signal(word, op) ||
        !transfer({true, dest, source, {0, 0, bytes, 1}, pe, when, signal_of(word, value, op)})) {
      Caller::put_signal(dest, source, bytes, word, value, op, pe, when);
    }
  }

  void signal(std::uint64_t* word, std::uint64_t value, int op, int pe) const {
    mark(shmem::Trait::kOnSignal);
    is_signal(word, op) ? post(signal_of(word, value, op), pe)
                        : Caller::signal(word, value, op, pe);
  }

  void post(const rma::Atomic& atomic, int pe) const {
    if (!this->is_usable() || !is_valid(this->origin(), atomic, pe))
      return Caller::post(atomic, pe);
    tell([=](const Origin& origin) { perform(origin, atomic, pe, /*fetches=*/false); });
  }

  std::uint64_t fetch(const rma::Atomic& atomic, int pe) const {
    if (!this->is_usable() || !is_valid(this->origin(), atomic, pe))
      return Caller::fetch(atomic, pe);
    this->catch_up();
    return perform(this->origin(), atomic, pe, /*fetches=*/true);
  }

  std::uint64_t test(const rma::Condition& condition, rma::Quorum quorum,
                     std::size_t* indices) const {
    const std::uint64_t result = (Unseen(), Caller::test(condition, quorum, indices));
    return conclude(this->origin(), {condition, quorum, indices, /*waits=*/false, result});
  }

  std::uint64_t wait(const rma::Condition& condition, rma::Quorum quorum,
                     std::size_t* indices) const {
    const std::uint64_t result = (Unseen(), Caller::wait(condition, quorum, indices));
    const Look look{condition, quorum, indices, /*waits=*/true, result};
    if (!this->is_queued()) return conclude(this->origin(), look);
    tell([=](const Origin& origin) { conclude(origin, look); });
    return result;
  }

  void fence() const {
    (Unseen(), Caller::fence());
    tell(check::fence);
  }

  void quiet() const {
    (Unseen(), Caller::quiet());
    tell(check::quiet);
  }

  template <class KnownReduction>
  void collective(int team, const coll::Call& call, KnownReduction reduction) const {
    observe(meeting_for(this->origin(), team, call),
            [&] { Caller::collective(team, call, reduction); });
  }

 protected:
  Origin origin() const {
    Origin marked = Caller::origin();
    marked.traits = traits_;
    return marked;
  }

  template <class Meet>
  void observe(const Meeting& collective, Meet meet) const {
    tell([=](const Origin& origin) { enter(origin, collective); });
    (Unseen(), meet());
    tell([=](const Origin& origin) { leave(origin, collective); });
  }

 private:
  template <class Work>
  void tell(Work work) const {
    this->in_turn([work, origin = this->origin()] { work(origin); });
  }

  bool transfer(const Transfer& transfer) const {
    if (!this->is_usable() || !is_valid(this->origin(), transfer)) return false;
    tell([=](const Origin& origin) { perform(origin, transfer); });
    return true;
  }

  static bool is_signal(const std::uint64_t* word, int op) {
    return word != nullptr && (op == rma::kSignalSet || op == rma::kSignalAdd);
  }

  static rma::Atomic signal_of(std::uint64_t* word, std::uint64_t value, int op) {
    return {word, sizeof value, op == rma::kSignalSet ? rma::Access::kStore : rma::Access::kUpdate,
            arch::Update::kAdd, value};
  }

  mutable unsigned traits_ = 0;
};

}  // namespace sundog::check
