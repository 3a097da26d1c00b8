#include "meaning.h"

#include <cxxabi.h>

#include <memory>
#include <string_view>
#include <type_traits>

namespace checks {
namespace {

template <class T>
Element element_of(const char* name) {
  const Element::Class kind = std::is_same_v<T, sundog_half>       ? Element::kHalf
                              : std::is_same_v<T, sundog_bfloat16> ? Element::kBfloat16
                              : std::is_floating_point_v<T>        ? Element::kFloat
                              : std::is_signed_v<T>                ? Element::kSigned
                                                                   : Element::kUnsigned;
  return {name, &typeid(T), sizeof(T), kind};
}

// As in NVSHMEM's manual, and on purpose not taken from the table under test.
const std::vector<Element>& elements() {
  static const std::vector<Element> all = {
      element_of<float>("float"),
      element_of<double>("double"),
      element_of<sundog_half>("half"),
      element_of<sundog_bfloat16>("bfloat16"),
      element_of<char>("char"),
      element_of<signed char>("schar"),
      element_of<short>("short"),
      element_of<int>("int"),
      element_of<long>("long"),
      element_of<long long>("longlong"),
      element_of<unsigned char>("uchar"),
      element_of<unsigned short>("ushort"),
      element_of<unsigned>("uint"),
      element_of<unsigned long>("ulong"),
      element_of<unsigned long long>("ulonglong"),
      element_of<std::int8_t>("int8"),
      element_of<std::int16_t>("int16"),
      element_of<std::int32_t>("int32"),
      element_of<std::int64_t>("int64"),
      element_of<std::uint8_t>("uint8"),
      element_of<std::uint16_t>("uint16"),
      element_of<std::uint32_t>("uint32"),
      element_of<std::uint64_t>("uint64"),
      element_of<std::size_t>("size"),
      element_of<std::ptrdiff_t>("ptrdiff"),
  };
  return all;
}

bool replace_first(std::string& words, std::string_view part, const std::string& with = "") {
  const std::size_t at = words.find(part);
  if (at != std::string::npos) words.replace(at, part.size(), with);
  return at != std::string::npos;
}

std::string spelling_of(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> spelling(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
  return spelling.get();
}

}  // namespace

bool Element::is_less(Word a, Word b) const {
  const auto is_negative = [&](Word bits) {
    return kind == kSigned && bits >> (8 * width - 1) != 0;
  };
  return is_negative(a) != is_negative(b) ? is_negative(a) : a < b;
}

Word Element::from_small_integer(int value) const {
  const auto single = same_bytes<std::uint32_t>(static_cast<float>(value));
  if (kind == kBfloat16 || value == 0) return single >> 16;
  if (kind == kHalf) return (single >> 31 << 15) | (((single & 0x7fffffff) >> 13) - (112 << 10));
  return width == 4 ? single : same_bytes<Word>(static_cast<double>(value));
}

Meaning::Meaning(const Name& spelled)
    : name(spelled),
      stem(spelled.text.substr(spelled.text.find('_') + 1)),
      element(element_of<std::uint64_t>("signal")) {
  const char* suffix = name.form == Form::kStream  ? "_on_stream"
                       : name.form == Form::kWarp  ? "_warp"
                       : name.form == Form::kBlock ? "_block"
                                                   : "";
  REQUIRE(replace_first(stem, suffix));

  for (const Element& typed : elements()) {
    const std::string prefix = typed.name + std::string("_");
    if (stem.compare(0, prefix.size(), prefix) != 0) continue;
    stem.erase(0, prefix.size());
    element = typed;
    return;
  }
  for (const auto& [size, width] :
       {std::pair("mem", 1U), {"128", 16}, {"64", 8}, {"32", 4}, {"16", 2}, {"8", 1}}) {
    if (replace_first(stem, size)) element = {size, &typeid(void), width, Element::kUnsigned};
  }
}

void Meaning::require_type(std::string pattern) const {
  if (name.form == Form::kStream && !replace_first(pattern, "()", "(CUstream_st*)")) {
    replace_first(pattern, ")", ", CUstream_st*)");
  }
  for (const auto& [alias, type] : {std::pair("T", element.type),
                                    {"size_t", &typeid(std::size_t)},
                                    {"ptrdiff_t", &typeid(std::ptrdiff_t)},
                                    {"uint64_t", &typeid(std::uint64_t)}}) {
    while (replace_first(pattern, alias, spelling_of(*type))) {
    }
  }
  REQUIRE_EQ(spelling_of(*name.type), pattern);
}

}  // namespace checks
