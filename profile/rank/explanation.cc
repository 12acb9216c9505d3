#include "profile/rank/explanation.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/terminal.h"
#include "base/text.h"
#include "profile/rank/tree_paths.h"
#include "tensor/forms/json.h"
#include "tensor/forms/literal.h"

namespace rankex {
namespace {

constexpr size_t kValueColumn = 12;
constexpr size_t kMaxTensorText = 120;

using Line = Explanation::Line;

std::string Describe(const Tensor& value) {
  if (value.cell_count() <= kMaxTensorText) {
    std::string literal = PrintLiteral(value);
    if (literal.size() <= kMaxTensorText) return literal;
  }
  return absl::StrCat(value.type().ToString(), " with ", value.cell_count(), " cells");
}

std::optional<double> NumberOf(const std::optional<Tensor>& value) {
  return value && value->type().is_scalar() ? std::optional(value->AsDouble()) : std::nullopt;
}

// What the first document has over the second; NaN unless both have a number.
double Lead(const Line& line) {
  return NumberOf(line.value).value_or(NAN) - NumberOf(line.other).value_or(NAN);
}

std::string Indent(const Line& line) {
  return line.depth == 0 ? "" : std::string(4 * line.depth - 2, ' ') + line.sign + ' ';
}

// Writes the lines for one candidate or for two.
class Explainer {
 public:
  Explainer(Ranker& ranker, std::vector<NamedCandidate> candidates, ExplainOptions options)
      : ranker_(ranker),
        bound_(ranker.profile().bound()),
        candidates_(std::move(candidates)),
        options_(options) {}

  absl::StatusOr<Explanation> Run() && {
    const bool ranks = !ranker_.profile().options().expression_alone;
    if (ranks) AddOutcome();
    for (size_t phase = 0; phase <= ranker_.last_phase(); ++phase) {
      if (bound_.scores[phase] == kNoNode) continue;
      RANKEX_RETURN_IF_ERROR(
          AddPhase(phase, ranks ? std::string(kPhaseNames[phase]) : "the expression"));
    }
    if (is_pair()) {
      explanation_.names = {candidates_[0].name, candidates_[1].name};
      if (ranks) explanation_.verdict = Verdict();
    }
    return std::move(explanation_);
  }

 private:
  bool is_pair() const { return candidates_.size() == 2; }

  // A line with the value of each candidate that is `present_`, by its number among those.
  void Add(std::string label, int depth, char sign, absl::FunctionRef<Tensor(size_t)> value) {
    Line line = {.label = std::move(label), .depth = depth, .sign = sign};
    for (size_t i = 0; i < present_.size(); ++i)
      (present_[i] == 0 ? line.value : line.other) = value(i);
    explanation_.lines.push_back(std::move(line));
  }

  std::string Each(absl::FunctionRef<std::string(size_t)> text) const {
    return present_.size() == 1 ? text(0) : absl::StrCat(text(0), " against ", text(1));
  }

  std::string Whose(size_t candidate) const {
    return is_pair() ? candidates_[candidate].name + " is " : "";
  }

  void AddOutcome() {
    std::vector<std::pair<double, size_t>> outcomes;
    for (size_t i = 0; i < candidates_.size(); ++i) {
      const auto outcome = ranker_.Outcome(candidates_[i].position);
      if (outcome) {
        present_.push_back(i);
        outcomes.push_back(*outcome);
      } else {
        const bool matches = ranker_.Selects(candidates_[i].position);
        explanation_.lines.push_back({Whose(i) + (matches ? "dropped by a rank-score-drop-limit"
                                                          : "not matched by the query")});
      }
    }
    if (outcomes.empty()) return;
    Add("relevance, at rank " + Each([&](size_t i) { return absl::StrCat(outcomes[i].second); }), 0,
        ' ', [&](size_t i) { return Tensor(outcomes[i].first); });
  }

