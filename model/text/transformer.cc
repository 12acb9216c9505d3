#include "model/text/transformer.h"

#include <algorithm>
#include <bit>

#include "base/scalars.h"
#include "base/status.h"
#include "eval/scorer.h"
#include "expression/binder.h"
#include "expression/operations.h"
#include "expression/parser.h"
#include "importer/bind_model.h"

namespace rankex {
namespace {

// Padding costs next to nothing where the optimizer skips it, so one program serves all sequences
// up to this length. Longer ones, and those of other models, go by powers of two.
constexpr size_t kUsualLength = 512;
constexpr size_t kShortestLength = 16;
// Each holds the weights once more.
constexpr size_t kMostPrograms = 6;

// The input that is 1 for each token that is pooled.
constexpr char kPooled[] = "pooled tokens";

// `x` is the output, of the shape [1, tokens, width].
absl::string_view Formula(Pooling pooling) {
  switch (pooling) {
    case Pooling::kNone:
      return "x";
    case Pooling::kFirst:
      return "x{d1:0}";
    case Pooling::kMean:
      return "sum(x * pooled, d1) / sum(pooled)";
    case Pooling::kMax:
      return "reduce(join(x, pooled, f(a, b)(if(b, a, -1 / 0))), max, d1)";
    case Pooling::kEach:
      return "join(x, pooled, f(a, b)(if(b, a, 0)))";
  }
  return "";
}

size_t LengthOf(const Model& model, const TransformerOptions& options) {
  return FindPort(model.inputs, options.ids)->shape.back();
}

}  // namespace

// The program for one padded length, with the scorers that are idle.
class Transformer::Compiled {
 public:
  absl::Status Compile(const Model& model, const TransformerOptions& options) {
    length_ = LengthOf(model, options);
    Graph graph(options.limits);
    RANKEX_ASSIGN_OR_RETURN(const TensorType type,
                            TensorType::Make(CellType::kFloat, {{"d1", length_}}));
    const auto input = [&](const std::string& name) { return graph.AddInput({name, type}); };
    RANKEX_ASSIGN_OR_RETURN(const BoundModel bound,
                            BindModel(graph, model, {options.output},
                                      [&](const Port& port) { return input(port.name); }));
    DeclaredInputs names;
    names.Alias("x", bound.outputs[0]);
    names.Alias("pooled", input(kPooled));
    RANKEX_ASSIGN_OR_RETURN(const Expr formula,
                            ParseExpression(std::string(Formula(options.pooling))));
    const Module none;
    RANKEX_ASSIGN_OR_RETURN(const NodeId pooled, Binder(graph, none, names).Bind(formula));
    std::vector<NodeId> outputs = bound.checks;
    outputs.push_back(pooled);
    checks_ = model.checks;
    RANKEX_ASSIGN_OR_RETURN(program_, Program::Compile(graph, outputs));
    return absl::OkStatus();
  }

  size_t length() const { return length_; }
  bool skips_padding() const { return program_->report()["Sequences without padding"] > 0; }

  // The first `count` cells of the result.
  absl::StatusOr<std::vector<float>> Run(const TransformerInput& sequence, size_t count,
                                         const TransformerOptions& options) {
    const tokenizer::Encoding& tokens = sequence.tokens;
    std::vector<std::vector<float>> inputs;
    std::vector<ColumnView> views;
    for (const Input& input : program_->document_inputs()) {
      std::vector<float>& cells = inputs.emplace_back(length_);
      if (input.name == options.ids) std::ranges::copy(tokens.ids, cells.begin());
      if (input.name == options.type_ids) std::ranges::copy(tokens.type_ids, cells.begin());
      if (input.name == options.mask)
        std::fill_n(cells.begin(), tokens.ids.size() - sequence.unattended, 1);
      if (input.name == kPooled) std::fill_n(cells.begin(), tokens.ids.size(), 1);
      views.push_back({cells.data()});
    }
    RANKEX_ASSIGN_OR_RETURN(const std::vector<Column> columns, Evaluate({views, 1}));
    for (size_t i = 0; i < checks_.size(); ++i) {
      if (columns[i].Get(0).AsDouble() != 0) continue;
      return Invalid("the tokens do not fit the model: ", checks_[i].message);
    }
    const CellType cell_type = columns.back().type().cell_type();
    std::vector<float> result(count);
    for (size_t i = 0; i < count; ++i)
      result[i] = static_cast<float>(LoadCell(cell_type, columns.back().view().cells, i));
    return result;
  }

 private:
  absl::StatusOr<std::vector<Column>> Evaluate(const Batch& batch) {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) idle_.emplace_back(program_);
    Scorer scorer = std::move(idle_.back());
    idle_.pop_back();
    lock.unlock();
    RANKEX_RETURN_IF_ERROR(scorer.SetQuery({}));
    absl::StatusOr<std::vector<Column>> columns = scorer.Evaluate(batch);
    lock.lock();
    idle_.push_back(std::move(scorer));
    return columns;
  }

