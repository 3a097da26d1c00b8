// The commands that `sundog cc` runs, as mock compilers receive them.

#include <algorithm>

#include "tools/support.h"

namespace sundog::test {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;
using testing::StartsWith;

constexpr const char* kCompiler = R"(#!/bin/sh
printf '%s\n' "${0##*/}" "$@"
exit "${STATUS:-0}"
)";

MATCHER_P(HasRun, words, "") {
  return std::search(arg.begin(), arg.end(), words.begin(), words.end()) != arg.end();
}

class Cc : public testing::Test {
 protected:
  Cc() {
    for (const char* name : {"cc", "c++", "other"}) files_.write(fs::path("bin") / name, kCompiler);
  }

  void install_toolkit() const {
    files_.write("cuda 13/bin/nvcc", kCompiler);
    files_.write("cuda 13/include/cuda_runtime.h", "");
    files_.write("cuda 13/lib64/libcudart.so", "");
  }

  std::string install_cpu_target() const {
    const fs::path root = sundog_.home + "/cpu";
    for (const char* file : {"include/cuda_runtime.h", "include/sundog/cpu_cuda/thread.h"}) {
      sundog_.folder.write(root / file, "");
    }
    sundog_.folder.write(root / "bin/nvcc", "#!/bin/sh\necho stand-in\n");
    return root;
  }

  Outcome cc(const Words& arguments) const {
    return run(plain(Words{sundog_.command, "cc"} + arguments, variables_));
  }

  Words command_for(const Words& arguments) const {
    const Outcome outcome = cc(arguments);
    EXPECT_TRUE(succeeded(outcome));
    return lines_of(outcome.out);
  }

  std::string compiler_for(const Words& arguments) const { return command_for(arguments).at(0); }

  const MockInstallation sundog_{"a user's folder"};
  const TemporaryFolder files_;
  const std::string toolkit_ = files_.path() / "cuda 13";
  Variables variables_{{"PATH", files_.path() / "bin"}, {"CUDA_HOME", toolkit_}};
};

TEST_F(Cc, LinksEveryFaceFromItsOwnHome) {
  const Words command = command_for({"a.c", "-I/other", "-L/other"});
  EXPECT_THAT(command,
              HasRun(Words{"cc", "-I" + sundog_.home + "/include", "-L" + sundog_.home + "/lib"}));
  EXPECT_THAT(command, HasRun(Words{"-rpath", "-Xlinker", sundog_.home + "/lib"}));
  EXPECT_THAT(command,
              HasRun(Words{"-Wl,--as-needed", "-lnvshmem_host", "-lsundog_shmem", "-lnccl"}));
}

TEST_F(Cc, AddsNoLibraryUnlessItLinks) {
  for (const Words& arguments : {Words{"-c", "a.c"}, Words{"-E", "a.c"}, Words{"--version"}}) {
    EXPECT_THAT(command_for(arguments), Not(Contains(testing::ContainsRegex("^-[lL]"))));
  }
}

TEST_F(Cc, TheInputsChooseTheCompiler) {
  install_toolkit();
  const std::string cxx_object = files_.write("cxx.o", std::string("\0_Z1fv", 6));
  const std::string cuda_object = files_.write("cuda.o", ".nvFatBinSegment");
  EXPECT_EQ(compiler_for({"a.c", "-o", "a.cu"}), "cc");
  EXPECT_EQ(compiler_for({"a.cpp"}), "c++");
  EXPECT_EQ(compiler_for({"-x", "c++", "-"}), "c++");
  EXPECT_EQ(compiler_for({cxx_object}), "c++");
  EXPECT_EQ(compiler_for({"a.c", "b.cu"}), "nvcc");
  EXPECT_EQ(compiler_for({"-x", "cu", "a.cpp"}), "nvcc");
  EXPECT_EQ(compiler_for({cuda_object}), "nvcc");
  EXPECT_THAT(command_for({"a.c", cxx_object}), IsSupersetOf({"cc", "-lstdc++"}));
  EXPECT_THAT(command_for({"a.c", "b.cpp"}),
              HasRun(Words{"-x", "c", "a.c", "-x", "none", "b.cpp"}));
}

TEST_F(Cc, ArgumentsAndStatusPassUntouched) {
  const Words arguments{"-DTEXT=" + kAwkward, "--target=x86_64-linux-gnu", "", kAwkward + ".c"};
  EXPECT_THAT(command_for(arguments), HasRun(arguments));
  variables_["STATUS"] = "42";
  EXPECT_EQ(cc({"a.c"}).status, 42);
}

TEST_F(Cc, AShellCanRunWhatItShows) {
  const Words arguments{"-DTEXT=" + kAwkward, "a.c"};
  const Outcome shown = cc(arguments + Words{"--show"});
  EXPECT_EQ(lines_of(run(plain({"/bin/sh", "-c", shown.out}, variables_)).out),
            command_for(arguments));
  EXPECT_THAT(cc({"--show"}).out, HasSubstr("-lnvshmem_host"));
}

