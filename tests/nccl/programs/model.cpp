#include "model.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace checks {
namespace {

using Bits = std::uint64_t;

// Data repeats, so that it is cheap to make. No tile, slice or packet is a multiple of this prime.
constexpr std::size_t kPeriod = 251;
constexpr std::size_t kGuard = 256;

struct Format {
  int bits;
  bool is_signed;
  int fraction_bits;  // 0 for an integer
};

Format format_of(ncclDataType_t type) {
  constexpr std::array<Format, ncclNumTypes> kFormats{
      Format{8, true, 0}, {8, false, 0},  {32, true, 0},  {32, false, 0},
      {64, true, 0},      {64, false, 0}, {16, true, 10}, {32, true, 23},
      {64, true, 52},     {16, true, 7},  {8, true, 3},   {8, true, 2}};
  return kFormats.at(type);
}

Bits mix(Bits a, Bits b) {
  const Bits mixed = (a * 31 + b + 1) * 0x9e37'79b9'7f4a'7c15;
  return (mixed ^ mixed >> 29) * 0xbf58'476d'1ce4'e5b9 ^ mixed >> 32;
}

// Floats here are whole numbers that the format holds exactly.
Bits encode(const Format& format, std::int64_t value) {
  if (format.fraction_bits == 0 || value == 0) return value;
  const Bits size = std::abs(value);
  const int exponent = static_cast<int>(std::bit_width(size)) - 1;
  const Bits bias = (Bits{1} << (format.bits - format.fraction_bits - 2)) - 1;
  const auto fraction = static_cast<Bits>(std::ldexp(size, format.fraction_bits - exponent));
  return Bits{value < 0} << (format.bits - 1) |
         (((bias + exponent - 1) << format.fraction_bits) + fraction);
}

int factor_of(int rank) { return rank == 0 ? 4 : 2; }

// Integers use all their bits and wrap around. Floats are such that no order of up to 7 ranks
// rounds.
std::int64_t operand(const Collective& call, int ranks, Bits random) {
  const Format format = format_of(call.type);
  const auto within = [&](Bits limit) {
    return static_cast<std::int64_t>(random % (2 * limit + 1) - limit);
  };
  if (format.fraction_bits == 0) {
    if (call.op == ncclAvg) return within(9) + (format.is_signed ? 0 : 9);
    const int spare = 64 - format.bits;
    return format.is_signed ? static_cast<std::int64_t>(random) >> spare
                            : static_cast<std::int64_t>(random >> spare);
  }
  if (call.op == ncclProd) return std::array{-2, -1, 1, 2}[random % 4];
  if (call.op == ncclAvg) return ranks * within(1);
  return within(Bits{1} << (format.fraction_bits - 2));
}

Bits reduced(const Collective& call, int ranks, const std::function<std::int64_t(int)>& of) {
  const Format format = format_of(call.type);
  const auto is_less = [&](Bits a, Bits b) {
    return format.is_signed ? static_cast<std::int64_t>(a) < static_cast<std::int64_t>(b) : a < b;
  };
  Bits result = 0;
  for (int rank = 0; rank < ranks; rank++) {
    const Bits next = static_cast<Bits>(of(rank)) * (call.op >= kHostFactor ? factor_of(rank) : 1);
    result = rank == 0             ? next
             : call.op == ncclProd ? result * next
             : call.op == ncclMin  ? std::min(result, next, is_less)
             : call.op == ncclMax  ? std::max(result, next, is_less)
                                   : result + next;
  }
  return encode(format, static_cast<std::int64_t>(result) / (call.op == ncclAvg ? ranks : 1));
}

void paint(char* bytes, std::size_t count, std::size_t width,
           const std::function<Bits(std::size_t)>& element) {
  for (std::size_t i = 0; i < std::min(count, kPeriod); i++) {
    const Bits bits = element(i);
    std::copy_n(reinterpret_cast<const char*>(&bits), width, bytes + i * width);
  }
  for (std::size_t done = kPeriod; done < count; done *= 2) {
    std::copy_n(bytes, std::min(done, count - done) * width, bytes + done * width);
  }
}

ncclResult_t call_nccl(const Rank& on, const Collective& call, ncclRedOp_t op, int root,
                       const char* from, char* to) {
  switch (call.kind) {
    case kAllReduce:
      return ncclAllReduce(from, to, call.count, call.type, op, on.comm, on.stream);
    case kReduceScatter:
      return ncclReduceScatter(from, to, call.count, call.type, op, on.comm, on.stream);
    case kReduce:
      return ncclReduce(from, to, call.count, call.type, op, root, on.comm, on.stream);
    case kAllGather:
      return ncclAllGather(from, to, call.count, call.type, on.comm, on.stream);
    case kAlltoAll:
      return ncclAlltoAll(from, to, call.count, call.type, on.comm, on.stream);
    case kGather:
      return ncclGather(from, to, call.count, call.type, root, on.comm, on.stream);
    case kScatter:
      return ncclScatter(from, to, call.count, call.type, root, on.comm, on.stream);
    default:
      if (call.in_place) return ncclBcast(to, call.count, call.type, root, on.comm, on.stream);
      return ncclBroadcast(from, to, call.count, call.type, root, on.comm, on.stream);
  }
}

// The operation goes before its call has run, as PyTorch's do.
ncclResult_t call_with_factor(const Rank& on, const Collective& call, char* stored_factor, int root,
                              const char* from, char* to) {
  Bits factor = encode(format_of(call.type), factor_of(on.rank));
  const bool is_immediate = call.op == kHostFactor;
  ncclRedOp_t op = ncclSum;
  OK(ncclRedOpCreatePreMulSum(&op, is_immediate ? static_cast<void*>(&factor) : stored_factor,
                              call.type, is_immediate ? ncclScalarHostImmediate : ncclScalarDevice,
                              on.comm));
  factor = 0;
  const ncclResult_t result = call_nccl(on, call, op, root, from, to);
  OK(ncclRedOpDestroy(op, on.comm));
  return result;
}

}  // namespace

