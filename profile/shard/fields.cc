#include "profile/shard/fields.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/json_writer.h"
#include "base/scalars.h"
#include "base/status.h"
#include "search/documents/from_columns.h"
#include "search/documents/json_field.h"
#include "tensor/forms/packed.h"

namespace rankex {
namespace {

using Form = WindowValues::Form;
using Kind = FieldType::Kind;

// In one indexed tensor. A short text can describe a huge one, and the engine has to hold it.
constexpr size_t kMaxStoredCells = size_t{1} << 22;

bool IsAsFed(const Field& field) {
  return !field.reference.empty() || !field.attribute || field.attribute->is_as_fed;
}

std::string StoredType(const Field& field) {
  // What a script makes of a field in the document is not what the index holds under that name.
  if ((field.in_document && !IsAsFed(field)) || !field.can_be_fed) return "";
  return PlainTypeName(field.type);
}

Assembler AssemblerOf(const IndexField& field, const BoundProfile& profile) {
  Assembler assembler(*profile.name.schema, profile.application->limits(), "");
  for (const auto& [feature, need] : field.columns) assembler.AddColumn(feature, need);
  return assembler;
}

absl::StatusOr<std::vector<absl::string_view>> SplitRows(const WindowValues& values, size_t count) {
  std::vector<absl::string_view> rows;
  rows.reserve(count);
  absl::string_view rest(values.bytes.data(), values.bytes.size());
  rest.remove_prefix(values.cell_bytes);
  while (const std::optional<absl::string_view> row = TakeSized(rest)) rows.push_back(*row);
  if (rows.size() != count || !rest.empty()) return Invalid("expected ", count, " values");
  return rows;
}

absl::Status CheckAlignment(const WindowValues& values) {
  if (reinterpret_cast<uintptr_t>(values.bytes.data()) % sizeof(double) == 0) {
    return absl::OkStatus();
  }
  return Invalid("the values must start at a multiple of ", sizeof(double), " bytes");
}

// A column over the window's memory, with what had to be made for it.
struct Lent {
  void SetNulls(absl::FunctionRef<bool(size_t row)> is_null) {
    for (size_t row = 0; row < column.size; ++row) {
      if (!is_null(row)) continue;
      validity.resize(column.size / 8 + 1, 0xFF);
      validity[row / 8] &= ~(1U << row % 8);
      column.validity = validity.data();
    }
  }

