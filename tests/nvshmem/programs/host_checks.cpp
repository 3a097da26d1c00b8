// usage: host_checks CASE...     Checks of the host API on a heap in host memory.
#include <cstring>

#include "heap_checks.h"
#include "host_form.h"
#include "scalar_checks.h"
#include "team_checks.h"
#include "workloads.h"

namespace checks {

void copy_bytes(void* dest, const void* source, std::size_t bytes) {
  std::memcpy(dest, source, bytes);
}

namespace {

void check_scalars() {
  const Symmetric<Scalars> scalars;
  ScalarChecks(scalars.get(), 20000).run().require();
}

void check_pointers() {
  const Symmetric<int> slots(pes());
  REQUIRE(nvshmem_ptr(slots.get(), me()) == slots.get());
  for (int pe = 0; pe < pes(); pe++) {
    auto* slot = static_cast<int*>(nvshmem_ptr(slots.get() + me(), pe));
    REQUIRE_EQ(slot != nullptr, own_node().has(pe));
    if (slot != nullptr) *slot = 100 * me() + pe;
  }
  nvshmem_barrier_all();
  for (int pe = 0; pe < pes(); pe++) {
    REQUIRE_EQ(slots.get()[pe], own_node().has(pe) ? 100 * pe + me() : 0);
  }
}

// Only the remote side of a transfer has to be symmetric.
void check_private_buffers() {
  constexpr int kCount = 1001;
  const int right = (me() + 1) % pes();
  const Symmetric<int> shared(kCount);
  const std::vector<int> sent = progression(me(), 3, kCount);
  nvshmem_put32(shared.get(), sent.data(), kCount, right);
  nvshmem_quiet();
  std::vector<int> back(kCount);
  nvshmem_get128(back.data(), shared.get(), kCount / 4, right);
  nvshmem_iget32(&back.back(), shared.get() + kCount - 1, 1, 1, 1, right);
  REQUIRE(back == sent);
}

void check_invalid_parent() {
  nvshmem_team_t row = NVSHMEM_TEAM_WORLD;
  nvshmem_team_t column = NVSHMEM_TEAM_WORLD;
  REQUIRE(nvshmem_team_split_strided(NVSHMEM_TEAM_INVALID, 0, 1, 1, nullptr, 0, &row) != 0);
  REQUIRE_EQ(row, NVSHMEM_TEAM_INVALID);
  REQUIRE(nvshmem_team_split_2d(NVSHMEM_TEAM_INVALID, 1, nullptr, 0, &row, nullptr, 0, &column) !=
          0);
  REQUIRE_EQ(column, NVSHMEM_TEAM_INVALID);
}

void run(int argc, char** argv) {
  // Every PE models every other's data, so the work grows with the square of their number.
  const Form form = host_form(pes() <= 4 ? 5 << 20 : 1 << 20);
  const auto check = [&](const Workload& workload) { Bench(form.max_bytes).check(form, workload); };
  const auto check_mixes = [&] {
    for (int seed = 1; seed <= 3; seed++) {
      const Context context(text("seed ", seed));
      check(random_mix(NVSHMEM_TEAM_WORLD, 400, form.max_bytes, seed));
    }
  };
  run_cases({{"transfers", [&] { check(size_sweep(transfer_verbs(), form.max_bytes)); }},
             {"collectives", [&] { check(size_sweep(collective_verbs(), form.max_bytes)); }},
             {"reductions", [&] { check(every_reduction(form.max_bytes)); }},
             {"ordered_sums", [&] { check(ordered_sums(form.max_bytes)); }},
             {"mixes", check_mixes},
             {"scalars", check_scalars},
             {"pointers", check_pointers},
             {"private_buffers", check_private_buffers},
             {"heap", check_heap},
             {"exhaustion", [] { check_exhaustion(std::size_t{1} << 45); }},
             {"heap_of_16_mib", [] { check_heap_limit(16 << 20); }},
             {"teams", [&] { check_teams(form); }},
             {"bad_splits", [&] { check_bad_splits(form); }},
             {"invalid_parent", check_invalid_parent}},
            argc, argv);
}

}  // namespace
}  // namespace checks

int main(int argc, char** argv) {
  nvshmem_init();
  checks::run(argc, argv);
  nvshmem_finalize();
}
