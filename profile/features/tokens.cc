// The inputs of a cross-encoder.

#include <array>

#include "absl/strings/numbers.h"
#include "absl/strings/substitute.h"
#include "base/status.h"
#include "profile/features/scope.h"

namespace rankex {
namespace {

// The sequence START a SEPARATOR b SEPARATOR ... padded with zeros, or the segment or the mask of
// each place in it. Each of a and b holds token ids and then zeros.
absl::StatusOr<NodeId> BindTokens(const Feature& feature, FeatureScope& scope) {
  std::array<int64_t, 3> numbers = {101, 102, 0};  // BERT's [CLS] and [SEP], and the length.
  const size_t leading = feature.name == "customTokenInputIds" ? 3 : 1;
  for (size_t i = 0; i < leading; ++i) {
    int64_t& number = numbers[numbers.size() - leading + i];
    if (!absl::SimpleAtoi(feature.arguments[i], &number) || number < 0) {
      return Invalid("expected a whole number, but found ", feature.arguments[i]);
    }
  }
  std::vector<NamedNode> names = {{"end0", scope.Number(1)}};
  std::string ids = absl::StrCat("if(d1 < 1, ", numbers[0], ", ");
  const size_t count = feature.arguments.size() - leading;
  for (size_t i = 0; i < count; ++i) {
    RANKEX_ASSIGN_OR_RETURN(const NodeId tokens, feature.bind_argument(leading + i));
    const TensorType type = scope.graph().type(tokens);
    if (!type.is_dense() || type.dimensions().size() != 1) {
      return Invalid("tokens need one indexed dimension, but ", feature.arguments[leading + i],
                     " is ", type.ToString());
    }
    RANKEX_ASSIGN_OR_RETURN(const NodeId end,
                            scope.Formula("start + sum(tokens > 0) + 1",
                                          {{"start", names.back().node}, {"tokens", tokens}}));
    names.push_back({absl::StrCat("tokens", i), tokens});
    names.push_back({absl::StrCat("end", i + 1), end});
    absl::SubstituteAndAppend(&ids,
                              "if(d1 < end$1 - 1, tokens$0{$2:(d1 - end$0)}, if(d1 < end$1, $3, ",
                              i, i + 1, type.dimensions()[0].name, numbers[1]);
  }
  std::string cell = absl::StrCat(ids, "0", std::string(2 * count + 1, ')'));
  if (feature.name == "tokenAttentionMask") cell = absl::StrCat("d1 < end", count);
  if (feature.name == "tokenTypeIds") cell = absl::StrCat("d1 >= end1 && d1 < end", count);
  return scope.Formula(absl::StrCat("tensor<float>(d0[1],d1[", numbers[2], "])(", cell, ")"),
                       names);
}

constexpr FeatureDefinition kTokensFeatures[] = {
    {"tokenInputIds", 2, 64, "out", BindTokens},
    {"customTokenInputIds", 4, 64, "out", BindTokens},
    {"tokenTypeIds", 2, 64, "out", BindTokens},
    {"tokenAttentionMask", 2, 64, "out", BindTokens},
};

}  // namespace

absl::Span<const FeatureDefinition> TokenFeatures() { return kTokensFeatures; }

}  // namespace rankex
