#include "net/hierarchical.h"

#include <algorithm>
#include <numeric>

namespace sundog {
namespace {

using coll::Algorithm;

// A member's slot of its node's shared memory has scratch for handshakes, then three areas. Only
// pages in use cost.
enum class Area { kSource, kPacked, kResult, kEnd };
// A program may have a thousand teams, so only the world's are large.
constexpr std::size_t kAreaBytes = 192 << 10;
constexpr std::size_t kWorldAreaBytes = 2 << 20;

constexpr std::size_t kTileGrain = 16;        // holds whole elements of any type
constexpr std::size_t kLeastRail = 64 << 10;  // the bytes for which one more rail is worth it
constexpr int kMaxRails = 8;

}  // namespace

// One call. In each round the members fill their source areas, shake hands, the rails fill their
// result areas, and all shake hands again. So a source area is refilled only after its rail has
// read it, and a result area only after all have reached the next round's first handshake, and so
// have read it.
class HierarchicalCollective::Run {
 public:
  Run(HierarchicalCollective& owner, const coll::Call& call, StagingCopier& copier,
      coll::Share share, bool only_compares)
      : owner_(owner),
        team_(owner.team_),
        cpu_(owner.cpu_),
        call_(call),
        copier_(copier),
        bytes_(only_compares ? 0 : call.part_bytes()),
        share_(arch::Tiles::share(bytes_, share.channel, share.channels, SIZE_MAX)),
        end_(std::min(bytes_, share_.first + share_.size)),
        signature_(coll::Signature::of(team_, call, named_algorithm())),
        number_(call.is_counted() ? ++owner.calls_ : owner.calls_),
        tile_(choose_tile()) {}

  std::optional<coll::Plan> run() {
    std::optional<coll::Plan> plan;
    if (call_.scaling.factor != nullptr && bytes_ != 0) fetch_factor();
    do {
      if (call_.sends(team_) && !works_in_place()) for_each_tile(&Run::copy_in);
      handshake(/*opens_call=*/at_ == share_.first);
      // The first rail runs even with no data, to compare the nodes' signatures.
      if (own() == 0 || (own() < owner_.rails_ && length_of(own()) != 0)) plan = run_rail();
      handshake(/*opens_call=*/false);
      if (takes_result() && !works_in_place()) for_each_tile(&Run::copy_out);
      at_ += tile_ * owner_.rails_;
    } while (at_ < end_);
    return plan;
  }

 private:
  int own() const { return owner_.node_view_.rank; }
  int neighbours() const { return owner_.node_view_.size; }
  int nodes() const { return static_cast<int>(owner_.node_starts_.size()) - 1; }
  int first_position() const { return owner_.node_starts_[owner_.node_]; }

  char* area(int neighbour, Area which) const {
    return owner_.slot(neighbour) + coll::scratch::kBytes +
           static_cast<int>(which) * owner_.area_bytes_;
  }
  char* source_of(int neighbour, int rail) const {
    return area(neighbour, Area::kSource) + rail * call_.parts_sent(team_) * tile_;
  }
  std::size_t start_of(int rail) const { return at_ + rail * tile_; }
  std::size_t length_of(int rail) const {
    return std::min(tile_, end_ - std::min(end_, start_of(rail)));
  }

  // For the signature, so that members with different settings find out.
  Algorithm named_algorithm() const {
    if (!call_.moves_data()) return Algorithm::kDirect;  // which has the buffers' offsets compared
    const bool is_forced = team_.forced == Algorithm::kRing || team_.forced == Algorithm::kTree;
    return is_forced ? team_.forced : Algorithm::kTwoLevels;
  }

  // A pure function of what all members agree on.
  std::size_t choose_tile() const {
    const std::size_t parts_in_an_area =
        std::max(owner_.rails_ * call_.parts_sent(team_),
                 !call_.gathers()               ? 1
                 : call_.parts_sent(team_) == 1 ? team_.size
                                                : team_.size * owner_.most_on_a_node_);
    const std::size_t shared_out =
        std::max(arch::divide_up<std::size_t>(share_.size, owner_.rails_),
                 kLeastRail / call_.parts_sent(team_));
    return std::min(arch::round_up(shared_out + 1, kTileGrain),
                    owner_.area_bytes_ / parts_in_an_area / kTileGrain * kTileGrain);
  }

