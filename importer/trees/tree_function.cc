#include "importer/trees/tree_function.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "base/memory.h"
#include "base/scalars.h"
#include "base/status.h"
#include "importer/trees/contributions.h"
#include "importer/trees/feature_names.h"
#include "importer/trees/writer.h"
#include "importer/vespa/tree_differences.h"
#include "tensor/nd_array.h"

namespace rankex {

namespace {

// About what a parsed file and its ensemble take.
constexpr size_t kBytesPerFileByte = 4;

struct KeptEnsemble {
  explicit KeptEnsemble(trees::Ensemble given) : ensemble(std::move(given)) {
    for (const trees::Tree& tree : ensemble.trees)
      charge.Add(tree.nodes.capacity() * sizeof(trees::TreeNode));
  }

  trees::Ensemble ensemble;
  MemoryCharge charge;
};

// Such as feature_3_bm25_title. The number keeps it apart from any other.
std::string Identifier(const trees::Ensemble& ensemble, size_t feature) {
  constexpr size_t kLongestName = 48;
  std::string name = absl::StrCat("feature_", feature, "_");
  for (const char c : ensemble.features[feature].name.substr(0, kLongestName)) {
    if (absl::ascii_isalnum(c) || name.back() != '_') name += absl::ascii_isalnum(c) ? c : '_';
  }
  return std::string(absl::StripSuffix(name, "_"));
}

bool HasRoundedLabels(const trees::TreeFeature& feature) {
  return feature.labels &&
         std::ranges::any_of(*feature.labels, [](const trees::CategoryLabel& label) {
           return label.index() == 0 && std::fabs(std::get<double>(label)) >= kMaxExactInteger;
         });
}

// NaN for a label that training never saw.
double CodeOf(double given, const std::vector<trees::CategoryLabel>& labels) {
  const auto found = std::ranges::find_if(labels, [&](const trees::CategoryLabel& label) {
    const auto* text = std::get_if<std::string>(&label);
    return given == (text != nullptr ? HashString(*text) : std::get<double>(label));
  });
  return found == labels.end() ? NAN : static_cast<double>(found - labels.begin());
}

absl::StatusOr<std::vector<double>> InputContributions(const trees::Ensemble& ensemble,
                                                       const TreeFunctionOptions& options,
                                                       absl::Span<const double> inputs) {
  if (!ensemble.formulas.empty())
    return Invalid("the model computes more than splits of single features");
  const std::vector<bool> used = trees::UsedFeatures(ensemble);
  std::vector<double> row(used.size());
  for (size_t i = 0, next = 0; i < used.size(); ++i) {
    if (!used[i]) continue;
    row[i] = inputs[next++];
    if (options.absent_is_zero && std::isnan(row[i])) row[i] = 0;
    const auto& labels = ensemble.features[i].labels;
    if (!options.category_codes && labels && !labels->empty()) row[i] = CodeOf(row[i], *labels);
  }
  RANKEX_ASSIGN_OR_RETURN(const std::vector<double> all, trees::Contributions(ensemble, row));
  std::vector<double> shares;
  for (size_t i = 0; i < all.size(); ++i) {
    if (i == used.size() || used[i]) shares.push_back(all[i]);
  }
  return shares;
}

}  // namespace

Transform CategoryHash(const std::string& input) {
  return {Transform::Kind::kCityHash, input, uint64_t{1} << 32};
}

absl::StatusOr<std::vector<TreeInput>> ListTreeInputs(const trees::Ensemble& ensemble,
                                                      bool category_codes) {
  std::vector<TreeInput> inputs;
  const std::vector<bool> used = trees::UsedFeatures(ensemble);
  for (size_t i = 0; i < used.size(); ++i) {
    if (!used[i]) continue;
    const trees::TreeFeature& feature = ensemble.features[i];
    if (!feature.labels && !category_codes) {
      return Invalid("the file does not say reliably which categories the feature ",
                     Quote(feature.name), " was trained on; give the model category codes instead");
    }
    if (!category_codes && HasRoundedLabels(feature)) {
      return Invalid("the feature ", Quote(feature.name),
                     " has categories beyond 2^53, which would be rounded; train on them as "
                     "strings, or give the model category codes");
    }
    inputs.push_back({Identifier(ensemble, i), feature.name, feature.alias,
                      !category_codes && HasTextLabels(feature),
                      !category_codes && feature.is_hashed, i});
  }
  return inputs;
}

absl::StatusOr<TreeFunction> MakeTreeFunction(const trees::Ensemble& ensemble,
                                              const TreeFunctionOptions& options) {
  TreeFunction result{.warnings = ensemble.warnings};
  RANKEX_ASSIGN_OR_RETURN(result.inputs, ListTreeInputs(ensemble, options.category_codes));
  const trees::WriterOptions writing = {
      .read = [&](size_t i) { return Name(Identifier(ensemble, i)); },
      .reads_text_labels = !options.category_codes,
      .reads_number_labels = !options.category_codes,
      .absent_is_zero = options.absent_is_zero};
  AddMarginFunction(ensemble, writing, "d0", result.module);
  result.margin = Name("margin");
  result.prediction = WritePrediction(ensemble, "d0");
  return result;
}

absl::StatusOr<TreeFunction> LoadTreeFunction(TreeLibrary library, const std::string& path,
                                              const TreeFunctionOptions& options) {
  RANKEX_ASSIGN_OR_RETURN(const ModelFile file, OpenModel(path, options.max_bytes));
  const MemoryCharge structure(kBytesPerFileByte * file.contents.bytes.size());
  absl::StatusOr<trees::Ensemble> ensemble =
      ReadEnsemble(library, file, {.max_bytes = options.max_bytes});
  RANKEX_RETURN_IF_ERROR(At(path, ensemble.status()));
  absl::StatusOr<TreeFunction> function = MakeTreeFunction(*ensemble, options);
  RANKEX_RETURN_IF_ERROR(At(path, function.status()));
  if (library == TreeLibrary::kXgboost) {
    function->vespa_differences = vespa::XgboostDifferences(file, *ensemble);
  } else if (library == TreeLibrary::kLightgbm) {
    function->vespa_differences = vespa::LightgbmDifferences(file, *ensemble);
  } else {
    function->vespa_differences = {"Vespa 8 has no such feature"};
  }
  for (TreeInput& input : function->inputs) {
    const std::string name =
        std::exchange(input.feature, trees::UnescapeFeatureName(input.feature));
    if (name == input.feature) continue;
    function->vespa_differences.push_back(absl::StrCat(
        "Vespa does not read the feature name ", name, "; train on a function that gives it"));
  }
  function->contributions = [options, kept = std::make_shared<const KeptEnsemble>(
                                          *std::move(ensemble))](absl::Span<const double> inputs) {
    return InputContributions(kept->ensemble, options, inputs);
  };
  return function;
}

}  // namespace rankex
