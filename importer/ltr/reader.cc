#include "importer/ltr/reader.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/status.h"
#include "importer/ltr/ranker.h"
#include "importer/trees/feature_list.h"

namespace rankex::ltr {
namespace {

// An object of numbers only, which is all that the plugin's linear model is.
bool IsWeights(absl::string_view text) {
  const absl::StatusOr<trees::Document> json = trees::Document::ParseJson(text);
  if (!json.ok() || !json->root().is_object()) return false;
  const std::vector<trees::Value> members = *json->root().Items();
  for (const trees::Value& member : members) {
    if (member.is_text() || !member.Number().ok()) return false;
  }
  return !members.empty();
}

}  // namespace

bool Recognizes(absl::string_view start) {
  start = absl::StripLeadingAsciiWhitespace(start);
  if (!absl::StartsWith(start, "{") && !absl::StartsWith(start, "[")) return IsRanklib(start);
  for (const char* mark : {"solr.ltr.", "\"definition\"", "\"feature_set\"", "\"splits\""}) {
    if (absl::StrContains(start, mark)) return true;
  }
  return IsWeights(start);
}

absl::StatusOr<trees::Ensemble> Read(const ModelFile& file, const std::string& name) {
  RANKEX_ASSIGN_OR_RETURN(const std::string text, DecodeText(file.contents.bytes));
  if (absl::StartsWith(absl::StripLeadingAsciiWhitespace(text), "#")) {
    RANKEX_ASSIGN_OR_RETURN(Ranker ranker, ReadRanklib(text));
    RANKEX_RETURN_IF_ERROR(trees::ApplyFeatureList(file.path, ranker.ensemble));
    return Normalize(std::move(ranker), {});
  }
  RANKEX_ASSIGN_OR_RETURN(const trees::Document json, trees::Document::ParseJson(text));
  const trees::Value root = json.root();
  const bool is_solr = root["class"].is_text() || root["params"].is_object() ||
                       root["models"].is_array() || root["managedList"].is_array() ||
                       (root.is_array() && absl::StrContains(text, "solr.ltr."));
  return is_solr ? ReadSolr(root, name) : ReadPluginModel(root, file.path);
}

}  // namespace rankex::ltr
