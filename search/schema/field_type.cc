#include "search/schema/field_type.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status.h"

namespace rankex {
namespace {

using Kind = FieldType::Kind;
using Role = FieldType::Role;

// Structs may hold themselves. What lies deeper, or further, counts as unknown.
constexpr int kMaxDepth = 8;
constexpr int kMaxParts = 2000;

constexpr std::pair<absl::string_view, Kind> kPrimitives[] = {
    {"string", Kind::kString}, {"uri", Kind::kString},    {"bool", Kind::kBool},
    {"byte", Kind::kInteger},  {"int", Kind::kInteger},   {"long", Kind::kInteger},
    {"float", Kind::kFloat},   {"double", Kind::kDouble},
};

// Takes `wrapper<` and `>` off a type.
bool Unwrap(absl::string_view& type, absl::string_view wrapper) {
  absl::string_view inner = type;
  if (!absl::ConsumePrefix(&inner, wrapper) || !absl::ConsumePrefix(&inner, "<") ||
      !absl::ConsumeSuffix(&inner, ">")) {
    return false;
  }
  type = inner;
  return true;
}

// The text after `field NAME type`, without blanks.
std::string TypeText(const Statement& field) {
  const std::vector<absl::string_view> words =
      absl::StrSplit(field.head, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty());
  if (words.size() < 4 || words[0] != "field" || words[2] != "type") return "";
  return absl::StrJoin(words.begin() + 3, words.end(), "");
}

FieldType Named(FieldType type, std::string name) {
  type.name = std::move(name);
  return type;
}

FieldType MapOf(FieldType key, FieldType value, Role role = Role::kPlain) {
  return {Kind::kMap, role, {Named(std::move(key), "key"), Named(std::move(value), "value")}};
}

class TypeReader {
 public:
  explicit TypeReader(const Structs& structs) : structs_(structs) {}

  absl::StatusOr<FieldType> Read(absl::string_view text, int depth) {
    if (depth > kMaxDepth || ++parts_ > kMaxParts) return FieldType{.role = Role::kUnknown};
    for (const auto& [name, kind] : kPrimitives) {
      if (text == name) return FieldType{kind};
    }
    if (Unwrap(text, "array") || absl::ConsumeSuffix(&text, "[]")) {
      RANKEX_ASSIGN_OR_RETURN(FieldType element, Read(text, depth + 1));
      return FieldType::ListOf(std::move(element));
    }
    if (const bool is_tag = text == "tag"; is_tag || Unwrap(text, "weightedset")) {
      RANKEX_ASSIGN_OR_RETURN(FieldType key, Read(is_tag ? "string" : text, depth + 1));
      FieldType set = MapOf(std::move(key), {Kind::kDouble}, Role::kWeightedSet);
      set.creates_keys = set.removes_zeros = is_tag;
      return set;
    }
    if (Unwrap(text, "map")) {
      const std::pair<absl::string_view, absl::string_view> sides =
          absl::StrSplit(text, absl::MaxSplits(',', 1));
      RANKEX_ASSIGN_OR_RETURN(FieldType key, Read(sides.first, depth + 1));
      RANKEX_ASSIGN_OR_RETURN(FieldType value, Read(sides.second, depth + 1));
      return MapOf(std::move(key), std::move(value));
    }
    if (Unwrap(text, "reference")) {
      return FieldType{.role = Role::kReference, .target = std::string(text)};
    }
    if (absl::StartsWith(text, "tensor(") || absl::StartsWith(text, "tensor<")) {
      RANKEX_ASSIGN_OR_RETURN(TensorType tensor, TensorType::Parse(text));
      return FieldType{.kind = Kind::kTensor, .tensor = std::move(tensor)};
    }
    if (text == "position") {
      const FieldType angle = {Kind::kDouble};
      return FieldType{Kind::kStruct, Role::kPosition, {Named(angle, "lat"), Named(angle, "lng")}};
    }
    const auto found = structs_.find(text);
    if (found == structs_.end()) return FieldType{.role = Role::kUnknown};
    return ReadStruct(*found->second, depth);
  }

 private:
  absl::StatusOr<FieldType> ReadStruct(const Statement& statement, int depth) {
    FieldType type = {Kind::kStruct};
    for (const std::string& name : statement.Parents()) {
      RANKEX_ASSIGN_OR_RETURN(FieldType parent, Read(name, depth + 1));
      std::ranges::move(parent.children, std::back_inserter(type.children));
    }
    for (const Statement& child : statement.children) {
      const std::string text = TypeText(child);
      if (text.empty()) continue;
      RANKEX_ASSIGN_OR_RETURN(FieldType member, Read(text, depth + 1));
      type.children.push_back(Named(std::move(member), child.Words()[1]));
    }
    return type;
  }

  const Structs& structs_;
  int parts_ = 0;
};

}  // namespace

const FieldType* FieldType::Find(absl::string_view child) const {
  const auto found = std::ranges::find(children, child, &FieldType::name);
  return found == children.end() ? nullptr : &*found;
}

FieldType FieldType::Holding(const TensorType& type) {
  return {.kind = type.is_scalar() ? Kind::kDouble : Kind::kTensor, .tensor = type};
}

absl::StatusOr<FieldType> ReadFieldType(const Statement& field, const Structs& structs) {
  const std::string text = TypeText(field);
  if (text.empty()) return ErrorAt(field.head_range, "expected: field NAME type TYPE");
  absl::StatusOr<FieldType> type = TypeReader(structs).Read(text, 0);
  if (!type.ok()) return ErrorAt(field.head_range, type.status().message());
  return type;
}

}  // namespace rankex
