#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace sundog::tools {

// A JSON value to be written. It hides nlohmann-json, which is slow to compile.
class Json {
 public:
  Json();  // null
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  Json(bool truth);
  Json(double number);  // null unless it is finite
  Json(std::int64_t number);
  Json(std::uint64_t number);
  template <std::integral T>
  Json(T number)
      : Json(std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>{number}) {}
  template <class T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}
  template <class T>
  Json(const std::vector<T>& elements) : Json(array()) {
    for (const T& element : elements) push(element);
  }

  Json(const Json& other);
  Json& operator=(Json other) noexcept;
  ~Json();

  static Json array();
  Json& push(const Json& element);

  // Members keep the order in which they were set.
  static Json object(std::initializer_list<std::pair<std::string_view, Json>> members = {});
  Json& set(std::string_view key, const Json& member);

  // Indented, with a final newline, and in ASCII, so a terminal may show it. Bytes that were not
  // UTF-8 become U+FFFD.
  std::string text() const;

 private:
  struct Value;
  std::unique_ptr<Value> value_;
};

}  // namespace sundog::tools
