// The checks of a machine, against mocks of its driver and tools.

#include <csignal>

#include "doctor/patient.h"

namespace sundog::test {
namespace {

namespace fs = std::filesystem;
using Machine = Patient;

TEST_F(Machine, AnOldDriverPassesWarnsAndFails) {
  for (const auto& [release, status] :
       {std::pair{"11.8", "ok"}, {"12.4", "warn"}, {"13.0", "fail"}}) {
    tool_printing("nvcc", nvcc_output(release, "1"));
    EXPECT_TRUE(is(check("driver-toolkit"), status, {"535.104.05", release}));
  }
  variables_["MOCK_CUDA_CODE"] = "13000";  // a forward-compatibility package
  EXPECT_TRUE(is(check("driver-toolkit"), "ok"));
}

TEST_F(Machine, DescribesLikeGpusOnce) {
  variables_["MOCK_GPUS"] = "3";
  EXPECT_TRUE(is(check("gpus"), "ok",
                 {"GPUs 0 to 2: Mock, sm_90, 132 multiprocessors at 1980 MHz",
                  "80 GiB at up to 3200 GB/s", "50 MiB of L2"}));
  variables_["MOCK_ATTRIBUTE_20"] = "3";
  EXPECT_TRUE(is(check("gpus"), "warn", {"nvidia-smi -i 0000:1a:00.0 -c DEFAULT"}));
}

TEST_F(Machine, SaysWhyCudaSeesNoGpu) {
  variables_["CUDA_VISIBLE_DEVICES"] = "";
  EXPECT_TRUE(is(check("gpus"), "warn", {"1 x NVIDIA A100", "unset CUDA_VISIBLE_DEVICES"}));
  tool("nvidia-smi",
       "echo \"NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\"; "
       "exit 9");
  EXPECT_TRUE(is(check("gpus"), "skip", {"no GPU"}));
  EXPECT_TRUE(is(check("driver"), "warn", {"modprobe"}));
  tool("nvidia-smi", "echo 'Failed to initialize NVML: Driver/library version mismatch'; exit 18");
  EXPECT_TRUE(is(check("driver"), "fail", {"reboot"}));
  variables_["MOCK_CUDA_ERROR"] = "802";
  EXPECT_TRUE(
      is(check("gpus"), "fail", {"doctor_mocks/cuda/libcuda.so.1", "nvidia-fabricmanager"}));
  variables_["MOCK_CUDA_CRASH"] = "1";
  EXPECT_TRUE(is(check("gpus"), "fail", {"status 134"}));
}

TEST_F(Machine, EveryProbeThatHangsTimesOut) {
  for (const char* name : {"nvidia-smi", "nvcc", "python3", "mpirun", "srun"}) {
    tool(name, R"(sleep 600 & echo $! >>"$MOCK/sleepers"; wait)");
  }
  folder_.write("slurm.conf", "");
  variables_["MOCK_CUDA_SLEEP"] = "600";
  const auto checks = diagnoses_in(run(
      doctor({"--json", "--timeout", "0.2", "--only", "gpus,driver,toolkit,pytorch,mpi,slurm"})));
  EXPECT_EQ(checks.size(), 6);
  for (const auto& [id, diagnosis] : checks)
    EXPECT_THAT(diagnosis.found, testing::HasSubstr("timed out after 0.2 s")) << id;
  EXPECT_TRUE(eventually([&] { return all_gone(pids_in(read_file(path("sleepers")))); }));
}

TEST_F(Machine, AKilledDoctorLeavesNoFiles) {
  tool("nvcc",
       "[ $1 = --version ] && echo 'Cuda compilation tools, release 12.2' && exit\n"
       R"(touch "$TMPDIR/litter" "$MOCK/compiling"; exec sleep 600)");
  Process process(doctor({"--only", "toolkit-compiler", "--timeout", "100"}));
  ASSERT_TRUE(eventually([&] { return fs::exists(path("compiling")); }));
  EXPECT_FALSE(fs::is_empty(path("tmp")));
  kill(process.pid(), SIGKILL);
  EXPECT_TRUE(eventually([&] { return fs::is_empty(path("tmp")); }));
}

TEST_F(Machine, TheToolkitOutranksTheTables) {
  variables_["MOCK_GPUS"] = "1";
  variables_["MOCK_ATTRIBUTE_75"] = "15";
  tool_printing("gcc", "gcc (GCC) 14.1.0");
  EXPECT_TRUE(is(check("toolkit-compiler"), "fail", {"gcc 14.1.0 is too new", "g++-12"}));
  folder_.write("include/crt/host_config.h",
                "#error -- gcc versions later than 13 are not supported!\n");
  EXPECT_TRUE(is(check("toolkit-compiler"), "fail", {"g++-13"}));

  const std::string version = nvcc_output("12.2", "140");
  tool_printing("nvcc", version + "#define __VERSION__ \"11.4.0\"\nsm_80\nsm_150");
  EXPECT_TRUE(is(check("toolkit-compiler"), "ok", {"accepts gcc 11.4.0"}));
  EXPECT_TRUE(is(check("toolkit-arch"), "ok", {"-gencode arch=compute_150,code=sm_150"}));
  tool_printing("nvcc", version + "sm_80");
  EXPECT_TRUE(is(check("toolkit-arch"), "fail", {"arch=compute_80,code=compute_80"}));
}

TEST_F(Machine, PeerAccess) {
  variables_["MOCK_GPUS"] = "3";
  EXPECT_TRUE(is(check("p2p"), "ok"));
  variables_["MOCK_ISLAND"] = "2";
  variables_["MOCK_ATOMICS"] = "0";
  EXPECT_TRUE(is(check("p2p"), "warn", {"needs: 0-2, 1-2\n", "links of GPUs 0-1\n"}));
}

TEST_F(Machine, Mps) {
  EXPECT_TRUE(is(check("mps"), "skip"));
  variables_["MOCK_GPUS"] = "1";
  tool("nvidia-cuda-mps-control", "grep -q get_server_list");
  EXPECT_TRUE(is(check("mps"), "ok", {"no daemon runs"}));
  folder_.write("mps/control", "");
  EXPECT_TRUE(is(check("mps"), "ok", {"a daemon answers"}));
  variables_["SUNDOG_MPS"] = "off";
  EXPECT_TRUE(is(check("mps"), "warn", {"unset SUNDOG_MPS"}));
}

TEST_F(Machine, TwoMpisAreMixed) {
  EXPECT_TRUE(is(check("mpi"), "skip"));
  tool_printing("mpirun", "HYDRA build details:\n    Version:      4.2.1");
  EXPECT_TRUE(is(check("mpi"), "ok", {"MPICH 4.2.1"}));
  tool_printing("mpicc", "mpicc: Open MPI 5.0.3 (Language: C)");
  EXPECT_TRUE(is(check("mpi"), "warn", {"mpicc is of another MPI"}));
}

TEST_F(Machine, SrunIsRunOnlyIfItIsConfigured) {
  tool("srun",
       R"(touch "$MOCK/asked"; [ $1 = --version ] && echo slurm 23.11.4 || echo 'srun: pmi2' >&2)");
  EXPECT_TRUE(is(check("slurm"), "skip"));
  EXPECT_FALSE(fs::exists(path("asked")));
  folder_.write("slurm.conf", "#MpiDefault=pmix\n");
  EXPECT_TRUE(is(check("slurm"), "warn", {"slurm 23.11.4", "export SLURM_MPI_TYPE=pmi2"}));
  folder_.write("slurm.conf", "MpiDefault = pmi2 # for all\n");
  EXPECT_TRUE(is(check("slurm"), "ok"));
}

TEST_F(Machine, Paths) {
  EXPECT_TRUE(is(check("paths"), "ok"));
  folder_.write("other/bin/nvcc", "");
  folder_.write("stubs/libcuda.so", "");
  tool("sundog", "");
  variables_["CUDA_HOME"] = path("other");
  variables_["NCCL_HOME"] = path("gone");
  add_to_library_path(path("stubs") + ":");
  EXPECT_TRUE(is(check("paths"), "warn",
                 {"mix two toolkits", "gone, which is no folder", "only for linking",
                  "an empty entry", "is another"}));
}

TEST_F(Machine, Settings) {
  variables_["SUNDOG_HEAP_SIZE"] = "1G";
  EXPECT_TRUE(is(check("settings"), "ok", {"SUNDOG_HEAP_SIZE=1G"}));
  variables_["SUNDOG_HEAPSIZE"] = variables_["NVSHMEM_MPI_SUPPORT"] = "1";
  EXPECT_TRUE(
      is(check("settings"), "warn", {"SUNDOG_HEAPSIZE=1 is no setting", "NVSHMEM_BOOTSTRAP"}));
  variables_["SUNDOG_HEAP"] = "moon";
  EXPECT_TRUE(is(check("settings"), "fail", {"moon", "fix: set it to auto|host|gpu"}));
}

TEST_F(Machine, ABrokenUcxAndALowLimit) {
  folder_.write("ucx/libucp.so.0", "");
  add_to_library_path(path("ucx"));
  auto checks = diagnoses_in(
      run(within(R"(ulimit -n 64; exec "$@")", doctor({"--json", "--only", "ucx,limits"}))));
  EXPECT_TRUE(is(checks["ucx"], "warn", {"file too short"}));
  EXPECT_TRUE(is(checks["limits"], "warn", {"open files 64", "ulimit -n"}));
}

TEST_F(Machine, RdmaPorts) {
  const Words unshare = {
      "unshare", "-rm", "sh", "-c", R"(mount --bind "$0" /sys/class && exec "$@")", path("class")};
  folder_.write("class/infiniband/mlx5_0/ports/1/state", "1: DOWN\n");
  folder_.write("class/infiniband/mlx5_0/ports/1/link_layer", "InfiniBand\n");
  folder_.write("class/infiniband/mlx5_0/ports/1/rate", "200 Gb/sec (4X HDR)\n");
  if (run({unshare + Words{"true"}}).status != 0) GTEST_SKIP() << "no mount namespaces";
  EXPECT_TRUE(is(diagnoses_in(run({unshare + doctor({"--json", "--only", "rdma"}).words}))["rdma"],
                 "warn", {"mlx5_0:1 is down: InfiniBand, 200 Gb/sec", "no port is active"}));
}

TEST_F(Machine, WithNoGpuEveryCheckRunsAndNoneFails) {
  tool("nvidia-smi", "echo \"couldn't communicate with the NVIDIA driver\"");
  fs::remove(path("bin/nvcc"));
  variables_["CPATH"] = built("lib/sundog/include");
  variables_["CUDA_VISIBLE_DEVICES"] = "";
  variables_["PATH"] += ":/usr/bin:/bin";
  add_to_library_path(built("lib/sundog/lib"));
  const Outcome outcome = run(doctor({"--json"}));
  EXPECT_TRUE(succeeded(outcome));
  auto checks = diagnoses_in(outcome);
  EXPECT_EQ(checks.size(), 20);
  EXPECT_TRUE(is(checks["job"], "ok", {"on the CPU"}));
  EXPECT_TRUE(fs::is_empty(path("tmp")));
}

TEST_F(Machine, AJobThatCannotBeBuiltFails) {
  tool("c++", "echo 'note: first' >&2; echo 'error: no room' >&2; exit 1");
  EXPECT_TRUE(is(check("job"), "fail", {"sundog cc", "error: no room"}));
}

using RealMachine = GpuTest;

TEST_F(RealMachine, TheJobRunsOnTheGpu) {
  auto checks =
      diagnoses_in(run({{built("bin/sundog"), "doctor", "--json", "--only", "toolkit-arch,job"}}));
  EXPECT_TRUE(is(checks["toolkit-arch"], "ok", {"-gencode"}));
  EXPECT_TRUE(is(checks["job"], "ok", {"GPU"}));
}

}  // namespace
}  // namespace sundog::test
