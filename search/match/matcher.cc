// A matcher's steps, and what it knows about the terms of its query.

#include "search/match/matcher.h"

#include <algorithm>
#include <cmath>

#include "base/status.h"

namespace rankex {
namespace {

using Op = QueryNode::Op;

bool IsNear(Op op) { return op == Op::kNear || op == Op::kOrderedNear; }

// Over the members of structs it is a term itself, beside its children.
bool IsOverStructs(const QueryNode& node) {
  return node.op == Op::kSameElement && !node.fields.empty() && !node.fields[0]->is_searchable();
}

}  // namespace

const FieldRanking& RankingOf(const Field& field, const FieldRankings& rankings) {
  const auto own = rankings.find(field.name);
  return own != rankings.end() ? own->second : field.ranking;
}

size_t Matcher::Step::slots() const {
  if (node->op == Op::kLabeled) return 1;
  return node->is_term() || IsOverStructs(*node) ? node->fields.size() : 0;
}

Matcher::Matcher(const QueryNode& root, const Documents& documents, const FieldRankings& rankings,
                 Host host)
    : documents_(documents), rankings_(rankings), host_(std::move(host)) {
  Build(root, {}, root_);
  record_.resize(slots_.size());
}

void Matcher::AddSlots(Step& step) {
  const QueryNode& node = *step.node;
  for (size_t i = 0; i < step.slots(); ++i) {
    Slot& slot = slots_.emplace_back(Slot{&step});
    if (!node.is_term() || node.op == Op::kNeighbors) continue;
    const Field& field = *node.fields[i];
    const bool is_filter = RankingOf(field, rankings_).is_filter || !node.style.uses_positions;
    slot.keeps_positions =
        field.is_text() && node.keys.empty() && (!is_filter || node.op == Op::kPhrase);
    if (!slot.keeps_positions) bare_slots_.push_back(slots_.size() - 1);
    if (!node.children.empty()) continue;
    const Probe& probe = step.probes.emplace_back(node, field, documents_);
    step.is_ready = step.is_ready && probe.is_ready();
    step.estimate += probe.is_ready() ? probe.Estimate() : 0;
  }
}

void Matcher::Build(const QueryNode& node, Setting setting, Step& step) {
  const Op op = node.op;
  step.node = &node;
  step.first_slot = slots_.size();
  step.is_gated = setting.is_gated;
  const bool is_term = node.is_term() || op == Op::kLabeled || IsOverStructs(node);
  if (is_term && setting.is_ranked && node.style.is_ranked) {
    terms_.push_back({&node, terms_.size(), 0, step.first_slot});
    has_gates_ = has_gates_ || setting.is_gated;
  }
  AddSlots(step);
  if (op == Op::kNeighbors && !node.fields.empty()) neighbor_steps_.push_back(&step);
  if (op == Op::kTrue || op == Op::kNeighbors) step.estimate = documents_.size();

  const bool is_choice = op == Op::kOr || op == Op::kWeakAnd || op == Op::kEquiv;
  step.children.resize(node.children.size());
  for (size_t i = 0; i < node.children.size(); ++i) {
    const bool is_needed = !is_choice && i < node.positives() && (op != Op::kRank || i == 0);
    const bool narrows = IsNear(op) || op == Op::kSameElement;
    Step& child = step.children[i];
    Build(node.children[i],
          {.is_certain = setting.is_certain && is_needed,
           .is_gated = setting.is_gated || narrows || (!is_choice && !setting.is_certain),
           .is_ranked = setting.is_ranked && !node.is_term() && i < node.positives()},
          child);
    step.is_ready = step.is_ready && child.is_ready;
    if (is_choice || i == 0) {
      step.estimate += child.estimate;
    } else if (is_needed) {
      step.estimate = std::min(step.estimate, child.estimate);
    }
  }
}

absl::Status Matcher::Lack(const Step& step) const {
  for (size_t i = 0; i < step.probes.size(); ++i) {
    if (!step.probes[i].is_ready()) return documents_.WhyMissing(step.node->fields[i]->name);
  }
  for (const Step& child : step.children) {
    if (!child.is_ready) return Lack(child);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Term>> Matcher::TermsOn(const Field& field) {
  std::vector<Term> found;
  for (const Term& term : terms_) {
    const std::vector<const Field*>& fields = term.node->fields;
    const size_t place = std::ranges::find(fields, &field) - fields.begin();
    if (place == fields.size()) continue;
    RANKEX_RETURN_IF_ERROR(Lack(*slots_[term.slot].step));
    if (term.node->op == Op::kNeighbors) RANKEX_RETURN_IF_ERROR(MeasureNeighbors());
    found.push_back({term.node, term.number, place, term.slot + place});
  }
  return found;
}

uint64_t Matcher::Count(Step& step, size_t field) {
  if (step.node->op == Op::kNeighbors || !step.is_ready) return documents_.collection_size();
  if (!step.probes.empty()) return step.probes[field].Frequency();
  const bool is_equiv = step.node->op == Op::kEquiv;
  uint64_t count = is_equiv ? 0 : UINT64_MAX;
  for (Step& child : step.children) {
    const uint64_t own = step.node->is_term() ? Count(child, field) : Count(child);
    count = is_equiv ? std::max(count, own) : std::min(count, own);
  }
  return count;
}

uint64_t Matcher::Count(Step& step) {
  if (step.frequency) return *step.frequency;
  uint64_t count = 0;
  if (step.node->op == Op::kEquiv) {
    for (Step& child : step.children) count = std::max(count, Count(child));
  } else if (step.slots() == 0) {
    count = step.node->is_term() ? 0 : step.estimate;
  } else {
    for (size_t field = 0; field < step.slots(); ++field) count += Count(step, field);
  }
  return *(step.frequency = std::min(count, documents_.collection_size()));
}

TermStyle::Frequency Matcher::Frequency(const Term& term) {
  if (term.node->style.frequency) return *term.node->style.frequency;
  const uint64_t all = documents_.collection_size();
  if (term.node->fields.empty()) return {0, all};
  Step& step = *slots_[term.slot].step;
  return {term.node->counts_fields_apart ? Count(step, term.field) : Count(step), all};
}

double Matcher::Significance(TermStyle::Frequency frequency) {
  constexpr double kScale = 1e6;
  if (frequency.total == 0) return 0.5;
  const double share =
      static_cast<double>(frequency.documents) * kScale / static_cast<double>(frequency.total);
  return 0.5 +
         0.5 * ((std::log(kScale) - std::log(std::clamp(share, 1.0, kScale))) / std::log(kScale));
}

double Matcher::Significance(const Term& term) {
  const TermStyle& style = term.node->style;
  return style.significance && !style.frequency ? *style.significance
                                                : Significance(Frequency(term));
}

double Matcher::Connectedness(const QueryNode& before, const QueryNode& term) {
  const std::optional<TermStyle::Connection>& connection = term.style.connection;
  return connection && connection->id == before.style.id ? connection->strength : 0.1;
}

const TextIndex::Postings* Matcher::PlainPostings(const Term& term) const {
  const Step& step = *slots_[term.slot].step;
  return step.is_gated || step.probes.empty() ? nullptr : step.probes[term.field].word_postings();
}

}  // namespace rankex
