#include "importer/ydf/files.h"

#include <cstring>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/unpack.h"
#include "importer/model_file.h"

namespace rankex::ydf {
namespace {

// "BS", a version of two bytes, and four of which the first says whether the rest is gzip.
constexpr size_t kListHeaderBytes = 8;

// Takes the size of what is unpacked off `room`.
absl::StatusOr<std::vector<absl::string_view>> ReadRecords(const FileBytes& file, size_t& room,
                                                           Files& files) {
  if (!IsRecordList(file.bytes)) return Invalid("it does not start as a list of records does");
  FileBytes rest{file.bytes.substr(kListHeaderBytes), file.owner};
  if (file.bytes[2] > 0 && file.bytes[4] != 0) {
    RANKEX_ASSIGN_OR_RETURN(rest, Unpack(rest, room));
  }
  if (rest.bytes.size() > room) return Invalid("the model is beyond the limit on its size");
  room -= rest.bytes.size();
  files.owners.push_back(rest);
  std::vector<absl::string_view> records;
  for (absl::string_view bytes = rest.bytes; !bytes.empty();) {
    uint32_t size = 0;
    bytes.copy(reinterpret_cast<char*>(&size), sizeof size);
    if (bytes.size() < sizeof size + size) return Invalid("it ends within record ", records.size());
    records.push_back(bytes.substr(sizeof size, size));
    bytes.remove_prefix(sizeof size + size);
  }
  return records;
}

absl::Status CheckKind(const proto::Header& header) {
  if (header.kind() == kBoostedKind || header.kind() == kForestKind) return absl::OkStatus();
  return Invalid("a model of the kind ", Quote(header.kind()),
                 " is not supported, only boosted trees and random forests");
}

}  // namespace

bool IsRecordList(absl::string_view bytes) {
  return bytes.size() >= kListHeaderBytes && absl::StartsWith(bytes, "BS") &&
         (bytes[2] == 0 || bytes[2] == 1) && bytes[3] == 0;
}

absl::Status Decode(absl::string_view bytes, absl::string_view what,
                    google::protobuf::Message& message) {
  if (bytes.size() <= INT_MAX &&
      message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    return absl::OkStatus();
  return Invalid(what, " is damaged");
}

absl::StatusOr<Files> ReadFolder(const std::string& model, const std::string& prefix,
                                 size_t max_bytes) {
  Files files;
  const auto read = [&](const char* name, google::protobuf::Message& message) -> absl::Status {
    RANKEX_ASSIGN_OR_RETURN(const FileBytes file, ReadCompanion(model, prefix + name));
    return Decode(file.bytes, prefix + name, message);
  };
  proto::Bundle& headers = files.headers;
  RANKEX_RETURN_IF_ERROR(read("header.pb", *headers.mutable_header()));
  RANKEX_RETURN_IF_ERROR(CheckKind(headers.header()));
  RANKEX_RETURN_IF_ERROR(read("data_spec.pb", files.data_spec));
  const bool is_boosted = headers.header().kind() == kBoostedKind;
  RANKEX_RETURN_IF_ERROR(
      is_boosted
          ? read("gradient_boosted_trees_header.pb", *headers.mutable_boosted()->mutable_header())
          : read("random_forest_header.pb", *headers.mutable_forest()->mutable_header()));
  const int shards =
      is_boosted ? headers.boosted().header().shards() : headers.forest().header().shards();
  for (int shard = 0; shard < shards; ++shard) {
    const std::string name = absl::StrFormat("%snodes-%05d-of-%05d", prefix, shard, shards);
    RANKEX_ASSIGN_OR_RETURN(const FileBytes file, ReadCompanion(model, name));
    const absl::StatusOr<std::vector<absl::string_view>> nodes =
        ReadRecords(file, max_bytes, files);
    RANKEX_RETURN_IF_ERROR(At(name, nodes.status()));
    files.nodes.insert(files.nodes.end(), nodes->begin(), nodes->end());
  }
  return files;
}

absl::StatusOr<Files> ReadBundle(const FileBytes& file, size_t max_bytes) {
  Files files;
  size_t room = max_bytes;
  RANKEX_ASSIGN_OR_RETURN(const std::vector<absl::string_view> parts,
                          ReadRecords(file, room, files));
  if (parts.empty() || parts[0] != "YDF")
    return Invalid("these are only a model's nodes; give the folder that holds them");
  if (parts.size() != 4) return Invalid("the model has ", parts.size(), " parts, not 4");
  RANKEX_RETURN_IF_ERROR(Decode(parts[1], "the header", files.headers));
  RANKEX_RETURN_IF_ERROR(CheckKind(files.headers.header()));
  RANKEX_RETURN_IF_ERROR(Decode(parts[2], "the data spec", files.data_spec));
  absl::StatusOr<std::vector<absl::string_view>> nodes = ReadRecords({parts[3]}, max_bytes, files);
  RANKEX_RETURN_IF_ERROR(At("the nodes", nodes.status()));
  files.nodes = *std::move(nodes);
  return files;
}

}  // namespace rankex::ydf
