// usage: faults CASE...     Situations in which users of other libraries have met failures.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>

#include "running.h"

namespace checks {
namespace {

constexpr nvshmem_team_t kWorld = NVSHMEM_TEAM_WORLD;
constexpr nvshmem_team_t kInvalid = NVSHMEM_TEAM_INVALID;
constexpr std::size_t kMiB = 1 << 20;

nvshmem_team_t split(nvshmem_team_t parent, int start, int stride, int size) {
  nvshmem_team_t team = kInvalid;
  REQUIRE_EQ(nvshmem_team_split_strided(parent, start, stride, size, nullptr, 0, &team), 0);
  return team;
}

// A field of the kernel's account of this process's memory, in bytes.
std::size_t memory_of_kind(const std::string& field) {
  std::ifstream file("/proc/self/smaps_rollup");
  std::size_t kibibytes = 0;
  for (std::string word; file >> word;) {
    if (word == field + ":" && file >> kibibytes) return kibibytes << 10;
  }
  fail("the kernel does not report " + field);
}

std::ptrdiff_t count_mappings() {
  std::ifstream file("/proc/self/maps");
  return std::count(std::istreambuf_iterator<char>(file), {}, '\n');
}

std::ptrdiff_t count_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

void require_below(std::size_t bytes, std::size_t limit) {
  if (bytes >= limit) fail(text(bytes, " bytes are in use, and the limit is ", limit));
}

void plain() {
  const Running running;
  require_working();
}

void split_at_once() {
  const Running running;
  const nvshmem_team_t team = split(kWorld, 0, 1, pes());
  require_working(team, Symmetric<int>().get());
}

void nested_split() {
  const Running running;
  const nvshmem_team_t evens = split(kWorld, 0, 2, 3);
  const nvshmem_team_t ends = evens == kInvalid ? kInvalid : split(evens, 0, 2, 2);
  REQUIRE_EQ(nvshmem_team_my_pe(ends), me() == 0 ? 0 : me() == 4 ? 1 : -1);
  if (ends != kInvalid) REQUIRE_EQ(nvshmem_team_translate_pe(ends, 1, kWorld), 4);
}

// For a heap of 64 MiB, to which a little is added.
void exhaust_heap() {
  const Running running;
  void* all = nvshmem_malloc(64 * kMiB);
  REQUIRE(all != nullptr);
  require_working();
  REQUIRE(nvshmem_malloc(32 * kMiB) == nullptr);
  require_working();
  nvshmem_free(all);
  REQUIRE(nvshmem_malloc(32 * kMiB) != nullptr);
}

void size_heap_at_run_time() {
  setenv("NVSHMEM_SYMMETRIC_SIZE", "64M", /*overwrite=*/1);
  exhaust_heap();
}

void allocate_nothing() {
  const Running running;
  REQUIRE(nvshmem_malloc(0) == nullptr);
  require_working();
}

// Only PE 1 runs out of places.
void team_limit() {
  constexpr int kFreePlaces = 2048 - 4;
  const Running running;
  nvshmem_team_t last = kInvalid;
  for (int i = 0; i < kFreePlaces; i++) last = split(kWorld, 1, 1, 1);
  nvshmem_team_t team = kWorld;
  REQUIRE(nvshmem_team_split_strided(kWorld, 0, 1, pes(), nullptr, 0, &team) != 0);
  REQUIRE_EQ(team, kInvalid);

  // A grid needs two places, and gives the first back if there is no second.
  nvshmem_team_destroy(last);
  nvshmem_team_t column = kWorld;
  REQUIRE(nvshmem_team_split_2d(kWorld, 2, nullptr, 0, &team, nullptr, 0, &column) != 0);
  REQUIRE(team == kInvalid && column == kInvalid);
  require_working(split(kWorld, 0, 1, pes()), Symmetric<int>().get());
}

void live_teams() {
  constexpr std::size_t kTeams = 1024;
  const Running running;
  const Symmetric<int> number;
  const std::size_t before = memory_of_kind("Rss");
  std::vector<nvshmem_team_t> teams(kTeams);
  for (nvshmem_team_t& team : teams) team = split(kWorld, 0, 1, pes());
  for (const nvshmem_team_t team : teams) require_working(team, number.get());
  require_below(memory_of_kind("Rss"), before + kTeams * kMiB);

  // Nor can any use take a team past the limit, since its scratch is no larger.
  const Symmetric<char> long_message(kMiB * pes());
  nvshmem_barrier_all();
  std::memset(long_message.get(), 1, kMiB * pes());
  const std::size_t unused = memory_of_kind("Pss");
  nvshmem_alltoallmem(teams.back(), long_message.get(), long_message.get(), kMiB);
  require_below(memory_of_kind("Pss"), unused + kMiB);
}

void team_cycles() {
  const Running running;
  const Symmetric<int> number;
  const auto cycle = [&](int times) {
    for (int i = 0; i < times; i++) {
      const nvshmem_team_t team = split(kWorld, 0, 1, pes());
      require_working(team, number.get());
      nvshmem_team_destroy(team);
    }
  };
  cycle(10);
  const std::ptrdiff_t descriptors = count_descriptors();
  const std::ptrdiff_t mappings = count_mappings();
  const auto held = [] { return memory_of_kind("Anonymous") + memory_of_kind("Pss_Shmem"); };
  const std::size_t before = held();
  cycle(10'000);
  require_below(held(), before + (64 << 10));  // less than the smallest allocation for each cycle
  require_below(count_mappings(), mappings + 3);        // a thread's first malloc adds two
  require_below(count_descriptors(), descriptors + 1);  // sockets of the start-up may close late
}

void idle() {
  const Running running;
  require_working();
  require_below(memory_of_kind("Private_Clean") + memory_of_kind("Private_Dirty"), 8 * kMiB);
}

// In rank order the first 1 is rounded away and the second is not. Other orders give 0 or 2.
void unstable_sums() {
  constexpr float kTerms[] = {1e8F, 1, -1e8F, 1};
  constexpr std::size_t kLargest = 100'003;
  const Running running;
  REQUIRE_EQ(pes(), 4);
  const Symmetric<float> terms(4 * kLargest);
  const Symmetric<float> sums(kLargest);
  std::fill_n(terms.get(), 4 * kLargest, kTerms[me()]);
  for (const auto sum : {nvshmem_float_sum_reduce, nvshmem_float_sum_reducescatter}) {
    for (const std::size_t count : {std::size_t{1}, std::size_t{33}, std::size_t{1025}, kLargest}) {
      std::fill_n(sums.get(), count, -1.0F);
      sum(kWorld, sums.get(), terms.get(), count);
      REQUIRE_EQ(static_cast<std::size_t>(std::count(sums.get(), sums.get() + count, 1.0F)), count);
    }
  }
}

// Element i is a NaN on PE i, and on every PE if there is no such PE.
void extremes_with_nans() {
  constexpr std::size_t kLargest = 100'003;
  const Running running;
  const Symmetric<double> values(kLargest);
  const Symmetric<double> least(kLargest);
  const Symmetric<double> greatest(kLargest);
  const auto holder_of = [](std::size_t i) { return static_cast<int>(i % (pes() + 1)); };
  for (std::size_t i = 0; i < kLargest; i++) {
    values.get()[i] = holder_of(i) == me() || holder_of(i) == pes() ? std::nan("") : me();
  }
  for (const std::size_t count : {std::size_t{1}, std::size_t{33}, kLargest}) {
    nvshmem_double_min_reduce(kWorld, least.get(), values.get(), count);
    nvshmem_double_max_reduce(kWorld, greatest.get(), values.get(), count);
    for (std::size_t i = 0; i < count; i++) {
      if (holder_of(i) == pes()) {
        REQUIRE(std::isnan(least.get()[i]) && std::isnan(greatest.get()[i]));
        continue;
      }
      REQUIRE(least.get()[i] == (holder_of(i) == 0 ? 1 : 0));
      REQUIRE(greatest.get()[i] == pes() - (holder_of(i) == pes() - 1 ? 2 : 1));
    }
  }
}

// Each PE asks for all of the machine's memory.
void allocate_the_machine() {
  const Running running;
  REQUIRE(nvshmem_malloc(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) == nullptr);
  require_working();
}

void finalize_at_exit() {
  std::atexit([] {
    require_working();
    nvshmem_finalize();
    std::puts("finalized");
  });
  nvshmem_init();
}

void never_finalize() {
  nvshmem_init();
  require_working();
}

// PEs come in any order, and no address is likely to be free in all of them.
void ragged_start() {
  std::random_device random;
  REQUIRE(mmap(nullptr, (random() % 4096 + 1) * kMiB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
               0) != MAP_FAILED);
  usleep(random() % 20'000);
  plain();
}

void pe_2_stays_out() {
  const char* rank = std::getenv("PMI_RANK");
  if (rank != nullptr && std::atoi(rank) == 2) sleep(100);
  plain();
}

}  // namespace
}  // namespace checks

int main(int argc, char** argv) {
  using namespace checks;
  run_cases({{"plain", plain},
             {"split_at_once", split_at_once},
             {"nested_split", nested_split},
             {"exhaust_heap", exhaust_heap},
             {"size_heap_at_run_time", size_heap_at_run_time},
             {"allocate_nothing", allocate_nothing},
             {"team_limit", team_limit},
             {"live_teams", live_teams},
             {"team_cycles", team_cycles},
             {"idle", idle},
             {"unstable_sums", unstable_sums},
             {"extremes_with_nans", extremes_with_nans},
             {"allocate_the_machine", allocate_the_machine},
             {"finalize_at_exit", finalize_at_exit},
             {"never_finalize", never_finalize},
             {"ragged_start", ragged_start},
             {"pe_2_stays_out", pe_2_stays_out}},
            argc, argv);
}
