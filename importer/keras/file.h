// What model.save() writes: a .keras archive, the same as a folder, or an .h5 file.

#ifndef RANKEX_IMPORTER_KERAS_FILE_H_
#define RANKEX_IMPORTER_KERAS_FILE_H_

#include <functional>
#include <string>

#include "importer/keras/hdf5.h"
#include "importer/model_file.h"

namespace rankex::keras {

struct File {
  std::string config;  // JSON.
  std::string version_text;
  // Of the Keras that wrote it, as {major, minor}. Masks and a few functions differ between them.
  std::pair<int, int> version;
  bool is_h5 = false;
  Hdf5Contents weights;
  // Reads a file under assets/, such as "layers/string_lookup/vocabulary.txt".
  std::function<absl::StatusOr<std::string>(const std::string& name)> read_asset;
};

bool IsZip(absl::string_view bytes);

absl::StatusOr<File> ReadFile(const ModelFile& model, size_t max_bytes);

}  // namespace rankex::keras

#endif  // RANKEX_IMPORTER_KERAS_FILE_H_
