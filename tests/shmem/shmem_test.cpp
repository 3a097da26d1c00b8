#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <set>
#include <sstream>

#include "support/jobs.h"

namespace sundog::test {
namespace {

using Words = std::vector<std::string>;
using Names = std::set<std::string>;
using Settings = decltype(Command::environment);

// Between them these call every function of the library.
const Words kConformance = {"queries",   "pointers",    "heap",        "teams",      "contexts",
                            "transfers", "ordering",    "atomics",     "contention", "waits",
                            "barriers",  "collectives", "active_sets", "locks"};

Outcome expect_pass(int pes, const Words& cases, const Settings& settings = {},
                    Words options = {}) {
  options.insert(options.end(), cases.begin(), cases.end());
  Command command = job(pes, "tests/shmem/checks", options);
  command.environment = settings;
  Outcome outcome = run(command);
  EXPECT_TRUE(passed(outcome, pes, cases));
  return outcome;
}

// Each size of job draws other shapes and values. A correct program gets no messages.
class ShmemApi : public testing::TestWithParam<int> {
 protected:
  static void expect_quiet_pass(const Words& cases, const Words& options = {}) {
    const Settings seed{{"CHECKS_SEED", std::to_string(GetParam())}};
    EXPECT_EQ(expect_pass(GetParam(), cases, seed, options).err, "");
  }
};

TEST_P(ShmemApi, Conforms) { expect_quiet_pass(kConformance); }

TEST_P(ShmemApi, RandomCollectivesOnOverlappingGroups) {
  expect_quiet_pass({"random_collectives"});
}

TEST_P(ShmemApi, ServesThreads) {
  expect_quiet_pass({"threads", "active_sets", "work_arrays_in_any_order"}, {"--threads"});
}

INSTANTIATE_TEST_SUITE_P(Pes, ShmemApi, testing::Values(1, 2, 3, 4, 7),
                         testing::PrintToStringParamName());

TEST(ShmemCollectives, AgreeByEitherAlgorithm) {
  for (const char* algorithm : {"packets", "direct"}) {
    expect_pass(3, {"collectives", "active_sets", "random_collectives"},
                {{"SUNDOG_ALGORITHM", algorithm}});
  }
}

TEST(ShmemCollectives, TakeAnyNumberOfWorkArrays) {
  expect_pass(2, {"many_work_arrays"}, {}, {"--threads"});
}

TEST(ShmemLock, SurvivesTheWrapOfItsTickets) { expect_pass(3, {"lock_wraps_around"}); }

// The last word of each line that starts with `start`.
Names names_in(std::istream&& lines, const std::string& start = "") {
  Names names;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(start)) names.insert(line.substr(line.rfind(' ') + 1));
  }
  return names;
}

// symbols.txt leaves out the profiling names.
Names listed_names(const std::string& prefix) {
  Names names;
  for (const std::string& name : names_in(std::ifstream(built("tests/shmem/symbols.txt")))) {
    names.insert(prefix + name);
  }
  return names;
}

void expect_same(const Names& found, const Names& listed) {
  Words strays;
  std::ranges::set_symmetric_difference(found, listed, std::back_inserter(strays));
  EXPECT_EQ(strays, Words()) << "these are in api/shmem/symbols.txt or were found, but not both";
  EXPECT_FALSE(found.empty());
}

TEST(ShmemSymbols, AreThoseListed) {
  const Outcome exported =
      run({{"nm", "-D", "--defined-only", built("lib/sundog/lib/libsundog_shmem.so")}});
  Names listed = listed_names("");
  listed.merge(listed_names("p"));
  expect_same(names_in(std::istringstream(exported.out)), listed);
}

TEST(ShmemSymbols, AreAllCalledByTheConformanceCases) {
  for (const std::string prefix : {"", "p"}) {
    Words options{"--list-calls"};
    if (!prefix.empty()) options.emplace_back("--profiled");
    const Outcome outcome = expect_pass(2, kConformance, {}, options);
    expect_same(names_in(std::istringstream(outcome.out), "called "), listed_names(prefix));
  }
}

