// What the typed calls of NVSHMEM and OpenSHMEM mean. Each verb takes the arguments of the calls
// that it serves, erases their type, and hands over to a caller: a host thread, a stream, or a
// group of GPU threads. A caller has
//
//   put, get, put_strided, get_strided, put_signal    transfers
//   post, fetch, signal                               one word, without and with its old value
//   test, wait                                        conditions on this PE's variables
//   collective                                        a collective on a team's handle
//   mark                                              what else the standards say of the call
#pragma once

#include "sundog/coll/call.h"
#include "sundog/rma/condition.h"
#include "sundog/rma/transfer.h"

namespace sundog::shmem {

// The handles of the teams that always exist. Their numbers are NVSHMEM's.
enum Predefined : int { kInvalidTeam = -1, kWorld, kShared, kNode, kSameRank, kPredefinedTeams };

// A handle holds a place in the table of teams, and above that how often the place was used before.
constexpr int kMaxTeams = 2048;
SUNDOG_ANYWHERE constexpr int place_of(int handle) { return handle & (kMaxTeams - 1); }

// Whether a transfer's local buffer is free on return, or only after a quiet.
enum Completion : bool { kOnReturn, kOnQuiet };

// Calls that do the same to memory may differ to the standards, and so to the race checker.
enum class Trait : std::uint8_t {
  kPlainAccess,  // a put or a get of one element, which is no atomic
  kOnFloat,
  kOnSignal,
  kNonBlocking,
  kIncludesQuiet,
  kReturnsMatch,    // a wait that returns a value that met its condition
  kReturnsPresent,  // or the variable's present value
};

template <class Caller>
class Verbs : public Caller {
 public:
  using Caller::Caller;

  // Transfers of `count` elements, each of `Width` bytes.

  template <std::size_t Width, Completion When>
  SUNDOG_INLINE void put_n(void* dest, const void* source, std::size_t count, int pe) const {
    this->put(dest, source, rma::bytes_of(count, Width), pe, When);
  }

  template <std::size_t Width, Completion When>
  SUNDOG_INLINE void get_n(void* dest, const void* source, std::size_t count, int pe) const {
    this->get(dest, source, rma::bytes_of(count, Width), pe, When);
  }

  template <std::size_t Width, Completion When>
  SUNDOG_INLINE void put_signal_n(void* dest, const void* source, std::size_t count,
                                  std::uint64_t* signal, std::uint64_t value, int op,
                                  int pe) const {
    this->put_signal(dest, source, rma::bytes_of(count, Width), signal, value, op, pe, When);
  }

  template <std::size_t Width>
  SUNDOG_INLINE void iput(void* dest, const void* source, std::ptrdiff_t dest_stride,
                          std::ptrdiff_t source_stride, std::size_t count, int pe) const {
    ibput<Width>(dest, source, dest_stride, source_stride, 1, count, pe);
  }

  template <std::size_t Width>
  SUNDOG_INLINE void iget(void* dest, const void* source, std::ptrdiff_t dest_stride,
                          std::ptrdiff_t source_stride, std::size_t count, int pe) const {
    ibget<Width>(dest, source, dest_stride, source_stride, 1, count, pe);
  }

  // The same for `count` blocks of `block` elements.

  template <std::size_t Width>
  SUNDOG_INLINE void ibput(void* dest, const void* source, std::ptrdiff_t dest_stride,
                           std::ptrdiff_t source_stride, std::size_t block, std::size_t count,
                           int pe) const {
    this->put_strided(dest, source, strides(Width, dest_stride, source_stride, block, count), pe);
  }

  template <std::size_t Width>
  SUNDOG_INLINE void ibget(void* dest, const void* source, std::ptrdiff_t dest_stride,
                           std::ptrdiff_t source_stride, std::size_t block, std::size_t count,
                           int pe) const {
    this->get_strided(dest, source, strides(Width, dest_stride, source_stride, block, count), pe);
  }

  // Strides and blocks count in elements.
  static SUNDOG_INLINE rma::Strides strides(std::size_t width, std::ptrdiff_t dest,
                                            std::ptrdiff_t source, std::size_t block,
                                            std::size_t count) {
    const auto scale = [&](std::size_t stride) { return std::ptrdiff_t(stride * width); };
    return {scale(dest), scale(source), rma::bytes_of(block, width), count};
  }

  // One element. A put and a get are carried out as an atomic set and fetch.

  template <class T>
  SUNDOG_INLINE void put_one(T* dest, T value, int pe) const {
    this->mark(Trait::kPlainAccess);
    store(dest, value, pe);
  }

  template <class T>
  SUNDOG_INLINE T get_one(const T* source, int pe) const {
    this->mark(Trait::kPlainAccess);
    return load(source, pe);
  }

  template <class T>
  SUNDOG_INLINE void store(T* dest, T value, int pe) const {
    if constexpr (sizeof(T) > 8) {
      this->put(dest, &value, sizeof value, pe, kOnReturn);
    } else {
      this->post({dest, operand_width<T>(), rma::Access::kStore, {}, bits(value)}, pe);
    }
  }

  template <class T>
  SUNDOG_INLINE T load(const T* source, int pe) const {
    if constexpr (sizeof(T) > 8) {
      T value;
      this->get(&value, source, sizeof value, pe, kOnReturn);
      return value;
    } else {
      return arch::bits_as<T>(
          this->fetch({const_cast<T*>(source), operand_width<T>(), rma::Access::kLoad}, pe));
    }
  }