  absl::Status AddPhase(size_t phase, const std::string& whole) {
    const std::vector<uint32_t> window = ranker_.Window(phase);
    present_.clear();
    positions_.clear();
    for (size_t i = 0; i < candidates_.size(); ++i) {
      if (phase == kFirstPhase || std::ranges::count(window, candidates_[i].position) > 0) {
        present_.push_back(i);
        positions_.push_back(candidates_[i].position);
        continue;
      }
      if (!ranker_.Selects(candidates_[i].position)) continue;
      explanation_.lines.push_back(
          {absl::StrCat(kPhaseNames[phase], ": ", Whose(i), "not among the ", window.size(),
                        " hits that it reranked, so at most rescaled to stay below them")});
    }
    if (present_.empty()) return absl::OkStatus();
    if (present_.size() == 2) last_shared_ = explanation_.lines.size();
    lone_window_ = present_.size() == 1
                       ? absl::StrCat("only ", Whose(present_[0]), "among the ", window.size(),
                                      " hits that ", whole, " reranked")
                       : "";
    std::vector<OutlineLine> terms = bound_.outlines[phase];
    terms.insert(terms.begin(), OutlineLine{.value = {whole, bound_.scores[phase]}});
    std::vector<NodeId> nodes;
    nodes.reserve(terms.size());
    for (const OutlineLine& term : terms) nodes.push_back(term.value.node);
    RANKEX_ASSIGN_OR_RETURN(const std::vector<Column> values, ranker_.Inspect(nodes, positions_));
    for (size_t i = 0; i < terms.size(); ++i) {
      const OutlineLine& term = terms[i];
      const std::string label = term.value.name + RanksBehind(term, values[i], window.size());
      Add(label, term.depth, term.sign, [&](size_t row) { return values[i].Get(row); });
      RANKEX_RETURN_IF_ERROR(AddForest(term));
      if (i + 1 == terms.size() || terms[i + 1].depth <= term.depth)
        RANKEX_RETURN_IF_ERROR(AddParts(term));
    }
    return absl::OkStatus();
  }

  // Empty unless the term is a reciprocal rank.
  std::string RanksBehind(const OutlineLine& term, const Column& values, size_t window) const {
    const Node& node = bound_.graph[term.value.node];
    if (node.op != Op::kInput || !term.value.name.starts_with("reciprocal_rank(")) return "";
    const InputSource& source = bound_.sources.at(node.Get<Input>().name);
    if (source.kind != InputSource::Kind::kNormalizer) return "";
    const double offset = bound_.normalizers[source.normalizer].rank_offset.value_or(0);
    const auto rank = [&](size_t i) {
      return absl::StrCat(std::llround(1 / values.Get(i).AsDouble() - offset));
    };
    return absl::StrCat(": rank ", Each(rank), " of ", window);
  }

  // What a text feature has from each of the query's terms.
  absl::Status AddParts(const OutlineLine& term) {
    const Node& node = bound_.graph[term.value.node];
    if (node.op != Op::kInput) return absl::OkStatus();
    const std::string& name = node.Get<Input>().name;
    const PartsFinder& find = bound_.sources.at(name).parts;
    if (!find || ranker_.search().Supplies(name)) return absl::OkStatus();
    std::vector<std::pair<std::string, std::array<double, 2>>> parts;
    for (size_t i = 0; i < positions_.size(); ++i) {
      RANKEX_ASSIGN_OR_RETURN(const FeatureParts own,
                              find(ranker_.context(), ranker_.search().row(positions_[i])));
      for (const auto& [label, value] : own) {
        auto part = std::ranges::find(parts, label, &decltype(parts)::value_type::first);
        if (part == parts.end()) part = parts.insert(part, {label, {}});
        part->second[i] += value;
      }
    }
    for (const auto& part : parts)
      Add(part.first, term.depth + 1, '+', [&](size_t i) { return Tensor(part.second[i]); });
    return absl::OkStatus();
  }

  absl::Status AddForest(const OutlineLine& term) {
    const auto model = std::ranges::find_if(bound_.models, [&](const ModelUse& use) {
      return use.is_forest && use.output.node == term.value.node &&
             term.value.name.starts_with(use.output.name.substr(0, use.output.name.find('(') + 1));
    });
    if (model == bound_.models.end() || !(options_.tree_paths || options_.contributions))
      return absl::OkStatus();
    std::vector<NodeId> nodes;
    for (const NamedNode& input : model->inputs) nodes.push_back(input.node);
    RANKEX_ASSIGN_OR_RETURN(const std::vector<Column> columns, ranker_.Inspect(nodes, positions_));
    std::vector<std::vector<double>> inputs(positions_.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      for (const Column& column : columns) inputs[i].push_back(column.Get(i).AsDouble());
    }
    if (options_.contributions && model->contributions)
      AddContributions(*model, inputs, term.depth + 1);
    if (options_.tree_paths) AddTreePaths(*model, inputs, term.depth + 1);
    return absl::OkStatus();
  }

