#include "search/documents/attribute_values.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "search/text/unicode.h"

namespace rankex {

using Kind = FieldType::Kind;

int64_t AttributeValues::CodeOf(double fraction) {
  if (std::isnan(fraction)) return kUnset;
  const auto size = std::bit_cast<int64_t>(std::abs(fraction));
  return fraction < 0 ? -size : size;
}

std::string AttributeValues::Fold(absl::string_view text) const {
  return is_cased_ ? std::string(text) : Lowercase(text);
}

std::optional<int64_t> AttributeValues::Find(absl::string_view text) const {
  const auto found = dictionary_->codes.find(Fold(text));
  return found == dictionary_->codes.end() ? std::nullopt : std::optional(found->second);
}

int64_t AttributeValues::Encode(const FieldColumn& column, size_t row) {
  if (column.IsNull(row)) return kUnset;
  switch (column.kind) {
    case Kind::kString: {
      if (const std::optional<int64_t> known = Find(column.String(row))) return *known;
      const auto code = static_cast<int64_t>(string_count());
      return dictionary_->codes[dictionary_->strings.emplace_back(Fold(column.String(row)))] = code;
    }
    case Kind::kBool:
      return column.Bool(row) ? 1 : 0;
    case Kind::kInteger:
      return column.Integer(row);
    case Kind::kStruct: {
      const auto angle = [&](size_t which) {
        return static_cast<uint32_t>(std::llround(column.children[which].Number(row) * 1e6));
      };
      return static_cast<int64_t>(uint64_t{angle(0)} << 32 | angle(1));
    }
    default:
      return CodeOf(column.Number(row));
  }
}

void AttributeValues::AppendUnset() {
  if (is_single_ && (kind_ == Kind::kString || kind_ == Kind::kBool)) codes_.push_back(0);
}

void AttributeValues::Append(const FieldColumn& column, size_t row) {
  is_single_ = column.kind != Kind::kList && column.kind != Kind::kMap;
  if (!is_single_) {
    for (auto [i, end] = column.Parts(row); i < end; ++i) {
      codes_.push_back(Encode(column.children[0], i));
      if (column.kind != Kind::kMap) continue;
      const double weight = column.children[1].Number(i);
      weights_.push_back(std::isnan(weight) ? 0 : std::clamp<double>(weight, INT32_MIN, INT32_MAX));
    }
  } else if (column.IsNull(row)) {
    AppendUnset();
  } else {
    codes_.push_back(Encode(column, row));
  }
  ends_.push_back(codes_.size());
}

AttributeValues AttributeValues::Select(absl::Span<const uint32_t> rows) const {
  AttributeValues some(kind_, is_cased_);
  some.is_single_ = is_single_;
  some.dictionary_ = dictionary_;
  for (const uint32_t row : rows) {
    if (row == kNoRow) {
      some.AppendUnset();
    } else {
      for (size_t i = ends_[row]; i < ends_[row + 1]; ++i) {
        some.codes_.push_back(codes_[i]);
        if (!weights_.empty()) some.weights_.push_back(weights_[i]);
      }
    }
    some.ends_.push_back(some.codes_.size());
  }
  return some;
}

}  // namespace rankex
