// The CPU target's stand-in for nvcc. It has the host compiler preprocess a .cu file, translates
// the result, and has the host compiler build that.
#include <sys/wait.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "common/home.h"
#include "cpu_target/nvcc/options.h"
#include "cpu_target/nvcc/translator.h"
#include "process/program.h"
#include "sundog/cpu_cuda/handles.h"

namespace sundog::nvcc {
namespace {

namespace fs = std::filesystem;
using tools::append;
using Goal = Options::Goal;
using Language = Options::Language;

constexpr int kMajor = SUNDOG_CUDA_VERSION / 1000;
constexpr int kMinor = SUNDOG_CUDA_VERSION % 1000 / 10;

// A step has failed, and has said why.
struct Stopped {
  int status;
};

class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name = fs::temp_directory_path() / "sundog-nvcc-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) fail_errno("make a temporary folder");
    path_ = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  std::string new_file(std::string_view extension) {
    return path_ / fmt::format("{}{}", files_++, extension);
  }

 private:
  fs::path path_;
  int files_ = 0;
};

bool has_option(const Words& words, std::string_view start) {
  return std::ranges::any_of(words,
                             [&](const std::string& word) { return word.starts_with(start); });
}

class Driver {
 public:
  explicit Driver(Options options) : options_(std::move(options)) {}

  void run() {
    if (options_.goal == Goal::kVersion) return print_version();
    if (options_.is_verbose) print_layout();
    if (options_.goal == Goal::kDeviceLink) return make_empty_object();
    if (options_.goal == Goal::kLink) return link();
    if (options_.sources.empty()) fail(Cause::kArgument, "name a source file to compile");
    if (options_.sources.size() > 1 && !options_.output.empty()) {
      fail(Cause::kArgument, "-o names one file, but there are {} sources",
           options_.sources.size());
    }
    for (const Options::Input& source : options_.sources) {
      if (options_.goal != Goal::kCompile) {
        show(source);
      } else {
        const fs::path named = fs::path(source.file).stem() +=
            options_.stop_flag == "-S" ? ".s" : ".o";
        compile(source, output_or(named));
      }
    }
  }

 private:
  // Build systems look for the end of the first line, and for the release in the second.
  static void print_version() {
    fmt::print(
        "Sundog's CPU target, standing in for nvcc: NVIDIA (R) Cuda compiler driver\n"
        "Interfaces as in release {0}.{1}, V{0}.{1}.0\n",
        kMajor, kMinor);
  }

  // CMake learns from these lines, and from the commands after them, where the toolkit is.
  void print_layout() const {
    fmt::print(stderr,
               "#$ TOP={0}\n#$ PATH={0}/bin\n#$ INCLUDES=\"-I{0}/include\"\n#$ LIBRARIES={1}\n"
               "#$ true -arch compute_90 has no effect\n",
               toolkit_.string(), tools::quote(library_flag()));
  }

  std::string library_flag() const { return fmt::format("-L{}/lib64", toolkit_.string()); }

  std::string output_or(const std::string& otherwise) const {
    return options_.output.empty() ? otherwise : options_.output;
  }

  void run_host_compiler(std::initializer_list<Words> parts) const {
    Words command{options_.host_compiler, "-pthread"};
    for (const Words& part : parts) append(command, part);
    append(command, {SUNDOG_SANITIZER_FLAGS});  // a sanitized library works only in such a program
    if (options_.is_verbose) fmt::print(stderr, "#$ {}\n", tools::quote(command));
    int status = 0;
    check_errno(waitpid(tools::Program(command).spawn([] {}), &status, 0), "wait for the compiler");
    if (status != 0)
      throw Stopped{WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status)};
  }

  Words code_flags(Language language) const {
    Words flags;
    if (language != Language::kC) flags.push_back(options_.standard);
    if (language == Language::kCuda) {
      // nvcc optimises kernels unasked, and lets them alias types. Probes make a large frame hit
      // its stack's guard, and not leap over it.
      if (!has_option(options_.common, "-g")) flags.emplace_back("-O2");
      append(flags, {"-fno-strict-aliasing", "-fstack-clash-protection"});
    }
    append(flags, options_.common);
    return flags;
  }

