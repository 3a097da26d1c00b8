// Users' own builds, with real compilers, against a Sundog that has been installed and then moved,
// or packaged.

#include "tools/support.h"

namespace sundog::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

const std::string kEnv = R"sh(eval "$("$PREFIX/bin/sundog" env)"; )sh";

class UserBuild : public testing::Test {
 protected:
  void SetUp() override {
    if (is_sanitized())
      GTEST_SKIP() << "only `sundog cc` adds the sanitizers that this build needs";
    std::error_code ignored;
    if (!fs::equivalent(BUILD_ROOT, built("."), ignored)) GTEST_SKIP() << "the build has moved";
    fs::copy(USER_PROJECT, work_);
  }

  Outcome shell(const std::string& script) const {
    Command command = plain({"bash", "-ec", R"(cd "$WORK"; )" + script},
                            {{"WORK", work_},
                             {"PREFIX", prefix_},
                             {"CMAKE", CMAKE},
                             {"BUILD", BUILD_ROOT},
                             {"CHECKOUT", fs::canonical(USER_PROJECT "/../../..")},
                             {"CUDA_VISIBLE_DEVICES", ""},
                             {"CMAKE_PREFIX_PATH", std::nullopt}});
    command.limit = limit_;
    return run(command);
  }

  bool has(const std::string& program) const { return shell("command -v " + program).status == 0; }

  void expect_four_pes(const std::string& script) const {
    const Outcome outcome = shell(script);
    EXPECT_TRUE(succeeded(outcome));
    EXPECT_THAT(lines_of(outcome.out),
                UnorderedElementsAre("PE 0 of 4", "PE 1 of 4", "PE 2 of 4", "PE 3 of 4"));
  }

  // `ldd` is a script that ends with that command.
  void expect_loads(const std::string& ldd, const std::string& library) const {
    const std::string loaded = shell(ldd).out;
    EXPECT_THAT(loaded, HasSubstr(library + " => " + prefix_));
    EXPECT_THAT(loaded, HasSubstr("libsundog.so => " + prefix_));
  }

  const TemporaryFolder folder_;
  const std::string prefix_ = folder_.path() / "second place";
  const std::string work_ = folder_.path() / "work";
  std::chrono::seconds limit_{240};
};

class Installed : public UserBuild {
 protected:
  void SetUp() override {
    UserBuild::SetUp();
    if (IsSkipped()) return;
    const fs::path first_place = folder_.path() / "first";
    ASSERT_TRUE(succeeded(run({{CMAKE, "--install", BUILD_ROOT, "--prefix", first_place}})));
    fs::rename(first_place, prefix_);
  }
};

TEST_F(Installed, ShadowsNothing) {
  EXPECT_THAT(lines_of(shell(R"(cd "$PREFIX"; ls -d */*)").out),
              ElementsAre("bin/sundog", "lib/sundog", "share/man", "share/sundog"));
  EXPECT_TRUE(failed(shell(R"("$CMAKE" -B build -DPACKAGE=NVSHMEM -DCMAKE_PREFIX_PATH="$PREFIX" \
                                -DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF)"),
                     1, "Could not find a package configuration file"));
}

TEST_F(Installed, CcAndRunNeedNoEnvironment) {
  expect_four_pes(R"(PATH=$PREFIX/bin:$PATH; sundog cc hello.c; sundog run -n 4 ./a.out)");
  expect_loads("ldd a.out", "libnvshmem_host.so.3");
  EXPECT_EQ(shell("./a.out").out, "PE 0 of 1\n");
}

TEST_F(Installed, BenchRuns) {
  EXPECT_TRUE(succeeded(shell(R"("$PREFIX/bin/sundog" bench -n 2 -b 8 -e 8)")));
}

TEST_F(Installed, CcBuildsCudaCodeInSteps) {
  if (!has("nvcc")) GTEST_SKIP() << "no nvcc";
  expect_four_pes(R"(PATH=$PREFIX/bin:$PATH; sundog cc -c hello.cu; sundog cc hello.o
                     sundog run -n 4 ./a.out)");
  expect_loads("ldd a.out", "libnvshmem_host.so.3");
}

TEST_F(Installed, CcChecksForRaces) {
  if (!fs::exists(built("lib/sundog/lib/libsundog_check.so"))) GTEST_SKIP() << "no libdw";
  expect_four_pes(R"(PATH=$PREFIX/bin:$PATH; sundog cc --check hello.c; sundog run -n 4 ./a.out)");
  expect_loads("ldd a.out", "libsundog_check.so");
}

