#include "profile/shard/fields.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "absl/strings/match.h"
#include "base/scalars.h"
#include "base/status.h"
#include "search/documents/derive.h"
#include "search/documents/table.h"
#include "tensor/forms/packed.h"

namespace rankex {
namespace {

using Form = WindowValues::Form;
using Kind = Field::Kind;

// In one indexed tensor. A short text can describe a huge one, and the engine has to hold it.
constexpr size_t kMaxStoredCells = size_t{1} << 22;

std::string PlainFeature(const Field& field) { return absl::StrCat("attribute(", field.name, ")"); }

std::string StoredType(const Field& field, const std::map<std::string, ColumnNeed>& columns) {
  // What a script makes of a field in the document is not what the index holds under that name.
  const bool is_rewritten = field.in_document && !IsAsFed(field, field.attribute);
  if (is_rewritten || field.collection != Field::Collection::kSingle) return "";
  if (field.kind == Kind::kTensor) return field.tensor_type.ToString();
  if (field.kind == Kind::kString) return "string";
  // As a label, a number needs all its digits.
  if (columns.size() > 1 || !columns.contains(PlainFeature(field))) return "";
  constexpr std::pair<Kind, const char*> kNumbers[] = {{Kind::kBool, "bool"},
                                                       {Kind::kInteger, "long"},
                                                       {Kind::kFloat, "float"},
                                                       {Kind::kDouble, "double"}};
  for (const auto& [kind, name] : kNumbers) {
    if (kind == field.kind) return name;
  }
  return "";
}

std::vector<std::string> Sources(const Field& field) {
  if (!field.reference.empty() || !field.attribute || IsAsFed(field, field.attribute))
    return {field.name};
  std::vector<std::string> sources;
  const auto add = [&](const std::string& name) {
    if (!name.empty() && std::count(sources.begin(), sources.end(), name) == 0) {
      sources.push_back(name);
    }
  };
  // A derived field may be fed all the same, unless it is a member of a struct.
  if (!field.in_document && !absl::StrContains(field.name, '.')) add(field.name);
  for (const Derivation::Part& part : field.attribute->parts) add(part.field);
  return sources;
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

absl::Status LoadNumbers(const Field& field, const WindowValues& values, Documents& documents) {
  RANKEX_RETURN_IF_ERROR(LendNumbers(PlainFeature(field), values, documents));
  auto* numbers = reinterpret_cast<double*>(values.bytes.data());
  for (double& number : absl::MakeSpan(numbers, documents.size())) {
    if (field.kind == Kind::kFloat) number = static_cast<float>(number);
    if (field.kind == Kind::kBool && std::isnan(number)) number = 0;
  }
  return absl::OkStatus();
}

absl::Status LoadTensors(const IndexField& field, const WindowValues& values,
                         Documents& documents) {
  RANKEX_ASSIGN_OR_RETURN(const auto rows, SplitRows(values, documents.size()));
  for (const auto& [feature, need] : field.columns) {
    if (need.type.is_scalar()) {
      Column is_present;
      for (const absl::string_view row : rows) is_present.Append(row.empty() ? 0 : 1);
      documents.SetColumn(feature, std::move(is_present));
      continue;
    }
    const auto column = std::make_shared<UnpackedColumn>();
    RANKEX_RETURN_IF_ERROR(
        column->Unpack(need.type, rows, {values.bytes.data(), values.cell_bytes}));
    documents.SetColumn(feature, {need.type, column->view(), column});
  }
  return absl::OkStatus();
}

// By the code that reads a feed, so that every kind of field means the same here as there.
absl::Status LoadJson(const IndexField& field, const WindowValues& values,
                      const BoundProfile& profile, Documents& documents) {
  RANKEX_ASSIGN_OR_RETURN(const auto rows, SplitRows(values, documents.size()));
  // An imported field is one of the document's own here.
  Schema flattened;
  if (!field.field->reference.empty()) {
    flattened.fields[field.field->name] = {.name = field.field->name};
  }
  Table table(flattened.fields.empty() ? *profile.name.schema : flattened,
              profile.application->limits(), true);
  for (const auto& [feature, need] : field.columns) {
    table.AddColumn(feature, need, [&](const std::string&) -> Table& { return table; });
  }
  JsonParser parser;
  for (size_t row = 0; row < rows.size(); ++row) {
    Operation operation = {.id = absl::StrCat(row)};
    if (!rows[row].empty()) {
      RANKEX_ASSIGN_OR_RETURN(operation.fields, parser.Parse(rows[row]));
    }
    const absl::Status status = table.Apply(operation);
    if (!status.ok()) return At(absl::StrCat("document ", Quote(operation.id)), status);
  }
  RANKEX_ASSIGN_OR_RETURN(const Documents read, table.TakeDocuments());
  for (const auto& [feature, need] : field.columns) {
    documents.SetColumn(feature, *read.FindColumn(feature));
  }
  return absl::OkStatus();
}

absl::Status CheckAlignment(const WindowValues& values) {
  if (reinterpret_cast<uintptr_t>(values.bytes.data()) % sizeof(double) == 0) {
    return absl::OkStatus();
  }
  return Invalid("the values must start at a multiple of ", sizeof(double), " bytes");
}

}  // namespace

std::vector<IndexField> ListIndexFields(const CompiledProfile& profile) {
  std::map<std::string, std::map<std::string, ColumnNeed>> by_field;
  for (const auto& [feature, need] : profile.document_needs().columns) {
    if (!need.field.empty()) by_field[need.field][feature] = need;
  }
  std::vector<IndexField> fields;
  for (const auto& [name, columns] : by_field) {
    const Field& field = *profile.bound().name.schema->FindField(name);
    fields.push_back({&field, StoredType(field, columns), Sources(field), columns});
  }
  return fields;
}

absl::Status LoadField(const IndexField& field, const WindowValues& values,
                       const BoundProfile& profile, Documents& documents) {
  if (values.form == Form::kJson) return LoadJson(field, values, profile, documents);
  const bool is_tensor = field.field->kind == Kind::kTensor;
  absl::Status status = CheckAlignment(values);
  if (field.type.empty() || field.type == "string" ||
      is_tensor != (values.form == Form::kTensors)) {
    status = Invalid("its values cannot be given in this form");
  }
  if (status.ok()) {
    status = is_tensor ? LoadTensors(field, values, documents)
                       : LoadNumbers(*field.field, values, documents);
  }
  return At(absl::StrCat("field ", field.field->name), status);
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
  if (!UnlessEmpty(value)) return "";
  Column column(type);
  RANKEX_RETURN_IF_ERROR(JsonTensorReader({.cells = kMaxStoredCells}).Append(value, column));
  return Pack(column, 0);
}

absl::StatusOr<TensorType> ParseFieldType(absl::string_view text) {
  RANKEX_ASSIGN_OR_RETURN(TensorType type, TensorType::Parse(text));
  if (type.is_scalar()) return Invalid("expected a tensor type, such as tensor<float>(x[128])");
  if (type.subspace_size() <= kMaxStoredCells) return type;
  return Invalid(type.ToString(), " has more cells than the limit of ", kMaxStoredCells);
}

}  // namespace rankex
