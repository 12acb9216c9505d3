#include "search/schema/schema.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_split.h"
#include "base/status.h"

namespace rankex {
namespace {

const Statement* DocumentOf(const Statement& schema) {
  return schema.keyword() == "document" ? &schema : schema.Find("document");
}

absl::Status CheckSpelling(const Statement& statement) {
  return RefuseMisspelling(
      statement.keyword(), statement.head_range,
      {"document", "documentid", "field", "fieldset", "constant", "rank-profile", "onnx-model"});
}

absl::StatusOr<Fieldset> ReadFieldset(const Statement& statement) {
  Fieldset fieldset;
  for (const Statement& child : statement.children) {
    if (child.keyword() == "match") {
      RANKEX_RETURN_IF_ERROR(ReadMatching(child, fieldset.matching.emplace()));
    }
    if (child.keyword() != "fields") continue;
    for (const absl::string_view field : SplitOutsideBrackets(child.value, ", \t\r\n")) {
      fieldset.fields.emplace_back(field);
    }
  }
  return fieldset;
}

class SchemaReader {
 public:
  absl::StatusOr<Schemas> Read(const std::vector<SchemaText>& texts) {
    for (const SchemaText& text : texts) {
      const Statement& statement = *text.statement;
      const std::string name = SchemaName(statement);
      if (name.empty()) return ErrorAt(statement.head_range, "expected: schema NAME { ... }");
      if (!texts_.emplace(name, &text).second) {
        return ErrorAt(statement.head_range, absl::StrCat("there are two schemas named ", name));
      }
      const Statement* document = DocumentOf(statement);
      const std::string type = document != nullptr ? SchemaName(*document) : "";
      const std::string& file = statement.head_range.source->name;
      schemas_[name] = {.name = name,
                        .document_type = type.empty() ? name : type,
                        .profile_folder = file.substr(0, file.rfind('/') + 1) + name};
      AddStructs(statement);
      if (document != nullptr) AddStructs(*document);
    }
    for (auto& [name, schema] : schemas_) RANKEX_RETURN_IF_ERROR(Complete(schema));
    for (const auto& [name, schema] : schemas_) {
      for (const auto& [field_name, field] : schema.fields) {
        RANKEX_RETURN_IF_ERROR(CheckImports(schema, field));
      }
    }
    return std::move(schemas_);
  }

 private:
  // Follows an imported field to its source. A later field may have replaced one on the way.
  absl::Status CheckImports(const Schema& first, const Field& imported) const {
    const Schema* schema = &first;
    const Field* field = &imported;
    for (size_t steps = 0; !field->reference.empty(); ++steps) {
      if (steps == kMaxInheritance) return TooDeep(imported.range);
      const Field* reference = schema->FindField(field->reference);
      const bool refers =
          reference != nullptr && reference->type.role == FieldType::Role::kReference;
      schema = refers ? FindSchema(schemas_, reference->type.target) : nullptr;
      field = schema != nullptr ? schema->FindField(field->parent_field) : nullptr;
      if (field == nullptr) {
        return ErrorAt(imported.range, "another field replaces the reference that this one needs");
      }
    }
    return absl::OkStatus();
  }

  static absl::Status TooDeep(const SourceRange& at) {
    return ErrorAt(
        at, absl::StrCat("schemas depend on each other more than ", kMaxInheritance, " deep"));
  }

  void AddStructs(const Statement& parent) {
    for (const Statement& child : parent.children) {
      if (child.keyword() == "struct" && !child.subject().empty()) {
        structs_.emplace(child.Words()[1], &child);
      }
    }
  }

  // The completed schema that `user` refers to.
  absl::StatusOr<const Schema*> Need(const std::string& name, const Statement& user) {
    const Schema* found = FindSchema(schemas_, name);
    if (found == nullptr) {
      return ErrorAt(user.head_range, absl::StrCat("there is no schema named ", name));
    }
    if (open_.size() > kMaxInheritance) return TooDeep(user.head_range);
    if (open_.contains(found->name)) {
      return ErrorAt(user.head_range, absl::StrCat("the schema ", name, " depends on itself"));
    }
    RANKEX_RETURN_IF_ERROR(Complete(schemas_[found->name]));
    return found;
  }

