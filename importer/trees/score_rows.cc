#include "importer/trees/score_rows.h"

#include "importer/array/ops.h"
#include "importer/trees/writer.h"

namespace rankex::trees {

using array::Array;

Array ScoreRows(const Ensemble& ensemble, const Array& rows, ScalarOp aggregate) {
  array::Builder& builder = *rows.builder;
  const int64_t count = rows.dim(0);
  const Expr row = count == 1 ? Expr(0.0) : Name(array::DimensionName(0));
  const Array like{.builder = &builder,
                   .type = DataType::kDouble,
                   .shape = {count},
                   .dimensions = {count == 1 ? array::kNoDimension : 0}};
  const auto for_each_row = [&](const Expr& body) {
    if (count <= 1) return builder.Define(like, body, CellType::kDouble);
    const Dimension all = {row->text, static_cast<size_t>(count)};
    const TensorType type = array::OrRefuse(TensorType::Make(CellType::kDouble, {all}));
    return builder.Define(like, Generate(type, body), CellType::kDouble);
  };
  const WriterOptions options = {
      .read =
          [&](size_t feature) {
            return At(rows, {row, static_cast<double>(feature)});
          },
      // An array holds a number for each row, which the tensor of one float cell is not.
      .define =
          [&](const std::string&, const Expr& body) {
            return body->kind == SyntaxKind::kLiteral ? body : At(for_each_row(body), {row});
          },
      .aggregate = aggregate,
      // Over several rows, each definition would be a forest of its own.
      .defines_groups = count <= 1};
  std::vector<Array> columns;
  for (const Expr& margin : WriteMargins(ensemble, options))
    columns.push_back(for_each_row(margin));
  return Stack(columns, 1);
}

}  // namespace rankex::trees
