// Lists of exchanges. They depend on their arguments alone, so all members of a team make the same.
#pragma once

#include <vector>

#include "exchange.h"

namespace checks {

using Workload = std::vector<Exchange>;
using Verbs = std::vector<Verb>;

const Verbs& transfer_verbs();
const Verbs& collective_verbs();

// Each verb on the world at sizes from nothing to `max_bytes`, with one element more and one less
// than each power of two, where algorithms are likely to change.
Workload size_sweep(const Verbs& verbs, std::size_t max_bytes);

// Each verb once, at nearly `bytes`.
Workload one_size(const Verbs& verbs, std::size_t bytes);

// Every reduction, whole and scattered, at counts that leave a tail after any vector loop.
Workload every_reduction(std::size_t max_bytes);

// kOrderSensitiveSum at every size.
Workload ordered_sums(std::size_t max_bytes);

// `length` transfers and collectives on `team`, mostly small.
Workload random_mix(nvshmem_team_t team, int length, std::size_t max_bytes, std::uint64_t seed);

}  // namespace checks
