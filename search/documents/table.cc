#include "search/documents/table.h"

#include <algorithm>
#include <cmath>

#include "base/scalars.h"
#include "base/status.h"
#include "search/documents/derive.h"

namespace rankex {
namespace {

absl::Status AppendText(JsonValue value, std::string& text) {
  if (value.is_array()) {
    return value.ForEachElement([&](JsonValue element) { return AppendText(element, text); });
  }
  // An entry of a weighted set that is written as a list.
  if (const FieldValue item = value.Find("item");
      item && value.size() == 2 && value.Find("weight")) {
    if (item->is_string()) return AppendText(*item, text);
  }
  if (value.is_object()) {
    return value.ForEachMember([&](absl::string_view key, JsonValue) {
      absl::StrAppend(&text, key, " ");
      return absl::OkStatus();
    });
  }
  if (!value.is_null())
    absl::StrAppend(&text, value.string(), value.is_string() ? "" : value.ToJson(), " ");
  return absl::OkStatus();
}

absl::Status InField(const Field& field, const absl::Status& status) {
  return status.ok() ? status : At(absl::StrCat("field ", field.name), status);
}

}  // namespace

FieldValue UnlessEmpty(JsonValue value) {
  const JsonValue::Kind kind = value.kind();
  const bool is_set = kind == JsonValue::Kind::kNumber || kind == JsonValue::Kind::kBool ||
                      value.size() > 0 || !value.string().empty();
  return is_set ? FieldValue(value) : std::nullopt;
}

Table::Table(const Schema& schema, const Limits& limits, bool ignore_unknown_fields)
    : schema_(schema), limits_(limits), ignore_unknown_fields_(ignore_unknown_fields) {
  for (const auto& [name, field] : schema.fields) positions_.emplace(name, positions_.size());
}

Table::Source Table::MakeSource(const Field& field, bool for_index) const {
  const std::optional<Derivation>& derivation = for_index ? field.index : field.attribute;
  return {&field, IsAsFed(field, derivation) ? nullptr : &*derivation, positions_.at(field.name)};
}

void Table::AddColumn(const std::string& feature, const ColumnNeed& need, ParentTables parents) {
  const Field* field = schema_.FindField(need.field);
  if (field == nullptr || field->reference.empty()) {
    const Source source = field != nullptr ? MakeSource(*field, false) : Source();
    columns_.push_back({source, feature, need, Column(need.type), JsonTensorReader(limits_)});
    return;
  }
  const Field& reference = *schema_.FindField(field->reference);
  auto slot = std::find_if(references_.begin(), references_.end(),
                           [&](const ReferenceSlot& known) { return known.field == &reference; });
  if (slot == references_.end()) {
    slot = references_.insert(slot, {MakeSource(reference, false), &parents(reference.target)});
  }
  slot->imports.emplace_back(feature, need);
  slot->parent->AddColumn(feature, {need.type, field->parent_field, need.append}, parents);
}

absl::Status Table::AddIndex(const std::string& field_name, const std::string& stemming) {
  const Field& field = *schema_.FindField(field_name);
  TextIndex index(field.stemmed ? stemming : "");
  RANKEX_ASSIGN_OR_RETURN(Tokenizer tokenizer, Tokenizer::Make(index.stemming()));
  indexes_.push_back({MakeSource(field, true), std::move(index), std::move(tokenizer)});
  return absl::OkStatus();
}

absl::Status Table::ReadFields(const Operation& operation) {
  values_.assign(positions_.size(), std::nullopt);
  given_.assign(positions_.size(), false);
  if (!operation.fields) return absl::OkStatus();
  return operation.fields->ForEachMember([&](absl::string_view name, JsonValue value) {
    const auto found = positions_.find(name);
    if (found == positions_.end()) {
      for (const absl::string_view other : {"id", "documentid", "sddocname", "features",
                                            "matchfeatures", "summaryfeatures", "rankfeatures"}) {
        if (name == other) return absl::OkStatus();
      }
      if (ignore_unknown_fields_) return absl::OkStatus();
      return Invalid("the schema ", schema_.name, " has no field ", Quote(name),
                     Suggest(name, schema_.FieldNames()));
    }
    if (operation.kind == Operation::Kind::kUpdate) {
      const std::optional<JsonValue> assigned = value.Find("assign");
      if (!assigned || value.size() != 1) {
        return Invalid("field ", name, ": of the updates only \"assign\" is supported");
      }
      value = *assigned;
    }
    values_[found->second] = UnlessEmpty(value);
    given_[found->second] = true;
    return absl::OkStatus();
  });
}

absl::StatusOr<FieldValue> Table::ValueOf(Source& source, bool for_index) {
  source.touched = !is_partial_ || given_[source.position];
  if (source.derivation == nullptr || (!source.field->in_document && given_[source.position])) {
    return values_[source.position];
  }
  const std::string* left_out = nullptr;
  for (const Derivation::Part& part : source.derivation->parts) {
    const auto found = positions_.find(part.field);
    if (found == positions_.end()) continue;
    source.touched = source.touched || given_[found->second];
    if (!given_[found->second]) left_out = &part.field;
  }
  if (!source.touched) return FieldValue();
  if (is_partial_ && left_out != nullptr) {
    return Invalid("it is also made from ", *left_out, ", which the update must assign too");
  }
  const auto given = [&](const std::string& name) {
    const auto found = positions_.find(name);
    return found == positions_.end() ? std::nullopt : values_[found->second];
  };
  return Derive(*source.derivation, schema_, for_index, given, derived_parser_);
}

absl::Status Table::Append(const Operation& operation, ColumnSlot& slot) {
  if (slot.field != nullptr) {
    const absl::StatusOr<FieldValue> value = ValueOf(slot, false);
    return InField(*slot.field, value.ok() ? slot.need.append(*value, slot.reader, slot.column)
                                           : value.status());
  }
  const auto found = operation.features.find(slot.feature);
  slot.touched = found != operation.features.end();
  if (!slot.touched && !is_partial_) {
    return Invalid("the document does not supply ", slot.feature, ", as those before it do");
  }
  if (!slot.touched || found->second.value.is_null()) {
    const bool is_scalar = slot.need.type.is_scalar();
    slot.column.Append(is_scalar ? Tensor(std::nan("")) : Tensor::Empty(slot.need.type));
    return absl::OkStatus();
  }
  const absl::Status status = slot.reader.Append(found->second.value, slot.column);
  return status.ok() ? status : At(absl::StrCat("feature ", slot.feature), status);
}

// Does everything that can fail.
absl::Status Table::Stage(const Operation& operation) {
  RANKEX_RETURN_IF_ERROR(ReadFields(operation));
  for (ColumnSlot& slot : columns_) RANKEX_RETURN_IF_ERROR(Append(operation, slot));
  for (IndexSlot& slot : indexes_) {
    const absl::StatusOr<FieldValue> value = ValueOf(slot, true);
    RANKEX_RETURN_IF_ERROR(InField(*slot.field, value.status()));
    slot.text.clear();
    if (const FieldValue& text = *value) RANKEX_RETURN_IF_ERROR(AppendText(*text, slot.text));
  }
  for (ReferenceSlot& slot : references_) {
    RANKEX_ASSIGN_OR_RETURN(const FieldValue value, ValueOf(slot, false));
    slot.text = value ? value->ToText() : "";
  }
  return absl::OkStatus();
}

absl::Status Table::Apply(const Operation& operation) {
  const auto existing = documents_.find(absl::string_view(operation.id));
  const uint32_t first_row = existing == documents_.end() ? kNoRow : *existing;
  if (operation.kind == Operation::Kind::kRemove) {
    if (first_row != kNoRow) documents_.erase(existing);
    return absl::OkStatus();
  }
  const bool is_update = operation.kind == Operation::Kind::kUpdate;
  if (is_update && first_row == kNoRow && !operation.creates) return absl::OkStatus();
  if (!is_update && first_row != kNoRow && (operation.is_numbered || is_numbered_[first_row])) {
    return Invalid("a document without an id is named by its number, and another is also named ",
                   Quote(operation.id), "; give every document an id");
  }
  is_partial_ = is_update && first_row != kNoRow;

  const size_t row = ids_.size();
  if (row >= kNoRow) return absl::ResourceExhaustedError("there are more than 2^32 documents");
  // What the first document does not supply is left for the host to supply.
  if (row == 0) {
    std::erase_if(columns_, [&](const ColumnSlot& slot) {
      return slot.field == nullptr && !operation.features.contains(slot.feature);
    });
  }
  if (absl::Status status = Stage(operation); !status.ok()) {
    for (ColumnSlot& slot : columns_) slot.column.Truncate(row);
    return status;
  }
  ids_.Append(operation.id);
  is_numbered_.push_back(operation.is_numbered);
  for (IndexSlot& slot : indexes_) slot.index.Append(slot.text, slot.tokenizer);
  for (ReferenceSlot& slot : references_) slot.ids.Append(slot.text);
  if (first_row == kNoRow) {
    documents_.insert(row);
    return absl::OkStatus();
  }
  const auto note_edits = [&](auto& slots) {
    for (Source& source : slots) {
      if (source.touched) source.edits[first_row] = row;
    }
  };
  note_edits(columns_);
  note_edits(indexes_);
  note_edits(references_);
  return absl::OkStatus();
}

std::vector<uint32_t> Table::CurrentRows(const Source& source) const {
  std::vector<uint32_t> rows = first_rows_;
  for (uint32_t& row : rows) {
    if (const auto edit = source.edits.find(row); edit != source.edits.end()) row = edit->second;
  }
  return rows;
}

absl::Status Table::Finish() {
  if (std::exchange(is_finished_, true)) return absl::OkStatus();
  finished_ = Documents(documents_.size());
  std::vector<bool> is_first(ids_.size());
  for (const uint32_t row : documents_) is_first[row] = true;
  first_rows_.reserve(documents_.size());
  for (uint32_t row = 0; row < ids_.size(); ++row) {
    if (is_first[row]) first_rows_.push_back(row);
  }
  const bool was_edited = documents_.size() != ids_.size();
  for (ColumnSlot& slot : columns_) {
    if (was_edited) {
      const Column all = std::exchange(slot.column, Column(slot.need.type));
      for (const uint32_t row : CurrentRows(slot)) slot.column.Append(all.view(), row);
    }
    finished_.SetColumn(slot.feature, std::move(slot.column));
  }
  for (IndexSlot& slot : indexes_) {
    slot.index.Flush();
    if (was_edited) slot.index.Select(CurrentRows(slot));
    finished_.SetIndex(slot.field->name, std::move(slot.index));
  }
  for (const ReferenceSlot& slot : references_) RANKEX_RETURN_IF_ERROR(Import(slot));
  return absl::OkStatus();
}

absl::Status Table::Import(const ReferenceSlot& reference) {
  Table& parent = *reference.parent;
  RANKEX_RETURN_IF_ERROR(parent.Finish());
  std::vector<uint32_t> rows = CurrentRows(reference);
  for (uint32_t& row : rows) {
    const auto found = parent.documents_.find(reference.ids[row]);
    const std::vector<uint32_t>& all = parent.first_rows_;
    row = found == parent.documents_.end()
              ? kNoRow
              : std::lower_bound(all.begin(), all.end(), *found) - all.begin();
  }
  for (const auto& [feature, need] : reference.imports) {
    const ColumnView source = parent.finished_.FindColumn(feature)->view;
    Column column(need.type);
    JsonTensorReader reader;
    for (const uint32_t row : rows) {
      if (row != kNoRow) {
        column.Append(source, row);
      } else {
        RANKEX_RETURN_IF_ERROR(need.append(std::nullopt, reader, column));
      }
    }
    finished_.SetColumn(feature, std::move(column));
  }
  return absl::OkStatus();
}

absl::StatusOr<Documents> Table::TakeDocuments() {
  RANKEX_RETURN_IF_ERROR(Finish());
  if (first_rows_.size() != ids_.size()) {
    const StringColumn all = std::exchange(ids_, {});
    for (const uint32_t row : first_rows_) ids_.Append(all[row]);
  }
  finished_.SetIds(std::move(ids_));
  return std::move(finished_);
}

}  // namespace rankex