  // The largest first, or those in which two candidates differ most.
  void AddContributions(const ModelUse& model, const std::vector<std::vector<double>>& inputs,
                        int depth) {
    std::vector<std::vector<double>> shares;
    for (const std::vector<double>& row : inputs) {
      absl::StatusOr<std::vector<double>> some = model.contributions(row);
      if (!some.ok()) {
        explanation_.lines.push_back(
            {absl::StrCat("no contributions: ", some.status().message()), {}, depth});
        return;
      }
      shares.push_back(*std::move(some));
    }
    Add("the margin, by contribution (TreeSHAP)", depth, ' ',
        [&](size_t i) { return Tensor(std::accumulate(shares[i].begin(), shares[i].end(), 0.0)); });
    std::vector<size_t> order(model.inputs.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](size_t input) {
      return std::fabs(shares[0][input] - (shares.size() == 2 ? shares[1][input] : 0));
    });
    for (const size_t input : order) {
      Add("from " + model.inputs[input].name, depth + 1, '+',
          [&](size_t i) { return Tensor(shares[i][input]); });
    }
    Add("the mean in training", depth + 1, '+', [&](size_t i) { return Tensor(shares[i].back()); });
  }

  void AddTreePaths(const ModelUse& model, const std::vector<std::vector<double>>& inputs,
                    int depth) {
    std::vector<std::vector<TreePath>> paths;
    paths.reserve(inputs.size());
    for (const std::vector<double>& row : inputs)
      paths.push_back(FindTreePaths(bound_.graph, model, row));
    for (size_t tree = 0; tree < paths[0].size(); ++tree) {
      const bool is_shared = paths[0][tree].decisions == paths.back()[tree].decisions;
      const auto way = [&](size_t i) { return paths[i][tree].decisions; };
      Add(absl::StrCat("tree ", tree, ": ", is_shared ? way(0) : Each(way)), depth, ' ',
          [&](size_t i) { return Tensor(paths[i][tree].leaf); });
    }
  }

  // Follows the summand that favours the winner most, for as long as that is a sum itself or only
  // stands for one.
  std::string LargestPart(size_t line, double favour) const {
    const std::vector<Line>& lines = explanation_.lines;
    std::string text;
    while (true) {
      std::optional<size_t> largest;
      double most = 0;
      for (size_t i = line + 1; i < lines.size() && lines[i].depth > lines[line].depth; ++i) {
        const bool is_same =
            lines[i].value == lines[line].value && lines[i].other == lines[line].other;
        if (lines[i].depth != lines[line].depth + 1 || (lines[i].sign == ' ' && !is_same)) continue;
        const double lead = Lead(lines[i]) * (lines[i].sign == '-' ? -favour : favour);
        if (lead > most) std::tie(largest, most) = std::pair(i, lead);
      }
      if (!largest) return text;
      line = *largest;
      if (lines[line].sign == ' ') continue;
      if (lines[line].sign == '-') favour = -favour;
      text = absl::StrCat(", and gains most, ", most, ", from ", lines[line].label);
    }
  }

  std::string Verdict() const {
    const auto one = ranker_.Outcome(candidates_[0].position);
    const auto other = ranker_.Outcome(candidates_[1].position);
    if (!one && !other) return "neither is a hit";
    const bool first_wins = !other || (one && one->second < other->second);
    const std::string& loser = candidates_[first_wins ? 1 : 0].name;
    const std::string order =
        absl::StrCat(candidates_[first_wins ? 0 : 1].name, " is above ", loser);
    if (!one || !other) return absl::StrCat(order, ", which is not a hit");
    if (one->first == other->first)
      return order + " only as the earlier of two with the same score";
    const Line& deciding = explanation_.lines[last_shared_];
    const double favour = first_wins ? 1 : -1;
    const double lead = Lead(deciding) * favour;
    const std::string why =
        std::isnan(lead)
            ? absl::StrCat("in ", deciding.label, ", a score that is not finite ranks last")
        : lead > 0 ? absl::StrCat("it leads by ", lead, " in ", deciding.label,
                                  LargestPart(last_shared_, favour))
                   : absl::StrCat("it has no lead in ", deciding.label);
    return absl::StrCat(order, ": ", why, lone_window_.empty() ? "" : "; ", lone_window_);
  }

