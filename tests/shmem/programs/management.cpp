// Set-up, queries, the heap, teams and contexts.
#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <vector>

#include "harness.h"

namespace checks {
namespace {

int next() { return (me() + 1) % pes(); }

CASE(queries) {
  // Inits nest, so these leave the library running.
  CALL(shmem_init)();
  CALL(start_pes)(0);
  CALL(shmem_finalize)();
  CALL(shmem_pcontrol)(1, "only a profiler listens");
  int answer = -1;
  CALL(shmem_query_initialized)(&answer);
  REQUIRE(answer == 1);
  CALL(shmem_query_thread)(&answer);
  REQUIRE(answer == SHMEM_THREAD_FUNNELED);

  int minor_version = -1;
  char name[SHMEM_MAX_NAME_LEN];
  CALL(shmem_info_get_version)(&answer, &minor_version);
  CALL(shmem_info_get_name)(name);
  REQUIRE(answer == 1 && minor_version == 5 && std::string(name).rfind("Sundog ", 0) == 0);

  static int ranks[2];
  ranks[0] = 1 << CALL(shmem_my_pe)();
  shmem_int_sum_reduce(SHMEM_TEAM_WORLD, &ranks[1], &ranks[0], 1);
  REQUIRE(ranks[1] == (1 << CALL(shmem_n_pes)()) - 1);
  REQUIRE(CALL(_my_pe)() == me() && CALL(_num_pes)() == pes());
  for (int pe = -1; pe <= pes(); pe++) {
    REQUIRE(CALL(shmem_pe_accessible)(pe) == (pe >= 0 && pe < pes()));
  }
}

// By the launcher's word, which it gives only where there are several nodes.
int launched_as(const char* variable, int on_one_node) {
  const char* value = std::getenv(variable);
  return value != nullptr ? std::atoi(value) : on_one_node;
}
int first_on_node() { return me() - launched_as("MPI_LOCALRANKID", me()); }
int pes_on_node() { return launched_as("MPI_LOCALNRANKS", pes()); }

CASE(pointers) {
  for (const int which : {0, 1}) {
    auto* cell = reinterpret_cast<int*>(buffer(which)) + 3;
    *cell = 100 + me();
    shmem_barrier_all();
    for (int pe = 0; pe < pes(); pe++) {
      const auto* theirs = static_cast<int*>(CALL(shmem_ptr)(cell, pe));
      const bool is_here = pe >= first_on_node() && pe < first_on_node() + pes_on_node();
      REQUIRE(is_here ? *theirs == 100 + pe : theirs == nullptr);
      REQUIRE(CALL(shmem_team_ptr)(reversed_team(), cell, pes() - 1 - pe) == shmem_ptr(cell, pe));
      REQUIRE(CALL(shmem_addr_accessible)(cell, pe) == 1);
    }
    REQUIRE(shmem_ptr(cell, me()) == cell && shmem_ptr(cell, pes()) == nullptr);
    REQUIRE(shmem_team_ptr(SHMEM_TEAM_INVALID, cell, 0) == nullptr);
    REQUIRE(shmem_team_ptr(SHMEM_TEAM_WORLD, cell, pes()) == nullptr);
    shmem_barrier_all();
  }
  const int local = 0;
  REQUIRE(shmem_ptr(&local, 0) == nullptr && shmem_addr_accessible(&local, 0) == 0);
}

// A block of the heap, which the previous PE fills.
struct Block {
  unsigned char* bytes = nullptr;
  std::size_t size = 0;
  unsigned char fill = 0;

  bool holds(unsigned char value, std::size_t length) const {
    return std::all_of(bytes, bytes + length, [&](unsigned char byte) { return byte == value; });
  }

