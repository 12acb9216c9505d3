#include "relevance/property.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/text.h"
#include "tensor/cells.h"

namespace rankex {
namespace {

constexpr int kShrinkingPasses = 3;
constexpr size_t kMaxValueText = 300;

using Sample = std::vector<Variable::Cells>;

std::vector<std::string> NamedFeatures(const TestCase& test) {
  std::vector<std::string> names;
  names.reserve(test.for_all.size() + test.claims.size());
  for (const auto& [name, allowed] : test.for_all) names.push_back(name);
  for (const Claim& claim : test.claims) {
    if (!claim.feature.empty()) names.push_back(claim.feature);
  }
  return names;
}

std::vector<double> Landmarks(const Graph& graph) {
  std::vector<double> numbers = {1};
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].op == Op::kNumber && std::isfinite(graph[id].number))
      numbers.push_back(graph[id].number);
  }
  return numbers;
}

// Those that the test names, and all that documents would give.
absl::StatusOr<std::vector<Variable>> FindVariables(const TestCase& test,
                                                    const CompiledProfile& profile) {
  using Kind = InputSource::Kind;
  const std::vector<std::string> named = NamedFeatures(test);
  std::vector<std::string> names;
  for (const Input& input : profile.inputs()) names.push_back(input.name);
  for (const std::string& name : named) {
    if (std::ranges::count(names, name) == 0)
      return Invalid("nothing reads ", name, Suggest(name, names));
  }
  const BoundProfile& bound = profile.bound();
  const std::vector<double> landmarks = Landmarks(bound.graph);
  std::vector<Variable> variables;
  for (const Input& input : profile.inputs()) {
    const InputSource& source = bound.sources.at(input.name);
    const bool is_of_documents = source.kind == Kind::kColumn || source.kind == Kind::kComputed ||
                                 source.kind == Kind::kSupplied;
    if (std::ranges::count(named, input.name) == 0 && (!is_of_documents || source.defaults_to_one))
      continue;
    const auto given = test.for_all.find(input.name);
    variables.emplace_back(
        input, given != test.for_all.end() ? given->second : Allowed::ByDefault(input, bound),
        landmarks);
  }
  return variables;
}

class Refuter {
 public:
  Refuter(const TestCase& test, const Claim& claim, Ranker& ranker, Query query,
          std::vector<Variable> variables, Coverage* coverage)
      : test_(test),
        claim_(claim),
        ranker_(ranker),
        query_(std::move(query)),
        variables_(std::move(variables)),
        coverage_(coverage) {}

  absl::StatusOr<std::string> Run() {
    RANKEX_RETURN_IF_ERROR(Prepare());
    Dice dice(0);
    for (size_t number = 0; number < test_.cases; ++number) {
      Sample sample = Draw(dice, number);
      RANKEX_ASSIGN_OR_RETURN(const std::string fault, Fault(sample));
      if (!fault.empty()) return Counterexample(std::move(sample));
    }
    return "";
  }

 private:
  // What comes of one document.
  struct Scores {
    std::optional<Tensor> last;  // Nothing if it was dropped.
    std::vector<std::pair<absl::string_view, double>> phases;
  };

  bool is_trend() const { return claim_.kind == Claim::Kind::kMonotonic; }
  bool is_alone() const { return ranker_.profile().options().expression_alone; }
  bool Moves(size_t variable) const { return variables_[variable].input().name == claim_.feature; }

  // The feature that moves gets a second variable, which comes last.
  absl::Status Prepare() {
    const BoundProfile& bound = ranker_.profile().bound();
    for (size_t phase = 0; phase < kPhaseCount && !is_alone() && !is_trend(); ++phase) {
      RANKEX_ASSIGN_OR_RETURN(phases_[phase],
                              ranker_.profile().CompileValues(ValuesOf(bound, phase)));
    }
    if (!is_trend()) return absl::OkStatus();
    while (!Moves(moving_)) ++moving_;
    variables_.push_back(Variable(variables_[moving_]));
    if (variables_.back().input().type.is_scalar() &&
        bound.graph.type(bound.scores[kFirstPhase]).is_scalar()) {
      return absl::OkStatus();
    }
    return Invalid("only numbers rise and fall, and not tensors");
  }

