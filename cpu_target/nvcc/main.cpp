// The CPU target's stand-in for nvcc: what it does for each goal of its command line.
#include "cpu_target/nvcc/passes.h"
#include "process/program.h"

namespace sundog::nvcc {
namespace {

namespace fs = std::filesystem;
using Goal = Options::Goal;
using Language = Options::Language;

class Driver {
 public:
  explicit Driver(const Options& options) : options_(options), compiler_(options) {}

  void run() {
    if (options_.goal == Goal::kVersion) return print_version();
    if (options_.is_verbose) print_layout();
    if (options_.goal == Goal::kDeviceLink) return make_empty_object();
    if (options_.goal == Goal::kArchive) return archive();
    if (options_.goal == Goal::kLink) return link();
    if (options_.sources.empty()) fail(Cause::kArgument, "name a source file to compile");
    if (options_.sources.size() > 1 && !options_.output.empty()) {
      fail(Cause::kArgument, "-o names one file, but there are {} sources",
           options_.sources.size());
    }
    for (const Options::Input& source : options_.sources) {
      const fs::path file = source.file;
      if (options_.goal == Goal::kCompile) {
        compile(source, output_or(file.stem() += options_.stop_flag == "-S" ? ".s" : ".o"));
      } else if (options_.goal == Goal::kHostCode) {
        const std::string output = output_or(file.filename() += ".cpp.ii");
        write_file(output, Passes(compiler_, source, output).host_code());
      } else {
        show(source);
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
               compiler_.toolkit.string(), tools::quote(compiler_.library_flag()));
  }

  std::string output_or(const std::string& otherwise) const {
    return options_.output.empty() ? otherwise : options_.output;
  }

  void run_on(const Options::Input& source, const Words& goal) const {
    const Words rule = options_.rule_file.empty() ? Words{} : Words{"-MF", options_.rule_file};
    compiler_.run({compiler_.code_flags(source.language),
                   compiler_.source_flags(source),
                   rule,
                   goal,
                   {SUNDOG_SANITIZER_FLAGS}});
  }

  void show(const Options::Input& source) {
    if (source.language != Language::kCuda || options_.goal != Goal::kPreprocess) {
      return run_on(source, {"-E", "-o", output_or("-")});
    }
    const Passes passes(compiler_, source, output_or(source.file));
    if (!options_.output.empty()) return write_file(options_.output, passes.device_code());
    fmt::print("{}", passes.device_code());
  }

  void compile(const Options::Input& source, const std::string& object) {
    const Words goal{options_.stop_flag, "-o", object};
    if (source.language != Language::kCuda) return run_on(source, goal);
    Passes passes(compiler_, source, object);
    const std::string code = compiler_.new_file(".ii");
    write_file(code, passes.host_code());
    compiler_.run({passes.host_flags(), {code}, goal});
  }

  // Relocatable device code is linked as it is loaded, so nothing is left for this step.
  void make_empty_object() const {
    compiler_.run({{"-x", "c++", "/dev/null", "-c", "-o", output_or("a_dlink.o")}});
  }

  Words compiled_inputs() {
    if (options_.inputs.empty() && options_.libraries.empty())
      fail(Cause::kArgument, "name a file to compile or link");
    Words inputs = options_.inputs;
    for (const Options::Input& source : options_.sources) {
      compile(source, inputs[source.place] = compiler_.new_file(".o"));
    }
    return inputs;
  }

  void archive() {
    const std::string made = compiler_.new_file(".a");
    Words command{"ar", "qcs", made};
    std::ranges::copy_if(compiled_inputs(), std::back_inserter(command),
                         [](const std::string& word) { return word.ends_with(".o"); });
    compiler_.run_program(command);
    write_file(output_or("a.a"), read_file(made));
  }

  // As with nvcc, the order of the libraries does not matter.
  void link() {
    compiler_.run(
        {options_.common,
         {compiler_.library_flag(), "-Xlinker", "-rpath", "-Xlinker",
          compiler_.toolkit.parent_path() / "lib", "-Wl,--start-group"},
         compiled_inputs(),
         options_.libraries,
         {"-Wl,--end-group,--as-needed", "-lcudart", "-lstdc++", "-lm", "-o", output_or("a.out")},
         {SUNDOG_SANITIZER_FLAGS}});
  }

  const Options& options_;
  HostCompiler compiler_;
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
