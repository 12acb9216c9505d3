// The manifest of a model folder: all of a model but its module, and where to find that.

#ifndef RANKEX_IMPORTER_MANIFEST_H_
#define RANKEX_IMPORTER_MANIFEST_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "importer/model.h"

namespace rankex {

inline constexpr char kManifestFormat[] = "rankex-model";
inline constexpr int kManifestVersion = 2;

// Of the profile's and the constants' files as they were written, by name. Version 1 lists no
// files, and its constants are all .tbf: they are given here with empty digests.
using Digests = std::map<std::string, std::string>;

struct Manifest {
  Model model;  // With an empty module.
  std::string profile;
  std::vector<std::string> constants;
  Digests digests;
};

std::string PrintManifest(const Model& model, const std::string& profile, const Digests& digests);
// The names of the profile, the constants and the files are checked to be safe in paths.
absl::StatusOr<Manifest> ParseManifest(absl::string_view text);

}  // namespace rankex

#endif  // RANKEX_IMPORTER_MANIFEST_H_
