// Which NCCL and NVSHMEM win, and what they lack.

#include <fmt/core.h>

#include "doctor/patient.h"

namespace sundog::test {
namespace {

namespace fs = std::filesystem;

class Libraries : public Patient {
 protected:
  Libraries() { variables_["CPATH"] = path("headers"); }

  void write_nccl_header(int minor, int patch) const {
    folder_.write(
        "headers/nccl.h",
        fmt::format(
            "#define NCCL_MAJOR 2\n#define NCCL_MINOR {}\n#define NCCL_PATCH {}\n"
            "ncclResult_t  ncclAllReduce(const void* in,\n  void* out);\n/* ncclResult_t "
            "ncclOld(); */\n{}",
            minor, patch,
            minor > 18
                ? "ncclResult_t  ncclCommRegister(int);\nncclResult_t pncclCommRegister(int);\n"
                : ""));
  }

  void install_torch(const std::string& mock) const {
    tool("python3", R"(echo; echo "$MOCK/absent"; echo "$MOCK/site")");
    folder_.write("site/torch/version.py",
                  "__version__ = '2.7.0+cu121'\ncuda: Optional[str] = '12.1'\n");
    place(mock, "site/torch/lib");
    place("new_nccl", "site/nvidia/nccl/lib");
  }

  const std::string old_ = place("old_nccl", "old one");
  const std::string new_ = place("new_nccl", "new one");
};

TEST_F(Libraries, AnOlderNcclComesFirstOnThePath) {
  write_nccl_header(18, 3);
  add_to_library_path(old_);
  tool_printing("ldconfig", "\tlibnccl.so.2 (libc6,x86-64) => " + new_ + "/libnccl.so.2");
  EXPECT_TRUE(is(check("nccl"), "warn",
                 {"wins: 2.18.3+cuda12.0 in " + old_ + "/libnccl.so.2 (LD_LIBRARY_PATH)",
                  "hidden: 2.99.1+cuda13.0 in " + new_, "lacks its ncclCommRegister",
                  "export LD_LIBRARY_PATH='" + new_ + "':"}));
  EXPECT_FALSE(fs::exists(path("loaded")));
}

TEST_F(Libraries, HeaderAndLibraryDiffer) {
  write_nccl_header(99, 1);
  add_to_library_path(old_);
  EXPECT_TRUE(is(check("nccl"), "fail",
                 {"wins: 2.18.3+cuda12.0 in " + old_,
                  "the header is 2.99.1 but the library that wins is 2.18.3, which lacks "
                  "ncclCommRegister\n"}));
  write_nccl_header(17, 1);
  EXPECT_TRUE(is(check("nccl"), "warn", {"the header is 2.17.1 but"}));
}

TEST_F(Libraries, TheNewestWinsAndMatchesItsHeader) {
  write_nccl_header(99, 1);
  add_to_library_path(new_ + ":" + old_);
  EXPECT_TRUE(
      is(check("nccl"), "ok", {"wins: 2.99.1", "hidden: 2.18.3", "off the path: Sundog's 2."}));
  EXPECT_TRUE(is(check("driver-nccl"), "fail", {"535.104.05 is too old for NCCL 2.99.1+cuda13.0"}));

  const std::string preloaded = place("old_nccl", "preloaded") + "/libnccl.so.2";
  variables_["LD_PRELOAD"] = preloaded;
  variables_["ASAN_OPTIONS"] = "verify_asan_link_order=0";
  EXPECT_TRUE(is(check("nccl"), "fail", {"take " + preloaded + " out of LD_PRELOAD"}));
}

TEST_F(Libraries, OneThatHidesItsVersionIsAskedInAChild) {
  write_nccl_header(8, 4);
  add_to_library_path(place("silent_nccl", "silent"));
  EXPECT_THAT(check("nccl").found, testing::StartsWith("wins: an unknown version"));  // it crashed
  variables_["MOCK_NCCL_CODE"] = "2804";
  EXPECT_THAT(check("nccl").found, testing::StartsWith("wins: 2.8.4 in"));
}

TEST_F(Libraries, TheLoaderPassesOverAForeignFileButNotADamagedOne) {
  write_nccl_header(99, 1);
  add_to_library_path(path("odd") + ":" + new_);
  std::string bytes = read_file(old_ + "/libnccl.so.2");
  folder_.write("odd/libnccl.so.2", bytes.substr(0, 2000));
  EXPECT_TRUE(is(check("nccl"), "fail", {"odd/libnccl.so.2 is cut short"}));
  bytes[18] ^= 1;  // the processor
  folder_.write("odd/libnccl.so.2", bytes);
  EXPECT_TRUE(is(check("nccl"), "ok", {"wins: 2.99.1"}));
}

TEST_F(Libraries, NvshmemAgainstItsHeader) {
  add_to_library_path(place("nvshmem", "nvshmem"));
  folder_.write("headers/nvshmem.h", "");
  folder_.write("headers/non_abi/nvshmem_version.h",
                "#define NVSHMEM_VENDOR_MAJOR_VERSION 3\n"
                "#define NVSHMEM_VENDOR_MINOR_VERSION 2\n#define NVSHMEM_VENDOR_PATCH_VERSION 5\n");
  EXPECT_TRUE(
      is(check("nvshmem"), "warn", {"the header is 3.2.5 but the library that wins is 3.0.6"}));
}

TEST_F(Libraries, SundogsOwnAgreeWithTheirHeaders) {
  variables_["CPATH"] = built("lib/sundog/include");
  add_to_library_path(built("lib/sundog/lib").string() + ":" + new_);
  for (const char* id : {"nccl", "nvshmem"})
    EXPECT_TRUE(is(check(id), "ok", {"wins: Sundog's", "header: "}));
}

TEST_F(Libraries, PyTorchsRpathOutranksTheLibraryPath) {
  EXPECT_TRUE(is(check("pytorch"), "skip"));
  install_torch("torch_disable");
  add_to_library_path(old_);
  EXPECT_TRUE(
      is(check("pytorch"), "ok",
         {"PyTorch 2.7.0+cu121", "runs PyTorch's CUDA 12.1",
          "its NCCL is 2.99.1+cuda13.0 in " + path("site/nvidia/nccl/lib/libnccl.so.2 (RPATH)"),
          "has all 2 calls"}));
  tool_printing("nvidia-smi", smi_output("470.57.02", "11.4"));
  EXPECT_TRUE(is(check("pytorch"), "fail", {"use a PyTorch built for CUDA 11.4"}));
}

TEST_F(Libraries, PyTorchsRunpathDoesNot) {
  install_torch("torch_enable");
  add_to_library_path(old_);
  EXPECT_TRUE(is(check("pytorch"), "fail",
                 {"lacks ncclCommRegister", "take " + old_ + " out of LD_LIBRARY_PATH"}));
}

}  // namespace
}  // namespace sundog::test
