// Puts an imported model into a Vespa application, as a rank profile to inherit:
//
//   schemas/SCHEMA/NAME.profile
//   constants/NAME_W.json
//   constants/SCHEMA.NAME.manifest.json

#ifndef RANKEX_PROFILE_VESPA_INSTALL_H_
#define RANKEX_PROFILE_VESPA_INSTALL_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "importer/write_model.h"

namespace rankex {

struct InstallOptions {
  std::string application;  // Its folder.
  std::string schema;       // May be empty where there is only one.
  std::string name;         // Of the profile, and the start of each name in it.
  // The expression that feeds an input, by the input's name.
  std::map<std::string, std::string> inputs;
};

// Where the model goes, under names that nothing else in the application has. An input of trees
// that is not bound reads the feature or else the attribute of its name, if there is one.
absl::StatusOr<Destination> PlanInstallation(const Model& model, const InstallOptions& options);

// A profile's name for the model at this path.
std::string DefaultProfileName(const std::string& model_path);

}  // namespace rankex

#endif  // RANKEX_PROFILE_VESPA_INSTALL_H_