TEST_F(Installed, CcOutranksAnotherNcclOnTheLibraryPath) {
  folder_.write(work_ + "/other/libnccl.so.2", "");
  EXPECT_TRUE(
      succeeded(shell(R"("$PREFIX/bin/sundog" cc nccl_version.c; LD_LIBRARY_PATH=other ./a.out)")));
  expect_loads("LD_LIBRARY_PATH=other ldd a.out", "libnccl.so.2");
}

TEST_F(Installed, ExecOutranksAProgramsOwnNccl) {
  folder_.write(work_ + "/other.c", "int ncclGetVersion(int* version) { return 1; }");
  ASSERT_TRUE(succeeded(shell(R"(cc -shared -fPIC other.c -Wl,-soname,libnccl.so.2 -o libnccl.so.2
    cc -I"$PREFIX/lib/sundog/include" nccl_version.c libnccl.so.2 \
      -Wl,--disable-new-dtags,-rpath,"$WORK")")));
  EXPECT_EQ(shell("./a.out").status, 1);
  EXPECT_TRUE(succeeded(shell(R"("$PREFIX/bin/sundog" exec ./a.out)")));
}

TEST_F(Installed, OshccAndOshrun) {
  for (const char* compiler : {"oshcc", "oshc++"}) {
    expect_four_pes(kEnv + compiler + " hello_shmem.c; oshrun -np 4 ./a.out");
    expect_loads("ldd a.out", "libsundog_shmem.so.1");
  }
}

TEST_F(Installed, EveryLinkNameWorks) {
  for (const char* flags : {"-lnvshmem", "-lnvshmem_host -lnvshmem_device"}) {
    expect_four_pes(kEnv + "cc hello.c " + flags + "; nvshmrun -n 4 ./a.out");
    expect_loads(kEnv + "ldd a.out", "libnvshmem_host.so.3");
  }
}

TEST_F(Installed, PlainNvccAndMpirun) {
  if (!has("nvcc") || !has("mpirun")) GTEST_SKIP() << "no nvcc, or no mpirun";
  expect_four_pes(kEnv + R"(nvcc hello.cu -lnvshmem
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_oob_tcp_if_include=lo
    export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    mpirun -np 4 ./a.out)");
  expect_loads(kEnv + "ldd a.out", "libnvshmem_host.so.3");
}

TEST_F(Installed, FindPackageNvshmem) {
  ASSERT_TRUE(succeeded(shell(kEnv + R"("$CMAKE" -B build -DPACKAGE=NVSHMEM)")));
  ASSERT_TRUE(succeeded(shell(R"("$CMAKE" --build build)")));
  expect_four_pes(R"("$PREFIX/bin/sundog" run -n 4 build/hello)");
  expect_loads("ldd build/hello", "libnvshmem_host.so.3");
}

TEST_F(Installed, FindPackageSundog) {
  const Outcome outcome = shell(R"("$CMAKE" -B build -DCMAKE_PREFIX_PATH="$PREFIX"
                                   "$CMAKE" --build build --target all job; build/nccl_version)");
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.out, HasSubstr("PE 3 of 4"));
  expect_loads("ldd build/hello", "libnvshmem_host.so.3");
  expect_loads("ldd build/hello_shmem", "libsundog_shmem.so.1");
  expect_loads("ldd build/nccl_version", "libnccl.so.2");
}

TEST_F(Installed, PkgConfig) {
  // Only pkg-config's flags may lead to Sundog. They are quoted for a shell, as a Makefile has.
  const auto build = [](const std::string& source, const std::string& package) {
    return kEnv + "unset CPATH LIBRARY_PATH; eval \"cc " + source +
           " $(pkg-config --cflags --libs " + package + ")\"; ";
  };
  expect_four_pes(build("hello.c", "nvshmem") + "nvshmrun -n 4 ./a.out");
  expect_four_pes(build("hello_shmem.c", "openshmem") + "oshrun -n 4 ./a.out");
  expect_four_pes(build("hello_shmem.c", "sundog") + "oshrun -n 4 ./a.out");
  const Outcome nccl = shell(build("nccl_version.c", "nccl") + "./a.out");
  EXPECT_TRUE(succeeded(nccl));
  EXPECT_EQ(nccl.out, shell(kEnv + "pkg-config --modversion nccl").out);
}

class Packages : public UserBuild {
 protected:
  void SetUp() override {
    UserBuild::SetUp();
    if (!IsSkipped() && shell("unshare -rm true").status != 0)
      GTEST_SKIP() << "no mount namespaces";
  }

  Outcome pack(const std::string& generator) const {
    return shell(R"("${CMAKE%/*}/cpack" --config "$BUILD/CPackConfig.cmake" -B packed -G )" +
                 generator + "; mv packed/sundog* .; rm -r packed");
  }

  // Runs `script` where the checkout and the build tree are empty folders.
  void expect_halos(int jobs, const std::string& script) const {
    folder_.write(work_ + "/script",
                  R"(mount -t tmpfs none "$BUILD"; mount -t tmpfs none "$CHECKOUT"
                                        test ! -e "$CHECKOUT/api"; test ! -e "$BUILD/bin"; )" +
                      script);
    const Outcome outcome = shell("unshare -rm bash -e script");
    EXPECT_TRUE(succeeded(outcome));
    EXPECT_EQ(count_of(" of 4: 64 cells are right", outcome.out), 4 * jobs) << outcome;
  }
};

TEST_F(Packages, TarballBuildsItsExamplesInPlace) {
  ASSERT_TRUE(succeeded(pack("TGZ")));
  expect_halos(1, R"(tar xf sundog*.tar.gz; mv sundog*/ "$PREFIX"
                     cd "$PREFIX/share/sundog"; test -s docs/install.md; make -C examples run)");
}

TEST_F(Packages, DebServesCMake) {
  if (!has("dpkg-shlibdeps") || !has("file")) GTEST_SKIP() << "no dpkg-dev, or no file";
  ASSERT_TRUE(succeeded(pack("DEB")));
  EXPECT_THAT(shell("dpkg-deb -f sundog*.deb Depends").out, HasSubstr("libhwloc"));
  expect_halos(1, R"(dpkg-deb -x sundog*.deb "$PREFIX"
                     "$CMAKE" -S "$PREFIX/usr/share/sundog/examples" -B build
                     "$CMAKE" --build build --target run)");
}

TEST_F(Packages, RpmNeitherProvidesNorRequiresAVendorsLibrary) {
  if (!has("rpmbuild")) GTEST_SKIP() << "no rpmbuild";
  ASSERT_TRUE(succeeded(pack("RPM")));
  EXPECT_THAT(shell(R"(rpm --dbpath "$WORK/db" -qp --provides --requires sundog*.rpm)").out,
              testing::AllOf(HasSubstr("libhwloc"),
                             testing::Not(testing::ContainsRegex("lib(nccl|nvshmem|sundog)"))));
  expect_halos(1, R"("$CMAKE" -E tar xf sundog*.rpm; PATH=$WORK/usr/bin:$PATH
                     cp -r usr/share/sundog/examples .; make -C examples build/ring_halo
                     sundog run -n 4 examples/build/ring_halo)");
}

// It tries the last commit, and takes longer than CTest allows, so run it by itself.
TEST_F(Packages, FetchContentBuildsFromGit) {
  if (std::getenv("TEST_FETCH_CONTENT") == nullptr) {
    GTEST_SKIP() << "it builds all of Sundog again; set TEST_FETCH_CONTENT=1";
  }
  folder_.write(work_ + "/CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.22)
    project(Fetcher C)
    include(FetchContent)
    FetchContent_Declare(Sundog GIT_REPOSITORY file://$ENV{WORK}/sundog.git GIT_TAG $ENV{COMMIT})
    FetchContent_MakeAvailable(Sundog)
    add_subdirectory(examples))");
  ASSERT_TRUE(succeeded(shell(R"(git clone -q --bare --no-hardlinks "$CHECKOUT" sundog.git
    git -C "$CHECKOUT" rev-parse HEAD >commit; mkdir examples; cp "$CHECKOUT"/examples/*.{c,cu,h} examples
    cp "$CHECKOUT/cmake/package/examples.cmake" examples/CMakeLists.txt)")));
  limit_ = std::chrono::hours(1);
  expect_halos(2, R"(COMMIT=`cat commit`; export COMMIT; "$CMAKE" -B "a build" -DSUNDOG_CUDA=OFF
                     "$CMAKE" --build "a build" --target build_ring_halo_cuda run
                     "a build/_deps/sundog-build/bin/sundog" run -n 4 "a build/examples/ring_halo_cuda"
                     "$CMAKE" --install "a build" --prefix "$PREFIX"; test ! -e "$PREFIX")");
}

}  // namespace
}  // namespace sundog::test
