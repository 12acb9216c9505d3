// An object in one of Hugging Face's JSON files. A null counts as absent, and whatever is absent
// without a default, or of another kind, is refused through array::Refuse().

#ifndef RANKEX_IMPORTER_HUGGINGFACE_SETTINGS_H_
#define RANKEX_IMPORTER_HUGGINGFACE_SETTINGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "importer/array/array.h"

namespace rankex::huggingface {

using array::OrRefuse;
using array::Refuse;

// Valid for as long as its JsonValue is.
class Settings {
 public:
  // `place` is the path of keys that leads to it, for messages.
  explicit Settings(JsonValue object, std::string place = "");
  // The object that a file holds.
  static Settings Parse(absl::string_view bytes, JsonParser& parser);

  JsonValue json() const { return object_; }
  bool Has(absl::string_view key) const;
  JsonValue Get(absl::string_view key) const;
  bool Flag(absl::string_view key, bool otherwise) const;
  // From 0 to 2^31.
  int64_t Count(absl::string_view key, std::optional<int64_t> otherwise = {}) const;
  double Number(absl::string_view key, double otherwise) const;
  std::string Text(absl::string_view key, std::optional<absl::string_view> otherwise = {}) const;
  Settings Object(absl::string_view key) const;
  // These two are empty if the key is absent.
  std::vector<JsonValue> List(absl::string_view key) const;
  std::vector<Settings> Objects(absl::string_view key) const;

  // A number within the value of `key`, as Count() takes it.
  int64_t ToCount(absl::string_view key, JsonValue value) const;
  // Such as 'normalizer.type "Foo" is not supported'.
  [[noreturn]] void Unsupported(absl::string_view key) const;
  [[noreturn]] void Expected(absl::string_view key, absl::string_view what, JsonValue found) const;

 private:
  std::string PlaceOf(absl::string_view key) const;

  JsonValue object_;
  std::string place_;
};

}  // namespace rankex::huggingface

#endif  // RANKEX_IMPORTER_HUGGINGFACE_SETTINGS_H_
