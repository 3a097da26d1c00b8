#include "cpu_target/nvcc/ptx.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cpu_target/nvcc/syntax.h"

namespace sundog::nvcc {
namespace {

// A form is an instruction without its qualifiers and its type, and with _ for each operand.
struct Meaning {
  std::string_view form;
  std::string_view function;
};

constexpr Meaning kMeanings[] = {
    {"red add [ _ ] , _", "ptx::add"},
    {"ld _ , [ _ ]", "ptx::load"},
    {"st [ _ ] , _", "ptx::store"},
    {"mov _ , % % laneid", "ptx::read_lane"},
    {"mov _ , % laneid", "ptx::read_lane"},
    {"mov _ , % % globaltimer", "ptx::read_timer"},
    {"mov _ , % globaltimer", "ptx::read_timer"},
    {"fence", "ptx::fence"},
    {"membar", "ptx::fence"},
    {"exit", "end_thread"},
    {"trap", "trap"},
};

// Every access here is at least as strong as these ask for.
bool is_ptx_qualifier(const Token& token) {
  return token.is_any({".", "global", "volatile", "relaxed", "acquire", "release", "acq_rel", "sc",
                       "cta", "gl", "gpu", "sys"});
}

std::optional<std::string_view> type_named(const Token& token) {
  if (token.is_any({"u32", "s32", "b32"})) return "<::uint32_t>";
  if (token.is_any({"u64", "s64", "b64"})) return "<::uint64_t>";
  return std::nullopt;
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
  std::string form;
  std::string_view type;
  std::string arguments;
  for (Index at = instruction.begin; at < instruction.end; at++) {
    std::string_view word = ptx[at].text;
    if (is_ptx_qualifier(ptx[at])) continue;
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
  return fmt::format("::sundog::cpu_cuda::{}{}({})", meaning->function, type, arguments);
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
    if (!call) {
      return source.complain(at, fmt::format("Sundog's CPU target cannot run the inline PTX `{}`; "
                                             "put C++ beside it, under #ifdef SUNDOG_CPU_TARGET",
                                             ptx.text_of(instruction)));
    }
    calls.append(calls.empty() ? "" : ", ").append(*call);
    begin = instruction.end + 1;
  }
  if (calls.empty()) return;  // a barrier for the compiler, which the host's understands
  source.erase({at, all.end + 1});
  source.replace(at, calls);
}

}  // namespace sundog::nvcc
