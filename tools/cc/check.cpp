#include "cc/check.h"

#include "base/error.h"
#include "process/program.h"

namespace sundog::tools {
namespace {

// `cc` is often a link, and a link named for clang may lead to ccache.
bool is_clang(const std::string& compiler) {
  const auto is_named_so = [](const std::filesystem::path& file) {
    return file.filename().native().find("clang") != std::string::npos;
  };
  const std::optional<std::filesystem::path> file = find_executable(compiler);
  return is_named_so(compiler) || (file && is_named_so(std::filesystem::canonical(*file)));
}

void refuse_conflicts(const Words& arguments, bool for_clang) {
  for (const std::string& word : arguments) {
    const auto has = [&](std::string_view part) { return word.find(part) != std::string::npos; };
    if (!word.starts_with('-')) continue;
    if (has("-fsanitize=") && (has("address") || has("thread") || has("memory"))) {
      fail(Cause::kUsage, "--check and {} both take over loads and stores; build once for each",
           word);
    }
    if (word.starts_with("-flto")) {
      fail(Cause::kUsage, "--check must see each file compiled by itself; leave out {}", word);
    }
    if (for_clang && has("-fopenmp") && !has("-fopenmp-simd")) {
      fail(Cause::kUsage, "--check cannot follow clang's OpenMP; set SUNDOG_CC=gcc SUNDOG_CXX=g++");
    }
  }
}

}  // namespace

Words check_flags(const std::filesystem::path& home, const std::string& compiler,
                  const Words& arguments, const Request& request) {
  const bool for_clang = is_clang(compiler);
  refuse_conflicts(arguments, for_clang);
  if (!std::filesystem::exists(home / "lib/libsundog_check.so")) {
    fail(Cause::kUsage,
         "this installation lacks the race checker; install libdw-dev, and build Sundog again "
         "without sanitizers");
  }

  // The prelude cannot define the macro, since nvcc includes CUDA's headers before it.
  Words flags{"-g", "-DSUNDOG_CHECK", "-include", home / "include/sundog/check/prelude.h"};
  // A tail call would be taken for its caller's caller, and an inlined copy would go unseen.
  flags.emplace_back("-fno-optimize-sibling-calls");
  for (const char* name : {"memcpy", "memmove", "memset"}) {
    append(flags,
           {fmt::format("-fno-builtin-{}", name), fmt::format("-fno-builtin-__{}_chk", name)});
  }
  append(flags, {"-imacros", home / "include/sundog/check/unfortify.h"});
  flags.emplace_back("-fno-plt");  // a hook costs little more than its call
  // Either way the compiler calls ThreadSanitizer's hooks, but does not link its library.
  if (for_clang) {
    append(flags, {"-fsanitize=thread", "-fno-sanitize-link-runtime",
                   "-fno-sanitize-thread-func-entry-exit"});
  } else {
    flags.push_back(fmt::format("-specs={}/lib/check.specs", home.string()));
  }
  if (!request.links) return flags;

  // These precede the objects that need them, since the checker stands in for other libraries.
  append(flags, {"-Wl,--push-state,--whole-archive,-lsundog_check_hooks,--pop-state",
                 "-Wl,--exclude-libs,libsundog_check_hooks.a",
                 "-Wl,--push-state,--no-as-needed,-lsundog_check,--pop-state"});
  return flags;
}

}  // namespace sundog::tools
