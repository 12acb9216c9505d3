// LightGBM and XGBoost refuse or change some characters in a feature's name, such as the comma of
// closeness(field,embedding). A name spells those as a URL does: closeness(field%2Cembedding).

#ifndef RANKEX_IMPORTER_TREES_FEATURE_NAMES_H_
#define RANKEX_IMPORTER_TREES_FEATURE_NAMES_H_

#include <string>

#include "absl/strings/string_view.h"

namespace rankex::trees {

std::string EscapeFeatureName(absl::string_view feature);
// Any other name stays as it is.
std::string UnescapeFeatureName(absl::string_view name);

}  // namespace rankex::trees

#endif  // RANKEX_IMPORTER_TREES_FEATURE_NAMES_H_
