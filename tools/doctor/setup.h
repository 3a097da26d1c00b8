#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "common/shell.h"
#include "doctor/version.h"

namespace sundog::tools::doctor {

// A GPU's architecture, as nvcc names it after "sm_".
struct Architecture {
  int sm = 0;
  std::string suffix = {};  // the "a" of 90a

  // From 90, 9.0, 90a, sm_90, compute_90, or the name of a well-known GPU.
  static std::optional<Architecture> parse(std::string_view text);

  std::string name() const { return std::to_string(sm) + suffix; }
  bool operator<(const Architecture& other) const {
    return sm != other.sm ? sm < other.sm : suffix < other.suffix;
  }
};

using Architectures = std::set<Architecture>;

struct Driver {
  std::optional<Version> version;
  std::optional<Version> ceiling;  // the newest CUDA that it says it supports

  enum class Trouble { kNone, kNotLoaded, kMismatch };
  Trouble trouble = Trouble::kNone;
};

// A build of NCCL or NVSHMEM, and the toolkit that it names.
struct Build {
  Version version;
  std::optional<Version> cuda = {};

  // From the start of "2.18.3", "2.18.3+cuda12.0" or "2.18.3-1+cuda12.0".
  static std::optional<Build> leading(std::optional<std::string_view> text);

  std::string text() const { return version.text() + (cuda ? "+cuda" + cuda->text() : ""); }
};

struct NamedGpu {
  std::string name;
  std::optional<Architecture> architecture;
};

// The parts of a machine that must suit each other, as far as they are known.
struct Setup {
  Driver driver;
  std::optional<Version> cuda;
  std::optional<Version> gcc;
  std::optional<Build> nccl;
  std::optional<Version> pytorch_cuda;  // the toolkit that built PyTorch
  Architectures architectures;

  // A file may show a GPU in several forms of output, and in each of them many times. So each form
  // has its own list, by whatever tells GPUs apart in it. The table is last, as it shortens names.
  enum Form { kList, kQuery, kReport, kTable };
  std::map<Form, std::map<std::string, NamedGpu>> gpu_lists;

  // The first of the longest lists.
  std::vector<NamedGpu> gpus() const;
};

}  // namespace sundog::tools::doctor
