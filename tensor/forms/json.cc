#include "tensor/forms/json.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "absl/hash/hash.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/scalars.h"
#include "base/status.h"
#include "tensor/cells.h"
#include "tensor/forms/literal.h"

namespace rankex {
namespace {

// Whether a member holds the tensor, as opposed to being a label that happens to have its name.
bool HoldsTensor(const TensorType& type, JsonValue member) {
  if (type.mapped_count() != 1 || member.is_object()) return true;
  if (!member.is_array()) return false;
  const std::optional<JsonValue> first = member.Element(0);
  return !first || first->is_object();
}

// Nested lists must follow the indexed dimensions, so that a transposed matrix is not misread.
bool HasShape(JsonValue values, absl::Span<const Dimension> dimensions) {
  if (dimensions.empty()) return !values.is_array();
  if (!values.is_array() || values.size() != dimensions[0].size) return false;
  return values
      .ForEachElement([&](JsonValue part) {
        return HasShape(part, dimensions.subspan(1)) ? absl::OkStatus() : absl::CancelledError();
      })
      .ok();
}

class Printer {
 public:
  Printer(const Tensor& value, JsonForm form)
      : value_(value),
        type_(value.type()),
        indexed_(type_.indexed_dimensions()),
        mapped_(type_.mapped_dimensions()),
        form_(form) {}

  std::string Print() {
    text_ = absl::StrCat("{\"type\":", JsonString(type_.ToString()), ",");
    const bool by_label = mapped_.size() == 1 && form_ != JsonForm::kVerbose;
    const bool by_cell = form_ == JsonForm::kVerbose || indexed_.empty();
    if (mapped_.empty() && !by_cell) {
      text_ += "\"values\":";
      PrintValues(0);
      return std::move(text_) + "}";
    }
    absl::StrAppend(&text_, by_cell ? "\"cells\":" : "\"blocks\":", by_label ? "{" : "[");
    for (const size_t subspace : value_.SortedSubspaces()) {
      if (by_label) {
        Separate();
        absl::StrAppend(&text_, JsonString(value_.labels(subspace)[0]), ":");
        PrintValues(subspace);
      } else if (by_cell) {
        for (size_t cell = 0; cell < type_.subspace_size(); ++cell) PrintCell(subspace, cell);
      } else {
        PrintAddress(mapped_, subspace, 0);
        text_ += ",\"values\":";
        PrintValues(subspace);
        text_ += '}';
      }
    }
    return std::move(text_) + (by_label ? "}}" : "]}");
  }

 private:
  void Separate() {
    if (text_.back() != '[' && text_.back() != '{') text_ += ',';
  }

  void PrintAddress(const std::vector<Dimension>& dimensions, size_t subspace, size_t cell) {
    Separate();
    text_ += "{\"address\":{";
    size_t label = 0;
    for (const Dimension& dimension : dimensions) {
      Separate();
      absl::StrAppend(
          &text_, JsonString(dimension.name), ":",
          JsonString(dimension.is_mapped()
                         ? value_.labels(subspace)[label++]
                         : absl::StrCat(cell / type_.Stride(dimension.name) % dimension.size)));
    }
    text_ += '}';
  }

  void PrintCell(size_t subspace, size_t cell) {
    PrintAddress(type_.dimensions(), subspace, cell);
    const double number = value_.cell(subspace * type_.subspace_size() + cell);
    absl::StrAppend(&text_, ",\"value\":", JsonNumber(number, type_.cell_type()), "}");
  }

  void PrintValues(size_t subspace) {
    size_t next = subspace * type_.subspace_size();
    if (form_ != JsonForm::kHex || indexed_.empty()) return PrintNested(indexed_, next);
    absl::StrAppend(&text_, "\"", PrintHexCells(value_, subspace), "\"");
  }

  void PrintNested(absl::Span<const Dimension> dimensions, size_t& next) {
    if (dimensions.empty()) {
      text_ += JsonNumber(value_.cell(next++), type_.cell_type());
      return;
    }
    text_ += '[';
    for (size_t i = 0; i < dimensions[0].size; ++i) {
      Separate();
      PrintNested(dimensions.subspan(1), next);
    }
    text_ += ']';
  }

