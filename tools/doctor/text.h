// Small tools for the text of other programs.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "common/shell.h"
#include "common/text_file.h"

namespace sundog::tools::doctor {

// What follows the first `label` on its line.
std::optional<std::string_view> after(std::string_view text, std::string_view label);

// "a, b, c". Past `most` words, the rest are only counted.
std::string listed(const Words& words, std::size_t most = 16);

// The bytes of a file of the system, or nothing at all if it is missing or huge.
std::string contents(const std::filesystem::path& file);

// Unlike std::filesystem's, these take a path that may not be looked at for one that is absent.
bool is_file(const std::filesystem::path& path);
bool is_folder(const std::filesystem::path& path);
bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b);
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder);  // sorted

}  // namespace sundog::tools::doctor
