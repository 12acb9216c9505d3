// Builds a field's column a row at a time. Whatever a reader has is converted to the field's type
// here, so that every format means the same by it.

#ifndef RANKEX_SEARCH_DOCUMENTS_FIELD_BUILDER_H_
#define RANKEX_SEARCH_DOCUMENTS_FIELD_BUILDER_H_

#include <memory>

#include "base/buffer.h"
#include "base/json.h"
#include "base/limits.h"
#include "search/documents/field_column.h"
#include "tensor/forms/json.h"

namespace rankex {

// After a failure, Truncate() to the rows that were whole.
class FieldBuilder {
 public:
  FieldBuilder(FieldType type, const Limits& limits);
  FieldBuilder(const FieldBuilder&) = delete;

  const FieldType& type() const { return type_; }
  size_t size() const { return column_.size; }
  // Valid until the builder changes.
  const FieldColumn& column();

  void AppendNull();
  absl::Status AppendBool(bool truth);
  absl::Status AppendInteger(int64_t number);
  absl::Status AppendNumber(double number);
  // A number's text will do for a number.
  absl::Status AppendText(absl::string_view text);
  absl::Status AppendTensor(const Tensor& tensor);
  absl::Status AppendTensor(JsonValue json);

  // For a list, a map or a struct: append to the children, and then end the row. Members that got
  // nothing are null.
  FieldBuilder& child(size_t index) { return *children_[index]; }
  void EndRow();

  void Truncate(size_t rows);
  // The tensors, after which the builder is of no more use.
  Column TakeTensors() { return std::move(tensors_); }

  // "expected a number, but found " and this.
  absl::Status Mismatch(absl::string_view found) const;

 private:
  template <typename Value>
  absl::Status Push(Value value);
  // Makes a column of this type a view of what is built.
  void Point(FieldColumn& column) const;
  void PushBit(Buffer& bits, bool bit) const;
  void Close(bool is_valid);

  const FieldType type_;
  FieldColumn column_;
  Buffer validity_;
  Buffer values_;
  Buffer offsets_;
  Column tensors_;
  JsonTensorReader reader_;
  std::vector<std::unique_ptr<FieldBuilder>> children_;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_FIELD_BUILDER_H_