  template <arch::Update Update, class T>
  SUNDOG_INLINE void update(T* dest, T value, int pe) const {
    this->post({dest, operand_width<T>(), rma::Access::kUpdate, Update, bits(value)}, pe);
  }

  template <arch::Update Update, class T>
  SUNDOG_INLINE T fetch_update(T* dest, T value, int pe) const {
    return arch::bits_as<T>(
        this->fetch({dest, operand_width<T>(), rma::Access::kUpdate, Update, bits(value)}, pe));
  }

  template <class T>
  SUNDOG_INLINE void increment(T* dest, int pe) const {
    update<arch::Update::kAdd>(dest, T{1}, pe);
  }

  template <class T>
  SUNDOG_INLINE T fetch_increment(T* dest, int pe) const {
    return fetch_update<arch::Update::kAdd>(dest, T{1}, pe);
  }

  template <class T>
  SUNDOG_INLINE T compare_swap(T* dest, T expected, T value, int pe) const {
    return arch::bits_as<T>(this->fetch({dest, operand_width<T>(), rma::Access::kUpdate,
                                         arch::Update::kCompareSwap, bits(value), bits(expected)},
                                        pe));
  }

  // Waits and tests. `wanted` is one value for all the variables, or an array with one for each.

  template <bool Waits, class T>
  SUNDOG_INLINE std::uint64_t one(const T* variable, int comparison, T wanted) const {
    return look<Waits>(condition(variable, 1, nullptr, comparison, wanted), rma::Quorum::kAll,
                       nullptr);
  }

  template <bool Waits, rma::Quorum Quorum, class T, class Wanted>
  SUNDOG_INLINE std::size_t many(const T* variables, std::size_t count, const int* excluded,
                                 int comparison, Wanted wanted) const {
    return look<Waits>(condition(variables, count, excluded, comparison, wanted), Quorum, nullptr);
  }

  template <bool Waits, class T, class Wanted>
  SUNDOG_INLINE std::size_t some(const T* variables, std::size_t count, std::size_t* indices,
                                 const int* excluded, int comparison, Wanted wanted) const {
    return look<Waits>(condition(variables, count, excluded, comparison, wanted),
                       rma::Quorum::kSome, indices);
  }

  SUNDOG_INLINE std::uint64_t signal_fetch(const std::uint64_t* signal) const {
    this->mark(Trait::kReturnsPresent);
    return one<true>(signal, rma::kGreaterOrEqual, std::uint64_t{0});
  }

  SUNDOG_INLINE std::uint64_t signal_wait(const std::uint64_t* signal, int comparison,
                                          std::uint64_t wanted) const {
    this->mark(Trait::kReturnsMatch);
    return one<true>(signal, comparison, wanted);
  }

  // Collectives. They return 0, since a failure ends the job.

  SUNDOG_INLINE int barrier(int team = kWorld) const {
    this->mark(Trait::kIncludesQuiet);
    return synchronize(team);
  }

  SUNDOG_INLINE int synchronize(int team = kWorld) const {
    return move<coll::Kind::kBarrier, arch::Type::kUint8>(team, nullptr, nullptr, 0);
  }

  template <coll::Kind Kind, arch::Type Type>
  SUNDOG_INLINE int move(int team, void* dest, const void* source, std::size_t count,
                         int root = 0) const {
    this->collective(
        team, {Kind, count, {Type}, coll::Buffer::local(dest), coll::Buffer::local(source), root},
        arch::NoReduction{});
    return 0;
  }

  template <coll::Kind Kind, arch::Type Type, arch::Op Op>
  SUNDOG_INLINE int reduce(int team, void* dest, const void* source, std::size_t count) const {
    this->collective(
        team, {Kind, count, {Type, Op}, coll::Buffer::local(dest), coll::Buffer::local(source)},
        arch::StaticReduction<Type, Op>{});
    return 0;
  }

 private:
  // Also marks the operand's kind.
  template <class T>
  SUNDOG_INLINE std::uint8_t operand_width() const {
    if (std::is_floating_point<T>::value) this->mark(Trait::kOnFloat);
    return sizeof(T);
  }

  template <class T>
  static SUNDOG_INLINE std::uint64_t bits(T value) {
    return arch::bits_as<std::uint64_t>(value);
  }

  template <class T, class Wanted>
  static SUNDOG_INLINE rma::Condition condition(const T* variables, std::size_t count,
                                                const int* excluded, int comparison,
                                                Wanted wanted) {
    if constexpr (std::is_pointer<Wanted>::value) {
      return {variables,  count, sizeof(T), std::is_signed<T>::value,
              comparison, 0,     wanted,    excluded};
    } else {
      return {variables,  count,        sizeof(T), std::is_signed<T>::value,
              comparison, bits(wanted), nullptr,   excluded};
    }
  }

  template <bool Waits>
  SUNDOG_INLINE std::uint64_t look(const rma::Condition& condition, rma::Quorum quorum,
                                   std::size_t* indices) const {
    return Waits ? this->wait(condition, quorum, indices) : this->test(condition, quorum, indices);
  }
};

}  // namespace sundog::shmem
