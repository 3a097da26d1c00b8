#include "cc/cc.h"

#include <algorithm>

#include "base/log.h"
#include "base/settings.h"
#include "cc/check.h"
#include "cc/toolkit.h"
#include "common/home.h"
#include "common/real_toolkits.h"
#include "gpu/count.h"
#include "process/program.h"

namespace sundog::tools {
namespace {

namespace fs = std::filesystem;

// A sanitized library works only in a sanitized program.
Words sanitizer_flags() { return {SUNDOG_SANITIZER_FLAGS}; }

// Sundog's folders go before the user's arguments, which may name a toolkit with its own NCCL.
Words search_flags(const fs::path& home, const Request& request) {
  Words flags{fmt::format("-I{}/include", home.string())};
  if (request.links) flags.push_back(fmt::format("-L{}/lib", home.string()));
  return flags;
}

Words face_libraries(const fs::path& home) {
  Words flags;
  for (const char* face : {"nvshmem_host", "sundog_shmem", "nccl"}) {
    // A missing face must not be made up for by a vendor's library of the same name.
    if (!fs::exists(home / fmt::format("lib/lib{}.so", face))) continue;
    flags.push_back(fmt::format("-l{}", face));
  }
  return flags;
}

// The old tag, RPATH, is searched before LD_LIBRARY_PATH, where another NCCL often lies.
Words run_path_flags(const std::string& folder) {
  return {"-Xlinker", "--disable-new-dtags", "-Xlinker", "-rpath", "-Xlinker", folder};
}

// It comes after Sundog's own folder, since a toolkit may have an NCCL. The loader knows /usr/lib.
Words runtime_path_flags(const Toolkit& toolkit, std::string_view quote) {
  const std::optional<fs::path> folder = toolkit.runtime_folder();
  if (!folder || toolkit.is_for_cpu() || folder->native().starts_with("/usr/lib")) return {};
  return {"-Xlinker", "-rpath", "-Xlinker", fmt::format("{0}{1}{0}", quote, folder->string())};
}

std::string host_compiler(Language language) {
  const char* variable = language == Language::kC ? "SUNDOG_CC" : "SUNDOG_CXX";
  std::string name(environment(variable).value_or(language == Language::kC ? "cc" : "c++"));
  const std::optional<fs::path> file = find_executable(name);
  if (!file) {
    fail(Cause::kUsage, "cannot find the compiler {}; install it, or name one in {}", quote(name),
         variable);
  }
  if (fs::equivalent(*file, this_executable())) {
    fail(Cause::kArgument, "{}={} is Sundog's own wrapper; name a real compiler", variable,
         quote(name));
  }
  return name;
}

// A C++ compiler would take C files for C++.
Words with_c_marked(Words arguments, const Request& request) {
  for (auto input = request.inputs.rbegin(); input != request.inputs.rend(); ++input) {
    if (input->language_is_named || !arguments[input->position].ends_with(".c")) continue;
    const auto position = static_cast<std::ptrdiff_t>(input->position);
    if (input != request.inputs.rbegin()) {
      arguments.insert(arguments.begin() + position + 1, {"-x", "none"});
    }
    arguments.insert(arguments.begin() + position, {"-x", "c"});
  }
  return arguments;
}

Words host_command(const CcOptions& options, const Request& request, Language language,
                   const std::optional<Toolkit>& toolkit) {
  // C sources with C++ objects still need the C compiler, which their options are meant for.
  Language driver = language;
  const auto has_source = [&](Language wanted) {
    return std::ranges::any_of(request.inputs, [&](const Request::Input& input) {
      return input.is_source && input.language == wanted;
    });
  };
  if (has_source(Language::kC) && !has_source(Language::kCxx)) driver = options.least_language;

  const fs::path home = find_home();
  Words command{host_compiler(driver)};
  append(command, search_flags(home, request));
  if (request.links) append(command, run_path_flags(home / "lib"));
  append(command, sanitizer_flags());
  if (options.check) append(command, check_flags(home, command[0], options.arguments, request));
  append(command, driver == options.least_language ? options.arguments
                                                   : with_c_marked(options.arguments, request));
  command.emplace_back("-pthread");
  if (toolkit) append(command, toolkit->host_compile_flags());
  if (toolkit && toolkit->is_for_cpu()) append(command, hide_real_toolkits(options.arguments));
  if (!request.links) return command;

  command.emplace_back("-Wl,--as-needed");
  append(command, face_libraries(home));
  if (toolkit) append(command, toolkit->host_link_flags());
  if (toolkit) append(command, runtime_path_flags(*toolkit, ""));
  if (driver != language) command.emplace_back("-lstdc++");
  command.emplace_back("-lm");
  return command;
}

std::string compiler_behind_nvcc(const Request& request) {
  return request.host_compiler ? *request.host_compiler : host_compiler(Language::kCxx);
}

Words nvcc_command(const CcOptions& options, const Request& request, const Toolkit& toolkit) {
  const fs::path home = find_home();
  // nvcc splits its options at commas, and hands them to a shell inside double quotes.
  if (home.string().find_first_of(",\"$`\\") != std::string::npos) {
    fail(Cause::kUsage, "nvcc cannot take the path {}; move Sundog to one without , \" $ ` or \\",
         home.string());
  }
  Words command{toolkit.nvcc(), "--forward-unknown-to-host-compiler"};
  if (!request.names_standard) command.emplace_back("-std=c++17");
  // Before CUDA 13, nvcc's default is too old for the device API. Every toolkit has sm_75.
  if (!request.names_architecture && !toolkit.is_for_cpu()) {
    command.emplace_back(count_visible_gpus() > 0 ? "-arch=native" : "-arch=sm_75");
  }
  if (!request.host_compiler && environment("SUNDOG_CXX")) {
    append(command, {"-ccbin", host_compiler(Language::kCxx)});
  }
  append(command, search_flags(home, request));
  if (request.links) append(command, run_path_flags(fmt::format("\"{}/lib\"", home.string())));
  append(command, sanitizer_flags());
  if (options.check) {
    command.emplace_back("-O2");  // as nvcc does unasked, unless it sees a -g
    append(command, check_flags(home, compiler_behind_nvcc(request), options.arguments, request));
  }
  append(command, options.arguments);
  command.emplace_back("-pthread");
  if (!request.links) return command;

  if (!request.names_runtime && !toolkit.is_for_cpu()) command.emplace_back("-cudart=shared");
  append(command, runtime_path_flags(toolkit, "\""));
  append(command, {"-Xlinker", "--as-needed"});
  append(command, face_libraries(home));
  command.emplace_back("-lm");
  return command;
}

constexpr std::string_view kGetNvcc =
    "install the CUDA toolkit, then put nvcc on the PATH or name it in SUNDOG_NVCC";

std::optional<Toolkit> choose_toolkit(Target target, bool has_cuda_code) {
  std::optional<Toolkit> cpu = Toolkit::for_cpu();
  if (target == Target::kCpu) {
    if (!cpu) fail(Cause::kUsage, "this installation lacks the CPU target; install it again");
    return cpu;
  }
  std::optional<Toolkit> gpu = Toolkit::find();
  if (gpu && gpu->is_for_cpu()) gpu.reset();  // `sundog env --target cpu` is in force
  if (target == Target::kGpu && !gpu) fail(Cause::kUsage, "--target gpu needs nvcc; {}", kGetNvcc);
  if (target == Target::kGpu || !cpu || (gpu && count_visible_gpus() > 0)) return gpu;
  // This may be a cluster's login node.
  if (gpu && has_cuda_code)
    say("no GPU is here, so this builds for the CPU; --target gpu builds for one");
  return cpu;
}

Words compiler_command(const CcOptions& options) {
  const Request request(options.arguments);
  Language language = options.least_language;
  std::string cause;
  for (const Request::Input& input : request.inputs) {
    if (input.language <= language) continue;
    language = input.language;
    cause = quote(options.arguments[input.position]);
  }

  Target target = options.target == Target::kAuto ? request.target_of_objects : options.target;
  if (options.check && target == Target::kGpu) {
    fail(Cause::kUsage, "--check runs kernels on the CPU; {}",
         options.target == Target::kGpu ? "leave out --target gpu"
                                        : "compile the objects that are for a GPU again with it");
  }
  if (options.check) target = Target::kCpu;
  if (!options.check && request.links && request.has_checked_objects) {
    fail(Cause::kUsage, "some of these objects were compiled with --check; link with it too");
  }
  const std::optional<Toolkit> toolkit = choose_toolkit(target, language == Language::kCuda);
  if (language != Language::kCuda) return host_command(options, request, language, toolkit);
  if (!toolkit) fail(Cause::kUsage, "{} is CUDA code and needs nvcc; {}", cause, kGetNvcc);
  return nvcc_command(options, request, *toolkit);
}

}  // namespace

int cc(const CcOptions& options) {
  if (options.arguments.empty() && !options.show) {
    fail(Cause::kArgument, "name a file to compile, as in `sundog cc hello.c -o hello`");
  }
  const Words command = compiler_command(options);
  if (!options.show) Program(command).exec();
  fmt::print("{}\n", quote(command));
  return 0;
}

}  // namespace sundog::tools
