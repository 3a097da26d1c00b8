// Programs that are built as the tests run: the examples, mixtures, and other compilers' work.
#include "check/reports.h"

namespace sundog::test {
namespace {

class CheckedBuild : public testing::Test {
 protected:
  void SetUp() override { ONLY_ON_ONE_NODE("--check refuses several"); }

  // Runs in the test's own folder, with the sundog command on the PATH.
  Outcome shell(const std::string& script) const {
    return run(
        {{"bash", "-ec", R"(cd "$WORK"; PATH=$BIN:$PATH; )" + script},
         {{"WORK", work_.path()}, {"BIN", built("bin")}, {"EXAMPLES", CHECKOUT "/examples"}}});
  }

  Command program_on(int pes, const Words& arguments = {}) const {
    return on_host_heap(job(pes, work_.path() / "a.out", arguments));
  }

  void expect_refusal(const std::string& script, const Words& details) const {
    const Outcome outcome = shell(script);
    EXPECT_NE(outcome.status, 0);
    EXPECT_TRUE(reported(outcome, "sundog: ", details));
  }

  // The ring halo example, whose barrier is commented out.
  void expect_racy_halo(const std::string& file, const std::string& prefix, int runs) const {
    ASSERT_TRUE(succeeded(shell("sed '/barrier_all/s|^|//|' \"$EXAMPLES\"/" + file + " >" + file +
                                "\n" + prefix + " sundog cc --check -I\"$EXAMPLES\" " + file)));
    for (int i = 0; i < runs; i++) {
      const Outcome outcome = run(job(4, work_.path() / "a.out"));
      ASSERT_NE(outcome.status, 0) << outcome;
      ASSERT_TRUE(reported(outcome, "  PE .: nvshmem_int_g reads.* at .*" + file + ":[0-9]+$"));
    }
  }

