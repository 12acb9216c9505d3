#include "search/documents/documents.h"

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"

namespace rankex {

absl::string_view StringColumn::operator[](size_t row) const {
  const size_t* ends = ends_.data<size_t>();
  const size_t begin = row == 0 ? 0 : ends[row - 1];
  return {text_.data<char>() + begin, ends[row] - begin};
}

void StringColumn::Append(absl::string_view text) {
  std::copy(text.begin(), text.end(), text_.Extend<char>(text.size()));
  *ends_.Extend<size_t>(1) = text_.size();
}

void Documents::SetColumn(const std::string& feature, NamedColumn column) {
  columns_.insert_or_assign(feature, std::move(column));
}

void Documents::SetColumn(const std::string& feature, Column column) {
  const auto owner = std::make_shared<const Column>(std::move(column));
  SetColumn(feature, NamedColumn{owner->type(), owner->view(), owner});
}

void Documents::SetIndex(const std::string& field, TextIndex index) {
  indexes_.insert_or_assign(field, std::move(index));
}

const Documents::NamedColumn* Documents::FindColumn(absl::string_view feature) const {
  const auto found = columns_.find(feature);
  return found == columns_.end() ? nullptr : &found->second;
}

const TextIndex* Documents::FindIndex(absl::string_view field) const {
  const auto found = indexes_.find(field);
  return found == indexes_.end() ? nullptr : &found->second;
}

void Documents::SetValues(const std::string& field, AttributeValues values) {
  values_.insert_or_assign(field, std::move(values));
}

const AttributeValues* Documents::FindValues(absl::string_view field) const {
  const auto found = values_.find(field);
  return found == values_.end() ? nullptr : &found->second;
}

absl::Status Documents::WhyMissing(const std::string& field) const {
  if (const auto cause = missing_.find(field); cause != missing_.end()) return cause->second;
  if (origin_ != Origin::kHost)
    return Invalid("the documents were read without ", field, ", for other queries than this");
  return Invalid("the documents have no text or values for ", field,
                 "; read them from a feed, or supply this feature");
}

Statistics Documents::MakeStatistics(const std::string& schema) const {
  Statistics statistics = {schema, stemming_, size_};
  for (const auto& [field, index] : indexes_) statistics.Add(field, index);
  return statistics;
}

absl::Status Documents::SetStatistics(std::shared_ptr<const Statistics> statistics) {
  const auto name = [](const std::string& stemming) {
    return stemming.empty() ? "Vespa's default" : stemming;
  };
  if (!indexes_.empty() && statistics->stemming != stemming_) {
    return Invalid("the statistics were made with the stemming ", name(statistics->stemming),
                   ", and the documents were read with ", name(stemming_));
  }
  for (const auto& [field, index] : indexes_) {
    if (statistics->fields.contains(field)) continue;
    missing_[field] = Invalid("the statistics lack the field ", field, "; make them again");
  }
  std::erase_if(indexes_,
                [&](const auto& index) { return !statistics->fields.contains(index.first); });
  statistics_ = std::move(statistics);
  return absl::OkStatus();
}

const FieldTotals& Documents::TotalsOf(const std::string& field) const {
  return statistics_ ? statistics_->fields.at(field).totals : indexes_.at(field).totals();
}

std::string Documents::id(size_t row) const {
  return row < ids_.size() ? std::string(ids_[row]) : absl::StrCat(row);
}

RowFinder::RowFinder(const Documents& documents) {
  for (size_t row = 0; row < documents.size(); ++row) {
    const std::string id = documents.id(row);
    by_id_.emplace(id, row);
    const absl::string_view key = SplitDocumentId(id).key;
    if (key.size() == id.size()) continue;
    if (const auto [entry, is_new] = by_key_.emplace(key, row); !is_new) entry->second.reset();
  }
}

std::optional<size_t> RowFinder::Find(absl::string_view key) const {
  if (const auto found = by_id_.find(key); found != by_id_.end()) return found->second;
  const auto found = by_key_.find(key);
  return found == by_key_.end() ? std::nullopt : found->second;
}

DocumentId SplitDocumentId(absl::string_view id) {
  if (!absl::StartsWith(id, "id:")) return {"", id};
  std::array<size_t, 4> colons = {2};
  for (size_t i = 1; i < colons.size(); ++i) {
    colons[i] = id.find(':', colons[i - 1] + 1);
    if (colons[i] == absl::string_view::npos) return {"", id};
  }
  return {id.substr(colons[1] + 1, colons[2] - colons[1] - 1), id.substr(colons[3] + 1)};
}

}  // namespace rankex
