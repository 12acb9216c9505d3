#include "search/documents/json_field.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/scalars.h"
#include "base/status.h"
#include "search/documents/datum.h"
#include "tensor/forms/literal.h"

namespace rankex {
namespace {

using Kind = FieldType::Kind;

}  // namespace

bool IsEmpty(JsonValue json) {
  const JsonValue::Kind kind = json.kind();
  return kind != JsonValue::Kind::kNumber && kind != JsonValue::Kind::kBool && json.size() == 0 &&
         json.string().empty();
}

absl::Status AppendJson(JsonValue json, FieldBuilder& builder) {
  const FieldType& type = builder.type();
  if (json.is_string() && type.kind != Kind::kTensor) return builder.AppendText(json.string());
  if (IsEmpty(json)) {
    // An empty collection counts in a field's average length, and null does not.
    const bool is_collection = type.kind == Kind::kList || type.kind == Kind::kMap;
    is_collection && !json.is_null() ? builder.EndRow() : builder.AppendNull();
    return absl::OkStatus();
  }
  if (type.kind == Kind::kTensor) return builder.AppendTensor(json);
  if (type.kind == Kind::kString && !json.is_array() && !json.is_object()) {
    return builder.AppendText(json.ToJson());
  }
  if (type.kind == Kind::kList && json.is_array()) {
    RANKEX_RETURN_IF_ERROR(json.ForEachElement(
        [&](JsonValue element) { return AppendJson(element, builder.child(0)); }));
  } else if (type.kind == Kind::kMap && json.is_object()) {
    RANKEX_RETURN_IF_ERROR(json.ForEachMember([&](absl::string_view key, JsonValue value) {
      RANKEX_RETURN_IF_ERROR(builder.child(0).AppendText(key));
      return AppendJson(value, builder.child(1));
    }));
  } else if (type.is_primitive() && (json.is_array() || json.is_object())) {
    return builder.Mismatch(json.Excerpt());
  } else {
    return Append(ToDatum(json), builder);
  }
  builder.EndRow();
  return absl::OkStatus();
}

absl::Status AppendCell(absl::string_view text, JsonParser& parser, FieldBuilder& builder) {
  const FieldType& type = builder.type();
  if (type.kind == Kind::kString) return builder.AppendText(text);
  text = absl::StripAsciiWhitespace(text);
  if (type.is_number() || text.empty()) return builder.AppendText(text);
  if (text[0] == '[' || text[0] == '{') {
    RANKEX_ASSIGN_OR_RETURN(const JsonValue json, parser.Parse(text));
    return AppendJson(json, builder);
  }
  if (type.kind != Kind::kTensor) return builder.Mismatch(Quote(text) + ", which is not JSON");
  RANKEX_ASSIGN_OR_RETURN(const Tensor tensor, ParseLiteral(text, &type.tensor));
  return builder.AppendTensor(tensor);
}

}  // namespace rankex
