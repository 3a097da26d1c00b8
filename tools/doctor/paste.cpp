#include "doctor/paste.h"

#include <fnmatch.h>

#include <map>

#include "base/error.h"
#include "doctor/text.h"

namespace sundog::tools::doctor {
namespace {

constexpr int kOldestDriver = 100;  // a lower "driver version" is CUDA's, or another device's
constexpr std::size_t kLinesOfSmiHead = 8;
constexpr std::size_t kShortestFact = 8;
constexpr std::size_t kLongestGpuLine = 200;
constexpr std::size_t kMostNamedGpus = 1024;

// What follows "label:" on a line, however it is spaced.
std::optional<std::string_view> field(std::string_view line, std::string_view label) {
  const std::optional<std::string_view> rest = after(line, label);
  return rest && rest->starts_with(':') ? std::optional(trimmed(rest->substr(1))) : std::nullopt;
}

class PasteReader {
 public:
  PasteReader(const TextFile& file, Setup& setup) : file_(file), setup_(setup) {}

  void read() {
    for (const std::string_view line : file_.lines()) {
      number_++;
      // Mail and Markdown quote with ">".
      line_ = line.substr(std::min(line.find_first_not_of("> \t"), line.size()));
      if (line_.size() < kShortestFact) continue;
      const std::string lower = lowered(line_);
      read_driver(lower);
      read_compilers(lower);
      read_nccl();
      if (line_.size() <= kLongestGpuLine) read_gpu();
    }
    if (smi_head_ != 0 && !setup_.driver.version) refuse_cut(smi_head_, "the driver's version");
    if (nvcc_banner_ != 0) refuse_cut(nvcc_banner_, "nvcc's \"release\" line");
    if (!said_anything_) {
      fail(Cause::kArgument,
           "{} gives no version of a driver, a toolkit, gcc or NCCL; save the output of "
           "`nvidia-smi` or `nvcc --version` in it",
           file_.name());
    }
  }

 private:
  void read_driver(std::string_view lower) {
    if (contains(lower, "driver/library version mismatch")) note(Driver::Trouble::kMismatch);
    if (contains(lower, "communicate with the nvidia driver")) note(Driver::Trouble::kNotLoaded);
    if (Version::leading(after(line_, "NVIDIA-SMI")) || field(line_, "NVIDIA-SMI version") ||
        contains(line_, "NVSMI LOG")) {
      smi_head_ = number_;
    }
    for (const char* label : {"driver version", "kmd version"}) {
      const std::optional<Version> driver = value(field(lower, label));
      if (driver && (*driver)[0] >= kOldestDriver) settle("driver", setup_.driver.version, *driver);
    }
    if (const auto module = field(line_, "NVRM version")) read_module(*module);

    // Anywhere else, "CUDA version" may as well mean a toolkit.
    if (smi_head_ == 0 || number_ > smi_head_ + kLinesOfSmiHead) return;
    for (const char* label : {"CUDA Version", "CUDA UMD Version"}) {
      if (const std::optional<Version> ceiling = value(field(line_, label))) {
        settle("driver's CUDA", setup_.driver.ceiling, *ceiling);
      }
    }
  }

  // "NVIDIA UNIX Open Kernel Module for x86_64  550.54.14  Release Build ..."
  void read_module(std::string_view text) {
    const Words words = words_of(text.substr(0, kLongestGpuLine));
    for (std::size_t i = 0; i + 1 < words.size(); i++) {
      const std::optional<Version> driver = Version::parse(words[i]);
      if (driver && driver->size() > 1) return settle("driver", setup_.driver.version, *driver);
    }
    refuse_cut(number_, "the driver's version");
  }

