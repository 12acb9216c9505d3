#include "profile/documents/documents.h"

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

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

std::string Documents::id(size_t row) const {
  return row < ids_.size() ? std::string(ids_[row]) : absl::StrCat(row);
}

std::optional<size_t> Documents::FindRow(absl::string_view key) const {
  std::optional<size_t> by_key;
  size_t matches = 0;
  for (size_t row = 0; row < size_; ++row) {
    const std::string candidate = id(row);
    if (candidate == key) return row;
    if (SplitDocumentId(candidate).key != key) continue;
    by_key = row;
    ++matches;
  }
  return matches == 1 ? by_key : std::nullopt;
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
