#include "topo/ids.h"

#include <cstdint>

#include "base/text.h"

namespace sundog::topo {
namespace {

constexpr int kIdLimit = Ids().size();

// Calls `take` on each piece between commas, until it gives false.
template <class Take>
bool take_pieces(std::string_view text, Take take) {
  return std::ranges::all_of(split(text, ','), take);
}

}  // namespace

std::optional<Ids> parse_list(std::string_view text) {
  Ids ids;
  int next = 0;
  const bool is_list = take_pieces(text, [&](std::string_view range) {
    const std::size_t dash = range.find('-');
    const std::optional<int> first = parse_number(range.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first : parse_number(range.substr(dash + 1));
    if (!first || !last || *first < next || *last < *first || *last >= kIdLimit) return false;
    for (next = *first; next <= *last; next++) ids.set(next);
    return true;
  });
  return is_list ? std::optional(ids) : std::nullopt;
}

std::optional<Ids> parse_mask(std::string_view text) {
  Ids ids;
  int words = 0;
  const bool is_mask = take_pieces(text, [&](std::string_view digits) {
    if (digits.starts_with("0x")) digits.remove_prefix(2);
    const auto word = digits.empty() ? 0 : parse_number<std::uint32_t>(digits, 16);
    if (!word || ++words > kIdLimit / 32) return false;
    ids = ids << 32 | Ids(*word);
    return true;
  });
  return is_mask ? std::optional(ids) : std::nullopt;
}

std::string format_list(const Ids& ids) {
  std::string text;
  for (int id = 0; id < kIdLimit; id++) {
    if (!ids[id]) continue;
    const int first = id;
    while (id + 1 < kIdLimit && ids[id + 1]) id++;
    text.append(text.empty() ? "" : ",").append(std::to_string(first));
    if (id > first) text.append("-").append(std::to_string(id));
  }
  return text;
}

}  // namespace sundog::topo
