#include "exchange.h"

#include <algorithm>
#include <cstring>

namespace checks {
namespace {

using Bytes = std::vector<std::uint8_t>;

constexpr std::size_t kGap = 128;
constexpr std::uint8_t kFiller = 0xa5;
constexpr std::uint64_t kSignalBefore = 5;
constexpr std::uint64_t kSignalAfter = 12;
constexpr std::size_t kSmallBatchBytes = std::size_t{4} << 20;

bool is_one_of(Verb verb, std::initializer_list<Verb> verbs) {
  return std::find(verbs.begin(), verbs.end(), verb) != verbs.end();
}

bool is_reduction(Verb verb) { return is_one_of(verb, {Verb::kReduce, Verb::kReduceScatter}); }
bool is_strided(Verb verb) { return is_one_of(verb, {Verb::kStridedPut, Verb::kStridedGet}); }
bool is_get(Verb verb) { return is_one_of(verb, {Verb::kGet, Verb::kGetNbi, Verb::kStridedGet}); }
bool is_signalled(Verb verb) {
  return is_one_of(verb, {Verb::kPutSignal, Verb::kPutSignalNbi, Verb::kFence});
}
bool moves_collectively(Verb verb) {
  return is_reduction(verb) ||
         is_one_of(verb, {Verb::kBroadcast, Verb::kFcollect, Verb::kAlltoall});
}

std::size_t source_parts(const Exchange& exchange) {
  if (is_strided(exchange.verb)) return kSourceStride;
  const bool all = is_one_of(exchange.verb, {Verb::kAlltoall, Verb::kReduceScatter});
  return all ? nvshmem_team_n_pes(exchange.team) : 1;
}

std::size_t dest_parts(const Exchange& exchange) {
  if (is_strided(exchange.verb)) return kDestStride;
  const bool all = is_one_of(exchange.verb, {Verb::kAlltoall, Verb::kFcollect});
  return all ? nvshmem_team_n_pes(exchange.team) : 1;
}

const char* name_of(Verb verb) {
  static const char* const kNames[] = {
      "put",        "put_nbi",        "get",      "get_nbi",     "iput",          "iget",
      "put_signal", "put_signal_nbi", "barrier",  "barrier_all", "sync",          "sync_all",
      "broadcast",  "fcollect",       "alltoall", "reduce",      "reducescatter", "fence"};
  return kNames[static_cast<int>(verb)];
}

// One exchange as this PE sees it. Its image is a signal, a destination and a source, with gaps.
class Plan {
 public:
  explicit Plan(const Exchange& exchange)
      : exchange_(exchange),
        rank_(nvshmem_team_my_pe(exchange.team)),
        ranks_(nvshmem_team_n_pes(exchange.team)),
        part_(exchange.count * width_of(exchange)),
        dest_(kGap + exchange.dest_skew * width_of(exchange)) {
    const std::size_t dest_end = after_gap(dest_ + part_ * dest_parts(exchange));
    source_ = dest_end + exchange.source_skew * width_of(exchange);
    size_ = after_gap(source_ + part_ * source_parts(exchange));
    if (!exchange.in_place) return;
    if (is_one_of(exchange.verb, {Verb::kBroadcast, Verb::kReduce})) source_ = dest_;
    if (exchange.verb == Verb::kFcollect) source_ = dest_ + rank_ * part_;
  }

  std::size_t size() const { return size_; }

  void write_before(std::uint8_t* image) const {
    std::memset(image, kFiller, size_);
    std::memcpy(image, &kSignalBefore, sizeof kSignalBefore);
    write_source(image + source_, rank_);
  }

  // Turns the image before the exchange into the image after it.
  void apply(std::uint8_t* image) const {
    std::uint8_t* dest = image + dest_;
    const Verb verb = exchange_.verb;
    const int sender = rank_at(is_get(verb) ? exchange_.rank : -exchange_.rank);
    if (is_signalled(verb)) std::memcpy(image, &kSignalAfter, sizeof kSignalAfter);

    if (is_reduction(verb)) {
      const std::uint64_t seed = mix(exchange_.seed, verb == Verb::kReduce ? 0 : rank_);
      reductions()[exchange_.reduction].write_results(dest, exchange_.count, seed, ranks_);
    } else if (is_one_of(verb, {Verb::kFcollect, Verb::kAlltoall})) {
      for (int from = 0; from < ranks_; from++) {
        write_part(dest + from * part_, from, verb == Verb::kAlltoall ? rank_ : 0);
      }
    } else if (is_strided(verb)) {
      Bytes source(part_ * kSourceStride);
      write_source(source.data(), sender);
      for (std::size_t at = 0; at < part_; at += sizeof(int)) {
        std::memcpy(dest + at * kDestStride, &source[at * kSourceStride], sizeof(int));
      }
    } else {
      write_part(dest, verb == Verb::kBroadcast ? exchange_.rank : sender, 0);
    }
  }