  absl::Status Complete(Schema& schema) {
    if (!started_.insert(schema.name).second) return absl::OkStatus();
    open_.insert(schema.name);
    const SchemaText& text = *texts_[schema.name];
    const Statement& statement = *text.statement;
    const Statement* document = DocumentOf(statement);
    if (document != &statement) RANKEX_RETURN_IF_ERROR(InheritSchema(statement, schema));
    if (document != nullptr) RANKEX_RETURN_IF_ERROR(ReadDocument(*document, schema));
    if (document != &statement) RANKEX_RETURN_IF_ERROR(ReadBody(statement, schema));
    for (auto& [name, field] : schema.fields) {
      if (!field.matching.stemming) field.matching.stemming = schema.stemming;
      for (const std::string& alias : field.aliases) schema.aliases[alias] = name;
    }

    std::set<std::string> own;
    for (const Statement& child : statement.children) {
      if (child.keyword() == "rank-profile") RANKEX_RETURN_IF_ERROR(Add(child, "", own, schema));
    }
    for (const Statement* profile : text.profiles) {
      RANKEX_RETURN_IF_ERROR(Add(*profile, "", own, schema));
    }
    open_.erase(schema.name);
    return absl::OkStatus();
  }

  absl::Status InheritSchema(const Statement& statement, Schema& schema) {
    for (const std::string& name : statement.Parents()) {
      RANKEX_ASSIGN_OR_RETURN(const Schema* const parent, Need(name, statement));
      schema.fields.insert(parent->fields.begin(), parent->fields.end());
      schema.profiles.insert(parent->profiles.begin(), parent->profiles.end());
      schema.summaries.insert(parent->summaries.begin(), parent->summaries.end());
      schema.shared = parent->shared;
      schema.fieldsets = parent->fieldsets;
      schema.stemming = parent->stemming;
      schema.bases.push_back(parent);
    }
    return absl::OkStatus();
  }

  absl::Status ReadDocument(const Statement& document, Schema& schema) {
    for (const std::string& name : document.Parents()) {
      if (name == "document") continue;
      RANKEX_ASSIGN_OR_RETURN(const Schema* const parent, Need(name, document));
      schema.fields.insert(parent->fields.begin(), parent->fields.end());
      schema.fieldsets.insert(parent->fieldsets.begin(), parent->fieldsets.end());
      schema.bases.push_back(parent);
    }
    for (const Statement& child : document.children) {
      RANKEX_RETURN_IF_ERROR(CheckSpelling(child));
      if (child.keyword() == "field") RANKEX_RETURN_IF_ERROR(AddField(child, true, schema));
    }
    return absl::OkStatus();
  }

  absl::Status ReadBody(const Statement& statement, Schema& schema) {
    for (const Statement& child : statement.children) {
      RANKEX_RETURN_IF_ERROR(CheckSpelling(child));
      const absl::string_view keyword = child.keyword();
      if (keyword == "field") RANKEX_RETURN_IF_ERROR(AddField(child, false, schema));
      if (keyword == "import") RANKEX_RETURN_IF_ERROR(Import(child, schema));
      if (keyword == "constant" || keyword == "onnx-model") schema.shared.push_back(&child);
      if (keyword == "document-summary" && !child.subject().empty())
        schema.summaries[child.Words()[1]] = &child;
      if (keyword == "fieldset") {
        RANKEX_ASSIGN_OR_RETURN(schema.fieldsets[std::string(child.subject())],
                                ReadFieldset(child));
      } else if (keyword == "stemming") {
        Matching matching;
        RANKEX_RETURN_IF_ERROR(ReadMatching(child, matching));
        schema.stemming = matching.stemming;
      }
    }
    return absl::OkStatus();
  }

  absl::Status AddField(const Statement& statement, bool in_document, Schema& schema) {
    RANKEX_ASSIGN_OR_RETURN(const std::vector<Field> fields,
                            ReadField(statement, in_document, structs_));
    for (const Field& field : fields) schema.fields[field.name] = field;
    return absl::OkStatus();
  }

