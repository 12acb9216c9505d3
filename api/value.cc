// Values, and the calculator over them.

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "api/access.h"
#include "base/scalars.h"
#include "base/status.h"
#include "expression/parser.h"
#include "expression/reference.h"
#include "relevance/difference.h"
#include "tensor/forms/binary.h"
#include "tensor/forms/grid.h"
#include "tensor/forms/json.h"
#include "tensor/forms/literal.h"

namespace rankex::api {
namespace {

absl::StatusOr<TensorType> ParseDenseType(const std::string& text) {
  RANKEX_ASSIGN_OR_RETURN(TensorType type, TensorType::Parse(text));
  if (!type.is_dense()) return Invalid("expected a dense type, but found ", text);
  return type;
}

absl::StatusOr<Tensor> ParseTensor(absl::string_view text, const std::string& type) {
  if (!type.empty()) {
    RANKEX_ASSIGN_OR_RETURN(const TensorType expected, TensorType::Parse(type));
    return InputValue{.text = std::string(text)}.As(expected);
  }
  text = absl::StripAsciiWhitespace(text);
  absl::StatusOr<Tensor> literal = ParseLiteral(text);
  if (literal.ok()) return literal;
  absl::StatusOr<Tensor> json = ParseJsonTensor(text);
  const bool is_json = absl::StartsWith(text, "{") && absl::StrContains(text, "\"type\"");
  return json.ok() || is_json ? json : literal;
}

absl::StatusOr<Value> ToValueOrStatus(absl::StatusOr<Tensor> tensor) {
  if (!tensor.ok()) return tensor.status();
  return ToValue(*std::move(tensor));
}

}  // namespace

absl::Status CheckCells(const TensorType& type, size_t subspaces, const void* cells, size_t bytes) {
  const size_t width = CellSize(type.cell_type());
  const size_t each = type.subspace_size() * width;
  if (bytes % each != 0 || bytes / each != subspaces || (cells == nullptr && bytes > 0)) {
    return Invalid("expected ", subspaces, " times ", each, " bytes for ", type.ToString(),
                   ", but there are ", cells == nullptr ? 0 : bytes);
  }
  if (reinterpret_cast<uintptr_t>(cells) % width == 0) return absl::OkStatus();
  return Invalid("the cells must start at a multiple of ", width, " bytes");
}

Value ToValue(Tensor tensor) {
  auto [value, impl] = Access::Make<Value>();
  impl->tensor = std::move(tensor);
  return value;
}

double HashText(const std::string& text) { return HashString(text); }

Value::Value(double number) : impl_(std::make_shared<Impl>(Impl{Tensor(number)})) {}

Result<Value> Value::Parse(const std::string& text, const std::string& type) {
  return GuardResult<Value>([&] { return ToValueOrStatus(ParseTensor(text, type)); });
}

Result<Value> Value::FromBinary(const std::string& bytes) {
  return GuardResult<Value>([&] { return ToValueOrStatus(DecodeBinary(bytes)); });
}

Result<Value> Value::Dense(const std::string& type, std::span<const double> cells) {
  return GuardResult<Value>([&]() -> absl::StatusOr<Value> {
    RANKEX_ASSIGN_OR_RETURN(const TensorType dense, ParseDenseType(type));
    if (cells.size() != dense.subspace_size()) {
      return Invalid("expected ", dense.subspace_size(), " cells for ", type, ", but there are ",
                     cells.size());
    }
    return ToValue(Tensor::Dense(dense, {cells.data(), cells.size()}));
  });
}

Result<Value> Value::Wrap(const std::string& type, std::shared_ptr<const void> cells,
                          size_t bytes) {
  return GuardResult<Value>([&]() -> absl::StatusOr<Value> {
    RANKEX_ASSIGN_OR_RETURN(const TensorType dense, ParseDenseType(type));
    RANKEX_RETURN_IF_ERROR(CheckCells(dense, 1, cells.get(), bytes));
    return ToValue(Tensor::Wrap(dense, std::move(cells)));
  });
}

std::string Value::type() const { return impl_->tensor.type().ToString(); }

Cells Value::cell_type() const { return static_cast<Cells>(impl_->tensor.type().cell_type()); }

std::vector<size_t> Value::shape() const {
  std::vector<size_t> sizes;
  for (const Dimension& dimension : impl_->tensor.type().indexed_dimensions()) {
    sizes.push_back(dimension.size);
  }
  return sizes;
}

size_t Value::subspace_count() const { return impl_->tensor.subspace_count(); }

std::vector<std::string> Value::labels(size_t subspace) const {
  if (subspace >= subspace_count()) return {};
  const absl::Span<const std::string> labels = impl_->tensor.labels(subspace);
  return {labels.begin(), labels.end()};
}

const void* Value::cells() const { return impl_->tensor.cells(); }

std::vector<double> Value::ToDoubles() const {
  std::vector<double> numbers(impl_->tensor.cell_count());
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = impl_->tensor.cell(i);
  return numbers;
}

double Value::AsDouble() const { return impl_->tensor.AsDouble(); }

std::string Value::Print(Form form) const {
  if (form == Form::kGrid) return PrintGrid(impl_->tensor);
  return PrintLiteral(impl_->tensor, form == Form::kVerbose ? LiteralForm::kVerbose
                                     : form == Form::kHex   ? LiteralForm::kHex
                                                            : LiteralForm::kShort);
}

std::string Value::ToString() const { return PrintLiteral(impl_->tensor); }

std::string Value::ToJson() const { return PrintJsonTensor(impl_->tensor); }

std::string Value::ToBinary() const { return EncodeBinary(impl_->tensor); }

std::string Value::Difference(const std::string& expected, double tolerance) const {
  return DescribeDifference(impl_->tensor, expected, tolerance);
}

Calculator::Calculator(const Options& options, const Limits& limits)
    : impl_(std::make_shared<Impl>(Impl{options, ToLimits(limits)})) {}

Status Calculator::Define(const std::string& name, const Value& value) {
  return Guard([&] {
    const absl::StatusOr<Expr> reference = ParseExpression(name);
    if (!reference.ok() || (*reference)->kind != SyntaxKind::kReference) {
      return Invalid(Quote(name), " is neither a name nor a feature");
    }
    values_.insert_or_assign(ToFeature(*reference).ToString(), value);
    return absl::OkStatus();
  });
}

Result<Value> Calculator::Evaluate(const std::string& text, const std::string& origin,
                                   size_t begin) const {
  return GuardResult<Value>([&]() -> absl::StatusOr<Value> {
    RANKEX_ASSIGN_OR_RETURN(const ProfileOptions options, ToProfileOptions(impl_->options));
    SourceRange source = SourceRange::Of(origin, text);
    source.begin = std::min<size_t>(begin, source.end);
    RANKEX_ASSIGN_OR_RETURN(const Expr syntax, ParseExpression(source, impl_->limits));
    // As document features, the values take the same path as they would in a profile.
    DeclaredInputs inputs;
    InputValues tensors;
    for (const auto& [name, value] : values_) {
      inputs.Declare({name, (tensors[name] = Access::Of(value).tensor).type(), Stage::kDocument});
    }
    Graph graph(impl_->limits);
    const Module module;
    RANKEX_ASSIGN_OR_RETURN(const NodeId root,
                            Binder(graph, module, inputs, options.bind).Bind(syntax));
    if (impl_->reference) return ToValueOrStatus(EvaluateReference(graph, root, tensors));
    RANKEX_ASSIGN_OR_RETURN(auto program, rankex::Program::Compile(graph, {root}, options.compile));
    RANKEX_ASSIGN_OR_RETURN(std::vector<Tensor> outputs, EvaluateOnce(std::move(program), tensors));
    return ToValue(std::move(outputs[0]));
  });
}

}  // namespace rankex::api
