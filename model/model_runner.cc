#include "model/model_runner.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <random>

#include "absl/strings/str_join.h"
#include "base/scalars.h"
#include "base/status.h"
#include "eval/scorer.h"
#include "expression/reference.h"
#include "importer/bind_model.h"
#include "importer/transform.h"

namespace rankex {
namespace {

// The values of one graph input for every row, back to back.
struct Cells {
  TensorType type;
  std::shared_ptr<const void> data;

  Tensor Row(size_t row) const {
    const size_t offset = row * type.subspace_size() * CellSize(type.cell_type());
    return Tensor::Wrap(type, {data, static_cast<const char*>(data.get()) + offset});
  }
};

// The importer has relied on each element being a value of the port's type.
absl::Status CheckFits(double value, DataType type, const NdArray& given, size_t index) {
  const DataTypeInfo& info = Info(type);
  if (IsFloating(type) ||
      (value == std::trunc(value) && value >= info.lowest && value <= info.highest)) {
    return absl::OkStatus();
  }
  return Invalid("element ", index, " is ", given.text(index),
                 info.size == 8 && std::fabs(value) > kMaxExactInteger
                     ? ", which is beyond 2^53 and would be rounded"
                     : absl::StrCat(", which is no ", info.name));
}

absl::StatusOr<Cells> ToCells(const Port& port, const NdArray& given) {
  const CellType cell_type = port.type.cell_type();
  const size_t count = given.size();
  if ((given.type == DataType::kString) != (port.data_type == DataType::kString)) {
    return Invalid("it is ", Info(given.type).name, ", but should be ", Info(port.data_type).name);
  }
  const bool has_range = given.type != DataType::kString && !IsFloating(port.data_type);
  for (size_t i = 0; has_range && i < count; ++i) {
    RANKEX_RETURN_IF_ERROR(CheckFits(given.number(i), port.data_type, given, i));
  }
  return Cells{port.type, given.ToCells(cell_type)};
}

// `sources` has an array for each input that the transform reads.
absl::StatusOr<Cells> ToTransformedCells(const Port& port, const Transform& transform,
                                         const NamedArrays& sources,
                                         std::vector<std::string>* texts) {
  for (const auto& [name, array] : sources) {
    if (IsFloating(array.type)) return Invalid("it must be strings or whole numbers");
  }
  const NdArray& own = sources.at(transform.input);
  std::vector<double> values;
  for (size_t i = 0, count = own.size(); i < count; ++i) {
    const auto element = [&](const std::string& name) { return sources.at(name).text(i); };
    RANKEX_RETURN_IF_ERROR(AppendTransformed(transform, element, values, texts));
    if (port.data_type != DataType::kString)
      RANKEX_RETURN_IF_ERROR(CheckFits(values.back(), port.data_type, own, i));
  }
  const CellType cell_type = port.type.cell_type();
  const std::shared_ptr<void> cells = AllocateCells(cell_type, values.size());
  for (size_t i = 0; i < values.size(); ++i)
    StoreCell(cell_type, cells.get(), i, Narrow(Info(port.data_type).cell_type, values[i]));
  return Cells{port.type, cells};
}

absl::Status CheckFixed(const Port& port, const std::vector<double>& fixed, const NdArray& given) {
  bool same =
      given.type != DataType::kString && (fixed.size() == 1 || fixed.size() == given.size());
  for (size_t i = 0; same && i < given.size(); ++i) {
    const double value = NdArray::Of(port.data_type, {}, {given.number(i)}).number(0);
    const double wanted = fixed[i % fixed.size()];
    same = IsFloating(port.data_type) ? value == wanted || (std::isnan(value) && std::isnan(wanted))
                                      : given.number(i) == wanted;
  }
  if (same || (fixed.empty() && given.size() == 0)) return absl::OkStatus();
  return Invalid("the input ", Quote(port.name), " was fixed at import to ",
                 fixed.empty() ? "no elements" : absl::StrJoin(fixed, ","),
                 ", and can be nothing else");
}

// The cells of `shape` that lie within `real`.
std::vector<double> Trimmed(const std::vector<double>& cells, const Shape& shape,
                            const Shape& real) {
  std::vector<double> kept;
  for (size_t i = 0; i < cells.size(); ++i) {
    bool within = true;
    for (int64_t axis = shape.size(), rest = i; axis-- > 0; rest /= shape[axis]) {
      within &= rest % shape[axis] < real[axis];
    }
    if (within) kept.push_back(cells[i]);
  }
  return kept;
}

}  // namespace

struct ModelRunner::State {
  using Given = absl::flat_hash_map<std::string, const NdArray*>;

