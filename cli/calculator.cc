#include "cli/calculator.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "eval/scorer.h"
#include "expression/parser.h"
#include "importer/model.h"
#include "tensor/binary.h"
#include "tensor/file.h"
#include "tensor/grid.h"
#include "tensor/json.h"
#include "tensor/literal.h"
#include "tensor/npy.h"
#include "tensor/status_macros.h"

namespace rankex::cli {

absl::StatusOr<Tensor> ParseValue(absl::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  if (absl::ConsumePrefix(&text, "0x")) {
    std::string bytes(text.size() / 2, '\0');
    RANKEX_RETURN_IF_ERROR(ParseHexCells(text, CellType::kInt8, bytes.size(), bytes.data()));
    return DecodeBinary(bytes);
  }
  const bool is_json = absl::StartsWith(text, "{") && absl::StrContains(text, "\"type\"");
  return is_json ? ParseJsonTensor(text) : ParseLiteral(text);
}

namespace {

// An array's axes become the dimensions d0, d1 and so on.
absl::StatusOr<Tensor> DecodeValue(const FileBytes& file) {
  if (!absl::StartsWith(file.bytes, "\x93NUMPY")) {
    RANKEX_ASSIGN_OR_RETURN(const std::string text, DecodeText(file.bytes));
    return ParseValue(text);
  }
  RANKEX_ASSIGN_OR_RETURN(const NdArray array, DecodeNpy(file));
  if (array.size() == 0) return Invalid("the array is empty, which a dense tensor cannot be");
  const CellType cells =
      array.type == DataType::kInt8 ? CellType::kInt8 : Info(array.type).cell_type;
  RANKEX_ASSIGN_OR_RETURN(const Port port, MakePort("", "", array.type, array.shape));
  const TensorType type = port.type.WithCellType(cells);
  return Tensor::Wrap(type, array.ToCells(type.cell_type()));
}

absl::StatusOr<std::string> EncodeArray(const Tensor& value) {
  if (!value.type().is_dense()) return Invalid("only dense tensors can be written as .npy");
  constexpr DataType kDataTypes[] = {DataType::kDouble, DataType::kFloat, DataType::kBFloat16,
                                     DataType::kInt8};
  NdArray array{
      kDataTypes[static_cast<size_t>(value.type().cell_type())], {}, value.shared_cells()};
  for (const Dimension& d : value.type().dimensions())
    array.shape.push_back(static_cast<int64_t>(d.size));
  return EncodeNpy(array);
}

}  // namespace

absl::Status Calculator::Write(const std::string& path, const Tensor& value) const {
  if (!absl::EndsWith(path, ".npy")) return WriteFile(path, Format(value) + '\n');
  RANKEX_ASSIGN_OR_RETURN(const std::string bytes, EncodeArray(value));
  return WriteFile(path, bytes);
}

absl::StatusOr<Tensor> Calculator::Evaluate(const SourceRange& expression) const {
  RANKEX_ASSIGN_OR_RETURN(const Expr syntax, ParseExpression(expression));
  DeclaredInputs inputs;
  for (const auto& [name, value] : values) inputs.Declare({name, value.type(), Stage::kDocument});
  Graph graph;
  const Module module;
  RANKEX_ASSIGN_OR_RETURN(const NodeId root,
                          Binder(graph, module, inputs, bind_options).Bind(syntax));
  if (use_reference) return EvaluateReference(graph, root, values);
  RANKEX_ASSIGN_OR_RETURN(auto program, Program::Compile(graph, {root}, compile_options));
  RANKEX_ASSIGN_OR_RETURN(std::vector<Tensor> outputs, EvaluateOnce(std::move(program), values));
  return std::move(outputs[0]);
}

absl::Status Calculator::Define(const std::string& name, const Tensor& value) {
  const absl::StatusOr<Expr> reference = ParseExpression(name);
  if (!reference.ok() || (*reference)->kind != SyntaxKind::kReference) {
    return Invalid(Quote(name), " is neither a name nor a feature");
  }
  values.insert_or_assign(ToFeature(*reference).ToString(), value);
  return absl::OkStatus();
}

std::string Calculator::Format(const Tensor& value) const {
  if (format == "binary")
    return "0x" + absl::AsciiStrToUpper(absl::BytesToHexString(EncodeBinary(value)));
  if (format == "json") return PrintJsonTensor(value);
  if (format == "grid") return PrintGrid(value);
  return PrintLiteral(value, format == "verbose" ? LiteralForm::kVerbose
                             : format == "hex"   ? LiteralForm::kHex
                                                 : LiteralForm::kShort);
}

absl::StatusOr<Tensor> ReadValue(absl::string_view text) {
  if (!absl::ConsumePrefix(&text, "@")) return ParseValue(text);
  const std::string path(text);
  RANKEX_ASSIGN_OR_RETURN(const FileBytes file, ReadBytes(path));
  absl::StatusOr<Tensor> value = DecodeValue(file);
  if (!value.ok()) return At(path, value.status());
  return value;
}

}  // namespace rankex::cli
