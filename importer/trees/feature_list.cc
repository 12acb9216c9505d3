#include "importer/trees/feature_list.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "base/scalars.h"
#include "base/status.h"
#include "importer/model_file.h"

namespace rankex::trees {
namespace {

// Moves each feature to the column at which `names` has it.
absl::Status OrderFeatures(const std::vector<std::string>& names, Ensemble& ensemble) {
  absl::flat_hash_map<std::string, size_t> columns;
  for (size_t column = 0; column < names.size(); ++column) columns.emplace(names[column], column);
  for (const TreeFeature& feature : ensemble.features) {
    if (!feature.name.empty() && !columns.contains(feature.name)) {
      return Invalid("lacks ", Quote(feature.name), ", which the model reads");
    }
  }
  for (Tree& tree : ensemble.trees) {
    for (TreeNode& node : tree.nodes) {
      if (node.test == Test::kLeaf) continue;
      node.feature = columns[ensemble.features[node.feature].name];
    }
  }
  return absl::OkStatus();
}

std::filesystem::path FeatureListPath(std::filesystem::path model) {
  for (const char* packed : {".gz", ".lz4", ".xz", ".zst"}) {
    if (model.extension() == packed) model.replace_extension();
  }
  return model.replace_extension() += "-features.txt";
}

}  // namespace

absl::StatusOr<std::optional<FeatureList>> FindFeatureList(const std::string& model) {
  FeatureList list{FeatureListPath(model)};
  if (access(list.path.c_str(), F_OK) != 0) return std::nullopt;
  RANKEX_RETURN_IF_ERROR(RequireBeside(model, list.path));
  RANKEX_ASSIGN_OR_RETURN(const std::string text, ReadText(list.path));
  for (absl::string_view line : absl::StrSplit(text, absl::ByAnyChar("\r\n"))) {
    line = absl::StripAsciiWhitespace(line);
    if (!line.empty() && line[0] != '#') list.names.emplace_back(line);
  }
  return list;
}

absl::Status NameFeatures(const std::vector<std::string>& names, Ensemble& ensemble) {
  if (std::ssize(names) > kMaxFeatures) return Invalid("names over ", kMaxFeatures, " features");
  const size_t count = ensemble.features.size();
  if (!ensemble.knows_feature_order) {
    RANKEX_RETURN_IF_ERROR(OrderFeatures(names, ensemble));
  } else if (ensemble.knows_feature_count ? names.size() != count : names.size() < count) {
    return Invalid("names ", names.size(), " features, but the model has ", count);
  }
  ensemble.features.resize(names.size());
  for (size_t column = 0; column < names.size(); ++column) {
    ensemble.features[column].name = names[column];
    ensemble.features[column].alias.clear();
  }
  ensemble.knows_feature_count = ensemble.knows_feature_order = true;
  return absl::OkStatus();
}

absl::Status ApplyFeatureList(const std::string& model, Ensemble& ensemble) {
  RANKEX_ASSIGN_OR_RETURN(const std::optional<FeatureList> list, FindFeatureList(model));
  return list ? At(list->path, NameFeatures(list->names, ensemble)) : absl::OkStatus();
}

TreeFeature NamedFeature(const std::string& name) {
  std::string alias = name;
  std::ranges::replace_if(
      alias, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return {.name = name, .alias = alias == name ? "" : alias};
}

}  // namespace rankex::trees
