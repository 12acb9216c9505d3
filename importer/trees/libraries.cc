#include "importer/trees/libraries.h"

#include "base/status.h"
#include "importer/catboost/reader.h"
#include "importer/lightgbm/reader.h"
#include "importer/ltr/reader.h"
#include "importer/xgboost/reader.h"
#include "importer/ydf/reader.h"

namespace rankex {

bool IsOfLibrary(TreeLibrary library, absl::string_view bytes) {
  constexpr bool (*kRecognizers[])(absl::string_view) = {xgboost::Recognizes, lightgbm::Recognizes,
                                                         catboost::Recognizes, ydf::Recognizes,
                                                         ltr::Recognizes};
  return kRecognizers[static_cast<size_t>(library)](StartAsText(bytes));
}

absl::StatusOr<trees::Ensemble> ReadEnsemble(TreeLibrary library, const ModelFile& file,
                                             const ImportOptions& options) {
  switch (library) {
    case TreeLibrary::kXgboost:
      return xgboost::Read(file.contents.bytes, file.path);
    case TreeLibrary::kLightgbm:
      return lightgbm::Read(file.contents.bytes);
    case TreeLibrary::kCatboost:
      return catboost::Read(file, options.limits);
    case TreeLibrary::kYdf:
      return ydf::Read(file, options);
    case TreeLibrary::kLtr:
      break;
  }
  return ltr::Read(file, options.signature);
}

}  // namespace rankex
