// Writes compact JSON from values:
//
//   Json::Object({{"name", name}, {"hits", Json::Array(hits, ToJson)}}).text()

#ifndef RANKEX_BASE_JSON_WRITER_H_
#define RANKEX_BASE_JSON_WRITER_H_

#include <concepts>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/json.h"

namespace rankex {

class Json {
 public:
  using Members = std::vector<std::pair<std::string, Json>>;

  Json(const char* text) : text_(JsonString(text)) {}
  Json(const std::string& text) : text_(JsonString(text)) {}
  Json(absl::string_view text) : text_(JsonString(text)) {}
  template <std::integral Whole>
  Json(Whole number) {
    if constexpr (std::same_as<Whole, bool>) {
      text_ = number ? "true" : "false";
    } else {
      text_ = absl::StrCat(number);
    }
  }
  // What is JSON already, such as a tensor or a number with a fraction.
  static Json Verbatim(std::string json) { return {std::move(json), 0}; }

  template <typename Items, typename Convert = std::identity>
  static Json Array(const Items& items, Convert convert = {}) {
    const auto append = [&](std::string* out, const auto& item) {
      *out += Json(convert(item)).text_;
    };
    return Verbatim(absl::StrCat("[", absl::StrJoin(items, ",", append), "]"));
  }

  // `convert` gives each item's key and value as a pair.
  template <typename Items = Members, typename Convert = std::identity>
  static Json Object(const Items& items, Convert convert = {}) {
    const auto append = [&](std::string* out, const auto& item) {
      const auto& [key, value] = convert(item);
      absl::StrAppend(out, JsonString(key), ":", Json(value).text_);
    };
    return Verbatim(absl::StrCat("{", absl::StrJoin(items, ",", append), "}"));
  }

  const std::string& text() const { return text_; }

 private:
  Json(std::string json, int /*verbatim*/) : text_(std::move(json)) {}

  std::string text_;
};

}  // namespace rankex

#endif  // RANKEX_BASE_JSON_WRITER_H_
