#include "profile/bound_profile.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "base/scalars.h"
#include "base/status.h"
#include "expression/parser.h"
#include "profile/features/scope.h"
#include "profile/match_settings.h"
#include "profile/outline.h"
#include "search/tree/build_tree.h"

namespace rankex {
namespace {

using Kind = InputSource::Kind;

class ProfileBinder {
 public:
  ProfileBinder(BoundProfile& bound, const RankProfile& profile, const ProfileOptions& options)
      : bound_(bound), profile_(profile), options_(options), scope_(bound, profile, options) {}

  absl::Status Bind() {
    RANKEX_RETURN_IF_ERROR(scope_.Load());
    RANKEX_RETURN_IF_ERROR(ReadMatchSettings(profile_, bound_));
    RANKEX_RETURN_IF_ERROR(BindPhase(kFirstPhase, {}));
    if (!options_.expression_alone) {
      std::vector<Kind> known = {Kind::kFirstPhase, Kind::kFirstPhaseRank, Kind::kFirstPhaseMax};
      RANKEX_RETURN_IF_ERROR(BindPhase(kSecondPhase, known));
      known.push_back(Kind::kSecondPhase);
      RANKEX_RETURN_IF_ERROR(BindLists(known));
      known.push_back(Kind::kRelevanceScore);
      known.push_back(Kind::kNormalizer);
      RANKEX_RETURN_IF_ERROR(BindPhase(kGlobalPhase, known));
      known.pop_back();
      for (const Normalizer& normalizer : bound_.normalizers) {
        RANKEX_RETURN_IF_ERROR(CheckInputs(normalizer.operand, known, "a normalizer"));
      }
    }
    RANKEX_RETURN_IF_ERROR(CheckInputSizes());
    bound_.calls = scope_.binder().calls();
    bound_.branches = scope_.binder().branches();
    for (size_t phase = 0; phase < kPhaseCount; ++phase) {
      if (!options_.outline || !expressions_[phase]) continue;
      bound_.outlines[phase] = Outline(expressions_[phase], scope_);
    }
    return absl::OkStatus();
  }

 private:
  absl::Status ReadSettings(Phase phase) {
    // A request has the same settings, so its rules and messages serve.
    constexpr absl::string_view kPrefixes[] = {"ranking.", "ranking.secondPhase.",
                                               "ranking.globalPhase."};
    Query settings;
    for (const auto& [name, key] : {std::pair("rerank-count", "rerankCount"),
                                    std::pair("rank-score-drop-limit", "rankScoreDropLimit")}) {
      const Statement* statement = profile_.Find(kPhaseNames[phase], name);
      if (statement == nullptr) continue;
      const Parameter parameter = {absl::StrCat(kPrefixes[phase], key), statement->value};
      if (const absl::Status status = settings.Set(parameter); !status.ok()) {
        return ErrorAt(statement->value_range, status.message().substr(parameter.key.size() + 2));
      }
    }
    bound_.phases[phase] = settings.phases[phase];
    return absl::OkStatus();
  }

  absl::Status BindPhase(Phase phase, const std::vector<Kind>& known) {
    Expr& expression = expressions_[phase];
    const Statement* statement = profile_.Find(kPhaseNames[phase], "expression");
    if (phase == kFirstPhase && !options_.expression.empty()) {
      RANKEX_ASSIGN_OR_RETURN(expression,
                              ParseExpression(options_.expression, bound_.application->limits()));
    } else if (statement != nullptr) {
      RANKEX_ASSIGN_OR_RETURN(expression, scope_.Parse(*statement));
    } else if (phase == kFirstPhase) {
      expression = Name("nativeRank");
    } else {
      return absl::OkStatus();
    }
    bound_.texts.push_back(expression);
    RANKEX_ASSIGN_OR_RETURN(bound_.scores[phase], scope_.Bind(expression));
    const TensorType& type = bound_.graph.type(bound_.scores[phase]);
    if (!options_.expression_alone) {
      RANKEX_RETURN_IF_ERROR(ReadSettings(phase));
      if (!type.is_scalar()) {
        return ErrorAt(expression->range,
                       absl::StrCat(kPhaseNames[phase], " must be a number, not ", type.ToString(),
                                    "; reduce it, as with sum()"));
      }
    }
    return CheckInputs(bound_.scores[phase], known, kPhaseNames[phase]);
  }

  absl::Status BindLists(const std::vector<Kind>& known) {
    for (const std::string& text : options_.match_features) {
      RANKEX_ASSIGN_OR_RETURN(const NodeId node,
                              scope_.BindText(SourceRange::Of("<feature>", text)));
      RANKEX_RETURN_IF_ERROR(CheckInputs(node, known, "match-features"));
      bound_.match_features.push_back({text, node});
    }
    if (!options_.match_features.empty()) return absl::OkStatus();
    RANKEX_RETURN_IF_ERROR(BindList("match-features", known, bound_.match_features));
    return BindList("summary-features", known, bound_.summary_features);
  }

