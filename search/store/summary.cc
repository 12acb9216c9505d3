#include "search/store/summary.h"

#include <algorithm>
#include <set>

#include "base/scalars.h"
#include "base/status.h"
#include "search/documents/derive.h"
#include "search/store/field_json.h"

namespace rankex {
namespace {

constexpr char kId[] = "documentid";
constexpr char kType[] = "sddocname";
constexpr absl::string_view kFeatureLists[] = {"matchfeatures", "rankfeatures", "summaryfeatures"};
// The settings by which Vespa shows other text or fewer elements than the field has.
constexpr absl::string_view kTransforms[] = {"bolding", "dynamic", "matched-elements-only",
                                             "select-elements-by", "tokens"};

// The one that a `summary` or `bolding` statement has, or else "".
std::string TransformIn(const Statement& statement) {
  for (const absl::string_view word : kTransforms) {
    const Statement* setting = statement.keyword() == word ? &statement : statement.Find(word);
    const bool is_on = setting != nullptr && setting->value != "off" && setting->value != "false";
    if (is_on || statement.value == word) return std::string(word);
  }
  return "";
}

// Empty if there is no value.
absl::StatusOr<std::string> JsonOf(const Field& field, const StoredDocument& document,
                                   const DocumentStore& store) {
  const Limits& limits = store.application().limits();
  if (!field.reference.empty()) {
    RANKEX_ASSIGN_OR_RETURN(const Datum id, document.Get(field.reference, limits));
    const StoredDocument* parent = id.is_null() ? nullptr : store.Find(id.Text());
    const Schema* target = FindSchema(store.application().schemas(),
                                      document.schema->FindField(field.reference)->type.target);
    if (parent == nullptr || parent->schema != target) return "";
    return JsonOf(*target->FindField(field.parent_field), *parent, store);
  }
  const std::optional<Derivation>& script = field.summary ? field.summary : field.attribute;
  const auto fed = document.fields.find(field.name);
  const bool is_fed = fed != document.fields.end();
  if (!script || script->is_as_fed || (is_fed && !field.in_document)) {
    const bool is_flag = field.attribute && field.type.kind == FieldType::Kind::kBool;
    return is_fed ? fed->second : is_flag ? "false" : "";
  }
  const auto given = [&](const std::string& name) {
    return document.Get(name, limits).value_or(Datum());
  };
  RANKEX_ASSIGN_OR_RETURN(const Datum derived, Derive(*script, given));
  if (derived.is_null()) return "";
  FieldBuilder builder(field.type, limits);
  RANKEX_RETURN_IF_ERROR(Append(derived, builder));
  return FieldJson(ToDatum(builder.column(), 0), field.type);
}

// An embedding, which was made for the profiles.
std::optional<std::string> JsonInColumn(const Field& field, const Documents& documents,
                                        uint32_t row) {
  const auto* column = documents.FindColumn(absl::StrCat("attribute(", field.name, ")"));
  if (column == nullptr || field.type.kind != FieldType::Kind::kTensor) return std::nullopt;
  Column one(column->type);
  one.Append(column->view, row);
  return PrintJsonTensor(one.Get(0));
}

}  // namespace

void Summary::AddSource(const Schema& schema, const Statement& statement, Sources& sources) {
  const std::vector<std::string> words = statement.Words();
  if (words.size() < 2 || words[0] != "summary") return;
  const Statement* named = statement.Find("source");
  const Field* field = schema.FindField(named != nullptr ? named->value : words[1]);
  const bool is_known = field != nullptr || words[1] == kId || words[1] == kType;
  sources[words[1]] = {field, is_known ? TransformIn(statement) : "source"};
}

Summary::Sources Summary::DefaultSources(const Schema& schema) {
  Sources sources = {{kId, {}}, {kType, {}}};
  for (const auto& [name, field] : schema.fields) {
    if (!field.summary || !field.can_be_fed) continue;
    sources[name].field = &field;
    for (const Statement* statement : field.summary_settings) {
      const std::vector<std::string> words = statement->Words();
      Source& source = sources[words.size() > 1 ? words[1] : name];
      source.field = &field;
      if (source.setting.empty()) source.setting = TransformIn(*statement);
    }
  }
  if (const auto own = schema.summaries.find("default"); own != schema.summaries.end()) {
    for (const Statement& child : own->second->children) AddSource(schema, child, sources);
  }
  return sources;
}

absl::StatusOr<Summary::Sources> Summary::NamedSources(const Schema& schema,
                                                       const std::string& name) {
  Sources sources = {{kType, {}}};
  std::vector<std::string> names = {name};
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] == "default") {
      sources.merge(DefaultSources(schema));
      continue;
    }
    const auto found = schema.summaries.find(names[i]);
    if (found == schema.summaries.end()) {
      std::vector<std::string> known;
      known.reserve(schema.summaries.size());
      for (const auto& [other, statement] : schema.summaries) known.push_back(other);
      return Invalid("the schema ", schema.name, " has no document-summary ", Quote(names[i]),
                     Suggest(names[i], known));
    }
    Sources own;
    for (const Statement& child : found->second->children) AddSource(schema, child, own);
    sources.merge(own);
    for (const std::string& parent : found->second->Parents()) {
      if (std::ranges::count(names, parent) == 0) names.push_back(parent);
    }
  }
  return sources;
}

absl::StatusOr<Summary> Summary::Make(const Schema& schema, const std::string& name,
                                      const std::vector<std::string>& selected) {
  Summary summary;
  RANKEX_ASSIGN_OR_RETURN(summary.sources_, NamedSources(schema, name.empty() ? "default" : name));
  if (!selected.empty()) {
    Sources all = std::exchange(summary.sources_, {});
    all.merge(DefaultSources(schema));
    for (const std::string& field : selected) {
      if (all.contains(field)) {
        summary.sources_[field] = all[field];
      } else if (std::ranges::count(kFeatureLists, field) == 0) {
        summary.Warn(absl::StrCat("the summary of ", schema.name, " has no field ", Quote(field)));
      }
    }
  }
  for (const auto& [shown, source] : summary.sources_) {
    if (source.setting.empty()) continue;
    summary.Warn(absl::StrCat("rankex does not apply the setting `", source.setting,
                              "` of the summary field ", shown));
  }
  return summary;
}

void Summary::Warn(const std::string& warning) {
  constexpr size_t kMostWarnings = 20;
  if (warnings_.size() < kMostWarnings && std::ranges::count(warnings_, warning) == 0)
    warnings_.push_back(warning);
}

absl::StatusOr<Summary::Values> Summary::Of(const StoredDocument& document,
                                            const DocumentStore& store, const Documents& documents,
                                            uint32_t row, const TensorFormat& format) {
  Values values;
  for (const auto& [name, source] : sources_) {
    if (source.field == nullptr) {
      if (name == kId) values.emplace_back(name, JsonString(document.id));
      if (name == kType) values.emplace_back(name, JsonString(document.schema->name));
      continue;
    }
    absl::StatusOr<std::string> json = JsonOf(*source.field, document, store);
    if (!json.ok()) {
      const std::optional<std::string> made = JsonInColumn(*source.field, documents, row);
      if (!made) Warn(absl::StrCat("hits lack the field ", name, ": ", json.status().message()));
      json = made.value_or("");
    }
    if (json->empty() || IsEmptyJson(*json)) continue;
    if (source.field->type.kind == FieldType::Kind::kTensor) {
      RANKEX_ASSIGN_OR_RETURN(*json, format.Respell(*json, store.application().limits()));
    }
    values.emplace_back(name, *std::move(json));
  }
  return values;
}

}  // namespace rankex
