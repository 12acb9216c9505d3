#include "importer/xgboost/reader.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/file.h"
#include "base/status.h"
#include "importer/trees/feature_list.h"

namespace rankex::xgboost {
namespace {

using trees::Document;
using trees::Ensemble;

bool IsOldBinary(absl::string_view contents) {
  // Without a mark, it starts with the base score, which is usually the float 0.5.
  return absl::StartsWith(contents, {"\0\0\0\x3f", 4}) || absl::StartsWith(contents, "binf") ||
         absl::StartsWith(contents, "CONFIG-offset:");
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
  if (root["splits"]) {
    return Invalid("this is a search plugin's wrapper of a dump; in a profile, read it with ltr()");
  }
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
  // A search plugin's model may hold all of one of these as its definition.
  return absl::StartsWith(start, "booster[") ||
         (absl::StartsWith(start, "{") && start.find("\"learner\"") < start.find("\"definition\""));
}

absl::StatusOr<Ensemble> Read(absl::string_view bytes, const std::string& path) {
  RANKEX_ASSIGN_OR_RETURN(Ensemble ensemble, Parse(bytes));
  RANKEX_RETURN_IF_ERROR(trees::ApplyFeatureList(path, ensemble));
  return ensemble;
}

}  // namespace rankex::xgboost
