#include "common/json.h"

#include <nlohmann/json.hpp>

namespace sundog::tools {

struct Json::Value {
  nlohmann::ordered_json json;
};

Json::Json() : value_(std::make_unique<Value>()) {}
Json::Json(std::string_view text) : Json() { value_->json = std::string(text); }
Json::Json(bool truth) : Json() { value_->json = truth; }
Json::Json(double number) : Json() { value_->json = number; }
Json::Json(std::int64_t number) : Json() { value_->json = number; }
Json::Json(std::uint64_t number) : Json() { value_->json = number; }
Json::Json(const Json& other) : value_(std::make_unique<Value>(*other.value_)) {}
Json::~Json() = default;

Json& Json::operator=(Json other) noexcept {
  value_.swap(other.value_);
  return *this;
}

Json Json::array() {
  Json array;
  array.value_->json = nlohmann::ordered_json::array();
  return array;
}

Json& Json::push(const Json& element) {
  value_->json.push_back(element.value_->json);
  return *this;
}

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> members) {
  Json object;
  object.value_->json = nlohmann::ordered_json::object();
  for (const auto& [key, member] : members) object.set(key, member);
  return object;
}

Json& Json::set(std::string_view key, const Json& member) {
  value_->json[std::string(key)] = member.value_->json;
  return *this;
}

std::string Json::text() const {
  return value_->json.dump(2, ' ', /*ensure_ascii=*/true,
                           nlohmann::ordered_json::error_handler_t::replace) +
         '\n';
}

}  // namespace sundog::tools
