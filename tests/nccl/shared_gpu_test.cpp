// Ranks that all use one GPU, however many the machine has.
#include "base/settings.h"
#include "runs.h"

namespace sundog::test {
namespace {

using NcclOnOneGpu = GpuTest;

TEST_F(NcclOnOneGpu, IsRightWithAndWithoutMps) {
  const std::string_view visible = environment("CUDA_VISIBLE_DEVICES").value_or("0");
  const std::string first(visible.substr(0, visible.find(',')));
  for (const int ranks : {2, 4, 8}) {
    for (const char* mps : {"on", "off"}) {
      SCOPED_TRACE(testing::Message() << ranks << " ranks, SUNDOG_MPS=" << mps);
      const NcclRun run{ranks, {"brief"}, {{"SUNDOG_MPS", mps}, {"CUDA_VISIBLE_DEVICES", first}}};
      run.expect_pass({built("bin/sundog"), "exec", built("tests/nccl/gpu_checks")});
    }
  }
}

}  // namespace
}  // namespace sundog::test