  // In the first, all is unset that may be.
  Sample Draw(Dice& dice, size_t number) const {
    Sample sample;
    for (size_t i = 0; i < variables_.size(); ++i) {
      const bool is_unset =
          variables_[i].may_be_unset() && !Moves(i) && (number == 0 || dice.Below(5) == 0);
      sample.push_back(is_unset ? Variable::Cells() : variables_[i].Draw(dice));
    }
    return sample;
  }

  // The samples are documents of one query, whose inputs are those of the first.
  absl::StatusOr<std::vector<Scores>> Score(const std::vector<Sample>& samples) {
    Documents documents(samples.size());
    for (size_t i = 0; i < variables_.size() - (is_trend() ? 1 : 0); ++i) {
      const Input& input = variables_[i].input();
      Column column(input.type);
      for (const Sample& sample : samples) column.Append(variables_[i].ToTensor(sample[i]));
      if (input.stage == Stage::kQuery)
        query_.inputs[InputOfKey(input.name).value_or(input.name)] = {column.Get(0)};
      documents.SetColumn(input.name, std::move(column));
    }
    const Search search = {
        .documents = documents, .query = query_, .supplied = &documents, .with_features = false};
    RANKEX_ASSIGN_OR_RETURN(std::vector<Scores> scores, Score(search));
    if (coverage_ != nullptr) RANKEX_RETURN_IF_ERROR(coverage_->Record(ranker_));
    return scores;
  }

  absl::StatusOr<std::vector<Scores>> Score(const Search& search) {
    std::vector<Scores> scores(search.size());
    if (is_alone()) {
      RANKEX_ASSIGN_OR_RETURN(const Column values, ranker_.Evaluate(search));
      for (size_t i = 0; i < scores.size(); ++i) scores[i].last = values.Get(i);
      return scores;
    }
    RANKEX_RETURN_IF_ERROR(ranker_.Rank(search).status());
    for (size_t i = 0; i < scores.size(); ++i) {
      if (const auto outcome = ranker_.Outcome(i)) scores[i].last = Tensor(outcome->first);
    }
    for (size_t phase = 0; phase < kPhaseCount; ++phase) {
      if (phases_[phase].program == nullptr || ranker_.Window(phase).empty()) continue;
      RANKEX_ASSIGN_OR_RETURN(const std::vector<Column> value,
                              ranker_.Inspect(phases_[phase], {0}));
      scores[0].phases.emplace_back(kPhaseNames[phase], value[0].Get(0).AsDouble());
    }
    return scores;
  }

  double Slack(double value) const {
    return std::isfinite(value) ? test_.tolerance * std::fabs(value) : 0;
  }

  // A phase that gives NaN ranks the document last, so the final score would not show it.
  absl::StatusOr<std::string> StateFault(const Sample& sample) {
    RANKEX_ASSIGN_OR_RETURN(const std::vector<Scores> scores, Score(std::vector<Sample>{sample}));
    const auto is_broken = [&](double value) {
      return std::isnan(value) || (claim_.kind == Claim::Kind::kFinite && std::isinf(value));
    };
    for (const auto& [phase, value] : scores[0].phases) {
      if (is_broken(value)) return absl::StrCat(phase, " is ", PrintNumber(value));
    }
    const std::optional<Tensor>& last = scores[0].last;
    for (size_t i = 0; last && i < last->cell_count(); ++i) {
      const double value = last->cell(i);
      if (is_broken(value) || value < claim_.low - Slack(claim_.low) ||
          value > claim_.high + Slack(claim_.high)) {
        return absl::StrCat(last->type().is_scalar() ? "it is " : "a cell is ", PrintNumber(value));
      }
    }
    return "";
  }

