#include "doctor/paste.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "common/gpu_list.h"
#include "common/log_prefix.h"
#include "doctor/text.h"

namespace sundog::tools::doctor {
namespace {

constexpr int kOldestDriver = 100;  // a lower "driver version" is CUDA's, or another device's
constexpr std::size_t kLinesOfSmiHead = 8;
constexpr std::size_t kShortestFact = 8;
constexpr std::size_t kLongestGpuLine = 200;
constexpr std::size_t kMostNamedGpus = 1024;

bool is_bus_id(const std::string& word) {
  return fnmatch("*[0-9a-f]:[0-9a-f][0-9a-f]:[0-9a-f][0-9a-f].[0-9]", word.c_str(), FNM_CASEFOLD) ==
         0;
}

// What follows "label:" on a line, however it is spaced.
std::optional<std::string_view> field(std::string_view line, std::string_view label) {
  const std::optional<std::string_view> rest = after(line, label);
  return rest && rest->starts_with(':') ? std::optional(trimmed(rest->substr(1))) : std::nullopt;
}

// The lines that must be read from their start. Other facts are found anywhere on a line.
std::size_t find_tool_output(std::string_view line) {
  std::size_t start = std::string_view::npos;
  for (const char* text : {"| NVIDIA-SMI", "GPU 0", "GPU models and", "Product Name", "gcc (",
                           "g++ (", "GCC version"}) {
    start = std::min(start, line.find(text));
  }
  if (start == std::string_view::npos) return start;
  // Plain words are prose, as in "it fails with gcc (GCC) 9.3.0", and a name may end in gcc.
  // Nor is another fact a prefix, as where a paste has lost its line ends.
  const std::string_view before = line.substr(0, start);
  const bool is_prose = before.find_first_of("0123456789:|>])#") == std::string_view::npos &&
                        std::ranges::any_of(before, [](char c) { return c >= 'a' && c <= 'z'; });
  const bool is_within_word = before.ends_with('(') || before.ends_with('-');
  return is_prose || is_within_word || contains(lowered(before), "version:")
             ? std::string_view::npos
             : start;
}

class PasteReader {
 public:
  PasteReader(const TextFile& file, Setup& setup) : file_(file), setup_(setup) {}

  void read() {
    for (const std::string_view line : file_.lines()) {
      number_++;
      line_ = trimmed(line);
      if (line_.size() < kShortestFact) continue;
      const std::string lower = lowered(line_);
      read_driver(lower);
      read_compilers(lower);
      read_nccl();
      read_pytorch();
      if (line_.size() <= kLongestGpuLine) read_gpu();
    }
    for (const ListedGpu& gpu : listed_gpus(file_)) {
      number_ = gpu.line;
      add_gpu(gpu.uuid.empty() ? Setup::kReport : Setup::kList,
              joined({gpu.number, gpu.uuid, gpu.name}, " "), gpu.name, gpu.compute_capability);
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
    // A report has nvcc's version under this name.
    const std::optional<Version> reported = value(field(line_, "CUDA runtime version"));
    if (reported && reported->size() > 1) settle("toolkit", setup_.cuda, *reported);

    // A report's "GCC version: (Debian) 12.2.0", but not "GCC version: gcc version 12.2.0", which
    // is what built the driver's module.
    if (lower.starts_with("gcc (") || lower.starts_with("g++ (") ||
        field(line_, "GCC version").value_or("").starts_with('(')) {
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

  // PyTorch's own report names the toolkit, and SGLang's has "PyTorch: 2.8.0+cu129".
  void read_pytorch() {
    std::optional<Version> cuda = value(field(line_, "CUDA used to build PyTorch"));
    const auto tag = Version::leading(after(field(line_, "PyTorch").value_or(""), "+cu"));
    if (tag) cuda = cuda_version_from_code((*tag)[0] / 10 * 1000 + (*tag)[0] % 10 * 10);
    if (cuda && cuda->size() > 1) settle("CUDA of PyTorch", setup_.pytorch_cuda, *cuda);
  }

  void read_gpu() {
    // A row of the table has a cell with the GPU's number, name and mode, and then its bus id.
    const Words cells = split(line_, '|');
    for (std::size_t i = 1; i < cells.size(); i++) {
      const Words gpu = words_of(cells[i - 1]);
      const Words bus = words_of(cells[i]);
      if (gpu.size() < 3 || bus.empty() || !is_bus_id(bus[0])) continue;
      const std::string name = joined({gpu.begin() + 1, gpu.end() - 1}, " ");
      add_gpu(Setup::kTable, bus[0] + name, name);
    }
    if (line_.starts_with("GPU ") && is_bus_id(std::string(line_))) queried_gpu_ = line_;
    if (line_.starts_with("Product Name")) {
      // Only the first under a heading is the GPU's. A virtual GPU's licence has a second.
      const std::string key = queried_gpu_.empty() ? file_.locate(number_) : queried_gpu_;
      add_gpu(Setup::kQuery, key, field(line_, "Product Name").value_or(""));
    }
    if (const auto family = field(line_, "Product Architecture"); family && !queried_gpu_.empty()) {
      add_gpu(Setup::kQuery, queried_gpu_, "", *family);
    }
  }

  // Adds to what is known of the GPU that has this key. What a file states outranks its name.
  void add_gpu(Setup::Form form, const std::string& key, std::string_view name,
               std::string_view architecture = "") {
    auto& list = setup_.gpu_lists[form];
    if (!list.contains(key) && name.empty()) return;
    NamedGpu& gpu =
        list.try_emplace(key, NamedGpu{std::string(name), Architecture::parse(name)}).first->second;
    if (const auto stated = Architecture::parse(architecture)) gpu.architecture = stated;
    if (gpu.architecture) setup_.architectures.insert(*gpu.architecture);
    if (list.size() > kMostNamedGpus) {
      file_.refuse(number_, "there are too many GPUs for one machine; keep only one's output");
    }
    said_anything_ = true;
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
      file_.refuse(number_,
                   fmt::format("the {} is {} here but {} {}; keep only one machine's output", what,
                               version.text(), known->text(),
                               earlier == first_lines_.end()
                                   ? "in an earlier file"
                                   : fmt::format("on line {}", file_.number_of(earlier->second))));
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
  std::string queried_gpu_;      // the heading of `nvidia-smi -q` that these lines are under
  std::map<std::string_view, std::size_t> first_lines_;
  bool said_anything_ = false;
};

}  // namespace

void read_paste(const TextFile& file, Setup& setup) {
  PasteReader(without_prefixes(file, find_tool_output), setup).read();
}

}  // namespace sundog::tools::doctor
