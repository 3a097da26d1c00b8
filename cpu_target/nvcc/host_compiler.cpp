#include "cpu_target/nvcc/host_compiler.h"

#include <sys/wait.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "common/home.h"
#include "common/real_toolkits.h"
#include "process/program.h"

namespace sundog::nvcc {

namespace fs = std::filesystem;
using tools::append;

HostCompiler::HostCompiler(const Options& given)
    : options(given), toolkit(tools::this_executable().parent_path().parent_path()) {
  std::string name = fs::temp_directory_path() / "sundog-nvcc-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) fail_errno("make a temporary folder");
  scratch_ = name;
}

HostCompiler::~HostCompiler() {
  std::error_code ignored;
  fs::remove_all(scratch_, ignored);
}

void HostCompiler::run(std::initializer_list<Words> parts) const {
  Words command{options.host_compiler, "-pthread"};
  for (const Words& part : parts) append(command, part);
  run_program(command);
}

void HostCompiler::run_program(const Words& command) const {
  if (options.is_verbose) fmt::print(stderr, "#$ {}\n", tools::quote(command));
  int status = 0;
  check_errno(waitpid(tools::Program(command).spawn([] {}), &status, 0), "wait for the compiler");
  if (status != 0) throw Stopped{WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status)};
}

std::string HostCompiler::new_file(std::string_view extension) {
  return scratch_ / fmt::format("{}{}", files_++, extension);
}

Words HostCompiler::code_flags(Options::Language language) const {
  Words flags;
  if (language != Options::Language::kC) flags.push_back(options.standard);
  // nvcc optimises kernels unasked. Their helpers on the host get the same here.
  if (language == Options::Language::kCuda && !has_option(options.common, "-g"))
    flags.emplace_back("-O2");
  append(flags, options.common);
  return flags;
}

Words HostCompiler::source_flags(const Options::Input& source) const {
  Words flags{"-D__NVCC__", fmt::format("-D__CUDACC_VER_MAJOR__={}", kMajor),
              fmt::format("-D__CUDACC_VER_MINOR__={}", kMinor), "-D__CUDACC_VER_BUILD__=0"};
  if (source.language == Options::Language::kCuda) {
    append(flags, {"-D__CUDACC__", "-Dtypeof=__typeof__", "-DCCCL_IGNORE_DEPRECATED_CPP_DIALECT",
                   "-D__CUDACC_EXTENDED_LAMBDA__", "-D__CUDACC_RELAXED_CONSTEXPR__",
                   fmt::format("-D__CUDA_ARCH_LIST__={}", options.architecture()), "-include",
                   toolkit / "include/cuda_runtime.h"});
    if (options.is_relocatable) flags.emplace_back("-D__CUDACC_RDC__");
  }
  append(flags, options.preprocess);
  append(flags, tools::hide_real_toolkits(options.preprocess));
  append(flags, {"-I" + (toolkit / "include").string(), "-x",
                 source.language == Options::Language::kC ? "c" : "c++", source.file});
  return flags;
}

bool has_option(const Words& words, std::string_view start) {
  return std::ranges::any_of(words,
                             [&](const std::string& word) { return word.starts_with(start); });
}

std::string read_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return std::move(text).str();
}

void write_file(const std::string& path, const std::string& text) {
  if (!(std::ofstream(path) << text << std::flush)) fail_errno("write " + path);
}

}  // namespace sundog::nvcc
