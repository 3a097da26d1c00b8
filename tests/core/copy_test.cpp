// A CPU's copy, against memmove.
#include <gtest/gtest.h>

#include <cstring>
#include <numeric>
#include <vector>

#include "sundog/arch/cpu.h"

namespace sundog::test {
namespace {

TEST(CpuCopy, OfAnyLengthAlignmentAndOverlapIsAMove) {
  for (const std::size_t bytes : {std::size_t{1}, std::size_t{3000}, std::size_t{700'001},
                                  arch::kCpuStreamedBytes, arch::kCpuStreamedBytes + 77}) {
    using Offsets = std::pair<std::size_t, std::size_t>;
    for (const auto& [to, from] :
         {Offsets{0, bytes + 64}, {bytes + 101, 3}, {7, 8}, {5, 30}, {30, 5}}) {
      std::vector<unsigned> found(bytes / 2 + 64);
      std::iota(found.begin(), found.end(), 0x01020304);
      std::vector<unsigned> wanted = found;
      const auto at = [](std::vector<unsigned>& words, std::size_t offset) {
        return reinterpret_cast<char*>(words.data()) + offset;
      };
      arch::copy(arch::Cpu(), at(found, to), at(found, from), bytes);
      std::memmove(at(wanted, to), at(wanted, from), bytes);
      EXPECT_TRUE(found == wanted) << bytes << " bytes from " << from << " to " << to;
    }
  }
}

}  // namespace
}  // namespace sundog::test
