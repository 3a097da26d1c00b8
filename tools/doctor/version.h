#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sundog::tools::doctor {

// Numbers with dots between them. Only the parts that both versions have are compared, so 535 is
// neither below nor above 535.54.03.
class Version {
 public:
  Version(const char* literal);

  // The version that `text` starts with, or that is all of it.
  static std::optional<Version> leading(std::optional<std::string_view> text);
  static std::optional<Version> parse(std::string_view text);

  const std::string& text() const { return text_; }  // as it was spelled
  std::size_t size() const { return parts_.size(); }
  int operator[](std::size_t index) const { return index < size() ? parts_[index] : 0; }

  // The first two parts, by which a toolkit goes.
  Version release() const;

  std::partial_ordering operator<=>(const Version& other) const;
  bool operator==(const Version& other) const { return std::is_eq(*this <=> other); }

 private:
  Version() = default;

  std::string text_;
  std::vector<int> parts_;
};

// From the codes that libraries return: CUDA's 12040 and NCCL's 2804 or 21803.
Version cuda_version_from_code(int code);
Version nccl_version_from_code(int code);

}  // namespace sundog::tools::doctor
