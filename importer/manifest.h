// The manifest of a model folder: all of a model but its module, and where to find that.

#ifndef RANKEX_IMPORTER_MANIFEST_H_
#define RANKEX_IMPORTER_MANIFEST_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "importer/model.h"

namespace rankex {

inline constexpr char kManifestFormat[] = "rankex-model";
inline constexpr int kManifestVersion = 1;

struct Manifest {
  Model model;  // With an empty module.
  std::string profile;
  std::vector<std::string> constants;
};

std::string PrintManifest(const Model& model, const std::string& profile);
// The profile's and the constants' names are checked to be identifiers, so they are safe in paths.
absl::StatusOr<Manifest> ParseManifest(absl::string_view text);

}  // namespace rankex

#endif  // RANKEX_IMPORTER_MANIFEST_H_