  const TemporaryFolder work_;
};

TEST_F(CheckedBuild, HostExamplesAreClean) {
  for (const std::string name : {"hello", "ring_halo", "team_tree", "jacobi"}) {
    ASSERT_TRUE(succeeded(shell("sundog cc --check -O2 \"$EXAMPLES\"/" + name + ".c")));
    for (const int pes : {1, 2, 7}) EXPECT_TRUE(is_clean(run(program_on(pes, {"30", "250"}))));
  }
}

TEST_F(CheckedBuild, CudaExamplesAreClean) {
  for (const std::string name : {"heat", "ring_halo", "jacobi"}) {
    ASSERT_TRUE(succeeded(shell("sundog cc --check \"$EXAMPLES\"/" + name + ".cu")));
    EXPECT_TRUE(is_clean(run(job(3, work_.path() / "a.out", {"30", "120"}))));
  }
}

TEST_F(CheckedBuild, HaloPlansAreRightAndClean) {
  for (const std::string file : {"checks.cpp", "gpu_checks.cu"}) {
    ASSERT_TRUE(succeeded(shell("sundog cc --check \"$EXAMPLES\"/../tests/halo/programs/" + file)));
    const Words grids{"random", "1", "6", "4"};
    const Command command =
        file.ends_with(".cu") ? job(3, work_.path() / "a.out", grids) : program_on(3, grids);
    EXPECT_TRUE(is_clean(run(command)));
  }
}

TEST_F(CheckedBuild, SurvivesTheProgramsOwnOperatorNew) {
  ASSERT_TRUE(succeeded(shell(R"(cat >counted.cpp <<END
    #include <shmem.h>
    #include <stdlib.h>
    int count;
    void* operator new(size_t bytes) {
      __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED);
      return malloc(bytes);
    }
    int main() { shmem_init(); delete new int; shmem_finalize(); }
END
    sundog cc --check counted.cpp)")));
  EXPECT_TRUE(is_clean(run(program_on(2))));
}

TEST_F(CheckedBuild, SeesARaceInASecondWritableSection) {
  ASSERT_TRUE(succeeded(shell(R"(cat >large.c <<END
    #include <shmem.h>
    int large[1 << 20] = {1};
    int main(void) {
      shmem_init();
      if (shmem_my_pe() == 1) shmem_int_p(&large[5], 1, 0);
      if (shmem_my_pe() == 0) large[5] = 2;
      shmem_finalize();
    }
END
    sundog cc --check -mcmodel=medium large.c)")));
  EXPECT_TRUE(reported(run(program_on(2)), "sundog: race on PE 0", {"the variable large$"}));
}

TEST_F(CheckedBuild, SeesFortifiedCopiesAndFills) {
  const std::string program = R"(#include <shmem.h>
    #include <string.h>
    long cells[3], own;
    int main(void) {
      shmem_init();
      if (shmem_my_pe() == 1) shmem_long_put(cells, cells, 3, 0);
      if (shmem_my_pe() == 0) memset(&cells[0], 0, sizeof own);
      if (shmem_my_pe() == 0) memcpy(&cells[1], &own, sizeof own);
      if (shmem_my_pe() == 0) memmove(&own, &cells[2], sizeof own);
      shmem_finalize();
    })";
  work_.write("flag.c", "\n" + program);
  work_.write("flag.cu", "\n" + program);
  work_.write("own.c", "#define _FORTIFY_SOURCE 2\n" + program);
  const std::pair<std::string, std::string> builds[] = {
      {"flag.c", " -Wp,-D_FORTIFY_SOURCE=2"}, {"flag.cu", " -D_FORTIFY_SOURCE=2"}, {"own.c", ""}};
  for (const auto& [file, flag] : builds) {
    ASSERT_TRUE(succeeded(shell(std::string("sundog cc --check -O2 ").append(file).append(flag))));
    EXPECT_THAT(racing_lines(run(program_on(2)), file), testing::ElementsAre(7, 8, 9, 10)) << file;
  }
}

// The linker sends the hooks' own call through a wrapper, which claims another version.
TEST_F(CheckedBuild, RefusesHooksOfAnotherVersion) {
  work_.write("wrap.c", R"(void __real_sundog_check_require_abi(int, const char*);
    void __wrap_sundog_check_require_abi(int abi, const char* version) {
      __real_sundog_check_require_abi(abi + 1, "77.8.9");
    })");
  expect_refusal(R"(sundog cc --check "$EXAMPLES"/hello.c wrap.c -Wl,--wrap=sundog_check_require_abi
                    ./a.out)",
                 {R"(77\.8\.9)", "; build the program again"});
}

TEST_F(CheckedBuild, HasRoomForAHistogram) {
  ASSERT_TRUE(succeeded(shell(R"(cat >histogram.cu <<END
    #include <nvshmem.h>
    __global__ void count(int* bins) {
      atomicAdd(&bins[(blockIdx.x * 256 + threadIdx.x) * 2654435761u >> 20], 1);
    }
    int main() {
      nvshmem_init();
      cudaSetDevice(0);
      count<<<2048, 256>>>((int*)nvshmem_calloc(4096, sizeof(int)));
      cudaDeviceSynchronize();
      nvshmem_finalize();
    }
END
    sundog cc --check histogram.cu)")));
  EXPECT_TRUE(is_clean(run(job(1, work_.path() / "a.out"))));
}

TEST_F(CheckedBuild, RingHaloWithoutItsBarrierIsReportedInEveryRun) {
  expect_racy_halo("ring_halo.c", "", 100);
}

TEST_F(CheckedBuild, CudaRingHaloWithoutItsBarrierIsReported) {
  expect_racy_halo("ring_halo.cu", "", 3);
}

TEST_F(CheckedBuild, ClangServesToo) {
  if (shell("command -v clang").status != 0) GTEST_SKIP() << "no clang";
  expect_racy_halo("ring_halo.c", "SUNDOG_CC=clang", 1);
}

TEST_F(CheckedBuild, OpenMpOrdersItsThreads) {
  if (shell("command -v gcc").status != 0) GTEST_SKIP() << "no gcc";
  work_.write("omp.c", R"(#include <shmem.h>
    long data, copies[2];
    int main(void) {
      shmem_init();
      #pragma omp parallel num_threads(2)
      {
        #pragma omp for WAIT
        for (int i = 0; i < 2; i++) if (i == 0) data = 1;
        #pragma omp for
        for (int i = 0; i < 2; i++) copies[i] = shmem_long_g(&data, shmem_my_pe());
      }
      shmem_finalize();
    })");
  const std::string build = "SUNDOG_CC=gcc sundog cc --check -fopenmp omp.c -DWAIT=";
  ASSERT_TRUE(succeeded(shell(build)));
  EXPECT_TRUE(is_clean(run(program_on(2))));
  ASSERT_TRUE(succeeded(shell(build + "nowait")));
  EXPECT_THAT(racing_lines(run(program_on(2)), "omp.c"), testing::ElementsAre(8, 10));
}

TEST_F(CheckedBuild, BothFacesShareOneOrder) {
  work_.write("faces.c", R"(#include <nvshmem.h>
    #include <shmem.h>
    long cell;
    int main(int argc, char** argv) {
      shmem_init();
      nvshmem_init();
      cell = 1;
      if (argc == 1) nvshmem_barrier_all();
      shmem_long_g(&cell, 0);
      nvshmem_finalize();
      shmem_finalize();
    })");
  ASSERT_TRUE(succeeded(shell("sundog cc --check faces.c")));
  EXPECT_TRUE(is_clean(run(program_on(2))));
  EXPECT_THAT(racing_lines(run(program_on(2, {"racy"})), "faces.c"), testing::ElementsAre(7, 9));
}

TEST_F(CheckedBuild, ABarrierThatCompletesAnotherContextIsOnlyAWarning) {
  work_.write("context.c", R"(#include <shmem.h>
    long cell;
    int main(void) {
      shmem_ctx_t context;
      shmem_init();
      shmem_ctx_create(0, &context);
      shmem_ctx_long_p(context, &cell, 1, 1 - shmem_my_pe());
      shmem_barrier_all();
      const long seen = cell;
      shmem_finalize();
      return seen - 1;
    })");
  ASSERT_TRUE(succeeded(shell("sundog cc --check context.c")));
  const Outcome outcome = run(program_on(2));
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_TRUE(reported(outcome, "sundog: warning: ", {"context.c:8", "operations in flight"}));
}

TEST_F(CheckedBuild, UncheckedCodeIsUnseenButItsCallsOrder) {
  work_.write("library.c", R"(#include <shmem.h>
    void store(long* cell) { *cell = 1; }
    void meet(void) { shmem_barrier_all(); })");
  work_.write("main.c", R"(#include <shmem.h>
    void store(long*), meet(void);
    long seen, unseen;
    int main(void) {
      shmem_init();
      seen = 1;
      meet();
      store(&unseen);
      shmem_long_g(&seen, 0);
      shmem_long_g(&unseen, 0);
      shmem_finalize();
    })");
  ASSERT_TRUE(succeeded(shell("sundog cc -c library.c; sundog cc --check main.c library.o")));
  EXPECT_TRUE(is_clean(run(program_on(2))));
}

TEST_F(CheckedBuild, AnUncheckedKernelsBarrierOrdersCheckedOnes) {
  work_.write("library.cu", R"(#include <nvshmem.h>
    __global__ void barrier() { nvshmem_barrier_all(); }
    void meet() { barrier<<<1, 1>>>(); })");
  work_.write("main.cu", R"(#include <nvshmem.h>
    void meet();
    __global__ void put(int* cells) { nvshmem_int_p(cells, 1, 1 - nvshmem_my_pe()); }
    __global__ void copy(int* cells) { cells[1] = cells[0]; }
    int main(int argc, char**) {
      nvshmem_init();
      cudaSetDevice(nvshmem_my_pe());
      int* cells = (int*)nvshmem_malloc(8);
      put<<<1, 1>>>(cells);
      if (argc == 1) meet();
      copy<<<1, 1>>>(cells);
      nvshmem_finalize();
    })");
  ASSERT_TRUE(succeeded(
      shell("sundog cc --target cpu -O0 -c library.cu; sundog cc --check -O0 main.cu library.o")));
  EXPECT_TRUE(is_clean(run(job(2, work_.path() / "a.out"))));
  EXPECT_THAT(racing_lines(run(job(2, work_.path() / "a.out", {"racy"})), "main.cu"),
              testing::ElementsAre(3, 4));
}

TEST_F(CheckedBuild, SeesALibraryHoweverItWasLinked) {
  work_.write("peek.c", "int peek(const int* cell) { return *cell; }");
  work_.write("main.c", R"(#include <shmem.h>
    int peek(const int*), cell;
    int main(void) {
      shmem_init();
      if (shmem_my_pe() == 0) shmem_int_p(&cell, 1, 1);
      if (shmem_my_pe() == 1) peek(&cell);
      shmem_finalize();
    })");
  for (const std::string linker : {"sundog cc --check", "cc"}) {
    ASSERT_TRUE(succeeded(shell("sundog cc --check -fPIC -c peek.c; " + linker +
                                R"( -shared peek.o -o libpeek.so
                                   sundog cc --check main.c "$PWD"/libpeek.so)")));
    EXPECT_TRUE(reported(run(program_on(2)), "  PE 1: a load at .*peek.c:1$")) << linker;
  }
}

TEST_F(CheckedBuild, APlainProgramHasNothingOfTheChecker) {
  const Outcome outcome = shell(R"(sundog cc "$EXAMPLES"/ring_halo.c; ldd a.out; nm a.out)");
  EXPECT_THAT(outcome.out, testing::HasSubstr("nvshmem_int_g"));
  EXPECT_THAT(outcome.out, Not(testing::ContainsRegex("sundog_check|__tsan|libdw")));
}

TEST_F(CheckedBuild, RefusesWhatItCannotCheck) {
  const std::string build = R"(sundog cc --check "$EXAMPLES"/hello.c )";
  expect_refusal(build + "--target gpu", {"on the CPU", "leave out --target gpu"});
  expect_refusal(build + "-fsanitize=address", {"-fsanitize=address", "build once for each"});
  expect_refusal(build + "-flto", {"leave out -flto"});
  expect_refusal(build + "-c; sundog cc hello.o", {"compiled with --check", "link with it too"});
}

TEST_F(CheckedBuild, RefusesACheckedLibraryInAPlainProgram) {
  work_.write("main.c", R"(#include <nvshmem.h>
    int hello(void);
    int main(void) { return hello() + nvshmem_n_pes(); })");
  expect_refusal(R"(sundog cc --check -shared -fPIC -Dmain=hello "$EXAMPLES"/hello.c -o libhello.so
                    sundog cc main.c ./libhello.so; ./a.out)",
                 {"link the executable with --check"});
}

TEST_F(CheckedBuild, NamesLibdwWhereTheCheckerIsMissing) {
  expect_refusal(R"(mkdir bin lib; cp "$BIN"/sundog bin; cp -rs "$BIN"/../lib/sundog lib
                    rm lib/sundog/lib/libsundog_check.so
                    bin/sundog cc --check "$EXAMPLES"/hello.c)",
                 {"lacks the race checker", "install libdw-dev"});
}

}  // namespace
}  // namespace sundog::test
