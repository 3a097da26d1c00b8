#include "cpu_target/nvcc/translator.h"

#include <fmt/core.h>

#include <algorithm>

#include "cpu_target/nvcc/kernels.h"
#include "cpu_target/nvcc/ptx.h"
#include "cpu_target/nvcc/syntax.h"
#include "cpu_target/nvcc/variables.h"

namespace sundog::nvcc {
namespace {

constexpr std::string_view kCountIteration = "::sundog::cpu_cuda::count_iteration()";

// The CPU target's copies of these libraries take the compiler for a host's, and so mark nothing
// as device code.
constexpr std::string_view kLibcudacxx = "/cpu/include/cuda/";
constexpr std::string_view kThrust = "/cpu/include/thrust/";
constexpr std::string_view kToolkit = "/cpu/include/";

class Translator {
 public:
  Translator(Source& source, Pass pass, DeviceBodies& bodies)
      : source_(source), pass_(pass), bodies_(bodies), variables_(source, pass) {}

  void run() {
    for (Index at = 0; at < source_.size(); at++) {
      // The standard library spells some attributes as CUDA does its keywords.
      if (source_[at] == "__attribute__") at = source_.after(at + 1) - 1;
      if (blanked_.holds(at)) at = blanked_.end;
      if (source_[at].is_word()) read_word(at);
      if (!starts_launch(source_, at)) continue;
      rewrite_launch(source_, at, device_only_.holds(at));
      at += 2;
    }
  }

 private:
  struct Namespace {
    std::string name;
    Index end;
  };

  void read_word(Index at) {
    const Token& word = source_[at];
    if (word == "namespace") return enter_namespace(at);
    if (word.is_any({"__global__", "__device__", "__constant__", "__managed__"}))
      return read_declaration(at);
    if (word == "__host__" || (word == "__shared__" && pass_ == Pass::kHost))
      return source_.erase({at, at + 1});
    if (word == "__shared__") return rewrite_shared(at);
    if (word.is_any({"__launch_bounds__", "__maxnreg__", "__cluster_dims__"}))
      return source_.erase({at, after_unit(source_, at)});
    if (word == "__noinline__" && source_[at - 1] != "::") {
      return source_.replace(at, "__attribute__((noinline))");
    }
    // In the host pass, what the host can call has the host's assembly.
    if (word.is_any({"asm", "__asm", "__asm__"}) &&
        (pass_ == Pass::kDevice ? device_ : device_only_).holds(at)) {
      return rewrite_ptx(source_, at);
    }
    if (pass_ == Pass::kHost) return order_thrust(at);
    if (device_.holds(at) || is_libcudacxx_[word.file]) read_device_word(at);
    // Its launches still instantiate their kernels, but no code is made for what it calls.
    if (word == "main" && source_[at - 1] == "int" && scope_at(at) == "::") {
      prepend_to_function(at, "__builtin_trap();");
    }
  }

  void read_device_word(Index at) {
    const Token& word = source_[at];
    if (word.is_any({"for", "while"}) && source_[at + 1] == "(") rewrite_loop(at);
    if (word == "goto" && source_[at + 2] == ";") {
      source_.insert_before(at, fmt::format("{{ {}; ", kCountIteration));
      source_.insert_after(at + 2, " }");
    }
    if (word == "__assert_fail") call_runtime(at, "fail_assertion");
    // How libcu++ waits on a host. The thread that it waits for may be one of this block's.
    if (is_libcudacxx_[word.file] && word.is_any({"nanosleep", "sched_yield"}))
      call_runtime(at, "pass_turn");
  }

  void call_runtime(Index at, std::string_view function) {
    source_.replace(
        at, fmt::format("{}sundog::cpu_cuda::{}", source_[at - 1] == "::" ? "" : "::", function));
  }

