#include "importer/xgboost/reader.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/scalars.h"
#include "base/status.h"
#include "importer/model_file.h"

namespace rankex::xgboost {
namespace {

using trees::Document;
using trees::Ensemble;

bool IsOldBinary(absl::string_view contents) {
  // Without a mark, it starts with the base score, which is usually the float 0.5.
  return absl::StartsWith(contents, {"\0\0\0\x3f", 4}) || absl::StartsWith(contents, "binf") ||
         absl::StartsWith(contents, "CONFIG-offset:");
}

// Moves each feature to the column at which `names` has it.
absl::Status OrderFeatures(const std::vector<std::string>& names, Ensemble& ensemble) {
  absl::flat_hash_map<std::string, size_t> columns;
  for (size_t column = 0; column < names.size(); ++column) columns.emplace(names[column], column);
  for (const trees::TreeFeature& feature : ensemble.features) {
    if (!columns.contains(feature.name)) {
      return Invalid("lacks ", Quote(feature.name), ", which the model reads");
    }
  }
  for (trees::Tree& tree : ensemble.trees) {
    for (trees::TreeNode& node : tree.nodes) {
      if (node.test == trees::Test::kLeaf) continue;
      node.feature = columns[ensemble.features[node.feature].name];
    }
  }
  return absl::OkStatus();
}

absl::Status NameFeatures(absl::string_view text, Ensemble& ensemble) {
  std::vector<std::string> names;
  for (absl::string_view line : absl::StrSplit(text, absl::ByAnyChar("\r\n"))) {
    line = absl::StripAsciiWhitespace(line);
    if (!line.empty() && line[0] != '#') names.emplace_back(line);
  }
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

std::filesystem::path FeatureListPath(std::filesystem::path model) {
  if (model.extension() == ".gz" || model.extension() == ".lz4") model.replace_extension();
  return model.replace_extension() += "-features.txt";
}

absl::StatusOr<Document> ParseDocument(absl::string_view bytes) {
  if (Document::IsUbjson(bytes)) return Document::ParseUbjson(bytes);
  RANKEX_ASSIGN_OR_RETURN(const std::string text, DecodeText(bytes));
  return Document::ParseJson(text);
}

absl::StatusOr<Ensemble> Parse(absl::string_view contents) {
  if (IsOldBinary(contents) || absl::StartsWith(contents, "booster[")) {
    return Invalid("XGBoost's ", IsOldBinary(contents) ? "old binary format" : "text dump",
                   " is not read; save the model with save_model(\"model.json\")");
  }
  RANKEX_ASSIGN_OR_RETURN(const Document document, ParseDocument(contents));
  const trees::Value root = document.root();
  if (!root.is_array() && !root["learner"]) {
    return Invalid("not an XGBoost model: it is neither a list of trees nor has a \"learner\"");
  }
  RANKEX_ASSIGN_OR_RETURN(Ensemble ensemble,
                          root.is_array() ? ReadDump(root) : ReadSavedModel(root));
  ensemble.format = absl::StrCat("XGBoost ", root.is_array() ? "dump" : "model",
                                 Document::IsUbjson(contents) ? " (UBJSON)" : " (JSON)");
  ensemble.is_float = true;
  ensemble.code_rule = trees::CodeRule::kFloorOfFloat;
  return ensemble;
}

}  // namespace

trees::TreeFeature NumberedFeature(size_t column) {
  return {.name = absl::StrCat("f", column), .alias = absl::StrCat("xgboost_input_", column)};
}

bool Recognizes(absl::string_view start) {
  if (Document::IsUbjson(start) || IsOldBinary(start)) return true;
  start = absl::StripLeadingAsciiWhitespace(start);
  if (absl::StartsWith(start, "[")) return absl::StrContains(start, "\"nodeid");
  return absl::StartsWith(start, "booster[") ||
         (absl::StartsWith(start, "{") && absl::StrContains(start, "\"learner\""));
}

absl::StatusOr<Ensemble> Read(absl::string_view bytes, const std::string& path) {
  RANKEX_ASSIGN_OR_RETURN(Ensemble ensemble, Parse(bytes));
  if (const std::string list = FeatureListPath(path); access(list.c_str(), F_OK) == 0) {
    RANKEX_RETURN_IF_ERROR(RequireBeside(path, list));
    RANKEX_ASSIGN_OR_RETURN(const std::string names, ReadText(list));
    RANKEX_RETURN_IF_ERROR(At(list, NameFeatures(names, ensemble)));
  }
  return ensemble;
}

}  // namespace rankex::xgboost
