#include "importer/array/builder.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/numbers.h"
#include "base/scalars.h"
#include "expression/binder.h"
#include "expression/reference.h"
#include "importer/array/module_writer.h"
#include "importer/array/ops.h"
#include "importer/bind_model.h"
#include "tensor/cells.h"

namespace rankex::array {
namespace {

// Folding uses the slow reference evaluator. It is for shapes, positions and flags; work on weights
// is left to the optimizer.
int64_t FoldLimit(DataType type) { return IsFloating(type) ? 64 : 2048; }
constexpr int64_t kFoldWorkLimit = 1 << 14;

constexpr char kReferenceMark = 't';

// Calls `visit` on each node. The expression of one definition is shallow.
void Visit(const Expr& expression, absl::FunctionRef<void(const SyntaxNode&)> visit) {
  visit(*expression);
  for (const Expr& child : expression->children) Visit(child, visit);
}

std::vector<size_t> Uses(const Expr& body) {
  std::vector<size_t> uses;
  Visit(body, [&](const SyntaxNode& node) {
    if (const std::optional<size_t> id = ReferencedDefinition(node)) uses.push_back(*id);
  });
  return uses;
}

Interval RangeOf(DataType type) { return {Info(type).lowest, Info(type).highest}; }

Interval RangeOf(const Tensor& value, DataType type) {
  const auto count = static_cast<int64_t>(value.cell_count());
  if (type == DataType::kString || (IsFloating(type) && count > FoldLimit(type))) return {};
  Interval range{kInfinity, -kInfinity};
  for (int64_t i = 0; i < count; ++i) {
    const double cell = value.cell(i);
    if (!std::isfinite(cell)) return {};
    range = {std::min(range.low, cell), std::max(range.high, cell)};
  }
  return range;
}

Dimensions AxisNumbers(size_t rank) {
  Dimensions dimensions(rank);
  std::iota(dimensions.begin(), dimensions.end(), 0);
  return dimensions;
}

Array InRowMajorOrder(Builder& builder, DataType type, const Shape& shape) {
  Array array{&builder, type, shape, nullptr, AxisNumbers(shape.size())};
  for (int axis = 0; axis < array.rank(); ++axis) {
    if (shape[axis] == 1) array.dimensions[axis] = kNoDimension;
  }
  return array;
}

}  // namespace

Definition& Builder::Add(TensorType type) {
  if (definitions_.size() >= limits_.nodes / 10) {
    Refuse("the model expands to more than ", limits_.nodes / 10, " operations");
  }
  definitions_.push_back({definitions_.size(), name_, std::move(type)});
  return definitions_.back();
}

TensorType Builder::TypeOf(const Array& array) const {
  std::vector<Dimension> dimensions;
  for (int axis = 0; axis < array.rank(); ++axis) {
    if (array.dimensions[axis] == kNoDimension) continue;
    dimensions.push_back(
        {DimensionName(array.dimensions[axis]), static_cast<size_t>(array.shape[axis])});
  }
  TensorType type = OrRefuse(TensorType::Make(Info(array.type).cell_type, std::move(dimensions)));
  if (type.subspace_size() > limits_.cells) {
    Refuse("a tensor of the shape ", PrintShape(array.shape), " is beyond the limit of ",
           limits_.cells, " cells");
  }
  return type;
}

Array Builder::Input(const std::string& name, DataType type, const Shape& shape, bool open_batch) {
  // There is only one array without elements, so it is as good as fixed.
  if (CountElements(shape) == 0) {
    inputs_.push_back({Port{.name = name, .fixed_value = std::vector<double>()}});
    return Full(shape, 0, type);
  }
  Port port = OrRefuse(MakePort(name, "", type, shape));
  port.open_batch = open_batch;
  Array array = InRowMajorOrder(*this, type, shape);
  array.range = RangeOf(type);
  // Otherwise a comparison with a large constant would be decided without looking at the input.
  if (IsInteger(type) && Info(type).size == 8 && is_wide_ && is_wide_(name))
    array.range = type == DataType::kInt64 ? Interval{-0x1p63, 0x1p63} : Interval{0, 0x1p64};
  name_ = name;
  const Definition& input = Add(port.type);
  array.definition = &input;
  std::vector<std::pair<std::string, Expr>> address;
  for (int axis = 0; axis < array.rank(); ++axis) {
    if (shape[axis] == 1) address.emplace_back(port.dimensions[axis], Label("0"));
  }
  if (TypeOf(array) != port.type) {
    array = Define(array, Peek(Reference(array), address), port.type.cell_type());
  }
  inputs_.push_back({std::move(port), &input, {}, array});
  return array;
}

Array Builder::FixedInput(const std::string& name, DataType type, const Shape& shape,
                          std::vector<double> values) {
  Port port = OrRefuse(MakePort(name, "", type, shape));
  if (values.size() != 1 && values.size() != port.type.subspace_size()) {
    Refuse("the input ", Quote(name), " has the shape ", PrintShape(shape), ", but ", values.size(),
           " values are given for it");
  }
  for (double& value : values) {
    const bool whole = value == std::trunc(value) &&
                       Interval{value, value}.Within(Info(type).lowest, Info(type).highest);
    if (!IsFloating(type) && (!whole || type == DataType::kString)) {
      Refuse("the input ", Quote(name), " is ", Info(type).name, " and cannot be ", value);
    }
    value = NdArray::Of(type, {}, {value}).number(0);
  }
  Array array = values.size() == 1 ? Full(shape, values[0], type) : Constant(type, shape, values);
  port.fixed_value = std::move(values);
  inputs_.push_back({std::move(port)});
  return array;
}

void Builder::UnusedInput(const std::string& name) { inputs_.push_back({Port{name}}); }

Array Builder::TransformedInput(const Transform& transform, DataType type) {
  std::optional<Port> source;
  for (const Slot& input : inputs_) {
    if (input.port.transform == transform && input.port.data_type == type) return input.array;
    if (input.port.name == transform.input && input.definition != nullptr) source = input.port;
  }
  if (!source) Refuse("there is no input ", Quote(transform.input), " to read as text");
  if (transform.kind == Transform::Kind::kText && transform.steps.empty()) {
    const auto is_it = [&](const Slot& input) { return input.port.name == transform.input; };
    if (source->data_type == type) return std::ranges::find_if(inputs_, is_it)->array;
  }
  const bool hashed =
      transform.kind < Transform::Kind::kText && transform.kind != Transform::Kind::kNumber;
  const std::string suffix = !transform.steps.empty() || type == DataType::kString
                                 ? absl::StrCat("text", inputs_.size())
                             : hashed                ? absl::StrCat("hash", transform.buckets)
                             : transform.reads_ids() ? absl::StrCat("id", inputs_.size())
                                                     : std::string(Info(type).name);
  const std::string node = name_;
  if (transform.pieces > 0) source->shape.push_back(transform.pieces);
  Array array =
      Input(absl::StrCat(source->name, "_", suffix), type, source->shape, source->open_batch);
  name_ = node;
  if (hashed) array.range = {0, static_cast<double>(transform.buckets) - 1};
  inputs_.back().port.transform = transform;
  SetDefault(source->default_row);
  return inputs_.back().array = array;
}

Array Builder::Constant(const NdArray& elements) {
  const Array like = InRowMajorOrder(*this, elements.type, elements.shape);
  if (like.size() == 0) return Full(like.shape, 0, like.type);
  if (like.type == DataType::kInt8 && like.rank() > 1 && like.size() > FoldLimit(like.type)) {
    // Quantized weights, which keep their bytes.
    Definition& bytes = Add(TypeOf(like).WithCellType(CellType::kInt8));
    bytes.value = Tensor::Wrap(bytes.type, elements.data);
    Array wide = like;
    wide.range = RangeOf(like.type);
    wide.definition = &bytes;
    return Define(wide, Reference(wide), CellType::kInt8);
  }
  Array array = Define(like, elements.ToCells(TypeOf(like).cell_type()));
  if (is_wide_ && array.type == DataType::kInt64 &&
      !array.range.Within(1 - kMaxExactInteger, kMaxExactInteger - 1)) {
    wide_constants_[array.definition->id] = {array, elements};
  }
  return array;
}

Array Builder::Constant(DataType type, const Shape& shape, absl::Span<const double> values) {
  const Array like = InRowMajorOrder(*this, type, shape);
  if (like.size() != static_cast<int64_t>(values.size())) {
    Refuse(values.size(), " values do not fill the shape ", PrintShape(shape));
  }
  if (values.size() <= 1) return Full(shape, values.empty() ? 0 : values[0], type);
  return Define(like, Tensor::Dense(TypeOf(like), values).shared_cells());
}

Array Builder::Integers(absl::Span<const int64_t> values, DataType type) {
  const auto is_wide = [](int64_t value) { return std::fabs(value) >= kMaxExactInteger; };
  if (type == DataType::kInt64 && std::ranges::any_of(values, is_wide)) {
    const auto copy = std::make_shared<std::vector<int64_t>>(values.begin(), values.end());
    return Constant(NdArray{type, {std::ssize(values)}, {copy, copy->data()}});
  }
  return Constant(type, {static_cast<int64_t>(values.size())},
                  std::vector<double>(values.begin(), values.end()));
}

Array Builder::Full(const Shape& shape, double value, DataType type) {
  Array array{this, type, shape, nullptr, Dimensions(shape.size(), kNoDimension)};
  if (array.rank() > kDimensionCount || !CountElements(shape)) {
    Refuse("no tensor can have the shape ", PrintShape(shape));
  }
  Definition& definition = Add({});
  definition.value = Tensor(Narrow(Info(type).cell_type, value));
  array.definition = &definition;
  array.range = RangeOf(*definition.value, type);
  return array;
}

Array Builder::Random(DataType type) {
  // With 23 bits, as in TensorFlow, adding 1 cannot round up to 2.
  constexpr double kSteps = 0x1p23;
  Definition& definition = Add({});
  definition.body = Apply(ScalarOp::kFloor, Name(kRandomInput) * kSteps) / kSteps;
  return {this, type, {}, &definition, {}, {0, 1 - 1 / kSteps}};
}

Array Builder::Generate(DataType type, const Shape& shape,
                        absl::FunctionRef<Expr(const Index&)> element, Dimensions dimensions,
                        int64_t work) {
  Array like{this, type, shape};
  if (like.size() == 0) return Full(shape, 0, type);
  if (dimensions.empty()) dimensions = AxisNumbers(shape.size());
  Index index;
  for (int axis = 0; axis < like.rank(); ++axis) {
    index.push_back(shape[axis] == 1 ? Expr(0.0) : Name(DimensionName(dimensions[axis])));
  }
  Expr body = element(index);
  like.dimensions.assign(shape.size(), kNoDimension);
  Visit(body, [&](const SyntaxNode& node) {
    for (int axis = 0; axis < like.rank(); ++axis) {
      if (&node == &*index[axis] && shape[axis] > 1) like.dimensions[axis] = dimensions[axis];
    }
  });
  // It may pass on the largest 64-bit numbers, with which graphs mask a minimum or a maximum.
  like.range = IsInteger(type) && Info(type).size == 8 ? Interval{-0x1p64, 0x1p64} : RangeOf(type);
  const TensorType tensor = TypeOf(like);
  if (!tensor.is_scalar()) body = rankex::Generate(tensor, body);
  return Define(std::move(like), std::move(body), tensor.cell_type(), work);
}

Array Builder::Define(Array like, Expr body, CellType cells, int64_t work) {
  like.parts.clear();
  const bool is_number = body->kind == SyntaxKind::kNumber;
  if (like.size() == 0 || is_number || like.range.low == like.range.high) {
    const double value = is_number ? body->number : like.size() == 0 ? 0 : like.range.low;
    return WithLengthsOf(Full(like.shape, value, like.type), like);
  }
  TensorType type = TypeOf(like);
  if (!type.is_scalar() && cells != type.cell_type()) body = CellCast(body, type.cell_type());

  std::vector<size_t> uses = Uses(body);
  const bool foldable =
      static_cast<int64_t>(type.subspace_size()) <= FoldLimit(like.type) &&
      work <= kFoldWorkLimit &&
      std::ranges::all_of(uses, [&](size_t id) { return definitions_[id].value.has_value(); });
  if (foldable) {
    Graph graph(limits_);
    DeclaredInputs operands;
    for (const size_t id : uses) {
      operands.Alias(absl::StrCat(std::string(1, kReferenceMark), id),
                     graph.AddConstant(definitions_[id].value.value_or(Tensor())));
    }
    const Module none;
    const NodeId node = OrRefuse(Binder(graph, none, operands).Bind(body));
    return Define(std::move(like), OrRefuse(EvaluateReference(graph, node)).shared_cells());
  }

  Definition& definition = Add(std::move(type));
  definition.body = std::move(body);
  definition.uses = std::move(uses);
  like.definition = &definition;
  return like;
}

Array Builder::Define(Array like, std::shared_ptr<const void> cells) {
  like.parts.clear();
  const Tensor value = Tensor::Wrap(TypeOf(like), std::move(cells));
  like.range = RangeOf(value, like.type);
  if (value.type().is_scalar() || like.range.low == like.range.high) {
    return WithLengthsOf(Full(like.shape, value.cell(0), like.type), like);
  }
  Definition& definition = Add(value.type());
  definition.value = value;
  like.definition = &definition;
  return like;
}

void Builder::Require(const Array& condition, const std::string& message, const Array& subject) {
  if (condition.range.low > 0) return;
  Array holds = All(condition);
  if (assumption_ != nullptr) {
    assumption_->contradicted_ |= holds.range.high == 0;
    holds = Not(assumption_->condition_) | holds;
  }
  if (holds.range.low > 0) return;
  if (holds.is_known()) Refuse(message);
  // What is folded from a known subject no longer mentions it.
  const bool traceable = subject && !subject.definition->value;
  remarks_.push_back({absl::StrCat("node ", Quote(name_), ": ", message),
                      traceable ? subject.definition : nullptr, holds.definition});
}

Builder::Assume::Assume(Builder& builder, const Array& condition)
    : builder_(builder), outer_(builder.assumption_) {
  if (!condition) return;
  condition_ = outer_ != nullptr ? outer_->condition_ & condition : condition;
  builder.assumption_ = this;
}

Builder::Assume::~Assume() { builder_.assumption_ = outer_; }

void Builder::Warn(std::string message, const Array& subject) {
  remarks_.push_back({std::move(message), subject.definition});
}

void Builder::AddStrings(const std::vector<std::string>& strings) {
  strings_.insert(strings_.end(), strings.begin(), strings.end());
}

void Builder::Output(const std::string& name, const Array& given) {
  // The language has no empty tensors, so an empty axis is all padding.
  name_ = name;
  Array value = Exact(given, "the output " + Quote(name));
  for (int axis = 0; axis < value.rank(); ++axis) {
    if (value.shape[axis] > 0) continue;
    value = WithLength(Resized(value, axis, 1), axis, Scalar(0, DataType::kInt64));
  }
  Slot output{OrRefuse(MakePort(name, "", value.type, value.shape))};
  const TensorType& type = output.port.type;
  Expr body = Reference(value);
  if (std::ranges::count(value.dimensions, kNoDimension) > 0) {
    Index index;
    for (const std::string& dimension : output.port.dimensions) index.push_back(Name(dimension));
    body = rankex::Generate(type, At(value, index));
  } else {
    body = Reference(Canonical(value));
  }
  Definition& definition = Add(type);
  definition.uses = Uses(body);
  definition.body = body;
  output.definition = &definition;
  for (const Array& length : value.lengths) output.lengths.push_back(length.definition);
  outputs_.push_back(std::move(output));
}

void Builder::MarkUsed(std::vector<bool>& marks) const {
  for (size_t id = marks.size(); id-- > 0;) {
    if (!marks[id]) continue;
    for (const size_t used : definitions_[id].uses) marks[used] = true;
  }
}

std::vector<const Port*> Builder::PortsOf(const Array& value) const {
  std::vector<bool> marks(definitions_.size());
  marks[value.definition->id] = true;
  for (const Array& length : value.lengths) {
    if (length) marks[length.definition->id] = true;
  }
  MarkUsed(marks);
  std::vector<const Port*> ports;
  for (const Slot& input : inputs_) {
    if (input.definition != nullptr && marks[input.definition->id]) ports.push_back(&input.port);
  }
  return ports;
}

std::vector<std::string> Builder::InputsOf(const Array& value) const {
  std::vector<std::string> names;
  for (const Port* port : PortsOf(value)) names.push_back(PrintLabel(port->name));
  return names;
}

bool Builder::DependsOnScalarInput(const Array& value) const {
  return std::ranges::any_of(PortsOf(value), [](const Port* port) { return port->shape.empty(); });
}

Model Builder::Finish() { return ModuleWriter(*this).Write(); }

Expr Reference(const Array& x) {
  const Definition& definition = *x.definition;
  if (definition.value && definition.type.is_scalar()) return definition.value->cell(0);
  return Name(absl::StrCat(std::string(1, kReferenceMark), definition.id));
}

std::optional<size_t> ReferencedDefinition(const SyntaxNode& node) {
  size_t id = 0;
  if (node.kind == SyntaxKind::kReference && node.text[0] == kReferenceMark &&
      absl::SimpleAtoi(absl::string_view(node.text).substr(1), &id)) {
    return id;
  }
  return std::nullopt;
}

Expr At(const Array& x, const Index& index) {
  std::vector<std::pair<std::string, Expr>> address;
  size_t offset = 0;
  bool literal = true;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.dimensions[axis] == kNoDimension) continue;
    auto& [dimension, position] =
        address.emplace_back(DimensionName(x.dimensions[axis]), index[axis]);
    if (position->kind != SyntaxKind::kNumber) {
      literal = false;
      continue;
    }
    if (!(position->number >= 0 && position->number < x.shape[axis])) return 0.0;
    const auto number = static_cast<size_t>(position->number);
    offset += number * x.definition->type.Stride(dimension);
    position = Label(absl::StrCat(number));
  }
  if (literal && x.definition->value) return x.definition->value->cell(offset);
  std::ranges::sort(address, {}, [](const auto& coordinate) { return coordinate.first; });
  return address.empty() ? Reference(x) : Peek(Reference(x), address);
}

