#include "profile/shard/shipment.h"

#include <filesystem>

#include "base/opened_files.h"
#include "base/status.h"
#include "profile/compiled_profile.h"
#include "profile/embedders.h"
#include "profile/shard/feature_sets.h"

namespace rankex {
namespace {

using Paths = std::set<std::string>;

// None, not even services.xml, unless some embedder works.
Paths ListEmbedderFiles(const Application& application, std::set<std::string>& warnings) {
  const OpenedFiles opened;
  bool has_any = false;
  for (const absl::Status& outcome : TryEmbedders(application)) {
    has_any |= outcome.ok();
    if (!outcome.ok())
      warnings.insert(absl::StrCat("embed would fail on the nodes: ", outcome.message()));
  }
  return has_any ? opened.paths() : Paths();
}

absl::StatusOr<Paths> ListFiles(const ApplicationFiles& files, bool with_embedders,
                                std::set<std::string>& warnings) {
  // This looks into every model, used or not.
  RANKEX_ASSIGN_OR_RETURN(const FeatureSets sets, FeatureSets::Read(files));
  const OpenedFiles opened;
  RANKEX_ASSIGN_OR_RETURN(const auto application, Application::Load(files));
  for (const ProfileName& name : application->Profiles()) {
    ProfileOptions options;
    RANKEX_ASSIGN_OR_RETURN(options.supplied, sets.Unclaimed(name));
    RANKEX_ASSIGN_OR_RETURN(const auto profile,
                            CompiledProfile::Compile(application, name, options));
    warnings.insert(profile->bound().warnings.begin(), profile->bound().warnings.end());
  }
  Paths paths = opened.paths();
  if (with_embedders) paths.merge(ListEmbedderFiles(*application, warnings));
  return paths;
}

}  // namespace

absl::StatusOr<Shipment> PackApplication(const std::string& folder, bool with_embedders) {
  RANKEX_ASSIGN_OR_RETURN(const ApplicationFiles files, ApplicationFiles::InFolder(folder));
  Shipment shipment;
  RANKEX_ASSIGN_OR_RETURN(const Paths paths, ListFiles(files, with_embedders, shipment.warnings));
  const auto normal = [](const std::string& path) {
    return std::filesystem::absolute(path).lexically_normal();
  };
  for (const std::string& path : paths) {
    const std::string within = normal(path).lexically_relative(normal(files.root()));
    RANKEX_ASSIGN_OR_RETURN(shipment.files[within], files.Read(within));
  }
  return shipment;
}

}  // namespace rankex