  absl::StatusOr<std::string> TrendFault(const Sample& sample) {
    std::vector<Sample> ends = {sample, sample};
    ends[1][moving_] = sample.back();
    const double step = (sample.back()[0] - sample[moving_][0]) * claim_.feature_direction;
    if (step == 0) return "";
    if (step < 0) std::swap(ends[0], ends[1]);
    // As two documents of one query if they can be, so that normalizers compare them.
    RANKEX_ASSIGN_OR_RETURN(std::vector<Scores> scores, Score(ends));
    if (variables_[moving_].input().stage == Stage::kQuery) {
      RANKEX_ASSIGN_OR_RETURN(const std::vector<Scores> after,
                              Score(std::vector<Sample>(2, ends[1])));
      scores[1] = after[0];
    }
    const auto value = [&](size_t i) {
      const double score = scores[i].last.value_or(Tensor(NAN)).AsDouble();
      return std::isnan(score) ? -INFINITY : score;
    };
    const auto text = [&](size_t i) {
      return scores[i].last ? PrintNumber(scores[i].last->AsDouble()) : "dropped";
    };
    const double gain = value(1) == value(0) ? 0 : (value(1) - value(0)) * claim_.score_direction;
    if (claim_.is_strict ? gain > 0 : gain >= -Slack(value(0))) return "";
    return absl::StrCat("it goes from ", text(0), " to ", text(1), " as ", claim_.feature,
                        " goes from ", variables_[moving_].ToText(ends[0][moving_]), " to ",
                        variables_[moving_].ToText(ends[1][moving_]));
  }

  absl::StatusOr<std::string> Fault(const Sample& sample) {
    return is_trend() ? TrendFault(sample) : StateFault(sample);
  }

  absl::StatusOr<std::string> Counterexample(Sample sample) {
    const auto still_fails = [&] { return !Fault(sample).value_or("").empty(); };
    for (int pass = 0; pass < kShrinkingPasses; ++pass) {
      for (size_t i = 0; i < variables_.size(); ++i) variables_[i].Shrink(sample[i], still_fails);
    }
    RANKEX_ASSIGN_OR_RETURN(const std::string fault, Fault(sample));
    std::string others;
    for (size_t i = 0; i < variables_.size(); ++i) {
      if (Moves(i)) continue;
      absl::StrAppend(&others, "\n  ", variables_[i].input().name, ": ",
                      Shorten(variables_[i].ToText(sample[i]), kMaxValueText));
    }
    return absl::StrCat("`", claim_.sentence, "` does not hold: ", fault,
                        others.empty() ? "" : ", with", others);
  }

  const TestCase& test_;
  const Claim& claim_;
  Ranker& ranker_;
  Query query_;
  std::vector<Variable> variables_;
  Coverage* coverage_;
  size_t moving_ = 0;
  std::array<Evaluation, kPhaseCount> phases_;
};

}  // namespace

void SupplyVariables(const TestCase& test, ProfileOptions& options) {
  for (const std::string& name : NamedFeatures(test)) {
    if (!InputOfKey(name)) options.supplied.push_back({name});
  }
}

absl::StatusOr<std::string> CheckClaims(const TestCase& test, Ranker& ranker, const Query& query,
                                        Coverage* coverage) {
  RANKEX_ASSIGN_OR_RETURN(const std::vector<Variable> variables,
                          FindVariables(test, ranker.profile()));
  std::vector<std::string> faults;
  for (const Claim& claim : test.claims) {
    RANKEX_ASSIGN_OR_RETURN(std::string fault,
                            Refuter(test, claim, ranker, query, variables, coverage).Run());
    if (!fault.empty()) faults.push_back(std::move(fault));
  }
  return absl::StrJoin(faults, "\n");
}

}  // namespace rankex
