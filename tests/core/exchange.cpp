#include "exchange.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "core/world.h"

namespace sundog::test {
namespace {

using coll::Kind;

constexpr std::size_t kMargin = 32;
constexpr char kUntouched = 0x5a;

// Byte `index` of a PE's source is noise(index) plus that PE's mark, so a sum is quick to model.
struct Data {
  unsigned round;

  unsigned noise(std::size_t index) const { return (index + round * 7919) * 0x9e37'79b1 >> 24; }
  static unsigned mark(int pe) { return (pe + 1) * (pe + 30); }

  void append(std::string& bytes, std::size_t first, std::size_t count, unsigned copies,
              unsigned marks) const {
    bytes.resize(bytes.size() + count);
    char* to = bytes.data() + bytes.size() - count;
    for (std::size_t i = 0; i < count; i++) {
      to[i] = static_cast<char>(noise(first + i) * copies + marks);
    }
  }
};

bool has_part_for_each(Kind kind) {
  return kind == Kind::kReduceScatter || kind == Kind::kAlltoall;
}

std::string result_of(const Data& data, const coll::TeamView& team, const Exchange& exchange,
                      int root) {
  const std::size_t first = has_part_for_each(exchange.kind) ? team.rank * exchange.count : 0;
  std::string result;
  if (exchange.kind == Kind::kAllreduce || exchange.kind == Kind::kReduceScatter) {
    unsigned marks = 0;
    for (int rank = 0; rank < team.size; rank++) marks += Data::mark(team.members[rank].pe);
    data.append(result, first, exchange.count, team.size, marks);
    return result;
  }
  for (int rank = 0; rank < team.size; rank++) {
    if (exchange.kind == Kind::kBroadcast && rank != root) continue;
    data.append(result, first, exchange.count, 1, Data::mark(team.members[rank].pe));
  }
  return result;
}

}  // namespace

std::vector<Exchange> every_exchange(const std::vector<std::size_t>& counts) {
  std::vector<Exchange> exchanges;
  for (const std::size_t count : counts) {
    for (const bool in_place : {false, true}) {
      for (const Kind kind : kDataKinds) exchanges.push_back({kind, count, in_place});
    }
  }
  return exchanges;
}

Bench::Bench(World& world)
    : heap_(world.team(), world.host_memory(), {4 << 20, "the bench's size"}),
      source_(static_cast<char*>(heap_.allocate(kMaxCount * world.size() + 3 * kMargin))),
      dest_(static_cast<char*>(heap_.allocate(kMaxCount * world.size() + 3 * kMargin))) {}

void Bench::check(const coll::TeamView& team, const Exchange& exchange,
                  const std::function<void(const coll::Call&)>& run) {
  const auto [kind, count, in_place] = exchange;
  const Data data{++round_};
  const int root = kind == Kind::kBroadcast ? static_cast<int>(round_ / 5 % team.size) : 0;
  std::string sent;
  data.append(sent, 0, count * (has_part_for_each(kind) ? team.size : 1), 1, Data::mark(team.slot));
  const std::string result = result_of(data, team, exchange, root);

  // The destination and its margins, first as the call finds them and then as it must leave them.
  std::string image(std::max(sent.size(), result.size()) + 2 * kMargin, kUntouched);
  char* const dest = dest_ + kMargin + round_ % 3 * (round_ % 7);
  char* source = source_ + round_ % 4 * 4;
  if (in_place) source = dest + (kind == Kind::kAllgather ? team.rank * count : 0);
  std::memcpy(dest - kMargin, image.data(), image.size());
  std::memcpy(source, sent.data(), sent.size());
  std::memcpy(image.data(), dest - kMargin, image.size());
  image.replace(kMargin, result.size(), result);

  coll::Call call{kind, count, {}, coll::Buffer::local(dest), coll::Buffer::local(source), root};
  call.locate(team, [&](const void* /*address*/, std::size_t /*bytes*/) { return heap_.view(); });
  run(call);

  const bool source_is_intact = in_place || std::memcmp(source, sent.data(), sent.size()) == 0;
  if (source_is_intact && std::memcmp(image.data(), dest - kMargin, image.size()) == 0) return;
  const auto wrong = std::mismatch(image.begin(), image.end(), dest - kMargin).second - dest;
  throw std::runtime_error(fmt::format(
      "call {} (kind {}, count {}, in place: {}) {}", round_, static_cast<int>(kind), count,
      in_place,
      source_is_intact ? fmt::format("left byte {} wrong", wrong) : "changed its source"));
}

}  // namespace sundog::test
