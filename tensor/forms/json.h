// Vespa's JSON tensor forms, as feeds, constant files and results hold them. Each may stand bare or
// in an object under the key shown, beside an optional "type":
//
//   any type                    "cells":  [{"address": {"k": "a", "x": "0"}, "value": 2}]
//   dense                       "values": [1, 2], [[1], [2]] or "3F80..." (hex)
//   one mapped dimension        "cells":  {"a": 2}
//   one mapped, some indexed    "blocks": {"a": [1, 2]}
//   any mixed type              "blocks": [{"address": {"k": "a"}, "values": [1, 2]}]

#ifndef RANKEX_TENSOR_FORMS_JSON_H_
#define RANKEX_TENSOR_FORMS_JSON_H_

#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/json.h"
#include "base/limits.h"
#include "base/word_cache.h"
#include "tensor/column.h"
#include "tensor/tensor.h"

namespace rankex {

// With `expected`, a "type" must have the same dimensions, and the cells are converted. Without,
// only a number may leave its type out. Of repeated addresses the last counts.
absl::StatusOr<Tensor> ParseJsonTensor(absl::string_view text, const TensorType* expected = nullptr,
                                       const Limits& limits = {});
absl::StatusOr<Tensor> ReadJsonTensor(JsonValue json, const TensorType* expected = nullptr,
                                      const Limits& limits = {});

enum class JsonForm { kShort, kVerbose, kHex };

// An object with the type, or a bare number for a scalar. Subspaces are sorted by label.
std::string PrintJsonTensor(const Tensor& value, JsonForm form = JsonForm::kShort);

// JSON has no NaN or infinities, so these are the strings "NaN", "Infinity" and "-Infinity".
std::string JsonNumber(double value, CellType type = CellType::kDouble);

// Reads many tensors into a column, reusing its memory. It remembers the labels of the last column
// that it was given, so it must not outlive that.
class JsonTensorReader {
 public:
  explicit JsonTensorReader(const Limits& limits = {}) : limits_(limits) {}

  // Adds a row of the column's type, or on failure nothing.
  absl::Status Append(JsonValue json, Column& column);

 private:
  using Address = absl::InlinedVector<LabelId, 4>;

  absl::Status ReadTensor(JsonValue json);
  absl::Status ReadBare(JsonValue json);
  absl::Status ReadEntry(JsonValue entry);
  absl::Status ReadValues(JsonValue values, void* cells);
  absl::Status CheckType(JsonValue type) const;
  LabelId Intern(absl::string_view label);
  absl::Span<const LabelId> LabelsOf(size_t subspace, size_t count) const {
    return {labels_.data() + subspace * count, count};
  }
  // The entry for these labels, which is 0 if they are new.
  uint32_t& EntryOf(absl::Span<const LabelId> address);
  // The cells under these labels, zeros if they are new.
  absl::StatusOr<void*> Subspace(absl::Span<const LabelId> address);

  Limits limits_;
  Column* column_ = nullptr;
  WordCache known_labels_;
  // A hash table of the subspaces so far, by their labels. An entry is a subspace's number plus 1.
  std::vector<uint32_t> addresses_;
  size_t subspaces_ = 0;
  std::vector<LabelId> labels_;
  Buffer cells_;
  std::vector<double> numbers_;
};

}  // namespace rankex

#endif  // RANKEX_TENSOR_FORMS_JSON_H_