  const Tensor& value_;
  const TensorType& type_;
  const std::vector<Dimension> indexed_;
  const std::vector<Dimension> mapped_;
  const JsonForm form_;
  std::string text_;
};

}  // namespace

absl::Status JsonTensorReader::Append(JsonValue json, Column& column) {
  const TensorType& type = column.type();
  if (type.is_scalar() && !json.is_object()) {
    RANKEX_ASSIGN_OR_RETURN(const double number, json.ToNumber());
    column.Append(number);
    return absl::OkStatus();
  }
  // A column that was emptied has let go of its labels.
  if (std::exchange(column_, &column) != &column || column.size() == 0) known_labels_.Clear();
  // Tensors of one column tend to be of a size.
  addresses_.assign(type.is_dense() ? 0 : std::bit_ceil(8 * subspaces_ + 8), 0);
  subspaces_ = 0;
  labels_.clear();
  cells_.Resize(0);
  if (type.is_dense()) RANKEX_RETURN_IF_ERROR(Subspace({}).status());
  RANKEX_RETURN_IF_ERROR(ReadTensor(json));
  void* cells = column.AppendUninitialized(subspaces_, labels_);
  if (cells_.size() > 0) std::memcpy(cells, cells_.data(), cells_.size());
  return absl::OkStatus();
}

absl::Status JsonTensorReader::ReadTensor(JsonValue json) {
  if (!json.is_object() || json.size() > 2) return ReadBare(json);
  const std::optional<JsonValue> type = json.Find("type");
  const bool typed = type && (absl::StartsWith(type->string(), "tensor") ||  //
                              type->string() == "double");
  if (typed) RANKEX_RETURN_IF_ERROR(CheckType(*type));
  if (json.size() == (typed ? 1 : 0)) return absl::OkStatus();
  for (const absl::string_view key : {"values", "cells", "blocks"}) {
    const std::optional<JsonValue> member = json.Find(key);
    if (member && (typed || (json.size() == 1 && HoldsTensor(column_->type(), *member)))) {
      return ReadBare(*member);
    }
  }
  return ReadBare(json);
}

absl::Status JsonTensorReader::CheckType(JsonValue type) const {
  RANKEX_ASSIGN_OR_RETURN(const TensorType given, TensorType::Parse(type.string()));
  if (given.dimensions() == column_->type().dimensions()) return absl::OkStatus();
  return Invalid("expected ", column_->type().ToString(), ", but found ", given.ToString());
}

absl::Status JsonTensorReader::ReadBare(JsonValue json) {
  const TensorType& type = column_->type();
  if (json.is_array()) {
    const std::optional<JsonValue> first = json.Element(0);
    if (!first || first->is_object()) {
      return json.ForEachElement([this](JsonValue entry) { return ReadEntry(entry); });
    }
  }
  if (type.is_dense() && !json.is_object()) return ReadValues(json, cells_.data());
  if (type.mapped_count() != 1 || !json.is_object()) {
    return Invalid("expected ", type.ToString(), ", but found ", json.Excerpt());
  }
  RANKEX_RETURN_IF_ERROR(json.ForEachMember([this](absl::string_view label, JsonValue) {
    known_labels_.Prefetch(label);
    return absl::OkStatus();
  }));
  return json.ForEachMember([this](absl::string_view label, JsonValue values) -> absl::Status {
    RANKEX_ASSIGN_OR_RETURN(void* const cells, Subspace({Intern(label)}));
    const absl::Status status = ReadValues(values, cells);
    return status.ok() ? status : At(absl::StrCat("label ", Quote(label)), status);
  });
}

absl::Status JsonTensorReader::ReadEntry(JsonValue entry) {
  const TensorType& type = column_->type();
  const std::optional<JsonValue> address = entry.Find("address");
  const std::optional<JsonValue> block = entry.Find("values");
  const std::optional<JsonValue> content = block ? block : entry.Find("value");
  if (!address || !content) {
    return Invalid("expected an \"address\" with a \"value\" or \"values\", but found ",
                   entry.Excerpt());
  }
  const auto misfit = [&] {
    return Invalid("the address ", address->Excerpt(), " does not fit ", type.ToString());
  };
  if (address->size() != (block ? type.mapped_count() : type.dimensions().size())) return misfit();
  Address labels;
  size_t offset = 0;
  for (const Dimension& dimension : type.dimensions()) {
    if (block && !dimension.is_mapped()) continue;
    const std::optional<JsonValue> label = address->Find(dimension.name);
    if (!label || label->is_null() || label->is_array() || label->is_object()) return misfit();
    if (dimension.is_mapped()) {
      labels.push_back(Intern(label->ToText()));
      continue;
    }
    size_t index = 0;
    if (!absl::SimpleAtoi(label->ToText(), &index) || index >= dimension.size) return misfit();
    offset = offset * dimension.size + index;
  }
  void* cells = cells_.data();
  if (!type.is_dense()) {
    RANKEX_ASSIGN_OR_RETURN(cells, Subspace(labels));
  }
  if (block) return ReadValues(*block, cells);
  RANKEX_ASSIGN_OR_RETURN(const double number, content->ToNumber());
  RANKEX_RETURN_IF_ERROR(CheckWhole(type.cell_type(), {number}));
  StoreCell(type.cell_type(), cells, offset, number);
  return absl::OkStatus();
}

absl::Status JsonTensorReader::ReadValues(JsonValue values, void* cells) {
  const TensorType& type = column_->type();
  if (type.mapped_count() == type.dimensions().size()) {
    RANKEX_ASSIGN_OR_RETURN(const double number, values.ToNumber());
    RANKEX_RETURN_IF_ERROR(CheckWhole(type.cell_type(), {number}));
    StoreCell(type.cell_type(), cells, 0, number);
    return absl::OkStatus();
  }
  if (values.is_string()) {
    return ParseHexCells(values.string(), type.cell_type(), type.subspace_size(), cells);
  }
  numbers_.clear();
  RANKEX_RETURN_IF_ERROR(values.AppendNumbers(numbers_));
  if (numbers_.size() != type.subspace_size()) {
    return Invalid("expected ", type.subspace_size(), " values for ", type.ToString(),
                   ", but found ", numbers_.size());
  }
  const std::optional<JsonValue> first = values.Element(0);
  if (first && first->is_array() && !HasShape(values, type.indexed_dimensions())) {
    return Invalid("the nested lists do not have the shape of ", type.ToString());
  }
  RANKEX_RETURN_IF_ERROR(CheckWhole(type.cell_type(), numbers_));
  VisitCellType(type.cell_type(), [&]<typename Cell>(Cell) {
    std::transform(numbers_.begin(), numbers_.end(), static_cast<Cell*>(cells),
                   [](double number) { return NarrowTo<Cell>(number); });
  });
  return absl::OkStatus();
}

LabelId JsonTensorReader::Intern(absl::string_view label) {
  return known_labels_.Find(label, [&] { return column_->Intern(label); });
}

uint32_t& JsonTensorReader::EntryOf(absl::Span<const LabelId> address) {
  size_t hash = 0;
  for (const LabelId label : address) hash = absl::HashOf(hash ^ label);
  for (;; ++hash) {
    uint32_t& entry = addresses_[hash & (addresses_.size() - 1)];
    if (entry == 0 || std::ranges::equal(address, LabelsOf(entry - 1, address.size())))
      return entry;
  }
}

absl::StatusOr<void*> JsonTensorReader::Subspace(absl::Span<const LabelId> address) {
  const TensorType& type = column_->type();
  const size_t bytes = type.subspace_size() * CellSize(type.cell_type());
  if (!address.empty()) {
    if (2 * subspaces_ >= addresses_.size()) {
      addresses_.assign(4 * addresses_.size(), 0);
      for (size_t i = 0; i < subspaces_; ++i) EntryOf(LabelsOf(i, address.size())) = i + 1;
    }
    uint32_t& entry = EntryOf(address);
    if (entry > 0) return cells_.data() + (entry - 1) * bytes;
    entry = subspaces_ + 1;
  }
  if (type.subspace_size() > limits_.cells || ++subspaces_ * type.subspace_size() > limits_.cells) {
    return Invalid("the tensor has more cells than the limit of ", limits_.cells);
  }
  for (const LabelId label : address) labels_.push_back(label);
  return std::memset(cells_.Extend(bytes), 0, bytes);
}

absl::StatusOr<Tensor> ReadJsonTensor(JsonValue json, const TensorType* expected,
                                      const Limits& limits) {
  TensorType type = expected != nullptr ? *expected : TensorType();
  if (expected == nullptr && (json.is_object() || json.is_array())) {
    const std::optional<JsonValue> given = json.Find("type");
    if (!given) return Invalid("the tensor ", json.Excerpt(), " needs a \"type\"");
    RANKEX_ASSIGN_OR_RETURN(type, TensorType::Parse(given->string()));
  }
  Column column(type);
  RANKEX_RETURN_IF_ERROR(JsonTensorReader(limits).Append(json, column));
  return column.Get(0);
}

absl::StatusOr<Tensor> ParseJsonTensor(absl::string_view text, const TensorType* expected,
                                       const Limits& limits) {
  JsonParser parser;
  RANKEX_ASSIGN_OR_RETURN(const JsonValue json, parser.Parse(text));
  return ReadJsonTensor(json, expected, limits);
}

std::string PrintJsonTensor(const Tensor& value, JsonForm form) {
  if (value.type().is_scalar()) return JsonNumber(value.AsDouble());
  return Printer(value, form).Print();
}

std::string JsonNumber(double value, CellType type) {
  // A reader takes "-0" for the integer 0.
  if (value == 0 && std::signbit(value)) return "-0.0";
  const std::string text = PrintNumber(value, type);
  if (!std::isfinite(value)) return absl::StrCat("\"", text, "\"");
  // And it may refuse an integer beyond 64 bits.
  const bool is_long_integer = text.size() > 18 && text.find_first_of(".e") == std::string::npos;
  return is_long_integer ? text + ".0" : text;
}

}  // namespace rankex
