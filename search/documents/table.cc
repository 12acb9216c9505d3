#include "search/documents/table.h"

#include <algorithm>

#include "base/scalars.h"
#include "base/status.h"

namespace rankex {

Table::Reference& Table::ReferenceOf(const Field& imported, ParentTables parents) {
  Reference& reference = references_[imported.reference];
  reference.parent = &parents(schema_.FindField(imported.reference)->type.target);
  return reference;
}

void Table::AddIndex(const std::string& name, bool is_optional, ParentTables parents) {
  const Field& field = *schema_.FindField(name);
  if (field.reference.empty()) return assembler_.AddIndex(name, is_optional);
  Reference& reference = ReferenceOf(field, parents);
  reference.searched.insert(&field);
  reference.parent->AddIndex(field.parent_field, is_optional, parents);
}

void Table::AddColumn(const std::string& feature, const ColumnNeed& need, ParentTables parents) {
  const Field* field = schema_.FindField(need.field);
  if (field == nullptr || field->reference.empty()) return assembler_.AddColumn(feature, need);
  Reference& reference = ReferenceOf(*field, parents);
  ColumnNeed in_parent = reference.imports[feature] = need;
  in_parent.field = field->parent_field;
  reference.parent->AddColumn(feature, in_parent, parents);
}

size_t Table::Keep(const Field& field) {
  const auto [known, is_new] = fields_.emplace(field.name, slots_.size());
  if (is_new) slots_.emplace_back(Assembler::Source{field.name, field.type}, limits_);
  return known->second;
}

void Table::Start(const std::optional<std::vector<const Field*>>& history) {
  for (const Assembler::Source& source : assembler_.sources()) {
    (source.is_feature ? features_ : fields_)[source.name] = slots_.size();
    const bool is_lent = source.can_lend && source.type.kind == FieldType::Kind::kTensor;
    if (is_lent) assembler_.WillLend(slots_.size());
    slots_.emplace_back(source, limits_).keeps_rows = is_lent;
  }
  cells_.resize(slots_.size());
  is_supplied_.resize(slots_.size());
  for (auto& [name, reference] : references_) reference.slot = Keep(*schema_.FindField(name));
  has_history_ = history.has_value();
  if (!has_history_) return;
  for (const Field* field : *history) {
    if (field == schema_.FindField(field->name)) Keep(*field);
  }
  for (Slot& slot : slots_) slot.keeps_rows = true;
}

FieldBuilder* Table::Rewound(const Slots& slots, absl::string_view name) {
  const auto found = slots.find(name);
  if (found == slots.end()) return nullptr;
  Slot& slot = slots_[found->second];
  if (slot.builder.size() > NextRow(slot)) slot.builder.Truncate(NextRow(slot));
  return &slot.builder;
}

void Table::Abandon() {
  for (Slot& slot : slots_) slot.builder.Truncate(NextRow(slot));
}

absl::Status Table::AddRow(absl::string_view id) {
  if (ids_.size() >= kNoRow)
    return absl::ResourceExhaustedError("there are more than 2^32 documents");
  for (size_t i = 0; i < slots_.size(); ++i) {
    Slot& slot = slots_[i];
    const bool is_written = slot.builder.size() > NextRow(slot);
    // What the first document does not supply is left for the host to supply.
    if (slot.is_feature && ids_.size() == 0) is_supplied_[i] = is_written;
    if (slot.is_feature && is_supplied_[i] && !is_written) {
      return Invalid("the document does not supply ", slot.name, ", as those before it do");
    }
    if (!is_written) slot.builder.AppendNull();
    if (slot.is_feature && !is_supplied_[i] && slot.builder.column().IsSet(NextRow(slot))) {
      return Invalid("the document supplies ", slot.name, ", which the first does not");
    }
    if (i < cells_.size()) cells_[i] = {&slot.builder.column(), NextRow(slot)};
  }
  RANKEX_RETURN_IF_ERROR(assembler_.Append(cells_));
  for (auto& [name, reference] : references_) {
    Slot& slot = slots_[reference.slot];
    reference.ids.Append(slot.builder.column().String(NextRow(slot)));
  }
  ids_.Append(id);
  for (Slot& slot : slots_) {
    if (!slot.keeps_rows) slot.builder.Truncate(0);
  }
  return absl::OkStatus();
}

absl::Status Table::Put(absl::string_view id, bool is_numbered) {
  const auto existing = documents_.find(id);
  const uint32_t first_row = existing == documents_.end() ? kNoRow : *existing;
  if (first_row != kNoRow && (is_numbered || is_numbered_[first_row])) {
    return Invalid("a document without an id is named by its number, and another is also named ",
                   Quote(id), "; give every document an id");
  }
  const auto row = static_cast<uint32_t>(ids_.size());
  RANKEX_RETURN_IF_ERROR(AddRow(id));
  is_numbered_.push_back(is_numbered);
  if (first_row == kNoRow) {
    documents_.insert(row);
  } else {
    later_rows_[first_row] = row;
    edits_.erase(first_row);
  }
  return absl::OkStatus();
}

void Table::Remove(absl::string_view id) {
  const auto existing = documents_.find(id);
  if (existing == documents_.end()) return;
  edits_.erase(*existing);
  documents_.erase(existing);
}

uint32_t Table::LatestRow(uint32_t first_row) const {
  const auto later = later_rows_.find(first_row);
  return later == later_rows_.end() ? first_row : later->second;
}

Datum Table::Get(absl::string_view id, absl::string_view field) {
  const uint32_t document = *documents_.find(id);
  const size_t slot = fields_.at(field);
  const auto edited = edits_.find(document);
  if (edited != edits_.end() && edited->second.contains(slot)) return edited->second[slot];
  const FieldColumn& column = slots_[slot].builder.column();
  return column.IsSet(LatestRow(document)) ? ToDatum(column, LatestRow(document)) : Datum();
}

Datum* Table::Edit(absl::string_view id, absl::string_view name, bool is_feature) {
  const Slots& slots = is_feature ? features_ : fields_;
  const auto slot = slots.find(name);
  if (slot == slots.end()) return nullptr;
  const uint32_t document = *documents_.find(id);
  const auto [edit, is_new] = edits_[document].try_emplace(slot->second);
  if (is_new) edit->second = ToDatum(slots_[slot->second].builder.column(), LatestRow(document));
  return &edit->second;
}

absl::Status Table::AddEditedRows() {
  for (auto& [document, edits] : edits_) {
    const std::string id(ids_[document]);
    const std::string place = "the document " + Quote(id) + ", once updated";
    for (size_t i = 0; i < slots_.size(); ++i) {
      FieldBuilder& builder = slots_[i].builder;
      const Datum value =
          edits.contains(i) ? std::move(edits[i]) : ToDatum(builder.column(), LatestRow(document));
      RANKEX_RETURN_IF_ERROR(At(place, At(slots_[i].name, Append(value, builder))));
    }
    later_rows_[document] = ids_.size();
    RANKEX_RETURN_IF_ERROR(At(place, AddRow(id)));
  }
  edits_.clear();
  return absl::OkStatus();
}

absl::Status Table::Finish(const EmbeddingProgress& progress) {
  if (std::exchange(is_finished_, true)) return absl::OkStatus();
  RANKEX_RETURN_IF_ERROR(AddEditedRows());
  std::vector<bool> is_first(ids_.size());
  for (const uint32_t row : documents_) is_first[row] = true;
  std::vector<uint32_t> rows;
  first_rows_.reserve(documents_.size());
  rows.reserve(documents_.size());
  for (uint32_t row = 0; row < ids_.size(); ++row) {
    if (!is_first[row]) continue;
    first_rows_.push_back(row);
    rows.push_back(LatestRow(row));
  }
  std::vector<std::string> not_supplied;
  for (size_t i = 0; i < cells_.size(); ++i) {
    if (slots_[i].is_feature && !is_supplied_[i] && ids_.size() > 0)
      not_supplied.push_back(slots_[i].name);
    if (!assembler_.sources()[i].is_lent) continue;
    const auto tensors = std::make_shared<const Column>(slots_[i].builder.TakeTensors());
    assembler_.Lend(i, {tensors->type(), tensors->view(), tensors});
  }
  slots_.clear();
  RANKEX_ASSIGN_OR_RETURN(finished_, rows.size() == ids_.size()
                                         ? assembler_.Finish(progress)
                                         : assembler_.Finish(progress, rows));
  for (const std::string& feature : not_supplied) finished_.RemoveColumn(feature);
  for (const auto& [name, reference] : references_)
    RANKEX_RETURN_IF_ERROR(Import(reference, rows, progress));
  return absl::OkStatus();
}

absl::Status Table::Import(const Reference& reference, absl::Span<const uint32_t> rows,
                           const EmbeddingProgress& progress) {
  Table& parent = *reference.parent;
  RANKEX_RETURN_IF_ERROR(parent.Finish(progress));
  std::vector<uint32_t> parent_rows;
  for (const uint32_t row : rows) {
    const auto found = parent.documents_.find(reference.ids[row]);
    parent_rows.push_back(found == parent.documents_.end()
                              ? AttributeValues::kNoRow
                              : std::ranges::lower_bound(parent.first_rows_, *found) -
                                    parent.first_rows_.begin());
  }
  for (const Field* field : reference.searched) {
    const AttributeValues* values = parent.finished_.FindValues(field->parent_field);
    values != nullptr
        ? finished_.SetValues(field->name, values->Select(parent_rows))
        : finished_.SetMissing(field->name, parent.finished_.WhyMissing(field->parent_field));
  }
  for (const auto& [feature, need] : reference.imports) {
    const Documents::NamedColumn* source = parent.finished_.FindColumn(feature);
    if (source == nullptr) continue;  // It was optional.
    FieldBuilder unset(schema_.FindField(need.field)->type, limits_);
    unset.AppendNull();
    Column column(need.type);
    for (const uint32_t row : parent_rows) {
      if (row == AttributeValues::kNoRow) {
        RANKEX_RETURN_IF_ERROR(need.append(unset.column(), 0, column));
      } else {
        column.Append(source->view, row);
      }
    }
    finished_.SetColumn(feature, std::move(column));
  }
  return absl::OkStatus();
}

absl::StatusOr<Documents> Table::TakeDocuments(const EmbeddingProgress& progress) {
  RANKEX_RETURN_IF_ERROR(Finish(progress));
  if (first_rows_.size() != ids_.size()) {
    const StringColumn all = std::exchange(ids_, {});
    for (const uint32_t row : first_rows_) ids_.Append(all[row]);
  }
  finished_.SetIds(std::move(ids_));
  return std::move(finished_);
}

}  // namespace rankex
