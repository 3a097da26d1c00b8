#include "cpu_target/nvcc/options.h"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>

#include "base/error.h"

namespace sundog::nvcc {
namespace {

namespace fs = std::filesystem;
using Goal = Options::Goal;
using Language = Options::Language;

// nvcc takes most of its options with one dash or two, so these lists have none.
constexpr std::string_view kGpuOnlyValues =
    "code gpu-code Xptxas Xarchive archive-options Xcicc compress-mode time diag-warn diag-error "
    "ptxas-options Xnvlink nvlink-options Xcudafe Xfatbin maxrregcount t threads cudart cudadevrt "
    "ftz prec-div prec-sqrt fmad diag-suppress keep-dir split-compile dopt";
constexpr std::string_view kGpuOnlySwitches =
    "lineinfo generate-line-info extended-lambda expt-extended-lambda expt-relaxed-constexpr dlto "
    "use_fast_math forward-unknown-to-host-compiler forward-unknown-to-host-linker keep restrict "
    "Wno-deprecated-gpu-targets res-usage resource-usage src-in-ptx allow-unsupported-compiler "
    "display-error-number extra-device-vectorization source-in-ptx save-temps";
constexpr std::string_view kOwnWarnings =
    "all-warnings cross-execution-space-call reorder default-stream-launch "
    "ext-lambda-captures-this deprecated-declarations";
constexpr std::string_view kImpossibleGoals = "ptx cubin fatbin optix-ir run";

// The host compiler's options whose value is the next word.
constexpr std::string_view kPreprocessorValues =
    "D U I include imacros isystem iquote idirafter MT MQ Xpreprocessor";
constexpr std::string_view kLinkerValues = "L T u z";
constexpr std::string_view kOtherValues = "B param sysroot target Xassembler Xclang";

bool is_among(std::string_view word, std::string_view list) {
  const Words words = split(list, ' ');
  return std::ranges::find(words, word) != words.end();
}

// nvcc splits a value for another program at commas, and a shell then reads the pieces.
Words shell_words(std::string_view text, std::string_view separators) {
  Words words(1);
  char quote = '\0';
  for (std::size_t at = 0; at < text.size(); at++) {
    const char c = text[at];
    if (c == '\\' && quote != '\'' && at + 1 < text.size()) {
      words.back() += text[++at];
    } else if (quote == '\0' ? c == '"' || c == '\'' : c == quote) {
      quote = quote == '\0' ? c : '\0';
    } else if (quote == '\0' && separators.find(c) != std::string_view::npos) {
      words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  std::erase(words, "");
  return words;
}

class Parser {
 public:
  Parser(Options& options, const Words& arguments)
      : options_(options), rest_(arguments.begin(), arguments.end()) {}

  void run() {
    while (!rest_.empty()) {
      word_ = take();
      if (!word_.starts_with('-')) {
        read_input();
        continue;
      }
      const std::size_t dashes = word_.starts_with("--") ? 2 : 1;
      name_ = word_.substr(dashes, word_.find('=') - dashes);
      if (!read_goal() && !read_nvcc_option()) read_host_option();
    }
  }

 private:
  std::string take() {
    if (rest_.empty()) fail(Cause::kArgument, "{} needs a value", word_);
    std::string word = std::move(rest_.front());
    rest_.pop_front();
    return word;
  }

  bool is(std::string_view names) const { return is_among(name_, names); }
  bool has_joined_value() const { return word_.find('=') != std::string::npos; }
  std::string value() { return has_joined_value() ? word_.substr(word_.find('=') + 1) : take(); }
  void read_next(const Words& words) { rest_.insert(rest_.begin(), words.begin(), words.end()); }

  void read_input() {
    const std::string extension = fs::path(word_).extension();
    std::optional<Language> language = named_language_;
    if (!language && extension == ".cu") language = Language::kCuda;
    if (!language && is_among(extension, ".cpp .cc .cxx .c++ .C")) language = Language::kCxx;
    if (!language && extension == ".c") language = Language::kC;
    if (language && !is_among(extension, ".o .a .so")) {
      options_.sources.push_back({word_, *language, options_.inputs.size()});
    }
    options_.inputs.push_back(word_);
  }

  bool read_goal() {
    std::optional<Goal> goal;
    if (is("V version")) goal = Goal::kVersion;
    if (is("M MM")) goal = Goal::kDependencies;
    if (is("E preprocess")) goal = Goal::kPreprocess;
    if (is("c compile dc device-c dw device-w S fsyntax-only")) goal = Goal::kCompile;
    if (is("cuda")) goal = Goal::kHostCode;
    if (is("lib")) goal = Goal::kArchive;
    options_.is_relocatable |= is("dc device-c");
    if (is("dlink device-link")) goal = Goal::kDeviceLink;
    if (is(kImpossibleGoals)) {
      fail(Cause::kUsage, "the CPU target cannot do {}; it makes objects, libraries and programs",
           word_);
    }
    if (!goal) return false;
    if (is("M MM")) options_.preprocess.push_back(word_);
    if (is("S fsyntax-only")) options_.stop_flag = word_;
    options_.goal = std::min(options_.goal, *goal);
    return true;
  }

  bool read_nvcc_option() {
    if (is(kGpuOnlyValues)) {
      value();
    } else if (is("arch gpu-architecture gencode generate-code")) {
      const std::string name = value();
      options_.architectures.push_back(std::atoi(&name[std::min(name.find('_') + 1, name.size())]));
    } else if (is("rdc relocatable-device-code")) {
      options_.is_relocatable = value() == "true";
    } else if (is("MF dependency-output")) {
      options_.rule_file = value();
    } else if (word_.starts_with("-MF")) {
      options_.rule_file = word_.substr(3);
    } else if (is("l library") || (word_.starts_with("-l") && !is(kGpuOnlySwitches))) {
      add_each(is("l library") ? value() : word_.substr(2), "-l", options_.libraries);
    } else if (is("include-path")) {
      add_each(value(), "-I", options_.preprocess);
    } else if (is("library-path")) {
      add_each(value(), "-L", options_.inputs);
    } else if (is("define-macro")) {
      add_each(value(), "-D", options_.preprocess);
    } else if (is("o output-file")) {
      options_.output = value();
    } else if (is("ccbin compiler-bindir")) {
      const fs::path path = value();
      options_.host_compiler =
          path.has_parent_path() && fs::is_directory(path) ? path / "g++" : path;
    } else if (is("Xcompiler compiler-options")) {
      read_next(shell_words(value(), ", "));
    } else if (is("Xlinker linker-options")) {
      for (const std::string& word : shell_words(value(), ", "))
        tools::append(options_.inputs, {"-Xlinker", word});
    } else if (is("optf options-file")) {
      read_next(read_options_file(value()));
    } else if (is("x")) {
      name_language(value());
    } else if (is("std")) {
      name_standard(value());
    } else if (is("G device-debug")) {
      options_.common.emplace_back("-g");
    } else if (is("v verbose")) {
      options_.is_verbose = true;
    } else if (is("pre-include")) {
      tools::append(options_.preprocess, {"-include", value()});
    } else if (is("default-stream")) {
      if (value() == "per-thread") {
        fail(Cause::kUsage,
             "the CPU target has no {} per-thread; pass cudaStreamPerThread to the calls", word_);
      }
    } else if (is("Werror") && names_own_warnings()) {
      if (value() == "all-warnings") options_.common.emplace_back("-Werror");
    } else {
      return is(kGpuOnlySwitches);
    }
    return true;
  }

  static void add_each(const std::string& list, const std::string& option, Words& words) {
    for (const std::string& item : split(list, ',')) words.push_back(option + item);
  }

  // Otherwise it is the host compiler's -Werror.
  bool names_own_warnings() {
    if (!has_joined_value() && rest_.empty()) return false;
    const std::string kinds = has_joined_value() ? value() : rest_.front();
    return is_among(kinds.substr(0, kinds.find(',')), kOwnWarnings);
  }

  Words read_options_file(const std::string& path) {
    constexpr int kMostFiles = 1000;
    std::ifstream file(path);
    if (!file) fail(Cause::kArgument, "cannot read the options in {}", path);
    if (++files_read_ > kMostFiles)
      fail(Cause::kArgument, "the options in {} name that file", path);
    std::ostringstream text;
    text << file.rdbuf();
    return shell_words(text.str(), " \t\r\n");
  }

  void name_language(const std::string& name) {
    if (!is_among(name, "cu c++ c none"))
      fail(Cause::kArgument, "-x takes cu, c++ or c, not {}", name);
    named_language_ = name == "cu" ? Language::kCuda : name == "c" ? Language::kC : Language::kCxx;
    if (name == "none") named_language_.reset();
  }

  // The CPU target's headers need C++11. A standard of C is not for the C++ compiler.
  void name_standard(const std::string& name) {
    if (name.find("++") == std::string::npos) return;
    options_.standard = "-std=" + (name.ends_with("98") || name.ends_with("03") ? "gnu++11" : name);
  }

  void read_host_option() {
    Words words{word_};
    if (is(kPreprocessorValues) || is(kLinkerValues) || is(kOtherValues)) {
      if (!has_joined_value()) words.push_back(take());
      if (has_joined_value() && is("isystem")) words = {"-isystem", value()};
    }
    const auto starts = [&](std::string_view letters) {
      return letters.find(word_[1]) != letters.npos;
    };
    if (is(kPreprocessorValues) || starts("DUIM")) return tools::append(options_.preprocess, words);
    const bool links =
        is(kLinkerValues) || starts("L") || word_.starts_with("-Wl,") || is("shared rdynamic");
    tools::append(links ? options_.inputs : options_.common, words);
  }

  Options& options_;
  std::deque<std::string> rest_;
  std::string word_;
  std::string name_;
  std::optional<Language> named_language_;
  int files_read_ = 0;
};

}  // namespace

Options::Options(const Words& arguments) { Parser(*this, arguments).run(); }

int Options::architecture() const {
  constexpr int kOfDevice = 90;
  int latest = 0;
  for (const int named : architectures) latest = std::max(latest, named <= kOfDevice ? named : 0);
  return 10 * (latest != 0 ? latest : kOfDevice);
}

}  // namespace sundog::nvcc
