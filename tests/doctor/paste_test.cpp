// Pasted output, and the readers of what else a machine may hold.

#include "doctor/paste.h"

#include <random>

#include "base/error.h"
#include "doctor/elf_file.h"
#include "doctor/logged.h"
#include "doctor/patient.h"
#include "doctor/rules.h"

namespace sundog::test {
namespace {

namespace doctor = tools::doctor;
using testing::ElementsAre;
using testing::HasSubstr;
using Paste = Patient;

doctor::Setup setup_in(const std::string& text) {
  doctor::Setup setup;
  doctor::read_paste(tools::TextFile("f", text), setup);
  return setup;
}

// The driver, its ceiling, the toolkit, gcc and NCCL; or else the refusal.
std::string facts_in(const std::string& text) {
  try {
    const doctor::Setup setup = setup_in(text);
    std::string facts;
    for (const auto& version :
         {setup.driver.version, setup.driver.ceiling, setup.cuda, setup.gcc}) {
      facts += (version ? version->text() : "-") + " ";
    }
    return facts + (setup.nccl ? setup.nccl->text() : "-");
  } catch (const Error& error) {
    return error.what();
  }
}

Words gpus_in(const std::string& text) {
  return doctor::judge_named_gpus(setup_in(text).gpus()).found;
}

const std::string kWholeReport =
    "It fails with CUDA version: 11.8, I think.\n```\n$ nvidia-smi\n" +
    smi_output("550.90.07", "12.4") + "```\n> " + nvcc_output("12.1", "105") +
    "g++ (Debian 12.2.0-14) 12.2.0\nhost:7:7 [0] NCCL INFO NCCL version 2.21.5+cuda12.4\n";

TEST_F(Paste, AWholeReportGivesEveryFact) {
  EXPECT_EQ(facts_in(kWholeReport), "550.90.07 12.4 12.1.105 12.2.0 2.21.5+cuda12.4");
  EXPECT_THAT(gpus_in(kWholeReport), ElementsAre("1 x NVIDIA A100-SXM4-80GB, sm_80"));
}

TEST_F(Paste, EachFormOfTheDriver) {
  EXPECT_EQ(facts_in("| NVIDIA-SMI 615.10   KMD Version: 615.10   CUDA UMD Version: 13.4 |"),
            "615.10 13.4 - - -");
  EXPECT_EQ(facts_in("| NVIDIA-SMI 470.57.02 Driver Version: 470.57.02 CUDA Version: N/A |"),
            "470.57.02 - - - -");
  EXPECT_EQ(facts_in("====NVSMI LOG====\n\nDriver Version\t: 525.85.12\nCUDA Version   : 12.0\n"),
            "525.85.12 12.0 - - -");
  EXPECT_EQ(
      facts_in("NVIDIA-SMI version : 560.35.03\nDRIVER version : 560.35.03\nCUDA Version : 12.6"),
      "560.35.03 12.6 - - -");
  EXPECT_EQ(
      facts_in("NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  570.86.15  Release Build\n"
               "GCC version:  gcc version 13.3.0 (Ubuntu 13.3.0-6)\n"),
      "570.86.15 - - - -");
}

const std::string kPytorchReport = R"(CUDA used to build PyTorch: 12.6
GCC version: (GCC) 11.5.0 20240719 (Red Hat 11.5.0-5)
Python version: 3.11.9 (main) [GCC 13.1.0] (64-bit runtime)
CUDA runtime version: 12.4.131
GPU models and configuration:
GPU 0: A100-PCIE-40GB
  MIG 1g.5gb     Device  0:
GPU 1: Tesla T4

Nvidia driver version: 550.90.07
)";
const std::string kVllmReport = R"(GCC version                  : (Debian 12.2.0-14) 12.2.0
CUDA used to build PyTorch   : 13.0
CUDA runtime version         : Could not collect
GPU models and configuration : GPU 0: NVIDIA L40S
Nvidia driver version        : 535.104.05
)";
const std::string kSglangReport = R"(CUDA available: True
GPU 0,2: NVIDIA Z9
GPU 1: NVIDIA H20
GPU 0,2 Compute Capability: 12.1
GPU 1 Compute Capability: 9.0
NVCC: Cuda compilation tools, release 12.8, V12.8.93
CUDA Driver Version: 575.57.08
PyTorch: 2.7.1+cu118
)";

