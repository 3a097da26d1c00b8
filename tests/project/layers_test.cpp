// The rules of the architecture that a compiler does not enforce.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "support/process.h"

namespace sundog::test {
namespace {

namespace fs = std::filesystem;
using Lines = std::vector<std::string>;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// A folder includes only itself and the rows above it: never another folder of its own row.
const std::vector<Lines> kLayers = {
    {"include/sundog/version.h"},
    {"cpu_target/runtime/include/"},  // in place of a toolkit's headers
    {"include/sundog/arch/"},
    {"include/sundog/rma/"},
    {"include/sundog/coll/", "include/sundog/halo/"},
    {"include/sundog/shmem/"},
    {"include/sundog/check/"},
    {"include/sundog/device/"},
    {"src/base/"},
    {"src/bootstrap/", "src/topo/", "src/symbols/"},
    {"src/net/"},
    {"src/monitor/"},
    {"src/core/"},
    {"src/host/", "src/cuda/"},
    {"src/shmem/"},
    {"src/halo/"},
    {"api/nvshmem/", "api/shmem/", "api/nccl/", "api/preload/", "api/virtual_gpus/"},
    {"check/", "cpu_target/runtime/"},
    {"tools/"},
    {"cpu_target/nvcc/"},
};

// Inline assembly that has operands or is volatile (unlike .incbin), SIMD, and fences.
constexpr const char* kMachineCode =
    "\\basm(__)? *(volatile|__volatile__|\\(.*\" *:)|__asm__|intrin\\.h|arm_neon\\.h|\\b_mm[0-9]*_|"
    "__builtin_ia32|vector_size|atomic_thread_fence|__threadfence|__sync_synchronize";

// Besides the arch layer: what stands in for CUDA's own intrinsics, what rewrites inline PTX,
// and what stands in for the compiler's hooks under --check.
bool may_have_machine_code(const std::string& file) {
  return file.starts_with("include/sundog/arch/") ||
         file.starts_with("cpu_target/runtime/include/") || file.starts_with("cpu_target/nvcc/") ||
         file == "include/sundog/check/prelude.h" || file == "check/hooks/atomics.cpp";
}

struct Layer {
  std::size_t row;
  std::string folder;
};

std::optional<Layer> layer_of(const std::string& file) {
  for (std::size_t row = 0; row < kLayers.size(); row++) {
    for (const std::string& folder : kLayers[row]) {
      if (file.starts_with(folder)) return Layer{row, folder};
    }
  }
  return std::nullopt;
}

class SourceTree {
 public:
  explicit SourceTree(fs::path root) : root_(std::move(root)) {
    const auto is_code = ContainsRegex("\\.(h|c|cpp|cu|cuh|inc|def)$");
    for (const char* top : {"api", "check", "cpu_target", "include", "src", "tools"}) {
      if (!fs::exists(root_ / top)) continue;
      for (const fs::path& file : fs::recursive_directory_iterator(root_ / top)) {
        if (testing::Value(file.string(), is_code))
          files_.push_back(file.lexically_relative(root_));
      }
    }
  }

  std::size_t size() const { return files_.size(); }

  Lines violations() const {
    const testing::Matcher<const std::string&> is_machine_code = ContainsRegex(kMachineCode);
    Lines found;
    for (const std::string& file : files_) {
      const std::optional<Layer> layer = layer_of(file);
      if (!layer) {
        found.push_back(file + " is in no layer");
        continue;
      }
      std::ifstream stream(root_ / file);
      for (std::string line; std::getline(stream, line);) {
        line = line.substr(0, line.find("//"));
        if (!may_have_machine_code(file) && is_machine_code.Matches(line)) {
          found.push_back(std::string(file).append(" has machine code: ").append(line));
        }
        if (line.starts_with("#include") && !may_include(file, *layer, line)) {
          found.push_back(std::string(file).append(" may not ").append(line));
        }
      }
    }
    return found;
  }

 private:
  // A name that several files end in is allowed if any of them is. One that none does is a
  // library's.
  bool may_include(const fs::path& file, const Layer& layer, const std::string& line) const {
    const std::size_t open = line.find_first_of("<\"");
    std::string name = line.substr(open + 1, line.find_last_of(">\"") - open - 1);
    if (name.starts_with("..")) name = (file.parent_path() / name).lexically_normal();
    // Angle brackets reach only installed headers, so <mpi.h> is not src/bootstrap/mpi.h.
    const std::string suffix = (line[open] == '<' ? "/include/" : "/") + name;
    bool is_ours = false;
    for (const std::string& candidate : files_) {
      if (!("/" + candidate).ends_with(suffix)) continue;
      is_ours = true;
      const std::optional<Layer> other = layer_of(candidate);
      if (other && (other->row < layer.row || other->folder == layer.folder)) return true;
    }
    return !is_ours;
  }

  fs::path root_;
  Lines files_;
};

TEST(Layers, HoldInThisSourceTree) {
  if (!fs::exists(SOURCE_ROOT)) GTEST_SKIP() << "the sources are not on this machine";
  const SourceTree tree(SOURCE_ROOT);
  ASSERT_GT(tree.size(), 0);
  EXPECT_THAT(tree.violations(), IsEmpty());
}

// What the check says of a tree in which `file` holds `text`.
Lines verdict_on(const char* file, const char* text) {
  const TemporaryFolder folder;
  for (const char* header : {"src/core/world.h", "src/cuda/gpu.h", "api/nccl/include/nccl.h"}) {
    folder.write(header, "");
  }
  folder.write(file, text);
  return SourceTree(folder.path()).violations();
}

TEST(Layers, CheckCatchesEachKindOfBreach) {
  const auto forbidden = ElementsAre(HasSubstr("may not"));
  EXPECT_THAT(verdict_on("src/base/a.cpp", "#include \"core/world.h\""), forbidden);
  EXPECT_THAT(verdict_on("src/monitor/a.cpp", "#include \"core/world.h\""), forbidden);
  EXPECT_THAT(verdict_on("src/net/a.cpp", "#include \"core/world.h\""), forbidden);
  EXPECT_THAT(verdict_on("src/host/a.cpp", "#include \"../cuda/gpu.h\""), forbidden);
  EXPECT_THAT(verdict_on("api/shmem/a.cpp", "#include <nccl.h>"), forbidden);
  EXPECT_THAT(verdict_on("src/other/a.cpp", ""), ElementsAre(HasSubstr("no layer")));
  for (const char* code :
       {"asm volatile(\"membar.gl;\");", "_mm256_add_ps(a, b)", "__threadfence();"}) {
    EXPECT_THAT(verdict_on("src/cuda/a.cu", code), ElementsAre(HasSubstr("machine code")));
    EXPECT_THAT(verdict_on("include/sundog/arch/a.h", code), IsEmpty());
  }
  EXPECT_THAT(verdict_on("src/host/a.cpp", "#include \"core/world.h\""), IsEmpty());
}

}  // namespace
}  // namespace sundog::test
