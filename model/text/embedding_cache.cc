#include "model/text/embedding_cache.h"

#include <fcntl.h>
#include <unistd.h>
#include <xxhash.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "eval/program.h"
#include "tensor/forms/binary.h"

namespace rankex {
namespace {

// A record is this mark, the digest and the size of its body, and the body: the digest of a key,
// and a tensor in the binary form. A reader finds the next mark after a record that was cut short.
// Change the version in the mark along with the format, or with what an embedder computes.
constexpr absl::string_view kMark = "rankex embedding 1\n";
constexpr size_t kDigestBytes = sizeof(XXH128_canonical_t);

std::string Digest(absl::string_view bytes) {
  XXH128_canonical_t digest;
  XXH128_canonicalFromHash(&digest, XXH3_128bits(bytes.data(), bytes.size()));
  return {digest.digest, digest.digest + kDigestBytes};
}

// Of the record after a mark; empty if it is damaged.
absl::string_view BodyOf(absl::string_view rest) {
  uint64_t size = 0;
  if (rest.size() < kDigestBytes + sizeof size) return {};
  std::memcpy(&size, rest.data() + kDigestBytes, sizeof size);
  const absl::string_view body = rest.substr(kDigestBytes + sizeof size, size);
  return body.size() > kDigestBytes && Digest(body) == rest.substr(0, kDigestBytes) ? body : "";
}

// Values in two generations, of which the older is forgotten whenever the newer is full.
class RecentValues {
 public:
  std::optional<std::string> Find(const std::string& key) {
    const std::lock_guard lock(mutex_);
    if (const auto found = newer_.find(key); found != newer_.end()) return found->second;
    const auto old = older_.extract(key);
    if (!old) return std::nullopt;
    Insert(key, old.mapped());
    return old.mapped();
  }

  void Add(const std::string& key, const std::string& value) {
    const std::lock_guard lock(mutex_);
    Insert(key, value);
  }

  std::atomic<size_t> capacity = 0;

 private:
  void Insert(const std::string& key, const std::string& value) {
    if (newer_bytes_ > capacity / 2) {
      older_ = std::exchange(newer_, {});
      newer_bytes_ = 0;
    }
    newer_bytes_ += key.size() + value.size() + 2 * sizeof(std::string);
    newer_[key] = value;
  }

  std::mutex mutex_;
  absl::flat_hash_map<std::string, std::string> newer_;
  absl::flat_hash_map<std::string, std::string> older_;
  size_t newer_bytes_ = 0;
};

RecentValues& Recent() {
  static auto* const recent = new RecentValues;
  return *recent;
}

}  // namespace

void EmbeddingCache::KeepInMemory(size_t bytes) { Recent().capacity = bytes; }

bool EmbeddingCache::keeps_in_memory() { return Recent().capacity > 0; }

std::string CacheFolder() {
  // NOLINTBEGIN(concurrency-mt-unsafe): nothing here changes the environment.
  if (const char* own = std::getenv("RANKEX_CACHE")) return own;
  const absl::string_view shared = absl::NullSafeStringView(std::getenv("XDG_CACHE_HOME"));
  const absl::string_view home = absl::NullSafeStringView(std::getenv("HOME"));
  // NOLINTEND(concurrency-mt-unsafe)
  if (!shared.empty()) return absl::StrCat(shared, "/rankex");
  return home.empty() ? "" : absl::StrCat(home, "/.cache/rankex");
}

EmbeddingCache::~EmbeddingCache() {
  if (descriptor_ >= 0) close(descriptor_);
}

void EmbeddingCache::Open() {
  // The last bits of a result depend on the instruction set.
  std::string model = absl::StrCat(kMark, InstructionSets()[0]);
  for (const std::string& path : model_files_) {
    const absl::StatusOr<FileBytes> file = ReadBytes(path);
    if (!file.ok()) return;
    model += Digest(file->bytes);
  }
  model_ = Digest(model);
  if (folder_.empty()) return;
  const std::string path = folder_ + "/embeddings/" + absl::BytesToHexString(model_);
  if (!keeps_in_memory()) {
    std::error_code ignored;
    std::filesystem::create_directories(folder_ + "/embeddings", ignored);
    // Embeddings give away much of their texts, so they are for the owner alone.
    descriptor_ = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
  }
  stored_ = ReadBytes(path).value_or(FileBytes());
  absl::string_view rest = stored_.bytes;
  for (size_t mark = 0; (mark = rest.find(kMark)) != absl::string_view::npos;) {
    rest.remove_prefix(mark + kMark.size());
    const absl::string_view body = BodyOf(rest);
    if (body.empty()) continue;
    values_[body.substr(0, kDigestBytes)] = body.substr(kDigestBytes);
    rest.remove_prefix(body.end() - rest.begin());
  }
}

std::optional<Tensor> EmbeddingCache::Find(absl::string_view key) {
  std::call_once(opened_, [this] { Open(); });
  const std::string digest = Digest(key);
  const auto found = values_.find(digest);
  const std::optional<std::string> bytes =
      found != values_.end() ? std::string(found->second) : Recent().Find(model_ + digest);
  if (!bytes) return std::nullopt;
  absl::StatusOr<Tensor> value = DecodeBinary(*bytes);
  return value.ok() ? std::optional(*std::move(value)) : std::nullopt;
}

void EmbeddingCache::Add(absl::string_view key, const Tensor& value) const {
  if (model_.empty()) return;
  if (keeps_in_memory()) return Recent().Add(model_ + Digest(key), EncodeBinary(value));
  if (descriptor_ < 0) return;
  const std::string body = Digest(key) + EncodeBinary(value);
  const uint64_t size = body.size();
  const std::string record =
      absl::StrCat(kMark, Digest(body),
                   absl::string_view(reinterpret_cast<const char*>(&size), sizeof size), body);
  // In one call, so that the records of several writers do not mingle.
  std::ignore = write(descriptor_, record.data(), record.size());
}

}  // namespace rankex
