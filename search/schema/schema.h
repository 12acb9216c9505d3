// Schemas with their inheritance worked out. They point into statements that must outlive them.

#ifndef RANKEX_SEARCH_SCHEMA_SCHEMA_H_
#define RANKEX_SEARCH_SCHEMA_SCHEMA_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "expression/statement.h"
#include "search/schema/field.h"

namespace rankex {

// The longest chain of schemas, or of profiles, that inherit from each other.
inline constexpr size_t kMaxInheritance = 100;

struct Fieldset {
  std::vector<std::string> fields;
  std::optional<Matching> matching;  // If it has a `match` of its own.
};

struct Schema {
  std::string name;
  std::string document_type;
  std::string profile_folder;  // Where its .profile files lie in the application.
  std::map<std::string, Field, std::less<>> fields;
  std::map<std::string, Fieldset, std::less<>> fieldsets;
  std::map<std::string, std::string, std::less<>> aliases;  // The field that each stands for.
  std::optional<Matching::Stemming> stemming;

  // The `rank-profile` statements by full name, those of an inherited schema included.
  std::map<std::string, const Statement*, std::less<>> profiles;
  // The `document-summary` statements likewise.
  std::map<std::string, const Statement*, std::less<>> summaries;
  // The `constant` and `onnx-model` statements, which every profile sees.
  std::vector<const Statement*> shared;
  // The schemas that it or its document inherits, whose profiles its own may inherit.
  std::vector<const Schema*> bases;

  // Null if there is none.
  const Field* FindField(absl::string_view field) const;
  std::vector<std::string> FieldNames() const;
  // Whether there are fields for the members of its structs, or for its keys and values.
  bool HasMembers(const Field& field) const;
  // What sets the language of a field's text: its own script, or else another's. May be null.
  const Field* LanguageOf(const Field& field) const;
};

using Schemas = std::map<std::string, Schema, std::less<>>;

// A `schema` or lone `document` statement, and the profiles in files of their own.
struct SchemaText {
  const Statement* statement = nullptr;
  std::vector<const Statement*> profiles;
};

// The name that a schema's statement gives it; empty if there is none.
std::string SchemaName(const Statement& statement);

absl::StatusOr<Schemas> ReadSchemas(const std::vector<SchemaText>& texts);

// The schema with this name or document type, or null.
const Schema* FindSchema(const Schemas& schemas, absl::string_view name);

}  // namespace rankex

#endif  // RANKEX_SEARCH_SCHEMA_SCHEMA_H_
