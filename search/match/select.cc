// The half of Matcher that finds all the documents that a query matches.

#include <algorithm>
#include <cfloat>
#include <numeric>

#include "base/status.h"
#include "search/match/matcher.h"

namespace rankex {
namespace {

using Op = QueryNode::Op;

}  // namespace

bool Matcher::IsInterrupted() {
  if (host_.interrupt && interruption_.ok()) interruption_ = host_.interrupt();
  return !interruption_.ok();
}

RowList Matcher::Everything(const RowList* within) const {
  if (within != nullptr) return *within;
  RowList all(documents_.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

// Each step looks only at what the more selective ones have left.
RowList Matcher::SelectAll(absl::Span<Step> steps, const RowList* within, Bias bias) {
  std::vector<Step*> order;
  for (Step& step : steps) order.push_back(&step);
  std::ranges::stable_sort(order, {}, &Step::estimate);
  RowList rows = Select(*order[0], within, bias);
  for (size_t i = 1; i < order.size() && !rows.empty(); ++i) rows = Select(*order[i], &rows, bias);
  return rows;
}

void Matcher::Gather(Step& step, const RowList* within, Bias bias, RowUnion& rows) {
  const Op op = step.node->op;
  if (op == Op::kOr || op == Op::kWeakAnd || op == Op::kEquiv) {
    for (Step& child : step.children) Gather(child, within, bias, rows);
  } else if (step.probes.empty() || op == Op::kWand) {
    rows.Add(Select(step, within, bias));
  } else if (!IsInterrupted()) {
    for (Probe& probe : step.probes) probe.AddRows(within, rows);
  }
}

RowList Matcher::Select(Step& step, const RowList* within, Bias bias) {
  const QueryNode& node = *step.node;
  const absl::Span<Step> positives = absl::MakeSpan(step.children).first(node.positives());
  // The rows that have all the words, and then a closer look at each.
  const auto examine = [&](RowList rows) {
    size_t seen = 0;
    std::erase_if(rows, [&](uint32_t row) {
      return (++seen % 1024 == 0 ? IsInterrupted() : !interruption_.ok()) || !Match(step, row);
    });
    return rows;
  };
  if (node.is_term() && node.fields.empty()) return {};
  RowUnion rows;
  switch (node.op) {
    case Op::kAbsent:
    case Op::kTrue:
      return Everything(within);
    case Op::kFalse:
      return {};
    case Op::kAnd:
      return SelectAll(positives, within, bias);
    case Op::kRank:
    case Op::kLabeled:
      return Select(positives[0], within, bias);
    case Op::kAndNot: {
      RowList kept = Select(positives[0], within, bias);
      if (bias == Bias::kLoose) return kept;
      for (Step& negative : absl::MakeSpan(step.children).subspan(1)) {
        Gather(negative, &kept, bias == Bias::kAtLeast ? Bias::kAtMost : Bias::kAtLeast, rows);
      }
      return Subtract(kept, rows.Take());
    }
    case Op::kNear:
    case Op::kOrderedNear:
    case Op::kSameElement:
    case Op::kPhrase:
      return examine(SelectAll(positives, within, Bias::kLoose));
    case Op::kWand:
      for (Probe& probe : step.probes) probe.AddRows(within, rows);
      return examine(rows.Take());
    case Op::kNeighbors:
      if (!step.neighbors) return bias == Bias::kAtMost ? RowList() : Everything(within);
      return within != nullptr ? Intersect(*step.neighbors, *within) : *step.neighbors;
    default:
      Gather(step, within, bias, rows);
      return rows.Take();
  }
}

absl::Status Matcher::FindNeighbors(Step& step, const RowList& rows, bool is_limited) {
  const QueryNode& node = *step.node;
  RANKEX_ASSIGN_OR_RETURN(const std::vector<double> distances, host_.measure(node, rows));
  RowList places;
  for (uint32_t i = 0; i < rows.size(); ++i) {
    if (distances[i] < DBL_MAX && distances[i] <= node.threshold.value_or(DBL_MAX))
      places.push_back(i);
  }
  if (const size_t wanted = node.target_hits.value_or(0); is_limited && wanted < places.size()) {
    std::ranges::nth_element(places, places.begin() + wanted, {}, [&](uint32_t i) {
      return std::pair(distances[i], host_.precedence.empty() ? i : host_.precedence[rows[i]]);
    });
    places.resize(wanted);
    std::ranges::sort(places);
  }
  const bool is_product = node.fields[0]->distance_metric == "dotproduct";
  step.closeness.clear();
  for (uint32_t& place : places) {
    step.closeness.push_back(is_product ? -distances[place] : 1 / (1 + distances[place]));
    place = rows[place];
  }
  step.cursor = RowCursor(step.neighbors.emplace(std::move(places)));
  return absl::OkStatus();
}

absl::Status Matcher::MeasureNeighbors() {
  for (Step* step : neighbor_steps_) {
    if (!step->neighbors) RANKEX_RETURN_IF_ERROR(FindNeighbors(*step, Everything(nullptr), false));
  }
  return absl::OkStatus();
}

absl::StatusOr<RowList> Matcher::Select() {
  RANKEX_RETURN_IF_ERROR(Lack(root_));
  RowList rows = Select(root_, nullptr, Bias::kAtLeast);
  // Those are the documents that the rest of the query allows, among which neighbors are sought.
  for (Step* step : neighbor_steps_) RANKEX_RETURN_IF_ERROR(FindNeighbors(*step, rows, true));
  if (!neighbor_steps_.empty()) rows = Select(root_, nullptr, Bias::kAtLeast);
  RANKEX_RETURN_IF_ERROR(interruption_);
  return rows;
}

RowList Matcher::Candidates(const Term& term, const RowList& rows) {
  Step& step = *slots_[term.slot].step;
  return step.node->op == Op::kPhrase
             ? SelectAll(absl::MakeSpan(step.children), &rows, Bias::kLoose)
             : Select(step, &rows, Bias::kLoose);
}

}  // namespace rankex
