// What the translator refuses and leaves alone. The tests in .cu files run what it rewrites.
#include "cpu_target/nvcc/translator.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <random>

namespace sundog::nvcc {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

std::vector<std::string> complaints_about(const std::string& code) {
  Source source("# 1 \"main.cu\"\n\n# 40 \"a \\\"b\\\".cuh\" 1\n/*\n*/ R\"(\n)\";\n" + code);
  translate(source);
  return source.complaints();
}

TEST(Translator, RefusesWhatCannotRunWithFileLineAndFeature) {
  const std::pair<const char*, const char*> cases[] = {
      {"__device__ float f() { return tex2D<float>(t, 1, 2); }", "textures (tex2D)"},
      {"using namespace nvcuda;", "tensor cores"},
      {"__global__ void __cluster_dims__(2) k() {}", "clusters"},
      {"__global__ void k() { k<<<1, 1>>>(); }", "dynamic parallelism"},
      {"auto f = [] __device__ { k<<<1, 1>>>(); };", "dynamic parallelism"},
      {R"(__device__ void f() { asm("exit; bar.sync 1, 64;"); })", "PTX `bar.sync 1, 64`"},
      {R"(__device__ void f() { asm("red.add.f32 [%0], %1;" :: "l"(p), "f"(x)); })", "PTX `red"},
      {"void f() { k<<<1, 1>>(); }", "a launch has the form"},
  };
  for (const auto& [code, feature] : cases) {
    EXPECT_THAT(complaints_about(code),
                ElementsAre(AllOf(StartsWith("a \"b\".cuh:43: error: "), HasSubstr(feature))));
  }
}

TEST(Translator, LeavesOtherCodeAsItIs) {
  const std::string code = R"cu(
    const char* text = "k<<<1, 1>>>(); \" __global__ tex2D";
    const char* raw = u8R"x(__shared__ )" <<<)x";
    int million = 1'000'000, quote = '"';  // __device__
    template <class T> struct A { friend S& operator<< <>(S&, A<B<C<T>>>&); };
    __attribute__((__noinline__)) void host() { while (busy) asm volatile("pause"); }
  )cu";
  Source source(code);
  translate(source);
  EXPECT_THAT(source.complaints(), IsEmpty());
  EXPECT_EQ(source.edited(), code);
}

constexpr std::string_view kSample = R"cu(
# 3 "a.cu" 1 3
namespace a::b { inline namespace [[c]] d {
template <class T, int, template <class> class, class... U>
__global__ void __launch_bounds__(1, 2) k(T k, int (*)[2], x::y<(1 > 2)> z = {}, U...) {
  extern __shared__ T s[], t[][2];
#pragma unroll
  for (;;) while (x) do goto l; while (y);
  asm volatile("ld.u32 %0, [%1];" "\n" : "=r"(a) : "l"(b));
}
__host__ __device__ __noinline__ A::A() : x{1} { __assert_fail(R"q()q", '\''); }
__device__ bool operator<(A, A) { /* */ }
void f() { if (c) (*p.template q<r<s>>[1])<<<{1, 2}, a >> b>>>(x); ::k<<<1, 1>>>(); }
} }
)cu";

// Cuts, copies and scrambles pieces of a sample that holds all that the translator looks for.
std::string mutant(std::mt19937& random) {
  std::string text(kSample);
  const auto below = [&](std::size_t limit) { return random() % limit; };
  for (auto edits = below(12); edits > 0 && !text.empty(); edits--) {
    const std::size_t at = below(text.size());
    const auto kind = below(16);
    if (kind == 0) text.resize(at);
    if (kind == 1) text.erase(0, at);
    if (kind == 2) text[at] = static_cast<char>(random());
    if (kind > 2 && kind < 9) text.erase(at, below(12));
    if (kind >= 9) text.insert(at, kSample.substr(below(kSample.size()), below(24)));
  }
  return text;
}

// FUZZ_ROUNDS asks for a longer run.
TEST(Translator, SurvivesAnyInputAndKeepsItsLines) {
  const char* wanted = std::getenv("FUZZ_ROUNDS");
  const long rounds = wanted != nullptr ? std::atol(wanted) : 5000;
  for (long seed = 0; seed < rounds; seed++) {
    std::mt19937 random(seed);
    const std::string text = mutant(random);
    Source source(text);
    translate(source);
    ASSERT_EQ(std::ranges::count(source.edited(), '\n'), std::ranges::count(text, '\n')) << text;
  }
}

}  // namespace
}  // namespace sundog::nvcc
