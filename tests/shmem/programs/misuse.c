// usage: misuse MISTAKE
// With 4 PEs. PE 2 makes the mistake, and no PE may get as far as printing.
#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char* mistake;
static int cells[16], results[64];
static long lock, sync_array[SHMEM_SYNC_SIZE];

static int is(const char* name) { return strcmp(mistake, name) == 0; }

static void err_alone(shmem_team_t destroyed, shmem_ctx_t orphan, shmem_ctx_t on_pair) {
  int local[4] = {0};
  shmem_ctx_t context;
  if (is("pe_too_large")) shmem_int_p(cells, 1, 4);
  if (is("pe_negative")) shmem_int_atomic_fetch_add(cells, 1, -77);
  if (is("put_to_stack")) shmem_int_put(local, cells, 4, 0);
  if (is("get_from_malloc")) shmem_int_g(malloc(4), 0);
  if (is("put_past_globals")) shmem_putmem(cells, local, (size_t)1 << 40, 0);
  if (is("put_to_constant")) shmem_char_p((char*)"text", 1, 0);
  if (is("reduce_to_constant"))
    shmem_char_max_reduce(SHMEM_TEAM_WORLD, (char*)"text", (char*)cells, 1);
  if (is("misaligned")) shmem_int_atomic_inc((int*)((char*)cells + 1), 0);
  if (is("bad_comparison")) shmem_int_wait_until(cells, 77, 0);
  if (is("null_result")) shmem_ctx_create(0, NULL);
  if (is("realloc_of_global")) shmem_realloc(cells, 8);
  if (is("invalid_team")) shmem_int_collect(SHMEM_TEAM_INVALID, results, cells, 1);
  if (is("destroyed_team")) shmem_team_sync(destroyed);
  if (is("destroy_world")) shmem_team_destroy(SHMEM_TEAM_WORLD);
  if (is("invalid_context")) shmem_ctx_int_p(SHMEM_CTX_INVALID, cells, 1, 0);
  if (is("context_outlives_team")) shmem_ctx_int_g(orphan, cells, 0);
  if (is("pe_outside_context")) shmem_ctx_int_p(on_pair, cells, 1, 3);
  if (is("destroy_default_context")) shmem_ctx_destroy(SHMEM_CTX_DEFAULT);
  if (is("destroyed_context")) {
    shmem_ctx_create(0, &context);
    shmem_ctx_destroy(context);
    shmem_ctx_quiet(context);
  }
  if (is("clear_free_lock")) shmem_clear_lock(&lock);
  if (is("garbage_lock")) shmem_long_p(&lock, -1, 0), shmem_set_lock(&lock);
  if (is("set_too_large")) shmem_barrier(2, 1, 77, sync_array);
  if (is("outside_set")) shmem_barrier(1, 1, 2, sync_array);
  if (is("root_outside_set")) shmem_broadcast32(results, cells, 1, 77, 2, 0, 1, sync_array);
  if (is("negative_count")) shmem_int_sum_to_all(results, cells, -77, 2, 0, 1, local, sync_array);
  if (is("zero_stride")) shmem_int_alltoalls(SHMEM_TEAM_WORLD, results, cells, 0, 77, 1);
  if (is("scan_to_stack")) shmem_int_sum_inscan(SHMEM_TEAM_WORLD, local, cells, 4);
  if (is("global_exit")) shmem_global_exit(42);
}

static void disagree(int odd) {
  shmem_team_t world = SHMEM_TEAM_WORLD;
  if (is("scans_differ"))
    (odd ? shmem_int_sum_exscan : shmem_int_sum_inscan)(world, results, cells, 1);
  if (is("scan_counts_differ")) shmem_int_sum_inscan(world, results, cells, odd ? 0 : 13);
  if (is("strides_differ")) shmem_int_alltoalls(world, results, cells, odd ? 11 : 13, 1, 1);
  if (is("collect_dests_differ")) shmem_int_collect(world, results + odd, cells, 1);
  if (is("reallocs_differ")) shmem_realloc(shmem_malloc(1), odd ? 555 : 777);
  if (is("set_calls_differ") && shmem_my_pe() % 2 == 0) {
    odd ? shmem_barrier(0, 1, 2, sync_array)
        : shmem_int_sum_to_all(results, cells, 1, 0, 1, 2, cells + 8, sync_array);
  }
  if (is("clear_anothers_lock") || is("holder_leaves")) {
    if (shmem_my_pe() == 1) shmem_set_lock(&lock);
    shmem_barrier_all();
    if (is("clear_anothers_lock") && odd) shmem_clear_lock(&lock);
    if (is("holder_leaves") && shmem_my_pe() != 2) exit(0);
    if (odd) shmem_set_lock(&lock);
  }
}

int main(int argc, char** argv) {
  mistake = argv[argc - 1];
  if (is("put_before_init")) shmem_int_p(cells, 1, 0);
  if (is("old_name_before_init")) shmalloc(1);
  shmem_init_thread(is("bad_thread_level") ? 77 : SHMEM_THREAD_SINGLE, NULL);
  if (is("get_after_finalize")) shmem_finalize(), shmem_int_g(cells, 0);

  shmem_team_t destroyed, pair;
  shmem_ctx_t orphan, on_pair;
  shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, 4, NULL, 0, &destroyed);
  shmem_team_create_ctx(destroyed, 0, &orphan);
  shmem_team_destroy(destroyed);
  shmem_team_split_strided(SHMEM_TEAM_WORLD, 2, 1, 2, NULL, 0, &pair);
  shmem_team_create_ctx(pair, 0, &on_pair);

  if (shmem_my_pe() == 2) err_alone(destroyed, orphan, on_pair);
  disagree(shmem_my_pe() == 2);
  shmem_barrier_all();
  puts("survived");
  return 0;
}
