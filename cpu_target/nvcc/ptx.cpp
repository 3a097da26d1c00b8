#include "cpu_target/nvcc/ptx.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cpu_target/nvcc/pass.h"
#include "cpu_target/nvcc/syntax.h"

namespace sundog::nvcc {
namespace {

// A form is an instruction without its qualifiers and its type, and with _ for each operand. The
// functions are in sundog/cpu_cuda/ptx.h.
struct Meaning {
  std::string_view form;
  std::string_view function;
};

constexpr Meaning kMeanings[] = {
    {"ld _ , [ _ ]", "load"},
    {"ld v2 { _ , _ } , [ _ ]", "load"},
    {"ld v4 { _ , _ , _ , _ } , [ _ ]", "load"},
    {"st [ _ ] , _", "store"},
    {"st v2 [ _ ] , { _ , _ }", "store"},
    {"st v4 [ _ ] , { _ , _ , _ , _ }", "store"},
    {"red add [ _ ] , _", "add"},
    {"atom add _ , [ _ ] , _", "fetch_add"},
    {"atom exch _ , [ _ ] , _", "exchange"},
    {"atom cas _ , [ _ ] , _ , _", "compare_and_swap"},
    {"mov _ , _", "move"},
    {"mov _ , % laneid", "read_lane"},
    {"mov _ , % lanemask_lt", "read_lower_lanes"},
    {"mov _ , % globaltimer", "read_timer"},
    {"mov _ , % clock", "read_timer"},
    {"mov _ , % clock64", "read_timer"},
    {"ex2 approx _ , _", "power_of_two"},
    {"lg2 approx _ , _", "binary_logarithm"},
    {"rcp approx _ , _", "reciprocal"},
    {"tanh approx _ , _", "hyperbolic_tangent"},
    {"bar sync 0", "sync_threads"},
    {"barrier sync 0", "sync_threads"},
    {"nanosleep _", "sleep"},
    {"fence", "fence"},
    {"membar", "fence"},
    // A kernel here never starts before the one that it depends on has ended.
    {"griddepcontrol wait", "ignore"},
    {"griddepcontrol launch_dependents", "ignore"},
    {"prefetch [ _ ]", "ignore"},
    // What libcu++ has for a host's spin, on x86 and on Arm.
    {"pause", "ignore"},
    {"yield", "ignore"},
    {"exit", "exit"},
    {"trap", "abort"},
};

// Every access here is at least as strong as these ask for, and caches take no hints.
bool is_ptx_qualifier(const Source& ptx, Index at) {
  return ptx[at - 1] == "::" ||
         ptx[at].is_any({".",       "::",      "global", "weak", "volatile", "relaxed", "acquire",
                         "release", "acq_rel", "sc",     "cta",  "gl",       "gpu",     "sys",
                         "nc",      "ca",      "cg",     "cs",   "cv",       "lu",      "wb",
                         "wt",      "L1",      "L2",     "ftz"});
}

std::optional<std::string> type_named(const Token& token) {
  if (token == "f32") return "<float>";
  if (token == "f64") return "<double>";
  const std::string_view bits = token.text.substr(1);
  if (std::string_view("usb").find(token.text[0]) == bits.npos ||
      (bits != "8" && bits != "16" && bits != "32" && bits != "64")) {
    return std::nullopt;
  }
  return fmt::format("<::{}int{}_t>", token.text[0] == 's' ? "" : "u", bits);
}

// The contents of adjacent string literals, with their escapes, which stand for white space, as
// such.
std::string contents_of(const Source& source, Range literals) {
  std::string text;
  for (Index at = literals.begin; at < literals.end; at++) {
    const std::string_view literal = source[at].text;
    for (std::size_t i = 1; i + 1 < literal.size(); i++) {
      text += literal[i] == '\\' ? ' ' : literal[i];
      if (literal[i] == '\\') i++;
    }
  }
  return text;
}

std::optional<std::string> call_for(const Source& ptx, Range instruction,
                                    const std::vector<std::string>& operands) {
  // Programs hold such kernels beside others, and no multicast address exists for them to use.
  if (ptx[instruction.begin] == "multimem") return "::sundog::cpu_cuda::ptx::abort()";
  std::string form;
  std::string type;
  std::string arguments;
  for (Index at = instruction.begin; at < instruction.end; at++) {
    std::string_view word = ptx[at].text;
    if (is_ptx_qualifier(ptx, at) || (word == "%" && ptx[at + 1] == "%")) continue;
    if (const auto named = type_named(ptx[at])) {
      type = *named;
      continue;
    }
    if (word == "%" && ptx[at + 1].text.size() == 1) {
      const auto number = static_cast<std::size_t>(ptx[at + 1].text[0] - '0');
      if (number < operands.size()) {
        arguments.append(arguments.empty() ? "" : ", ").append(operands[number]);
        word = "_";
        at++;
      }
    }
    form.append(form.empty() ? "" : " ").append(word);
  }
  const auto* meaning = std::ranges::find(kMeanings, form, &Meaning::form);
  if (meaning == std::end(kMeanings)) return std::nullopt;
  return fmt::format("::sundog::cpu_cuda::ptx::{}{}({})", meaning->function, type, arguments);
}

}  // namespace

void rewrite_ptx(Source& source, Index at) {
  const Index open = source[at + 1].is_word() ? at + 2 : at + 1;
  if (source[open] != "(") return;
  const Range all = inside(source, open);
  const Index colon = find_any(source, all, {":", "::"});
  std::vector<std::string> operands;
  for (Index next = colon; (next = find_any(source, {next, all.end}, {"("})) < all.end;) {
    const Index begin = std::exchange(next, source.after(next));
    operands.push_back(source.text_of({begin, next}));
  }

  const Source ptx(contents_of(source, {all.begin, colon}));
  std::string calls;
  for (Index begin = 0; begin < ptx.size();) {
    const Range instruction{begin, find_any(ptx, {begin, ptx.size()}, {";"})};
    const std::optional<std::string> call = call_for(ptx, instruction, operands);
    calls.append(calls.empty() ? "" : ", ");
    if (call) {
      calls += *call;
    } else {
      // The operands stay, as a lambda must capture the same in both passes.
      calls += refusal_of(fmt::format("the inline PTX `{}`", ptx.text_of(instruction)), at,
                          "put C++ beside it, under #ifdef SUNDOG_CPU_TARGET");
      for (const std::string& operand : operands) calls += ", (void)" + operand;
      break;
    }
    begin = instruction.end + 1;
  }
  if (calls.empty()) return;  // a barrier for the compiler, which the host's understands
  source.erase({at, all.end + 1});
  source.replace(at, calls);
}

}  // namespace sundog::nvcc
