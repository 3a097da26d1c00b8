#include "cc/arguments.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <string_view>

namespace sundog::tools {
namespace {

namespace fs = std::filesystem;

// The options of gcc, clang and nvcc whose value, in the next word, could pass for an input file
// or for another option.
constexpr std::string_view kTakeAValue =
    "-o --output-file -x --x -D -U -I -L -l -B -T -u -z -include --pre-include -imacros -isystem "
    "-iquote -idirafter -isysroot --sysroot -MF -MT -MQ --param -target -Xlinker -Xassembler "
    "-Xpreprocessor -Xclang -Xcompiler -Xptxas -Xnvlink -Xcudafe --compiler-options "
    "--linker-options --ptxas-options -ccbin --compiler-bindir -odir -std --std -arch "
    "--gpu-architecture -code --gpu-code -gencode --generate-code -rdc -maxrregcount -t -cudart "
    "--cudart";

constexpr std::string_view kDoNotLink =
    "-c -E -S -M -MM -r -fsyntax-only --compile --preprocess -dc --device-c -dw --device-w -dlink "
    "--device-link -ptx --ptx -cubin --cubin -fatbin --fatbin -cuda --cuda -lib --lib";

std::optional<Language> language_of_name(std::string_view name) {
  if (name == "none") return std::nullopt;
  if (name == "cu") return Language::kCuda;
  return name.starts_with("c++") ? Language::kCxx : Language::kC;
}

std::optional<Language> language_of_source(const fs::path& file) {
  const std::string extension = file.extension();
  if (extension == ".cu") return Language::kCuda;
  if (is_among(extension, ".cpp .cc .cxx .c++ .cp .C .CPP .ii .hpp .hh")) return Language::kCxx;
  if (is_among(extension, ".c .i .h .s .S") || file == "-") return Language::kC;
  return std::nullopt;
}

// Which run-time support an object file or archive needs, by the names of its sections and symbols.
// A stray match only picks a more capable linker.
Language language_of_object(const fs::path& file, Request& request) {
  using namespace std::string_view_literals;
  if (!is_among(file.extension().native(), ".o .obj .a")) return Language::kC;
  std::ostringstream contents;
  contents << std::ifstream(file, std::ios::binary).rdbuf();
  const auto holds = [text = contents.view()](std::string_view name) {
    return text.find(name) != std::string_view::npos;
  };
  request.has_checked_objects |= holds("Checked by Sundog");
  if (const bool is_for_gpu = holds(".nvFatBinSegment");
      is_for_gpu || holds("CUDA for Sundog's CPU target")) {
    request.target_of_objects = is_for_gpu ? Target::kGpu : Target::kCpu;
    return Language::kCuda;
  }
  return holds("\0_Z"sv) || holds("__gxx_personality") ? Language::kCxx : Language::kC;
}

}  // namespace

Request::Request(const Words& arguments) {
  std::optional<Language> named;
  for (std::size_t i = 0; i < arguments.size(); i++) {
    const std::string& word = arguments[i];
    if (!word.starts_with('-') || word == "-") {
      const std::optional<Language> source = named ? named : language_of_source(word);
      inputs.push_back({i, source ? *source : language_of_object(word, *this), source.has_value(),
                        named.has_value()});
      continue;
    }
    const std::string option = word.substr(0, word.find('='));
    std::string value = word.substr(std::min(option.size() + 1, word.size()));
    if (is_among(word, kTakeAValue) && i + 1 < arguments.size()) value = arguments[++i];

    if (is_among(option, "-x --x")) named = language_of_name(value);
    if (is_among(word, "-xc -xc++ -xnone")) named = language_of_name(word.substr(2));
    links &= !is_among(word, kDoNotLink);
    names_standard |= is_among(option, "-std --std");
    names_architecture |=
        is_among(option, "-arch --gpu-architecture -code --gpu-code -gencode --generate-code");
    names_runtime |= is_among(option, "-cudart --cudart");
    if (is_among(option, "-ccbin --compiler-bindir")) host_compiler = value;
  }
  // Such as --version: libraries would turn the question into a link. A bare --show shows them.
  if (inputs.empty() && !arguments.empty()) links = false;
}

}  // namespace sundog::tools
