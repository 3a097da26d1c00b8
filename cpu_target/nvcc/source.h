#pragma once

#include <cstddef>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sundog::nvcc {

using Index = std::size_t;

// The tokens from `begin` up to `end`.
struct Range {
  Index begin = 0;
  Index end = 0;

  bool empty() const { return end <= begin; }
  bool holds(Index at) const { return at >= begin && at < end; }
};

struct Token {
  enum class Kind { kWord, kLiteral, kPunctuator, kEnd };

  // Each < and > is a token of its own, since only the grammar says how they group.
  std::string_view text;
  Kind kind = Kind::kEnd;
  std::size_t file = 0;
  std::size_t line = 0;
  Index partner = 0;  // of a bracket; any other token is its own

  bool operator==(std::string_view other) const { return text == other; }
  bool is_word() const { return kind == Kind::kWord; }
  bool is_any(std::initializer_list<std::string_view> texts) const;
};

// A preprocessor's output as tokens, with edits to them. An edit never adds or removes a line, so
// the compiler's messages and debug information still point at the user's own.
class Source {
 public:
  explicit Source(std::string text);
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  Index size() const { return tokens_.size(); }

  // Before the first token and after the last lies an empty one, so looking around is always safe.
  const Token& operator[](Index at) const { return at < size() ? tokens_[at] : end_; }

  // The token after this one, or after the brackets that it opens.
  Index after(Index at) const { return std::max(at, (*this)[at].partner) + 1; }

  // Whether no space lies between this token and the next.
  bool touches_next(Index at) const {
    return at + 1 < size() && tokens_[at].text.end() == tokens_[at + 1].text.begin();
  }

  const std::vector<std::string>& files() const { return files_; }

  // On one line, and without edits.
  std::string text_of(Range range) const;

  void replace(Index at, std::string text);
  void erase(Range range);
  // Empties a pair of brackets at once, pragmas too. The tokens in it must not be read afterwards.
  void blank(Index bracket);
  void insert_before(Index at, std::string_view text);
  void insert_after(Index at, std::string_view text);

  // Notes an error at a token, in the form that editors know from compilers.
  void complain(Index at, std::string_view message);
  const std::vector<std::string>& complaints() const { return complaints_; }

  std::string edited() const;

 private:
  struct Edit {
    std::string before;
    std::optional<std::string> replacement;
    std::string after;
  };

  void read_tokens();
  void read_directive(std::string_view directive);
  void match_brackets();

  std::string text_;
  std::vector<Token> tokens_;
  Token end_;
  std::vector<std::string> files_{"<input>"};
  std::size_t file_ = 0;
  std::size_t line_ = 1;
  std::map<Index, Edit> edits_;
  std::vector<std::string> complaints_;
};

}  // namespace sundog::nvcc
