#include "cpu_target/nvcc/kernels.h"

#include <fmt/core.h>

#include "cpu_target/nvcc/syntax.h"

namespace sundog::nvcc {
namespace {

struct Name {
  std::string text;
  std::string_view dots;  // for a pack
};

// Parameters that have no name get one.
std::vector<Name> name_parameters(Source& source, Range list, std::string_view kind) {
  std::vector<Name> names;
  if (source.text_of(list) == "void") return names;
  for (const Range declaration : split_at_commas(source, list)) {
    const Parameter parameter = read_parameter(source, declaration);
    std::string text(source[parameter.name].text);
    if (!parameter.is_named) {
      text = fmt::format("sundog_{}_{}", kind, names.size());
      source.insert_before(parameter.name, fmt::format(" {} ", text));
    }
    names.push_back({std::move(text), parameter.is_pack ? "..." : ""});
  }
  return names;
}

std::string list_of(const std::vector<Name>& names, std::string_view before = "",
                    std::string_view after = "") {
  std::string list;
  for (const Name& name : names) {
    list +=
        fmt::format("{}{}{}{}{}", list.empty() ? "" : ", ", before, name.text, after, name.dots);
  }
  return list;
}

bool are_three(const Source& source, Index at, std::string_view angle) {
  return source[at] == angle && source[at + 1] == angle && source[at + 2] == angle;
}

}  // namespace

void rewrite_kernel(Source& source, Index specifier, Index body, std::string_view scope,
                    Pass pass) {
  std::vector<Name> template_parameters;
  std::string bounds;
  std::string refusal;
  Index open = start_of_declaration(source, specifier);
  // Parentheses before the specifier are a constraint's.
  for (; open < body && (source[open] != "(" || open < specifier);
       open = after_unit(source, open)) {
    if (source[open] == "__launch_bounds__") bounds = source.text_of(inside(source, open + 1));
    if (source[open] == "__cluster_dims__") refusal = refusal_of("clusters of blocks", open);
    if (source[open] != "template" || source[open + 1] != "<") continue;
    template_parameters =
        name_parameters(source, {open + 2, after_unit(source, open) - 1}, "argument");
  }
  const Range name{start_of_callee(source, open), open};
  if (open >= body || name.empty())
    return source.complain(specifier, "cannot find this kernel's name");
  const std::vector<Name> parameters = name_parameters(source, inside(source, open), "parameter");

  std::string self = source.text_of(name);
  for (const Name& parameter : parameters) {
    if (parameter.text == source[name.begin].text) self.insert(0, scope);  // it hides the kernel
  }
  if (!template_parameters.empty()) self += fmt::format("<{}>", list_of(template_parameters));

  const std::string tag = fmt::format(
      " struct sundog_tag {{ static const char* name() {{ return \"{}\"; }} static unsigned "
      "max_threads() {{ return ::sundog::cpu_cuda::max_threads({}); }} }};",
      source[find_any(source, {name.begin, name.end}, {"<"}) - 1].text, bounds);
  const std::string kernel = fmt::format("::sundog::cpu_cuda::Kernel<void({}), {}, sundog_tag>",
                                         list_of(parameters, "decltype(", ")"), self);
  if (pass == Pass::kHost) {
    source.blank(body);
    source.insert_after(body, fmt::format("{} {}::launch({});", tag, kernel, list_of(parameters)));
  } else {
    source.insert_after(
        body,
        fmt::format("{} (void)&{}::sundog_record; {}; ::sundog::cpu_cuda::KernelEnd sundog_end;",
                    tag, kernel, refusal));
    source.insert_before(source[body].partner, " sundog_end.is_reached = true; ");
  }
}

// `operator<< <T>` is the only other way for three to meet.
bool starts_launch(const Source& source, Index at) {
  return are_three(source, at, "<") && source[at - 1] != "operator";
}

// The callee moves past the configuration, which is the likelier to span lines and hold mistakes.
void rewrite_launch(Source& source, Index chevrons, bool is_in_device_code) {
  Index close = chevrons + 3;
  while (close < source.size() && !source[close].is_any({";", ")", "}"}) &&
         !(are_three(source, close, ">") && source[close + 3] == "(")) {
    close = source.after(close);
  }
  const Range callee{start_of_callee(source, chevrons), chevrons};
  if (source[close] != ">" || callee.empty()) {
    return source.complain(chevrons, "a launch has the form kernel<<<grid, block>>>(arguments)");
  }
  source.erase({callee.begin, chevrons + 3});
  source.erase({close, close + 3});
  const std::string refusal =
      is_in_device_code
          ? refusal_of("dynamic parallelism (a launch from device code)", chevrons) + ", "
          : "";
  source.replace(chevrons, fmt::format("({}::sundog::cpu_cuda::Configuration(", refusal));
  source.replace(close, fmt::format("), {}", source.text_of(callee)));
  source.insert_after(source[close + 3].partner, ")");
}

}  // namespace sundog::nvcc
