#include "profile/rank/explanation.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/text.h"
#include "tensor/cells.h"
#include "tensor/forms/json.h"
#include "tensor/forms/literal.h"

namespace rankex {
namespace {

constexpr size_t kValueColumn = 12;
constexpr size_t kMaxTensorText = 120;

// Follows one document through the `if` trees that a model was imported as.
class TreeWalker {
 public:
  TreeWalker(const Graph& graph, const ModelUse& model, const std::vector<Column>& inputs)
      : graph_(graph), root_(model.output.node) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      features_[model.inputs[i].node] = {model.inputs[i].name, inputs[i].Get(0).AsDouble()};
    }
  }

  void AddPaths(int depth, std::vector<Explanation::Line>& lines) const {
    size_t number = 0;
    for (NodeId node : Trees()) {
      std::vector<std::string> path;
      while (graph_[node].op == Op::kIf && !features_.contains(node)) {
        const NodeId condition = graph_[node].operands[0];
        const bool holds = Value(condition) != 0;
        path.push_back(absl::StrCat(Text(condition), holds ? ": yes" : ": no"));
        node = graph_[node].operands[holds ? 1 : 2];
      }
      lines.push_back({absl::StrCat("tree ", number++, ": ", absl::StrJoin(path, ", ")),
                       Tensor(Value(node)), depth});
    }
  }

 private:
  // The outermost conditions between the output and the features, from the left.
  std::vector<NodeId> Trees() const {
    std::vector<NodeId> trees;
    absl::flat_hash_set<NodeId> seen;
    for (std::vector<NodeId> stack = {root_}; !stack.empty();) {
      const NodeId node = stack.back();
      stack.pop_back();
      if (features_.contains(node)) continue;
      if (graph_[node].op == Op::kIf) {
        trees.push_back(node);
      } else if (seen.insert(node).second) {
        stack.insert(stack.end(), graph_[node].operands.rbegin(), graph_[node].operands.rend());
      }
    }
    return trees;
  }

  // A condition or a leaf is a few operations deep, or as deep as a linear leaf has features.
  double Value(NodeId id) const {
    if (const auto feature = features_.find(id); feature != features_.end()) {
      return feature->second.second;
    }
    const Node& node = graph_[id];
    const auto operand = [&](size_t i) { return Value(node.operands[i]); };
    switch (node.op) {
      case Op::kNumber:
        return node.number;
      case Op::kApply:
        return Info(node.scalar_op).evaluate(operand(0), node.operands.size() > 1 ? operand(1) : 0);
      case Op::kIn:
        return std::count(node.Get<Members>().begin(), node.Get<Members>().end(), operand(0));
      case Op::kIf:
        return operand(operand(0) != 0 ? 1 : 2);
      default:
        return NAN;
    }
  }

  std::string Text(NodeId id, bool nested = false) const {
    if (const auto feature = features_.find(id); feature != features_.end()) {
      return feature->second.first;
    }
    const Node& node = graph_[id];
    if (node.op == Op::kNumber) return PrintNumber(node.number);
    std::vector<std::string> parts;
    const bool is_operator = node.op == Op::kApply && !Info(node.scalar_op).symbol.empty();
    for (const NodeId operand : node.operands) parts.push_back(Text(operand, is_operator));
    if (node.op == Op::kIn) {
      return absl::StrCat(nested ? "(" : "", parts[0], " in a set of ", node.Get<Members>().size(),
                          nested ? ")" : "");
    }
    if (!is_operator) {
      const absl::string_view name = node.op == Op::kApply ? Info(node.scalar_op).name : "if";
      return absl::StrCat(name, "(", absl::StrJoin(parts, ", "), ")");
    }
    const absl::string_view symbol = Info(node.scalar_op).symbol;
    if (parts.size() == 1) return absl::StrCat(symbol, parts[0]);
    return absl::StrCat(nested ? "(" : "", parts[0], " ", symbol, " ", parts[1], nested ? ")" : "");
  }

  const Graph& graph_;
  const NodeId root_;
  absl::flat_hash_map<NodeId, std::pair<std::string, double>> features_;
};

