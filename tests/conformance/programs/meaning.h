// What a name of the API stands for, worked out from its spelling alone.
#pragma once

#include <string>
#include <typeinfo>

#include "names.h"

namespace checks {

struct Element {
  enum Class { kUnsigned, kSigned, kFloat, kHalf, kBfloat16 };

  const char* name;
  const std::type_info* type;
  std::size_t width;
  Class kind;

  bool is_integer() const { return kind == kUnsigned || kind == kSigned; }
  Word truncate(Word bits) const { return bits << (64 - 8 * width) >> (64 - 8 * width); }
  bool is_less(Word a, Word b) const;  // for integers
  Word from_small_integer(int value) const;
};

// nvshmemx_int_put_signal_nbi_block is a `put_signal_nbi` of int by a block, and nvshmem_put32 a
// `put` of untyped elements of 4 bytes.
struct Meaning {
  explicit Meaning(const Name& spelled);

  bool has(const std::string& part) const { return stem.find(part) != std::string::npos; }

  // Fails unless the function's type is `pattern`, as a demangler writes it but with T for the
  // element. A stream's form must add its stream.
  void require_type(std::string pattern) const;

  const Name& name;
  std::string stem;
  Element element;
};

}  // namespace checks
