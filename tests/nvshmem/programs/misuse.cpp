// usage: misuse CASE     Run on 4 PEs. PE 2 makes one mistake, which must end the job.
// The odd values are ones that the driver looks for in the message.
#include <nvshmem.h>
#include <nvshmemx.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <functional>
#include <map>
#include <string>

namespace {

constexpr int kCulprit = 2;
constexpr nvshmem_team_t kWorld = NVSHMEM_TEAM_WORLD;

// `ordinary` is what the other PEs do meanwhile. Unless it says otherwise, they wait in a barrier.
struct Mistake {
  std::function<void()> wrong;
  std::function<void()> ordinary = nvshmem_barrier_all;
};

nvshmem_team_t destroyed_team() {
  nvshmem_team_t team = NVSHMEM_TEAM_INVALID;
  nvshmem_team_split_strided(kWorld, 0, 1, nvshmem_n_pes(), nullptr, 0, &team);
  nvshmem_team_destroy(team);
  return team;
}

void make_mistake(const std::string& name) {
  int* source = static_cast<int*>(nvshmem_calloc(1 << 20, sizeof(int)));
  int* dest = source + (1 << 19);
  auto* signal = reinterpret_cast<uint64_t*>(dest);
  int local[4] = {};
  int* small = static_cast<int*>(nvshmem_malloc(100));
  int* freed = static_cast<int*>(nvshmem_malloc(100));
  nvshmem_free(freed);
  const nvshmem_team_t destroyed = destroyed_team();
  const auto sum = [=](size_t count) {
    return [=] { nvshmem_int_sum_reduce(kWorld, dest, source, count); };
  };
  const auto broadcast = [=](int root) {
    return [=] { nvshmem_int_broadcast(kWorld, dest, source, 1, root); };
  };
  const auto allocate = [](size_t bytes) { return [=] { nvshmem_malloc(bytes); }; };
  const auto float_sum = [=] {
    nvshmem_float_sum_reduce(kWorld, reinterpret_cast<float*>(dest),
                             reinterpret_cast<float*>(source), 8);
  };
  const auto wait_for_signal = [=] { nvshmem_signal_wait_until(signal, NVSHMEM_CMP_EQ, 1); };

  const std::map<std::string, Mistake> mistakes = {
      {"pe_too_large", {[&] { nvshmem_int_p(dest, 1, 77); }}},
      {"pe_one_past", {[&] { nvshmem_getmem(local, source, 4, 4); }}},
      {"pe_negative", {[&] { nvshmem_int_atomic_add(dest, 1, -77); }}},
      {"put_to_stack", {[&] { nvshmem_int_put(local, source, 4, 0); }}},
      {"get_from_null", {[&] { nvshmem_int_g(nullptr, 0); }}},
      {"put_past_heap", {[&] { nvshmem_putmem(dest, source, size_t{1} << 46, 0); }}},
      {"put_past_block", {[&] { nvshmem_putmem(small, source, 177, 0); }}},
      {"get_into_short_block", {[&] { nvshmem_getmem(small, source, 177, 0); }}},
      {"put_past_large_block", {[&] { nvshmem_putmem(dest, source, (2 << 20) + 77, 0); }}},
      {"stride_past_block", {[&] { nvshmem_int_iput(small, source, 9, 1, 4, 0); }}},
      {"store_past_block", {[&] { nvshmem_int_p(small + 25, 1, 0), nvshmem_barrier_all(); }}},
      {"gather_past_block", {[&] { nvshmem_int_fcollect(kWorld, small, source, 7); }}},
      {"use_after_free", {[&] { nvshmem_int_g(freed, 0); }}},
      {"free_twice", {[&] { nvshmem_free(freed); }}},
      {"misaligned_atomic",
       {[&] { nvshmem_uint64_atomic_inc(reinterpret_cast<uint64_t*>(dest + 1), 0); }}},
      {"signal_on_stack",
       {[&] { nvshmemx_signal_op(reinterpret_cast<uint64_t*>(local), 1, NVSHMEM_SIGNAL_SET, 0); }}},
      {"reduce_to_stack", {[&] { nvshmem_int_sum_reduce(kWorld, local, source, 4); }, sum(4)}},
      {"free_of_stack", {[&] { nvshmem_free(local); }, [&] { nvshmem_free(source); }}},
      {"bad_comparison", {[&] { nvshmem_int_wait_until(dest, 77, 0); }}},
      {"bad_signal_op", {[&] { nvshmemx_signal_op(signal, 1, 77, 0); }}},
      {"bad_root", {broadcast(77), broadcast(0)}},
      {"invalid_team", {[] { nvshmem_barrier(NVSHMEM_TEAM_INVALID); }}},
      {"unknown_team", {[] { nvshmem_team_sync(7777); }}},
      {"destroyed_team", {[&] { nvshmem_int_sum_reduce(destroyed, dest, source, 1); }}},
      {"destroy_twice", {[&] { nvshmem_team_destroy(destroyed); }}},
      {"destroy_world", {[] { nvshmem_team_destroy(kWorld); }}},
      {"calls_differ", {sum(8)}},
      {"counts_differ", {sum(409598), sum(409600)}},
      {"algorithms_differ", {sum(17), sum(409600)}},
      {"one_count_is_zero", {sum(0), sum(1)}},
      {"types_differ", {float_sum, sum(8)}},
      {"operations_differ", {[&] { nvshmem_int_max_reduce(kWorld, dest, source, 8); }, sum(8)}},
      {"roots_differ", {broadcast(3), broadcast(1)}},
      {"allocations_differ", {allocate(777), allocate(555)}},
      {"killed", {[] { raise(SIGKILL); }}},
      {"killed_while_awaited", {[] { raise(SIGKILL); }, wait_for_signal}},
      {"left_early", {[] { _exit(0); }}},
      {"global_exit", {[] { nvshmem_global_exit(42); }, wait_for_signal}},
  };
  const Mistake& mistake = mistakes.at(name);
  nvshmem_my_pe() == kCulprit ? mistake.wrong() : mistake.ordinary();
}

}  // namespace

int main(int argc, char** argv) {
  const std::string name = argc > 1 ? argv[1] : "";
  int word = 0;
  if (name == "malloc_before_init") nvshmem_malloc(8);
  if (name == "put_before_init") nvshmem_int_p(&word, 1, 0);
  if (name == "barrier_before_init") nvshmem_barrier_all();
  nvshmem_init();
  if (name == "barrier_after_finalize") {
    nvshmem_finalize();
    nvshmem_barrier_all();
  } else {
    make_mistake(name);
  }
  std::puts("carried on");
  std::fflush(stdout);
  nvshmem_finalize();
}
