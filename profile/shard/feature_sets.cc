#include "profile/shard/feature_sets.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/file.h"
#include "base/json.h"
#include "base/status.h"
#include "search/schema/rank_profile.h"

namespace rankex {
namespace {

constexpr absl::string_view kKey = "feature_set";

std::string FunctionName(absl::string_view feature) {
  std::string name(feature);
  std::ranges::replace_if(
      name, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return name.empty() || absl::ascii_isdigit(name[0]) ? "_" + name : name;
}

// The model may be wrapped as a search hit, and in one "model" or several.
std::optional<JsonValue> FindFeatures(JsonValue root) {
  std::optional<JsonValue> features;
  for (std::optional model = root.Find("_source").value_or(root); model;
       model = model->Find("model")) {
    if (const std::optional<JsonValue> set = model->Find(kKey)) features = set->Find("features");
  }
  return features;
}

absl::Status AddFeature(JsonValue entry, TemplateFeatures& features) {
  const std::optional<JsonValue> name = entry.Find("name");
  if (!name || !entry.Find("template")) return absl::OkStatus();
  TemplateFeature feature = {entry.ToJson()};
  const std::optional<JsonValue> parameters = entry.Find("params");
  for (size_t i = 0; parameters && parameters->Element(i); ++i)
    feature.parameters.push_back(parameters->Element(i)->ToText());
  const std::string function = FunctionName(name->ToText());
  if (features.emplace(function, std::move(feature)).second) return absl::OkStatus();
  return Invalid("two features of the feature set would be called ", function, "; rename one");
}

}  // namespace

absl::StatusOr<FeatureSets> FeatureSets::Read(const ApplicationFiles& files) {
  FeatureSets sets;
  if (!files.Contains("models")) return sets;
  RANKEX_ASSIGN_OR_RETURN(const std::vector<std::string> paths, files.List("models", ".json"));
  for (const std::string& path : paths) {
    RANKEX_ASSIGN_OR_RETURN(const FileBytes file, files.Read(path));
    const bool is_utf16 = absl::StrContains(file.bytes.substr(0, 4), '\0');
    if (!is_utf16 && !absl::StrContains(file.bytes, kKey)) continue;
    // What is wrong with a file is for the importer to say, if the profile uses it.
    const std::string text = DecodeText(file.bytes).value_or("");
    JsonParser parser;
    const std::optional<JsonValue> root = parser.TryParse(text);
    const std::optional<JsonValue> features = root ? FindFeatures(*root) : std::nullopt;
    if (!features || !features->is_array()) continue;
    RANKEX_RETURN_IF_ERROR(At(path, features->ForEachElement([&](JsonValue entry) {
      return AddFeature(entry, sets.by_path_[path]);
    })));
  }
  return sets;
}

absl::StatusOr<std::vector<SuppliedFeature>> FeatureSets::Unclaimed(const ProfileName& name) const {
  std::vector<SuppliedFeature> supplied;
  if (by_path_.empty()) return supplied;
  RANKEX_ASSIGN_OR_RETURN(const RankProfile profile,
                          RankProfile::Resolve(*name.schema, name.profile));
  for (const auto& [path, features] : by_path_) {
    for (const auto& [function, feature] : features) {
      if (profile.Find("function", function) == nullptr)
        supplied.push_back({function, TensorType()});
    }
  }
  return supplied;
}

absl::StatusOr<TemplateFeatures> FeatureSets::UsedBy(const BoundProfile& profile) const {
  TemplateFeatures used;
  for (const ModelUse& model : profile.models) {
    const auto set = by_path_.find(std::filesystem::path(model.path).lexically_normal());
    if (set == by_path_.end()) continue;
    for (const auto& [name, feature] : set->second) {
      if (!profile.sources.contains(name)) continue;
      if (used.emplace(name, feature).first->second.json == feature.json) continue;
      return Invalid(model.path, ": another model of the profile defines the feature ", name,
                     " differently; give each model a profile of its own");
    }
  }
  return used;
}

}  // namespace rankex
