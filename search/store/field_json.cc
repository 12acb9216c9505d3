#include "search/store/field_json.h"

#include "base/json_writer.h"
#include "base/status.h"
#include "search/documents/json_field.h"

namespace rankex {
namespace {

using Kind = FieldType::Kind;

// A whole one keeps its point, so that a client takes it for what it is.
std::string RealNumber(double number, Kind kind) {
  std::string text =
      JsonNumber(number, kind == Kind::kFloat ? CellType::kFloat : CellType::kDouble);
  if (text.find_first_not_of("-0123456789") == std::string::npos) text += ".0";
  return text;
}

// A script's result may have other parts than its field's type has.
const FieldType* PartOf(const FieldType& type, const Datum* key) {
  const FieldType* part = nullptr;
  if (type.kind == Kind::kStruct && key != nullptr) part = type.Find(key->Text());
  if (type.kind == Kind::kList || type.kind == Kind::kMap) part = &type.children.back();
  return part != nullptr ? part : &type;
}

}  // namespace

std::string FieldJson(const Datum& value, const FieldType& type) {
  if (const auto* text = value.As<std::string>()) return JsonString(*text);
  if (const auto* number = value.As<double>()) return RealNumber(*number, type.kind);
  if (const auto* tensor = value.As<Tensor>()) return PrintJsonTensor(*tensor);
  if (const auto* list = value.As<Datum::List>()) {
    const auto element = [&](const Datum& part) {
      return Json::Verbatim(FieldJson(part, *PartOf(type, nullptr)));
    };
    return Json::Array(*list, element).text();
  }
  const auto* entries = value.As<Datum::Entries>();
  if (entries == nullptr) return value.Text();
  Json::Members members;
  for (const Datum::Entry& entry : *entries) {
    if (entry.value.is_null() && type.kind == Kind::kStruct) continue;
    // A weight is held as a double, and is a whole number in Vespa.
    if (const auto* weight = entry.value.As<double>();
        weight != nullptr && type.role == FieldType::Role::kWeightedSet) {
      members.emplace_back(entry.key.Text(), Json::Verbatim(JsonNumber(*weight)));
      continue;
    }
    members.emplace_back(entry.key.Text(),
                         Json::Verbatim(FieldJson(entry.value, *PartOf(type, &entry.key))));
  }
  return Json::Object(members).text();
}

absl::StatusOr<Datum> ParseFieldJson(absl::string_view json, const FieldType& type,
                                     const Limits& limits) {
  JsonParser parser;
  RANKEX_ASSIGN_OR_RETURN(const JsonValue value, parser.Parse(json));
  FieldBuilder builder(type, limits);
  RANKEX_RETURN_IF_ERROR(AppendJson(value, builder));
  return ToDatum(builder.column(), 0);
}

}  // namespace rankex
