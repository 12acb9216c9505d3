#ifndef RANKEX_TESTS_IMPORTER_WRITE_FOLDER_H_
#define RANKEX_TESTS_IMPORTER_WRITE_FOLDER_H_

#include <string>

#include "importer/write_model.h"

namespace rankex {

inline absl::Status WriteModelFolder(const Model& model, const std::string& folder) {
  const absl::StatusOr<Destination> destination = FolderOfItsOwn(folder);
  return destination.ok() ? WriteModel(model, *destination).status() : destination.status();
}

}  // namespace rankex

#endif  // RANKEX_TESTS_IMPORTER_WRITE_FOLDER_H_
