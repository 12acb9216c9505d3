#include "importer/vespa/tree_differences.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"

namespace rankex::vespa {
namespace {

using trees::Ensemble;
using trees::Link;
using trees::Test;
using trees::TreeNode;

bool AnyNode(const Ensemble& ensemble, bool (*has)(const TreeNode&)) {
  return std::ranges::any_of(ensemble.trees, [&](const trees::Tree& tree) {
    return std::ranges::any_of(tree.nodes, has);
  });
}

bool IsNumericSplit(const TreeNode& node) {
  return node.test == Test::kLess || node.test == Test::kLessEqual;
}
bool IsCategoricalSplit(const TreeNode& node) { return node.test == Test::kCategory; }
bool IsLinearLeaf(const TreeNode& node) { return !node.terms.empty(); }

// The reasons whose conditions hold.
std::vector<std::string> Those(std::initializer_list<std::pair<bool, const char*>> reasons) {
  std::vector<std::string> those;
  for (const auto& [holds, reason] : reasons) {
    if (holds) those.emplace_back(reason);
  }
  return those;
}

// Whether the first two characters that are no blanks are these.
bool StartsAs(const ModelFile& file, char first, char second) {
  const absl::string_view text = absl::StripLeadingAsciiWhitespace(file.contents.bytes);
  return absl::StartsWith(text, {&first, 1}) &&
         absl::StartsWith(absl::StripLeadingAsciiWhitespace(text.substr(1)), {&second, 1});
}

constexpr char kSumsOutputs[] = "Vespa adds the trees of all classes into one number";

}  // namespace

std::vector<std::string> XgboostDifferences(const ModelFile& file, const Ensemble& ensemble) {
  const bool is_dump = absl::EndsWith(file.path, ".json") && StartsAs(file, '[', '{');
  const bool is_binary =
      absl::EndsWith(file.path, ".ubj") && absl::StrContains(ensemble.format, "UBJSON");
  if (!is_dump && !is_binary) {
    return {"Vespa reads only a plain .json dump or a .ubj file, and so not save_model()'s JSON"};
  }
  return Those({
      {AnyNode(ensemble, IsCategoricalSplit), "Vespa does not read categorical splits"},
      {AnyNode(ensemble, IsLinearLeaf), "Vespa does not read a linear booster"},
      {ensemble.base_margins.size() > 1, kSumsOutputs},
      {ensemble.link == Link::kExp, "Vespa adds the base score without taking its logarithm"},
  });
}

std::vector<std::string> LightgbmDifferences(const ModelFile& file, const Ensemble& ensemble) {
  if (!absl::EndsWith(file.path, ".json") || !StartsAs(file, '{', '"')) {
    return {"Vespa reads only a plain .json file from dump_model(), and so not LightGBM's text"};
  }
  const bool has_known_link =
      ensemble.scale == 1 && (ensemble.link == Link::kIdentity || ensemble.link == Link::kSigmoid ||
                              ensemble.link == Link::kExp);
  return Those({
      {AnyNode(ensemble, IsNumericSplit),
       "Vespa compares with < where LightGBM has <=, and does not read missing_type, so a value at "
       "a threshold or a missing one can take the other branch"},
      {AnyNode(ensemble, IsLinearLeaf), "Vespa does not read linear leaves"},
      {ensemble.base_margins.size() > 1, kSumsOutputs},
      {!has_known_link,
       "Vespa does not turn the sum of the trees into this objective's prediction"},
  });
}

}  // namespace rankex::vespa
