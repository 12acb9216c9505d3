// The part of Ranker that works with what the query matches: which documents are hits, their match
// records, and the order that `order by` gives them.

#include <algorithm>
#include <numeric>

#include "base/status.h"
#include "profile/rank/ranker.h"
#include "profile/search_needs.h"
#include "search/match/sort_order.h"

namespace rankex {
namespace {

constexpr size_t kRowsBetweenInterrupts = 1024;

}  // namespace

absl::Status Ranker::Select() {
  const Search& search = *search_;
  RANKEX_RETURN_IF_ERROR(CheckSortKeys(tree_->order, search.documents));
  if (search.query.ranks_all || search.rows || search.supplied != nullptr ||
      search.documents.origin() != Documents::Origin::kCollection) {
    return absl::OkStatus();
  }
  RANKEX_RETURN_IF_ERROR(tree_->obstacle);
  if (tree_->root.op > QueryNode::Op::kTrue) {
    RANKEX_ASSIGN_OR_RETURN(selected_, matcher_->Select());
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<double>> Ranker::MeasureNeighbors(const QueryNode& search,
                                                             RowSpan rows) {
  const Field& field = *search.fields[0];
  const Documents& documents = search_->documents;
  if (documents.FindColumn(absl::StrCat("attribute(", field.name, ")")) == nullptr) {
    return documents.WhyMissing(field.name);
  }
  std::unique_ptr<Ranker>& measurer = measurers_[&field];
  if (measurer == nullptr) {
    RANKEX_ASSIGN_OR_RETURN(auto distance, CompileDistance(*profile_, field));
    measurer = std::make_unique<Ranker>(std::move(distance), threads_);
  }
  const QueryTree alone = {search};
  Search measuring = {.documents = documents,
                      .query = search_->query,
                      .interrupt = search_->interrupt,
                      .tree = &alone};
  if (rows.size() < documents.size()) measuring.rows = rows;
  std::vector<double> distances(rows.size());
  RANKEX_RETURN_IF_ERROR(measurer->Score(measuring, absl::MakeSpan(distances)));
  return distances;
}

absl::Status Ranker::ReadMatches(Runner& runner, absl::Span<const size_t> inputs) {
  struct Reading {
    MatchFeature::Reader read;
    std::vector<double> outputs;
  };
  std::map<const MatchFeature*, Reading> readings;
  std::vector<const double*> values;  // For each of the inputs.
  for (const size_t input : inputs) {
    const std::string& name = runner.scorer->program().document_inputs()[input].name;
    const InputSource& source = profile_->bound().sources.at(name);
    Reading& reading = readings[source.match.get()];
    if (!reading.read) {
      absl::StatusOr<MatchFeature::Reader> started = source.match->start(context());
      if (!started.ok()) return At(name, started.status());
      reading = {*std::move(started), std::vector<double>(source.match->outputs)};
    }
    values.push_back(&reading.outputs[source.match_output]);
    runner.made[input].Truncate(0);
  }
  for (size_t done = 0; const uint32_t row : runner.rows) {
    if (++done % kRowsBetweenInterrupts == 0 && search_->interrupt) {
      RANKEX_RETURN_IF_ERROR(search_->interrupt());
    }
    const MatchRecord record = matcher_->Unpack(row);
    for (auto& [feature, reading] : readings) {
      std::ranges::fill(reading.outputs, 0);
      reading.read(row, record, absl::MakeSpan(reading.outputs));
    }
    for (size_t i = 0; i < inputs.size(); ++i) runner.made[inputs[i]].Append(*values[i]);
  }
  for (const size_t input : inputs) runner.views[input] = runner.made[input].view();
  return absl::OkStatus();
}

// Vespa gives hits that attributes alone put in order a relevance of 0.
bool Ranker::NeedsScores() const {
  return tree_->order.empty() || profile_->DropLimit(kFirstPhase, search_->query) ||
         std::ranges::count(tree_->order, SortKey::Source::kScore, &SortKey::source) > 0;
}

std::vector<std::string> Ranker::SortByKeys(size_t count) {
  std::vector<std::pair<std::string, Scored>> keyed;
  keyed.reserve(scored_.size());
  for (const Scored& hit : scored_) {
    keyed.emplace_back(
        SortBytes(tree_->order, search_->documents, search_->row(hit.position), hit.score), hit);
  }
  std::ranges::partial_sort(keyed, keyed.begin() + count, {}, [](const auto& hit) {
    return std::tie(hit.first, hit.second.precedence);
  });
  std::vector<std::string> bytes;
  for (size_t i = 0; i < keyed.size(); ++i) {
    scored_[i] = keyed[i].second;
    if (i < count) bytes.push_back(std::move(keyed[i].first));
  }
  return bytes;
}

}  // namespace rankex
