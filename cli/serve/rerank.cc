// The protocols of text-embeddings-inference and of Cohere, over a cross-encoder or a profile.

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/text.h"
#include "cli/serve/endpoints.h"
#include "cli/serve/search.h"
#include "cli/workload.h"
#include "tensor/forms/json.h"

namespace rankex::cli::serve {
namespace {

struct Candidate {
  std::optional<std::string> text;  // If it is a string, or has one under "text".
  std::string object;               // As JSON, if it is one.
};

struct Placed {
  size_t index = 0;
  double score = 0;
  Json::Members features;
};

// What both protocols ask for. Each takes its own keys, and then calls Run().
class Reranking {
 public:
  // `list` is the key of the candidates.
  Reranking(const Request& request, Service& service, const char* list)
      : keys(KeysOf(request, service.settings())),
        request_(request),
        service_(service),
        settings_(service.settings()),
        snapshot_(service.Current()),
        list_(list) {
    ReadCandidates(Take(keys, list).value_or("null"));
  }

  const Snapshot& snapshot() const { return *snapshot_; }
  bool has_model() const { return snapshot_->version().model.has_value(); }

  bool TakeFlag(const char* name, bool otherwise) {
    const std::optional<std::string> value = Take(keys, name);
    return value ? ToFlag(name, *value) : otherwise;
  }

  size_t TakeCount(const char* name, size_t otherwise) {
    const std::optional<std::string> value = Take(keys, name);
    if (value == "0") throw Refusal(400, name, " must be at least 1");
    return value ? ToCount(name, *value) : otherwise;
  }

  // The best first.
  std::vector<Placed> Run(size_t most) {
    most = std::min(most, candidates.size());
    std::vector<Placed> placed = has_model() ? ByModel() : ByProfile(most);
    placed.resize(std::min(placed.size(), most));
    service_.Warn(warnings);
    return placed;
  }

  // JSON has no infinities, and these protocols' clients expect a number.
  Json ScoreOf(const Placed& one) const {
    const double finite = std::isfinite(one.score) ? one.score : one.score > 0 ? FLT_MAX : -FLT_MAX;
    return Json::Verbatim(JsonNumber(finite, has_model() ? CellType::kFloat : CellType::kDouble));
  }

  Pairs keys;
  std::vector<Candidate> candidates;
  // Of a cross-encoder.
  api::Cut cut;
  bool are_raw = false;
  std::vector<std::string> warnings;

 private:
  void ReadCandidates(const std::string& json) {
    JsonParser parser;
    const std::optional<JsonValue> list = parser.TryParse(json);
    if (!list || !list->is_array()) throw Refusal(400, "expected a list under \"", list_, "\"");
    if (list->size() > static_cast<size_t>(settings_.max_candidates)) {
      throw Refusal(413, "there are ", list->size(), " ", list_, ", and the limit is ",
                    settings_.max_candidates, " (--max-candidates)");
    }
    const auto add = [&](JsonValue given) {
      const JsonValue text = given.Find("text").value_or(given);
      if (!text.is_string() && (has_model() || !given.is_object())) {
        throw Refusal(400, list_, "[", candidates.size(), "]: expected a string or an object",
                      has_model() ? " with a \"text\"" : " of fields", ", but found ",
                      given.Excerpt());
      }
      Candidate& candidate = candidates.emplace_back();
      if (text.is_string()) candidate.text = std::string(text.string());
      if (given.is_object()) candidate.object = given.ToJson();
      return absl::OkStatus();
    };
    list->ForEachElement(add).IgnoreError();
  }

