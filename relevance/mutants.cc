#include "relevance/mutants.h"

#include <cmath>
#include <map>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/scalars.h"
#include "base/status.h"
#include "importer/profile_text.h"
#include "profile/features/scope.h"
#include "tensor/cells.h"

namespace rankex {
namespace {

// The cells of a larger literal are data, and not logic.
constexpr size_t kMaxLiteralCells = 16;

struct Swap {
  absl::string_view from;
  absl::string_view to;
  absl::string_view kind;
};

constexpr Swap kOperatorSwaps[] = {
    {"+", "-", "a sign"},         {"-", "+", "a sign"},         {"*", "/", "an operator"},
    {"/", "*", "an operator"},    {"&&", "||", "an operator"},  {"||", "&&", "an operator"},
    {"<", "<=", "a comparison"},  {"<", ">", "a comparison"},   {"<=", "<", "a comparison"},
    {"<=", ">=", "a comparison"}, {">", ">=", "a comparison"},  {">", "<", "a comparison"},
    {">=", ">", "a comparison"},  {">=", "<=", "a comparison"}, {"==", "!=", "a comparison"},
    {"!=", "==", "a comparison"}, {"~=", "!=", "a comparison"},
};

constexpr std::pair<absl::string_view, absl::string_view> kAggregatorSwaps[] = {
    {"sum", "max"},    {"avg", "max"},       {"max", "min"},
    {"min", "max"},    {"prod", "sum"},      {"count", "sum"},
    {"median", "avg"}, {"argmax", "argmin"}, {"argmin", "argmax"},
};

bool IsOperator(const Expr& expression, ScalarOp one, ScalarOp other) {
  return expression->kind == SyntaxKind::kOperator &&
         (expression->op == one || expression->op == other);
}

class MutantFinder {
 public:
  explicit MutantFinder(std::shared_ptr<const Application> application)
      : application_(std::move(application)) {}

  absl::Status AddProfile(const ProfileName& name) {
    RANKEX_ASSIGN_OR_RETURN(const RankProfile profile,
                            RankProfile::Resolve(*name.schema, name.profile));
    BoundProfile bound = {.application = application_, .name = name, .graph = Graph()};
    const ProfileOptions options;
    const FeatureScope scope(bound, profile, options);
    profile_ = name.ToString();
    for (const auto& [function, statement] : profile.All("function")) {
      function_ = function;
      RANKEX_RETURN_IF_ERROR(AddExpression(scope, statement->children[0]));
    }
    function_.clear();
    for (const absl::string_view phase : kPhaseNames) {
      for (const auto& [setting, statement] : profile.All(phase)) {
        if (setting == "expression") RANKEX_RETURN_IF_ERROR(AddExpression(scope, *statement));
        if (setting == "rerank-count" || setting == "rank-score-drop-limit") AddSetting(*statement);
      }
    }
    for (const char* kind : {"input", "constant", "rank-property"}) {
      for (const auto& [setting, statement] : profile.All(kind)) AddSetting(*statement);
    }
    return absl::OkStatus();
  }

  std::vector<Mutant> Finish() && {
    std::vector<Mutant> mutants;
    mutants.reserve(mutants_.size());
    for (auto& entry : mutants_) mutants.push_back(std::move(entry.second));
    return mutants;
  }

 private:
  static bool IsImported(const Statement& statement) {
    return absl::StrContains(statement.value_range.source->text, kImportedProfileMark);
  }

  void Add(const SourceRange& range, absl::string_view replacement, absl::string_view kind) {
    if (!range || !application_->files().Contains(range.source->name)) return;
    const auto key =
        std::tuple(range.source->name, range.begin, range.end, std::string(replacement));
    const Mutant mutant = {range, std::string(replacement), kind, {}, function_};
    mutants_.try_emplace(key, mutant).first->second.profiles.insert(profile_);
  }