  FieldColumn column;
  std::vector<uint8_t> validity;
  std::vector<int64_t> offsets = {0};
  std::vector<int64_t> integers;
  std::string bytes;
  UnpackedColumn tensors;
};

absl::Status ViewNumbers(const IndexField& field, Kind wanted, const WindowValues& values,
                         Lent& lent) {
  FieldColumn& column = lent.column;
  if (values.bytes.size() != column.size * sizeof(double))
    return Invalid("expected ", column.size, " numbers");
  column.values = values.bytes.data();
  if (values.form == Form::kIntegers) {
    column.kind = Kind::kInteger;
    lent.SetNulls([&](size_t row) { return column.Integer(row) == INT64_MIN; });
    return absl::OkStatus();
  }
  const absl::Span<double> numbers(reinterpret_cast<double*>(values.bytes.data()), column.size);
  column.kind = Kind::kDouble;
  lent.SetNulls([&](size_t row) { return std::isnan(numbers[row]); });
  // What is only read as a number loses nothing by having been a double.
  const bool is_only_a_number = IsAsFed(*field.field) && field.columns.size() == 1 &&
                                field.columns.contains("attribute(" + field.field->name + ")");
  const auto fits = [](double number) {
    return std::isnan(number) || (std::fabs(number) < 0x1p63 && number == std::trunc(number));
  };
  if (wanted == Kind::kInteger && is_only_a_number && std::ranges::all_of(numbers, fits)) {
    lent.integers.reserve(numbers.size());
    for (const double number : numbers)
      lent.integers.push_back(std::isnan(number) ? 0 : static_cast<int64_t>(number));
    column.kind = Kind::kInteger;
    column.values = lent.integers.data();
  }
  return absl::OkStatus();
}

absl::StatusOr<FieldColumn> View(const IndexField& field, const FieldType& type,
                                 const WindowValues& values, size_t count) {
  const bool fits = values.form == Form::kTensors   ? type.kind == Kind::kTensor
                    : values.form == Form::kStrings ? type.kind == Kind::kString
                                                    : type.is_number();
  if (!fits) return Invalid("its values cannot be given in this form");
  RANKEX_RETURN_IF_ERROR(CheckAlignment(values));
  const auto lent = std::make_shared<Lent>();
  FieldColumn& column =
      lent->column = {.kind = type.kind, .size = count, .tensor_type = type.tensor};
  if (type.is_number()) {
    RANKEX_RETURN_IF_ERROR(ViewNumbers(field, type.kind, values, *lent));
  } else {
    RANKEX_ASSIGN_OR_RETURN(const auto rows, SplitRows(values, count));
    lent->SetNulls([&](size_t row) { return rows[row].empty(); });
    if (type.kind == Kind::kTensor) {
      RANKEX_RETURN_IF_ERROR(
          lent->tensors.Unpack(type.tensor, rows, {values.bytes.data(), values.cell_bytes}));
      column.tensors = lent->tensors.view();
    } else {
      for (const absl::string_view row : rows)
        lent->offsets.push_back(std::ssize(lent->bytes.append(row.data(), row.size())));
      column.values = lent->bytes.data();
      column.offsets = lent->offsets.data();
    }
  }
  FieldColumn view = column;
  view.owner = lent;
  return view;
}

// By the code that reads a feed, so that every kind of field means the same here as there.
absl::StatusOr<FieldColumn> ReadObjects(const Assembler::Source& source, const WindowValues& values,
                                        absl::Span<const uint32_t> rows, const Limits& limits) {
  RANKEX_ASSIGN_OR_RETURN(const auto texts, SplitRows(values, rows.size()));
  const auto builder = std::make_shared<FieldBuilder>(source.type, limits);
  JsonParser parser;
  const auto append = [&](absl::string_view text) -> absl::Status {
    std::optional<JsonValue> value;
    if (!text.empty()) {
      RANKEX_ASSIGN_OR_RETURN(const JsonValue object, parser.Parse(text));
      if (!object.is_object()) return Invalid("expected an object, but found ", object.Excerpt());
      value = object.Find(source.name);
    }
    if (value) return At("field " + source.name, AppendJson(*value, *builder));
    builder->AppendNull();
    return absl::OkStatus();
  };
  for (size_t i = 0; i < rows.size(); ++i) {
    if (const absl::Status status = append(texts[i]); !status.ok())
      return At("document " + Quote(absl::StrCat(rows[i])), status);
  }
  FieldColumn column = builder->column();
  column.owner = builder;
  return column;
}

// Embedding a window's texts takes long, and can be left only by way of its progress.
absl::StatusOr<Documents> Finish(Assembler& assembler,
                                 const std::function<absl::Status()>& interrupt) {
  struct Interrupted {
    absl::Status status;
  };
  try {
    return assembler.Finish([&](const std::string&, size_t, size_t) {
      const absl::Status status = interrupt ? interrupt() : absl::OkStatus();
      if (!status.ok()) throw Interrupted{status};
    });
  } catch (const Interrupted& interrupted) {
    return interrupted.status;
  }
}

std::string PrintCells(const Tensor& tensor, size_t subspace) {
  const TensorType& type = tensor.type();
  std::vector<std::string> cells(type.subspace_size());
  for (size_t i = 0; i < cells.size(); ++i)
    cells[i] = JsonNumber(tensor.cell(subspace * cells.size() + i), type.cell_type());
  const bool is_single = type.mapped_count() == type.dimensions().size();
  return is_single ? cells[0] : Json::Array(cells, Json::Verbatim).text();
}

}  // namespace

std::string PlainTypeName(const FieldType& type) {
  if (type.kind == Kind::kTensor) return type.tensor.ToString();
  constexpr const char* kNames[] = {"string", "bool", "long", "float", "double"};
  return type.is_primitive() ? kNames[static_cast<size_t>(type.kind)] : "";
}

std::vector<IndexField> ListIndexFields(const CompiledProfile& profile) {
  std::map<std::string, std::map<std::string, ColumnNeed>> by_field;
  for (const auto& [feature, need] : profile.document_needs().columns) {
    if (!need.field.empty()) by_field[need.field][feature] = need;
  }
  std::vector<IndexField> fields;
  for (const auto& [name, columns] : by_field) {
    const Field& field = *profile.bound().name.schema->FindField(name);
    IndexField& added = fields.emplace_back(IndexField{&field, StoredType(field), {}, {}, columns});
    const Assembler assembler = AssemblerOf(added, profile.bound());
    for (const Assembler::Source& source : assembler.sources()) {
      added.sources.push_back(source.name);
      added.source_types.push_back(source.type);
    }
  }
  return fields;
}

void WindowPart::NameDocuments() {
  if (rows.empty() || rows.back() + 1 == rows.size()) return;
  StringColumn ids;
  for (const uint32_t row : rows) ids.Append(absl::StrCat(row));
  documents.SetIds(std::move(ids));
}

absl::Status LoadField(const IndexField& field, absl::Span<const WindowValues> values,
                       const BoundProfile& profile, const std::function<absl::Status()>& interrupt,
                       WindowPart& part) {
  Assembler assembler = AssemblerOf(field, profile);
  std::vector<std::optional<FieldColumn>> columns(assembler.sources().size());
  for (size_t i = 0; i < values.size(); ++i) {
    const Assembler::Source& source = assembler.sources()[i];
    if (values[i].form == Form::kNone) continue;
    if (values[i].form == Form::kJson) {
      RANKEX_ASSIGN_OR_RETURN(columns[i],
                              ReadObjects(source, values[i], part.rows, assembler.limits()));
      continue;
    }
    absl::StatusOr<FieldColumn> column = View(field, source.type, values[i], part.rows.size());
    if (!column.ok()) return At("field " + source.name, column.status());
    columns[i] = *std::move(column);
  }
  const auto name = [&](size_t i) { return absl::StrCat(part.rows[i]); };
  RANKEX_RETURN_IF_ERROR(
      AppendColumns(std::move(columns), part.rows.size(), true, name, assembler));
  RANKEX_ASSIGN_OR_RETURN(const Documents made, Finish(assembler, interrupt));
  for (const auto& [feature, need] : field.columns)
    part.documents.SetColumn(feature, *made.FindColumn(feature));
  return absl::OkStatus();
}

absl::Status LendNumbers(const std::string& feature, const WindowValues& values,
                         Documents& documents) {
  RANKEX_RETURN_IF_ERROR(CheckAlignment(values));
  if (values.form != Form::kNumbers || values.bytes.size() != documents.size() * sizeof(double)) {
    return Invalid("expected ", documents.size(), " numbers for ", feature);
  }
  documents.SetColumn(feature, {TensorType(), {values.bytes.data()}, nullptr});
  return absl::OkStatus();
}

std::optional<absl::string_view> TakeSized(absl::string_view& bytes) {
  uint32_t size = 0;
  if (bytes.size() < sizeof(size)) return std::nullopt;
  std::memcpy(&size, bytes.data(), sizeof(size));
  if (size > bytes.size() - sizeof(size)) return std::nullopt;
  const absl::string_view piece = bytes.substr(sizeof(size), size);
  bytes.remove_prefix(sizeof(size) + size);
  return piece;
}

void AppendSized(absl::string_view piece, std::string& bytes) {
  const auto size = static_cast<uint32_t>(piece.size());
  absl::StrAppend(&bytes, absl::string_view(reinterpret_cast<const char*>(&size), sizeof(size)),
                  piece);
}

absl::StatusOr<std::string> PackFedTensor(const TensorType& type, absl::string_view json) {
  JsonParser parser;
  RANKEX_ASSIGN_OR_RETURN(const JsonValue value, parser.Parse(json));
  if (IsEmpty(value)) return "";
  Column column(type);
  RANKEX_RETURN_IF_ERROR(JsonTensorReader({.cells = kMaxStoredCells}).Append(value, column));
  return Pack(column, 0);
}

// A partial update would merge an object with the one that it brings, but replaces a list.
absl::StatusOr<std::string> UnpackStoredTensor(const TensorType& type, absl::string_view packed) {
  const absl::string_view head = PackedHead(packed);
  const absl::string_view unaligned = packed.substr(head.size());
  Buffer cells;
  std::ranges::copy(unaligned, cells.Reset<char>(unaligned.size()));
  UnpackedColumn unpacked;
  RANKEX_RETURN_IF_ERROR(unpacked.Unpack(type, {head}, {cells.data<char>(), unaligned.size()}));
  Column column(type);
  column.Append(unpacked.view(), 0);
  const Tensor tensor = column.Get(0);
  if (type.is_dense()) return PrintCells(tensor, 0);
  const std::vector<Dimension> mapped = type.mapped_dimensions();
  const char* const key = mapped.size() == type.dimensions().size() ? "value" : "values";
  const auto entry = [&](size_t subspace) {
    Json::Members address;
    for (size_t i = 0; i < mapped.size(); ++i)
      address.emplace_back(mapped[i].name, tensor.labels(subspace)[i]);
    return Json::Object(
        {{"address", Json::Object(address)}, {key, Json::Verbatim(PrintCells(tensor, subspace))}});
  };
  std::vector<size_t> subspaces(tensor.subspace_count());
  std::iota(subspaces.begin(), subspaces.end(), 0);
  return Json::Array(subspaces, entry).text();
}

absl::StatusOr<TensorType> ParseFieldType(absl::string_view text) {
  RANKEX_ASSIGN_OR_RETURN(TensorType type, TensorType::Parse(text));
  if (type.is_scalar()) return Invalid("expected a tensor type, such as tensor<float>(x[128])");
  if (type.subspace_size() <= kMaxStoredCells) return type;
  return Invalid(type.ToString(), " has more cells than the limit of ", kMaxStoredCells);
}

}  // namespace rankex
