// Every wait and test.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <limits>

#include "harness.h"

namespace checks {
namespace {

constexpr std::size_t kCount = 3;
using Flags = std::array<int, kCount>;
using Indices = std::array<std::size_t, kCount>;

// Whether a variable that is less than, equal to or greater than its value meets a comparison.
struct Comparison {
  int code;
  Flags met;
};
constexpr Comparison kComparisons[] = {{SHMEM_CMP_EQ, {0, 1, 0}}, {SHMEM_CMP_NE, {1, 0, 1}},
                                       {SHMEM_CMP_GT, {0, 0, 1}}, {SHMEM_CMP_GE, {0, 1, 1}},
                                       {SHMEM_CMP_LT, {1, 0, 0}}, {SHMEM_CMP_LE, {1, 1, 0}}};

void expect_indices(const Flags& met, Indices indices, std::size_t found) {
  REQUIRE(found == static_cast<std::size_t>(std::count(met.begin(), met.end(), 1)));
  Flags listed{};
  for (std::size_t i = 0; i < found; i++) listed.at(indices.at(i)) = 1;
  REQUIRE(listed == met);
}

// `wanted` is a value, or the address of one for each variable.
template <class Wanted>
[[gnu::noinline]] void check_quorums(const char* type, const char* form, void* variables,
                                     const Comparison& comparison, Wanted wanted) {
  const auto& [code, met] = comparison;
  const Flags unmet{!met[0], !met[1], !met[2]};
  const Flags all{1, 1, 1};
  const int* const none = nullptr;
  const auto function = [&](const char* verb) { return resolve("shmem", type, verb, form); };
  const auto any = [&](const char* verb, const int* excluded) {
    return invoke<std::size_t>(function(verb), variables, kCount, excluded, comparison.code,
                               wanted);
  };
  const auto some = [&](const char* verb, const int* excluded, const Flags& expected) {
    Indices indices{};
    const auto found = invoke<std::size_t>(function(verb), variables, kCount, indices.data(),
                                           excluded, comparison.code, wanted);
    expect_indices(expected, indices, found);
  };

  REQUIRE(invoke<int>(function("_test_all"), variables, kCount, none, code, wanted) == 0);
  REQUIRE(invoke<int>(function("_test_all"), variables, kCount, unmet.data(), code, wanted) == 1);
  invoke<void>(function("_wait_until_all"), variables, kCount, unmet.data(), code, wanted);
  REQUIRE(met.at(any("_test_any", none)) && met.at(any("_wait_until_any", none)));
  REQUIRE(any("_test_any", met.data()) == SIZE_MAX &&
          any("_wait_until_any", all.data()) == SIZE_MAX);
  some("_test_some", none, met);
  some("_test_some", met.data(), {});
  some("_wait_until_some", none, met);
  some("_wait_until_some", all.data(), {});
}

// The extremes tell signed from unsigned, and one width from another.
template <class T>
[[gnu::noinline]] void check_comparisons(const char* type) {
  static T variables[] = {std::numeric_limits<T>::min(), 5, std::numeric_limits<T>::max()};
  const T values[] = {std::numeric_limits<T>::max(), 5, 6};
  for (const Comparison& comparison : kComparisons) {
    for (std::size_t i = 0; i < kCount; i++) {
      REQUIRE(invoke<int>(resolve("shmem", type, "_test"), &variables[i], comparison.code, T{5}) ==
              comparison.met[i]);
    }
    check_quorums(type, "", variables, comparison, T{5});
    check_quorums(type, "_vector", variables, comparison, &values[0]);
  }
}

// PEs pass a 9 down the line, so a wait that returns early finds a 0.
template <class T>
[[gnu::noinline]] void relay(void (*wait)(T*, const char*), const char* type = "") {
  static T variable;
  variable = 0;
  shmem_barrier_all();
  if (me() == 0) {
    usleep(200);
    variable = 9;
  }
  wait(&variable, type);
  REQUIRE(variable == 9);
  if (me() + 1 < pes()) shmem_p(&variable, variable, me() + 1);
}

template <class T>
void check_blocking(const char* type) {
  relay<T>([](T* variable,
              const char* name) { invoke<void>(resolve("shmem", name, "_wait"), variable, T{0}); },
           type);
  relay<T>(
      [](T* variable, const char* name) {
        invoke<void>(resolve("shmem", name, "_wait_until"), variable, SHMEM_CMP_GT, T{8});
      },
      type);
}

CASE(waits) {
#define CHECK(name, T, check) check<T>(#name);
  SUNDOG_SHMEM_WAIT_TYPES(CHECK, CHECK, check_comparisons)
  SUNDOG_SHMEM_WAIT_TYPES(CHECK, CHECK, check_blocking)
  check_blocking<long>("");

  static constexpr int kNine = 9;
  static std::size_t index;
#define BLOCKS(wait, ...) \
  relay<int>([](int* variable, const char*) { wait(variable, 1, __VA_ARGS__); })
  BLOCKS(shmem_wait_until_all, nullptr, SHMEM_CMP_EQ, kNine);
  BLOCKS(shmem_wait_until_any, nullptr, SHMEM_CMP_EQ, kNine);
  BLOCKS(shmem_wait_until_some, &index, nullptr, SHMEM_CMP_EQ, kNine);
  BLOCKS(shmem_wait_until_all_vector, nullptr, SHMEM_CMP_EQ, &kNine);
  BLOCKS(shmem_wait_until_any_vector, nullptr, SHMEM_CMP_EQ, &kNine);
  BLOCKS(shmem_wait_until_some_vector, &index, nullptr, SHMEM_CMP_EQ, &kNine);
}

}  // namespace
}  // namespace checks
