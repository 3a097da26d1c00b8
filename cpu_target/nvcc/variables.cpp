#include "cpu_target/nvcc/variables.h"

#include "cpu_target/nvcc/syntax.h"

namespace sundog::nvcc {

std::optional<Index> Variables::rewrite(Index specifier, std::string_view scope) {
  const Range rest{specifier, source_.size()};
  const std::optional<Index> first =
      find_variable(source_, rest, source_[specifier] == "__device__");
  if (!first) return std::nullopt;
  const Index end = find_any(source_, rest, {";", "}"});
  const Range head{start_of_declaration(source_, specifier), *first};
  const auto has = [&](std::string_view word) {
    return find_any(source_, head, {word}) != head.end;
  };
  if (has("template") && has("__managed__")) {
    source_.complain(specifier, "Sundog's CPU target cannot run a __managed__ variable template");
  }
  if (has("template") || has("__shared__") || source_[end] != ";") return end;

  for (const Range declarator : split_at_commas(source_, {specifier, end})) {
    const std::optional<Index> name = find_variable(source_, declarator, false);
    if (!name) continue;
    const std::string text = source_.text_of({start_of_callee(source_, *name + 1), *name + 1});
    const std::string key = std::string(scope) + text;
    const bool is_defined =
        !has("extern") || find_any(source_, {*name, declarator.end}, {"=", "{"}) != declarator.end;
    if (has("__managed__")) {
      rewrite_managed(*name, end, key, is_defined);
      continue;
    }
    names_.insert(source_[*name].text);
    if (is_defined)
      list(end, key, "__builtin_addressof(" + text + ")", "sizeof " + text, "add_variable");
  }
  return end;
}

// The host's constructor runs before any of the program's own, which may use the variable.
void Variables::list(Index end, const std::string& key, const std::string& address,
                     const std::string& bytes, std::string_view adder) {
  const std::string symbol = fmt::format(R"({{"{}", (void*){}, {}}})", key, address, bytes);
  source_.insert_after(
      end,
      pass_ == Pass::kDevice
          ? fmt::format(" static ::sundog::cpu_cuda::Symbol sundog_symbol_{0}() {{ return {1}; }}"
                        " __attribute__((used)) static ::sundog::cpu_cuda::Record "
                        "sundog_record_{0} = sundog_symbol_{0};",
                        count_++, symbol)
          : fmt::format(" __attribute__((constructor(101))) static void sundog_add_{}() {{ "
                        "::sundog::cpu_cuda::{}(::sundog::cpu_cuda::this_unit(), {}); }}",
                        count_++, adder, symbol));
}

// In the device pass the name becomes a reference, which the runtime binds to the host's variable.
// Its initializer never runs, and only keeps the compiler from knowing its value.
void Variables::rewrite_managed(Index name, Index end, const std::string& key, bool is_defined) {
  const std::string text(source_[name].text);
  if (pass_ == Pass::kHost) {
    return list(end, key, "__builtin_addressof(" + text + ")", is_defined ? "sizeof " + text : "0",
                "add_managed_variable");
  }
  source_.replace(name, "sundog_managed_" + text);
  if (!managed_keys_.insert(key).second) return;
  const std::string pointer = fmt::format("sundog_pointer_{}", count_);
  source_.insert_after(
      end,
      fmt::format(
          R"( __attribute__((used)) static decltype(sundog_managed_{0})& {0} __asm__("{1}") = )"
          R"(*(decltype(&sundog_managed_{0}))::sundog::cpu_cuda::unbound(); extern void* {1} __asm__("{1}");)",
          text, pointer));
  list(end, key, "&" + pointer, "0", "");
}

}  // namespace sundog::nvcc