// Builds NAME.c as a user would, with these flags, and runs it.
void expect_built_program_passes(const std::string& name, int pes, const Words& flags) {
  SCOPED_TRACE(testing::PrintToString(flags));
  const TemporaryFolder folder;
  Command build{{built("bin/sundog"), "cc", "--target", "cpu", "-pedantic", "-Wall", "-Wextra",
                 "-Wshadow", "-Werror"}};
  build.words.insert(build.words.end(), flags.begin(), flags.end());
  build.words.insert(build.words.end(),
                     {built("tests/shmem/" + name + ".c"), "-o", folder.path() / name});
  ASSERT_TRUE(succeeded(run(build)));
  Command command = job(pes, folder.path() / name);
  command.environment = {
      {"ASAN_OPTIONS", "detect_leaks=0"}};  // that would read all of a huge array
  EXPECT_TRUE(passed(run(command), pes, {name}));
}

TEST(ShmemGenerics, ServeEveryTypeInC11) {
  expect_built_program_passes("generics", 2, {"-std=c11"});
}

TEST(ShmemGenerics, ServeEveryTypeInCxx17) {
  expect_built_program_passes("generics", 2, {"-std=c++17", "-x", "c++"});
}

TEST(ShmemGlobals, AreSymmetricHoweverTheProgramIsLinked) {
  expect_built_program_passes("globals", 3, {"-fPIE", "-pie", "-Wl,-z,relro,-z,now"});
  expect_built_program_passes("globals", 2, {"-fno-pie", "-no-pie", "-O2"});
  expect_built_program_passes("globals", 1, {"-Wl,-z,norelro"});
#ifdef __x86_64__
  expect_built_program_passes("globals", 4, {"-mcmodel=medium"});  // large arrays get a segment
#endif
}

TEST(ShmemGlobals, KeepTheirRedZones) {
  expect_built_program_passes("globals", 2, {"-fsanitize=address"});
}

void expect_no_store_is_lost(Command command, int pes) {
  command.limit = std::chrono::seconds(30);  // for a sleeper that never wakes
  const Outcome outcome = run(command);
  EXPECT_TRUE(passed(outcome, pes, {"busy_init"}));
  EXPECT_EQ(outcome.err, "");
}

TEST(ShmemGlobals, LoseNoStoreAndNoSleeperAtInit) {
  const Outcome outcome = run(job(2, "tests/shmem/busy_init", {"plain"}));
  EXPECT_TRUE(passed(outcome, 2, {"busy_init"}));
  EXPECT_EQ(outcome.err, "");
}

TEST(ShmemGlobals, LoseNoneInAChildThatBecomesAPe) {
  expect_no_store_is_lost({{built("tests/shmem/busy_init"), "forked"}}, 1);
}

TEST(ShmemGlobals, LoseNoneIfTheyMustMoveBesideThreads) {
  if (is_sanitized()) GTEST_SKIP() << "a stopped thread may hold a lock of the sanitizer's";
  expect_no_store_is_lost({{built("tests/shmem/busy_init"), "closed"}}, 1);
  const std::string library = built("lib/sundog/lib/libsundog_shmem.so");
  expect_no_store_is_lost(job(2, "tests/shmem/busy_load", {library}), 2);
  expect_no_store_is_lost(job(2, "tests/shmem/busy_load", {library, "no-ptrace"}), 2);
  expect_no_store_is_lost(job(2, "tests/shmem/busy_load", {library, "debugged"}), 2);
}

Outcome run_with_file_limit(int kibibytes, Command command) {
  command.words.insert(command.words.begin(),
                       {"bash", "-c", R"(ulimit -f $0 && exec "$@")", std::to_string(kibibytes)});
  return run(command);
}

TEST(ShmemFileLimit, DoesNotBindTheHeapOrTheTeams) {
  const Words cases{"heap", "teams", "collectives"};
  EXPECT_TRUE(passed(run_with_file_limit(16 << 10, job(3, "tests/shmem/checks", cases)), 3, cases));
}

