// usage: setup CASE...     The calls outside the table. Each case starts and ends the library.
#include <sundog.h>

#include <array>
#include <cstring>

#include "running.h"

// What NVIDIA's device library would call.
extern "C" int nvshmemid_hostlib_init_attr();
extern "C" int nvshmemid_init_status();
extern "C" void nvshmemid_hostlib_finalize();

namespace checks {
namespace {

void threads() {
  int provided = -1;
  REQUIRE_EQ(nvshmem_init_thread(NVSHMEM_THREAD_SERIALIZED, &provided), 0);
  REQUIRE_EQ(provided, NVSHMEM_THREAD_MULTIPLE);
  provided = -1;
  nvshmem_query_thread(&provided);
  REQUIRE_EQ(provided, NVSHMEM_THREAD_MULTIPLE);
  require_working();
  nvshmem_finalize();
}

void status() {
  REQUIRE_EQ(nvshmemx_init_status(), NVSHMEM_STATUS_NOT_INITIALIZED);
  nvshmem_init();
  REQUIRE_EQ(nvshmemx_init_status(), NVSHMEM_STATUS_IS_BOOTSTRAPPED);
  nvshmem_free(nvshmem_malloc(1));
  REQUIRE_EQ(nvshmemx_init_status(), NVSHMEM_STATUS_IS_INITIALIZED);
  nvshmem_finalize();
  REQUIRE_EQ(nvshmemx_init_status(), NVSHMEM_STATUS_IS_BOOTSTRAPPED);
}

void counted_inits() {
  const Running outer;
  const Symmetric<int> kept;
  *kept.get() = 10 + me();
  nvshmem_init();
  REQUIRE_EQ(nvshmemx_hostlib_init_attr(0, nullptr), 0);
  nvshmem_finalize();
  nvshmemx_hostlib_finalize();
  nvshmem_barrier_all();
  REQUIRE_EQ(nvshmem_int_g(kept.get(), pes() - 1), 10 + pes() - 1);
}

// Nothing of one job, not even the contents of its heap, is left for the next.
void restarts() {
  for (int job = 0; job < 3; job++) {
    const Running running;
    auto* leaked = static_cast<int*>(nvshmem_calloc(1, sizeof(int)));
    REQUIRE_EQ(nvshmem_int_atomic_fetch_inc(leaked, (me() + 1) % pes()), 0);
    REQUIRE_EQ(nvshmemx_buffer_register(&job, sizeof job), 0);
    require_working();
  }
  nvshmem_finalize();  // one too many is harmless
}

template <class T>
T from_pe(int root, const T& mine) {
  const Symmetric<T> shared;
  *shared.get() = mine;
  nvshmem_broadcastmem(NVSHMEM_TEAM_WORLD, shared.get(), shared.get(), sizeof(T), root);
  return *shared.get();
}

// Collective over the running job.
nvshmemx_uniqueid_t id_from_pe(int root) {
  nvshmemx_uniqueid_t id = NVSHMEMX_UNIQUEID_INITIALIZER;
  if (me() == root) REQUIRE_EQ(nvshmemx_get_uniqueid(&id), 0);
  return from_pe(root, id);
}

void start_by_id(const nvshmemx_uniqueid_t& id, int rank, int ranks) {
  nvshmemx_init_attr_t attributes;
  std::memset(&attributes, 0x77, sizeof attributes);  // programs leave it uninitialised
  REQUIRE_EQ(nvshmemx_set_attr_uniqueid_args(rank, ranks, &id, &attributes), 0);
  REQUIRE_EQ(nvshmemx_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID, &attributes), 0);
}

// The launcher's job hands out two ids. Its even and its odd PEs then each become a job, in
// reverse.
void unique_ids() {
  static_assert(sizeof(nvshmemx_uniqueid_t) == 128);
  nvshmem_init();
  const std::array ids{id_from_pe(0), id_from_pe(1)};
  const nvshmemx_uniqueid_t id = ids[me() % 2];
  const int ranks = (pes() + 1 - me() % 2) / 2;
  const int rank = ranks - 1 - me() / 2;
  nvshmem_finalize();

  start_by_id(id, rank, ranks);
  REQUIRE_EQ(me(), rank);
  REQUIRE_EQ(pes(), ranks);
  require_working();
  nvshmem_finalize();
}

// As two libraries in one program do, each with an id of its own or with the same.
void same_pes_again() {
  const Running running;
  const nvshmemx_uniqueid_t id = id_from_pe(0);
  for (int i = 0; i < 2; i++) start_by_id(id, me(), pes());
  for (int i = 0; i < 2; i++) nvshmem_finalize();
  require_working();
}

void reversed_pes() {
  const Running running;
  start_by_id(id_from_pe(pes() - 1), pes() - 1 - me(), pes());
}

// Four PEs form two jobs, and then ask for two others in which each keeps its rank.
void other_partners() {
  nvshmem_init();
  const int pe = me();
  const std::array first_ids{id_from_pe(0), id_from_pe(2)};
  const std::array second_ids{id_from_pe(0), id_from_pe(2)};
  nvshmem_finalize();
  start_by_id(first_ids[pe / 2], pe % 2, 2);
  start_by_id(second_ids[pe == 0 || pe == 3 ? 0 : 1], pe % 2, 2);
}

void attributes() {
  nvshmemx_init_attr_t attributes = NVSHMEMX_INIT_ATTR_INITIALIZER;
  nvshmemx_uniqueid_t id = NVSHMEMX_UNIQUEID_INITIALIZER;
  int communicator = 0;
  REQUIRE_EQ(nvshmemx_set_attr_mpi_comm_args(&communicator, &attributes), 0);
  REQUIRE(attributes.mpi_comm == &communicator);
  REQUIRE(nvshmemx_set_attr_mpi_comm_args(&communicator, nullptr) != 0);
  REQUIRE(nvshmemx_set_attr_uniqueid_args(77, 77, &id, &attributes) != 0);
  REQUIRE(nvshmemx_get_uniqueid(nullptr) != 0);
}

// PE 0 makes the id, and then takes no part.
void team_from_id() {
  const Running running;
  const Symmetric<int> numbers(pes() + 1);
  nvshmem_team_config_t config = NVSHMEM_TEAM_CONFIG_INITIALIZER;
  nvshmem_team_t team = NVSHMEM_TEAM_INVALID;
  REQUIRE(nvshmemx_team_init(&team, &config, NVSHMEM_TEAM_CONFIG_MASK_UNIQUEID, 1, 0) != 0);
  if (me() == 0) REQUIRE_EQ(nvshmemx_team_get_uniqueid(&config.uniqueid), 0);
  config.uniqueid = from_pe(0, config.uniqueid);
  config.num_contexts = 5;
  if (me() == 0) return;

  constexpr long kMask = NVSHMEM_TEAM_CONFIG_MASK_UNIQUEID | NVSHMEM_TEAM_CONFIG_MASK_NUM_CONTEXTS;
  REQUIRE_EQ(nvshmemx_team_init(&team, &config, kMask, pes() - 1, pes() - 1 - me()), 0);
  *numbers.get() = me();
  nvshmem_int_fcollect(team, numbers.get() + 1, numbers.get(), 1);
  for (int rank = 0; rank < pes() - 1; rank++)
    REQUIRE_EQ(numbers.get()[1 + rank], pes() - 1 - rank);
  config.num_contexts = 0;
  nvshmem_team_get_config(team, &config);
  REQUIRE_EQ(config.num_contexts, 5);
  nvshmem_team_destroy(team);
}

void buffers() {
  const Running running;
  std::array<int, 8> buffer{};
  int* const second_half = &buffer[4];
  REQUIRE_EQ(nvshmemx_buffer_register(buffer.data(), sizeof buffer / 2), 0);
  REQUIRE_EQ(nvshmemx_buffer_register(second_half, sizeof buffer / 2), 0);
  REQUIRE(nvshmemx_buffer_register(&buffer[3], 2 * sizeof(int)) != 0);
  REQUIRE(nvshmemx_buffer_register(nullptr, 4) != 0);

  auto* number = static_cast<int*>(nvshmem_align(4096, sizeof(int)));
  buffer[0] = 10 + me();
  nvshmem_int_put(number, buffer.data(), 1, (me() + 1) % pes());
  nvshmem_int_get(second_half, number, 1, (me() + 1) % pes());
  REQUIRE_EQ(*second_half, 10 + me());

  REQUIRE(nvshmemx_buffer_unregister(&buffer[1]) != 0);
  REQUIRE_EQ(nvshmemx_buffer_unregister(second_half), 0);
  REQUIRE(nvshmemx_buffer_unregister(second_half) != 0);
  nvshmemx_buffer_unregister_all();
  REQUIRE(nvshmemx_buffer_unregister(buffer.data()) != 0);
}

// With no GPU these must not pretend to succeed.
void gpu_calls() {
  const Running running;
  const Symmetric<char> memory(2 << 20);
  REQUIRE_EQ(nvshmemx_cumodule_init(nullptr), NVSHMEMX_ERROR_GPU_NOT_SELECTED);
  REQUIRE_EQ(nvshmemx_cumodule_finalize(nullptr), NVSHMEMX_ERROR_GPU_NOT_SELECTED);
  REQUIRE_EQ(nvshmemx_culibrary_init(nullptr), NVSHMEMX_ERROR_GPU_NOT_SELECTED);
  REQUIRE_EQ(nvshmemx_culibrary_finalize(nullptr), NVSHMEMX_ERROR_GPU_NOT_SELECTED);
  REQUIRE(nvshmemx_buffer_register_symmetric(memory.get(), 2 << 20, 0) == nullptr);
  REQUIRE(nvshmemx_buffer_register_symmetric_at_preferred_address(memory.get(), 2 << 20,
                                                                  memory.get(), 0) == nullptr);
  REQUIRE_EQ(nvshmemid_hostlib_init_attr(), NVSHMEMX_ERROR_NOT_SUPPORTED);
  REQUIRE_EQ(nvshmemid_init_status(), NVSHMEM_STATUS_NOT_INITIALIZED);
  nvshmemid_hostlib_finalize();
  REQUIRE(nvshmemx_buffer_unregister_symmetric(memory.get(), 2 << 20) != 0);
  require_working();
}

// In a grid of two columns, the last rank of a row can be picked by a list or by a stride.
void splits() {
  const Running running;
  nvshmem_team_t row = NVSHMEM_TEAM_INVALID;
  nvshmem_team_t column = NVSHMEM_TEAM_INVALID;
  REQUIRE_EQ(nvshmem_team_split_2d(NVSHMEM_TEAM_WORLD, 2, nullptr, 0, &row, nullptr, 0, &column),
             0);
  const int last = nvshmem_team_n_pes(row) - 1;
  nvshmem_team_t listed = row;
  nvshmem_team_t strided = row;
  REQUIRE_EQ(sundog_team_from_pes(row, &last, 1, &listed), 0);
  REQUIRE_EQ(nvshmem_team_split_strided(row, last, 1, 1, nullptr, 0, &strided), 0);
  for (const nvshmem_team_t team : {listed, strided}) {
    REQUIRE_EQ(nvshmem_team_n_pes(team), me() % 2 == 1 || me() == pes() - 1 ? 1 : -1);
  }
}

// The rest stands in for the inline code of a CUDA program.

int uploads = 0;

int count_upload(const void* /*state*/, void** /*any_kernel*/) {
  uploads++;
  return 0;
}

void add_foreign_unit() { sundog_nvshmem_add_unit(SUNDOG_ABI_VERSION + 1, "77.8.9", count_upload); }

void inline_hooks() {
  add_foreign_unit();
  sundog_nvshmem_remove_unit(count_upload);
  const Running running;
  sundog_nvshmem_add_unit(SUNDOG_ABI_VERSION, SUNDOG_VERSION_STRING, count_upload);
  const int before = uploads;
  sundog_nvshmem_list_extents();
  sundog_nvshmem_device_chosen(0);
  REQUIRE_EQ(uploads, before + 1);
  sundog_nvshmem_remove_unit(count_upload);
  sundog_nvshmem_prepare_launch("a launch");
  REQUIRE_EQ(nvshmemx_init_status(), NVSHMEM_STATUS_IS_INITIALIZED);
  REQUIRE_EQ(sundog_nvshmem_gpu_sharers("a launch"), pes());
  REQUIRE_EQ(sundog_nvshmem_spare_multiprocessors("a launch"), pes() > 1 ? 1 : 0);
  sundog_nvshmem_report("a launch", "its reason");
}

void foreign_program() {
  add_foreign_unit();
  const Running running;
}

void foreign_library() {
  const Running running;
  add_foreign_unit();
}

void start_with(unsigned flags) {
  nvshmemx_init_attr_t attributes = NVSHMEMX_INIT_ATTR_INITIALIZER;
  nvshmemx_init_attr(flags, &attributes);
}

}  // namespace
}  // namespace checks

int main(int argc, char** argv) {
  using namespace checks;
  run_cases(
      {{"threads", threads},
       {"status", status},
       {"counted_inits", counted_inits},
       {"restarts", restarts},
       {"unique_ids", unique_ids},
       {"same_pes_again", same_pes_again},
       {"reversed_pes", reversed_pes},
       {"other_partners", other_partners},
       {"attributes", attributes},
       {"team_from_id", team_from_id},
       {"splits", splits},
       {"buffers", buffers},
       {"gpu_calls", gpu_calls},
       {"inline_hooks", inline_hooks},
       {"foreign_program", foreign_program},
       {"foreign_library", foreign_library},
       {"no_id", [] { start_with(NVSHMEMX_INIT_WITH_UNIQUEID); }},
       {"no_shmem", [] { start_with(NVSHMEMX_INIT_WITH_SHMEM); }},
       {"two_ways", [] { start_with(NVSHMEMX_INIT_WITH_SHMEM | NVSHMEMX_INIT_WITH_MPI_COMM); }}},
      argc, argv);
}
