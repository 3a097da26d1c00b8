// What the translator refuses and leaves alone. The tests in .cu files run what it rewrites.
#include "cpu_target/nvcc/translator.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <random>

namespace sundog::nvcc {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;

void translate(Source& source, Pass pass) {
  DeviceBodies bodies;
  translate(source, pass, bodies);
}

TEST(Translator, ComplainsWithTheFileAndTheLine) {
  Source source(
      "# 1 \"main.cu\"\n\n# 40 \"a \\\"b\\\".cuh\" 1\n/*\n*/ R\"(\n)\";\nvoid f() { k<<<1, 1>>(); "
      "}");
  translate(source, Pass::kDevice);
  EXPECT_THAT(source.complaints(),
              ElementsAre(StartsWith("a \"b\".cuh:43: error: a launch has the form")));
}

TEST(Translator, LeavesOtherCodeAsItIs) {
  const std::string code = R"cu(
    const char* text = "k<<<1, 1>>>(); \" __global__ tex2D";
    const char* raw = u8R"x(__shared__ )" <<<)x";
    int million = 1'000'000, quote = '"';  // __device__
    template <class T> struct A { friend S& operator<< <>(S&, A<B<C<T>>>&); };
    __attribute__((__noinline__)) void host() { while (busy) asm volatile("pause"); }
  )cu";
  for (const Pass pass : {Pass::kDevice, Pass::kHost}) {
    Source source(code);
    translate(source, pass);
    EXPECT_THAT(source.complaints(), IsEmpty());
    EXPECT_EQ(source.edited(), code);
  }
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
template <class T = U{}> requires requires(T t) { t; } && (sizeof(T) > 1) __global__ void j(T) requires(c) {}
extern __managed__ int m, (*n)(int) = {f}; __device__ __constant__ struct { int tex2D; } o[2];
int main() { g<1<<3, 1<2><<<1<<2, 1>>>([=] __device__ { asm("wgmma;"); }); }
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
    translate(source, seed % 2 == 0 ? Pass::kDevice : Pass::kHost);
    ASSERT_EQ(std::ranges::count(source.edited(), '\n'), std::ranges::count(text, '\n')) << text;
  }
}

}  // namespace
}  // namespace sundog::nvcc
