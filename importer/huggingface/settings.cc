#include "importer/huggingface/settings.h"

#include "base/file.h"
#include "base/unpack.h"

namespace rankex::huggingface {

using Kind = JsonValue::Kind;

Settings::Settings(JsonValue object, std::string place)
    : object_(object), place_(std::move(place)) {
  if (object.is_object()) return;
  Refuse(place_.empty() ? "the file" : place_, " should be an object, but is ", object.Excerpt());
}

Settings Settings::Parse(absl::string_view bytes, JsonParser& parser) {
  if (const absl::Status pointer = RefuseLfsPointer(bytes); !pointer.ok())
    Refuse(pointer.message());
  return Settings(OrRefuse(parser.Parse(OrRefuse(DecodeText(bytes)))));
}

bool Settings::Has(absl::string_view key) const {
  const std::optional<JsonValue> value = object_.Find(key);
  return value && !value->is_null();
}

JsonValue Settings::Get(absl::string_view key) const {
  const std::optional<JsonValue> value = object_.Find(key);
  if (!value || value->is_null()) Refuse(PlaceOf(key), " is missing");
  return *value;
}

bool Settings::Flag(absl::string_view key, bool otherwise) const {
  if (!Has(key)) return otherwise;
  if (Get(key).kind() != Kind::kBool) Expected(key, "true or false", Get(key));
  return *Get(key).ToNumber() != 0;
}

int64_t Settings::Count(absl::string_view key, std::optional<int64_t> otherwise) const {
  return otherwise && !Has(key) ? *otherwise : ToCount(key, Get(key));
}

int64_t Settings::ToCount(absl::string_view key, JsonValue value) const {
  const int64_t count = value.ToInteger().value_or(-1);
  if (count < 0 || count > INT32_MAX) Expected(key, "a whole number from 0 to 2^31", value);
  return count;
}

double Settings::Number(absl::string_view key, double otherwise) const {
  if (!Has(key)) return otherwise;
  if (Get(key).kind() != Kind::kNumber) Expected(key, "a number", Get(key));
  return *Get(key).ToNumber();
}

std::string Settings::Text(absl::string_view key,
                           std::optional<absl::string_view> otherwise) const {
  if (otherwise && !Has(key)) return std::string(*otherwise);
  if (!Get(key).is_string()) Expected(key, "a string", Get(key));
  return std::string(Get(key).string());
}

Settings Settings::Object(absl::string_view key) const { return Settings(Get(key), PlaceOf(key)); }

std::vector<JsonValue> Settings::List(absl::string_view key) const {
  std::vector<JsonValue> elements;
  const auto add = [&](JsonValue element) {
    elements.push_back(element);
    return absl::OkStatus();
  };
  if (Has(key) && !Get(key).ForEachElement(add).ok()) Expected(key, "a list", Get(key));
  return elements;
}

std::vector<Settings> Settings::Objects(absl::string_view key) const {
  std::vector<Settings> objects;
  for (const JsonValue element : List(key)) {
    objects.emplace_back(element, absl::StrCat(PlaceOf(key), "[", objects.size(), "]"));
  }
  return objects;
}

void Settings::Unsupported(absl::string_view key) const {
  Refuse(PlaceOf(key), " ", Get(key).Excerpt(), " is not supported");
}

void Settings::Expected(absl::string_view key, absl::string_view what, JsonValue found) const {
  Refuse(PlaceOf(key), ": expected ", what, ", but found ", found.Excerpt());
}

std::string Settings::PlaceOf(absl::string_view key) const {
  return absl::StrCat(place_, place_.empty() ? "" : ".", key);
}

}  // namespace rankex::huggingface
