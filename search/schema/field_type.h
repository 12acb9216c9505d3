// The type of a document's field, or of a part of one.

#ifndef RANKEX_SEARCH_SCHEMA_FIELD_TYPE_H_
#define RANKEX_SEARCH_SCHEMA_FIELD_TYPE_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "expression/statement.h"
#include "tensor/type.h"

namespace rankex {

struct FieldType {
  // clang-format off
  enum class Kind : uint8_t { kString, kBool, kInteger, kFloat, kDouble, kTensor, kList, kMap, kStruct };
  // What a schema calls it, where that says more than its kind. The first three are strings.
  enum class Role : uint8_t { kPlain, kReference, kUnknown, kPosition, kWeightedSet };
  // clang-format on

  Kind kind = Kind::kString;
  Role role = Role::kPlain;
  // A list's element; a map's `key` and `value`; a struct's members.
  std::vector<FieldType> children;
  std::string name;  // Among its parent's children.
  TensorType tensor;
  std::string target;  // The document type that a reference names.
  // How updates treat a weighted set.
  bool creates_keys = false;
  bool removes_zeros = false;

  bool is_number() const { return kind >= Kind::kBool && kind <= Kind::kDouble; }
  bool is_primitive() const { return kind <= Kind::kDouble && role == Role::kPlain; }
  // Null if there is none.
  const FieldType* Find(absl::string_view child) const;

  static FieldType ListOf(FieldType element) {
    return {Kind::kList, Role::kPlain, {std::move(element)}};
  }
  // Of a supplied feature.
  static FieldType Holding(const TensorType& type);
};

using Structs = std::map<std::string, const Statement*, std::less<>>;

// The type in a statement `field NAME type TYPE`.
absl::StatusOr<FieldType> ReadFieldType(const Statement& field, const Structs& structs);

}  // namespace rankex

#endif  // RANKEX_SEARCH_SCHEMA_FIELD_TYPE_H_