  Ranker& ranker_;
  const BoundProfile& bound_;
  const std::vector<NamedCandidate> candidates_;
  const ExplainOptions options_;
  Explanation explanation_;

  // The candidates that the current lines are about, and their positions.
  std::vector<size_t> present_;
  std::vector<uint32_t> positions_;
  // The line of the last phase that scored both, and what to say of a later one that scored one.
  size_t last_shared_ = 0;
  std::string lone_window_;
};

std::string PairText(const Explanation& explanation) {
  std::vector<std::vector<std::string>> rows = {
      {explanation.names[0], explanation.names[1], "difference"}};
  for (const Line& line : explanation.lines) {
    const auto cell = [](std::optional<double> number) {
      return number ? absl::StrCat(*number) : "";
    };
    const double lead = Lead(line);
    rows.push_back({cell(NumberOf(line.value)), cell(NumberOf(line.other)),
                    std::isnan(lead) || lead == 0 ? "" : absl::StrFormat("%+g", lead),
                    Indent(line) + line.Caption()});
  }
  const std::string& verdict = explanation.verdict;
  return absl::StrCat(EscapeControls(verdict), verdict.empty() ? "" : "\n\n",
                      FormatTable(rows, "rrr"));
}

}  // namespace

absl::StatusOr<Explanation> Explain(Ranker& ranker, uint32_t position, ExplainOptions options) {
  return Explainer(ranker, {{"", position}}, options).Run();
}

absl::StatusOr<Explanation> ExplainOrder(Ranker& ranker, const NamedCandidate& first,
                                         const NamedCandidate& second, ExplainOptions options) {
  if (first.position == second.position) return Invalid("both are the document ", first.name);
  return Explainer(ranker, {first, second}, options).Run();
}

std::string Explanation::Line::Caption() const {
  std::vector<std::string> tensors;
  for (const std::optional<Tensor>& one : {value, other}) {
    if (one && !one->type().is_scalar()) tensors.push_back(Describe(*one));
  }
  tensors.erase(std::unique(tensors.begin(), tensors.end()), tensors.end());
  return tensors.empty() ? label : absl::StrCat(label, " = ", absl::StrJoin(tensors, " against "));
}

std::string Explanation::ToText() const {
  if (!names.empty()) return PairText(*this);
  std::string text;
  for (const Line& line : lines) {
    std::string number = line.is_number() ? absl::StrCat(line.value->AsDouble()) : "";
    number.resize(std::max(number.size() + 1, kValueColumn), ' ');
    absl::StrAppend(&text, Indent(line), number, line.Caption(), "\n");
  }
  return EscapeControls(text);
}

std::string Explanation::ToJson() const {
  std::string json = "[";
  for (size_t i = 0; i < lines.size(); ++i) {
    const Line& line = lines[i];
    absl::StrAppend(&json, "{\"label\":", JsonString(line.label));
    if (line.value) absl::StrAppend(&json, ",\"value\":", PrintJsonTensor(*line.value));
    if (line.other) absl::StrAppend(&json, ",\"other\":", PrintJsonTensor(*line.other));
    if (line.sign != ' ') absl::StrAppend(&json, ",\"sign\":\"", std::string(1, line.sign), "\"");
    const int next = i + 1 < lines.size() ? lines[i + 1].depth : 0;
    json += next > line.depth ? ",\"parts\":[" : "}";
    for (int depth = line.depth; depth > next; --depth) json += "]}";
    if (next <= line.depth && i + 1 < lines.size()) json += ',';
  }
  return json + "]";
}

}  // namespace rankex
