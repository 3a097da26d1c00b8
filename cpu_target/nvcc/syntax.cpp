#include "cpu_target/nvcc/syntax.h"

namespace sundog::nvcc {
namespace {

bool is_closer(const Token& token) { return token.is_any({")", "]", "}"}); }

bool is_attribute(const Token& token) {
  return token.is_any(
      {"__attribute__", "__launch_bounds__", "__maxnreg__", "__cluster_dims__", "alignas"});
}

bool is_qualifier(const Token& token) {
  return token.is_any({"const", "volatile", "__restrict__", "__restrict", "register", "struct",
                       "class", "union", "enum", "typename", "template"});
}

bool is_builtin_type(const Token& token) {
  return token.is_any({"void", "bool", "char", "short", "int", "long", "float", "double", "signed",
                       "unsigned", "auto", "__int128"});
}

// A word that an expression can start with, unlike those that can only come before one.
bool is_name(const Token& token) {
  return token.is_word() && !is_builtin_type(token) &&
         !token.is_any({"if", "constexpr", "else", "for", "while", "do", "switch", "return"});
}

// Not half of a shift, nor a comparison whose left side is plainly a value.
bool is_angle(const Source& source, Index at) {
  if (source[at] != "<") return source[at] == ">";
  const bool is_shift = source[at + 1] == "<" && source.touches_next(at);
  return !is_shift && source[at - 1].is_word();
}

// Whether this brace opens the body of a requires-expression.
bool opens_requirements(const Source& source, Index brace) {
  const Index keyword = source[brace - 1] == ")" ? source[brace - 1].partner - 1 : brace - 1;
  return source[keyword] == "requires" && source[keyword - 1].is_any({"requires", "&", "|"});
}

// The bracket at the other end of the template arguments that start or end at `from`.
std::optional<Index> other_angle(const Source& source, Index from) {
  const bool forward = source[from] == "<";
  int depth = 0;
  for (Index at = from; at < source.size() && source[at] != ";"; at += forward ? 1 : -1) {
    const Index partner = source[at].partner;
    if (forward ? partner < at : partner > at) break;
    at = partner;
    if (is_angle(source, at)) depth += source[at] == source[from].text ? 1 : -1;
    if (depth == 0) return at;
  }
  return std::nullopt;
}

// `class T`, `typename... Ts` or `template <class> class C`, but not `typename T::size n`.
std::optional<Parameter> read_type_parameter(const Source& source, Range declaration) {
  Index at = declaration.begin;
  if (source[at] == "template") at = after_unit(source, at);
  if (!source[at++].is_any({"class", "typename"})) return std::nullopt;
  const bool is_pack = source[at] == "...";
  if (is_pack) at++;
  const bool is_named = at < declaration.end && source[at].is_word();
  if (at + (is_named ? 1 : 0) < declaration.end) return std::nullopt;
  return Parameter{at, is_named, is_pack};
}

}  // namespace

Index find_any(const Source& source, Range range, std::initializer_list<std::string_view> texts) {
  for (Index at = range.begin; at < range.end; at = source.after(at)) {
    if (source[at].is_any(texts)) return at;
  }
  return range.end;
}

Index after_unit(const Source& source, Index at) {
  if (is_attribute(source[at]) || source[at].is_any({"decltype", "__typeof__"})) {
    return source.after(at + 1);
  }
  if (source[at + 1] == "<" && is_angle(source, at + 1))
    return other_angle(source, at + 1).value_or(at) + 1;
  return source.after(at);
}

std::vector<Range> split_at_commas(const Source& source, Range list) {
  std::vector<Range> items;
  Index begin = list.begin;
  for (Index at = begin; at < list.end; at = after_unit(source, at)) {
    if (source[at] != ",") continue;
    items.push_back({begin, at});
    begin = at + 1;
  }
  if (begin < list.end) items.push_back({begin, list.end});
  return items;
}

Index start_of_declaration(const Source& source, Index at) {
  while (at > 0 && !source[at - 1].is_any({";", "{", "("})) {
    // Braces within a declaration are in a template's head.
    if (source[at - 1] == "}" && !source[at].is_any({">", ","}) &&
        !opens_requirements(source, source[at - 1].partner)) {
      break;
    }
    at = std::min(at - 1, source[at - 1].partner);
  }
  return at;
}

// Goes backwards, one name or pair of brackets at a time.
Index start_of_callee(const Source& source, Index end) {
  Index at = end;
  for (;;) {
    if (source[at - 1] == ">") at = other_angle(source, at - 1).value_or(at);
    const Token& last = source[at - 1];
    if (last.is_any({")", "]"}) && last.partner < at - 1) {
      at = last.partner;
      // In `if (ready) (*kernel)<<<`, the first parentheses are not a call.
      if (last == "]" || is_name(source[at - 1]) || source[at - 1].is_any({">", "]"})) continue;
      return at;
    }
    if (!is_name(last)) return at;
    at -= source[at - 2] == "template" ? 2 : 1;
    if (!source[at - 1].is_any({"::", ".", "->"})) return at;
    at--;
    if (source[at] == "::" && source[at - 1] == ")") return at;
  }
}

std::optional<Index> find_body(const Source& source, Index at) {
  bool has_initializers = false;
  for (; at < source.size() && !is_closer(source[at]); at = after_unit(source, at)) {
    if (source[at] == "operator") at = find_any(source, {at, source.size()}, {"(", ";"});
    if (source[at].is_any({";", "="})) break;
    has_initializers |= source[at] == ":";
    const bool is_initializer =
        has_initializers && (source[at - 1].is_word() || source[at - 1] == ">");
    if (source[at] == "{" && !is_initializer && !opens_requirements(source, at)) return at;
  }
  return std::nullopt;
}

// The name is the last word before the bounds, the initializer or the end.
std::optional<Index> find_variable(const Source& source, Range declarator, bool may_be_function) {
  std::optional<Index> name;
  bool has_closed = false;  // the parentheses in `int (*pick)(int)`
  for (Index at = declarator.begin; at < declarator.end;) {
    const Token& token = source[at];
    if (token == "operator") return std::nullopt;
    if (token == "(" && source[at + 1].is_any({"*", "&"})) {
      at++;
      continue;
    }
    if (token == "(" && may_be_function && !has_closed &&
        source[at + 1].kind != Token::Kind::kLiteral) {
      return std::nullopt;
    }
    const auto is_class_key = [&](Index word) {
      return source[word].is_any({"struct", "union", "enum", "class"});
    };
    const bool opens_type = token == "{" && (is_class_key(at - 1) || is_class_key(at - 2));
    const bool opens_attribute = token == "[" && source[at + 1] == "[";
    if (token.is_any({"(", "[", "{", "=", ",", ";", "asm", "__asm__"}) && !opens_type &&
        !opens_attribute)
      break;
    has_closed |= token == ")";
    if (token.is_word() && !is_attribute(token) && !is_qualifier(token)) name = at;
    at = after_unit(source, at);
  }
  return name;
}

// The name is the first word after the type that is not itself part of a type.
Parameter read_parameter(const Source& source, Range declaration) {
  for (Index at = declaration.begin; at < declaration.end; at = after_unit(source, at)) {
    if (source[at] == "=") declaration.end = at;
  }
  if (const auto parameter = read_type_parameter(source, declaration)) return *parameter;

  Parameter parameter{declaration.end};
  bool has_type = false;
  for (Index at = declaration.begin; at < declaration.end;) {
    const Token& token = source[at];
    const Index next = after_unit(source, at);
    if (token == "(" && source[at + 1].is_any({"*", "&"})) {
      at++;  // as in `float (*rows)[4]`
      continue;
    }
    if (token.is_any({"(", ")"}) || (token == "[" && source[at + 1] != "[")) {
      parameter.name = at;
      break;
    }
    parameter.is_pack |= token == "...";
    if (token.is_word() && !is_qualifier(token) && !is_attribute(token)) {
      const bool is_in_type = is_builtin_type(token) || source[at - 1].is_any({"::", "template"}) ||
                              source[next] == "::";
      if (has_type && !is_in_type) return {at, true, parameter.is_pack};
      has_type = true;
    }
    at = next;
  }
  return parameter;
}

}  // namespace sundog::nvcc
