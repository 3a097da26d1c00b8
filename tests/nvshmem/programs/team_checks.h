#pragma once

#include "exchange.h"

namespace checks {

// Checks that `team` holds these PEs of the world in this order, by its queries and by traffic in
// the given form. A PE that is not listed must hold NVSHMEM_TEAM_INVALID.
void check_team(const Form& form, const Bench& bench, nvshmem_team_t team,
                const std::vector<int>& members);

// Every way to make, query and destroy teams.
void check_teams(const Form& form);

// Each bad split must fail on all PEs and leave the job able to go on.
void check_bad_splits(const Form& form);

// The PEs start, start + stride, and so on.
std::vector<int> progression(int start, int stride, int size);

}  // namespace checks
