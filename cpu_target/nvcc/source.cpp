#include "cpu_target/nvcc/source.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

namespace sundog::nvcc {
namespace {

using Kind = Token::Kind;
using std::string_view;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_in_word(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || c == '$' || byte >= 0x80;
}

// Each of these measures what `text` starts with. Whatever is not closed runs to the end.

std::size_t length_through(string_view text, string_view closer, std::size_t from) {
  const std::size_t found = text.find(closer, from);
  return found == string_view::npos ? text.size() : found + closer.size();
}

std::size_t length_of_line(string_view text) { return std::min(text.find('\n'), text.size()); }

std::size_t length_of_quoted(string_view text) {
  std::size_t at = 1;
  while (at < text.size() && text[at] != text[0] && text[at] != '\n')
    at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

std::size_t length_of_raw_string(string_view text) {
  const std::size_t open = length_through(text, "(", 1);
  return length_through(
      text, fmt::format("){}\"", text.substr(1, std::max<std::size_t>(open, 2) - 2)), open);
}

// A number may hold points and digit separators. A sign in its exponent can pass for an operator.
std::size_t length_of_word(string_view text) {
  const bool is_number = is_digit(text[0]);
  const auto belongs = [&](char c) {
    return is_in_word(c) || (is_number && (c == '.' || c == '\''));
  };
  return std::ranges::find_if_not(text, belongs) - text.begin();
}

Token first_token(string_view text) {
  if (text[0] == '"' || text[0] == '\'')
    return {text.substr(0, length_of_quoted(text)), Kind::kLiteral};
  if (is_in_word(text[0])) {
    const Token word{text.substr(0, length_of_word(text)),
                     is_digit(text[0]) ? Kind::kLiteral : Kind::kWord};
    const string_view rest = text.substr(word.text.size());
    if (!rest.starts_with('"') || !word.is_any({"R", "LR", "uR", "UR", "u8R"})) return word;
    return {text.substr(0, word.text.size() + length_of_raw_string(rest)), Kind::kLiteral};
  }
  for (const string_view group : {"::", "->", "...", "==", "!=", "<=", ">=", "--"}) {
    if (text.starts_with(group)) return {text.substr(0, group.size()), Kind::kPunctuator};
  }
  return {text.substr(0, 1), Kind::kPunctuator};
}

string_view without_indent(string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

// A line marker escapes quotes and backslashes.
std::string unquoted(string_view quoted) {
  std::string name;
  for (std::size_t at = 1; at + 1 < quoted.size(); at++)
    name += quoted[quoted[at] == '\\' ? ++at : at];
  return name;
}

// These advise nvcc. A host compiler would warn of them.
bool is_nvcc_pragma(string_view directive) {
  if (!directive.starts_with("pragma")) return false;
  const string_view name = without_indent(directive.substr(6));
  return name.starts_with("unroll") || name.starts_with("nv_") || name.starts_with("diag_") ||
         name.starts_with("hd_warning");
}

}  // namespace

bool Token::is_any(std::initializer_list<string_view> texts) const {
  return std::ranges::find(texts, text) != texts.end();
}

Source::Source(std::string text) : text_(std::move(text)) {
  read_tokens();
  match_brackets();
}

void Source::read_tokens() {
  bool starts_line = true;
  for (string_view rest = text_; !rest.empty();) {
    std::size_t length = 1;
    if (rest[0] == '#' && starts_line) {
      length = length_of_line(rest);
      read_directive(rest.substr(0, length));
    } else if (rest.starts_with("//")) {
      length = length_of_line(rest);
    } else if (rest.starts_with("/*")) {
      length = length_through(rest, "*/", 2);
    } else if (std::isspace(static_cast<unsigned char>(rest[0])) == 0) {
      const Token token = first_token(rest);
      tokens_.push_back({token.text, token.kind, file_, line_, size()});
      length = token.text.size();
      starts_line = false;
    }
    starts_line |= rest[length - 1] == '\n';
    line_ += std::ranges::count(rest.substr(0, length), '\n');
    rest.remove_prefix(length);
  }
}

// A line marker, as in `# 12 "ring.cu" 2 3`, names the next line.
void Source::read_directive(string_view directive) {
  string_view rest = without_indent(directive.substr(1));
  if (is_nvcc_pragma(rest)) {
    std::fill_n(text_.begin() + (directive.data() - text_.data()), directive.size(), ' ');
    return;
  }
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
  rest = without_indent(rest.substr(end - rest.data()));
  if (error != std::errc() || !rest.starts_with('"')) return;
  const std::size_t length = length_of_quoted(rest);
  const std::string name = unquoted(rest.substr(0, length));
  line_ = number - 1;
  file_ = std::ranges::find(files_, name) - files_.begin();
  if (file_ == files_.size()) files_.push_back(name);
}

// A bracket with no partner stays its own. The compiler will have a better message for it.
void Source::match_brackets() {
  std::vector<Index> open;
  for (Index at = 0; at < size(); at++) {
    if (tokens_[at].is_any({"(", "[", "{"})) open.push_back(at);
    if (!tokens_[at].is_any({")", "]", "}"}) || open.empty()) continue;
    std::swap(tokens_[at].partner, tokens_[open.back()].partner);
    open.pop_back();
  }
}

std::string Source::text_of(Range range) const {
  std::string text;
  for (Index at = range.begin; at < std::min(range.end, size()); at++) {
    if (at != range.begin && !touches_next(at - 1)) text += ' ';
    text += tokens_[at].text;
  }
  std::ranges::replace(text, '\n', ' ');
  return text;
}

void Source::replace(Index at, std::string text) { edits_[at].replacement = std::move(text); }

void Source::erase(Range range) {
  for (Index at = range.begin; at < range.end; at++) replace(at, "");
}

void Source::blank(Index bracket) {
  const auto place_of = [&](Index at) { return tokens_[at].text.data() - text_.data(); };
  const std::size_t end = place_of(tokens_[bracket].partner);
  for (std::size_t at = place_of(bracket) + 1; at < end;) {
    const std::size_t line_end = std::min(text_.find('\n', at), end);
    const bool is_line_marker = text_[at - 1] == '\n' && text_.compare(at, 2, "# ") == 0;
    if (!is_line_marker) std::fill(&text_[at], &text_[line_end], ' ');
    at = line_end + 1;
  }
}

void Source::insert_before(Index at, string_view text) { edits_[at].before += text; }
void Source::insert_after(Index at, string_view text) { edits_[at].after += text; }

void Source::complain(Index at, string_view message) {
  const Token& token = (*this)[at];
  complaints_.push_back(fmt::format("{}:{}: error: {}", files_[token.file], token.line, message));
}

std::string Source::edited() const {
  std::string result;
  const char* copied = text_.data();
  for (const auto& [at, edit] : edits_) {
    if (at >= size()) break;
    const string_view old = tokens_[at].text;
    result.append(copied, old.data()).append(edit.before);
    if (edit.replacement) {
      // Padding keeps the columns of later tokens, as far as it can.
      result.append(*edit.replacement);
      result.append(old.size() - std::min(old.size(), edit.replacement->size()), ' ');
      result.append(std::ranges::count(old, '\n'), '\n');
    } else {
      result.append(old);
    }
    result.append(edit.after);
    copied = old.data() + old.size();
  }
  return result.append(copied, text_.data() + text_.size());
}

}  // namespace sundog::nvcc