TEST_F(Paste, EnvironmentReports) {
  EXPECT_EQ(facts_in(kPytorchReport), "550.90.07 - 12.4.131 11.5.0 -");
  EXPECT_THAT(gpus_in(kPytorchReport),
              ElementsAre("1 x A100-PCIE-40GB, sm_80", "1 x Tesla T4, sm_75"));
  EXPECT_EQ(facts_in(kVllmReport), "535.104.05 - - 12.2.0 -");
  EXPECT_THAT(gpus_in(kVllmReport), ElementsAre("1 x NVIDIA L40S, sm_89"));
  EXPECT_TRUE(is(check("pytorch", {"--from", folder_.write("vllm", kVllmReport)}), "fail",
                 {"PyTorch's CUDA 13.0", "use a PyTorch built for CUDA 12.2"}));
  EXPECT_EQ(facts_in(kSglangReport), "575.57.08 - 12.8.93 - -");
  EXPECT_THAT(gpus_in(kSglangReport),
              ElementsAre("1 x NVIDIA H20, sm_90", "2 x NVIDIA Z9, sm_121"));
  const std::string sglang = folder_.write("sglang", kSglangReport);
  EXPECT_TRUE(is(check("toolkit-arch", {"--from", sglang}), "fail", {"sm_121"}));
  EXPECT_TRUE(is(check("pytorch", {"--from", sglang}), "ok", {"CUDA 11.8"}));
}

const std::string kTwoGpuTable =
    "|   0  NVIDIA Z9 Long...  On  | 0000000A:01:00.0 Off | N/A |\n"
    "|   1  NVIDIA Z9 Long...  On  | 0000000B:01:00.0 Off | N/A |\n";
const std::string kTwoGpuQuery =
    "GPU 0000000A:01:00.0\n  Product Name : NVIDIA Z9 Longer\n  Product Architecture : Hopper\n"
    "  vGPU Software Licensed Product\n    Product Name : NVIDIA Virtual Applications\n"
    "GPU 0000000B:01:00.0\n  Product Name : NVIDIA Z9 Longer\n  Product Architecture : Hopper\n";

TEST_F(Paste, EachGpuCountsOnce) {
  const std::string list = "GPU 0: Z9 Longer (UUID: GPU-a)\nGPU 1: Z9 Longer (UUID: GPU-b)\n";
  EXPECT_THAT(gpus_in(kTwoGpuTable + kTwoGpuTable),
              ElementsAre(testing::StartsWith("2 x NVIDIA Z9 Long..., of unknown architecture")));
  EXPECT_THAT(gpus_in(kTwoGpuTable + kTwoGpuQuery + kTwoGpuQuery),
              ElementsAre("2 x NVIDIA Z9 Longer, sm_90"));
  EXPECT_THAT(gpus_in(list + kTwoGpuTable + list + "GPU 2: out of memory\n"),
              ElementsAre(testing::StartsWith("2 x Z9 Longer,")));
  const std::string table = folder_.write("table", kTwoGpuTable);
  EXPECT_TRUE(is(check("gpus", {"--from", table, "--from", table}), "ok", {"2 x "}));
}

TEST_F(Paste, ALogsPrefixesChangeNothing) {
  for (const std::string& text :
       {kWholeReport, kPytorchReport, kVllmReport, kSglangReport, kTwoGpuQuery}) {
    for (const std::string& prefix : kLogPrefixes) {
      const std::string log = logged(text, prefix, {9, 10});
      EXPECT_EQ(facts_in(log), facts_in(text)) << log;
      EXPECT_EQ(gpus_in(log), gpus_in(text)) << log;
    }
  }
  EXPECT_EQ(gpus_in(logged(kSglangReport, "INFO ")), gpus_in(kSglangReport));
  EXPECT_THAT(facts_in("0: g++ (GCC) 12.1.0\n1: g++ (GCC) 13.1.0\n0: done\n"),
              HasSubstr("line 2: the gcc is 13.1.0 here but 12.1.0 on line 1"));
}

TEST_F(Paste, ProseIsNoPrefix) {
  EXPECT_EQ(facts_in("It worked with gcc (GCC) 9.3.0\nLinux version 6.1 (gcc (GCC) 8.5.0)\n"
                     "Driver Version: 550.90.07, and GPU 0 is idle\n"),
            "550.90.07 - - - -");
}

TEST_F(Paste, TheCeilingIsNoToolkitButVouchesForOne) {
  const std::string smi = folder_.write("smi", smi_output("615.10", "13.4"));
  EXPECT_TRUE(is(check("driver-toolkit", {"--from", smi}), "skip", {"no CUDA toolkit"}));
  EXPECT_TRUE(is(check("driver-toolkit", {"--from", smi, "--cuda", "13.4"}), "ok"));
  EXPECT_TRUE(is(check("driver-toolkit", {"--from", smi, "--cuda", "13.5"}), "warn"));
  EXPECT_TRUE(
      is(check("driver-toolkit", {"--from", smi, "--cuda", "13.0", "--driver", "535"}), "fail"));
}