Expr Affine(const Expr& index, int64_t stride, int64_t offset) {
  if (index->kind == SyntaxKind::kNumber) return index->number * stride + offset;
  const Expr scaled = std::abs(stride) == 1 ? index : index * std::abs(stride);
  if (stride < 0) return Expr(offset) - scaled;
  return offset == 0 ? scaled : offset > 0 ? scaled + offset : scaled - -offset;
}

Array Renamed(const Array& x, const Dimensions& dimensions) {
  Array renamed = x;
  std::vector<std::pair<int, int>> pairs;
  std::vector<std::string> from;
  std::vector<std::string> to;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.dimensions[axis] == kNoDimension) continue;
    pairs.emplace_back(x.dimensions[axis], renamed.dimensions[axis] = dimensions[axis]);
    if (dimensions[axis] == x.dimensions[axis]) continue;
    from.push_back(DimensionName(x.dimensions[axis]));
    to.push_back(DimensionName(dimensions[axis]));
  }
  if (from.empty()) return x;

  Builder& builder = *x.builder;
  std::ranges::sort(pairs);
  const bool in_order = std::ranges::is_sorted(pairs, {}, &std::pair<int, int>::second);
  if (!x.definition->value || !in_order) {
    return builder.Define(renamed, Rename(Reference(x), from, to), Info(x.type).cell_type);
  }
  // A constant simply takes the names that it is needed under.
  const std::string node = builder.name();
  builder.set_name(x.definition->name);
  renamed = builder.Define(renamed, x.definition->value->shared_cells());
  builder.set_name(node);
  return renamed;
}

