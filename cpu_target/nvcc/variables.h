// Rewrites the declarations of __device__, __constant__ and __managed__ variables in a namespace.
#pragma once

#include <set>

#include "cpu_target/nvcc/pass.h"
#include "cpu_target/nvcc/source.h"

namespace sundog::nvcc {

class Variables {
 public:
  Variables(Source& source, Pass pass) : source_(source), pass_(pass) {}

  // Returns the declaration's semicolon, or nothing if it is a function's.
  std::optional<Index> rewrite(Index specifier, std::string_view scope);

  // Whether one of those so far has this name, and is not managed.
  bool has_copy_on_device(std::string_view name) const { return names_.contains(name); }

 private:
  void list(Index end, const std::string& key, const std::string& address, const std::string& bytes,
            std::string_view adder);
  void rewrite_managed(Index name, Index end, const std::string& key, bool is_defined);

  Source& source_;
  Pass pass_;
  int count_ = 0;
  std::set<std::string_view> names_;
  std::set<std::string> managed_keys_;
};

}  // namespace sundog::nvcc
