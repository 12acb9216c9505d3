// What matching and ranking need to know about a field of a schema.

#ifndef RANKEX_SEARCH_SCHEMA_FIELD_H_
#define RANKEX_SEARCH_SCHEMA_FIELD_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "expression/statement.h"
#include "search/schema/field_type.h"
#include "search/schema/matching.h"
#include "search/schema/script.h"

namespace rankex {

struct Field {
  std::string name;
  SourceRange range;
  FieldType type;

  // Fields outside the document are derived, but a feed may give their values all the same.
  bool in_document = false;
  // Or else it is a view of another: a member of its structs, or its positions as numbers.
  bool can_be_fed = true;
  std::optional<Derivation> attribute;
  std::optional<Derivation> index;
  std::optional<Derivation> language;  // What its script gives to `set_language`.
  std::optional<Derivation> summary;
  // Its `summary` and `bolding` statements.
  std::vector<const Statement*> summary_settings;

  std::string distance_metric = "euclidean";
  bool bm25_enabled = false;
  bool has_fast_search = false;
  Matching matching;
  FieldRanking ranking;
  std::vector<std::string> aliases;

  // An imported field is `parent_field` of the document that the field `reference` names.
  std::string reference;
  std::string parent_field;

  bool is_array() const { return type.kind == FieldType::Kind::kList; }
  bool is_weighted_set() const { return type.role == FieldType::Role::kWeightedSet; }
  bool is_single() const { return !is_array() && !is_weighted_set(); }
  // Its value's type, or that of each element or key.
  const FieldType& element() const { return is_single() ? type : type.children[0]; }
  // Whether queries search it in an index. Otherwise they search the attribute, if there is one.
  bool is_text() const { return index && holds(FieldType::Kind::kString); }
  bool is_searchable() const { return is_text() || attribute; }
  bool holds(FieldType::Kind kind) const {
    return element().kind == kind && element().role == FieldType::Role::kPlain;
  }
};

// The field of a `field` statement, followed by the attributes that are views of it.
absl::StatusOr<std::vector<Field>> ReadField(const Statement& statement, bool in_document,
                                             const Structs& structs);

}  // namespace rankex

#endif  // RANKEX_SEARCH_SCHEMA_FIELD_H_
