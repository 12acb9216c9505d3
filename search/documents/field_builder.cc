#include "search/documents/field_builder.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/text.h"
#include "tensor/cells.h"
#include "tensor/nd_array.h"

namespace rankex {
namespace {

using Kind = FieldType::Kind;

bool HasOffsets(Kind kind) {
  return kind == Kind::kString || kind == Kind::kList || kind == Kind::kMap;
}

size_t ValueBytes(Kind kind) {
  return kind == Kind::kFloat ? 4 : kind == Kind::kInteger || kind == Kind::kDouble ? 8 : 0;
}

}  // namespace

FieldBuilder::FieldBuilder(FieldType type, const Limits& limits)
    : type_(std::move(type)), tensors_(type_.tensor), reader_(limits) {
  column_.kind = type_.kind;
  column_.name = type_.name;
  column_.tensor_type = type_.tensor;
  if (HasOffsets(type_.kind)) *offsets_.Extend<int64_t>(1) = 0;
  for (const FieldType& child : type_.children) {
    children_.push_back(std::make_unique<FieldBuilder>(child, limits));
    column_.children.push_back(children_.back()->column_);
  }
}

const FieldColumn& FieldBuilder::column() {
  Point(column_);
  return column_;
}

void FieldBuilder::Point(FieldColumn& column) const {
  column.size = size();
  column.validity = validity_.data<uint8_t>();
  column.values = values_.data();
  column.offsets = offsets_.data<int64_t>();
  column.tensors = tensors_.view();
  for (size_t i = 0; i < children_.size(); ++i) children_[i]->Point(column.children[i]);
}

void FieldBuilder::PushBit(Buffer& bits, bool bit) const {
  bits.Resize(size() / 8 + 1);
  uint8_t& byte = bits.data<uint8_t>()[size() / 8];
  const unsigned earlier = size() % 8 == 0 ? 0 : byte & ((1U << size() % 8) - 1);
  byte = earlier | (bit ? 1U << size() % 8 : 0);
}

void FieldBuilder::Close(bool is_valid) {
  if (HasOffsets(type_.kind)) {
    const size_t end = type_.kind == Kind::kString ? values_.size() : children_[0]->size();
    *offsets_.Extend<int64_t>(1) = static_cast<int64_t>(end);
  }
  PushBit(validity_, is_valid);
  ++column_.size;
  for (const auto& member : children_) {
    if (type_.kind == Kind::kStruct && member->size() < size()) member->AppendNull();
  }
}

template <typename Value>
absl::Status FieldBuilder::Push(Value value) {
  *values_.Extend<Value>(1) = value;
  Close(true);
  return absl::OkStatus();
}

void FieldBuilder::EndRow() { Close(true); }

void FieldBuilder::AppendNull() {
  std::fill_n(values_.Extend(ValueBytes(type_.kind)), ValueBytes(type_.kind), std::byte{});
  if (type_.kind == Kind::kBool) PushBit(values_, false);
  if (type_.kind == Kind::kTensor) tensors_.Append(Tensor::Empty(type_.tensor));
  Close(false);
}

absl::Status FieldBuilder::Mismatch(absl::string_view found) const {
  constexpr absl::string_view kWanted[] = {"a string", "true or false", "a whole number",
                                           "a number", "a number",      "a tensor",
                                           "a list",   "a map",         "a struct"};
  absl::string_view wanted = kWanted[static_cast<size_t>(type_.kind)];
  if (type_.role == FieldType::Role::kWeightedSet) wanted = "a weighted set";
  if (type_.role == FieldType::Role::kPosition) wanted = R"({"lat": , "lng": })";
  return Invalid("expected ", wanted, ", but found ", Shorten(found, 40));
}

absl::Status FieldBuilder::AppendBool(bool truth) {
  if (type_.kind == Kind::kString) return AppendText(truth ? "true" : "false");
  if (type_.kind != Kind::kBool) return AppendInteger(truth ? 1 : 0);
  PushBit(values_, truth);
  Close(true);
  return absl::OkStatus();
}

absl::Status FieldBuilder::AppendInteger(int64_t number) {
  if (type_.kind == Kind::kInteger) return Push(number);
  if (type_.kind == Kind::kString) return AppendText(absl::StrCat(number));
  return AppendNumber(static_cast<double>(number));
}

absl::Status FieldBuilder::AppendNumber(double number) {
  if (type_.kind == Kind::kDouble) return Push(number);
  if (type_.kind == Kind::kFloat) return Push(static_cast<float>(number));
  // So a data frame spells a value that is missing.
  if (std::isnan(number)) {
    AppendNull();
    return absl::OkStatus();
  }
  if (type_.kind == Kind::kBool && (number == 0 || number == 1)) return AppendBool(number == 1);
  const bool takes_digits = type_.kind == Kind::kString || type_.kind == Kind::kInteger;
  if (takes_digits && std::isfinite(number) && std::fabs(number) > kMaxExactInteger) {
    return Invalid(PrintNumber(number), " is beyond 2^53 and may have been rounded; give a whole ",
                   "number of 64 bits with all its digits");
  }
  if (type_.kind == Kind::kString) return AppendText(PrintNumber(number));
  if (type_.kind != Kind::kInteger || !std::isfinite(number) || number != std::trunc(number)) {
    return Mismatch(PrintNumber(number));
  }
  return Push(static_cast<int64_t>(number));
}

absl::Status FieldBuilder::AppendText(absl::string_view text) {
  if (type_.kind == Kind::kString) {
    std::copy(text.begin(), text.end(), values_.Extend<char>(text.size()));
    Close(true);
    return absl::OkStatus();
  }
  if (text.empty()) {
    AppendNull();
    return absl::OkStatus();
  }
  if (bool truth = false; type_.kind == Kind::kBool && absl::SimpleAtob(text, &truth)) {
    return AppendBool(truth);
  }
  if (int64_t whole = 0; type_.kind == Kind::kInteger && absl::SimpleAtoi(text, &whole)) {
    return Push(whole);
  }
  const std::optional<double> number = type_.is_number() ? ParseNumber(text) : std::nullopt;
  return number ? AppendNumber(*number) : Mismatch(Quote(text));
}

absl::Status FieldBuilder::AppendTensor(const Tensor& tensor) {
  if (tensor.type().is_scalar()) return AppendNumber(tensor.AsDouble());
  if (type_.kind != Kind::kTensor) return Mismatch(tensor.type().ToString());
  RANKEX_ASSIGN_OR_RETURN(const Tensor converted, ConvertWithoutLoss(tensor, type_.tensor));
  tensors_.Append(converted);
  Close(true);
  return absl::OkStatus();
}

absl::Status FieldBuilder::AppendTensor(JsonValue json) {
  RANKEX_RETURN_IF_ERROR(reader_.Append(json, tensors_));
  Close(true);
  return absl::OkStatus();
}

void FieldBuilder::Truncate(size_t rows) {
  rows = column_.size = std::min(rows, size());
  size_t parts = rows;
  if (HasOffsets(type_.kind)) {
    parts = offsets_.data<int64_t>()[rows];
    offsets_.Resize((rows + 1) * sizeof(int64_t));
  }
  // Bits are overwritten as they come.
  if (type_.kind != Kind::kBool) {
    values_.Resize(type_.kind == Kind::kString ? parts : rows * ValueBytes(type_.kind));
  }
  if (type_.kind == Kind::kTensor) tensors_.Truncate(rows);
  for (const auto& child : children_) child->Truncate(parts);
}

}  // namespace rankex