  std::vector<Placed> ByModel() {
    const std::optional<std::string> query = Take(keys, "query");
    if (!query) throw Refusal(400, "expected a string under \"query\"");
    for (size_t i = 0; i < std::min(keys.size(), kMostKeysNamed); ++i)
      warnings.push_back("the key " + Quote(keys[i].first) + " has no effect in rankex");
    std::vector<std::string> texts;
    texts.reserve(candidates.size());
    for (const Candidate& candidate : candidates) texts.push_back(*candidate.text);
    std::vector<Placed> placed;
    for (const api::PairScore& pair :
         snapshot_->version().model->Score(*query, texts, request_.deadline, cut).value()) {
      if (std::isnan(pair.score))
        throw Refusal(500, "the model's score of ", list_, "[", placed.size(), "] is NaN");
      placed.push_back({placed.size(), pair.score});
    }
    std::ranges::stable_sort(placed, std::greater(), &Placed::score);
    for (Placed& one : placed) one.score = are_raw ? one.score : 1 / (1 + std::exp(-one.score));
    return placed;
  }

  // For a request that names none.
  std::string UsualProfile() const {
    const auto& served = snapshot_->version().profiles;
    if (served.size() == 1) return served[0].profile.name();
    return settings_.profiles.empty() ? "" : settings_.profiles[0];
  }

  // Where a candidate goes that is only a string.
  std::string TextField(const api::Profile& profile) const {
    if (!settings_.text_field.empty()) return settings_.text_field;
    const Version::Served* served = snapshot_->version().Find(profile.name());
    const std::vector<std::string> fields =
        (served != nullptr ? served->text : api::ProfileText::Of(profile).value()).string_fields;
    if (fields.size() == 1) return fields[0];
    if (std::ranges::count(fields, "text") > 0) return "text";
    throw Refusal(400, "the schema ", SchemaOf(profile.name()), " has ", fields.size(),
                  " string fields; give each of the ", list_,
                  " as an object of fields, or start the server with --text-field");
  }

  // As the hits of a result, so that all are ranked whether or not the query matches them.
  std::string FeedFor(const api::Profile& profile) const {
    std::string feed;
    std::string text_field;
    JsonParser parser;
    for (size_t index = 0; const Candidate& candidate : candidates) {
      Json::Members line = {{"put", absl::StrCat(index++)}, {"relevance", 0}};
      if (candidate.object.empty()) {
        if (text_field.empty()) text_field = TextField(profile);
        line.emplace_back("fields", Json::Object({{text_field, *candidate.text}}));
      } else {
        const JsonValue given = *parser.TryParse(candidate.object);
        std::optional<JsonValue> fields = given.Find("fields");
        if (!fields || !fields->is_object()) fields = given.Find("_source");
        line.emplace_back("fields", Json::Verbatim(fields ? fields->ToJson() : candidate.object));
        if (const auto features = fields ? given.Find("features") : std::nullopt)
          line.emplace_back("features", Json::Verbatim(features->ToJson()));
      }
      absl::StrAppend(&feed, Json::Object(line).text(), "\n");
    }
    return feed;
  }

  api::Documents Read(const api::Profile& profile, const api::Query& query) const {
    const api::ReadOptions options = {
        .stemming = settings_.workload.stemming,
        .ignore_unknown_fields = settings_.workload.ignore_unknown_fields,
        .queries = {&query}};
    api::Result<api::Documents> read = api::Documents::Parse(FeedFor(profile), {profile}, options);
    // An error names a line of that feed.
    const api::Status status = read.status();
    absl::string_view rest = status.message;
    if (size_t line = 0; absl::ConsumePrefix(&rest, "<documents>:") &&
                         absl::SimpleAtoi(rest.substr(0, rest.find(':')), &line)) {
      throw api::Error(
          {status.code, absl::StrCat(list_, "[", line - 1, "]", rest.substr(rest.find(':')))});
    }
    api::Documents documents = std::move(read).value();
    snapshot_->ApplyStatistics(profile, documents);
    return documents;
  }

  std::vector<Placed> ByProfile(size_t most) {
    keys.emplace(keys.begin(), "hits", absl::StrCat(most));
    const Search search(std::move(keys), request_, *snapshot_, settings_, UsualProfile());
    const std::string name = snapshot_->version().application->ProfileFor(search.query).value();
    const api::Profile profile = snapshot_->ProfileFor(name, search.expression);
    if (candidates.empty()) return {};
    api::Ranking ranking = profile.Rank(Read(profile, search.query), search.query).value();
    std::ranges::move(ranking.warnings, std::back_inserter(warnings));
    std::vector<Placed> placed;
    for (const api::Hit& hit : ranking.hits) {
      placed.push_back({hit.row, hit.score});
      AddFeatures(hit, profile, search.presentation, placed.back().features);
    }
    return placed;
  }