  void refill() {
    fill = 1 + draw(255);
    shmem_barrier_all();
    shmem_putmem(bytes, std::vector(size, fill).data(), size, next());
  }
};

void allocate(Block& block, std::size_t way) {
  const std::size_t alignment = std::size_t{8} << draw(14);
  const auto make = [&] {
    if (way == 0) return CALL(shmem_malloc)(block.size);
    if (way == 1) return CALL(shmalloc)(block.size);
    if (way == 2) return CALL(shmem_malloc_with_hints)(block.size, SHMEM_MALLOC_ATOMICS_REMOTE);
    if (way == 3) return CALL(shmem_calloc)(block.size, 1);
    if (way == 4) return shmem_realloc(nullptr, block.size);
    return (way == 5 ? CALL(shmem_align) : CALL(shmemalign))(alignment, block.size);
  };
  block.bytes = static_cast<unsigned char*>(make());
  REQUIRE(block.bytes != nullptr);
  REQUIRE(reinterpret_cast<std::uintptr_t>(block.bytes) % (way > 4 ? alignment : 16) == 0);
  if (way == 3) REQUIRE(block.holds(0, block.size));
}

// Blocks come, go and change size at random. A put is still on its way when the next call begins.
CASE(heap) {
  std::array<Block, 12> blocks;
  for (std::size_t step = 0, made = 0, freed = 0; step < 300; step++) {
    Block& block = blocks[draw(blocks.size())];
    const std::size_t size = 1 + draw(std::size_t{1} << draw(18));
    if (step % 50 == 0) delay_one_pe();
    if (block.bytes == nullptr) {
      block.size = size;
      allocate(block, made++ % 7);
    } else if (draw(3) != 0) {
      const auto resize = step % 2 == 0 ? CALL(shmem_realloc) : CALL(shrealloc);
      block.bytes = static_cast<unsigned char*>(resize(block.bytes, size));
      REQUIRE(block.bytes != nullptr && block.holds(block.fill, std::min(block.size, size)));
      block.size = size;
    } else {
      if (freed % 3 == 0) CALL(shmem_free)(block.bytes);
      if (freed % 3 == 1) CALL(shfree)(block.bytes);
      if (freed++ % 3 == 2) REQUIRE(shmem_realloc(block.bytes, 0) == nullptr);
      block = {};
      continue;
    }
    block.refill();
  }
  shmem_barrier_all();
  for (const Block& block : blocks) REQUIRE(block.holds(block.fill, block.size));
  for (const Block& block : blocks) shmem_free(block.bytes);
  for (const std::size_t alignment : {4 << 20, 16 << 20}) {
    void* const first = shmem_malloc(1);
    void* const aligned = shmem_align(alignment, 1);
    REQUIRE(aligned != nullptr && reinterpret_cast<std::uintptr_t>(aligned) % alignment == 0);
    shmem_free(aligned);
    shmem_free(first);
  }
  REQUIRE(shmem_malloc(0) == nullptr && shmem_calloc(0, 8) == nullptr);
}

// For a heap of 8 MiB. A block that fills most of it can grow only by reusing its own space.
CASE(small_heap) {
  constexpr std::size_t kMib = 1 << 20;
  REQUIRE(shmem_malloc(8 * kMib + 1) == nullptr);
  void* const below = shmem_malloc(kMib);
  Block block{static_cast<unsigned char*>(shmem_malloc(5 * kMib)), 5 * kMib};
  block.refill();
  REQUIRE(shmem_realloc(block.bytes, 7 * kMib) == block.bytes);
  REQUIRE(shmem_realloc(block.bytes, 8 * kMib) == nullptr);
  REQUIRE(shmem_realloc(block.bytes, SIZE_MAX) == nullptr);
  REQUIRE(shmem_malloc(1) == nullptr && block.holds(block.fill, block.size));
  shmem_free(below);
  block.bytes = static_cast<unsigned char*>(shmem_realloc(block.bytes, 8 * kMib));
  REQUIRE(block.bytes == below && block.holds(block.fill, block.size));
  shmem_free(block.bytes);
}

int contexts_of(shmem_team_t team) {
  shmem_team_config_t config{-1};
  REQUIRE(CALL(shmem_team_get_config)(team, SHMEM_TEAM_NUM_CONTEXTS, &config) == 0);
  return config.num_contexts;
}

// The team's members must be start, start + stride and so on.
void expect_team(shmem_team_t team, int start, int stride, int size) {
  static int mine;
  static int members[64];
  mine = me();
  shmem_int_fcollect(team, members, &mine, 1);
  REQUIRE(CALL(shmem_team_n_pes)(team) == size && members[CALL(shmem_team_my_pe)(team)] == me());
  for (int rank = 0; rank < size; rank++) {
    REQUIRE(members[rank] == start + rank * stride);
    REQUIRE(CALL(shmem_team_translate_pe)(team, rank, SHMEM_TEAM_WORLD) == members[rank]);
  }
}

CASE(teams) {
  expect_team(SHMEM_TEAM_SHARED, first_on_node(), 1, pes_on_node());
  shmem_team_config_t config{3};
  shmem_team_t team = SHMEM_TEAM_WORLD;
  const int size = (pes() + 1) / 2;
  REQUIRE(CALL(shmem_team_split_strided)(reversed_team(), 0, 2, size, &config,
                                         SHMEM_TEAM_NUM_CONTEXTS, &team) == 0);
  if ((pes() - 1 - me()) % 2 == 0) {
    expect_team(team, pes() - 1, -2, size);
    REQUIRE(contexts_of(team) == 3);
  } else {
    REQUIRE(team == SHMEM_TEAM_INVALID && shmem_team_my_pe(team) == -1 &&
            shmem_team_n_pes(team) == -1);
    REQUIRE(shmem_team_get_config(team, 0, &config) != 0);
    REQUIRE(shmem_team_split_strided(team, 0, 1, 1, nullptr, 0, &team) != 0);
  }
  CALL(shmem_team_destroy)(team);

  shmem_team_t row = SHMEM_TEAM_INVALID;
  shmem_team_t column = SHMEM_TEAM_INVALID;
  REQUIRE(CALL(shmem_team_split_2d)(SHMEM_TEAM_WORLD, 3, &config, 0, &row, &config,
                                    SHMEM_TEAM_NUM_CONTEXTS, &column) == 0);
  const int x = me() % 3;
  expect_team(row, me() - x, 1, std::min(3, pes() - (me() - x)));
  expect_team(column, x, 3, (pes() - x + 2) / 3);
  REQUIRE(contexts_of(row) == 0 && contexts_of(column) == 3);
  shmem_team_destroy(row);
  shmem_team_destroy(column);
}

CASE(contexts) {
  static int cell;
  shmem_ctx_t plain = SHMEM_CTX_INVALID;
  shmem_ctx_t reversed = SHMEM_CTX_INVALID;
  shmem_team_t team = SHMEM_TEAM_INVALID;
  REQUIRE(CALL(shmem_ctx_create)(SHMEM_CTX_PRIVATE | SHMEM_CTX_SERIALIZED, &plain) == 0);
  REQUIRE(CALL(shmem_team_create_ctx)(reversed_team(), 0, &reversed) == 0);
  REQUIRE(plain != reversed && plain != SHMEM_CTX_DEFAULT);
  REQUIRE(CALL(shmem_ctx_get_team)(plain, &team) == 0 && team == SHMEM_TEAM_WORLD);
  REQUIRE(shmem_ctx_get_team(reversed, &team) == 0 && team == reversed_team());

  const shmem_ctx_session_config_t config{1};
  CALL(shmem_ctx_session_start)
  (reversed, SHMEM_CTX_SESSION_BATCH, &config, SHMEM_CTX_SESSION_TOTAL_OPS);
  shmem_ctx_int_p(reversed, &cell, me() + 1, me());
  CALL(shmem_ctx_session_stop)(reversed);
  CALL(shmem_ctx_destroy)(reversed);
  shmem_ctx_destroy(plain);
  shmem_sync_all();
  REQUIRE(cell == pes() - me());

  REQUIRE(shmem_team_create_ctx(SHMEM_TEAM_INVALID, 0, &plain) != 0 && plain == SHMEM_CTX_INVALID);
  REQUIRE(shmem_ctx_get_team(plain, &team) != 0 && team == SHMEM_TEAM_INVALID);
  shmem_ctx_fence(plain);
  shmem_ctx_quiet(plain);
  shmem_ctx_destroy(plain);
}

// Each refusal is explained, and the job goes on.
CASE(refusals) {
  shmem_team_t team = SHMEM_TEAM_WORLD;
  REQUIRE(shmem_team_split_strided(team, 0, 1, 41, nullptr, 0, &team) != 0);
  REQUIRE(team == SHMEM_TEAM_INVALID);
  shmem_ctx_t context = SHMEM_CTX_DEFAULT;
  REQUIRE(shmem_ctx_create(0x100, &context) != 0 && context == SHMEM_CTX_INVALID);

  // Destroying a team gives back the places of its contexts.
  for (int round = 0; round < 2; round++) {
    REQUIRE(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, pes(), nullptr, 0, &team) == 0);
    int created = 0;
    while (shmem_team_create_ctx(team, 0, &context) == 0) created++;
    REQUIRE(created == 4096 && context == SHMEM_CTX_INVALID);
    shmem_team_destroy(team);
  }
}

}  // namespace
}  // namespace checks
