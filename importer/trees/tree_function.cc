#include "importer/trees/tree_function.h"

#include "importer/lightgbm/reader.h"
#include "importer/trees/writer.h"
#include "importer/xgboost/reader.h"
#include "tensor/literal.h"
#include "tensor/status_macros.h"

namespace rankex {

absl::StatusOr<TreeFunction> LoadTreeFunction(TreeLibrary library, const std::string& path,
                                              const TreeFunctionOptions& options) {
  RANKEX_ASSIGN_OR_RETURN(const ModelFile file, OpenModel(path, options.max_bytes));
  const absl::string_view bytes = file.contents.bytes;
  const absl::StatusOr<trees::Ensemble> read =
      library == TreeLibrary::kXgboost ? xgboost::Read(bytes, path) : lightgbm::Read(bytes);
  RANKEX_RETURN_IF_ERROR(At(path, read.status()));
  const trees::Ensemble& ensemble = *read;
  const auto identifier = [](size_t feature) { return absl::StrCat("feature_", feature); };
  TreeFunction result{.warnings = ensemble.warnings};
  const std::vector<bool> used = trees::UsedFeatures(ensemble);
  for (size_t i = 0; i < used.size(); ++i) {
    if (!used[i]) continue;
    const trees::TreeFeature& feature = ensemble.features[i];
    if (!feature.labels && !options.category_codes) {
      return Invalid(path, ": the file does not say reliably which categories the feature ",
                     Quote(feature.name), " was trained on; give the model category codes instead");
    }
    result.inputs.push_back({identifier(i), feature.name, feature.alias});
  }
  const trees::WriterOptions writing = {.read = [&](size_t i) { return Name(identifier(i)); },
                                        .reads_labels = !options.category_codes,
                                        .absent_is_zero = options.absent_is_zero};
  AddMarginFunction(ensemble, writing, "d0", result.module);
  result.margin = Name("margin");
  result.prediction = WritePrediction(ensemble, "d0");
  return result;
}

}  // namespace rankex