  // A PE that is alone on its node can hand its own buffers to the network.
  bool works_in_place() const {
    return neighbours() == 1 && copier_.is_direct() && !call_.gathers() && !call_.scatters() &&
           !call_.scales() && takes_result();
  }
  bool takes_result() const { return call_.receives(team_) && call_.dest.address != nullptr; }

  void fetch_factor() {
    copier_.load(reinterpret_cast<char*>(&call_.scaling.value),
                 static_cast<const char*>(std::exchange(call_.scaling.factor, nullptr)),
                 arch::width_of(call_.reduction.type));
  }

  void scale(char* data, std::size_t bytes) const {
    arch::scale<arch::Cpu>(call_.reduction.type, call_.scaling, data, bytes);
  }

  void handshake(bool opens_call) const {
    if (neighbours() == 1) return;
    coll::Channel channel(cpu_, owner_.node_view_, 0, signature_);
    if (opens_call && call_.is_counted()) channel.begin_call();
    channel.announce();
    channel.await();
    channel.leave();
  }

  void for_each_tile(void (Run::*step)(int rail, std::size_t length) const) const {
    for (int rail = 0; rail < owner_.rails_ && length_of(rail) != 0; rail++) {
      (this->*step)(rail, length_of(rail));
    }
  }

  // Calls move(position, rank, count) for runs of parts that lie side by side in the buffer too.
  template <class Move>
  void for_each_run(bool may_join, Move move) const {
    const std::vector<int>& ranks = owner_.ranks_;
    for (int first = 0, end = 1; first < team_.size; first = end++) {
      while (may_join && end < team_.size && ranks[end] == ranks[end - 1] + 1) end++;
      move(first, ranks[first], end - first);
    }
  }

  void copy_in(int rail, std::size_t length) const {
    char* const to = source_of(own(), rail);
    const char* const from = call_.source.address + start_of(rail);
    if (call_.scatters()) {
      for_each_run(length == bytes_, [&](int position, int rank, int count) {
        copier_.load(to + position * length, from + rank * bytes_, count * length);
      });
    } else {
      copier_.load(to, from, length);
    }
    if (call_.scales_source()) scale(to, call_.parts_sent(team_) * length);
  }

  // A result has a part for each sender, by position, and each of those one for each neighbour; but
  // only where the call has that many.
  void copy_out(int rail, std::size_t length) const {
    const int receivers = call_.scatters() ? neighbours() : 1;
    const char* const from = area(rail, Area::kResult) + (call_.scatters() ? own() * length : 0);
    char* const to = call_.dest.address + start_of(rail);
    if (!call_.gathers()) return copier_.store(to, from, length);
    for_each_run(length == bytes_ && receivers == 1, [&](int position, int rank, int count) {
      copier_.store(to + rank * bytes_, from + position * receivers * length, count * length);
    });
  }

  // This node's contribution to its rail's tile, in the layout that InterNodeCollective takes.
  const char* combine(std::size_t length, int root_position) const {
    if (works_in_place()) return call_.source.address + at_;
    if (call_.has_one_sender()) {
      return source_of(std::clamp(root_position - first_position(), 0, neighbours() - 1), own());
    }
    if (neighbours() == 1) return source_of(0, 0);
    char* const packed = area(own(), Area::kPacked);
    if (call_.reduces()) {
      arch::reduce(cpu_, call_.reduction, arch::buffers(1, [&](int /*only*/) { return packed; }),
                   arch::buffers(neighbours(), [&](int each) { return source_of(each, own()); }),
                   arch::Tiles::whole(call_.parts_sent(team_) * length));
      return packed;
    }
    char* next = packed;
    for (int node = 0; node < (call_.scatters() ? nodes() : 1); node++) {
      const int first = call_.scatters() ? owner_.node_starts_[node] : 0;
      const int parts = call_.scatters() ? owner_.node_starts_[node + 1] - first : 1;
      for (int sender = 0; sender < neighbours(); sender++) {
        next = std::copy_n(source_of(sender, own()) + first * length, parts * length, next);
      }
    }
    return packed;
  }

