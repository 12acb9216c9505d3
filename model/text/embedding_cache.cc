#include "model/text/embedding_cache.h"

#include <fcntl.h>
#include <unistd.h>
#include <xxhash.h>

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

}  // namespace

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
  std::error_code ignored;
  std::filesystem::create_directories(folder_ + "/embeddings", ignored);
  const std::string path = folder_ + "/embeddings/" + absl::BytesToHexString(Digest(model));
  // Embeddings give away much of their texts, so they are for the owner alone.
  descriptor_ = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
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
  const auto found = values_.find(Digest(key));
  if (found == values_.end()) return std::nullopt;
  absl::StatusOr<Tensor> value = DecodeBinary(found->second);
  return value.ok() ? std::optional(*std::move(value)) : std::nullopt;
}

void EmbeddingCache::Add(absl::string_view key, const Tensor& value) const {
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
