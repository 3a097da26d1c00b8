// Planned set-ups, and through them the rules.

#include "doctor/patient.h"
#include "doctor/rules.h"
#include "doctor/tables.h"

namespace sundog::test {
namespace {

namespace doctor = tools::doctor;
using Plan = Patient;

TEST_F(Plan, DriverAgainstToolkit) {
  const std::vector<Words> rows = {
      {"535", "11.8", "ok"},         {"535", "12.4", "warn"},       {"535", "13.0", "fail"},
      {"525.60.12", "12.0", "fail"}, {"525.60.13", "12.0", "ok"},   {"525.60.13", "12.1", "warn"},
      {"550.54.13", "12.4", "warn"}, {"550.54.14", "12.4", "ok"},   {"550.120", "12.4.131", "ok"},
      {"450.51.05", "11.0", "ok"},   {"450.51.05", "11.1", "fail"}, {"450.80.02", "11.8", "warn"},
      {"440.32", "10.2", "fail"},    {"440.33.01", "10.2", "ok"},   {"580.1", "13.0", "warn"},
      {"591.86", "13.1", "ok"},      {"575.99", "13.9", "fail"},    {"1000", "12.9", "ok"},
  };
  for (const Words& row : rows) {
    EXPECT_TRUE(is(check("driver-toolkit", {"--driver", row[0], "--cuda", row[1]}), row[2],
                   {row[0], row[1]}));
  }
}

TEST_F(Plan, NamesBothWaysOut) {
  EXPECT_TRUE(is(check("driver-toolkit", {"--driver", "535.104.05", "--cuda", "13.0"}), "fail",
                 {"install driver 580.65.06", "use CUDA 12.2 or earlier"}));
}

TEST_F(Plan, WhatIsNewerThanTheTablesIsUnknown) {
  const Words plan = {"--driver", "700", "--cuda", "15.1", "--gcc", "19", "--arch", "150"};
  for (const char* id : {"driver-toolkit", "toolkit-compiler", "toolkit-arch"}) {
    EXPECT_TRUE(is(check(id, plan), "warn", {"unknown"}));
  }
}

TEST_F(Plan, ToolkitAgainstGcc) {
  const std::vector<Words> rows = {
      {"10.2", "9", "fail"},     {"11.3", "11", "fail"},   {"11.4.0", "11", "fail"},
      {"11.4.48", "11", "fail"}, {"11.4", "11", "warn"},   {"11.4", "10", "ok"},
      {"11.4.1", "11", "ok"},    {"11.4.120", "11", "ok"}, {"12.3", "13.1", "fail"},
      {"12.4", "13.3.0", "ok"},  {"12.9", "15", "fail"},   {"13.2", "15", "ok"},
  };
  for (const Words& row : rows) {
    EXPECT_TRUE(is(check("toolkit-compiler", {"--cuda", row[0], "--gcc", row[1]}), row[2]))
        << row[0];
  }
  EXPECT_TRUE(is(check("toolkit-compiler", {"--cuda", "12.2", "--gcc", "14"}), "fail",
                 {"-ccbin g++-12", "CUDA 12.8 or later"}));
}

TEST_F(Plan, ToolkitAgainstArchitecture) {
  const auto judged = [&](const char* cuda, const char* arch) {
    return check("toolkit-arch", {"--cuda", cuda, "--arch", arch});
  };
  for (const char* spelling : {"90", "9.0", "sm_90", "compute_90", "H100"}) {
    EXPECT_TRUE(is(judged("11.8", spelling), "ok", {"-gencode arch=compute_90,code=sm_90"}));
  }
  EXPECT_TRUE(
      is(judged("12.8", "12.0;80,90a"), "ok",
         {"-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90a,code=sm_90a "
          "-gencode arch=compute_120,code=sm_120 -gencode arch=compute_120,code=compute_120"}));
  EXPECT_TRUE(is(judged("11.7", "90"), "fail", {"use CUDA 11.8 or later"}));
  EXPECT_TRUE(is(judged("13.0", "V100"), "fail", {"use CUDA 12.9"}));
  EXPECT_TRUE(is(judged("12.0", "60"), "warn", {"too old for NVSHMEM", "code=sm_60"}));
}

TEST_F(Plan, AnNcclBuildFollowsTheRuleOfItsToolkit) {
  const auto judged = [&](const char* nccl) {
    return check("driver-nccl", {"--driver", "520.61.05", "--nccl", nccl});
  };
  EXPECT_TRUE(is(judged("2.18.3+cuda11.8"), "ok"));
  EXPECT_TRUE(is(judged("2.18.3-1+cuda12.0"), "fail", {"525.60.13"}));
  EXPECT_TRUE(is(judged("21803"), "skip", {"NCCL 2.18.3 was built for several"}));
  EXPECT_TRUE(is(judged("2804"), "skip", {"NCCL 2.8.4"}));
}

TEST_F(Plan, TakesNothingFromThisMachine) {
  tool("nvidia-smi", R"(touch "$MOCK/asked")");
  EXPECT_TRUE(is(check("driver-toolkit", {"--cuda", "12.4"}), "skip", {"525.60.13", "550.54.14"}));
  EXPECT_FALSE(std::filesystem::exists(path("asked")));
}

TEST_F(Plan, RefusesMalformedOptions) {
  const std::vector<Words> rows = {
      {"--driver", "12.4"}, {"--driver", "535."}, {"--driver", "99999999999"},
      {"--cuda", "12"},     {"--cuda", "535.54"}, {"--gcc", "new"},
      {"--arch", "9"},      {"--arch", "90x"},    {"--nccl", "2.18+cuda"},
      {"--only", "nickel"}, {"--timeout", "0"}};
  for (const Words& row : rows) EXPECT_TRUE(failed(run(doctor(row)), 2, row[0]));
  EXPECT_TRUE(failed(run(doctor({"--cuda", "12.4", "--only", "job"})), 2, "no check of a planned"));
}

TEST(Rules, ANewerDriverIsNeverWorse) {
  for (const doctor::Release& toolkit : doctor::kReleases) {
    doctor::Status before = doctor::Status::kFail;
    for (const doctor::Release& other : doctor::kReleases) {
      const doctor::Status status =
          doctor::judge_driver_toolkit({other.paired_driver, {}}, toolkit.cuda).status;
      EXPECT_LE(status, before);
      EXPECT_EQ(status == doctor::Status::kOk, &other >= &toolkit)
          << other.paired_driver << " " << toolkit.cuda;
      before = status;
    }
  }
}

}  // namespace
}  // namespace sundog::test
