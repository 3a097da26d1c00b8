#include <gtest/gtest.h>

#include "support/jobs.h"

namespace sundog::test {
namespace {

TEST(Shmem, SumsOverAllPes) {
  for (const int pes : {1, 2, 3, 4, 7}) {
    EXPECT_TRUE(passed(run(job(pes, "tests/shmem/sum")), pes, {"sum"}));
  }
}

}  // namespace
}  // namespace sundog::test