TEST(ShmemFileLimit, IsNamedIfTheGlobalsExceedIt) {
  const Outcome outcome = run_with_file_limit(1 << 10, job(2, "tests/shmem/checks"));
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_TRUE(
      reported(outcome, "sundog: PE [01]: shmem_init_thread: ", {"1 MiB; raise ulimit -f"}));
}

TEST(ShmemCompanions, WorkInOneProcess) {
  for (const char* name : {"profiler", "nvshmem_over_shmem", "nvshmem_first", "old_style"}) {
    EXPECT_TRUE(passed(run(job(3, "tests/shmem/companions", {name})), 3, {name}));
  }
}

TEST(ShmemSettings, LimitTheHeapUnderEitherName) {
  for (const char* name : {"SHMEM_SYMMETRIC_SIZE", "SMA_SYMMETRIC_SIZE"}) {
    const Outcome outcome = expect_pass(3, {"small_heap"}, {{name, "8m"}});
    EXPECT_TRUE(reported(outcome, "sundog: PE 0: shmem_realloc: ", {"exhausted", name}));
  }
  expect_pass(2, {"small_heap"},
              {{"SHMEM_SYMMETRIC_SIZE", "8192kk"}, {"SMA_SYMMETRIC_SIZE", "1G"}});
}

TEST(ShmemSettings, PrintOnceForTheJob) {
  const auto output_with = [](const char* name) { return expect_pass(3, {}, {{name, "x"}}).err; };
  EXPECT_EQ(count_of("OpenSHMEM 1.5", output_with("SHMEM_VERSION")), 1);
  EXPECT_EQ(count_of("SHMEM_SYMMETRIC_SIZE=", output_with("SMA_INFO")), 1);
  EXPECT_EQ(count_of("starting 3 PEs", output_with("SHMEM_DEBUG")), 1);
}

TEST(ShmemSettings, AreNamedWhenMalformed) {
  const Outcome outcome = run({{built("tests/shmem/checks")}, {{"SHMEM_SYMMETRIC_SIZE", "lots"}}});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(
      reported(outcome, "sundog: shmem_init_thread: SHMEM_SYMMETRIC_SIZE", {"lots", "64K"}));
}

TEST(ShmemRefusals, AreExplainedAndTheJobGoesOn) {
  const Outcome outcome = expect_pass(2, {"refusals"});
  EXPECT_TRUE(reported(outcome, "sundog: PE 0: shmem_team_split_strided: ", {"41", "; "}));
  EXPECT_TRUE(reported(outcome, "sundog: PE 1: shmem_ctx_create: ", {"0x100", "; "}));
  EXPECT_TRUE(reported(outcome, "sundog: PE 1: shmem_team_create_ctx: ", {"4096", "; "}));
}

// A case of programs/misuse.c, and the message that it must draw.
struct Mistake {
  const char* name;
  const char* reporter;
  const char* call;
  const char* values;
};

std::ostream& operator<<(std::ostream& stream, const Mistake& mistake) {
  return stream << mistake.name;
}

constexpr const char* kCulprit = "PE 2";
constexpr const char* kAny = "PE [0-3]";  // whichever notices first

