#include "search/documents/from_columns.h"

#include <algorithm>

#include "base/scalars.h"
#include "base/status.h"
#include "search/documents/datum.h"
#include "search/documents/json_field.h"

namespace rankex {
namespace {

using Kind = FieldType::Kind;

bool Fits(const FieldColumn& column, const FieldType& type) {
  const bool same_parts = std::ranges::equal(
      column.children, type.children, [&](const FieldColumn& part, const FieldType& wanted) {
        return Fits(part, wanted) && (type.kind != Kind::kStruct || part.name == wanted.name);
      });
  // A position must have both its angles, which only converting checks.
  return column.kind == type.kind && same_parts && type.role != FieldType::Role::kPosition &&
         (type.kind != Kind::kTensor || column.tensor_type == type.tensor);
}

// Lists of floats or doubles that all have a dense tensor's size are that tensor's column.
void ViewAsTensors(FieldColumn& column, const TensorType& type) {
  if (column.kind != Kind::kList || column.validity != nullptr || !type.is_dense()) return;
  const FieldColumn& cells = column.children[0];
  const bool same_cells = (cells.kind == Kind::kFloat && type.cell_type() == CellType::kFloat) ||
                          (cells.kind == Kind::kDouble && type.cell_type() == CellType::kDouble);
  if (!same_cells || cells.validity != nullptr || column.size == 0) return;
  for (size_t row = 0; row < column.size; ++row) {
    if (column.Parts(row).size() != type.subspace_size()) return;
  }
  const char* first =
      static_cast<const char*>(cells.values) + column.offsets[0] * CellSize(type.cell_type());
  column = {.kind = Kind::kTensor,
            .size = column.size,
            .tensor_type = type,
            .tensors = {first},
            .owner = std::make_shared<FieldColumn>(column)};
}

}  // namespace

absl::Status AppendColumns(std::vector<std::optional<FieldColumn>> columns, size_t size,
                           bool are_all, absl::FunctionRef<std::string(size_t row)> name,
                           Assembler& assembler) {
  const std::vector<Assembler::Source>& sources = assembler.sources();
  std::vector<std::unique_ptr<FieldBuilder>> converters(sources.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    const FieldType& type = sources[i].type;
    std::optional<FieldColumn>& column = columns[i];
    if (column && type.kind == Kind::kTensor) ViewAsTensors(*column, type.tensor);
    if (!column || !Fits(*column, type)) {
      converters[i] = std::make_unique<FieldBuilder>(type, assembler.limits());
    } else if (are_all && sources[i].can_lend &&
               (type.kind == Kind::kTensor || column->validity == nullptr)) {
      const ColumnView view =
          type.kind == Kind::kTensor ? column->tensors : ColumnView{column->values};
      assembler.WillLend(i);
      assembler.Lend(i, {type.tensor, view, column->owner});
    }
  }
  JsonParser parser;
  const auto convert = [&](const std::optional<FieldColumn>& column, size_t row,
                           FieldBuilder& converter) {
    converter.Truncate(0);
    if (column && column->kind == Kind::kString)
      return AppendCell(column->String(row), parser, converter);
    return Append(column ? ToDatum(*column, row) : Datum(), converter);
  };
  std::vector<Assembler::Cell> cells(sources.size());
  const auto append = [&](size_t row) -> absl::Status {
    for (size_t i = 0; i < sources.size(); ++i) {
      if (converters[i] == nullptr) {
        cells[i] = {&*columns[i], row};
        continue;
      }
      const absl::Status status = convert(columns[i], row, *converters[i]);
      if (!status.ok())
        return At((sources[i].is_feature ? "feature " : "field ") + sources[i].name, status);
      cells[i] = {&converters[i]->column(), 0};
    }
    return assembler.Append(cells);
  };
  for (size_t row = 0; row < size; ++row) {
    if (const absl::Status status = append(row); !status.ok())
      return At("document " + Quote(name(row)), status);
  }
  return absl::OkStatus();
}

}  // namespace rankex