  void add_steps(std::vector<Step>& steps, std::uint8_t* work) const {
    const Exchange& x = exchange_;
    const auto add = [&](Verb verb) {
      const bool adds = x.signal_op == NVSHMEM_SIGNAL_ADD && verb != Verb::kWait;
      const int peer = nvshmem_team_translate_pe(x.team, rank_at(x.rank), NVSHMEM_TEAM_WORLD);
      steps.push_back({verb, work + dest_, work + source_, x.count, x.team,
                       verb == Verb::kBroadcast ? x.rank : peer, x.ints, x.reduction,
                       reinterpret_cast<std::uint64_t*>(work),
                       adds ? kSignalAfter - kSignalBefore : kSignalAfter, x.signal_op});
    };
    if (!moves_collectively(x.verb)) add(Verb::kBarrier);  // the peer has loaded its image
    if (rank_ == x.late_rank) add(Verb::kDelay);
    for (const Verb verb : script()) add(verb);
  }

  std::string describe(std::size_t offset) const {
    const Exchange& x = exchange_;
    return text(name_of(x.verb), " ", is_reduction(x.verb) ? reductions()[x.reduction].name : "",
                ": count ", x.count, " of width ", width_of(x), ", rank ", rank_, " of ", ranks_,
                ", root or distance ", x.rank, ", late rank ", x.late_rank, "; dest is at byte ",
                dest_, ", source at ", source_, ", and the first difference at ", offset);
  }

 private:
  static std::size_t after_gap(std::size_t offset) { return (offset / kGap + 2) * kGap; }

  int rank_at(int distance) const { return (rank_ + distance + ranks_) % ranks_; }

  // The fewest calls after which the standard promises the result and lets the source be reused.
  std::vector<Verb> script() const {
    const Verb verb = exchange_.verb;
    if (moves_collectively(verb)) return {verb};
    if (is_one_of(verb, {Verb::kBarrier, Verb::kBarrierAll})) return {Verb::kPutNbi, verb};
    if (is_one_of(verb, {Verb::kSync, Verb::kSyncAll})) return {Verb::kPut, Verb::kQuiet, verb};
    if (verb == Verb::kFence) return {Verb::kPut, verb, Verb::kSignal, Verb::kWait};
    if (verb == Verb::kPutSignal) return {verb, Verb::kWait};
    if (verb == Verb::kPutSignalNbi) return {verb, Verb::kQuiet, Verb::kWait};
    return {verb, Verb::kQuiet, Verb::kSync};
  }

  void write_source(std::uint8_t* source, int rank) const {
    for (std::size_t part = 0; part < source_parts(exchange_); part++) {
      write_part(source + part * part_, rank, part);
    }
  }

  void write_part(std::uint8_t* bytes, int rank, std::size_t part) const {
    const std::uint64_t seed = mix(exchange_.seed, part);
    if (is_reduction(exchange_.verb)) {
      reductions()[exchange_.reduction].write_operands(bytes, exchange_.count, seed, rank);
      return;
    }
    for (std::size_t at = 0; at < part_; at += sizeof seed) {
      const std::uint64_t word = mix(mix(seed, rank), at);
      std::memcpy(bytes + at, &word, std::min(sizeof word, part_ - at));
    }
  }

  Exchange exchange_;
  int rank_;
  int ranks_;
  std::size_t part_;  // bytes for one rank
  std::size_t dest_;
  std::size_t source_;
  std::size_t size_;
};

void compare(const Plan& plan, const std::uint8_t* got, const std::uint8_t* want) {
  if (std::memcmp(got, want, plan.size()) == 0) return;
  const auto [bad, good] = std::mismatch(got, got + plan.size(), want);
  fail(text(plan.describe(bad - got), ", which holds ", +*bad, ", not ", +*good));
}

}  // namespace

std::size_t width_of(const Exchange& exchange) {
  if (is_reduction(exchange.verb)) return reductions()[exchange.reduction].width;
  return exchange.ints || is_strided(exchange.verb) ? sizeof(int) : 1;
}

std::size_t bytes_per_count(const Exchange& exchange) {
  return width_of(exchange) * std::max(source_parts(exchange), dest_parts(exchange));
}

Bench::Bench(std::size_t max_bytes)
    : capacity_(2 * max_bytes + kSmallBatchBytes), work_(capacity_), saved_(capacity_) {}

void Bench::check(const Form& form, const std::vector<Exchange>& exchanges) const {
  const Context context(text("form ", form.name));
  const std::vector<Plan> plans(exchanges.begin(), exchanges.end());
  for (auto first = plans.begin(), last = first; first != plans.end(); first = last) {
    std::size_t bytes = 0;
    while (last != plans.end() && bytes + last->size() <= capacity_) bytes += last++->size();
    REQUIRE(last != first);

    Bytes want(bytes);
    std::vector<Step> steps;
    std::size_t at = 0;
    for (auto plan = first; plan != last; at += plan++->size()) {
      plan->write_before(&want[at]);
      steps.push_back({Verb::kCopy, work_.get(), saved_.get() + at, plan->size()});
      plan->add_steps(steps, work_.get());
      steps.push_back({Verb::kCopy, saved_.get() + at, work_.get(), plan->size()});
    }

    Bytes got(bytes);
    copy_bytes(saved_.get(), want.data(), bytes);
    form.perform(steps);
    copy_bytes(got.data(), saved_.get(), bytes);

    at = 0;
    for (auto plan = first; plan != last; at += plan++->size()) {
      plan->apply(&want[at]);
      compare(*plan, &got[at], &want[at]);
    }
  }
}

}  // namespace checks
