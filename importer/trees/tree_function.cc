#include "importer/trees/tree_function.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"
#include "importer/lightgbm/reader.h"
#include "importer/trees/contributions.h"
#include "importer/trees/feature_names.h"
#include "importer/trees/writer.h"
#include "importer/vespa/tree_differences.h"
#include "importer/xgboost/reader.h"
#include "tensor/nd_array.h"

namespace rankex {

namespace {

// Such as feature_3_bm25_title. The number keeps it apart from any other.
std::string Identifier(const trees::Ensemble& ensemble, size_t feature) {
  constexpr size_t kLongestName = 48;
  std::string name = absl::StrCat("feature_", feature, "_");
  for (const char c : ensemble.features[feature].name.substr(0, kLongestName)) {
    if (absl::ascii_isalnum(c) || name.back() != '_') name += absl::ascii_isalnum(c) ? c : '_';
  }
  return std::string(absl::StripSuffix(name, "_"));
}

bool HasTextLabels(const trees::TreeFeature& feature) {
  const auto is_text = [](const trees::CategoryLabel& label) { return label.index() == 1; };
  return feature.labels && std::ranges::any_of(*feature.labels, is_text);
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

absl::StatusOr<TreeFunction> MakeTreeFunction(const trees::Ensemble& ensemble,
                                              const TreeFunctionOptions& options) {
  const auto identifier = [&](size_t feature) { return Identifier(ensemble, feature); };
  TreeFunction result{.warnings = ensemble.warnings};
  const std::vector<bool> used = trees::UsedFeatures(ensemble);
  for (size_t i = 0; i < used.size(); ++i) {
    if (!used[i]) continue;
    const trees::TreeFeature& feature = ensemble.features[i];
    if (!feature.labels && !options.category_codes) {
      return Invalid("the file does not say reliably which categories the feature ",
                     Quote(feature.name), " was trained on; give the model category codes instead");
    }
    if (!options.category_codes && HasRoundedLabels(feature)) {
      return Invalid("the feature ", Quote(feature.name),
                     " has categories beyond 2^53, which would be rounded; train on them as "
                     "strings, or give the model category codes");
    }
    result.inputs.push_back({identifier(i), feature.name, feature.alias,
                             !options.category_codes && HasTextLabels(feature)});
  }
  const trees::WriterOptions writing = {.read = [&](size_t i) { return Name(identifier(i)); },
                                        .reads_labels = !options.category_codes,
                                        .absent_is_zero = options.absent_is_zero};
  AddMarginFunction(ensemble, writing, "d0", result.module);
  result.margin = Name("margin");
  result.prediction = WritePrediction(ensemble, "d0");
  return result;
}

absl::StatusOr<TreeFunction> LoadTreeFunction(TreeLibrary library, const std::string& path,
                                              const TreeFunctionOptions& options) {
  RANKEX_ASSIGN_OR_RETURN(const ModelFile file, OpenModel(path, options.max_bytes));
  const absl::string_view bytes = file.contents.bytes;
  absl::StatusOr<trees::Ensemble> ensemble =
      library == TreeLibrary::kXgboost ? xgboost::Read(bytes, path) : lightgbm::Read(bytes);
  RANKEX_RETURN_IF_ERROR(At(path, ensemble.status()));
  absl::StatusOr<TreeFunction> function = MakeTreeFunction(*ensemble, options);
  RANKEX_RETURN_IF_ERROR(At(path, function.status()));
  function->vespa_differences = library == TreeLibrary::kXgboost
                                    ? vespa::XgboostDifferences(file, *ensemble)
                                    : vespa::LightgbmDifferences(file, *ensemble);
  for (TreeInput& input : function->inputs) {
    const std::string name =
        std::exchange(input.feature, trees::UnescapeFeatureName(input.feature));
    if (name == input.feature) continue;
    function->vespa_differences.push_back(absl::StrCat(
        "Vespa does not read the feature name ", name, "; train on a function that gives it"));
  }
  function->contributions =
      [options, kept = std::make_shared<const trees::Ensemble>(*std::move(ensemble))](
          absl::Span<const double> inputs) { return InputContributions(*kept, options, inputs); };
  return function;
}

}  // namespace rankex