  // Only if the node is spelt so, which one that stands for a `switch` is not.
  void AddSwap(const Expr& node, const Swap& swap) {
    if (!node->range) return;
    const SourceRange word = {node->range.source, node->caret,
                              static_cast<uint32_t>(node->caret + swap.from.size())};
    if (word.end <= node->range.end && word.text() == swap.from) Add(word, swap.to, swap.kind);
  }

  void AddConstant(const SourceRange& range, double number) {
    if (std::isfinite(2 * number))
      Add(range, PrintNumber(number == 0 ? 1 : 2 * number), "a constant");
  }

  void AddSetting(const Statement& statement) {
    const std::optional<double> number = ParseNumber(StripQuotes(statement.value));
    if (number && !IsImported(statement)) AddConstant(statement.value_range, *number);
  }

  void AddOperator(const Expr& node) {
    const absl::string_view symbol = Info(node->op).symbol;
    if (node->children.size() == 1) return AddSwap(node, {symbol, "", "a sign"});
    for (const Swap& swap : kOperatorSwaps) {
      if (swap.from == symbol) AddSwap(node, swap);
    }
    const auto is_sum = [](const Expr& one) {
      return IsOperator(one, ScalarOp::kAdd, ScalarOp::kSubtract);
    };
    const auto is_product = [](const Expr& one) {
      return IsOperator(one, ScalarOp::kMultiply, ScalarOp::kDivide);
    };
    for (const Expr& operand : node->children) {
      if (is_sum(node) && !is_sum(operand) && operand->range.text() != "0")
        Add(operand->range, "0", "a dropped term");
      if (is_product(node) && !is_product(operand) && operand->kind != SyntaxKind::kNumber) {
        Add(operand->range, "1", "a dropped factor");
      }
    }
  }

  void AddCall(const Expr& node) {
    if (node->children.empty()) return;
    const Expr& aggregator =
        node->text == "reduce" && node->children.size() > 1 ? node->children[1] : node;
    for (const auto& [from, to] : kAggregatorSwaps) {
      if (aggregator->text == from) AddSwap(aggregator, {from, to, "an aggregator"});
    }
    const Expr& condition = node->children[0];
    if (node->text == "if" && condition->kind != SyntaxKind::kOperator && condition->range) {
      Add(condition->range, absl::StrCat("!(", condition->range.text(), ")"), "a condition");
    }
  }

  absl::Status AddExpression(const FeatureScope& scope, const Statement& statement) {
    if (IsImported(statement)) return absl::OkStatus();
    RANKEX_ASSIGN_OR_RETURN(const Expr expression, scope.Parse(statement));
    for (std::vector<Expr> stack = {expression}; !stack.empty();) {
      const Expr node = stack.back();
      stack.pop_back();
      if (node->kind == SyntaxKind::kLiteral && node->children.size() > kMaxLiteralCells) continue;
      stack.insert(stack.end(), node->children.begin(), node->children.end());
      if (node->kind == SyntaxKind::kNumber) AddConstant(node->range, node->number);
      if (node->kind == SyntaxKind::kOperator) AddOperator(node);
      if (node->kind == SyntaxKind::kReference) AddCall(node);
    }
    return absl::OkStatus();
  }

  std::shared_ptr<const Application> application_;
  std::string profile_;
  std::string function_;
  std::map<std::tuple<std::string, uint32_t, uint32_t, std::string>, Mutant> mutants_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<const Application>> Mutant::ApplyTo(
    const Application& application) const {
  std::string text = range.source->text;
  text.replace(range.begin, range.end - range.begin, replacement);
  return Application::Load(application.files().With(range.source->name, std::move(text)),
                           application.limits());
}

absl::StatusOr<std::vector<Mutant>> FindMutants(
    const std::shared_ptr<const Application>& application, const std::set<std::string>& profiles) {
  MutantFinder finder(application);
  for (const ProfileName& name : application->Profiles()) {
    if (profiles.contains(name.ToString())) RANKEX_RETURN_IF_ERROR(finder.AddProfile(name));
  }
  return std::move(finder).Finish();
}

}  // namespace rankex