  absl::StatusOr<Given> Match(const NamedArrays& arrays) const;
  // The array of that name, which the port is made from.
  static absl::StatusOr<NdArray> Fetch(const Port& port, const std::string& name,
                                       const Given& given, int64_t rows);
  // Converts the inputs that are needed, and returns the number of rows.
  absl::StatusOr<size_t> Convert(const Given& given,
                                 absl::flat_hash_map<std::string, Cells>& cells);
  // A column for each of `roots`.
  absl::StatusOr<std::vector<Column>> Evaluate(const absl::flat_hash_map<std::string, Cells>& cells,
                                               size_t rows);
  absl::StatusOr<NdArray> ToArray(const Port& port, const std::vector<Column>& columns,
                                  size_t& next, const Given& given) const;

  Model model;  // Without its module.
  std::vector<std::string> outputs;
  Graph graph;
  // The checks, then each output followed by its lengths.
  std::vector<NodeId> roots;
  std::vector<Port> needed;
  std::optional<Scorer> scorer;
  std::vector<std::string> made_texts;  // By the transforms of this call, if an output holds text.
  std::mt19937_64 generator{std::random_device()()};
};

absl::StatusOr<ModelRunner::State::Given> ModelRunner::State::Match(
    const NamedArrays& arrays) const {
  Given given;
  for (const auto& [name, array] : arrays) {
    const Port* port = FindPort(model.inputs, name);
    if (port == nullptr || port->transform) {
      return Invalid("the model has no input ", Quote(name), "; it has ", ListPorts(model.inputs));
    }
    if (const auto& fixed = port->fixed_value)
      RANKEX_RETURN_IF_ERROR(CheckFixed(*port, *fixed, array));
    given[port->name] = &array;
  }
  return given;
}

absl::StatusOr<NdArray> ModelRunner::State::Fetch(const Port& port, const std::string& name,
                                                  const Given& given, int64_t rows) {
  const std::string place = "the input " + Quote(name);
  Shape shape = port.shape;
  if (port.open_batch) shape[0] = rows;
  if (port.transform && port.transform->pieces > 0) shape.pop_back();
  NdArray array;
  if (const auto found = given.find(name); found != given.end()) {
    array = WithoutExtraColumns(port, *found->second);
  } else if (!port.default_row.empty() && (!port.transform || port.transform->input == name)) {
    RANKEX_ASSIGN_OR_RETURN(array, DefaultInput(port, shape));
  } else {
    return Invalid(place, " is needed, but was not given");
  }
  if (array.shape == shape) return array;
  return Invalid(place, " has the shape ", PrintShape(array.shape), ", but should have ",
                 PrintShape(shape));
}

absl::StatusOr<size_t> ModelRunner::State::Convert(const Given& given,
                                                   absl::flat_hash_map<std::string, Cells>& cells) {
  std::optional<int64_t> rows;
  const auto source = [](const Port& port) {
    return port.transform ? port.transform->input : port.name;
  };
  for (const Port& port : needed) {
    const auto found = given.find(source(port));
    if (rows || !port.open_batch || found == given.end() || found->second->shape.empty()) continue;
    rows = found->second->shape[0];
  }
  made_texts.clear();
  const bool gives_text =
      std::ranges::count(model.outputs, DataType::kString, &Port::data_type) > 0;
  for (const Port& port : needed) {
    NamedArrays sources;
    for (const std::string& name :
         port.transform ? InputsOf(*port.transform) : std::vector{port.name}) {
      RANKEX_ASSIGN_OR_RETURN(sources[name], Fetch(port, name, given, rows.value_or(1)));
    }
    absl::StatusOr<Cells> converted =
        port.transform
            ? ToTransformedCells(port, *port.transform, sources, gives_text ? &made_texts : nullptr)
            : ToCells(port, sources[port.name]);
    if (!converted.ok()) return At("the input " + Quote(source(port)), converted.status());
    cells[port.identifier] = *std::move(converted);
  }
  const std::shared_ptr<void> noise = AllocateCells(CellType::kDouble, rows.value_or(1));
  std::generate_n(static_cast<double*>(noise.get()), rows.value_or(1),
                  [&] { return std::ldexp(generator() >> 11, -53); });
  cells.try_emplace(kRandomInput, Cells{{}, noise});
  return rows.value_or(1);
}

absl::StatusOr<std::vector<Column>> ModelRunner::State::Evaluate(
    const absl::flat_hash_map<std::string, Cells>& cells, size_t rows) {
  if (scorer) {
    std::vector<Tensor> query;
    for (const Input& input : scorer->program().query_inputs()) {
      query.push_back(cells.at(input.name).Row(0));
    }
    std::vector<ColumnView> views;
    for (const Input& input : scorer->program().document_inputs()) {
      views.push_back({cells.at(input.name).data.get()});
    }
    RANKEX_RETURN_IF_ERROR(scorer->SetQuery(query));
    return scorer->Evaluate({views, rows});
  }
  std::vector<Column> columns;
  columns.reserve(roots.size());
  for (const NodeId root : roots) columns.emplace_back(graph.type(root));
  for (size_t row = 0; row < rows; ++row) {
    InputValues values = {{kRandomInput, cells.at(kRandomInput).Row(row)}};
    for (const Port& port : needed) {
      values[port.identifier] = cells.at(port.identifier).Row(port.open_batch ? row : 0);
    }
    for (size_t i = 0; i < roots.size(); ++i) {
      RANKEX_ASSIGN_OR_RETURN(const Tensor value, EvaluateReference(graph, roots[i], values));
      columns[i].Append(value);
    }
  }
  return columns;
}

absl::StatusOr<NdArray> ModelRunner::State::ToArray(const Port& port,
                                                    const std::vector<Column>& columns,
                                                    size_t& next, const Given& given) const {
  const Column& column = columns[next++];
  Shape shape = port.shape;
  if (column.size() != 1) {
    if (port.mixes_rows) {
      return Invalid("the rows of a batch may affect each other in the output ", Quote(port.name),
                     "; run the model's own file, or import it with the inputs' whole shapes");
    }
    if (!port.has_rows()) {
      return Invalid("the output ", Quote(port.name), " has no row for each row of the inputs; ",
                     "import the model with --shape to give it several at once");
    }
    shape[0] = column.size();
  }
  std::vector<double> values(column.size() * port.type.subspace_size());
  const void* cells = column.view().cells;
  VisitCellType(port.type.cell_type(), [&]<typename Cell>(Cell) {
    std::transform(static_cast<const Cell*>(cells), static_cast<const Cell*>(cells) + values.size(),
                   values.begin(), [](Cell cell) { return static_cast<double>(cell); });
  });
  for (size_t axis = 0; axis < port.lengths.size(); ++axis) {
    if (port.lengths[axis].empty()) continue;
    const double length = columns[next++].Get(0).AsDouble();
    if (!(length >= 0 && length <= shape[axis])) {
      return Invalid("the output ", Quote(port.name), " has the impossible length ", length);
    }
    shape[axis] = length;
  }
  if (!port.lengths.empty()) values = Trimmed(values, port.shape, shape);
  if (port.data_type != DataType::kString) return NdArray::Of(port.data_type, shape, values);

  absl::flat_hash_map<uint64_t, absl::string_view> texts;
  const auto learn = [&](const std::vector<std::string>& strings) {
    for (const std::string& text : strings) texts[std::bit_cast<uint64_t>(HashString(text))] = text;
  };
  learn(model.strings);
  learn(made_texts);
  for (const auto& [name, array] : given) learn(array->strings);
  std::vector<std::string> strings;
  strings.reserve(values.size());
  // What was never filled is the empty string.
  for (const double hash : values) strings.emplace_back(texts[std::bit_cast<uint64_t>(hash)]);
  return NdArray::OfStrings(shape, std::move(strings));
}

ModelRunner::ModelRunner(std::unique_ptr<State> state) : state_(std::move(state)) {}
ModelRunner::ModelRunner(ModelRunner&&) noexcept = default;
ModelRunner& ModelRunner::operator=(ModelRunner&&) noexcept = default;
ModelRunner::~ModelRunner() = default;

const std::vector<std::string>& ModelRunner::outputs() const { return state_->outputs; }

absl::StatusOr<ModelRunner> ModelRunner::Create(const Model& model,
                                                std::vector<std::string> outputs,
                                                const RunnerOptions& options) {
  if (outputs.empty()) {
    for (const Port& port : model.outputs) outputs.push_back(port.name);
  }
  auto state =
      std::make_unique<State>(State{{{}, model.inputs, model.outputs, model.checks, model.strings},
                                    std::move(outputs),
                                    Graph(options.limits)});
  // Rows are documents, and what they all share is the query.
  const bool has_rows = std::ranges::any_of(model.inputs, &Port::open_batch);
  const auto input = [&](const Port& port) -> absl::StatusOr<NodeId> {
    state->needed.push_back(port);
    const Stage stage = has_rows && !port.open_batch ? Stage::kQuery : Stage::kDocument;
    return state->graph.AddInput({port.identifier, port.type, stage});
  };
  RANKEX_ASSIGN_OR_RETURN(const BoundModel bound,
                          BindModel(state->graph, model, state->outputs, input));
  state->roots = bound.checks;
  for (size_t i = 0; i < bound.outputs.size(); ++i) {
    state->roots.push_back(bound.outputs[i]);
    std::ranges::remove_copy(bound.lengths[i], std::back_inserter(state->roots), kNoNode);
  }
  if (!options.reference) {
    RANKEX_ASSIGN_OR_RETURN(auto program,
                            Program::Compile(state->graph, state->roots, options.compile));
    state->scorer.emplace(std::move(program), options.threads);
    state->graph = Graph();
  }
  return ModelRunner(std::move(state));
}

absl::StatusOr<std::vector<NdArray>> ModelRunner::Run(const NamedArrays& inputs) {
  const Model& model = state_->model;
  RANKEX_ASSIGN_OR_RETURN(const State::Given given, state_->Match(inputs));
  absl::flat_hash_map<std::string, Cells> cells;
  RANKEX_ASSIGN_OR_RETURN(const size_t rows, state_->Convert(given, cells));
  RANKEX_ASSIGN_OR_RETURN(const std::vector<Column> columns, state_->Evaluate(cells, rows));
  size_t next = 0;
  for (const Check& check : model.checks) {
    const auto* holds = static_cast<const double*>(columns[next++].view().cells);
    const size_t row = std::find(holds, holds + rows, 0.0) - holds;
    if (row < rows) return Invalid(rows > 1 ? absl::StrCat("row ", row, ": ") : "", check.message);
  }
  std::vector<NdArray> arrays;
  for (const std::string& name : state_->outputs) {
    RANKEX_ASSIGN_OR_RETURN(arrays.emplace_back(),
                            state_->ToArray(*FindPort(model.outputs, name), columns, next, given));
  }
  return arrays;
}

}  // namespace rankex
