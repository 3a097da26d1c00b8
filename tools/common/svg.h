#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sundog::tools {

// A picture on a white ground, as large as what is drawn on it. Later shapes cover earlier ones.
class Svg {
 public:
  static constexpr const char* kInk = "#1f2933";
  static constexpr const char* kFaintInk = "#616e7c";
  static constexpr double kMargin = 24;

  struct Point {
    double x;
    double y;
  };
  enum class Anchor { kStart, kMiddle, kEnd };
  struct Font {
    double size = 12;
    Anchor anchor = Anchor::kStart;
    const char* colour = kInk;
    bool is_bold = false;
  };

  void box(Point corner, double width, double height, const char* fill,
           const char* outline = "none", double radius = 0);
  void dot(Point centre, double radius, const char* fill);
  void line(const std::vector<Point>& points, const char* colour, double width = 1);
  // From one point to another beside it, hanging `depth` below them.
  void arc(Point from, Point to, double depth, const char* colour, double width);
  // Any bytes stay text. `at` is on the baseline.
  void text(Point at, std::string_view words, const Font& font);

  // No less than the width in common sans-serif fonts.
  static double width_of(std::string_view words, double size);
  // With an ellipsis in place of what does not fit.
  static std::string shortened(std::string_view words, double size, double width);

  double right() const { return extent_.x; }
  double bottom() const { return extent_.y; }

  std::string document(std::string_view title) const;

 private:
  void reach(Point point);

  std::string body_;
  Point extent_{0, 0};
};

// Throws unless a picture could be saved at `path`, so that no work is done in vain.
void require_writable(const std::string& path);
void save_picture(const std::string& path, std::string_view document);

}  // namespace sundog::tools
