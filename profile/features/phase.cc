// Features that come from ranking itself: earlier scores, and normalizers over a window of hits.

#include <algorithm>

#include "base/status.h"
#include "expression/operations.h"
#include "profile/features/scope.h"

namespace rankex {
namespace {

constexpr double kDefaultRankOffset = 60;

template <InputSource::Kind kind>
absl::StatusOr<NodeId> BindScore(const Feature& feature, FeatureScope& scope) {
  return scope.AddInput(feature.name, TensorType(), {.kind = kind});
}

absl::StatusOr<NodeId> AddNormalizer(const Feature& feature, size_t argument,
                                     std::optional<double> rank_offset, FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(const NodeId operand, feature.bind_argument(argument));
  if (const TensorType& type = scope.graph().type(operand); !type.is_scalar()) {
    return Invalid(feature.name, " takes numbers, but ", feature.arguments[argument], " is ",
                   type.ToString());
  }
  if (!scope.graph()[operand].is_closed()) {
    return Invalid(feature.name, " cannot take the variable of a lambda or a generator");
  }
  std::vector<Normalizer>& normalizers = scope.bound().normalizers;
  const Normalizer wanted = {operand, rank_offset};
  const size_t number =
      std::find(normalizers.begin(), normalizers.end(), wanted) - normalizers.begin();
  if (number == normalizers.size()) normalizers.push_back(wanted);
  return scope.AddInput(
      absl::StrCat(rank_offset ? "reciprocal_rank" : "normalize_linear", "#", number), TensorType(),
      {.kind = InputSource::Kind::kNormalizer, .normalizer = number});
}

absl::StatusOr<NodeId> BindLinear(const Feature& feature, FeatureScope& scope) {
  return AddNormalizer(feature, 0, std::nullopt, scope);
}

absl::StatusOr<NodeId> BindReciprocalRank(const Feature& feature, FeatureScope& scope) {
  if (feature.arguments.size() == 1) return AddNormalizer(feature, 0, kDefaultRankOffset, scope);
  RANKEX_ASSIGN_OR_RETURN(const NodeId k, feature.bind_argument(1));
  const std::optional<double> offset = ConstantNumber(scope.graph(), k);
  if (!offset) return Invalid("the second argument of reciprocal_rank must be a constant number");
  return AddNormalizer(feature, 0, offset, scope);
}

absl::StatusOr<NodeId> BindFusion(const Feature& feature, FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(NodeId sum, AddNormalizer(feature, 0, kDefaultRankOffset, scope));
  for (size_t i = 1; i < feature.arguments.size(); ++i) {
    RANKEX_ASSIGN_OR_RETURN(const NodeId term,
                            AddNormalizer(feature, i, kDefaultRankOffset, scope));
    RANKEX_ASSIGN_OR_RETURN(sum, AddApply(scope.graph(), ScalarOp::kAdd, {sum, term}));
  }
  return sum;
}

constexpr FeatureDefinition kPhaseFeatures[] = {
    {"firstPhase", 0, 0, "score", BindScore<InputSource::Kind::kFirstPhase>},
    {"firstPhaseRank", 0, 0, "score", BindScore<InputSource::Kind::kFirstPhaseRank>},
    {"firstPhaseMax", 0, 0, "score", BindScore<InputSource::Kind::kFirstPhaseMax>},
    {"secondPhase", 0, 0, "score", BindScore<InputSource::Kind::kSecondPhase>},
    {"relevanceScore", 0, 0, "score", BindScore<InputSource::Kind::kRelevanceScore>},
    {"normalize_linear", 1, 1, "out", BindLinear},
    {"reciprocal_rank", 1, 2, "out", BindReciprocalRank},
    {"reciprocal_rank_fusion", 1, SIZE_MAX, "out", BindFusion},
};

}  // namespace

absl::Span<const FeatureDefinition> PhaseFeatures() { return kPhaseFeatures; }

}  // namespace rankex
