// The functions that are defined by the primitives.

#include <algorithm>

#include "base/status.h"
#include "expression/builtins.h"

namespace rankex {
namespace {

using enum ScalarOp;
using Definition = absl::StatusOr<Expr>;

Expr Value(size_t position) { return Name(ValueName(position)); }

Expr Sum(Expr tensor, const BuiltinCall& call) {
  return Reduce(std::move(tensor), Aggregator::kSum, call.names);
}

// One lambda, so that the steps in between are not rounded to the cell type.
Expr EachCell(Expr body) { return Map(Value(0), Lambda({"x"}, std::move(body))); }

template <Aggregator kAggregator>
Definition Aggregated(const BuiltinCall& call) {
  return Reduce(Value(0), kAggregator, call.names);
}

template <Aggregator kAggregator>
Definition Extreme(const BuiltinCall& call) {
  return Apply(kEqual, Value(0), Reduce(Value(0), kAggregator, call.names));
}

absl::Status RequireVectors(const BuiltinCall& call) {
  for (size_t i = 0; i < 2; ++i) {
    const Dimension* dimension = call.type(i).Find(call.names[0]);
    if (dimension == nullptr || dimension->is_mapped()) {
      return Invalid(call.syntax.text, " needs the indexed dimension ", call.names[0],
                     " on both sides", Suggest(call.names[0], call.type(i).dimension_names()));
    }
  }
  return absl::OkStatus();
}

Definition EuclideanDistance(const BuiltinCall& call) {
  RANKEX_RETURN_IF_ERROR(RequireVectors(call));
  return Apply(kSqrt, Sum(Map(Value(0) - Value(1), Lambda({"x"}, Name("x") * Name("x"))), call));
}

Definition CosineSimilarity(const BuiltinCall& call) {
  RANKEX_RETURN_IF_ERROR(RequireVectors(call));
  const Expr a = Value(0);
  const Expr b = Value(1);
  return Sum(a * b, call) / Apply(kSqrt, Sum(a * a, call) * Sum(b * b, call));
}

Definition ExpandDimension(const BuiltinCall& call) {
  return Generate(*TensorType::Make(CellType::kInt8, {{call.names[0], 1}}), 1) * Value(0);
}

Definition Top(const BuiltinCall& /*call*/) {
  const Expr kept = Apply(kLess, Call("cell_order", {Value(1), Name("max")}), Value(0));
  return Value(1) * Call("filter_subspaces", {kept, Lambda({"s"}, Name("s"))});
}

const TensorType& GivenType(const BuiltinCall& call) {
  return call.syntax.children[0]->extras->type;
}

Definition Range(const BuiltinCall& call) {
  Expr sum;
  for (const std::string& name : GivenType(call).dimension_names()) {
    sum = sum ? sum + Name(name) : Name(name);
  }
  return Generate(GivenType(call), sum ? sum : 0);
}

Definition Diagonal(const BuiltinCall& call) {
  const std::vector<std::string> names = GivenType(call).dimension_names();
  Expr equal = 1;
  for (size_t i = 1; i < names.size(); ++i) {
    const Expr next = Apply(kEqual, Name(names[0]), Name(names[i]));
    equal = i == 1 ? next : Apply(kAnd, equal, next);
  }
  return Generate(GivenType(call), equal);
}

Definition UnpackBits(const BuiltinCall& call) {
  std::vector<Dimension> dimensions = call.type(0).indexed_dimensions();
  if (dimensions.empty() || call.type(0).cell_type() != CellType::kInt8) {
    return Invalid("unpack_bits needs int8 cells and an indexed dimension, unlike ",
                   call.type(0).ToString());
  }
  const std::optional<CellType> cells = ParseCellType(call.names.empty() ? "float" : call.names[0]);
  const std::string order = call.names.size() < 2 ? "big" : call.names[1];
  if (!cells || (order != "big" && order != "little")) {
    return Invalid("unpack_bits takes a cell type, and then big or little");
  }
  std::vector<std::pair<std::string, Expr>> address;
  address.reserve(dimensions.size());
  for (const Dimension& d : dimensions) address.emplace_back(d.name, Name(d.name));
  const Expr index = address.back().second;
  address.back().second = index / 8;
  dimensions.back().size *= 8;
  RANKEX_ASSIGN_OR_RETURN(TensorType type, TensorType::Make(*cells, std::move(dimensions)));
  // The parameter's name must not be that of a dimension.
  const Expr bit = Apply(kBit, Peek(Value(0), address), order == "big" ? 7 - index % 8 : index % 8);
  return Call("map_subspaces", {Value(0), Lambda({ValueName(0)}, Generate(std::move(type), bit))});
}

constexpr Builtin Composite(absl::string_view name, absl::string_view arguments,
                            absl::string_view usage, Definition (*expand)(const BuiltinCall&)) {
  return {name, arguments, usage, nullptr, expand};
}

constexpr Builtin kComposites[] = {
    Composite("avg", "v|n*", "avg(tensor, dimensions...)", Aggregated<Aggregator::kAvg>),
    Composite("count", "v|n*", "count(tensor, dimensions...)", Aggregated<Aggregator::kCount>),
    Composite("median", "v|n*", "median(tensor, dimensions...)", Aggregated<Aggregator::kMedian>),
    Composite("prod", "v|n*", "prod(tensor, dimensions...)", Aggregated<Aggregator::kProd>),
    Composite("sum", "v|n*", "sum(tensor, dimensions...)", Aggregated<Aggregator::kSum>),
    Composite("argmax", "v|n*", "argmax(tensor, dimensions...)", Extreme<Aggregator::kMax>),
    Composite("argmin", "v|n*", "argmin(tensor, dimensions...)", Extreme<Aggregator::kMin>),
    Composite("l1_normalize", "vn", "l1_normalize(tensor, dimension)",
              [](const BuiltinCall& call) -> Definition { return Value(0) / Sum(Value(0), call); }),
    Composite("l2_normalize", "vn", "l2_normalize(tensor, dimension)",
              [](const BuiltinCall& call) -> Definition {
                return Value(0) / Apply(kSqrt, Sum(Value(0) * Value(0), call));
              }),
    Composite("softmax", "vn", "softmax(tensor, dimension)",
              [](const BuiltinCall& call) -> Definition {
                return Apply(kExp, Value(0)) / Sum(Apply(kExp, Value(0)), call);
              }),
    Composite("matmul", "vvn", "matmul(a, b, dimension)",
              [](const BuiltinCall& call) -> Definition { return Sum(Value(0) * Value(1), call); }),
    Composite("xw_plus_b", "vvvn", "xw_plus_b(x, w, b, dimension)",
              [](const BuiltinCall& call) -> Definition {
                return Sum(Value(0) * Value(1), call) + Value(2);
              }),
    Composite("euclidean_distance", "vvn", "euclidean_distance(a, b, dimension)",
              EuclideanDistance),
    Composite("cosine_similarity", "vvn", "cosine_similarity(a, b, dimension)", CosineSimilarity),
    Composite("expand", "vn", "expand(tensor, dimension)", ExpandDimension),
    Composite("top", "vv", "top(n, tensor)", Top),
    Composite("range", "t", "range(x[2], y[3])", Range),
    Composite("diag", "t", "diag(x[2], y[3])", Diagonal),
    Composite("random", "t", "random(x[2], y[3])",
              [](const BuiltinCall& call) -> Definition {
                return Generate(GivenType(call), Name("random"));
              }),
    Composite("unpack_bits", "v|nn", "unpack_bits(tensor, float, big)", UnpackBits),
    Composite("abs", "v", "",
              [](const BuiltinCall&) -> Definition { return Apply(kFabs, Value(0)); }),
    Composite("square", "v", "",
              [](const BuiltinCall&) -> Definition { return EachCell(Name("x") * Name("x")); }),
    // Halves go up. floor(x + 0.5) would also round up the double just below 0.5.
    Composite("round", "v", "",
              [](const BuiltinCall&) -> Definition {
                const Expr whole = Apply(kFloor, Name("x"));
                return EachCell(whole + Apply(kGreaterEqual, Name("x") - whole, 0.5));
              }),
    Composite("sign", "v", "",
              [](const BuiltinCall&) -> Definition {
                return EachCell(If(Apply(kLess, Name("x"), 0), -1, 1));
              }),
};

}  // namespace

absl::Span<const Builtin> Composites() { return kComposites; }

std::string ValueName(size_t position) { return absl::StrCat("%", position); }

}  // namespace rankex
