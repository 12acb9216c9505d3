#include "cli/calculator.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "eval/scorer.h"
#include "expression/parser.h"
#include "tensor/binary.h"
#include "tensor/file.h"
#include "tensor/grid.h"
#include "tensor/json.h"
#include "tensor/literal.h"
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
  RANKEX_ASSIGN_OR_RETURN(const std::string contents, ReadText(path));
  absl::StatusOr<Tensor> value = ParseValue(contents);
  if (!value.ok()) return At(path, value.status());
  return value;
}

}  // namespace rankex::cli