constexpr Mistake kMistakes[] = {
    {"put_before_init", kAny, "shmem_int_p", " shmem_init"},
    {"old_name_before_init", kAny, "shmalloc", " shmem_init"},
    {"get_after_finalize", kAny, "shmem_int_g", " shmem_finalize"},
    {"bad_thread_level", kAny, "shmem_init_thread", "77"},
    {"pe_too_large", kCulprit, "shmem_int_p", "PE 4"},
    {"pe_negative", kCulprit, "shmem_int_atomic_fetch_add", "-77"},
    {"put_to_stack", kCulprit, "shmem_int_put", "0x.*16 bytes.*global"},
    {"get_from_malloc", kCulprit, "shmem_int_g", "0x.*not symmetric"},
    {"put_past_globals", kCulprit, "shmem_putmem", "1099511627776"},
    {"put_to_constant", kCulprit, "shmem_char_p", "0x.*constant"},
    {"reduce_to_constant", kCulprit, "shmem_char_max_reduce", "0x.*constant"},
    {"misaligned", kCulprit, "shmem_int_atomic_inc", "misaligned"},
    {"bad_comparison", kCulprit, "shmem_int_wait_until", "77"},
    {"null_result", kCulprit, "shmem_ctx_create", "null"},
    {"realloc_of_global", kCulprit, "shmem_realloc", "0x"},
    {"invalid_team", kCulprit, "shmem_int_collect", "invalid"},
    {"destroyed_team", kCulprit, "shmem_team_sync", "destroyed"},
    {"destroy_world", kCulprit, "shmem_team_destroy", "predefined"},
    {"invalid_context", kCulprit, "shmem_ctx_int_p", "invalid"},
    {"context_outlives_team", kCulprit, "shmem_ctx_int_g", "destroyed"},
    {"pe_outside_context", kCulprit, "shmem_ctx_int_p", "PE 3.*0 to 1"},
    {"destroy_default_context", kCulprit, "shmem_ctx_destroy", "default"},
    {"destroyed_context", kCulprit, "shmem_ctx_quiet", "destroyed"},
    {"clear_free_lock", kCulprit, "shmem_clear_lock", "nobody"},
    {"clear_anothers_lock", kCulprit, "shmem_clear_lock", "held by PE 1"},
    {"garbage_lock", kCulprit, "shmem_set_lock", "not a lock"},
    {"holder_leaves", kCulprit, "shmem_set_lock", "PE 1 has ended.*lock"},
    {"set_too_large", kCulprit, "shmem_barrier", "PE_size 77"},
    {"outside_set", kCulprit, "shmem_barrier", "leave out this PE"},
    {"root_outside_set", kCulprit, "shmem_broadcast32", "77"},
    {"negative_count", kCulprit, "shmem_int_sum_to_all", "-77"},
    {"zero_stride", kCulprit, "shmem_int_alltoalls", "0 and 77"},
    {"scan_to_stack", kCulprit, "shmem_int_sum_inscan", "not symmetric"},
    {"scans_differ", kAny, "shmem_int_sum_..scan", "exclusive scan on PE 2"},
    {"scan_counts_differ", kAny, "shmem_int_sum_inscan", " 0 on PE 2"},
    {"strides_differ", kAny, "shmem_int_alltoalls", "stride.* 11 on PE 2"},
    {"collect_dests_differ", kAny, "shmem_int_collect", "offsets"},
    {"reallocs_differ", kAny, "shmem_realloc", "555 on PE 2"},
    {"set_calls_differ", kAny, "shmem_[a-z_]+", "barrier on PE 2"},
};

Outcome run_mistake(const char* name) {
  Command command = job(4, "tests/shmem/misuse", {name});
  command.limit = std::chrono::seconds(30);
  return run(command);
}

class ShmemMisuse : public testing::TestWithParam<Mistake> {};

TEST_P(ShmemMisuse, NamesThePeTheCallTheValuesAndARemedy) {
  const auto [name, reporter, call, values] = GetParam();
  if (name == std::string("holder_leaves")) ONLY_ON_ONE_NODE("across nodes that is a stall");
  const Outcome outcome = run_mistake(name);
  EXPECT_TRUE(outcome.status == 1 && outcome.out.empty()) << outcome;
  EXPECT_TRUE(reported(outcome, std::string("sundog: ") + reporter + ": " + call + ": ",
                       {values, "; [a-z]"}));
}

INSTANTIATE_TEST_SUITE_P(, ShmemMisuse, testing::ValuesIn(kMistakes),
                         testing::PrintToStringParamName());

TEST(ShmemGlobalExit, EndsTheJobWithItsStatus) {
  const Outcome outcome = run_mistake("global_exit");
  EXPECT_TRUE(outcome.status == 42 && outcome.out.empty()) << outcome;
}

}  // namespace
}  // namespace sundog::test
