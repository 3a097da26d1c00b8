// usage: checks [--profiled] [--list-calls] [--threads] CASE...
// Each PE prints "passed CASE" after each. CHECKS_SEED varies what they draw.
#include "harness.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>

namespace checks {
namespace {

std::map<std::string, void (*)()>& cases() {
  static std::map<std::string, void (*)()> instance;
  return instance;
}

bool uses_profiling_names = false;
std::mutex called_mutex;
std::map<std::string, void*> called;
thread_local const char* last_call = "nothing";

std::uint64_t job_seed = 0;
std::uint64_t draws = 0;

void list_calls_and_exit() {
  const auto global_exit = CALL(shmem_global_exit);
  for (const auto& [name, function] : called) std::printf("called %s\n", name.c_str());
  std::fflush(stdout);
  shmem_barrier_all();
  if (me() == 0) global_exit(0);
  shmem_barrier_all();
  REQUIRE(!"the job has ended");
}

}  // namespace

void fail(const char* file, int line, const char* condition) {
  std::fprintf(stderr, "FAILED on PE %d of %d after %s, with seed %ju: %s:%d: %s\n", me(), pes(),
               last_call, std::uintmax_t{job_seed}, file, line, condition);
  std::_Exit(3);  // unlike Sundog's own status for an error; the launcher ends the other PEs
}

bool add_case(const char* name, void (*run)()) { return cases().emplace(name, run).second; }

void* resolve(const char* prefix, const char* type, const char* verb, const char* more) {
  const std::lock_guard lock(called_mutex);
  auto& [name, function] =
      *called
           .try_emplace(std::string(uses_profiling_names ? "p" : "") + prefix + type + verb + more)
           .first;
  last_call = name.c_str();
  if (function == nullptr) function = dlsym(RTLD_DEFAULT, last_call);
  REQUIRE(function != nullptr);
  return function;
}

shmem_team_t reversed_team() {
  static shmem_team_t team = SHMEM_TEAM_INVALID;
  if (team == SHMEM_TEAM_INVALID) {
    REQUIRE(shmem_team_split_strided(SHMEM_TEAM_WORLD, pes() - 1, -1, pes(), nullptr, 0, &team) ==
            0);
  }
  return team;
}

void on_each_route(const char* type, void (*check)(const Route&)) {
  check({SHMEM_CTX_INVALID, SHMEM_TEAM_WORLD, type});
  check({SHMEM_CTX_DEFAULT, SHMEM_TEAM_WORLD, type});
  shmem_ctx_t context = SHMEM_CTX_INVALID;
  REQUIRE(shmem_team_create_ctx(reversed_team(), 0, &context) == 0);
  check({context, reversed_team(), type});
  shmem_ctx_destroy(context);
}

unsigned char* buffer(std::size_t which) {
  alignas(16) static unsigned char global[kBufferBytes];
  static auto* const on_heap = static_cast<unsigned char*>(shmem_malloc(kBufferBytes));
  return which % 2 == 0 ? global : on_heap;
}

std::size_t draw(std::size_t bound) { return mix(job_seed, draws++) % bound; }

void delay_one_pe() {
  if (static_cast<int>(draw(pes())) == me()) usleep(2000);
}

}  // namespace checks

int main(int argc, char** argv) {
  using namespace checks;
  const auto has = [&](const std::string& option) { return std::count(argv, argv + argc, option); };
  uses_profiling_names = has("--profiled");
  if (const char* text = std::getenv("CHECKS_SEED")) job_seed = std::strtoull(text, nullptr, 0);

  const int level = has("--threads") ? SHMEM_THREAD_MULTIPLE : SHMEM_THREAD_FUNNELED;
  int provided = -1;
  REQUIRE(CALL(shmem_init_thread)(level, &provided) == 0 && provided == level);
  for (int i = 1; i < argc; i++) {
    if (argv[i][0] == '-') continue;
    cases().at(argv[i])();
    std::printf("passed %s\n", argv[i]);
    std::fflush(stdout);  // so that the case after the last one passed is the one that hung
  }
  if (has("--list-calls")) list_calls_and_exit();
  shmem_finalize();
}
