// usage: agreement SEED [write FILE | compare FILE]
//
// Runs operations.cuh on seeded operands. Built for a GPU it writes the results, and built for the
// CPU target it compares its own with them. It always prints a checksum of those that must be
// exact.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <random>
#include <string>

#include "operations.cuh"

namespace {

constexpr int kBlockThreads = 128;

__global__ void __launch_bounds__(kBlockThreads)
    run_all(const Operands* operands, Cells* cells, Results* results) {
  const Operands& own = operands[blockIdx.x * blockDim.x + threadIdx.x];
  Recorder record(results);
  on_integers(record, own);
  with_roundings(record, own);
  on_reals(record, own);
  on_half(record, own);
  in_warps(record, own);
  with_atomics(record, own, cells + blockIdx.x * blockDim.x);
  from_sm_80(record, own);
}

// A third are any bits at all. The rest are where implementations go wrong.
class Generator {
 public:
  explicit Generator(int seed) : random_(seed) {}

  Operands operands() {
    Operands made{};
    for (float& each : made.f) each = real<float>();
    for (double& each : made.d) each = real<double>();
    for (unsigned& each : made.u) each = static_cast<unsigned>(integer(32));
    for (unsigned long long& each : made.l) each = integer(64);
    constexpr unsigned short kEdges[] = {0,      0x8000, 1,      0x3c00, 0x3f80, 0x7bff,
                                         0x7c00, 0xfc00, 0x7f7f, 0x7f80, 0xff80, 0x7fff};
    for (unsigned short& each : made.h) {
      const auto kind = below(4);
      each = kind == 0   ? kEdges[below(12)]
             : kind == 1 ? 0x3800 + below(0x1000) + 0x8000 * below(2)
                         : below(1 << 16);
    }
    made.near = static_cast<float>(below(6'000'000)) / 1e6F - 3;
    return made;
  }

 private:
  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }

  std::uint64_t integer(int bits) {
    const auto kind = below(3);
    const std::uint64_t power = 1ULL << below(bits);
    if (kind == 0) return random_();
    const std::uint64_t size = kind == 1 ? below(power) : power + below(3) - 1;
    return below(4) == 0 ? -size : size;
  }

  template <class Real>
  Real real() {
    using Limits = std::numeric_limits<Real>;
    const Real edges[] = {0,
                          0.5,
                          1,
                          2.5,
                          65520,
                          0x1p31,
                          0x1p32,
                          0x1p63,
                          0x1p64,
                          Limits::min(),
                          Limits::denorm_min(),
                          Limits::max(),
                          Limits::infinity(),
                          Limits::quiet_NaN()};
    const std::uint64_t bits = random_();
    const auto kind = below(3);
    Real value = edges[below(14)];
    if (kind == 1) memcpy(&value, &bits, sizeof value);
    if (kind == 2)
      value = std::ldexp(static_cast<Real>(bits >> 11), static_cast<int>(below(24)) - 63);
    // What a signalling NaN does is left open in C.
    return std::isnan(value) ? Limits::quiet_NaN() : below(3) == 0 ? -value : value;
  }

  std::mt19937_64 random_;
};

// A floating-point number's bits, by which neighbours differ by 1.
struct Number {
  Number(std::uint64_t bits, const Operation& operation) {
    const std::uint64_t sign = 1ULL << (8 * operation.bytes - 1);
    const std::uint64_t size = bits & (sign - 1);
    is_nan = operation.fraction_bits != 0 && size > sign - (1ULL << operation.fraction_bits);
    place = (bits & sign) != 0 ? -static_cast<long double>(size) : size;
    memcpy(&as_float, &bits, sizeof as_float);
  }

  bool is_nan;
  long double place;
  float as_float;
};

bool agree(const Operation& operation, std::uint64_t first, std::uint64_t second) {
  const Number a(first, operation);
  const Number b(second, operation);
  if (a.is_nan || b.is_nan) return a.is_nan == b.is_nan;
  if (operation.ulps == 0) return first == second;
  return std::fabs(a.place - b.place) <= operation.ulps ||
         (operation.margin > 0 && std::fabs(a.as_float - b.as_float) <= operation.margin);
}

int count_differences(const Results& own, const Results& other, const Operands* operands) {
  int differing = 0;
  for (int i = 0; i < other.count; i++) {
    for (int thread = 0; thread < kThreads; thread++) {
      if (agree(own.operations[i], own.bits[i][thread], other.bits[i][thread])) continue;
      const Operands& in = operands[thread];
      std::printf(
          "%s: %lx here, %lx there; floats %a %a, doubles %a %a, words %x %x %x, halves %x %x %x\n",
          own.operations[i].text, own.bits[i][thread], other.bits[i][thread], in.f[0], in.f[1],
          in.d[0], in.d[1], in.u[0], in.u[1], in.u[2], in.h[0], in.h[1], in.h[2]);
      differing++;
      break;
    }
  }
  return differing;
}

std::uint64_t checksum_of(const Results& results) {
  std::uint64_t sum = 0;
  for (int i = 0; i < results.count; i++) {
    for (const std::uint64_t bits : results.bits[i]) {
      const Operation& operation = results.operations[i];
      if (operation.ulps == 0)
        sum = (sum ^ sum >> 29) * 1'000'003 + (Number(bits, operation).is_nan ? 1 : bits);
    }
  }
  return sum;
}

}  // namespace

int main(int argc, char** argv) {
  Operands* operands = nullptr;
  Cells* cells = nullptr;
  Results* results = nullptr;
  cudaMallocManaged(&operands, kThreads * sizeof *operands);
  cudaMallocManaged(&results, sizeof *results);
  cudaMalloc(&cells, kThreads * sizeof *cells);
  Generator generator(std::atoi(argv[1]));
  for (int thread = 0; thread < kThreads; thread++) operands[thread] = generator.operands();
  run_all<<<kThreads / kBlockThreads, kBlockThreads>>>(operands, cells, results);
  if (cudaGetLastError() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess) return 2;
  std::printf("%d operations, checksum %016lx\n", results->count, checksum_of(*results));
  if (argc < 4) return 0;

  if (std::string(argv[2]) == "write") {
    return std::ofstream(argv[3]).write(reinterpret_cast<char*>(results), sizeof *results) ? 0 : 2;
  }
  const auto other = std::make_unique<Results>();
  if (!std::ifstream(argv[3]).read(reinterpret_cast<char*>(other.get()), sizeof *other)) return 2;
  return count_differences(*results, *other, operands) == 0 ? 0 : 1;
}
