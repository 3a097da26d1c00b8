#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sundog::topo {

// The legend of `nvidia-smi topo -m`, from the farthest to the nearest. SOC is SYS in older tools.
enum class Path { kUnknown, kSoc, kSys, kNode, kPhb, kPxb, kPix, kNvlink, kSelf };

// What joins two devices. A greater link is a better one.
struct Link {
  static constexpr int kMaxNvlinks = 99;

  Path path = Path::kUnknown;
  int nvlinks = 0;

  auto operator<=>(const Link&) const = default;  // NOLINT(modernize-use-nullptr)

  bool is_known() const { return path != Path::kUnknown; }
  bool is_nvlink() const { return path == Path::kNvlink; }
  bool stays_on_switches() const { return path == Path::kPix || path == Path::kPxb; }
  bool stays_in_numa_node() const { return path >= Path::kNode && path <= Path::kPix; }

  std::string name() const;     // "NV2", "PHB", or "?"
  std::string meaning() const;  // "2 NVLinks"

  // Takes the name of a known link from the start of `text`.
  static std::optional<Link> take(std::string_view& text);
};

// The links between all pairs of some devices, which are the same both ways.
class LinkMatrix {
 public:
  LinkMatrix() = default;
  explicit LinkMatrix(int size);

  int size() const { return size_; }
  Link operator()(int a, int b) const { return links_[a * size_ + b]; }
  void set(int a, int b, Link link) { links_[a * size_ + b] = links_[b * size_ + a] = link; }

  // The matrix of these devices, in this order. One that comes twice is kSelf to itself.
  LinkMatrix among(const std::vector<int>& devices) const;

 private:
  int size_ = 0;
  std::vector<Link> links_;
};

}  // namespace sundog::topo