  // Thrust's CPU back end works on the calling thread, so it must first wait as its CUDA one would.
  // Every algorithm starts with the first of these functions, and memory is freed by the second.
  // The temporary in a call of the first lives until the algorithm returns.
  void order_thrust(Index at) {
    if (!is_thrust_[source_[at].file] || !source_[at].is_any({"derived_cast", "do_deallocate"}))
      return;
    if (source_[at] == "derived_cast" && source_[at - 1] == "::" && source_[at + 1] == "(") {
      source_.insert_after(at + 1, "(void(::sundog::cpu_cuda::ThrustAlgorithm()), ");
      return source_.insert_before(source_[at + 1].partner, ")");
    }
    prepend_to_function(at, at_run_time("await_default_stream"));
  }

  static std::string at_run_time(std::string_view function) {
    return fmt::format("if (!__builtin_is_constant_evaluated()) ::sundog::cpu_cuda::{}();",
                       function);
  }

  // Unless this is a call of the function, or only declares it.
  void prepend_to_function(Index name, std::string_view statement) {
    if (source_[name + 1] != "(" || source_[name - 1].is_any({"::", "(", ",", ".", "->"})) return;
    if (const auto body = find_body(source_, name)) source_.insert_after(*body, statement);
  }

  std::vector<bool> files_under(std::string_view folder) const {
    std::vector<bool> found;
    for (const std::string& name : source_.files()) found.push_back(name.find(folder) != name.npos);
    return found;
  }

  void enter_namespace(Index at) {
    std::string name;
    for (at++; source_[at].is_word() || source_[at].is_any({"::", "["});
         at = after_unit(source_, at)) {
      if (source_[at].is_word() && !source_[at].is_any({"inline", "__attribute__"})) {
        name.append(source_[at].text).append("::");
      }
    }
    std::erase_if(namespaces_, [&](const Namespace& other) { return other.end < at; });
    if (source_[at] == "{") namespaces_.push_back({std::move(name), source_[at].partner});
  }

  std::string scope_at(Index at) const {
    std::string scope = "::";
    for (const Namespace& enclosing : namespaces_)
      scope += at < enclosing.end ? enclosing.name : "";
    return scope;
  }

  void read_declaration(Index specifier) {
    source_.erase({specifier, specifier + 1});
    if (specifier < declared_until_) return;  // it is one of several
    const bool is_lambda = is_in_lambda_head(specifier);
    if (!is_lambda && source_[specifier] != "__global__" && !device_.holds(specifier)) {
      if (const auto end = variables_.rewrite(specifier, scope_at(specifier))) {
        declared_until_ = *end;
        return;
      }
    }
    const std::optional<Index> body = find_body(source_, specifier);
    if (!body || source_[*body].partner <= *body || device_only_.holds(specifier)) return;
    declared_until_ = *body;
    const Range head{is_lambda ? specifier - 1 : start_of_declaration(source_, specifier), *body};
    const auto has = [&](std::initializer_list<std::string_view> words) {
      return find_any(source_, head, words) != head.end;
    };
    if (!device_.holds(specifier)) device_ = inside(source_, *body);
    if (uses_thrust_ && pass_ == Pass::kDevice)
      bodies_.insert(source_.text_of(inside(source_, *body)));
    if (has({"__host__"})) return keep_from_thrust(*body);
    device_only_ = inside(source_, *body);
    if (source_[specifier] == "__global__") {
      rewrite_kernel(source_, specifier, *body, scope_at(specifier), pass_);
      if (pass_ == Pass::kHost) blanked_ = device_only_;
    } else if (pass_ == Pass::kHost && !has({"constexpr", "consteval"}) &&
               !is_right_on_host(device_only_)) {
      // A lambda's captures, and a deduced type, follow from the body.
      if (!is_lambda && !has({"auto", "decltype"})) {
        source_.blank(*body);
        blanked_ = device_only_;
      }
      source_.insert_after(*body, "::sundog::cpu_cuda::refuse_host_call();");
    }
  }

