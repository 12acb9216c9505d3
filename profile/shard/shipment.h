// What of an application goes to the nodes of a search engine. Its folder often also holds
// documents and keys, which stay behind.

#ifndef RANKEX_PROFILE_SHARD_SHIPMENT_H_
#define RANKEX_PROFILE_SHARD_SHIPMENT_H_

#include <map>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "base/file.h"

namespace rankex {

struct Shipment {
  std::map<std::string, FileBytes> files;  // By their paths in the application.
  std::set<std::string> warnings;
};

// The files that compiling every profile opens, and if asked, loading every embedder.
absl::StatusOr<Shipment> PackApplication(const std::string& folder, bool with_embedders);

}  // namespace rankex

#endif  // RANKEX_PROFILE_SHARD_SHIPMENT_H_
