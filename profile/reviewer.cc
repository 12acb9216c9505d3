#include "profile/reviewer.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"

namespace rankex {
namespace {

// Each hint looks through all the names.
constexpr size_t kMostNamed = 20;

// Vespa's keys, or the first parts of keys, that change neither which hits come nor their scores.
constexpr absl::string_view kHarmlessKeys =
    "bolding dispatch explainLevel format hitcountestimate metrics model.encoding "
    "noCache presentation queryProfile ranking.listFeatures ranking.queryCache ranking.softtimeout "
    "streaming summary timeout trace traceLevel";

bool IsHarmless(absl::string_view key) {
  for (const absl::string_view known : absl::StrSplit(kHarmlessKeys, ' ')) {
    if (!absl::StartsWithIgnoreCase(key, known)) continue;
    if (key.size() == known.size() || key[known.size()] == '.') return true;
  }
  return false;
}

// Whether the YQL, or any other value, stands for this key's by @KEY.
bool IsReferredTo(const std::string& key, const Query& query, const QueryTree& tree) {
  const auto embeds = [&](const auto& input) {
    return absl::EndsWith(input.second.text, "@" + key + ")");
  };
  return std::ranges::any_of(query.inputs, embeds) || std::ranges::count(tree.parameters, key) > 0;
}

std::string Hint(absl::string_view name, const absl::flat_hash_set<std::string>& known,
                 size_t named) {
  if (named >= kMostNamed || name.size() <= 2) return "";
  return Suggest(name, std::vector<std::string>(known.begin(), known.end()));
}

void ReviewKeys(const Query& given, const Query& whole, const QueryTree& tree,
                std::vector<Doubt>& doubts) {
  for (const std::string& key : given.other_keys) {
    // A query profile may have made it another key, whose alias it is.
    if (!whole.other_keys.contains(key) || IsHarmless(key)) continue;
    if (doubts.size() > kMostNamed || IsReferredTo(key, whole, tree)) continue;
    const size_t input = key.find(".query(");
    const std::string hint = input != std::string::npos
                                 ? absl::StrCat("; did you mean 'input", key.substr(input), "'?")
                                 : Suggest(key, KnownKeys());
    doubts.push_back({key, absl::StrCat("the key ", Quote(key), " has no effect in rankex", hint)});
  }
}

void ReviewTree(const QueryTree& tree, const Documents& documents, std::vector<Doubt>& doubts) {
  for (const std::string& warning : tree.warnings) doubts.push_back({"", warning});
  std::set<std::string> unsegmented;
  tree.root.ForEach([&](const QueryNode& node) {
    for (const Field* field : node.fields) {
      const TextIndex* index = documents.FindIndex(field->name);
      if (index != nullptr && index->has_chinese()) unsegmented.insert(field->name);
    }
  });
  for (const std::string& field : unsegmented) {
    doubts.push_back(
        {"",
         absl::StrCat("the field ", field,
                      " holds Chinese text, which Vespa segments into words and rankex does not; ",
                      "put blanks between the words, or use `match: gram`")});
  }
}

}  // namespace

Reviewer::Reviewer(const BoundProfile& profile, const std::vector<Input>& inputs)
    : profile_(&profile),
      subject_(profile.name.schema->name.empty() ? "the expression" : profile.name.ToString()) {
  for (const Input& input : inputs) {
    const InputSource& source = profile.sources.at(input.name);
    if (!source.query_input.empty()) inputs_.insert(source.query_input);
    properties_.insert(source.properties.begin(), source.properties.end());
    if (source.doubt) doubters_.push_back(&source);
  }
}

bool Reviewer::Reads(absl::string_view input, const QueryTree& tree) const {
  return inputs_.contains(input) ||
         std::ranges::count(tree.Find(QueryNode::Op::kNeighbors), input, &QueryNode::text) > 0;
}

bool Reviewer::Reads(absl::string_view input, const Query& query) const {
  return Reads(input, profile_->TreeOf(query, "none").value_or(QueryTree()));
}

void Reviewer::ReviewInputs(const Query& given, const QueryTree& tree,
                            std::vector<Doubt>& doubts) const {
  for (const auto& [name, value] : given.inputs) {
    if (Reads(name, tree)) continue;
    // A feature that is supplied with the query goes by its own name.
    const std::string key = absl::StrContains(name, '(') ? name : absl::StrCat("query(", name, ")");
    doubts.push_back(
        {key, absl::StrCat(subject_, " does not read ", key, Hint(name, inputs_, doubts.size()))});
  }
  for (const auto& [name, value] : given.properties) {
    // Hosts set the time for any profile.
    if (properties_.contains(name) || name == "vespa.now") continue;
    if (Reads(absl::StripPrefix(name, "$"), tree)) continue;
    doubts.push_back({"ranking.properties." + name,
                      absl::StrCat(subject_, " takes no rank property ", name, " from a query",
                                   Hint(name, properties_, doubts.size()))});
  }
}

void Reviewer::ReviewSettings(const Query& given, std::vector<Doubt>& doubts) const {
  for (size_t phase = 0; phase < kPhaseCount; ++phase) {
    const PhaseSettings& settings = given.phases[phase];
    if (profile_->scores[phase] != kNoNode || !(settings.rerank_count || settings.drop_limit))
      continue;
    doubts.push_back({std::string(kPhaseNames[phase]),
                      absl::StrCat(subject_, " has no ", kPhaseNames[phase], ", so the query's ",
                                   settings.rerank_count ? "rerankCount" : "rankScoreDropLimit",
                                   " for it has no effect")});
  }
}

std::vector<Doubt> Reviewer::Review(const Query& given, const Query& whole,
                                    const Documents& documents) const {
  std::vector<Doubt> doubts;
  const absl::StatusOr<QueryTree> tree = profile_->TreeOf(whole, documents.stemming());
  if (!tree.ok()) return doubts;  // Ranking says why.
  ReviewKeys(given, whole, *tree, doubts);
  ReviewTree(*tree, documents, doubts);
  ReviewSettings(given, doubts);
  for (const InputSource* source : doubters_) {
    std::string message = source->doubt(whole, *tree, documents);
    if (!message.empty()) doubts.push_back({"", std::move(message)});
  }
  ReviewInputs(given, *tree, doubts);
  return doubts;
}

std::vector<std::string> ToWarnings(const std::vector<Doubt>& doubts) {
  std::vector<std::string> warnings;
  for (size_t i = 0; i < doubts.size(); ++i) {
    if (warnings.size() == kMostNamed) {
      warnings.push_back(absl::StrCat("and ", doubts.size() - i, " more such warnings"));
      break;
    }
    if (std::ranges::count(warnings, doubts[i].message) == 0) warnings.push_back(doubts[i].message);
  }
  return warnings;
}

}  // namespace rankex
