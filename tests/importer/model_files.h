// What the tests of several importers do with a model's file.

#ifndef RANKEX_TESTS_IMPORTER_MODEL_FILES_H_
#define RANKEX_TESTS_IMPORTER_MODEL_FILES_H_

#include <string>

#include "base/file.h"
#include "importer/import.h"

namespace rankex {

inline std::string Contents(const std::string& path) {
  return std::string(ReadBytes(path).value().bytes);
}

// Why the model does not import.
inline std::string Refusal(const std::string& path, const ImportOptions& options = {}) {
  return std::string(ImportModel(path, options).status().message());
}

}  // namespace rankex

#endif  // RANKEX_TESTS_IMPORTER_MODEL_FILES_H_
