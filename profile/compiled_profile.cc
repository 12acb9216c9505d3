#include "profile/compiled_profile.h"

#include <algorithm>

#include "base/status.h"

namespace rankex {
namespace {

constexpr size_t kDefaultRerankCount = 100;

// Those of the models that these values use.
std::vector<const ModelCheck*> ChecksOf(const BoundProfile& bound,
                                        absl::Span<const NodeId> values) {
  std::vector<const ModelCheck*> checks;
  if (bound.checks.empty()) return checks;
  const std::vector<NodeId> used = bound.graph.Reachable(values);
  for (const ModelCheck& check : bound.checks) {
    if (std::count(used.begin(), used.end(), check.value) > 0) checks.push_back(&check);
  }
  return checks;
}

}  // namespace

std::vector<NodeId> ValuesOf(const BoundProfile& bound, size_t part) {
  std::vector<NodeId> values;
  if (part < kPhaseCount) {
    if (bound.scores[part] != kNoNode) values.push_back(bound.scores[part]);
  } else if (part == kNormalizers) {
    for (const Normalizer& normalizer : bound.normalizers) values.push_back(normalizer.operand);
  } else {
    for (const NamedNode& feature :
         part == kMatchFeatures ? bound.match_features : bound.summary_features) {
      values.push_back(feature.node);
    }
  }
  return values;
}

absl::StatusOr<std::shared_ptr<const CompiledProfile>> CompiledProfile::Compile(
    std::shared_ptr<const Application> application, const ProfileName& name,
    const ProfileOptions& options) {
  RANKEX_ASSIGN_OR_RETURN(BoundProfile bound, BindProfile(std::move(application), name, options));
  return Compile(std::move(bound), options);
}

absl::StatusOr<std::shared_ptr<const CompiledProfile>> CompiledProfile::Compile(
    BoundProfile given, const ProfileOptions& options) {
  auto profile = std::make_shared<CompiledProfile>();
  const BoundProfile& bound = profile->bound_ = std::move(given);
  profile->options_ = options;
  std::vector<NodeId> all;
  for (size_t part = 0; part < kPartCount; ++part) {
    const std::vector<NodeId> values = ValuesOf(bound, part);
    RANKEX_ASSIGN_OR_RETURN(profile->parts_[part],
                            profile->CompileValues(values, part < kPhaseCount));
    all.insert(all.end(), values.begin(), values.end());
  }
  for (const std::vector<OutlineLine>& outline : bound.outlines) {
    for (const OutlineLine& term : outline) all.push_back(term.value.node);
  }
  for (const ModelCheck* check : ChecksOf(bound, all)) all.push_back(check->condition);
  std::vector<Input>& inputs = profile->inputs_;
  for (const NodeId id : bound.graph.Reachable(all)) {
    if (bound.graph[id].op == Op::kInput) inputs.push_back(bound.graph[id].Get<Input>());
  }
  std::sort(inputs.begin(), inputs.end(),
            [](const Input& a, const Input& b) { return a.name < b.name; });
  profile->reviewer_ = Reviewer(bound, inputs);
  return profile;
}

absl::StatusOr<Evaluation> CompiledProfile::CompileValues(absl::Span<const NodeId> values,
                                                          bool for_ranking) const {
  Evaluation evaluation;
  if (values.empty()) return evaluation;
  std::vector<NodeId> outputs(values.begin(), values.end());
  for (const ModelCheck* check : ChecksOf(bound_, values)) {
    outputs.push_back(check->condition);
    evaluation.check_messages.push_back(check->message);
  }
  CompileOptions options = options_.compile;
  options.for_ranking = for_ranking;
  RANKEX_ASSIGN_OR_RETURN(evaluation.program, Program::Compile(bound_.graph, outputs, options));
  return evaluation;
}

size_t CompiledProfile::RerankCount(Phase phase, const Query& query) const {
  if (bound_.scores[phase] == kNoNode) return 0;
  return query.phases[phase].rerank_count.value_or(
      bound_.phases[phase].rerank_count.value_or(kDefaultRerankCount));
}

std::optional<double> CompiledProfile::DropLimit(Phase phase, const Query& query) const {
  if (bound_.scores[phase] == kNoNode) return std::nullopt;
  return query.phases[phase].drop_limit ? query.phases[phase].drop_limit
                                        : bound_.phases[phase].drop_limit;
}

std::vector<Input> CompiledProfile::Needs() const {
  std::vector<Input> needs;
  for (const Input& input : inputs_) {
    if (bound_.sources.at(input.name).kind == InputSource::Kind::kSupplied) needs.push_back(input);
  }
  return needs;
}

absl::Status CompiledProfile::NotSupplied(const std::string& feature) const {
  const InputSource& source = bound_.sources.at(feature);
  const bool is_column = source.kind == InputSource::Kind::kColumn;
  const std::string message =
      absl::StrCat(is_column ? "the documents give no value for " : "rankex does not compute ",
                   feature, is_column ? "" : ", and it is not supplied");
  std::string note =
      absl::StrCat("give it with each document, as \"features\": {", JsonString(feature), ": ...}");
  if (!is_column && !source.note.empty()) note = source.note;
  if (source.first_use) return ErrorAt(source.first_use, message, {}, {note});
  return Invalid("the rank profile ", bound_.name.profile, " has no first-phase, so it ranks by ",
                 feature, "; ", message);
}

DocumentNeeds CompiledProfile::document_needs() const {
  DocumentNeeds needs = {.computed = bound_.computed};
  for (const Input& input : inputs_) {
    const InputSource& source = bound_.sources.at(input.name);
    needs.indexes.insert(source.indexes.begin(), source.indexes.end());
    // Documents may bring such a feature unannounced, and it then wins.
    if (source.match != nullptr) needs.computed.erase(input.name);
    if (source.kind == InputSource::Kind::kColumn || source.kind == InputSource::Kind::kSupplied ||
        source.match != nullptr) {
      needs.columns[input.name] = source.column;
    }
  }
  return needs;
}

}  // namespace rankex
