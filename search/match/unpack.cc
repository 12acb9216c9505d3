// The half of Matcher that makes the match record of one document.

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "search/match/matcher.h"
#include "search/match/proximity.h"

namespace rankex {
namespace {

using Op = QueryNode::Op;

}  // namespace

MatchRecord Matcher::Unpack(uint32_t row) {
  if (Match(root_, row) && has_gates_) Hide(root_, false);
  for (const size_t slot : bare_slots_) {
    record_[slot].occurrences.clear();
    record_[slot].count = 0;
  }
  return record_;
}

bool Matcher::MatchLeaf(Step& step, uint32_t row) {
  // What the documents cannot tell is taken to hold, as it does for a search engine's hits.
  if (!step.is_ready || (step.node->op == Op::kNeighbors && !step.neighbors)) {
    return !step.node->fields.empty();
  }
  const absl::Span<TermMatch> matches = MatchesOf(step);
  if (step.neighbors && step.cursor.Find(row)) {
    matches[0].is_match = true;
    matches[0].weight = 1;
    matches[0].raw_score = step.closeness[step.cursor.place()];
  }
  for (size_t field = 0; field < step.probes.size(); ++field) {
    step.probes[field].Read(row, matches[field]);
  }
  return std::ranges::any_of(matches, &TermMatch::is_match);
}

bool Matcher::MatchPositions(Step& step) {
  const QueryNode& node = *step.node;
  if (!step.is_ready) return true;
  const auto words_in = [&](size_t field) {
    absl::InlinedVector<TermMatch*, 8> words;
    for (const Step& child : step.children) words.push_back(&record_[child.first_slot + field]);
    return words;
  };
  if (node.is_term()) {
    const absl::Span<TermMatch> matches = MatchesOf(step);
    for (size_t field = 0; field < matches.size(); ++field) {
      (node.op == Op::kPhrase ? MatchPhrase : MatchEquiv)(words_in(field), matches[field]);
    }
    return std::ranges::any_of(matches, &TermMatch::is_match);
  }
  std::vector<Stretches> stretches;
  for (size_t field = 0; field < node.fields.size(); ++field) {
    const std::optional<uint32_t> gap = RankingOf(*node.fields[field], rankings_).element_gap;
    stretches.push_back(MatchNear(node, words_in(field), gap));
  }
  if (std::ranges::all_of(stretches, &Stretches::empty)) return false;
  for (size_t field = 0; field < node.fields.size(); ++field) {
    for (TermMatch* word : words_in(field)) KeepWithin(stretches[field], *word);
  }
  return true;
}

RowList Matcher::ElementsOf(const Step& step) const {
  const Op op = step.node->op;
  if (step.node->is_term()) {
    RowList elements;
    for (size_t slot = step.first_slot; slot < step.first_slot + step.slots(); ++slot) {
      for (const Occurrence& one : record_[slot].occurrences) elements.push_back(one.element);
    }
    std::ranges::sort(elements);
    elements.erase(std::unique(elements.begin(), elements.end()), elements.end());
    return elements;
  }
  const bool is_near = op == Op::kNear || op == Op::kOrderedNear;
  if (step.children.empty() || (is_near && !step.is_match)) return {};
  RowList elements = ElementsOf(step.children[0]);
  if (is_near || op == Op::kRank) return elements;
  for (const Step& child : absl::MakeSpan(step.children).subspan(1)) {
    if (op == Op::kAndNot) {
      elements = Subtract(elements, ElementsOf(child));
    } else if (op == Op::kAnd || op == Op::kSameElement) {
      elements = Intersect(elements, ElementsOf(child));
    } else {
      RowUnion either;
      either.Add(std::move(elements));
      either.Add(ElementsOf(child));
      elements = either.Take();
    }
  }
  return elements;
}

void Matcher::KeepElements(Step& step, const RowList& elements) {
  step.is_match = true;
  if (!step.node->is_term()) {
    for (Step& child : step.children) KeepElements(child, elements);
    return;
  }
  for (size_t field = 0; field < step.slots(); ++field) {
    TermMatch& match = record_[step.first_slot + field];
    if (!step.node->fields[field]->is_text()) continue;
    match.RemoveIf(
        [&](const Occurrence& one) { return !std::ranges::binary_search(elements, one.element); });
  }
}

bool Matcher::MatchElements(Step& step) {
  if (!step.is_ready) return true;
  RowList elements = ElementsOf(step);
  if (!step.node->elements.empty()) elements = Intersect(elements, step.node->elements);
  if (elements.empty()) return false;
  KeepElements(step, elements);
  return true;
}

bool Matcher::Match(Step& step, uint32_t row) {
  const QueryNode& node = *step.node;
  for (TermMatch& match : MatchesOf(step)) match.Clear();
  if (node.is_term() && node.children.empty()) return step.is_match = MatchLeaf(step, row);
  size_t matching = 0;
  for (Step& child : step.children) matching += Match(child, row) ? 1 : 0;
  switch (node.op) {
    case Op::kAnd:
      step.is_match = matching == step.children.size();
      break;
    case Op::kOr:
    case Op::kWeakAnd:
      step.is_match = matching > 0;
      break;
    case Op::kAndNot:
      step.is_match =
          step.children[0].is_match &&
          std::none_of(step.children.begin() + 1, step.children.end(),
                       [](const Step& child) { return child.is_match && child.is_ready; });
      break;
    case Op::kRank:
    case Op::kLabeled:
      step.is_match = step.children[0].is_match;
      break;
    case Op::kSameElement:
      step.is_match = MatchElements(step);
      break;
    case Op::kNear:
    case Op::kOrderedNear:
    case Op::kPhrase:
    case Op::kEquiv:
      return step.is_match = matching > 0 && MatchPositions(step);
    default:
      step.is_match = node.op != Op::kFalse;
  }
  for (TermMatch& match : MatchesOf(step)) {
    match.is_match = step.is_match;
    match.raw_score = step.is_match ? node.threshold.value_or(0) : 0;
  }
  return step.is_match;
}

void Matcher::Hide(const Step& step, bool is_hidden) {
  is_hidden = is_hidden || !step.is_match;
  if (is_hidden) {
    for (TermMatch& match : MatchesOf(step)) match.Clear();
  }
  if (step.node->is_term()) return;
  for (const Step& child : step.children) Hide(child, is_hidden);
}

}  // namespace rankex