  bool is_in_lambda_head(Index specifier) const {
    const Index before = specifier - (source_[specifier - 1] == "__host__" ? 2 : 1);
    if (source_[before] == "]")
      return source_[before - 1] != "]" || source_[source_[before].partner + 1] != "[";
    return source_[before] == ")" && source_[source_[before].partner - 1] == "]";
  }

  // A function for both sides whose host branch Thrust would take in silence. The toolkit's own
  // give the same result on either.
  void keep_from_thrust(Index body) {
    if (pass_ == Pass::kDevice || !uses_thrust_ || is_toolkits_[source_[body].file] ||
        is_right_on_host(inside(source_, body)))
      return;
    source_.insert_after(body, at_run_time("refuse_call_by_thrust"));
  }

  // For Thrust, which calls device code there.
  bool is_right_on_host(Range body) const {
    if (!uses_thrust_ || !bodies_.contains(source_.text_of(body))) return false;
    for (Index at = body.begin; at < body.end; at++) {
      if (variables_.has_copy_on_device(source_[at].text) && !source_[at - 1].is_any({".", "->"}))
        return false;
    }
    return true;
  }

  // The count goes in a `for`'s step, where `continue` cannot skip it and a condition may still be
  // a declaration.
  void rewrite_loop(Index keyword) {
    const Range head = inside(source_, keyword + 1);
    if (head.empty()) return;
    if (source_[keyword] == "for") {
      const Index first = find_any(source_, head, {";"});
      const Index second = find_any(source_, {first + 1, head.end}, {";"});
      if (second == head.end) return;  // over a range, which ends
      source_.insert_after(second,
                           fmt::format("{}{}", kCountIteration, second + 1 < head.end ? "," : ""));
    } else if (source_[head.end + 1] != ";") {
      source_.replace(keyword, "for");
      source_.insert_after(keyword + 1, ";");
      source_.insert_before(head.end, fmt::format("; {}", kCountIteration));
    } else if (!source_[head.begin].is_any({"0", "false"}) || head.begin + 1 != head.end) {
      source_.insert_after(keyword + 1, fmt::format("{},", kCountIteration));  // it may end a `do`
    }
  }

  // `extern __shared__ T name[];` becomes `static thread_local T (&name)[] = ...;`.
  void rewrite_shared(Index at) {
    source_.replace(at, "thread_local");
    const Range specifiers{start_of_declaration(source_, at), at + 2};
    const Index keyword = find_any(source_, specifiers, {"extern"});
    if (keyword == specifiers.end) return;
    const Index end = find_any(source_, {at, source_.size()}, {";", "}"});
    for (const Range declarator : split_at_commas(source_, {at, end})) {
      const Index bracket = find_any(source_, declarator, {"["});
      // With a size, or as no array, it is another file's variable.
      if (source_[bracket + 1] != "]" || !source_[bracket - 1].is_word()) continue;
      const std::string_view name = source_[bracket - 1].text;
      source_.replace(keyword, "static");
      source_.replace(bracket - 1, fmt::format("(&{})", name));
      source_.insert_before(
          declarator.end,
          fmt::format(
              " = reinterpret_cast<decltype({})>(*::sundog::cpu_cuda::dynamic_shared_memory())",
              name));
    }
  }

  Source& source_;
  const Pass pass_;
  DeviceBodies& bodies_;
  Variables variables_;
  const std::vector<bool> is_libcudacxx_ = files_under(kLibcudacxx);  // by file
  const std::vector<bool> is_thrust_ = files_under(kThrust);
  const std::vector<bool> is_toolkits_ = files_under(kToolkit);
  const bool uses_thrust_ = std::ranges::count(is_thrust_, true) != 0;
  std::vector<Namespace> namespaces_;
  Index declared_until_ = 0;
  Range device_;       // the latest body that kernels can run
  Range device_only_;  // the latest that the host cannot
  Range blanked_;
};

}  // namespace

void translate(Source& source, Pass pass, DeviceBodies& bodies) {
  Translator(source, pass, bodies).run();
}

}  // namespace sundog::nvcc
