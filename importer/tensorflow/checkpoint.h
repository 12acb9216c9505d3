// TensorFlow's checkpoints: PREFIX.index, a LevelDB table that says where each tensor is, and the
// shards PREFIX.data-00000-of-00001 that hold them.

#ifndef RANKEX_IMPORTER_TENSORFLOW_CHECKPOINT_H_
#define RANKEX_IMPORTER_TENSORFLOW_CHECKPOINT_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "base/limits.h"
#include "tensor/nd_array.h"

namespace rankex::tensorflow {

class Checkpoint {
 public:
  // Reads the index. Besides the prefix, `path` may name any file of the checkpoint, or a folder
  // whose file `checkpoint` names the latest one. Unless the user named it, `model` is the file
  // beside which it must lie.
  static absl::StatusOr<Checkpoint> Open(const std::string& path, const Limits& limits,
                                         const std::string& model = "");

  std::vector<std::string> Keys() const;

  // Reads one tensor and verifies its checksum. `part` is empty for all of it, or else as in
  // RestoreV2: "23 4 8,8:-" is the whole shape, then a start and a length for each axis.
  absl::StatusOr<NdArray> Read(const std::string& key, absl::string_view part = "") const;

 private:
  // The tensor whose bytes the entry with this key points to. `name` is for messages.
  absl::StatusOr<NdArray> ReadWhole(const std::string& key, const std::string& name) const;

  absl::Status CheckPlace(const std::string& file) const;

  std::string prefix_;
  std::string model_;
  Limits limits_;
  int shards_ = 1;
  absl::flat_hash_map<std::string, std::string> entries_;
};

}  // namespace rankex::tensorflow

#endif  // RANKEX_IMPORTER_TENSORFLOW_CHECKPOINT_H_
