// What ranking needs to know about a field of a schema.

#ifndef RANKEX_SEARCH_SCHEMA_FIELD_H_
#define RANKEX_SEARCH_SCHEMA_FIELD_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "expression/statement.h"
#include "tensor/type.h"

namespace rankex {

// How an indexing script makes an attribute or an index from the fields that were fed:
//
//   input title . " " . (input body || "") | lowercase | index
struct Derivation {
  struct Part {
    std::string field;                   // Empty for a literal.
    std::optional<std::string> literal;  // Also what stands in for an absent field.
  };

  std::vector<Part> parts;         // Concatenated.
  std::vector<std::string> steps;  // As written. "member x" takes x from each struct.
};

struct Field {
  enum class Collection : uint8_t { kSingle, kArray, kWeightedSet };
  // clang-format off
  enum class Kind : uint8_t {
    kString, kBool, kInteger, kFloat, kDouble, kTensor, kPosition, kReference, kOther,
  };
  // clang-format on

  std::string name;
  SourceRange range;
  Collection collection = Collection::kSingle;
  Kind kind = Kind::kOther;  // Of the value, or of each element.
  TensorType tensor_type;
  std::string target;  // The document type that a reference names.

  // Fields outside the document are derived, but a feed may give their values all the same.
  bool in_document = false;
  std::optional<Derivation> attribute;
  std::optional<Derivation> index;

  std::string distance_metric = "euclidean";
  bool bm25_enabled = false;
  bool indexed_as_text = true;  // As opposed to whole, or in grams.
  bool stemmed = true;

  // An imported field is `parent_field` of the document that the field `reference` names.
  std::string reference;
  std::string parent_field;
};

using Structs = std::map<std::string, const Statement*, std::less<>>;

// The field of a `field` statement, followed by those of its struct fields that are attributes.
absl::StatusOr<std::vector<Field>> ReadField(const Statement& statement, bool in_document,
                                             const Structs& structs);

}  // namespace rankex

#endif  // RANKEX_SEARCH_SCHEMA_FIELD_H_