  size_t length_ = 0;
  std::vector<Check> checks_;
  std::shared_ptr<const Program> program_;
  std::mutex mutex_;
  std::vector<Scorer> idle_;
};

absl::StatusOr<Model> Transformer::Import(size_t length) const {
  ImportOptions options = {.outputs = {options_.output}, .limits = options_.limits};
  options.choose_shape = [&](const std::string& /*input*/, const std::optional<Shape>& declared) {
    const bool is_fixed = declared && !declared->empty() && declared->back() != kOpen;
    return Shape{1, is_fixed ? declared->back() : static_cast<int64_t>(length)};
  };
  return options_.import(options);
}

absl::Status Transformer::Inspect(const Model& model) {
  const Port* ids = FindPort(model.inputs, options_.ids);
  if (ids == nullptr || ids->identifier.empty() || ids->shape.size() != 2) {
    return Invalid("the model has no input ", Quote(options_.ids), " for a row of tokens; it has ",
                   ListPorts(model.inputs));
  }
  for (const Port& port : model.inputs) {
    if (port.identifier.empty() || &port == ids || port.name == options_.type_ids) continue;
    if (port.name != options_.mask) {
      return Invalid("the model has the input ", Quote(port.name), ", which is none of ",
                     options_.ids, ", ", options_.mask, " and ", options_.type_ids);
    }
    has_mask_ = true;
  }
  const Port* output = FindPort(model.outputs, options_.output);
  if (output == nullptr) {
    return Invalid("the model has no output ", Quote(options_.output), "; it has ",
                   ListPorts(model.outputs));
  }
  const Shape& shape = output->shape;
  const bool is_pooled = options_.pooling == Pooling::kNone;
  if (shape.size() != (is_pooled ? 2 : 3) || shape[0] != 1 ||
      (!is_pooled && shape[1] != ids->shape[1])) {
    return Invalid("the output ", Quote(options_.output), " has the shape ", PrintShape(shape),
                   ", but should have one vector for ", is_pooled ? "the text" : "each token");
  }
  width_ = shape.back();
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<const Transformer>> Transformer::Load(TransformerOptions options) {
  auto loaded = std::make_unique<Transformer>();
  loaded->options_ = std::move(options);
  size_t& most = loaded->options_.most_tokens;
  absl::StatusOr<Model> model = loaded->Import(most);
  if (!model.ok()) {
    // A graph does not say how many positions it has, but imports at no more than those.
    size_t fitting = std::min(most, kShortestLength / 2);
    RANKEX_ASSIGN_OR_RETURN(model, loaded->Import(fitting));
    for (size_t failing = most; failing - fitting > 1;) {
      const size_t middle = (fitting + failing) / 2;
      absl::StatusOr<Model> attempt = loaded->Import(middle);
      (attempt.ok() ? fitting : failing) = middle;
      if (attempt.ok()) model = std::move(attempt);
    }
  }
  RANKEX_RETURN_IF_ERROR(loaded->Inspect(*model));
  most = std::min(most, LengthOf(*model, loaded->options_));
  loaded->imported_ = *std::move(model);
  return loaded;
}

absl::StatusOr<std::shared_ptr<Transformer::Compiled>> Transformer::CompiledFor(
    size_t tokens) const {
  const std::lock_guard lock(mutex_);
  const size_t least = pays_for_padding_ ? kShortestLength : kUsualLength;
  // Without a mask, padding would count as text.
  const size_t length =
      has_mask_ ? std::min(most_tokens(), std::max(least, std::bit_ceil(tokens))) : tokens;
  if (const auto known = compiled_.find(length); known != compiled_.end()) return known->second;
  std::optional<Model> model = std::exchange(imported_, std::nullopt);
  if (!model || LengthOf(*model, options_) != length) {
    RANKEX_ASSIGN_OR_RETURN(model, Import(length));
  }
  const auto compiled = std::make_shared<Compiled>();
  RANKEX_RETURN_IF_ERROR(compiled->Compile(*model, options_));
  if (compiled->length() != length && !has_mask_) {
    return Invalid("the model has no mask, and takes exactly ", compiled->length(), " tokens");
  }
  pays_for_padding_ = compiled->length() == length && !compiled->skips_padding();
  if (compiled_.size() == kMostPrograms) compiled_.erase(compiled_.begin());
  return compiled_[length] = compiled;
}

absl::StatusOr<std::vector<float>> Transformer::Run(const TransformerInput& sequence) const {
  const size_t tokens = sequence.tokens.ids.size();
  if (tokens == 0 || tokens > most_tokens())
    return Invalid("the model takes from 1 to ", most_tokens(), " tokens, and not ", tokens);
  RANKEX_ASSIGN_OR_RETURN(const std::shared_ptr<Compiled> compiled, CompiledFor(tokens));
  return compiled->Run(sequence, width_ * (options_.pooling == Pooling::kEach ? tokens : 1),
                       options_);
}

}  // namespace rankex
