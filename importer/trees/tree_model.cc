#include "importer/trees/tree_model.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_join.h"
#include "base/scalars.h"
#include "base/status.h"
#include "importer/trees/tree_function.h"
#include "importer/trees/writer.h"

namespace rankex {
namespace {

using trees::Ensemble;

constexpr char kInput[] = "features";
constexpr char kOutput[] = "prediction";

absl::Status CheckFeatureOrder(const Ensemble& ensemble) {
  if (ensemble.knows_feature_order) return absl::OkStatus();
  return Invalid(
      "the dump names its features, such as ", Quote(ensemble.features[0].name),
      ", but does not give their order; for MODEL.json, list them in "
      "MODEL-features.txt, one on each line, or give each feature as an input of its own");
}

Shape OutputShape(const Ensemble& ensemble, const TreeOptions& options, int64_t rows) {
  const int64_t outputs = std::ssize(ensemble.base_margins);
  const bool is_class = ensemble.link == trees::Link::kArgMax && !options.raw_margin;
  return outputs == 1 || is_class ? Shape{rows} : Shape{rows, outputs};
}

DataType OutputType(const Ensemble& ensemble) {
  return ensemble.is_float ? DataType::kFloat : DataType::kDouble;
}

absl::StatusOr<int64_t> ChooseColumns(const Ensemble& ensemble, const ImportOptions& options) {
  const int64_t count = std::max<int64_t>(std::ssize(ensemble.features), 1);
  ImportOptions with_default = options;
  with_default.choose_shape = [&](const std::string& input, const std::optional<Shape>& declared) {
    const auto chosen = options.choose_shape ? options.choose_shape(input, declared) : std::nullopt;
    return chosen.value_or(Shape{1, count});
  };
  const Shape declared = {kOpen, ensemble.knows_feature_count ? count : kOpen};
  RANKEX_ASSIGN_OR_RETURN(const InputShape input, ChooseInputShape(kInput, declared, with_default));
  if (input.shape[1] < count) {
    return Invalid("the input \"features\" has ", input.shape[1],
                   " columns, but the model reads column ", count - 1);
  }
  return input.shape[1];
}

absl::Status CheckNames(const Ensemble& ensemble, const ImportOptions& options) {
  for (const std::string& output : options.outputs) {
    if (output != kOutput) {
      return Invalid("there is no output ", Quote(output), "; a tree model has \"prediction\"");
    }
  }
  for (const auto& [input, shape] : options.shapes) {
    if (input == kInput) continue;
    if (std::ranges::count(ensemble.features, input, &trees::TreeFeature::name) == 0) {
      return Invalid("there is no input ", Quote(input),
                     "; a tree model has \"features\", or one for each feature by its name");
    }
    if (options.shapes.contains(kInput)) {
      return Invalid("give either the matrix \"features\" or each feature, such as ", Quote(input),
                     ", but not both");
    }
    if (shape.size() != 1) {
      return Invalid("the input ", Quote(input), " has the shape ", PrintShape(shape),
                     ", but should have one value for each row");
    }
  }
  if (!options.values.empty()) return Invalid("the input of a tree model cannot be fixed");
  return absl::OkStatus();
}

// Adds the ports of a feature that is an input of its own: a scalar, or one value for each row.
absl::Status AddFeaturePorts(const TreeInput& input, const Shape& shape, Model& model) {
  const DataType type = input.takes_text ? DataType::kString : DataType::kDouble;
  RANKEX_ASSIGN_OR_RETURN(Port port, MakePort(input.feature, input.identifier, type, shape));
  port.open_batch = !shape.empty();
  if (input.is_hashed) {
    model.inputs.push_back({input.feature});
    port.name += "_hash";
    port.transform = CategoryHash(input.feature);
  }
  model.inputs.push_back(std::move(port));
  return absl::OkStatus();
}

absl::StatusOr<Model> ImportWithNamedFeatures(const Ensemble& ensemble,
                                              const TreeOptions& options) {
  RANKEX_ASSIGN_OR_RETURN(TreeFunction trees, MakeTreeFunction(ensemble, {options.absent_is_zero,
                                                                          options.category_codes}));
  Model model{
      .module = std::move(trees.module), .warnings = trees.warnings, .names_features = true};
  for (const TreeInput& input : trees.inputs)
    RANKEX_RETURN_IF_ERROR(AddFeaturePorts(input, {}, model));
  Shape shape = OutputShape(ensemble, options, 1);
  shape.erase(shape.begin());
  RANKEX_ASSIGN_OR_RETURN(model.outputs.emplace_back(),
                          MakePort(kOutput, kOutput, DataType::kDouble, shape));
  model.module.AddFunction({kOutput, {}, options.raw_margin ? trees.margin : trees.prediction});
  return model;
}

Expr FirstRow(const std::string& input) { return Peek(Name(input), {{"d0", Label("0")}}); }

// Adds the input `features`, and returns how it is read.
absl::StatusOr<trees::WriterOptions> AddMatrix(const Ensemble& ensemble,
                                               const ImportOptions& options, Model& model) {
  RANKEX_RETURN_IF_ERROR(CheckFeatureOrder(ensemble));
  RANKEX_ASSIGN_OR_RETURN(const int64_t columns, ChooseColumns(ensemble, options));
  RANKEX_ASSIGN_OR_RETURN(Port matrix, MakePort(kInput, kInput, DataType::kDouble, {1, columns}));
  matrix.open_batch = true;
  matrix.open_columns = !ensemble.knows_feature_count;
  model.inputs.push_back(std::move(matrix));
  if (!ensemble.assumed_order.empty()) model.warnings.push_back(ensemble.assumed_order);

  absl::flat_hash_map<size_t, std::string> hashes;
  const std::vector<bool> used = UsedFeatures(ensemble);
  for (size_t i = 0; i < used.size(); ++i) {
    if (!used[i] || !ensemble.features[i].is_hashed || options.trees.category_codes) continue;
    const std::string& name = hashes[i] = absl::StrCat(kInput, "_hash_", i);
    RANKEX_ASSIGN_OR_RETURN(Port port, MakePort(name, name, DataType::kDouble, {1}));
    port.open_batch = true;
    port.transform = CategoryHash(kInput);
    port.transform->column = static_cast<int64_t>(i);
    model.inputs.push_back(std::move(port));
  }
  const auto read = [hashes](size_t feature) {
    if (const auto hash = hashes.find(feature); hash != hashes.end()) return FirstRow(hash->second);
    return Peek(Name(kInput), {{"d0", Label("0")}, {"d1", Label(absl::StrCat(feature))}});
  };
  return trees::WriterOptions{
      .read = read,
      .reads_number_labels = ensemble.matrix_holds_labels && !options.trees.category_codes};
}

// The same with an input for each feature.
absl::StatusOr<trees::WriterOptions> AddColumns(const Ensemble& ensemble,
                                                const ImportOptions& options, Model& model) {
  const bool takes_labels = !options.trees.category_codes;
  RANKEX_ASSIGN_OR_RETURN(const std::vector<TreeInput> inputs,
                          ListTreeInputs(ensemble, !takes_labels));
  if (inputs.empty()) return Invalid("the model reads no feature; give the matrix \"features\"");
  absl::flat_hash_map<size_t, std::string> identifiers;
  for (const TreeInput& input : inputs) {
    RANKEX_RETURN_IF_ERROR(AddFeaturePorts(input, {1}, model));
    identifiers[input.column] = input.identifier;
  }
  for (size_t i = 0; i < ensemble.features.size(); ++i) {
    const std::string& name = ensemble.features[i].name;
    if (!identifiers.contains(i) && !name.empty()) model.inputs.push_back({name});
  }
  return trees::WriterOptions{
      .read = [identifiers](size_t feature) { return FirstRow(identifiers.at(feature)); },
      .reads_text_labels = takes_labels,
      .reads_number_labels = takes_labels};
}

absl::StatusOr<Model> Import(const Ensemble& ensemble, const ImportOptions& options) {
  RANKEX_RETURN_IF_ERROR(CheckNames(ensemble, options));
  if (options.trees.named_features) return ImportWithNamedFeatures(ensemble, options.trees);
  Model model{.warnings = ensemble.warnings};
  const bool has_matrix = options.shapes.empty() || options.shapes.contains(kInput);
  RANKEX_ASSIGN_OR_RETURN(trees::WriterOptions writing,
                          (has_matrix ? AddMatrix : AddColumns)(ensemble, options, model));
  writing.absent_is_zero = options.trees.absent_is_zero;
  RANKEX_ASSIGN_OR_RETURN(
      model.outputs.emplace_back(),
      MakePort(kOutput, kOutput, OutputType(ensemble), OutputShape(ensemble, options.trees, 1)));
  AddMarginFunction(ensemble, writing, "d1", model.module);
  const Expr value = options.trees.raw_margin ? Name("margin") : WritePrediction(ensemble, "d1");
  RANKEX_ASSIGN_OR_RETURN(const TensorType row, TensorType::Make(CellType::kDouble, {{"d0", 1}}));
  // Trees without a split still give a score for each row, so the rows must be mentioned.
  const bool reads = std::ranges::count(UsedFeatures(ensemble), true) > 0;
  const Expr rows = Map(Peek(Name(kInput), {{"d1", Label("0")}}), Lambda({"x"}, 1.0));
  const Expr result = value * (reads ? Generate(row, 1.0) : rows);
  model.module.AddFunction(
      {kOutput, {}, ensemble.is_float ? CellCast(result, CellType::kFloat) : result});
  return model;
}

ModelSummary Inspect(const Ensemble& ensemble, const ImportOptions& options) {
  ModelSummary::Signature signature{.warnings = ensemble.warnings};
  const int64_t columns = ensemble.knows_feature_count ? std::ssize(ensemble.features) : kOpen;
  signature.inputs = {{kInput, std::string(Info(DataType::kDouble).name), Shape{kOpen, columns}}};
  signature.outputs = {{kOutput, std::string(Info(OutputType(ensemble)).name),
                        OutputShape(ensemble, options.trees, kOpen)}};
  if (const absl::Status order = CheckFeatureOrder(ensemble); !order.ok()) {
    signature.problems.emplace_back(order.message());
  }
  if (!ensemble.assumed_order.empty()) signature.warnings.push_back(ensemble.assumed_order);
  for (const trees::Formula& formula : ensemble.formulas) ++signature.operations[formula.name];
  size_t deepest = 0;
  for (const trees::Tree& tree : ensemble.trees) {
    deepest = std::max(deepest, Depths(tree).back());
    for (const trees::TreeNode& node : tree.nodes) {
      const char* leaf = node.terms.empty() ? "leaf" : "linear leaf";
      const char* split = node.test == trees::Test::kCategory ? "categorical split" : "split";
      ++signature.operations[node.test == trees::Test::kLeaf ? leaf : split];
    }
  }
  std::vector<std::string> names;
  const std::vector<bool> used = UsedFeatures(ensemble);
  for (size_t i = 0; i < used.size(); ++i) {
    if (used[i]) names.push_back(Quote(ensemble.features[i].name));
  }
  ModelSummary summary{.format = ensemble.format, .signatures = {signature}};
  summary.facts = {{"objective", ensemble.objective.empty() ? "not stored" : ensemble.objective}};
  if (!ensemble.score) {
    summary.facts.emplace_back("trees", absl::StrCat(ensemble.trees.size()));
    summary.facts.emplace_back("depth", absl::StrCat(deepest));
  }
  summary.facts.emplace_back("features read", absl::StrJoin(names, ", "));
  if (ensemble.knows_feature_count && names.size() < used.size()) {
    const auto quote = [](std::string* out, const trees::TreeFeature& feature) {
      *out += Quote(feature.name);
    };
    summary.facts.emplace_back("columns", absl::StrJoin(ensemble.features, ", ", quote));
  }
  return summary;
}

}  // namespace

absl::StatusOr<Model> ImportTrees(TreeLibrary library, const ModelFile& file,
                                  const ImportOptions& options) {
  RANKEX_ASSIGN_OR_RETURN(const Ensemble ensemble, ReadEnsemble(library, file, options));
  return Import(ensemble, options);
}

absl::StatusOr<ModelSummary> InspectTrees(TreeLibrary library, const ModelFile& file,
                                          const ImportOptions& options) {
  RANKEX_ASSIGN_OR_RETURN(const Ensemble ensemble, ReadEnsemble(library, file, options));
  return Inspect(ensemble, options);
}

}  // namespace rankex
