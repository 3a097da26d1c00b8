// programs/device_api.cu, with Sundog's headers and with each release of NVIDIA's that is at hand.
#include "base/text.h"
#include "cpu_target/cpu_build.h"

namespace sundog::test {
namespace {

namespace fs = std::filesystem;

class NcclDeviceApi : public CpuBuild {
 protected:
  void on_cpu(const fs::path& headers) {
    if (!fs::exists(built("lib/sundog/cpu/include/cuda/std/version"))) GTEST_SKIP() << "no libcu++";
    // The folder may be a toolkit's, whose other headers the CPU target must not see.
    const Outcome outcome = shell(fmt::format(
        R"(rm -rf include; mkdir include; ln -s "{0}"/nccl* include; ln -s "{1}/include/sundog" include
           "{1}/cpu/bin/nvcc" -std=c++17 -DNCCL_GIN_GDAKI_ENABLE=0 -Iinclude "{2}" \
              -L"{1}/lib" -Xlinker -rpath="{1}/lib" -lnccl
           SUNDOG_CPU_DEVICES=3 ./a.out)",
        headers.string(), built("lib/sundog").string(), DEVICE_API_SOURCE));
    EXPECT_EQ(count_of("sundog: kernel", outcome.err), 0) << outcome;
    EXPECT_EQ(outcome.out, "right on 3 ranks\n") << headers << outcome;
  }

  static std::vector<std::string> nvidias_headers() {
    const char* const listed = std::getenv("SUNDOG_TEST_NCCL_HEADERS");
    std::vector<std::string> folders = split(listed != nullptr ? listed : TOOLKIT_HEADERS, ':');
    std::erase_if(folders,
                  [](const fs::path& folder) { return !exists(folder / "nccl_device.h"); });
    return folders;
  }
};

TEST_F(NcclDeviceApi, RunsWithSundogsHeaders) { on_cpu(built("lib/sundog/include")); }

TEST_F(NcclDeviceApi, RunsWithNvidiasHeaders) {
  if (nvidias_headers().empty()) GTEST_SKIP() << "SUNDOG_TEST_NCCL_HEADERS names no folder";
  for (const std::string& headers : nvidias_headers()) on_cpu(headers);
}

}  // namespace
}  // namespace sundog::test