std::size_t width_of(ncclDataType_t type) { return format_of(type).bits / 8; }

Script::Step& Script::new_step(const Rank& on, std::string name, std::size_t bytes) {
  const std::string blank(bytes, '\x5a');
  steps_.push_back({std::move(name), on.stream, self_.memory + used_, blank, blank});
  used_ += (bytes / kGuard + 1) * kGuard;
  REQUIRE(used_ <= Rank::kMemoryBytes);
  return steps_.back();
}

void Script::add(const Rank& on, const Collective& call) {
  const Kind kind = call.kind;
  const int root = static_cast<int>(mix(call.seed, 0) % on.size);
  const bool reduces = kind <= kReduce;
  const bool scatters = kind == kReduceScatter || kind == kAlltoAll || kind == kScatter;
  const bool gathers = kind == kAllGather || kind == kAlltoAll || kind == kGather;
  const bool sends = on.rank == root || (kind != kBroadcast && kind != kScatter);
  const bool receives = on.rank == root || (kind != kReduce && kind != kGather);

  // The factor comes first. Half of the seeds leave the buffers aligned.
  const std::size_t width = width_of(call.type);
  const std::size_t part = call.count * width;
  const std::size_t room = (part * (scatters || gathers ? on.size : 1) / kGuard + 3) * kGuard;
  const auto skew = [&](int which) {
    return call.seed % 2 == 0 ? 0 : mix(call.seed, 2 * on.rank + which) % 17 * width;
  };
  std::size_t from = kGuard + skew(0);
  std::size_t to = call.in_place ? from : kGuard + room + skew(1);
  if (call.in_place && gathers != scatters) (gathers ? from : to) += on.rank * part;

  std::string name = "kind, count, type, op, in place, seed:";
  for (const Bits field : {Bits(kind), Bits{call.count}, Bits(call.type), Bits(call.op),
                           Bits{call.in_place}, Bits{call.seed}}) {
    name += ' ' + std::to_string(field);
  }
  Step& step = new_step(on, name, kGuard + (call.in_place ? 1 : 2) * room);

  const Format format = format_of(call.type);
  const auto input = [&](int rank, int which, std::size_t i) {
    const Bits random = mix(mix(mix(call.seed, rank), which), i);
    return reduces ? operand(call, on.size, random) : static_cast<std::int64_t>(random);
  };
  paint(step.before.data(), 1, width, [&](auto) { return encode(format, factor_of(on.rank)); });
  for (int which = 0; sends && which < (scatters ? on.size : 1); which++) {
    paint(&step.before[from + which * part], call.count, width, [&](std::size_t i) -> Bits {
      return reduces ? encode(format, input(on.rank, which, i)) : input(on.rank, which, i);
    });
  }
  step.after = step.before;
  const int mine = scatters ? on.rank : 0;
  for (int sender = 0; receives && sender < (gathers ? on.size : 1); sender++) {
    paint(&step.after[to + sender * part], call.count, width, [&](std::size_t i) -> Bits {
      if (!reduces) return input(gathers ? sender : root, mine, i);
      return reduced(call, on.size, [&](int rank) { return input(rank, mine, i); });
    });
  }

  // A buffer that a rank has no use for may be null.
  char* const base = step.address;
  const char* const source = sends ? base + from : nullptr;
  char* const dest = receives ? base + to : nullptr;
  step.issue = [=] {
    return call.op >= kHostFactor ? call_with_factor(on, call, base, root, source, dest)
                                  : call_nccl(on, call, call.op, root, source, dest);
  };
}

