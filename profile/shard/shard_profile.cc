#include "profile/shard/shard_profile.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "base/json_writer.h"
#include "base/status.h"
#include "profile/rank/explanation.h"
#include "profile/shard/description.h"
#include "profile/shard/shortlist.h"
#include "search/query/yql.h"
#include "tensor/forms/binary.h"
#include "tensor/forms/json.h"

namespace rankex {
namespace {

// What one shard may hand the engine for one query, in features and records: the engine holds it
// in memory that rankex does not count.
constexpr size_t kMaxHandedCells = size_t{1} << 22;
constexpr size_t kMaxHandedBytes = size_t{64} << 20;

absl::Status TooMuchToHand() {
  return absl::ResourceExhaustedError(absl::StrCat(
      "the hits' features and global-phase inputs are over the limit of ", kMaxHandedCells,
      " cells or ", kMaxHandedBytes >> 20, " MB for one shard; ask for fewer hits or features"));
}

void AddFeatures(const char* key, const std::vector<NamedNode>& names,
                 const std::vector<Tensor>& values, Json::Members& members) {
  const auto member = [&](const NamedNode& feature) {
    return std::pair(feature.name,
                     Json::Verbatim(PrintJsonTensor(values[&feature - names.data()])));
  };
  if (!values.empty()) members.emplace_back(key, Json::Object(names, member));
}

Json LineJson(const Explanation::Line& line) {
  Json::Members members = {{"depth", line.depth},
                           {"text", (line.sign == '-' ? "minus " : "") + line.Caption()}};
  if (line.is_number())
    members.emplace_back("value", Json::Verbatim(JsonNumber(line.value->AsDouble())));
  return Json::Object(members);
}

ShardRanking Outline(const Ranking& ranking, size_t candidates) {
  ShardRanking result = {.dropped = candidates - ranking.total};
  result.hits.reserve(ranking.hits.size());
  for (const Hit& hit : ranking.hits) result.hits.push_back({hit.row, hit.score});
  return result;
}

absl::Status ReadRecord(absl::string_view record, std::vector<Column>& columns) {
  for (Column& column : columns) {
    const std::optional<absl::string_view> bytes = TakeSized(record);
    const absl::StatusOr<Tensor> value = DecodeBinary(bytes.value_or(""));
    if (!value.ok() || value->type() != column.type()) break;
    column.Append(*value);
    if (&column == &columns.back() && record.empty()) return absl::OkStatus();
  }
  return Invalid("a hit's record is damaged, or is from another profile");
}

}  // namespace

absl::StatusOr<std::unique_ptr<const ShardProfile>> ShardProfile::Compile(
    const std::shared_ptr<const Application>& application, const std::string& profile,
    const std::string& expression) {
  RANKEX_ASSIGN_OR_RETURN(const ProfileName name, application->FindProfile(profile));
  ProfileOptions options = {.expression = expression, .computes_matches = false, .outline = true};
  RANKEX_ASSIGN_OR_RETURN(const FeatureSets sets, FeatureSets::Read(application->files()));
  RANKEX_ASSIGN_OR_RETURN(options.supplied, sets.Unclaimed(name));
  auto shard = std::make_unique<ShardProfile>();
  RANKEX_ASSIGN_OR_RETURN(shard->profile_, CompiledProfile::Compile(application, name, options));
  shard->inputs_ = WindowInputs(*shard->profile_);
  RANKEX_ASSIGN_OR_RETURN(shard->templates_, sets.UsedBy(shard->profile_->bound()));
  RANKEX_ASSIGN_OR_RETURN(
      shard->description_,
      DescribeShardProfile(shard->profile_->bound(), shard->inputs_, shard->templates_));
  RANKEX_RETURN_IF_ERROR(shard->CompileRecord());
  return shard;
}

absl::Status ShardProfile::CompileRecord() {
  const BoundProfile& bound = profile_->bound();
  std::vector<Input> read;
  for (const size_t part : {size_t{kGlobalPhase}, size_t{kNormalizers}}) {
    if (const auto& program = profile_->part(part).program) {
      read.insert(read.end(), program->document_inputs().begin(), program->document_inputs().end());
    }
  }
  std::vector<NodeId> nodes;
  for (NodeId id = 0; !read.empty() && id < bound.graph.size(); ++id) {
    if (bound.graph[id].op != Op::kInput) continue;
    const auto& input = bound.graph[id].Get<Input>();
    if (std::count(read.begin(), read.end(), input) == 0) continue;
    const InputSource::Kind kind = bound.sources.at(input.name).kind;
    if (kind == InputSource::Kind::kRelevanceScore || kind == InputSource::Kind::kNormalizer)
      continue;
    recorded_.push_back(input);
    nodes.push_back(id);
  }
  RANKEX_ASSIGN_OR_RETURN(record_, profile_->CompileValues(nodes));
  return absl::OkStatus();
}

absl::StatusOr<Query> ShardProfile::ReadQuery(absl::string_view body, size_t hits,
                                              std::vector<std::string>* warnings) const {
  JsonParser parser;
  RANKEX_ASSIGN_OR_RETURN(const JsonValue json, parser.Parse(body));
  RANKEX_ASSIGN_OR_RETURN(const Request request, ReadRequest(json));
  const BoundProfile& bound = profile_->bound();
  for (const Parameter& parameter : request) {
    if (absl::EqualsIgnoreCase(parameter.key, "ranking.profile") ||
        absl::EqualsIgnoreCase(parameter.key, "ranking")) {
      return Invalid(parameter.key, " cannot be set here; the profile is ", bound.name.ToString());
    }
  }
  RANKEX_ASSIGN_OR_RETURN(Query query, bound.application->MakeQuery(request));
  if (!query.sorting.empty() || (query.yql != nullptr && !query.yql->SortKeys().empty()))
    return Invalid("the hits are ordered by their scores here; leave out the query's sorting");
  if (warnings != nullptr) {
    Query own;
    const bool has_defaults = bound.application->has_query_profiles() && own.Set(request).ok();
    // A window says too little about all the documents.
    std::vector<Doubt> doubts =
        profile_->reviewer().Review(has_defaults ? own : query, query, Documents());
    std::erase_if(doubts, [&](const Doubt& doubt) {
      return std::ranges::any_of(templates_, [&](const auto& named) {
        return std::ranges::count(named.second.parameters, doubt.key) > 0;
      });
    });
    *warnings = ToWarnings(doubts);
  }
  query.offset = 0;
  query.hits = hits;
  return query;
}

absl::StatusOr<ShardRanking> ShardProfile::RankWindow(const ShardQuery& given,
                                                      const Window& window) const {
  std::vector<std::string> warnings;
  RANKEX_ASSIGN_OR_RETURN(const Query query, ReadQuery(given.body, given.hits, &warnings));
  ShardRanking result;
  RANKEX_RETURN_IF_ERROR(rankers_.With(profile_, 1, [&](Ranker& ranker) -> absl::Status {
    RANKEX_ASSIGN_OR_RETURN(const Shortlist shortlist,
                            MakeShortlist(inputs_, window, query, given.interrupt, ranker));
    WindowPart part(shortlist.rows);
    RANKEX_RETURN_IF_ERROR(inputs_.Load(inputs_.all(), window, given.interrupt, part));
    part.NameDocuments();
    const Search search = {.documents = part.documents,
                           .query = query,
                           .interrupt = given.interrupt,
                           .last_phase = kSecondPhase,
                           .with_features = window.with_features,
                           .wants_page_only = !window.with_explanation};
    RANKEX_ASSIGN_OR_RETURN(const Ranking ranking, ranker.Rank(search));
    result = Outline(ranking, shortlist.rows.size() + shortlist.dropped);
    for (ShardRanking::Hit& hit : result.hits) hit.row = shortlist.rows[hit.row];
    return AddDetails(ranker, ranking, window, result);
  }));
  for (const Phase phase : {kFirstPhase, kSecondPhase, kGlobalPhase}) {
    if (profile_->DropLimit(phase, query)) result.has_drop_limit = true;
  }
  result.warnings = std::move(warnings);
  return result;
}

absl::Status ShardProfile::AddDetails(Ranker& ranker, const Ranking& ranking, const Window& window,
                                      ShardRanking& result) const {
  const bool with_record = window.with_record && profile_->part(kGlobalPhase).program != nullptr;
  std::vector<Column> recorded;
  if (with_record && !ranking.hits.empty()) {
    std::vector<uint32_t> positions;
    positions.reserve(ranking.hits.size());
    for (const Hit& hit : ranking.hits) positions.push_back(hit.position);
    RANKEX_ASSIGN_OR_RETURN(recorded, ranker.Inspect(record_, positions));
  }
  size_t cells = 0;
  size_t bytes = 0;
  for (size_t i = 0; i < ranking.hits.size(); ++i) {
    const Hit& hit = ranking.hits[i];
    for (const Tensor& value : hit.match_features) cells += value.cell_count();
    for (const Tensor& value : hit.summary_features) cells += value.cell_count();
    if (cells > kMaxHandedCells) return TooMuchToHand();
    Json::Members members;
    AddFeatures("matchfeatures", profile_->bound().match_features, hit.match_features, members);
    AddFeatures("summaryfeatures", profile_->bound().summary_features, hit.summary_features,
                members);
    if (window.with_explanation) {
      RANKEX_ASSIGN_OR_RETURN(const Explanation explanation, Explain(ranker, hit.position));
      members.emplace_back("explanation", Json::Array(explanation.lines, LineJson));
    }
    ShardRanking::Hit& out = result.hits[i];
    if (!members.empty()) out.details = Json::Object(members).text();
    if (with_record) AppendSized(EncodeBinary(Tensor(hit.score)), out.record);
    for (const Column& column : recorded) AppendSized(EncodeBinary(column.Get(i)), out.record);
    bytes += out.details.size() + out.record.size();
    if (bytes > kMaxHandedBytes) return TooMuchToHand();
  }
  return absl::OkStatus();
}

absl::StatusOr<size_t> ShardProfile::GlobalDepth(absl::string_view body) const {
  RANKEX_ASSIGN_OR_RETURN(const Query query, ReadQuery(body, 0));
  return profile_->RerankCount(kGlobalPhase, query);
}

absl::StatusOr<ShardRanking> ShardProfile::RankRecords(
    const ShardQuery& given, absl::Span<const absl::string_view> records) const {
  RANKEX_ASSIGN_OR_RETURN(const Query query, ReadQuery(given.body, given.hits));
  std::vector<Column> columns(1);  // The scores so far come first.
  for (const Input& input : recorded_) columns.emplace_back(input.type);
  for (const absl::string_view record : records)
    RANKEX_RETURN_IF_ERROR(ReadRecord(record, columns));
  Documents hits(records.size());
  for (size_t i = 0; i < recorded_.size(); ++i) {
    hits.SetColumn(recorded_[i].name, std::move(columns[i + 1]));
  }
  const absl::Span<const double> scores(static_cast<const double*>(columns[0].view().cells),
                                        records.size());
  const Search search = {
      .documents = hits, .query = query, .supplied = &hits, .interrupt = given.interrupt};
  ShardRanking result;
  RANKEX_RETURN_IF_ERROR(rankers_.With(profile_, 1, [&](Ranker& ranker) -> absl::Status {
    RANKEX_ASSIGN_OR_RETURN(const Ranking ranking, ranker.RankGlobally(search, scores));
    result = Outline(ranking, records.size());
    return absl::OkStatus();
  }));
  return result;
}

}  // namespace rankex