absl::Status AddTreePaths(Ranker& ranker, const Term& term, uint32_t position,
                          Explanation& explanation) {
  const BoundProfile& bound = ranker.profile().bound();
  const auto model = std::find_if(bound.models.begin(), bound.models.end(), [&](const auto& use) {
    return use.is_forest && use.output.node == term.value.node &&
           term.value.name.starts_with(use.output.name.substr(0, use.output.name.find('(') + 1));
  });
  if (model == bound.models.end()) return absl::OkStatus();
  std::vector<NodeId> nodes;
  for (const NamedNode& input : model->inputs) nodes.push_back(input.node);
  RANKEX_ASSIGN_OR_RETURN(const std::vector<Column> inputs, ranker.Inspect(nodes, {position}));
  TreeWalker(bound.graph, *model, inputs).AddPaths(term.depth + 1, explanation.lines);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Explanation> Explain(Ranker& ranker, uint32_t position, bool tree_paths) {
  const BoundProfile& bound = ranker.profile().bound();
  const bool ranks = !ranker.profile().options().expression_alone;
  Explanation explanation;
  if (const auto outcome = ranker.Outcome(position)) {
    explanation.lines.push_back(
        {absl::StrCat("relevance, at rank ", outcome->second), Tensor(outcome->first)});
  } else if (ranks) {
    explanation.lines.push_back({"dropped by a rank-score-drop-limit"});
  }
  for (size_t phase = 0; phase <= ranker.last_phase(); ++phase) {
    if (bound.scores[phase] == kNoNode) continue;
    const std::vector<uint32_t> window = ranker.Window(phase);
    if (std::count(window.begin(), window.end(), position) == 0) {
      explanation.lines.push_back(
          {absl::StrCat(kPhaseNames[phase], ": not among the ", window.size(),
                        " hits that it reranked, so at most rescaled to stay below them")});
      continue;
    }
    std::vector<Term> terms = bound.outlines[phase];
    const std::string whole = ranks ? std::string(kPhaseNames[phase]) : "the expression";
    terms.insert(terms.begin(), Term{.value = {whole, bound.scores[phase]}});
    std::vector<NodeId> nodes;
    nodes.reserve(terms.size());
    for (const Term& term : terms) nodes.push_back(term.value.node);
    RANKEX_ASSIGN_OR_RETURN(const std::vector<Column> values, ranker.Inspect(nodes, {position}));
    for (size_t i = 0; i < terms.size(); ++i) {
      const Term& term = terms[i];
      explanation.lines.push_back({term.value.name, values[i].Get(0), term.depth, term.sign});
      if (tree_paths) RANKEX_RETURN_IF_ERROR(AddTreePaths(ranker, term, position, explanation));
    }
  }
  return explanation;
}

std::string Explanation::Line::Caption() const {
  if (!value || is_number()) return label;
  if (value->cell_count() <= kMaxTensorText) {
    const std::string literal = PrintLiteral(*value);
    if (literal.size() <= kMaxTensorText) return absl::StrCat(label, " = ", literal);
  }
  return absl::StrCat(label, " = ", value->type().ToString(), " with ", value->cell_count(),
                      " cells");
}

std::string Explanation::ToText() const {
  std::string text;
  for (const Line& line : lines) {
    std::string number = line.is_number() ? absl::StrCat(line.value->AsDouble()) : "";
    number.resize(std::max(number.size() + 1, kValueColumn), ' ');
    const std::string indent =
        line.depth == 0 ? "" : std::string(4 * line.depth - 2, ' ') + line.sign + ' ';
    absl::StrAppend(&text, indent, number, line.Caption(), "\n");
  }
  return EscapeControls(text);
}

std::string Explanation::ToJson() const {
  std::string json = "[";
  for (size_t i = 0; i < lines.size(); ++i) {
    const Line& line = lines[i];
    absl::StrAppend(&json, "{\"label\":", JsonString(line.label));
    if (line.value) absl::StrAppend(&json, ",\"value\":", PrintJsonTensor(*line.value));
    if (line.sign != ' ') absl::StrAppend(&json, ",\"sign\":\"", std::string(1, line.sign), "\"");
    const int next = i + 1 < lines.size() ? lines[i + 1].depth : 0;
    json += next > line.depth ? ",\"parts\":[" : "}";
    for (int depth = line.depth; depth > next; --depth) json += "]}";
    if (next <= line.depth && i + 1 < lines.size()) json += ',';
  }
  return json + "]";
}

}  // namespace rankex
