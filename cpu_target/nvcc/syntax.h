// As much of C++'s grammar as the translator needs. Nothing here knows what a name stands for.
#pragma once

#include "cpu_target/nvcc/source.h"

namespace sundog::nvcc {

// The first token in `range`, outside brackets, that is one of `texts`; or the range's end.
Index find_any(const Source& source, Range range, std::initializer_list<std::string_view> texts);

inline Range inside(const Source& source, Index bracket) {
  return {bracket + 1, source[bracket].partner};
}

// Like Source::after, but it takes a name with its template arguments, and an attribute whole.
Index after_unit(const Source& source, Index at);

// The items of a list of declarations or expressions.
std::vector<Range> split_at_commas(const Source& source, Range list);

// The first token of the declaration that has a specifier at `at`.
Index start_of_declaration(const Source& source, Index at);

// The first token of what names a function and ends before `end`: `a::b<int>`, `table[i].kernel`.
Index start_of_callee(const Source& source, Index end);

// The opening brace of the function or lambda whose head `at` is in, if it has a body.
std::optional<Index> find_body(const Source& source, Index at);

// The name that a declarator, which may have specifiers before it, gives to a variable.
std::optional<Index> find_variable(const Source& source, Range declarator, bool may_be_function);

// A parameter of a function or a template.
struct Parameter {
  Index name = 0;  // if it has none, the token before which one would stand
  bool is_named = false;
  bool is_pack = false;
};

Parameter read_parameter(const Source& source, Range declaration);

}  // namespace sundog::nvcc
