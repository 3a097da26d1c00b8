// The NVSHMEM_* variables.
#include <gmock/gmock.h>

#include <fstream>

#include "cases.h"

namespace sundog::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kVersion = "NVSHMEM 3.8";
constexpr const char* kNarration = "starting 2 PEs";

std::string messages_with(const Environment& settings) {
  return expect_pass("faults", 2, {"plain"}, settings).err;
}

TEST(NvshmemSettings, SymmetricSizeLimitsTheHeap) {
  for (const char* size :
       {"67108864", "65536k", "64M", "0.0625GiB", ".0625g", "65536kk", "64Mbytes"}) {
    const Outcome outcome =
        expect_pass("faults", 2, {"exhaust_heap"}, {{"NVSHMEM_SYMMETRIC_SIZE", size}});
    EXPECT_TRUE(reported(outcome, "sundog: PE 0: nvshmem_malloc: ", {"NVSHMEM_SYMMETRIC_SIZE"}));
  }
}

TEST(NvshmemSettings, AProgramMaySetTheSizeBeforeInit) {
  expect_pass("faults", 2, {"size_heap_at_run_time"}, {{"NVSHMEM_SYMMETRIC_SIZE", "1M"}});
}

TEST(NvshmemSettings, SundogsOwnSizeWins) {
  const Outcome outcome =
      expect_pass("faults", 2, {"exhaust_heap"},
                  {{"NVSHMEM_SYMMETRIC_SIZE", "1M"}, {"SUNDOG_HEAP_SIZE", "66M"}});
  EXPECT_TRUE(reported(outcome, "sundog: PE 0: nvshmem_malloc: ", {"SUNDOG_HEAP_SIZE"}));
}

TEST(NvshmemSettings, ThoseThatNeedNoActionAreAcceptedQuietly) {
  const std::pair<const char*, std::vector<const char*>> settings[] = {
      {"NVSHMEM_BOOTSTRAP", {"PMI", "MPI", "UID", "plugin"}},
      {"NVSHMEM_BOOTSTRAP_PMI", {"PMI", "PMI-2", "PMIX"}},
      {"NVSHMEM_HEAP_KIND", {"VIDMEM", "SYSMEM"}},
      {"NVSHMEM_DEBUG", {"WARN", "", "0"}},
      {"NVSHMEM_VERSION", {"0"}},
      {"NVSHMEM_INFO", {"false"}},
      {"NVSHMEM_DISABLE_P2P", {"0", "1"}},
      {"NVSHMEM_IB_ENABLE_IBGDA", {"anything"}}};
  for (const auto& [name, values] : settings) {
    for (const char* value : values) EXPECT_EQ(messages_with({{name, value}}), "") << name;
  }
}

TEST(NvshmemSettings, BootstrapByShmemNeedsThatLibrary) {
  expect_refusal("faults", "plain", "nvshmem_init", {"shmem_init"},
                 {{"NVSHMEM_BOOTSTRAP", "SHMEM"}});
}

TEST(NvshmemSettings, ThoseThatPrintDoSoOnceForTheJob) {
  EXPECT_EQ(count_of(kVersion, messages_with({{"NVSHMEM_VERSION", "1"}})), 1);
  EXPECT_EQ(count_of("SUNDOG_HEAP_SIZE=", messages_with({{"NVSHMEM_INFO", "true"}})), 1);
}

TEST(NvshmemSettings, ThoseThatPrintTakeAnyValue) {
  EXPECT_THAT(messages_with({{"NVSHMEM_VERSION", "3.3.9"}}), HasSubstr(kVersion));
  EXPECT_THAT(messages_with({{"NVSHMEM_INFO", "all"}}), HasSubstr("SUNDOG_HEAP_SIZE="));
  EXPECT_THAT(messages_with({{"NVSHMEM_DEBUG", "1"}}), HasSubstr(kNarration));
  EXPECT_THAT(messages_with({{"SUNDOG_VERBOSE", "2"}}), HasSubstr(kNarration));
}

TEST(NvshmemSettings, EachDebugLevelSaysMore) {
  EXPECT_THAT(messages_with({{"NVSHMEM_DEBUG", "VERSION"}}),
              testing::AllOf(HasSubstr(kVersion), Not(HasSubstr(kNarration))));
  for (const char* level : {"INFO", "TRACE"}) {
    EXPECT_THAT(messages_with({{"NVSHMEM_DEBUG", level}}),
                testing::AllOf(HasSubstr(kVersion), HasSubstr(kNarration)));
  }
}

TEST(NvshmemSettings, EachPeCanHaveADebugFile) {
  const TemporaryFolder folder;
  EXPECT_EQ(messages_with(
                {{"NVSHMEM_DEBUG", "INFO"}, {"NVSHMEM_DEBUG_FILE", folder.path() / "log.%h.%p"}}),
            "");
  int files = 0;
  std::string contents;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    const std::filesystem::path& file = entry.path();
    EXPECT_THAT(file.filename().string(), testing::MatchesRegex("log\\.[^%]+\\.[0-9]+"));
    std::ifstream stream(file);
    contents.append(std::istreambuf_iterator<char>(stream), {});
    files++;
  }
  EXPECT_EQ(files, 2);
  EXPECT_THAT(contents, HasSubstr(kNarration));
}

TEST(NvshmemSettings, ADebugFileThatCannotBeWrittenIsNamedAndTheJobGoesOn) {
  const TemporaryFolder folder;
  EXPECT_THAT(messages_with({{"NVSHMEM_DEBUG_FILE", folder.path() / "absent/log"}}),
              HasSubstr("absent/log"));
}

TEST(NvshmemSettings, AMalformedOneIsNamedWithTheFormsAccepted) {
  const std::array<std::string, 3> mistakes[] = {
      {"NVSHMEM_SYMMETRIC_SIZE", "lots", "1.5G"}, {"NVSHMEM_SYMMETRIC_SIZE", "-1", "1.5G"},
      {"NVSHMEM_SYMMETRIC_SIZE", "4Q", "1.5G"},   {"NVSHMEM_SYMMETRIC_SIZE", "1e30", "1.5G"},
      {"NVSHMEM_BOOTSTRAP", "ssh", "mpi"},        {"NVSHMEM_BOOTSTRAP_PMI", "PMI-3", "pmix"},
      {"NVSHMEM_HEAP_KIND", "disk", "sysmem"},    {"NVSHMEM_DISABLE_P2P", "2", "on or off"}};
  for (const auto& [name, value, form] : mistakes) {
    expect_refusal("faults", "plain", "nvshmem_init", {name, '"' + value + '"', form},
                   {{name, value}});
  }
}

}  // namespace
}  // namespace sundog::test
