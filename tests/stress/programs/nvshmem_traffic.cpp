#include <cstring>

#include "../../nvshmem/programs/host_form.h"
#include "../../nvshmem/programs/workloads.h"
#include "teams.h"
#include "traffic.h"

void checks::copy_bytes(void* dest, const void* source, std::size_t bytes) {
  std::memcpy(dest, source, bytes);
}

namespace stress {
namespace {

// The model's sums of floats show the order of their additions, which only one node fixes.
bool depends_on_order(int reduction) {
  const std::string name = checks::reductions()[reduction].name;
  return name == "float Sum" || name == "double Sum" || name == "float CancellingSum";
}

}  // namespace

void nvshmem_traffic(const Team& team, const checks::Bench& bench, Dice& dice) {
  const int length = 1 + dice.below(4);
  checks::Workload workload = checks::random_mix(team.nvshmem, length, kMaxBytes, dice.bits());
  for (checks::Exchange& exchange : workload) {
    if (dice.one_in(4)) {
      exchange.verb = checks::transfer_verbs()[dice.below(checks::transfer_verbs().size())];
    }
    while (depends_on_order(exchange.reduction)) exchange.reduction++;
    exchange.count = dice.count(kMaxBytes / checks::bytes_per_count(exchange));
  }

  const auto perform = [delay = dice.delay()](const std::vector<checks::Step>& steps) {
    for (const checks::Step& step : steps) {
      step.verb == checks::Verb::kDelay ? std::this_thread::sleep_for(delay)
                                        : checks::perform_on_host(step);
    }
  };
  bench.check({"host", kMaxBytes, perform}, workload);
}

}  // namespace stress
