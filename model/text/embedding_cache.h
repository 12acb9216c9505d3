// Tensors that a model has made, kept on disk from one run to the next.

#ifndef RANKEX_MODEL_TEXT_EMBEDDING_CACHE_H_
#define RANKEX_MODEL_TEXT_EMBEDDING_CACHE_H_

#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "base/file.h"
#include "tensor/tensor.h"

namespace rankex {

// $RANKEX_CACHE, or else rankex in the user's cache folder. Empty if there is to be no cache.
std::string CacheFolder();

// One file for each model, which only grows. Threads and processes may share it. A cache that
// cannot be read or written, in whole or in part, only costs time.
class EmbeddingCache {
 public:
  // The model is known by the contents of its files, which are read on first use.
  EmbeddingCache(std::string folder, std::set<std::string> model_files)
      : folder_(std::move(folder)), model_files_(std::move(model_files)) {}
  EmbeddingCache(const EmbeddingCache&) = delete;
  ~EmbeddingCache();

  // From now on no cache writes to disk. They share this much memory instead, for the tensors that
  // were last used.
  static void KeepInMemory(size_t bytes);
  static bool keeps_in_memory();

  // Among those that were on disk on first use, and those in memory.
  std::optional<Tensor> Find(absl::string_view key);
  // After a Find().
  void Add(absl::string_view key, const Tensor& value) const;

 private:
  void Open();

  std::string folder_;
  std::set<std::string> model_files_;
  std::once_flag opened_;
  std::string model_;  // A digest.
  int descriptor_ = -1;
  FileBytes stored_;
  absl::flat_hash_map<absl::string_view, absl::string_view> values_;  // By the digest of the key.
};

}  // namespace rankex

#endif  // RANKEX_MODEL_TEXT_EMBEDDING_CACHE_H_