  static constexpr size_t kMostKeysNamed = 10;

  const Request& request_;
  Service& service_;
  const Settings& settings_;
  const std::shared_ptr<const Snapshot> snapshot_;
  const char* const list_;
};

}  // namespace

Response RerankAsTei(const Request& request, Service& service) {
  Reranking reranking(request, service, "texts");
  const bool returns_text = reranking.TakeFlag("return_text", false);
  reranking.are_raw = reranking.TakeFlag("raw_scores", false);
  reranking.cut.is_allowed = reranking.TakeFlag("truncate", true);
  if (const std::optional<std::string> side = Take(reranking.keys, "truncation_direction")) {
    reranking.cut.keeps_end = absl::EqualsIgnoreCase(*side, "left");
    if (!*reranking.cut.keeps_end && !absl::EqualsIgnoreCase(*side, "right"))
      throw Refusal(400, "truncation_direction: expected Left or Right, but found ", Quote(*side));
  }
  const auto entry = [&](const Placed& one) {
    Json::Members members = {{"index", one.index}, {"score", reranking.ScoreOf(one)}};
    const std::optional<std::string>& text = reranking.candidates[one.index].text;
    if (returns_text && text) members.emplace_back("text", *text);
    members.insert(members.end(), one.features.begin(), one.features.end());
    return Json::Object(members);
  };
  Response response =
      ResponseFrom(reranking.snapshot(), Json::Array(reranking.Run(SIZE_MAX), entry));
  // The body has no place for them, and proxies take only a few kilobytes of headers.
  reranking.warnings.resize(std::min<size_t>(reranking.warnings.size(), 3));
  for (const std::string& warning : reranking.warnings) {
    response.headers.emplace_back(
        "warning", absl::StrCat("299 rankex \"", absl::CEscape(Shorten(warning, 250)), "\""));
  }
  return response;
}

Response RerankAsCohere(const Request& request, Service& service) {
  Reranking reranking(request, service, "documents");
  const size_t most = reranking.TakeCount("top_n", SIZE_MAX);
  const bool returns_documents = reranking.TakeFlag("return_documents", false);
  const std::optional<std::string> model = Take(reranking.keys, "model");
  if (reranking.has_model()) {
    reranking.cut.most_text_tokens = reranking.TakeCount("max_tokens_per_doc", 0);
  } else if (model && !model->empty()) {
    reranking.keys.emplace(reranking.keys.begin(), "ranking.profile", *model);
  }
  const auto entry = [&](const Placed& one) {
    Json::Members members = {{"index", one.index}, {"relevance_score", reranking.ScoreOf(one)}};
    if (returns_documents) {
      const Candidate& given = reranking.candidates[one.index];
      members.emplace_back("document", given.object.empty() ? Json::Object({{"text", *given.text}})
                                                            : Json::Verbatim(given.object));
    }
    members.insert(members.end(), one.features.begin(), one.features.end());
    return Json::Object(members);
  };
  const Json results = Json::Array(reranking.Run(most), entry);
  Json::Members meta = {{"api_version", Json::Object({{"version", request.path().substr(2, 1)}})}};
  if (!reranking.warnings.empty()) meta.emplace_back("warnings", Json::Array(reranking.warnings));
  return ResponseFrom(
      reranking.snapshot(),
      Json::Object({{"id", absl::StrCat(request.arrival.time_since_epoch().count())},
                    {"results", results},
                    {"meta", Json::Object(meta)}}));
}

Json TeiError(const Request&, const Refusal& refusal) {
  const char* type = refusal.status == 429  ? "Overloaded"
                     : refusal.status < 500 ? "Validation"
                                            : "Backend";
  return Json::Object({{"error", refusal.what()}, {"error_type", type}});
}

}  // namespace rankex::cli::serve