Array Canonical(const Array& x) { return Renamed(x, AxisNumbers(x.rank())); }

Array Materialized(const Array& x, int axis) {
  if (x.dimensions[axis] != kNoDimension || x.shape[axis] == 1 || x.size() == 0) return x;
  Dimensions dimensions = x.dimensions;
  dimensions[axis] = Completed(x.dimensions)[axis];
  return Spread(x, dimensions);
}

Array Spread(const Array& x, Dimensions dimensions) {
  bool repeats = false;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.shape[axis] == 1) dimensions[axis] = kNoDimension;
    repeats |= dimensions[axis] != kNoDimension && x.dimensions[axis] == kNoDimension;
  }
  if (!repeats || x.size() == 0) return Renamed(x, dimensions);
  // Not through Define(), which would see that the elements repeat and drop the dimension again.
  Array like = x;
  like.dimensions = std::move(dimensions);
  return x.builder->Repeat(x, std::move(like));
}

Array Builder::Repeat(const Array& x, Array like) {
  Index index;
  for (const int dimension : like.dimensions) {
    index.push_back(dimension == kNoDimension ? Expr(0.0) : Name(DimensionName(dimension)));
  }
  Definition& definition = Add(TypeOf(like));
  definition.body = rankex::Generate(definition.type, At(x, index));
  definition.uses = Uses(definition.body);
  if (x.definition->value &&
      static_cast<int64_t>(definition.type.subspace_size()) <= FoldLimit(x.type)) {
    Array sorted = x;
    sorted.lengths.clear();
    Axes order = AllAxes(x);
    std::ranges::sort(order, {}, [&](int64_t axis) { return like.dimensions[axis]; });
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (like.dimensions[axis] == kNoDimension) sorted.shape[axis] = 1;
    }
    definition.value = Tensor::Dense(definition.type, Transpose(sorted, order).values());
    definition.body = {};
    definition.uses.clear();
  }
  like.definition = &definition;
  return like;
}

Dimensions Completed(Dimensions dimensions) {
  for (size_t axis = 0; axis < dimensions.size(); ++axis) {
    if (dimensions[axis] != kNoDimension) continue;
    // The first free one after its neighbour's, which keeps cells in the order of the axes.
    int free = axis == 0 ? 0 : (dimensions[axis - 1] + 1) % kDimensionCount;
    for (int tries = 0; std::ranges::count(dimensions, free) > 0; ++tries) {
      if (tries == kDimensionCount) Refuse("a tensor has more than ", kDimensionCount, " axes");
      free = (free + 1) % kDimensionCount;
    }
    dimensions[axis] = free;
  }
  return dimensions;
}

}  // namespace rankex::array
