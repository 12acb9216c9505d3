#include "search/tree/query_tree.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace rankex {
namespace {

using Op = QueryNode::Op;

constexpr absl::string_view kNames[] = {
    "nothing",         "true",        "false",       "and",        "or",
    "weakAnd",         "not",         "rank",        "labeled",    "near",
    "onear",           "sameElement", "phrase",      "equiv",      "",
    "prefix",          "suffix",      "substring",   "matches",    "fuzzy",
    "range",           "in",          "weightedSet", "dotProduct", "wand",
    "nearestNeighbor", "geoLocation"};

std::string Arguments(const QueryNode& node) {
  if (node.op == Op::kRange) {
    return absl::StrCat(node.low.is_open ? ">" : "", node.low.number, ";",
                        node.high.is_open ? "<" : "", node.high.number);
  }
  if (node.op == Op::kArea && node.area.center) {
    return absl::StrCat(node.area.center->latitude, ", ", node.area.center->longitude, ", ",
                        node.area.radius);
  }
  std::vector<std::string> parts;
  if (!node.text.empty()) parts.push_back(node.text);
  for (const QueryNode::Key& key : node.keys) {
    parts.push_back(node.op == Op::kIn ? key.text : absl::StrCat(key.text, "=", key.weight));
  }
  for (const QueryNode& child : node.children) {
    const bool is_negative = parts.size() + node.negatives >= node.children.size();
    parts.push_back((is_negative ? "!" : "") + child.ToString());
  }
  return absl::StrJoin(parts, ", ");
}

}  // namespace

void QueryNode::ForEach(absl::FunctionRef<void(const QueryNode&)> visit) const {
  visit(*this);
  for (const QueryNode& child : children) child.ForEach(visit);
}

std::string QueryNode::ToString() const {
  std::string out = is_term() && children.empty() ? index + ":" : "";
  absl::StrAppend(&out, kNames[static_cast<size_t>(op)]);
  if (op <= Op::kFalse) return out;
  if (op == Op::kNear || op == Op::kOrderedNear) absl::StrAppend(&out, "/", distance);
  absl::StrAppend(&out, op == Op::kWord ? text : absl::StrCat("(", Arguments(*this), ")"));
  if (style.weight != TermStyle().weight) absl::StrAppend(&out, "!", style.weight);
  return style.is_ranked ? out : "{unranked}" + out;
}

QueryNode Combine(Op op, std::vector<QueryNode> children) {
  const bool first_decides = op == Op::kAndNot || op == Op::kRank;
  if (op == Op::kAndNot && children[0].op == Op::kAbsent) children[0].op = Op::kTrue;
  QueryNode node = {op};
  bool has_false = false;
  for (QueryNode& child : children) {
    const bool decides = op == Op::kAnd || (first_decides && node.children.empty());
    if (child.op == Op::kFalse && decides) return {Op::kFalse};
    has_false = has_false || child.op == Op::kFalse;
    if (child.op == Op::kAbsent || child.op == Op::kFalse) continue;
    if (child.op != op || (first_decides && !decides)) {
      node.children.push_back(std::move(child));
    } else {
      std::ranges::move(child.children, std::back_inserter(node.children));
    }
  }
  if (node.children.empty()) return {has_false ? Op::kFalse : Op::kAbsent};
  return node.children.size() == 1 ? std::move(node.children[0]) : std::move(node);
}

std::vector<const QueryNode*> QueryTree::Find(Op op) const {
  std::vector<const QueryNode*> found;
  root.ForEach([&](const QueryNode& node) {
    if (node.op == op) found.push_back(&node);
  });
  return found;
}

}  // namespace rankex
