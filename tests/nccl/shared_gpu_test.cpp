// Ranks that all use one GPU, however many the machine has.
#include "base/settings.h"
#include "runs.h"

namespace sundog::test {
namespace {

using NcclOnOneGpu = GpuTest;

std::string first_gpu() {
  const std::string_view visible = environment("CUDA_VISIBLE_DEVICES").value_or("0");
  return std::string(visible.substr(0, visible.find(',')));
}

TEST_F(NcclOnOneGpu, IsRightWithAndWithoutMps) {
  for (const int ranks : {2, 4, 8}) {
    for (const char* mps : {"on", "off"}) {
      SCOPED_TRACE(testing::Message() << ranks << " ranks, SUNDOG_MPS=" << mps);
      const NcclRun run{
          ranks, {"brief"}, {{"SUNDOG_MPS", mps}, {"CUDA_VISIBLE_DEVICES", first_gpu()}}};
      run.expect_pass({built("bin/sundog"), "exec", built("tests/nccl/gpu_checks")});
    }
  }
}

TEST_F(NcclOnOneGpu, PyTorchTrainsOnAMesh) {
  if (run({{"sh", "-c", "command -v torchrun"}}).status != 0) GTEST_SKIP() << "no PyTorch";
  for (const char* allocator : {"", "expandable_segments:True", "backend:cudaMallocAsync"}) {
    const Outcome outcome =
        run({{built("bin/sundog"), "exec", "--gpus", "8", "torchrun", "--standalone",
              "--local-addr", "127.0.0.1", "--nproc-per-node", "8", built("tests/nccl/mesh.py")},
             {{"PYTORCH_CUDA_ALLOC_CONF", allocator}, {"CUDA_VISIBLE_DEVICES", first_gpu()}}});
    EXPECT_TRUE(succeeded(outcome)) << allocator;
    EXPECT_EQ(count_of("passed mesh", outcome.out), 8) << outcome;
  }
}

}  // namespace
}  // namespace sundog::test
