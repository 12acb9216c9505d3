#include "importer/trees/tree_model.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "base/scalars.h"
#include "base/status.h"
#include "importer/lightgbm/reader.h"
#include "importer/trees/tree_function.h"
#include "importer/trees/writer.h"
#include "importer/xgboost/reader.h"

namespace rankex {
namespace {

using trees::Ensemble;

constexpr char kInput[] = "features";
constexpr char kOutput[] = "prediction";

absl::Status CheckFeatureOrder(const Ensemble& ensemble) {
  if (ensemble.knows_feature_order) return absl::OkStatus();
  return Invalid("the dump names its features, such as ", Quote(ensemble.features[0].name),
                 ", but does not give their order; for MODEL.json, list them in "
                 "MODEL-features.txt, one on each line");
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

absl::Status CheckNames(const ImportOptions& options) {
  for (const std::string& output : options.outputs) {
    if (output != kOutput) {
      return Invalid("there is no output ", Quote(output), "; a tree model has \"prediction\"");
    }
  }
  for (const auto& [input, shape] : options.shapes) {
    if (input != kInput) {
      return Invalid("there is no input ", Quote(input), "; a tree model has \"features\"");
    }
  }
  if (!options.values.empty()) return Invalid("the input of a tree model cannot be fixed");
  return absl::OkStatus();
}

absl::StatusOr<Model> ImportWithNamedFeatures(const Ensemble& ensemble,
                                              const TreeOptions& options) {
  RANKEX_ASSIGN_OR_RETURN(TreeFunction trees, MakeTreeFunction(ensemble, {options.absent_is_zero,
                                                                          options.category_codes}));
  Model model{
      .module = std::move(trees.module), .warnings = trees.warnings, .names_features = true};
  for (const TreeInput& input : trees.inputs) {
    model.inputs.push_back({input.feature, input.identifier,
                            input.takes_text ? DataType::kString : DataType::kDouble});
  }
  Shape shape = OutputShape(ensemble, options, 1);
  shape.erase(shape.begin());
  RANKEX_ASSIGN_OR_RETURN(model.outputs.emplace_back(),
                          MakePort(kOutput, kOutput, DataType::kDouble, shape));
  model.module.AddFunction({kOutput, {}, options.raw_margin ? trees.margin : trees.prediction});
  return model;
}

absl::StatusOr<Model> Import(const Ensemble& ensemble, const ImportOptions& options) {
  RANKEX_RETURN_IF_ERROR(CheckNames(options));
  if (options.trees.named_features) return ImportWithNamedFeatures(ensemble, options.trees);
  RANKEX_RETURN_IF_ERROR(CheckFeatureOrder(ensemble));
  RANKEX_ASSIGN_OR_RETURN(const int64_t columns, ChooseColumns(ensemble, options));
  RANKEX_ASSIGN_OR_RETURN(Port input, MakePort(kInput, kInput, DataType::kDouble, {1, columns}));
  RANKEX_ASSIGN_OR_RETURN(Port output, MakePort(kOutput, kOutput, OutputType(ensemble),
                                                OutputShape(ensemble, options.trees, 1)));
  input.open_batch = true;
  input.open_columns = !ensemble.knows_feature_count;

  const auto read = [](size_t feature) {
    return Peek(Name(kInput), {{"d0", Label("0")}, {"d1", Label(absl::StrCat(feature))}});
  };
  Model model{.inputs = {input}, .outputs = {output}, .warnings = ensemble.warnings};
  AddMarginFunction(ensemble, {.read = read, .absent_is_zero = options.trees.absent_is_zero}, "d1",
                    model.module);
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
  return {.format = ensemble.format,
          .facts = {{"objective", ensemble.objective.empty() ? "not stored" : ensemble.objective},
                    {"trees", absl::StrCat(ensemble.trees.size())},
                    {"depth", absl::StrCat(deepest)},
                    {"features read", absl::StrJoin(names, ", ")}},
          .signatures = {signature}};
}

}  // namespace

bool IsXgboost(absl::string_view bytes) { return xgboost::Recognizes(StartAsText(bytes)); }

absl::StatusOr<Model> ImportXgboost(const ModelFile& file, const ImportOptions& options) {
  RANKEX_ASSIGN_OR_RETURN(const Ensemble ensemble, xgboost::Read(file.contents.bytes, file.path));
  return Import(ensemble, options);
}

absl::StatusOr<ModelSummary> InspectXgboost(const ModelFile& file, const ImportOptions& options) {
  RANKEX_ASSIGN_OR_RETURN(const Ensemble ensemble, xgboost::Read(file.contents.bytes, file.path));
  return Inspect(ensemble, options);
}

bool IsLightgbm(absl::string_view bytes) { return lightgbm::Recognizes(StartAsText(bytes)); }

absl::StatusOr<Model> ImportLightgbm(const ModelFile& file, const ImportOptions& options) {
  RANKEX_ASSIGN_OR_RETURN(const Ensemble ensemble, lightgbm::Read(file.contents.bytes));
  return Import(ensemble, options);
}

absl::StatusOr<ModelSummary> InspectLightgbm(const ModelFile& file, const ImportOptions& options) {
  RANKEX_ASSIGN_OR_RETURN(const Ensemble ensemble, lightgbm::Read(file.contents.bytes));
  return Inspect(ensemble, options);
}

}  // namespace rankex