  absl::Status Import(const Statement& statement, Schema& schema) {
    const std::vector<std::string> words = statement.Words();
    if (words.size() != 5 || words[3] != "as") {
      return ErrorAt(statement.head_range, "expected: import field REFERENCE.FIELD as NAME {}");
    }
    const std::pair<std::string, std::string> path =
        absl::StrSplit(words[2], absl::MaxSplits('.', 1));
    const Field* reference = schema.FindField(path.first);
    if (reference == nullptr || reference->type.role != FieldType::Role::kReference) {
      return ErrorAt(statement.head_range, absl::StrCat(path.first, " is not a reference field"));
    }
    RANKEX_ASSIGN_OR_RETURN(const Schema* const parent, Need(reference->type.target, statement));
    if (parent->FindField(path.second) == nullptr) {
      return ErrorAt(statement.head_range,
                     absl::StrCat("the schema ", parent->name, " has no field ", path.second,
                                  Suggest(path.second, parent->FieldNames())));
    }
    // The field comes with its struct fields.
    for (const auto& [name, original] : parent->fields) {
      if (name != path.second && !name.starts_with(path.second + ".")) continue;
      Field field = original;
      field.name = words[4] + name.substr(path.second.size());
      field.range = statement.head_range;
      field.index.reset();
      field.language.reset();
      field.summary.reset();
      field.summary_settings.clear();
      field.aliases.clear();
      field.reference = path.first;
      field.parent_field = name;
      schema.fields[field.name] = field;
    }
    return absl::OkStatus();
  }

  static absl::Status Add(const Statement& profile, const std::string& outer,
                          std::set<std::string>& own, Schema& schema) {
    const std::vector<std::string> words = profile.Words();
    if (words.size() < 2 || words[0] != "rank-profile" ||
        (words.size() > 2 && (words[2] != "inherits" || words.size() == 3))) {
      return ErrorAt(profile.head_range, "expected: rank-profile NAME [inherits A, B] { ... }");
    }
    const std::string name = outer + words[1];
    if (!own.insert(name).second) {
      return ErrorAt(profile.head_range, absl::StrCat("there are two rank profiles named ", name));
    }
    schema.profiles[name] = &profile;
    for (const Statement& child : profile.children) {
      if (child.keyword() != "rank-profile") continue;
      RANKEX_RETURN_IF_ERROR(Add(child, name + ".", own, schema));
    }
    return absl::OkStatus();
  }

  Schemas schemas_;
  std::map<std::string, const SchemaText*> texts_;
  Structs structs_;
  std::set<std::string> started_;
  std::set<std::string> open_;
};

}  // namespace

const Field* Schema::FindField(absl::string_view field) const {
  const auto found = fields.find(field);
  return found == fields.end() ? nullptr : &found->second;
}

std::vector<std::string> Schema::FieldNames() const {
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const auto& [field_name, field] : fields) names.push_back(field_name);
  return names;
}

bool Schema::HasMembers(const Field& field) const {
  const auto next = fields.lower_bound(field.name + ".");
  return next != fields.end() && next->first.starts_with(field.name + ".");
}

const Field* Schema::LanguageOf(const Field& field) const {
  if (field.language) return &field;
  for (const auto& [other_name, other] : fields) {
    if (other.language && !other.is_text()) return &other;
  }
  return nullptr;
}

std::string SchemaName(const Statement& statement) {
  const std::vector<std::string> words = statement.Words();
  const bool named = words.size() >= 2 && words[1] != "inherits" &&
                     (words[0] == "schema" || words[0] == "search" || words[0] == "document");
  return named ? words[1] : "";
}

absl::StatusOr<Schemas> ReadSchemas(const std::vector<SchemaText>& texts) {
  return SchemaReader().Read(texts);
}

const Schema* FindSchema(const Schemas& schemas, absl::string_view name) {
  if (const auto found = schemas.find(name); found != schemas.end()) return &found->second;
  for (const auto& [schema_name, schema] : schemas) {
    if (schema.document_type == name) return &schema;
  }
  return nullptr;
}

}  // namespace rankex