TEST_F(Cc, HostCodeCanCallTheCudaRuntime) {
  install_toolkit();
  const Words flags{toolkit_ + "/include", "-L" + toolkit_ + "/lib64", "-lcudart"};
  EXPECT_THAT(command_for({"a.c"}), IsSupersetOf(flags));
  const std::string cpu = install_cpu_target();
  EXPECT_THAT(command_for({"--target", "cpu", "a.c"}), HasRun(Words{"-isystem", cpu + "/include"}));
}

TEST_F(Cc, AutoIsTheGpuOnlyWithNvccAndAGpu) {
  const std::string cpu = install_cpu_target();
  EXPECT_EQ(compiler_for({"a.cu"}), "stand-in");
  install_toolkit();
  EXPECT_TRUE(failed(cc({"a.cu"}), 0, "no GPU is here, so this builds for the CPU"));
  EXPECT_EQ(compiler_for({"--target=gpu", "a.cu"}), "nvcc");
  EXPECT_EQ(compiler_for({files_.write("gpu.o", ".nvFatBinSegment")}), "nvcc");

  variables_["MOCK_GPUS"] = "1";
  EXPECT_EQ(compiler_for({"a.cu"}), "nvcc");
  EXPECT_EQ(compiler_for({"--target=cpu", "a.cu"}), "stand-in");
  EXPECT_EQ(compiler_for({files_.write("cpu.o", "CUDA for Sundog's CPU target")}), "stand-in");

  variables_["CUDA_HOME"] = cpu;
  EXPECT_TRUE(failed(cc({"--target=gpu", "a.cu"}), 1, "--target gpu needs nvcc"));
}

TEST_F(Cc, NvccsDefaultsYieldToTheUsers) {
  install_toolkit();
  EXPECT_THAT(command_for({"a.cu"}), IsSupersetOf({"-std=c++17", "-arch=sm_75"}));
  variables_["MOCK_GPUS"] = "1";
  EXPECT_THAT(command_for({"a.cu"}), Contains("-arch=native"));
  const Words command = command_for({"a.cu", "-std", "c++20", "-gencode", "arch=compute_90"});
  EXPECT_THAT(command, Not(Contains(testing::AnyOf("-std=c++17", StartsWith("-arch")))));
}

TEST_F(Cc, SettingsNameTheCompilers) {
  variables_["SUNDOG_CC"] = variables_["SUNDOG_CXX"] = variables_["SUNDOG_NVCC"] = "other";
  for (const char* file : {"a.c", "a.cpp", "a.cu"}) EXPECT_EQ(compiler_for({file}), "other");
  EXPECT_THAT(command_for({"a.cu"}), HasRun(Words{"-ccbin", "other"}));
}

TEST_F(Cc, AMissingCompilerIsExplained) {
  EXPECT_TRUE(failed(cc({"a.cu"}), 1, "a.cu is CUDA code and needs nvcc"));
  EXPECT_TRUE(failed(cc({"--target=gpu", "a.c"}), 1, "--target gpu needs nvcc"));
  EXPECT_TRUE(failed(cc({"--target=cpu", "a.cu"}), 1, "lacks the CPU target"));
  variables_["SUNDOG_CC"] = "absent";
  EXPECT_TRUE(failed(cc({"a.c"}), 1, "cannot find the compiler absent"));
  variables_["SUNDOG_CC"] = sundog_.home + "/bin/oshcc";
  EXPECT_TRUE(failed(cc({"a.c"}), 2, "is Sundog's own wrapper"));
  variables_["SUNDOG_NVCC"] = "absent";
  EXPECT_TRUE(failed(cc({"a.cu"}), 2, "SUNDOG_NVCC=absent is no program"));
}

TEST_F(Cc, AHomeThatNvccWouldExpandIsRefused) {
  install_toolkit();
  const MockInstallation awkward(kAwkward);
  EXPECT_TRUE(succeeded(run(plain({awkward.command, "cc", "a.c"}, variables_))));
  EXPECT_TRUE(failed(run(plain({awkward.command, "cc", "a.cu"}, variables_)), 1,
                     "nvcc cannot take the path"));
}

TEST_F(Cc, OpenShmemsWrappersAreTheSame) {
  const auto wrapper = [&](const std::string& name, const Words& arguments) {
    return run(plain(Words{sundog_.home + "/bin/" + name} + arguments, variables_)).out;
  };
  EXPECT_EQ(wrapper("oshcc", {"a.c"}), cc({"a.c"}).out);
  EXPECT_EQ(wrapper("oshcc", {"--showme"}), cc({"--show"}).out);
  for (const char* name : {"oshc++", "oshcxx", "oshCC"}) {
    EXPECT_THAT(wrapper(name, {"a.c"}), StartsWith("c++\n"));
  }
}

}  // namespace
}  // namespace sundog::test