TEST_F(Paste, FilesAndInputAddUp) {
  Command command =
      doctor({"--json", "--from", folder_.write("nvcc", nvcc_output("13.0", "48")), "--from", "-"});
  command.input = smi_output("535.104.05", "12.2");
  auto checks = diagnoses_in(run(command));
  EXPECT_TRUE(is(checks["driver-toolkit"], "fail"));
  EXPECT_TRUE(is(checks["toolkit-arch"], "ok", {"code=sm_80"}));
}

TEST_F(Paste, RefusesWhatItWouldHaveToGuess) {
  EXPECT_THAT(facts_in(smi_output("535.1", "12.2") + smi_output("550.2", "12.4")),
              HasSubstr("line 11: the driver is 550.2 here but 535.1 on line 3"));
  EXPECT_THAT(facts_in("\n| NVIDIA-SMI 550.90.07  Driver Version: 550.9"),
              HasSubstr("line 2: the output is cut"));
  EXPECT_THAT(facts_in("nvcc: NVIDIA (R) Cuda compiler driver\n"),
              HasSubstr("line 1: the output is cut"));
  std::string farm;
  for (int i = 0; i < 2000; i++) farm += fmt::format("GPU {}: Tesla T4 (UUID: GPU-1)\n", i);
  EXPECT_THAT(facts_in(farm), HasSubstr("line 1025: there are too many GPUs"));
  EXPECT_THAT(facts_in("CUDA Version: 12.4\n"), HasSubstr("gives no version"));
  EXPECT_TRUE(failed(run(doctor({"--from", path("absent")})), 2, "No such file"));
}

// A cut inside nvcc's build number cannot be told from a file with no final newline.
TEST_F(Paste, NoCutGivesAWrongDriverOrRelease) {
  for (const std::string& whole : {smi_output("550.90.07", "12.4"), nvcc_output("12.1", "105")}) {
    for (std::size_t length = 0; length < whole.size(); length++) {
      EXPECT_THAT(facts_in(whole.substr(0, length)),
                  testing::MatchesRegex("f.*|550.90.07 (12.4|-) - - -|- - 12.1(.10?5?)? - -"))
          << length;
    }
  }
}

TEST_F(Paste, ANameStaysText) {
  const std::string file = folder_.write("smi", "GPU 0: a\"\x1b\\{}%s (UUID: x)\n");
  EXPECT_TRUE(is(check("gpus", {"--from", file}), "ok", {"a\"\x1b\\{}%s"}));
  EXPECT_THAT(run(doctor({"--from", file})).out, HasSubstr(R"(a"\x1b\{}%s)"));
}

TEST_F(Paste, MutantsAreJudgedOrRefused) {
  std::mt19937 random(2);
  int judged = 0;
  for (int round = 0; round < 1000; round++) {
    std::string text = kWholeReport;
    for (int edit = 0; edit < 6; edit++) {
      const std::string piece = text.substr(random() % text.size(), random() % 20);
      text.replace(random() % text.size(), random() % 20,
                   edit == 0 ? std::string(1, static_cast<char>(random())) : piece);
    }
    try {
      const doctor::Setup setup = setup_in(text);
      for (const doctor::Finding& finding :
           {doctor::judge_driver_toolkit(setup.driver, setup.cuda),
            doctor::judge_driver_nccl(setup.driver, setup.nccl),
            doctor::judge_compiler(setup.cuda, setup.gcc),
            doctor::judge_architectures(setup.cuda, setup.architectures)}) {
        ASSERT_EQ(finding.fix.empty(), finding.status < doctor::Status::kWarn) << text;
      }
      judged++;
    } catch (const Error& error) {
      ASSERT_THAT(error.what(), testing::StartsWith("f")) << text;
    }
  }
  EXPECT_GT(judged, 100);
}

TEST_F(Paste, MutantsOfALibraryGiveOnlyWhatWasAskedFor) {
  const std::string whole = read_file(built("tests/doctor_mocks/old_nccl/libnccl.so.2"));
  std::mt19937 random(3);
  int intact = 0;
  for (int round = 0; round < 300; round++) {
    std::string bytes = whole;
    // The headers and tables are at the two ends.
    for (int edit = 0; edit < 20; edit++) {
      bytes[edit % 2 == 0 ? random() % 2048 : bytes.size() - 1 - random() % 2048] =
          static_cast<char>(random());
    }
    if (round % 10 == 0) bytes.resize(random() % bytes.size());
    const auto elf = doctor::ElfFile::read(folder_.write("mutant", bytes), "nccl", "NCCL version");
    ASSERT_THAT(elf.exports, testing::Each(testing::StartsWith("nccl")));
    intact += elf.exports == Words{"ncclAllReduce", "ncclGetVersion"} ? 1 : 0;
  }
  EXPECT_GT(intact, 0);
}

}  // namespace
}  // namespace sundog::test