  // Our headers go first, since the user's flags may name a real toolkit's.
  Words source_flags(const Options::Input& source) const {
    Words flags{fmt::format("-I{}/include", toolkit_.string()), "-D__NVCC__",
                fmt::format("-D__CUDACC_VER_MAJOR__={}", kMajor),
                fmt::format("-D__CUDACC_VER_MINOR__={}", kMinor), "-D__CUDACC_VER_BUILD__=0"};
    if (source.language == Language::kCuda) {
      append(flags, {"-D__CUDACC__", "-D__CUDACC_EXTENDED_LAMBDA__", "-include",
                     toolkit_ / "include/cuda_runtime.h"});
    }
    append(flags, options_.preprocess);
    append(flags, {"-x", source.language == Language::kC ? "c" : "c++", source.file});
    return flags;
  }

  // Left alone, the preprocessor would name these after its own output.
  Words dependency_flags(const std::string& object) const {
    const auto has = [&](const char* option) { return has_option(options_.preprocess, option); };
    Words flags;
    if (!has("-MD") && !has("-MMD")) return flags;
    if (!has("-MT") && !has("-MQ")) append(flags, {"-MQ", object});
    if (!has("-MF")) append(flags, {"-MF", fs::path(object).replace_extension(".d")});
    return flags;
  }

  std::string translation_of(const Options::Input& input, const Words& more_flags) {
    const std::string preprocessed = scratch_.new_file(".ii");
    run_host_compiler(
        {code_flags(input.language), source_flags(input), more_flags, {"-E", "-o", preprocessed}});
    std::ostringstream text;
    text << std::ifstream(preprocessed).rdbuf();
    Source source(std::move(text).str());
    translate(source);
    if (!options_.is_quiet) {
      for (const std::string& line : find_architecture_tests(source))
        fmt::print(stderr, "{}\n", line);
    }
    for (const std::string& line : source.complaints()) fmt::print(stderr, "{}\n", line);
    if (!source.complaints().empty()) throw Stopped{1};
    return source.edited();
  }

  static void write(const std::string& path, const std::string& text) {
    if (!(std::ofstream(path) << text << std::flush)) fail_errno("write " + path);
  }

  void show(const Options::Input& source) {
    if (source.language == Language::kCuda && options_.goal == Goal::kPreprocess) {
      if (!options_.output.empty()) return write(options_.output, translation_of(source, {}));
      return fmt::print("{}", translation_of(source, {}));
    }
    run_host_compiler(
        {code_flags(source.language), source_flags(source), {"-E", "-o", output_or("-")}});
  }

  void compile(const Options::Input& source, const std::string& object) {
    Words input = source_flags(source);
    if (source.language == Language::kCuda) {
      input = {scratch_.new_file(".ii")};
      write(input[0], translation_of(source, dependency_flags(object)));
    }
    run_host_compiler({code_flags(source.language), input, {options_.stop_flag, "-o", object}});
  }

  // The host's linker joins device code too, so nothing is left for this step.
  void make_empty_object() const {
    run_host_compiler({{"-x", "c++", "/dev/null", "-c", "-o", output_or("a_dlink.o")}});
  }

  void link() {
    if (options_.link.empty()) fail(Cause::kArgument, "name a file to compile or link");
    Words inputs = options_.link;
    for (const Options::Input& source : options_.sources) {
      compile(source, inputs[source.place] = scratch_.new_file(".o"));
    }
    run_host_compiler(
        {options_.common,
         {library_flag(), "-Xlinker", "-rpath", "-Xlinker", toolkit_.parent_path() / "lib"},
         inputs,
         {"-Wl,--as-needed", "-lcudart", "-lstdc++", "-lm", "-o", output_or("a.out")}});
  }

  const Options options_;
  const fs::path toolkit_ = tools::this_executable().parent_path().parent_path();
  ScratchFolder scratch_;
};

}  // namespace
}  // namespace sundog::nvcc

int main(int argc, char** argv) {
  using namespace sundog::nvcc;
  return sundog::tools::report_errors([&] {
    try {
      Driver(Options(Words(argv + 1, argv + argc))).run();
      return 0;
    } catch (const Stopped& stopped) {
      return stopped.status;
    }
  });
}