  std::optional<coll::Plan> run_rail() const {
    const std::size_t length = length_of(own());
    const int root_position =
        call_.is_rooted() ? std::ranges::find(owner_.ranks_, call_.root) - owner_.ranks_.begin()
                          : 0;
    char* const result = works_in_place() ? call_.dest.address + at_ : area(own(), Area::kResult);
    const char* const source = length != 0 ? combine(length, root_position) : nullptr;
    const std::size_t result_bytes =
        length * (call_.scatters() ? neighbours() : 1) * (call_.gathers() ? team_.size : 1);

    std::optional<coll::Plan> plan;
    if (owner_.rail_) {
      const auto root = std::ranges::upper_bound(owner_.node_starts_, root_position) - 1;
      const coll::Call part{call_.kind,
                            length / arch::width_of(call_.reduction.type),
                            call_.reduction,
                            coll::Buffer::local(result),
                            coll::Buffer::local(source),
                            static_cast<int>(root - owner_.node_starts_.begin())};
      plan = owner_.rail_->run(part, signature_.pack(), number_, team_.forced);
    } else {
      arch::copy(cpu_, result, source, result_bytes);
    }
    if (call_.scales_result()) scale(result, result_bytes);
    return plan;
  }

  HierarchicalCollective& owner_;
  const coll::TeamView& team_;
  const arch::Cpu& cpu_;
  coll::Call call_;
  StagingCopier& copier_;
  const std::size_t bytes_;  // of a part
  const arch::Tiles share_;
  const std::size_t end_;  // of the share
  const coll::Signature signature_;
  const std::uint32_t number_;
  const std::size_t tile_;
  std::size_t at_ = share_.first;
};

HierarchicalCollective::HierarchicalCollective(
    const Inputs& inputs, const std::function<Slots(std::size_t slot_bytes)>& reserve)
    : cpu_(inputs.cpu), team_(inputs.team), ranks_(team_.size), node_view_(inputs.node) {
  const auto node_of = [&](int rank) { return inputs.nodes.domain_of(team_.members[rank].pe); };
  std::iota(ranks_.begin(), ranks_.end(), 0);
  std::ranges::stable_sort(ranks_, {}, node_of);
  for (int position = 0; position < team_.size; position++) {
    if (position > 0 && node_of(ranks_[position]) == node_of(ranks_[position - 1])) continue;
    if (node_of(ranks_[position]) == node_of(team_.rank)) node_ = std::ssize(node_starts_);
    node_starts_.push_back(position);
  }
  node_starts_.push_back(team_.size);

  rails_ = kMaxRails;
  const int nodes = static_cast<int>(node_starts_.size()) - 1;
  for (int node = 0; node < nodes; node++) {
    const int members = node_starts_[node + 1] - node_starts_[node];
    most_on_a_node_ = std::max(most_on_a_node_, members);
    rails_ = std::min(rails_, members);
  }
  area_bytes_ = std::max(inputs.is_world ? kWorldAreaBytes : kAreaBytes,
                         kTileGrain * most_on_a_node_ * team_.size);

  shared_ = reserve(coll::scratch::kBytes + static_cast<int>(Area::kEnd) * area_bytes_ +
                    coll::scratch::kLine);
  neighbours_.assign(node_view_.members, node_view_.members + node_view_.size);
  for (int rank = 0; rank < node_view_.size; rank++) neighbours_[rank].scratch = slot(rank);
  node_view_.members = neighbours_.data();
  node_view_.scratch = slot(node_view_.rank);

  if (nodes == 1 || node_view_.rank >= rails_) return;
  std::vector<int> counterparts(nodes);
  for (int each = 0; each < nodes; each++) {
    counterparts[each] = team_.members[ranks_[node_starts_[each] + node_view_.rank]].pe;
  }
  rail_.emplace(*inputs.network, std::move(counterparts), node_starts_, node_, inputs.id);
}

std::optional<coll::Plan> HierarchicalCollective::run(const coll::Call& call, StagingCopier& copier,
                                                      coll::Share share) {
  return Run(*this, call, copier, share, /*only_compares=*/false).run();
}

void HierarchicalCollective::compare(const coll::Call& call) {
  StagingCopier unused;
  Run(*this, call, unused, {}, /*only_compares=*/true).run();
}

}  // namespace sundog
