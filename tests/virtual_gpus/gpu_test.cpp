// `--gpus` on a real GPU, under the frameworks that are installed.
#include "support/jobs.h"

namespace sundog::test {
namespace {

class Frameworks : public GpuTest {
 protected:
  static void expect_pass(const std::string& module, const std::string& check, int processes,
                          const std::string& memory = "8G") {
    if (run({{"python3", "-c", "import " + module}}).status != 0) GTEST_SKIP() << "no " << module;
    std::vector<std::string> words{
        built("bin/sundog"), "exec", "--gpus", std::to_string(std::max(processes, 4)),
        "--gpu-memory",      memory, "python3"};
    if (processes > 1) {
      words.insert(words.end(), {"-m", "torch.distributed.run", "--standalone", "--local-addr",
                                 "127.0.0.1", "--nproc-per-node", std::to_string(processes)});
    }
    words.insert(words.end(), {built("tests/virtual_gpus/frameworks.py"), check});
    const Outcome outcome = run({words});
    EXPECT_TRUE(succeeded(outcome));
    EXPECT_EQ(count_of("passed " + check, outcome.out), processes) << outcome;
  }
};

TEST_F(Frameworks, OneProcessHasTensorsOnEveryDevice) { expect_pass("torch", "tensors", 1); }
TEST_F(Frameworks, ProcessesStartAfterAKernelsFault) { expect_pass("torch", "faults", 1); }
TEST_F(Frameworks, TorchCompilesForAThirdDevice) { expect_pass("torch", "compiled", 1); }
TEST_F(Frameworks, ADeviceKeepsToItsShare) { expect_pass("torch", "share", 1, "2G"); }
TEST_F(Frameworks, SymmetricMemoryOnEight) { expect_pass("torch", "symmetric_memory", 8); }
TEST_F(Frameworks, CuPyHasArraysOnEveryDevice) { expect_pass("cupy", "cupy", 1); }
TEST_F(Frameworks, JaxInOneProcess) { expect_pass("jax", "jax", 1); }
TEST_F(Frameworks, JaxInFour) { expect_pass("jax, torch", "jax", 4); }
TEST_F(Frameworks, Lightning) { expect_pass("lightning", "lightning", 4); }
TEST_F(Frameworks, Transformers) { expect_pass("transformers, accelerate", "transformers", 4); }

}  // namespace
}  // namespace sundog::test
