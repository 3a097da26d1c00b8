// usage: checks random FIRST_SEED SEEDS SCALE, or checks MISTAKE
//
// A `Side` has a kind of memory, and the ways to make an exchange on it.
#pragma once

#include <chrono>
#include <cmath>
#include <string>
#include <thread>

#include "model.h"

namespace checks {

inline void check_geometry(const sundog_halo_config_t& config, const sundog_halo_t& halo,
                           nvshmem_team_t team) {
  auto cells = static_cast<double>(halo.cells[0] * halo.cells[1] * halo.cells[2]);
  auto most = static_cast<double>(halo.field_bytes);
  REQUIRE(sundog_halo_sum(&halo, &cells) == 0 && sundog_halo_max(&halo, &most) == 0);
  REQUIRE(most == static_cast<double>(halo.max_field_bytes));
  int rank = 0;
  for (int axis = 0; axis < config.dims; axis++) {
    cells /= static_cast<double>(config.cells[axis]);
    rank = rank * halo.pes[axis] + halo.coordinates[axis];
    REQUIRE(config.pes[axis] == 0 || config.pes[axis] == halo.pes[axis]);
    REQUIRE(config.blocks[axis] == nullptr ||
            config.blocks[axis][halo.coordinates[axis]] == halo.cells[axis]);
  }
  REQUIRE(cells == 1 && rank == nvshmem_team_my_pe(team));

  sundog_halo_t lenient = halo;
  lenient.returns_errors = 1;
  REQUIRE(sundog_halo_end(&lenient) == 1);
  REQUIRE(std::string(sundog_halo_error()).find("begin one") != std::string::npos);

  const int last = config.dims - 1;
  int offset[3] = {};
  offset[last] = -1;
  int before = 0;
  REQUIRE(sundog_halo_neighbour(&halo, offset, &before) == 0);
  const int around = config.periodic[last] != 0 ? rank + halo.pes[last] - 1 : -1;
  REQUIRE(before == (halo.coordinates[last] > 0 ? rank - 1 : around));
}

// No barrier parts the rounds, and each PE takes its own way and its own place in the memory.
template <class Side>
void exchange_rounds(Side& side, Random& common, const sundog_halo_config_t& config,
                     const sundog_halo_t& halo, char* heap, char* own) {
  Random mine(common.below(1000) + nvshmem_my_pe());
  const int late = common.below(nvshmem_n_pes());
  for (int round = 0; round < 7; round++) {
    char* next = (common.below(2) == 0 ? heap : own) + (mine.below(4) == 0 ? mine.below(32) : 0);
    std::vector<void*> fields;
    for (int i = 0; i < config.fields; i++, next += (halo.field_bytes + 15) / 16 * 16) {
      side.copy(fields.emplace_back(next), field_of(config, halo, round * 4 + i, false).data(),
                halo.field_bytes);
    }
    if (nvshmem_my_pe() == late && round % 3 == 1)
      std::this_thread::sleep_for(std::chrono::milliseconds(3));
    side.exchange(halo, fields, mine.below(Side::kWays));
    for (int i = 0; i < config.fields; i++) {
      Bytes found(halo.field_bytes);
      side.copy(found.data(), fields[i], found.size());
      REQUIRE(found == field_of(config, halo, round * 4 + i, true));
    }
  }
}

template <class Side>
void random_grid(Side& side, unsigned seed, int scale) {
  Random common(seed);
  // Sometimes the team is the PEs in reverse, less the first.
  std::vector<int> members;
  const bool is_world = nvshmem_n_pes() == 1 || common.below(4) != 0;
  for (int pe = nvshmem_n_pes() - 1; pe >= (is_world ? 0 : 1); pe--) members.push_back(pe);
  const auto size = static_cast<int>(members.size());
  nvshmem_team_t team = NVSHMEM_TEAM_WORLD;
  if (!is_world) REQUIRE(sundog_team_from_pes(team, members.data(), size, &team) == 0);

  RandomGrid grid(common, size, scale);
  grid.config.memory = Side::kMemory;
  sundog_halo_t halo{};
  if (team != NVSHMEM_TEAM_INVALID) REQUIRE(sundog_halo_create(team, &grid.config, &halo) == 0);
  size_t bytes = grid.config.element_bytes * grid.config.fields;
  for (int axis = 0; axis < grid.config.dims; axis++) bytes *= grid.config.cells[axis] + 6;
  auto* const heap = static_cast<char*>(nvshmem_malloc(bytes + 128));
  if (team != NVSHMEM_TEAM_INVALID) {
    check_geometry(grid.config, halo, team);
    exchange_rounds(side, common, grid.config, halo, heap, side.own_memory(bytes + 128));
    REQUIRE(sundog_halo_destroy(&halo) == 0);
    if (!is_world) nvshmem_team_destroy(team);
  }
  nvshmem_free(heap);
}

inline sundog_halo_config_t line_of(int64_t cells, int width) {
  sundog_halo_config_t config{};
  config.dims = 1;
  config.cells[0] = cells;
  config.width[0][0] = config.width[0][1] = width;
  config.element_bytes = 8;
  return config;
}

// The last PE begins only when the first has ended, which is no neighbour of it. The second ends
// only after the first, too.
template <class Side>
void only_neighbours(Side& side) {
  sundog_halo_config_t config = line_of(300, 2);
  config.memory = Side::kMemory;
  sundog_halo_t halo;
  sundog_halo_create(NVSHMEM_TEAM_WORLD, &config, &halo);
  auto* const has_ended = static_cast<uint64_t*>(nvshmem_calloc(1, 8));
  const int me = nvshmem_my_pe();
  uint64_t round = 0;
  for (void* field : {nvshmem_malloc(halo.max_field_bytes),
                      static_cast<void*>(side.own_memory(halo.field_bytes))}) {
    round++;
    if (me == 2) side.await(has_ended, round);
    me == 0 ? sundog_halo_exchange(&halo, &field) : sundog_halo_begin(&halo, &field);
    for (int pe = 1; me == 0 && pe < 3; pe++) nvshmem_uint64_p(has_ended, round, pe);
    if (me == 1) side.await(has_ended, round);
    if (me != 0) sundog_halo_end(&halo);
    nvshmem_barrier_all();
  }
  double residual = me == 1 ? std::nan("") : me;
  REQUIRE(sundog_halo_max(&halo, &residual) == 0 && std::isnan(residual));
}

template <class Side>
void make_mistake(Side& side, const std::string& name) {
  const bool is_culprit = nvshmem_my_pe() == 1;
  const int64_t blocks[] = {3, 4};
  sundog_halo_config_t config = line_of(20, name == "wide" ? 11 : 2);
  config.memory = Side::kMemory;
  if (name == "pes") config.pes[0] = 3;
  if (name == "blocks") config.pes[0] = 2, config.blocks[0] = blocks;
  if (name == "memory" && is_culprit) config.memory = 7;
  if (name == "dims") config.dims = 4;
  if (name == "unlike" && is_culprit) config.width[0][1] = 1;
  sundog_halo_t halo;
  sundog_halo_create(NVSHMEM_TEAM_WORLD, &config, &halo);
  void* const small = nvshmem_malloc(100);
  void* field = nvshmem_malloc(halo.max_field_bytes);
  if (name == "destroyed") sundog_halo_destroy(&halo);
  if (is_culprit) {
    if (name == "small") field = small;
    if (name == "private") field = side.own_memory(halo.field_bytes);
    if (name == "end") sundog_halo_end(&halo);
    if (name == "twice") sundog_halo_begin(&halo, &field);
    side.make_mistake(name, halo, field);
  }
  sundog_halo_exchange(&halo, &field);
  nvshmem_barrier_all();
}

template <class Side>
int run(int argc, char** argv) {
  nvshmem_init();
  {
    Side side;
    const std::string name = argv[1];
    if (name == "random" && argc == 5) {
      for (int i = 0; i < std::stoi(argv[3]); i++)
        random_grid(side, std::stoi(argv[2]) + i, std::stoi(argv[4]));
    } else if (name == "only_neighbours") {
      only_neighbours(side);
    } else {
      make_mistake(side, name);
    }
    std::printf("passed %s\n", argv[1]);
  }
  nvshmem_finalize();
  return 0;
}

}  // namespace checks
