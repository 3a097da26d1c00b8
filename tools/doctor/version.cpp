#include "doctor/version.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace sundog::tools::doctor {

Version::Version(const char* literal) : Version(parse(literal).value()) {}

std::optional<Version> Version::leading(std::optional<std::string_view> text) {
  constexpr std::size_t kMostDigits = 6;
  constexpr std::size_t kMostParts = 4;
  Version version;
  std::string_view rest = text.value_or("");
  while (version.size() < kMostParts) {
    const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789"));
    if (digits.size() > kMostDigits) return std::nullopt;
    if (digits.empty()) break;
    version.text_.append(version.parts_.empty() ? "" : ".").append(digits);
    std::from_chars(digits.begin(), digits.end(), version.parts_.emplace_back());
    rest.remove_prefix(digits.size());
    if (!rest.starts_with('.')) break;
    rest.remove_prefix(1);
  }
  return version.parts_.empty() ? std::nullopt : std::optional(version);
}

std::optional<Version> Version::parse(std::string_view text) {
  const std::optional<Version> version = leading(text);
  return version && version->text() == text ? version : std::nullopt;
}

Version Version::release() const { return fmt::format("{}.{}", (*this)[0], (*this)[1]).c_str(); }

std::partial_ordering Version::operator<=>(const Version& other) const {
  const auto [mine, theirs] = std::ranges::mismatch(parts_, other.parts_);
  if (mine == parts_.end() || theirs == other.parts_.end()) return 0 <=> 0;
  return *mine <=> *theirs;
}

Version cuda_version_from_code(int code) {
  code = std::clamp(code, 0, 999'999);
  return fmt::format("{}.{}", code / 1000, code % 1000 / 10).c_str();
}

Version nccl_version_from_code(int code) {
  code = std::clamp(code, 0, 999'999);
  const int unit = code < 10'000 ? 1000 : 10'000;  // it grew with 2.9
  return fmt::format("{}.{}.{}", code / unit, code % unit / 100, code % 100).c_str();
}

}  // namespace sundog::tools::doctor
