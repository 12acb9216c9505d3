#include "search/documents/assembler.h"

#include "base/scalars.h"
#include "base/status.h"
#include "search/documents/derive.h"
#include "tensor/cells.h"

namespace rankex {
namespace {

using Kind = FieldType::Kind;

// A map's keys count, and not its values.
void AppendWords(const FieldColumn& column, size_t row, std::string& text) {
  if (column.kind == Kind::kList || column.kind == Kind::kMap) {
    for (auto [i, end] = column.Parts(row); i < end; ++i) AppendWords(column.children[0], i, text);
  } else if (column.kind == Kind::kString) {
    absl::StrAppend(&text, column.String(row), " ");
  }
}

// An index takes the words of one string or of many alike, whatever its field's type.
void CollectWords(Datum value, Datum::List& words) {
  if (auto* list = value.As<Datum::List>()) {
    for (Datum& element : *list) CollectWords(std::move(element), words);
  } else if (auto* entries = value.As<Datum::Entries>()) {
    for (Datum::Entry& entry : *entries) CollectWords(std::move(entry.key), words);
  } else {
    words.push_back(std::move(value));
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

Assembler::Value& Assembler::AddValue(const Field& field, bool for_index) {
  Value& value = values_[{"field " + field.name, for_index}];
  if (!value.place.empty()) return value;
  value.place = "field " + field.name;
  const std::optional<Derivation>& derivation = for_index ? field.index : field.attribute;
  const bool is_derived = derivation && !derivation->is_as_fed && field.reference.empty();
  if (!is_derived || (!field.in_document && field.can_be_fed)) {
    value.own = AddSource(field.name, field.type, false);
  }
  if (!is_derived) {
    sources_[value.own].is_read_itself = true;
    return value;
  }
  value.derivation = &*derivation;
  value.is_for_index = for_index;
  value.derived =
      std::make_unique<FieldBuilder>(for_index ? FieldType::ListOf({}) : field.type, limits_);
  for (const std::string& name : derivation->sources) {
    if (const Field* source = schema_.FindField(name)) AddSource(name, source->type, false);
  }
  return value;
}

void Assembler::AddColumn(const std::string& feature, const ColumnNeed& need) {
  Feature& added = features_.emplace_back(Feature{feature, need, nullptr, Column(need.type)});
  if (const Field* field = schema_.FindField(need.field)) {
    added.value = &AddValue(*field, false);
    if (need.embedders != nullptr && added.value->derivation != nullptr)
      added.value->deferred =
          std::make_unique<DeferredEmbeddings>(*field, *need.embedders, limits_);
  } else {
    added.value = &values_[{"feature " + feature, false}];
    *added.value = {"feature " + feature, AddSource(feature, FieldType::Holding(need.type), true)};
    added.need.append = AppendValue;
    added.need.is_field_itself = true;
  }
  if (added.need.is_field_itself && added.value->derivation == nullptr) {
    sources_[added.value->own].can_lend = true;
  }
}

absl::Status Assembler::AddIndex(const std::string& field_name, const std::string& stemming) {
  const Field& field = *schema_.FindField(field_name);
  TextIndex index(field.stemmed ? stemming : "");
  RANKEX_ASSIGN_OR_RETURN(Tokenizer tokenizer, Tokenizer::Make(index.stemming()));
  indexes_.push_back({field_name, &AddValue(field, true), std::move(index), std::move(tokenizer)});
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
  if (value.is_for_index) {
    Datum::List words;
    CollectWords(std::move(datum), words);
    datum = {std::move(words)};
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

absl::Status Assembler::Append(absl::Span<const Cell> cells) {
  for (auto& [name, value] : values_) {
    if (const absl::Status status = Find(value, cells); !status.ok())
      return At(value.place, status);
  }
  for (Feature& feature : features_) {
    if (IsLent(feature)) continue;
    const auto& [column, row] = feature.value->cell;
    const absl::Status status = feature.need.append(*column, row, feature.column);
    if (status.ok()) continue;
    for (Feature& other : features_) other.column.Truncate(size_);
    return At(feature.value->place, status);
  }
  for (Index& index : indexes_) {
    text_.clear();
    AppendWords(*index.value->cell.column, index.value->cell.row, text_);
    index.index.Append(text_, index.tokenizer);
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
  for (Feature& feature : features_) {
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
  for (Index& index : indexes_) {
    index.index.Flush();
    if (rows) index.index.Select(*rows);
    documents.SetIndex(index.field, std::move(index.index));
  }
  return documents;
}

}  // namespace rankex
