#include "cpu_target/nvcc/passes.h"

#include <algorithm>

namespace sundog::nvcc {
namespace {

using tools::append;

// cpu_target/runtime/undefined_arithmetic.cpp has their handlers.
constexpr const char* kArithmeticChecks =
    "shift-exponent,float-cast-overflow,integer-divide-by-zero,signed-integer-overflow";
constexpr const char* kHandlers[] = {
    "shift_out_of_bounds", "float_cast_overflow", "divrem_overflow", "add_overflow",
    "sub_overflow",        "mul_overflow",        "negate_overflow"};

std::string literal_of(std::string_view bytes) {
  std::string text = "\"";
  for (const unsigned char byte : bytes) {
    if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' && byte != '?') {
      text += static_cast<char>(byte);
    } else {
      text += '\\';
      for (const int shift : {6, 3, 0}) text += static_cast<char>('0' + (byte >> shift & 7));
    }
  }
  return text + '"';
}

}  // namespace

Passes::Passes(HostCompiler& compiler, const Options::Input& source, const std::string& object)
    : compiler_(compiler), source_(source) {
  // Left alone, the preprocessor would name the rule and its file after its own output.
  const Options& options = compiler.options;
  const auto has = [&](const char* option) { return has_option(options.preprocess, option); };
  Words flags;
  if (has("-MD") || has("-MMD")) {
    if (!has("-MT") && !has("-MQ")) rule_flags_ = {"-MQ", object};
    rule_file_ = options.rule_file.empty()
                     ? std::filesystem::path(object).replace_extension(".d").string()
                     : options.rule_file;
    device_rule_file_ = compiler.new_file(".d");
    flags = rule_flags_;
    append(flags, {"-MF", device_rule_file_});
    append(rule_flags_, {"-MF", rule_file_});
  }
  std::string text = preprocess(Pass::kDevice, flags);
  if (options.standard.ends_with("++11") && text.find("sundog/device/caller.h") != text.npos) {
    standard_ = {"-std=gnu++14"};  // which Sundog's device calls need
  }
  // The libcu++ of CUDA 13 needs C++17. That of the release which this claims to be did not.
  if ((options.standard.ends_with("++11") || options.standard.ends_with("++14")) &&
      text.find("cuda/std/__internal/cpp_dialect.h") != text.npos) {
    standard_ = {"-std=gnu++17"};
  }
  if (!standard_.empty()) text = preprocess(Pass::kDevice, flags);
  device_code_ = translate(std::move(text), Pass::kDevice);
}

std::string Passes::host_code() {
  const std::string image = make_image();
  std::string code = translate(preprocess(Pass::kHost, rule_flags_), Pass::kHost);
  // Either pass may include what the other does not.
  if (!rule_file_.empty())
    write_file(rule_file_, read_file(rule_file_) + read_file(device_rule_file_));
  // The assembly tells a debugger the type of threadIdx before any image is loaded.
  return code + fmt::format(R"(
# 1 "<device code>" 3
sundog::cpu_cuda::Unit* sundog::cpu_cuda::this_unit() {{
  __attribute__((aligned(8))) static const char image[] = {};
  static Unit* const unit = add_unit(image, sizeof image, {});
  __asm__("" : : "r"(&threadIdx), "r"(&blockIdx), "r"(&blockDim), "r"(&gridDim));
  return unit;
}}
__attribute__((constructor(101))) static void sundog_add_unit() {{ sundog::cpu_cuda::this_unit(); }}
)",
                            literal_of(image), compiler_.options.is_relocatable);
}

Words Passes::host_flags() const { return flags_of(Pass::kHost); }

Words Passes::flags_of(Pass pass) const {
  Words flags = compiler_.code_flags(Options::Language::kCuda);
  append(flags, standard_);
  append(flags, {SUNDOG_SANITIZER_FLAGS});  // a sanitized library works only in such a program
  if (pass == Pass::kHost) {
    // What only device code uses looks unused once that is gone.
    append(flags, {"-Wno-unused-function", "-Wno-unused-parameter", "-Wno-unused-variable",
                   "-Wno-unused-const-variable"});
    return flags;
  }
  // As with nvcc, warnings are for host code, and kernels may alias types. Probes make a large
  // frame hit its stack's guard, and not leap over it.
  append(flags, {"-w", "-fno-strict-aliasing", "-fstack-clash-protection", "-fwrapv",
                 fmt::format("-fsanitize={}", kArithmeticChecks),
                 fmt::format("-fsanitize-recover={}", kArithmeticChecks), "-fPIC", "-fno-lto",
                 "-ffunction-sections", "-fdata-sections"});
  // With these, no code is made for what no kernel reaches.
  if (!compiler_.options.is_relocatable) append(flags, {"-fwhole-program", "-fvisibility=hidden"});
  if (compiler_.options.is_relocatable)
    append(flags, {"-fvisibility=default", "-fno-semantic-interposition"});
  return flags;
}

std::string Passes::preprocess(Pass pass, const Words& more_flags) {
  const std::string output = compiler_.new_file(".ii");
  Words flags = flags_of(pass);
  if (pass == Pass::kDevice)
    flags.push_back(fmt::format("-D__CUDA_ARCH__={}", compiler_.options.architecture()));
  compiler_.run({flags, compiler_.source_flags(source_), more_flags, {"-E", "-o", output}});
  return read_file(output);
}

std::string Passes::translate(std::string text, Pass pass) {
  Source source(std::move(text));
  nvcc::translate(source, pass, bodies_);
  for (const std::string& line : source.complaints()) fmt::print(stderr, "{}\n", line);
  if (!source.complaints().empty()) throw Stopped{1};
  return source.edited();
}

// What the image leaves undefined, such as a sanitizer's functions, it finds in the program.
std::string Passes::make_image() {
  const std::string code = compiler_.new_file(".ii");
  const std::string object = compiler_.new_file(".device.o");
  const std::string image = compiler_.new_file(".so");
  write_file(code, device_code_);
  compiler_.run({flags_of(Pass::kDevice), {code, "-c", "-o", object}});

  Words flags{"-shared",
              object,
              "-T",
              compiler_.toolkit / "lib64/image.ld",
              "-Wl,--gc-sections,-z,norelro",
              compiler_.library_flag(),
              "-lcudart",
              "-lm"};
  for (const char* handler : kHandlers)
    flags.push_back(fmt::format("-Wl,--wrap=__ubsan_handle_{}", handler));
  std::ranges::copy_if(
      compiler_.options.common, std::back_inserter(flags), [](const std::string& word) {
        return word.starts_with("-m") || word.starts_with("--sysroot=") || word == "--coverage";
      });
  compiler_.run({flags, {"-o", image}});
  return read_file(image);
}

}  // namespace sundog::nvcc