  absl::Status BindList(absl::string_view kind, const std::vector<Kind>& known,
                        std::vector<NamedNode>& features) {
    for (const Statement* list : profile_.List(kind)) {
      for (const SourceRange& entry : SplitList(*list)) {
        RANKEX_ASSIGN_OR_RETURN(const Expr expression,
                                ParseExpression(entry, bound_.graph.limits()));
        if (expression->kind != SyntaxKind::kReference) {
          return ErrorAt(entry,
                         "expected a feature or a function; put an expression in a function");
        }
        NamedNode feature = {ToFeature(expression).ToString()};
        RANKEX_ASSIGN_OR_RETURN(feature.node, scope_.Bind(expression));
        RANKEX_RETURN_IF_ERROR(CheckInputs(feature.node, known, kind));
        if (listed_.emplace(kind, feature.name).second) features.push_back(std::move(feature));
      }
    }
    return absl::OkStatus();
  }

  static std::vector<SourceRange> SplitList(const Statement& list) {
    std::vector<SourceRange> entries;
    for (const absl::string_view piece : SplitOutsideBrackets(list.value, " \t\f\r\n,")) {
      const uint32_t begin = list.value_range.begin + (piece.data() - list.value.data());
      const bool continues = !entries.empty() && absl::StrContains("(.", piece[0]);
      if (!continues) entries.push_back({list.value_range.source, begin});
      entries.back().end = begin + piece.size();
    }
    return entries;
  }

  // An input that is not given is filled with zeros, so its type alone decides its size.
  absl::Status CheckInputSizes() const {
    const size_t limit = bound_.graph.limits().cells;
    for (const auto& [name, source] : bound_.sources) {
      if (source.column.type.subspace_size() <= limit) continue;
      return ErrorAt(source.first_use, absl::StrCat(source.column.type.ToString(),
                                                    " has more cells than the limit of ", limit));
    }
    return absl::OkStatus();
  }

  // Refuses a score that is not yet `known` where the value is needed.
  absl::Status CheckInputs(NodeId value, const std::vector<Kind>& known, absl::string_view user) {
    for (const NodeId id : bound_.graph.Reachable({value})) {
      if (bound_.graph[id].op != Op::kInput) continue;
      const std::string& name = bound_.graph[id].Get<Input>().name;
      const InputSource& source = bound_.sources.at(name);
      if (source.kind < Kind::kFirstPhase) continue;
      if (std::count(known.begin(), known.end(), source.kind) > 0) continue;
      return ErrorAt(source.first_use,
                     absl::StrCat(name.substr(0, name.find('#')), " is not known in ", user,
                                  options_.expression_alone ? " alone; supply its value" : ""));
    }
    return absl::OkStatus();
  }

  BoundProfile& bound_;
  const RankProfile& profile_;
  const ProfileOptions& options_;
  FeatureScope scope_;
  std::array<Expr, kPhaseCount> expressions_;
  std::set<std::pair<absl::string_view, std::string>> listed_;
};

}  // namespace

const Field* BoundProfile::AttributeOf(absl::string_view input) const {
  const auto source = sources.find(input);
  // Outputs such as .count, and tensors of labels, are numbers whatever the field holds.
  if (source == sources.end() || !source->second.column.type.is_scalar() ||
      !absl::StartsWith(input, "attribute(") || !absl::EndsWith(input, ")")) {
    return nullptr;
  }
  const Field* field = name.schema->FindField(source->second.column.field);
  // And a key of a weighted set gives its weight.
  return field != nullptr && !field->is_weighted_set() ? field : nullptr;
}

const Field* BoundProfile::AttributeOf(NodeId node) const {
  return graph[node].op == Op::kInput ? AttributeOf(graph[node].Get<Input>().name) : nullptr;
}

absl::Status BoundProfile::CheckFeeds(NodeId node, const std::string& input,
                                      bool takes_text) const {
  const Field* field = AttributeOf(node);
  if (field == nullptr || field->holds(FieldType::Kind::kString) == takes_text)
    return absl::OkStatus();
  return Invalid("the model was trained with ", takes_text ? "strings" : "numbers",
                 " as the values or categories of ", Quote(input), ", but the attribute ",
                 field->name, " holds ", takes_text ? "numbers" : "strings",
                 ", so none would ever match");
}

absl::StatusOr<QueryTree> BoundProfile::TreeOf(const Query& query,
                                               const std::string& stemming) const {
  return BuildTree(query, *name.schema, application->schemas(), stemming);
}

absl::StatusOr<BoundProfile> BindProfile(std::shared_ptr<const Application> application,
                                         const ProfileName& name, const ProfileOptions& options) {
  RANKEX_ASSIGN_OR_RETURN(const RankProfile profile,
                          RankProfile::Resolve(*name.schema, name.profile));
  BoundProfile bound = {.name = name, .graph = Graph(application->limits())};
  bound.application = std::move(application);
  RANKEX_RETURN_IF_ERROR(ProfileBinder(bound, profile, options).Bind());
  return bound;
}

}  // namespace rankex
