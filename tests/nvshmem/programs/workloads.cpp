#include "workloads.h"

#include <algorithm>

namespace checks {
namespace {

// Beyond this, sizes are sampled thinly: each costs more than all the smaller ones together.
constexpr std::size_t kDenseBytes = 128 << 10;

// Chooses everything about an exchange that the caller leaves open.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : seed_(seed) {}

  int below(std::size_t limit) { return static_cast<int>(mix(seed_, rolls_++) % limit); }

  Exchange exchange(Verb verb, nvshmem_team_t team = NVSHMEM_TEAM_WORLD) {
    const int ranks = nvshmem_team_n_pes(team);
    Exchange exchange{verb, team, 0, mix(seed_, rolls_++)};
    exchange.reduction = below(reductions().size());
    exchange.ints = below(2) == 0;
    exchange.in_place = below(3) == 0;
    exchange.rank = below(ranks);
    if (below(16) == 0) exchange.late_rank = below(ranks);
    if (below(2) == 0) {
      exchange.dest_skew = below(8);
      exchange.source_skew = below(2) == 0 ? exchange.dest_skew : below(8);
    }
    if (below(2) == 0) exchange.signal_op = NVSHMEM_SIGNAL_ADD;
    return exchange;
  }

 private:
  std::uint64_t seed_;
  std::uint64_t rolls_ = 0;
};

std::size_t max_count(const Exchange& exchange, std::size_t max_bytes) {
  return max_bytes / bytes_per_count(exchange);
}

Exchange with_count(Exchange exchange, std::size_t count, std::size_t max_bytes) {
  exchange.count = std::min(count, max_count(exchange, max_bytes));
  return exchange;
}

template <class Make>
void sweep(Workload& workload, std::size_t max_bytes, const Make& make) {
  for (std::size_t count = 0; count < 8; count++) {
    workload.push_back(with_count(make(), count, max_bytes));
  }
  for (std::size_t bytes = 64; bytes <= std::min(max_bytes, kDenseBytes); bytes *= 2) {
    for (int step = -1; step <= 1; step++) {
      const Exchange exchange = make();
      // Alternately for one rank and for the whole team: a switch could depend on either.
      const std::size_t unit = step == 0 ? bytes_per_count(exchange) : width_of(exchange);
      workload.push_back(with_count(exchange, bytes / unit + step, max_bytes));
    }
  }
  for (std::size_t bytes = max_bytes; bytes > kDenseBytes; bytes /= 4) {
    const Exchange exchange = make();
    workload.push_back(with_count(exchange, max_count(exchange, bytes) - 1, max_bytes));
  }
}

}  // namespace

const Verbs& transfer_verbs() {
  static const Verbs verbs = {Verb::kPut,       Verb::kPutNbi,       Verb::kGet,
                              Verb::kGetNbi,    Verb::kStridedPut,   Verb::kStridedGet,
                              Verb::kPutSignal, Verb::kPutSignalNbi, Verb::kFence};
  return verbs;
}

const Verbs& collective_verbs() {
  static const Verbs verbs = {Verb::kBarrier,  Verb::kSync,   Verb::kBroadcast,    Verb::kFcollect,
                              Verb::kAlltoall, Verb::kReduce, Verb::kReduceScatter};
  return verbs;
}

Workload size_sweep(const Verbs& verbs, std::size_t max_bytes) {
  Workload workload;
  Dice dice(max_bytes);
  for (const Verb verb : verbs) sweep(workload, max_bytes, [&] { return dice.exchange(verb); });
  return workload;
}

Workload one_size(const Verbs& verbs, std::size_t bytes) {
  Workload workload;
  Dice dice(bytes);
  for (const Verb verb : verbs) {
    const Exchange exchange = dice.exchange(verb);
    workload.push_back(with_count(exchange, max_count(exchange, bytes) - dice.below(2), bytes));
  }
  return workload;
}

Workload every_reduction(std::size_t max_bytes) {
  Workload workload;
  Dice dice(1);
  for (int reduction = 0; reduction < static_cast<int>(reductions().size()); reduction++) {
    for (const Verb verb : {Verb::kReduce, Verb::kReduceScatter}) {
      for (const std::size_t count : {3, 131, 9001}) {
        Exchange exchange = dice.exchange(verb);
        exchange.reduction = reduction;
        workload.push_back(with_count(exchange, count, std::min(max_bytes, kDenseBytes)));
      }
    }
  }
  return workload;
}

Workload ordered_sums(std::size_t max_bytes) {
  Workload workload;
  Dice dice(2);
  sweep(workload, max_bytes, [&] {
    Exchange exchange = dice.exchange(dice.below(4) == 0 ? Verb::kReduceScatter : Verb::kReduce);
    exchange.reduction = kOrderSensitiveSum;
    return exchange;
  });
  return workload;
}

Workload random_mix(nvshmem_team_t team, int length, std::size_t max_bytes, std::uint64_t seed) {
  Verbs others = transfer_verbs();
  if (team == NVSHMEM_TEAM_WORLD) others.insert(others.end(), {Verb::kBarrierAll, Verb::kSyncAll});
  Workload workload;
  Dice dice(seed);
  for (int i = 0; i < length; i++) {
    // Mostly collectives: a transfer opens with a barrier, which stops PEs from drifting apart.
    const Verbs& verbs = dice.below(6) == 0 ? others : collective_verbs();
    const Exchange exchange = dice.exchange(verbs[dice.below(verbs.size())], team);
    const int count = dice.below(std::size_t{2} << dice.below(15));
    workload.push_back(with_count(exchange, count, std::min(max_bytes, kDenseBytes)));
  }
  return workload;
}

}  // namespace checks
