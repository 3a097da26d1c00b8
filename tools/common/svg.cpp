#include "common/svg.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "base/error.h"
#include "common/text_file.h"

namespace sundog::tools {
namespace {

constexpr double kGlyphWidth = 0.62;  // of the font's size

std::string xml_escaped(std::string_view words) {
  std::string text;
  for (const char next : printable(words)) {
    text += next == '<' || next == '>' || next == '&' ? fmt::format("&#{};", int{next})
                                                      : std::string(1, next);
  }
  return text;
}

bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }

[[noreturn]] void cannot_write(const std::string& path) {
  const std::string reason = std::generic_category().message(errno);
  fail(Cause::kArgument, "cannot write {}: {}; give --svg another file", printable(path), reason);
}

}  // namespace

void Svg::reach(Point point) {
  extent_ = {std::max(extent_.x, point.x), std::max(extent_.y, point.y)};
}

void Svg::box(Point corner, double width, double height, const char* fill, const char* outline,
              double radius) {
  body_ += fmt::format(
      R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" rx="{}" fill="{}" stroke="{}"/>)"
      "\n",
      corner.x, corner.y, width, height, radius, fill, outline);
  reach({corner.x + width, corner.y + height});
}

void Svg::dot(Point centre, double radius, const char* fill) {
  box({centre.x - radius, centre.y - radius}, 2 * radius, 2 * radius, fill, "none", radius);
}

void Svg::line(const std::vector<Point>& points, const char* colour, double width) {
  body_ += "<polyline points=\"";
  for (const Point point : points) {
    body_ += fmt::format("{:.1f},{:.1f} ", point.x, point.y);
    reach(point);
  }
  body_ += fmt::format("\" fill=\"none\" stroke=\"{}\" stroke-width=\"{}\"/>\n", colour, width);
}

void Svg::arc(Point from, Point to, double depth, const char* colour, double width) {
  body_ += fmt::format(
      R"(<path d="M{:.1f} {:.1f}A{:.1f} {:.1f} 0 0 0 {:.1f} {:.1f}" fill="none" stroke="{}" )"
      "stroke-width=\"{:.1f}\"/>\n",
      from.x, from.y, (to.x - from.x) / 2, depth, to.x, to.y, colour, width);
  reach({to.x, to.y + depth});
}

void Svg::text(Point at, std::string_view words, const Font& font) {
  constexpr const char* kAnchors[] = {"start", "middle", "end"};
  const int anchor = static_cast<int>(font.anchor);
  body_ += fmt::format(
      R"(<text x="{:.1f}" y="{:.1f}" font-size="{}" text-anchor="{}" fill="{}"{}>{}</text>)"
      "\n",
      at.x, at.y, font.size, kAnchors[anchor], font.colour,
      font.is_bold ? " font-weight=\"bold\"" : "", xml_escaped(words));
  reach({at.x + width_of(words, font.size) * (2 - anchor) / 2, at.y});
}

double Svg::width_of(std::string_view words, double size) {
  return std::ranges::count_if(words, starts_character) * size * kGlyphWidth;
}

std::string Svg::shortened(std::string_view words, double size, double width) {
  if (width_of(words, size) <= width) return std::string(words);
  auto length = static_cast<std::size_t>(std::max(width / (size * kGlyphWidth) - 1, 0.0));
  while (length > 0 && !starts_character(words[length])) length--;
  return std::string(words.substr(0, length)) + "\u2026";
}

std::string Svg::document(std::string_view title) const {
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" )"
      R"(viewBox="0 0 {0:.0f} {1:.0f}" font-family="Helvetica, Arial, sans-serif">)"
      "\n<title>{2}</title>\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{3}</svg>\n",
      extent_.x + kMargin, extent_.y + kMargin, xml_escaped(title), body_);
}

void require_writable(const std::string& path) {
  const std::filesystem::path file = path;
  std::error_code ignored;
  if (std::filesystem::is_directory(file, ignored)) {
    errno = EISDIR;
    cannot_write(path);
  }
  if (access(file.c_str(), W_OK) == 0) return;
  const std::filesystem::path folder = file.has_parent_path() ? file.parent_path() : ".";
  if (errno != ENOENT || access(folder.c_str(), W_OK) != 0) cannot_write(path);
}

void save_picture(const std::string& path, std::string_view document) {
  std::FILE* file = std::fopen(path.c_str(), "we");
  if (file == nullptr) cannot_write(path);
  const bool is_whole = std::fwrite(document.data(), 1, document.size(), file) == document.size();
  if (std::fclose(file) != 0 || !is_whole) cannot_write(path);
}

}  // namespace sundog::tools
