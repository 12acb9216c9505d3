// A model's files as messages, whether they are a folder or what `serialize()` makes one file of.

#ifndef RANKEX_IMPORTER_YDF_FILES_H_
#define RANKEX_IMPORTER_YDF_FILES_H_

#include <string>
#include <vector>

#include "base/file.h"
#include "importer/ydf/ydf.pb.h"

namespace rankex::ydf {

inline constexpr absl::string_view kBoostedKind = "GRADIENT_BOOSTED_TREES";
inline constexpr absl::string_view kForestKind = "RANDOM_FOREST";

struct Files {
  proto::Bundle headers;
  proto::DataSpec data_spec;
  // The encoded nodes of one tree after another, each before its false side and then its true side.
  std::vector<absl::string_view> nodes;
  std::vector<FileBytes> owners;
};

// Whether it starts like the list of records that nodes and bundles are stored in.
bool IsRecordList(absl::string_view bytes);

absl::StatusOr<Files> ReadFolder(const std::string& model, const std::string& prefix,
                                 size_t max_bytes);
absl::StatusOr<Files> ReadBundle(const FileBytes& file, size_t max_bytes);

// Fails with a message about `what`.
absl::Status Decode(absl::string_view bytes, absl::string_view what,
                    google::protobuf::Message& message);

}  // namespace rankex::ydf

#endif  // RANKEX_IMPORTER_YDF_FILES_H_