void Script::send(const Rank& on, int peer, std::size_t bytes, unsigned seed) {
  Step& step = new_step(on, "send with seed " + std::to_string(seed), bytes + kGuard);
  const std::size_t at = seed % 3 * 8 + seed % 2;
  paint(&step.before[at], bytes, 1, [&](std::size_t i) { return mix(seed, i); });
  step.after = step.before;
  const char* const buffer = bytes == 0 ? nullptr : step.address + at;
  step.issue = [=] { return ncclSend(buffer, bytes, ncclUint8, peer, on.comm, on.stream); };
}

void Script::receive(const Rank& on, int peer, std::size_t bytes, unsigned seed) {
  Step& step = new_step(on, "receive with seed " + std::to_string(seed), bytes + kGuard);
  const std::size_t at = 32 + seed % 5 * 4;
  paint(&step.after[at], bytes, 1, [&](std::size_t i) { return mix(seed, i); });
  char* const buffer = bytes == 0 ? nullptr : step.address + at;
  step.issue = [=] { return ncclRecv(buffer, bytes, ncclUint8, peer, on.comm, on.stream); };
}

void Script::fill_buffers() const {
  for (const Step& step : steps_) {
    device::copy(step.address, step.before.data(), step.before.size(), step.stream);
  }
}

void Script::issue() const {
  for (const Step& step : steps_) OK(step.issue());
}

void Script::verify() const {
  std::string found;
  for (const Step& step : steps_) {
    found.resize(step.after.size());
    device::copy(found.data(), step.address, found.size(), step.stream);
    if (found == step.after) continue;
    const auto at = std::ranges::mismatch(found, step.after).in1 - found.begin();
    fail(__FILE__, __LINE__,
         step.name + ": byte " + std::to_string(at) + " is " + std::to_string(found[at] & 0xff) +
             ", not " + std::to_string(step.after[at] & 0xff));
  }
}

void Script::run() const {
  fill_buffers();
  issue();
  verify();
}

void Script::run_as_group() const {
  fill_buffers();
  OK(ncclGroupStart());
  issue();
  OK(ncclGroupEnd());
  verify();
}

void check(const Rank& self, const Collective& call) {
  Script script(self);
  script.add(self, call);
  script.run();
}

void exercise(const Rank& self) {
  Script script(self);
  script.add(self, {.kind = kAllGather, .count = 3});
  script.add(self, {.count = 30'001, .type = ncclFloat, .seed = 1});
  const int left = (self.rank + self.size - 1) % self.size;
  script.send(self, (self.rank + 1) % self.size, 1000, self.rank);
  script.receive(self, left, 1000, left);
  script.run_as_group();
  OK(self.outcome(ncclSuccess));
}

}  // namespace checks
