// Sums of floats that are not exact.
#include <algorithm>
#include <cmath>

#include "harness.h"

namespace checks {
namespace {

// In rank order these give 1, and in most other orders 0 or 2.
void stable_sums(const Rank& self) {
  REQUIRE(self.size == 4);
  const float mine = self.rank == 0 ? 1e8F : self.rank == 2 ? -1e8F : 1;
  for (const std::size_t count : {1, 4, 1000, 20'000, 300'000}) {
    std::vector<float> values(count, mine);
    device::copy(self.memory, values.data(), count * sizeof mine, self.stream);
    OK(ncclAllReduce(self.memory, self.memory, count, ncclFloat, ncclSum, self.comm, self.stream));
    device::copy(values.data(), self.memory, count * sizeof mine, self.stream);
    REQUIRE(values == std::vector<float>(count, 1));
  }
}

// In whatever order the ranks are added, it is the same for every size, place and kind of call.
void sums_of_any_size(const Rank& self) {
  constexpr std::size_t kDistinct = 97;
  const auto sums = [&](std::size_t count, const auto& call) {
    std::vector<float> values(count * self.size);
    for (std::size_t i = 0; i < values.size(); i++) {
      values[i] = std::tan(static_cast<float>(i % count % kDistinct + 100 * self.rank));
    }
    char* const dest = self.memory + values.size() * sizeof(float);
    device::copy(self.memory, values.data(), values.size() * sizeof(float), self.stream);
    OK(call(dest, count));
    values.resize(count);
    device::copy(values.data(), dest, count * sizeof(float), self.stream);
    return values;
  };
  using Call = std::function<ncclResult_t(char*, std::size_t)>;
  const Call all_reduce = [&](char* dest, std::size_t count) {
    return ncclAllReduce(self.memory, dest, count, ncclFloat, ncclSum, self.comm, self.stream);
  };
  const Call reduce_scatter = [&](char* dest, std::size_t count) {
    return ncclReduceScatter(self.memory, dest, count, ncclFloat, ncclSum, self.comm, self.stream);
  };
  const Call reduce = [&](char* dest, std::size_t count) {
    return ncclReduce(self.memory, dest, count, ncclFloat, ncclSum, 1, self.comm, self.stream);
  };
  const std::vector<float> wanted = sums(kDistinct, all_reduce);
  for (const Call* call : {&all_reduce, &reduce_scatter, &reduce}) {
    for (const std::size_t count : {200, 4'099, 300'001}) {
      const std::vector<float> got = sums(count, *call);
      if (call == &reduce && self.rank != 1) continue;
      for (std::size_t i = 0; i < count; i++) REQUIRE(got[i] == wanted[i % kDistinct]);
    }
  }
}

// Each operand is divided and rounded before the sum, whichever algorithm its size takes.
void stable_averages(const Rank& self) {
  const auto operand = [](int rank, std::size_t i) {
    return std::sqrt(static_cast<float>(i % 97 + 100 * rank));
  };
  for (const std::size_t count : {97, 20'001}) {
    std::vector<float> values(count);
    for (std::size_t i = 0; i < count; i++) values[i] = operand(self.rank, i);
    device::copy(self.memory, values.data(), count * sizeof(float), self.stream);
    OK(ncclAllReduce(self.memory, self.memory, count, ncclFloat, ncclAvg, self.comm, self.stream));
    device::copy(values.data(), self.memory, count * sizeof(float), self.stream);
    for (std::size_t i = 0; i < count; i++) {
      float sum = 0;
      for (int rank = 0; rank < self.size; rank++) {
        const volatile float share = operand(rank, i) * (1 / static_cast<float>(self.size));
        sum += share;
      }
      REQUIRE(values[i] == sum);
    }
  }
}

// An 8-bit format, from its definition. The codes above `largest` are not finite.
struct Float8 {
  ncclDataType_t type;
  int fraction_bits;
  unsigned largest;

  float value(unsigned code) const {
    const unsigned size = code & 0x7f;
    const int exponent = std::max<int>(size >> fraction_bits, 1);
    const unsigned digits = size - ((exponent - 1) << fraction_bits);
    float number = std::ldexp(digits, exponent + 1 - (64 >> fraction_bits) - fraction_bits);
    if (size > largest) number = type == ncclFloat8e5m2 && size == largest + 1 ? INFINITY : NAN;
    return code == size ? number : -number;
  }

  // The nearest, or of two the even one. What is too large becomes the largest.
  unsigned code(float number) const {
    if (std::isnan(number)) return 0x7f;
    unsigned size = 0;
    for (; size < largest; size++) {
      const float midway = (value(size) + value(size + 1)) / 2;
      if (std::abs(number) < midway || (std::abs(number) == midway && size % 2 == 0)) break;
    }
    return size | (std::signbit(number) ? 0x80 : 0);
  }
};

// Every pair of values, as some GPUs convert them in hardware.
void float8_sums(const Rank& self) {
  REQUIRE(self.size == 2);
  for (const Float8 format : {Float8{ncclFloat8e4m3, 3, 0x7e}, {ncclFloat8e5m2, 2, 0x7b}}) {
    std::vector<unsigned char> codes(256UL * 256);
    for (unsigned i = 0; i < codes.size(); i++) codes[i] = self.rank == 0 ? i % 256 : i / 256;
    device::copy(self.memory, codes.data(), codes.size(), self.stream);
    OK(ncclAllReduce(self.memory, self.memory, codes.size(), format.type, ncclSum, self.comm,
                     self.stream));
    device::copy(codes.data(), self.memory, codes.size(), self.stream);
    for (unsigned i = 0; i < codes.size(); i++) {
      REQUIRE(codes[i] == format.code(format.value(i % 256) + format.value(i / 256)));
    }
  }
}

}  // namespace

std::vector<Case> rounding_cases() {
  return {{"stable_sums", stable_sums},
          {"sums_of_any_size", sums_of_any_size},
          {"stable_averages", stable_averages},
          {"float8_sums", float8_sums}};
}

}  // namespace checks