  void read_compilers(std::string_view lower) {
    if (contains(lower, "cuda compiler driver")) nvcc_banner_ = number_;
    if (const auto rest = after(lower, "cuda compilation tools")) {
      const std::optional<Version> release = Version::leading(after(*rest, "release"));
      const std::optional<Version> build = Version::leading(after(*rest, " v"));
      if (!release || release->size() < 2) refuse_cut(number_, "the toolkit's version");
      const bool is_whole = build && build->size() > 2 && build == release;
      settle("toolkit", setup_.cuda, is_whole ? *build : *release);
      nvcc_banner_ = 0;
    }
    // Not the "GCC version:" beside a driver's, which is what built the kernel's module.
    if (lower.starts_with("gcc (") || lower.starts_with("g++ (")) {
      if (const auto gcc = value(after(lower, ")"))) settle("gcc", setup_.gcc, *gcc);
    }
  }

  void read_nccl() {
    const std::optional<Build> build = Build::leading(after(line_, "NCCL version"));
    if (!build || build->version.size() != 3) return;
    Build& known = setup_.nccl ? *setup_.nccl : setup_.nccl.emplace(*build);
    std::optional version = known.version;
    settle("NCCL", version, build->version);
    if (build->cuda) settle("NCCL's CUDA", known.cuda, *build->cuda);
  }

  void read_gpu() {
    const std::string line(line_);
    const auto looks_like = [&](const char* form) { return fnmatch(form, line.c_str(), 0) == 0; };
    Words name;
    if (looks_like("|*|*[0-9]:[0-9A-F][0-9A-F]:[0-9A-F][0-9A-F].[0-9] *")) {
      // The first cell of the table has the GPU's number, its name and its mode.
      const Words cell = words_of(split(line, '|')[1]);
      if (cell.size() > 2) name.assign(cell.begin() + 1, cell.end() - 1);
    } else if (looks_like("GPU [0-9]*: * (UUID: *")) {
      name = words_of(*after(line_.substr(0, line_.rfind(" (UUID") + 1), ":"));
    } else if (line.starts_with("Product Name")) {
      name = words_of(field(line_, "Product Name").value_or(""));
    }
    if (name.empty()) return;
    if (setup_.gpus.size() == kMostNamedGpus) {
      file_.refuse(number_, "there are too many GPUs for one machine; keep only one's output");
    }
    said_anything_ = true;
    setup_.gpus.push_back(joined(name, " "));
    if (const auto known = Architecture::parse(setup_.gpus.back())) {
      setup_.architectures.insert(*known);
    }
  }

  // The version that a label has, unless it has a word such as N/A.
  std::optional<Version> value(std::optional<std::string_view> text) const {
    std::optional<Version> version = Version::leading(text);
    // Each line of nvidia-smi's table ends in a bar, so a number at the end may have lost digits.
    if (text && line_.starts_with('|') && text->find_first_not_of("0123456789.") == text->npos) {
      refuse_cut(number_, "the end of the line");
    }
    return version;
  }

  void settle(const char* what, std::optional<Version>& known, const Version& version) {
    if (known && *known != version) {
      const auto earlier = first_lines_.find(what);
      file_.refuse(
          number_,
          fmt::format("the {} is {} here but {} {}; keep only one machine's output", what,
                      version.text(), known->text(),
                      earlier == first_lines_.end() ? "in an earlier file"
                                                    : fmt::format("on line {}", earlier->second)));
    }
    if (!known || version.size() > known->size()) known = version;
    first_lines_.emplace(what, number_);
    said_anything_ = true;
  }

  void note(Driver::Trouble trouble) {
    setup_.driver.trouble = trouble;
    said_anything_ = true;
  }

  [[noreturn]] void refuse_cut(std::size_t line, std::string_view missing) const {
    file_.refuse(line, fmt::format("the output is cut before {}; paste all of it", missing));
  }

  const TextFile& file_;
  Setup& setup_;
  std::string_view line_;
  std::size_t number_ = 0;
  std::size_t smi_head_ = 0;
  std::size_t nvcc_banner_ = 0;  // until its release has come
  std::map<std::string_view, std::size_t> first_lines_;
  bool said_anything_ = false;
};

}  // namespace

void read_paste(const TextFile& file, Setup& setup) { PasteReader(file, setup).read(); }

}  // namespace sundog::tools::doctor
