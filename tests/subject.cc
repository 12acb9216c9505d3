#include "tests/subject.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "expression/parser.h"
#include "tensor/forms/literal.h"

namespace rankex {
namespace {

template <typename T>
T Require(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(std::string(result.status().message()));
  return *std::move(result);
}

std::map<std::string, Stage> StagesOf(const Types& types) {
  std::map<std::string, Stage> stages;
  for (const auto& [name, type] : types) stages[name] = StageOf(name);
  return stages;
}

std::vector<InputValues> RandomDocuments(const Types& types, size_t count) {
  std::mt19937 random(1);
  std::vector<InputValues> documents(count);
  for (InputValues& values : documents) {
    for (const auto& [name, type] : types) {
      const bool shared = &values != documents.data() && !VariesByDocument(StageOf(name));
      values[name] =
          shared ? documents[0][name] : RandomTensor(Require(TensorType::Parse(type)), random);
      if (!shared && (&values - documents.data()) % 4 == 3)
        values[name] = WithNan(values[name], random);
    }
  }
  return documents;
}

// Bit for bit, except that any NaN is as good as another.
bool Identical(const Tensor& a, const Tensor& b) {
  return a == b || PrintLiteral(a) == PrintLiteral(b);
}

}  // namespace

Stage StageOf(const std::string& name) {
  if (name[0] == 'c' || name[0] == 'w') return Stage::kConstant;
  return name[0] == 'q' ? Stage::kQuery : name[0] == 'p' ? Stage::kPair : Stage::kDocument;
}

Tensor RandomTensor(const TensorType& type, std::mt19937& random, bool exact) {
  const char* const labels[] = {"a", "b", "0", "1", "2", "-1", "long label"};
  TensorBuilder builder(type);
  for (size_t n = type.is_dense() ? 1 : random() % (4 + 3 * type.mapped_count()); n > 0; --n) {
    Labels address(type.mapped_count());
    for (std::string& label : address) label = labels[random() % std::size(labels)];
    for (double& cell : builder.Subspace(address)) {
      cell = exact ? static_cast<double>(random() % 11) / 2 - 2
                   : static_cast<double>(random()) / 0x1p31 - 1;
      if (!exact && type.cell_type() == CellType::kInt8) cell *= 128;
    }
  }
  return builder.Build();
}

Tensor WithNan(const Tensor& value, std::mt19937& random) {
  if (value.cell_count() == 0 || value.type().cell_type() == CellType::kInt8) return value;
  const size_t chosen = random() % value.cell_count();
  TensorBuilder builder(value.type());
  for (size_t subspace = 0, i = 0; subspace < value.subspace_count(); ++subspace) {
    const absl::Span<const std::string> labels = value.labels(subspace);
    for (double& cell : builder.Subspace({labels.begin(), labels.end()})) {
      cell = i == chosen ? NAN : value.cell(i);
      ++i;
    }
  }
  return builder.Build();
}

testing::AssertionResult Near(const Tensor& actual, const Tensor& expected, double tolerance) {
  const auto failure = [&] {
    return testing::AssertionFailure() << "got " << PrintLiteral(actual).substr(0, 600) << "\nnot "
                                       << PrintLiteral(expected).substr(0, 600);
  };
  if (actual.type() != expected.type() || actual.cell_count() != expected.cell_count())
    return failure();
  const std::vector<size_t> ours = actual.SortedSubspaces();
  const std::vector<size_t> theirs = expected.SortedSubspaces();
  const size_t size = expected.type().subspace_size();
  for (size_t i = 0; i < expected.cell_count(); ++i) {
    const double a = actual.cell(ours[i / size] * size + i % size);
    const double b = expected.cell(theirs[i / size] * size + i % size);
    const bool close =
        a == b || (std::isnan(a) && std::isnan(b)) ||
        (std::isfinite(b) && std::fabs(a - b) <= tolerance * std::max(1.0, std::fabs(b)));
    if (!close || actual.labels(ours[i / size]) != expected.labels(theirs[i / size])) {
      return failure() << "\nat cell " << i << ": " << a << ", not " << b;
    }
  }
  return testing::AssertionSuccess();
}

Subject::Subject(const std::string& expression, const Types& types, size_t documents,
                 const CompileOptions& options)
    : Subject(expression, StagesOf(types), RandomDocuments(types, documents), options) {}

Subject::Subject(const std::string& expression, const std::map<std::string, Stage>& stages,
                 std::vector<InputValues> documents, const CompileOptions& options)
    : documents_(std::move(documents)) {
  DeclaredInputs inputs;
  for (const auto& [name, stage] : stages) {
    const Tensor first = documents_[0].at(name);
    if (stage == Stage::kConstant) inputs.Alias(name, graph_.AddConstant(first));
    inputs.Declare({name, first.type(), stage});
    for (InputValues& values : documents_) {
      if (!VariesByDocument(stage)) values[name] = first;
    }
  }
  const Module module;
  root_ = Require(Binder(graph_, module, inputs).Bind(Require(ParseExpression(expression))));
  program_ = Require(Program::Compile(graph_, {root_}, options));
  for (const Input& input : program_->query_inputs()) query_.push_back(documents_[0][input.name]);
  for (const Input& input : program_->document_inputs()) {
    Column& column = columns_.emplace_back(input.type);
    for (InputValues& values : documents_) column.Append(values[input.name]);
    views_.push_back(column.view());
  }
}

std::vector<std::string> Subject::kernels(Stage stage) const {
  std::vector<std::string> names;
  for (const Step& step : program_->steps()) {
    const bool clerical = step.kernel == "copy" || step.kernel == "rows" || step.kernel == "load" ||
                          step.kernel == "labels";
    if (step.stage == stage && !clerical) names.push_back(step.kernel);
  }
  return names;
}

double Subject::cost(Stage stage) const {
  double total = 0;
  for (const Step& step : program_->steps()) total += step.stage == stage ? step.cost : 0;
  return total;
}

std::vector<Tensor> Subject::Evaluate(const std::vector<uint32_t>& rows, int threads,
                                      bool prepared) const {
  Scorer scorer(program_, threads);
  std::optional<Prepared> kept;
  if (prepared) kept = Require(scorer.Prepare(views_, documents_.size()));
  // Inputs of the pair stage go by position in the batch.
  std::vector<ColumnView> views = views_;
  std::vector<Column> selected;
  for (size_t i = 0; i < views.size() && !rows.empty(); ++i) {
    if (program_->document_inputs()[i].stage != Stage::kPair) continue;
    Column& column = selected.emplace_back(columns_[i].type());
    for (const uint32_t row : rows) column.Append(views_[i], row);
    views[i] = column.view();
  }
  EXPECT_EQ(scorer.SetQuery(query_), absl::OkStatus());
  const std::vector<Column> outputs =
      Require(scorer.Evaluate({views, rows.empty() ? documents_.size() : rows.size(),
                               rows.empty() ? nullptr : rows.data(), kept ? &*kept : nullptr}));
  std::vector<Tensor> values(outputs[0].size());
  for (size_t row = 0; row < values.size(); ++row) values[row] = outputs[0].Get(row);
  return values;
}

testing::AssertionResult Subject::MatchesReference(double tolerance) const {
  const std::vector<Tensor> values = Evaluate();
  for (size_t row = 0; row < values.size(); ++row) {
    testing::AssertionResult result =
        Near(values[row], Require(EvaluateReference(graph_, root_, documents_[row])), tolerance);
    if (!result) return result << " for document " << row << " on " << program_->instruction_set();
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult Subject::IsRepeatable() const {
  const std::vector<Tensor> together = Evaluate();
  const auto count = static_cast<uint32_t>(together.size());
  std::vector<std::vector<uint32_t>> batches = {{}, {0}, {count - 1}};
  std::mt19937 random(2);
  for (const size_t size :
       {size_t{2}, size_t{7}, 1 + random() % program_->block_size(), program_->block_size() + 5}) {
    std::generate_n(std::back_inserter(batches.emplace_back()), size,
                    [&] { return random() % count; });
  }
  for (size_t b = 0; b < batches.size(); ++b) {
    const std::vector<uint32_t>& rows = batches[b];
    const std::vector<Tensor> values = Evaluate(rows, b + 1 == batches.size() ? 2 : 1, b % 2 == 0);
    for (size_t i = 0; i < values.size(); ++i) {
      const Tensor& expected = together[rows.empty() ? i : rows[i]];
      if (Identical(values[i], expected)) continue;
      return testing::AssertionFailure()
             << "place " << i << " of " << values.size() << " on " << program_->instruction_set()
             << " gives " << PrintLiteral(values[i]) << ", not " << PrintLiteral(expected);
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace rankex
