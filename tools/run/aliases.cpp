#include "run/aliases.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>

#include "base/error.h"
#include "base/settings.h"
#include "run/run.h"
#include "sundog/version.h"

namespace sundog::tools {
namespace {

enum class Meaning { kPes, kPesPerNode, kExport, kSet, kTimeout, kHelp, kVersion, kNone };

struct Flag {
  std::string_view name;  // both launchers take one dash or two
  std::size_t values;
  Meaning meaning;
};

constexpr std::array kFlags{
    Flag{"n", 1, Meaning::kPes},
    Flag{"np", 1, Meaning::kPes},
    Flag{"c", 1, Meaning::kPes},
    Flag{"N", 1, Meaning::kPesPerNode},
    Flag{"ppn", 1, Meaning::kPesPerNode},
    Flag{"npernode", 1, Meaning::kPesPerNode},
    Flag{"x", 1, Meaning::kExport},
    Flag{"env", 2, Meaning::kSet},
    Flag{"genv", 2, Meaning::kSet},
    Flag{"timeout", 1, Meaning::kTimeout},
    Flag{"h", 0, Meaning::kHelp},
    Flag{"help", 0, Meaning::kHelp},
    Flag{"V", 0, Meaning::kVersion},
    Flag{"version", 0, Meaning::kVersion},
    Flag{"allow-run-as-root", 0, Meaning::kNone},
    Flag{"oversubscribe", 0, Meaning::kNone},
    Flag{"envall", 0, Meaning::kNone},
    Flag{"genvall", 0, Meaning::kNone},
    Flag{"bind-to", 1, Meaning::kNone},
    Flag{"map-by", 1, Meaning::kNone},
    Flag{"mca", 2, Meaning::kNone},
};

constexpr std::string_view kHelp =
    R"(Starts PEs on this machine, as `sundog run` does.

  -n, -np, -c N           The number of PEs
  -N, -ppn, -npernode N   PEs on a node; the job must fit on this one
  -x NAME[=VALUE]         Sets a variable; PEs get the whole environment in any case
  -env, -genv NAME VALUE  Likewise
  --timeout SECONDS       Ends the job after this long

Accepted and ignored: --allow-run-as-root, --oversubscribe, -envall, -genvall, --bind-to X,
--map-by X, --mca NAME VALUE.
)";

// Removes the first option and its values from `words`, and returns its meaning and its words.
std::pair<Meaning, Words> take_option(std::string_view name, std::span<const std::string>& words) {
  Words option{words.front()};
  words = words.subspan(1);
  if (const std::size_t equals = option[0].find('='); equals != std::string::npos) {
    option = {option[0].substr(0, equals), option[0].substr(equals + 1)};
  }
  const std::string bare = option[0].substr(option[0].starts_with("--") ? 2 : 1);
  const auto* flag = std::ranges::find(kFlags, bare, &Flag::name);
  if (flag == kFlags.end()) {
    fail(Cause::kArgument,
         "Sundog's {0} has no option {1}; see `{0} --help`, or use mpirun under `sundog exec`",
         name, quote(option[0]));
  }
  while (option.size() <= flag->values) {
    // Hydra also takes NAME=VALUE in one word.
    if (flag->meaning == Meaning::kSet && option.back().find('=') != std::string::npos) {
      return {Meaning::kExport, option};
    }
    if (words.empty()) {
      fail(Cause::kArgument, "{} lacks a value; see `{} --help`", option[0], name);
    }
    option.push_back(words.front());
    words = words.subspan(1);
  }
  return {flag->meaning, option};
}

void set_variable(const std::string& name, const std::string& value) {
  if (setenv(name.c_str(), value.c_str(), 1) != 0) {
    fail(Cause::kArgument, "{} is no name for a variable; write NAME=VALUE", quote(name));
  }
}

}  // namespace

int run_as_alias(std::string_view name, const Words& arguments) {
  RunOptions options;
  std::optional<int> pes;
  std::optional<int> per_node;
  std::span<const std::string> rest = arguments;
  while (!rest.empty() && rest.front().starts_with('-')) {
    if (rest.front() == "--") {
      rest = rest.subspan(1);
      break;
    }
    const auto [meaning, option] = take_option(name, rest);
    switch (meaning) {
      case Meaning::kPes:
        pes = parse_pes(option[0], option[1]);
        break;
      case Meaning::kPesPerNode:
        per_node = parse_pes(option[0], option[1]);
        break;
      case Meaning::kExport:
        if (const std::size_t equals = option[1].find('='); equals != std::string::npos) {
          set_variable(option[1].substr(0, equals), option[1].substr(equals + 1));
        }
        break;
      case Meaning::kSet:
        set_variable(option[1], option[2]);
        break;
      case Meaning::kTimeout:
        options.timeout = parse_seconds(option[0], option[1]);
        break;
      case Meaning::kHelp:
        fmt::print("Usage: {} -n N [OPTIONS] PROGRAM [ARGS]\n{}", name, kHelp);
        return 0;
      case Meaning::kVersion:
        fmt::print("{} (Sundog) {}\n", name, SUNDOG_VERSION_STRING);
        return 0;
      case Meaning::kNone:
        break;
    }
  }

  if (!pes) pes = per_node;
  if (!pes) fail(Cause::kArgument, "say how many PEs to start, as in `{} -n 4 ./a.out`", name);
  if (per_node && *per_node < *pes) {
    fail(Cause::kArgument,
         "{} PEs at {} to a node need several nodes, but Sundog's {} starts PEs on this one only; "
         "leave out the number per node",
         *pes, *per_node, name);
  }
  options.pes = *pes;
  options.command.assign(rest.begin(), rest.end());
  options.gpus.has_one_for_each_pe = true;
  return run(options);
}

}  // namespace sundog::tools
