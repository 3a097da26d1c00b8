#include "cpu_target/nvcc/translator.h"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>

#include "cpu_target/nvcc/kernels.h"
#include "cpu_target/nvcc/ptx.h"
#include "cpu_target/nvcc/syntax.h"

namespace sundog::nvcc {
namespace {

struct Refusal {
  std::string_view start_of_name;
  std::string_view feature;
};

constexpr Refusal kRefusals[] = {
    {"tex1D", "textures"},
    {"tex2D", "textures"},
    {"tex3D", "textures"},
    {"cudaTextureObject_t", "textures"},
    {"cudaCreateTextureObject", "textures"},
    {"cudaMallocArray", "textures"},
    {"surf1D", "surfaces"},
    {"surf2D", "surfaces"},
    {"surf3D", "surfaces"},
    {"cudaSurfaceObject_t", "surfaces"},
    {"nvcuda", "tensor cores"},
    {"__cluster_dims__", "clusters of blocks"},
    {"this_cluster", "clusters of blocks"},
    {"cudaGraphAdd", "graphs that were not captured"},
    {"cudaIpcGet", "CUDA IPC"},
    {"cudaIpcOpen", "CUDA IPC"},
};

constexpr std::string_view kCountIteration = "::sundog::cpu_cuda::count_iteration()";

class Translator {
 public:
  explicit Translator(Source& source) : source_(source) {}

  void run() {
    for (Index at = 0; at < source_.size(); at++) {
      // The standard library spells some attributes as CUDA does its keywords.
      if (source_[at] == "__attribute__") at = source_.after(at + 1) - 1;
      if (source_[at].is_word()) read_word(at);
      if (!starts_launch(source_, at)) continue;
      if (device_only_.holds(at)) refuse(at, "dynamic parallelism (a launch from device code)");
      rewrite_launch(source_, at);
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
    if (word.is_any({"__global__", "__device__"})) return read_function(at);
    if (word == "__host__") return source_.erase({at, at + 1});
    if (word == "__shared__") return rewrite_shared(at);
    if (word.is_any({"__launch_bounds__", "__maxnreg__"}))
      return source_.erase({at, after_unit(source_, at)});
    if (word == "__noinline__" && source_[at - 1] != "::") {
      return source_.replace(at, "__attribute__((noinline))");
    }
    if (device_.holds(at)) read_device_word(at);
    if (source_.files()[word.file].is_system) return;
    for (const Refusal& refusal : kRefusals) {
      if (word.text.starts_with(refusal.start_of_name)) {
        refuse(at, fmt::format("{} ({})", refusal.feature, word.text));
      }
    }
  }

  void read_device_word(Index at) {
    const Token& word = source_[at];
    if (word.is_any({"for", "while"}) && source_[at + 1] == "(") rewrite_loop(at);
    if (word == "goto" && source_[at + 2] == ";") {
      source_.insert_before(at, fmt::format("{{ {}; ", kCountIteration));
      source_.insert_after(at + 2, " }");
    }
    if (word == "__assert_fail") {
      source_.replace(at, source_[at - 1] == "::" ? "sundog::cpu_cuda::fail_assertion"
                                                  : "::sundog::cpu_cuda::fail_assertion");
    }
    // What the host can call has the host's assembly, or none.
    if (word.is_any({"asm", "__asm", "__asm__"}) && device_only_.holds(at))
      rewrite_ptx(source_, at);
  }

  void refuse(Index at, std::string_view feature) {
    source_.complain(at, fmt::format("Sundog's CPU target cannot run {}; build this file with "
                                     "--target gpu",
                                     feature));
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

  // A __device__ variable needs nothing more than to lose its specifier.
  void read_function(Index specifier) {
    source_.erase({specifier, specifier + 1});
    const std::optional<Index> body = find_body(source_, specifier);
    if (!body || device_.holds(specifier)) return;
    device_ = inside(source_, *body);
    const Range head{start_of_declaration(source_, specifier), *body};
    if (find_any(source_, head, {"__host__"}) == head.end) device_only_ = device_;
    if (source_[specifier] == "__global__")
      rewrite_kernel(source_, specifier, *body, scope_at(specifier));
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
  std::vector<Namespace> namespaces_;
  Range device_;       // the latest body that kernels can run
  Range device_only_;  // the latest that the host cannot
};

bool tests_architecture(std::string line) {
  const std::size_t hash = line.find_first_not_of(" \t");
  if (hash == std::string::npos || line[hash] != '#') return false;
  const Source directive(line.erase(0, hash + 1));
  for (Index at = 1;
       directive[0].is_any({"if", "elif", "ifdef", "ifndef"}) && at < directive.size(); at++) {
    if (directive[at] == "__CUDA_ARCH__") return true;
  }
  return false;
}

}  // namespace

void translate(Source& source) { Translator(source).run(); }

std::vector<std::string> find_architecture_tests(const Source& source) {
  std::vector<std::string> warnings;
  for (const auto& [name, is_system] : source.files()) {
    const bool is_sundogs = name.find("include/sundog/") != std::string::npos;
    if (is_system || is_sundogs || !std::filesystem::is_regular_file(name)) continue;
    std::ifstream file(name);
    std::string line;
    for (int number = 1; std::getline(file, line); number++) {
      if (!tests_architecture(line)) continue;
      warnings.push_back(fmt::format(
          "{}:{}: warning: __CUDA_ARCH__ is undefined on Sundog's CPU target, so kernels take the "
          "host's side of each test of it in this file",
          name, number));
      break;
    }
  }
  return warnings;
}

}  // namespace sundog::nvcc
