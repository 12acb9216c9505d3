#include "search/match/sort_order.h"

#include <algorithm>
#include <optional>

namespace rankex {
namespace {

std::string BytesOf(int64_t code) {
  std::string bytes(sizeof code, '\0');
  uint64_t bits = static_cast<uint64_t>(code) ^ uint64_t { 1 } << 63;
  for (size_t i = bytes.size(); i-- > 0; bits >>= 8) bytes[i] = static_cast<char>(bits);
  return bytes;
}

std::string Directed(std::string bytes, const SortKey& key) {
  for (char& byte : bytes) byte = static_cast<char>(key.is_descending ? ~byte : byte);
  return bytes;
}

std::optional<std::string> FirstValue(const SortKey& key, const Documents& documents,
                                      uint32_t row) {
  if (key.field == nullptr) return std::nullopt;
  const AttributeValues& values = *documents.FindValues(key.field->name);
  const bool has_strings = key.field->element().kind == FieldType::Kind::kString;
  std::optional<std::string> first;
  for (const int64_t code : values.codes(row)) {
    if (code == AttributeValues::kUnset) continue;
    std::string bytes = Directed(has_strings ? values.string(code) + '\0' : BytesOf(code), key);
    if (!first || bytes < *first) first = std::move(bytes);
  }
  if (first || !key.field->is_single()) return first;
  return Directed(BytesOf(AttributeValues::kUnset), key);
}

}  // namespace

absl::Status CheckSortKeys(absl::Span<const SortKey> keys, const Documents& documents) {
  for (const SortKey& key : keys) {
    if (key.field == nullptr || documents.FindValues(key.field->name) != nullptr) continue;
    return documents.WhyMissing(key.field->name);
  }
  return absl::OkStatus();
}

std::string SortBytes(absl::Span<const SortKey> keys, const Documents& documents, uint32_t row,
                      double score) {
  std::string bytes;
  for (const SortKey& key : keys) {
    if (key.source == SortKey::Source::kAttribute) {
      const std::optional<std::string> value = FirstValue(key, documents, row);
      bytes += value ? '0' + *value : "1";
    } else {
      const bool is_score = key.source == SortKey::Source::kScore;
      bytes += Directed(BytesOf(is_score ? AttributeValues::CodeOf(score) : row), key);
    }
  }
  return bytes;
}

}  // namespace rankex
