#include "search/documents/assembler.h"

#include "base/scalars.h"
#include "base/status.h"
#include "search/documents/derive.h"
#include "tensor/cells.h"

namespace rankex {
namespace {

using Kind = FieldType::Kind;

// A weighted set's elements are its keys.
void AppendText(const FieldColumn& column, size_t row, TextIndexer& indexer) {
  if (column.IsNull(row)) return indexer.EndDocument(false);
  if (column.kind == Kind::kString) {
    indexer.AddElement(column.String(row));
    return indexer.EndDocument(true);
  }
  for (auto [i, end] = column.Parts(row); i < end; ++i) {
    const double weight = column.kind == Kind::kMap ? column.children[1].Number(i) : 1;
    indexer.AddElement(column.children[0].String(i), static_cast<int32_t>(weight));
  }
  indexer.EndDocument(true);
}

// An index takes one string or many alike, whatever its field's type.
void CollectTexts(Datum value, Datum::List& texts) {
  if (auto* list = value.As<Datum::List>()) {
    for (Datum& element : *list) CollectTexts(std::move(element), texts);
  } else if (auto* entries = value.As<Datum::Entries>()) {
    for (Datum::Entry& entry : *entries) CollectTexts(std::move(entry.key), texts);
  } else if (!value.is_null()) {
    texts.push_back(std::move(value));
  }
}

}  // namespace

size_t Assembler::AddSource(const std::string& name, const FieldType& type, bool is_feature) {
  if (!is_feature) {
    const auto [known, is_new] = fields_.emplace(name, sources_.size());
    if (!is_new) return known->second;
  }
  sources_.push_back({name, type, is_feature});
  return sources_.size() - 1;
}

Assembler::Value& Assembler::AddValue(const Field& field, Use use, bool is_optional) {
  Value& value = values_[{field.name, use}];
  value.is_optional = value.is_optional && is_optional;
  if (!value.place.empty()) return value;
  value.place = "field " + field.name;
  value.use = use;
  const std::optional<Derivation>& derivation = use == Use::kIndex      ? field.index
                                                : use == Use::kLanguage ? field.language
                                                                        : field.attribute;
  const bool is_derived = derivation && !derivation->is_as_fed && field.reference.empty();
  if (!is_derived || (!field.in_document && field.can_be_fed && use != Use::kLanguage)) {
    value.own = AddSource(field.name, field.type, false);
  }
  if (!is_derived) return value;
  value.derivation = &*derivation;
  const FieldType type = use == Use::kAttribute                         ? field.type
                         : use == Use::kLanguage                        ? FieldType()
                         : field.is_weighted_set() && field.in_document ? field.type
                                                                        : FieldType::ListOf({});
  value.derived = std::make_unique<FieldBuilder>(type, limits_);
  for (const std::string& name : derivation->sources) {
    if (const Field* source = schema_.FindField(name)) AddSource(name, source->type, false);
  }
  return value;
}

void Assembler::AddColumn(const std::string& feature, const ColumnNeed& need) {
  Feature& added = features_.emplace_back(Feature{feature, need, nullptr, Column(need.type)});
  if (const Field* field = schema_.FindField(need.field)) {
    added.value = &AddValue(*field, Use::kAttribute, need.is_optional);
    if (need.embedders != nullptr && added.value->derivation != nullptr)
      added.value->deferred =
          std::make_unique<DeferredEmbeddings>(*field, *need.embedders, limits_);
  } else {
    added.value = &values_[{feature, Use::kFeature}];
    *added.value = {"feature " + feature, AddSource(feature, FieldType::Holding(need.type), true)};
    added.value->is_optional = false;
    added.need.append = AppendValue;
    added.need.is_field_itself = true;
  }
  if (added.need.is_field_itself && added.value->derivation == nullptr) {
    sources_[added.value->own].can_lend = true;
  }
}

void Assembler::AddIndex(const std::string& field_name, bool is_optional) {
  const Field& field = *schema_.FindField(field_name);
  const bool is_text = field.is_text() && field.reference.empty();
  Index& index = indexes_[field_name];
  index.value = &AddValue(field, is_text ? Use::kIndex : Use::kAttribute, is_optional);
  if (const Field* setter = is_text ? schema_.LanguageOf(field) : nullptr)
    index.language = &AddValue(*setter, Use::kLanguage, is_optional);
  if (std::exchange(index.field, &field) != nullptr) return;
  if (is_text) {
    index.text.emplace(field.matching, !field.is_single(), stemming_);
  } else {
    index.attribute.emplace(field.element().kind, field.matching.is_cased);
  }
}

absl::Status Assembler::Lack(size_t source, const absl::Status& cause) {
  // A derived field need not be given, nor what it is made from if it is.
  for (auto& [name, value] : values_) {
    if (value.own != source || value.derivation != nullptr || value.use == Use::kLanguage) continue;
    if (!value.is_optional) return cause;
    value.failure = cause;
  }
  return absl::OkStatus();
}

absl::Status Assembler::Find(Value& value, absl::Span<const Cell> cells) const {
  if (value.deferred) value.deferred->Truncate(size_);
  if (value.own != kNoSource) {
    value.cell = cells[value.own];
    if (value.derivation == nullptr || value.cell.column->IsSet(value.cell.row))
      return absl::OkStatus();
  }
  const auto given = [&](const std::string& name) {
    const auto found = fields_.find(name);
    if (found == fields_.end()) return Datum();
    const auto& [column, row] = cells[found->second];
    if (!column->IsSet(row)) return Datum();
    if (column->kind != Kind::kFloat) return ToDatum(*column, row);
    // Vespa's conversions go by a float's shortest digits.
    return Datum{ParseNumber(PrintNumber(column->Number(row), CellType::kFloat)).value_or(NAN)};
  };
  RANKEX_ASSIGN_OR_RETURN(Datum datum, value.deferred ? value.deferred->Rehearse(size_, given)
                                                      : Derive(*value.derivation, given));
  if (value.use == Use::kIndex && !datum.is_null() && value.derived->type().kind == Kind::kList) {
    Datum::List texts;
    CollectTexts(std::move(datum), texts);
    datum = {std::move(texts)};
  }
  value.derived->Truncate(0);
  RANKEX_RETURN_IF_ERROR(rankex::Append(datum, *value.derived));
  value.cell = {&value.derived->column(), 0};
  return absl::OkStatus();
}

bool Assembler::IsLent(const Feature& feature) const {
  return feature.need.is_field_itself && feature.value->derivation == nullptr &&
         sources_[feature.value->own].is_lent;
}

absl::Status Assembler::AppendFeatures() {
  for (Feature& feature : features_) {
    if (IsLent(feature) || !feature.value->failure.ok()) continue;
    const auto& [column, row] = feature.value->cell;
    const absl::Status status = feature.need.append(*column, row, feature.column);
    if (status.ok()) continue;
    for (Feature& other : features_) other.column.Truncate(std::min(size_, other.column.size()));
    return At(feature.value->place, status);
  }
  return absl::OkStatus();
}

absl::Status Assembler::SetLanguage(Index& index) {
  if (index.language == nullptr) return index.text->SetLanguage("");
  index.value->failure.Update(index.language->failure);
  if (!index.language->failure.ok()) return absl::OkStatus();
  const auto& [column, row] = index.language->cell;
  return index.text->SetLanguage(column->IsSet(row) ? column->Text(row) : "");
}

absl::Status Assembler::Append(absl::Span<const Cell> cells) {
  for (auto& [name, value] : values_) {
    if (!value.failure.ok()) continue;
    const absl::Status status = Find(value, cells);
    if (status.ok()) continue;
    if (!value.is_optional) return At(value.place, status);
    value.failure = At(value.place, status);
  }
  for (auto& [name, index] : indexes_) {
    if (index.text) RANKEX_RETURN_IF_ERROR(SetLanguage(index));
  }
  RANKEX_RETURN_IF_ERROR(AppendFeatures());
  for (auto& [name, index] : indexes_) {
    if (!index.value->failure.ok()) continue;
    const auto& [column, row] = index.value->cell;
    index.text ? AppendText(*column, row, *index.text) : index.attribute->Append(*column, row);
  }
  ++size_;
  return absl::OkStatus();
}

void Assembler::Lend(size_t source, const Documents::NamedColumn& column) {
  for (Feature& feature : features_) {
    if (IsLent(feature) && feature.value->own == source) feature.lent = column;
  }
}

absl::StatusOr<Documents> Assembler::Finish(const EmbeddingProgress& progress,
                                            std::optional<absl::Span<const uint32_t>> rows) {
  Documents documents(rows ? rows->size() : size_);
  documents.set_stemming(stemming_);
  for (Feature& feature : features_) {
    if (!feature.value->failure.ok()) {
      documents.SetMissing(feature.need.field, feature.value->failure);
      continue;
    }
    if (const DeferredEmbeddings* deferred = feature.value->deferred.get()) {
      RANKEX_RETURN_IF_ERROR(At(feature.value->place,
                                deferred->Complete(feature.need, rows, progress, feature.column)));
    } else if (rows) {
      const Column all = std::exchange(feature.column, Column(feature.need.type));
      const ColumnView view = feature.lent ? feature.lent->view : all.view();
      for (const uint32_t row : *rows) feature.column.Append(view, row);
      feature.lent.reset();
    }
    feature.lent ? documents.SetColumn(feature.name, *feature.lent)
                 : documents.SetColumn(feature.name, std::move(feature.column));
  }
  for (auto& [name, index] : indexes_) {
    if (!index.value->failure.ok()) {
      documents.SetMissing(name, index.value->failure);
    } else if (index.text) {
      documents.SetIndex(name, std::move(*index.text).Finish(rows));
    } else {
      documents.SetValues(name,
                          rows ? index.attribute->Select(*rows) : *std::move(index.attribute));
    }
  }
  return documents;
}

}  // namespace rankex
