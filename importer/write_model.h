// An imported model as files that a person can read and Vespa can deploy:
//
//   NAME.profile        a rank profile with the model's functions
//   constants/W.json    each constant
//   manifest.json       the ports and checks, which the language cannot say, and each file's digest

#ifndef RANKEX_IMPORTER_WRITE_MODEL_H_
#define RANKEX_IMPORTER_WRITE_MODEL_H_

#include <string>

#include "absl/status/statusor.h"
#include "importer/model.h"
#include "importer/profile_text.h"
#include "importer/vespa/adapt.h"

namespace rankex {

struct Destination {
  // Where the profile's or a constant's file lies within the root.
  std::string PathOf(const std::string& file) const;

  std::string root;
  std::string profile;         // Its name.
  std::string profile_folder;  // Within the root, like the next.
  std::string manifest = "manifest.json";
  vespa::Naming naming;
  InputBindings bindings;
};

// Writes all of it or nothing, and returns the model under the names that it was written with. It
// replaces only what an earlier import wrote and nobody has changed since.
absl::StatusOr<Model> WriteModel(const Model& model, const Destination& destination);

// The folder must be new or empty, or hold an earlier import. The profile gets its name.
absl::StatusOr<Destination> FolderOfItsOwn(const std::string& folder);

// A file's or a folder's name as that of a profile.
std::string ToProfileName(std::string name);

}  // namespace rankex

#endif  // RANKEX_IMPORTER_WRITE_MODEL_H_
