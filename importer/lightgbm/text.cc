// What Booster.save_model() writes: sections of `key=value` lines, one section for each tree.

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"
#include "importer/lightgbm/booster.h"

namespace rankex::lightgbm {
namespace {

using trees::ToInteger;
using trees::TreeNode;
using Numbers = std::vector<double>;

class Section {
 public:
  void Add(absl::string_view line) {
    const std::pair<absl::string_view, absl::string_view> entry =
        absl::StrSplit(line, absl::MaxSplits('=', 1));
    values_.insert(entry);
  }

  bool Has(absl::string_view key) const { return values_.contains(key); }
  absl::string_view Text(absl::string_view key) const { return Has(key) ? values_.at(key) : ""; }

  std::vector<absl::string_view> Words(absl::string_view key) const {
    return absl::StrSplit(Text(key), ' ', absl::SkipEmpty());
  }

  absl::StatusOr<Numbers> List(absl::string_view key, size_t size) const {
    if (!Has(key) && size > 0) return Invalid(key, " is missing");
    Numbers numbers;
    for (const absl::string_view word : Words(key)) {
      if (!absl::SimpleAtod(word, &numbers.emplace_back())) {
        return Invalid(key, ": ", Quote(word), " is not a number");
      }
    }
    if (numbers.size() != size) return Invalid(key, " has ", numbers.size(), " values, not ", size);
    return numbers;
  }

  absl::StatusOr<int64_t> Integer(absl::string_view key, int64_t least, int64_t most) const {
    RANKEX_ASSIGN_OR_RETURN(const Numbers numbers, List(key, 1));
    return ToInteger(numbers[0], least, most, key);
  }

 private:
  absl::flat_hash_map<absl::string_view, absl::string_view> values_;
};

// One tree. Splits have the ids 0, 1, ... and leaves -1, -2, ...
class TreeArrays {
 public:
  absl::Status Read(const Section& section) {
    RANKEX_ASSIGN_OR_RETURN(leaves_, section.Integer("num_leaves", 1, INT32_MAX));
    RANKEX_ASSIGN_OR_RETURN(values_, section.List("leaf_value", leaves_));
    counts_ = section.List("leaf_count", leaves_).value_or(Numbers(leaves_));
    for (const auto& [key, array] : {std::pair{"split_feature", &features_},
                                     {"threshold", &thresholds_},
                                     {"decision_type", &decisions_},
                                     {"left_child", &left_},
                                     {"right_child", &right_}}) {
      RANKEX_ASSIGN_OR_RETURN(*array, section.List(key, leaves_ - 1));
    }
    if (section.Has("num_cat")) RANKEX_RETURN_IF_ERROR(ReadBitsets(section));
    if (section.Text("is_linear") == "1") RANKEX_RETURN_IF_ERROR(ReadLinearLeaves(section));
    return absl::OkStatus();
  }

  int64_t root() const { return leaves_ == 1 ? -1 : 0; }

  absl::StatusOr<TreeNode> Node(int64_t id) {
    if (id < 0) {
      return linear_leaves_.empty() ? TreeNode{.number = values_[~id], .cover = counts_[~id]}
                                    : linear_leaves_[~id];
    }
    // Bit 0 is set for a categorical split, bit 1 for default left; the rest is the missing type.
    RANKEX_ASSIGN_OR_RETURN(const int64_t bits, ToInteger(decisions_[id], 0, 11, "decision_type"));
    TreeNode node =
        NumericSplit(thresholds_[id], static_cast<MissingType>(bits >> 2), (bits & 2) != 0);
    if ((bits & 1) != 0) {
      RANKEX_ASSIGN_OR_RETURN(
          const int64_t set,
          ToInteger(thresholds_[id], 0, std::ssize(sets_) - 1, "its set of categories"));
      std::optional<Numbers> members = std::exchange(sets_[set], std::nullopt);
      if (!members) return Invalid("its set of categories is that of another split");
      node = {.test = trees::Test::kCategory, .members = *std::move(members)};
    }
    RANKEX_ASSIGN_OR_RETURN(node.feature, ToInteger(features_[id], 0, INT32_MAX, "split_feature"));
    RANKEX_ASSIGN_OR_RETURN(node.yes, ToInteger(left_[id], -leaves_, leaves_ - 2, "left_child"));
    RANKEX_ASSIGN_OR_RETURN(node.no, ToInteger(right_[id], -leaves_, leaves_ - 2, "right_child"));
    return node;
  }

 private:
  absl::Status ReadBitsets(const Section& section) {
    RANKEX_ASSIGN_OR_RETURN(const int64_t count, section.Integer("num_cat", 0, INT32_MAX));
    if (count == 0) return absl::OkStatus();
    RANKEX_ASSIGN_OR_RETURN(const Numbers bounds, section.List("cat_boundaries", count + 1));
    RANKEX_ASSIGN_OR_RETURN(const int64_t total,
                            ToInteger(bounds.back(), 0, INT32_MAX, "cat_boundaries"));
    RANKEX_ASSIGN_OR_RETURN(const Numbers words, section.List("cat_threshold", total));
    RANKEX_ASSIGN_OR_RETURN(int64_t at, ToInteger(bounds[0], 0, total, "cat_boundaries"));
    for (int64_t set = 1; set <= count; ++set) {
      RANKEX_ASSIGN_OR_RETURN(const int64_t end,
                              ToInteger(bounds[set], at, total, "cat_boundaries"));
      Numbers& members = sets_.emplace_back().emplace();
      for (double first = 0; at < end; ++at, first += 32) {
        RANKEX_ASSIGN_OR_RETURN(const int64_t word,
                                ToInteger(words[at], 0, UINT32_MAX, "cat_threshold"));
        for (int bit = 0; bit < 32; ++bit) {
          if ((word >> bit & 1) != 0) members.push_back(first + bit);
        }
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadLinearLeaves(const Section& section) {
    RANKEX_ASSIGN_OR_RETURN(const Numbers intercepts, section.List("leaf_const", leaves_));
    RANKEX_ASSIGN_OR_RETURN(const Numbers sizes, section.List("num_features", leaves_));
    std::vector<size_t> starts = {0};
    for (const double size : sizes) {
      RANKEX_ASSIGN_OR_RETURN(const size_t count, ToInteger(size, 0, INT32_MAX, "num_features"));
      starts.push_back(starts.back() + count);
    }
    RANKEX_ASSIGN_OR_RETURN(const Numbers features, section.List("leaf_features", starts.back()));
    RANKEX_ASSIGN_OR_RETURN(const Numbers weights, section.List("leaf_coeff", starts.back()));
    for (int64_t leaf = 0; leaf < leaves_; ++leaf) {
      const auto part = [&](absl::Span<const double> all) {
        return all.subspan(starts[leaf], starts[leaf + 1] - starts[leaf]);
      };
      RANKEX_ASSIGN_OR_RETURN(
          linear_leaves_.emplace_back(),
          LinearLeaf(values_[leaf], intercepts[leaf], part(features), part(weights)));
    }
    return absl::OkStatus();
  }

  int64_t leaves_ = 0;
  Numbers values_, counts_, features_, thresholds_, decisions_, left_, right_;
  std::vector<std::optional<Numbers>> sets_;  // Each until its split has taken it.
  std::vector<TreeNode> linear_leaves_;
};

absl::Status AddTree(const Section& section, Booster& booster) {
  TreeArrays arrays;
  RANKEX_RETURN_IF_ERROR(arrays.Read(section));
  const auto read = [&](int64_t id) { return arrays.Node(id); };
  RANKEX_ASSIGN_OR_RETURN(booster.trees.emplace_back(),
                          trees::ReadTree(arrays.root(), booster.columns.size(), read));
  return absl::OkStatus();
}

// `info` is "none", a range such as "[0.5:9]", or categories such as "-1:0:2:1".
Column ReadColumn(absl::string_view name, absl::string_view info) {
  Column column{.name = std::string(name)};
  Numbers values;
  for (const auto word : absl::StrSplit(info, absl::ByAnyChar("[:]"), absl::SkipEmpty())) {
    if (!absl::SimpleAtod(word, &values.emplace_back())) return column;
  }
  if (values.empty()) return column;
  column.kind = info[0] == '[' ? Column::Kind::kNumeric : Column::Kind::kCategorical;
  column.least = std::ranges::min(values);
  column.most = std::ranges::max(values);
  return column;
}

absl::Status ReadHeader(const Section& header, Booster& booster) {
  if (!header.Has("max_feature_idx")) {
    return Invalid("not a LightGBM model: it has no line \"max_feature_idx=\"");
  }
  RANKEX_ASSIGN_OR_RETURN(const int64_t last, header.Integer("max_feature_idx", 0, INT32_MAX));
  const char* count = header.Has("num_tree_per_iteration") ? "num_tree_per_iteration" : "num_class";
  RANKEX_ASSIGN_OR_RETURN(booster.trees_per_iteration,
                          header.Integer(count, 1, trees::kMaxOutputs));
  booster.objective = std::string(header.Text("objective"));
  booster.averages = header.Has("average_output");
  const std::vector<absl::string_view> names = header.Words("feature_names");
  std::vector<absl::string_view> infos = header.Words("feature_infos");
  if (std::ssize(names) != last + 1) {
    return Invalid("feature_names has ", names.size(), " names for ", last + 1, " features");
  }
  infos.resize(names.size());
  for (size_t i = 0; i < names.size(); ++i)
    booster.columns.push_back(ReadColumn(names[i], infos[i]));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Booster> ParseText(absl::string_view text) {
  Booster booster;
  std::vector<Section> sections(1);
  bool trees_ended = false;
  for (absl::string_view line : absl::StrSplit(text, absl::ByAnyChar("\r\n"))) {
    line = absl::StripAsciiWhitespace(line);
    if (absl::ConsumePrefix(&line, "pandas_categorical:")) {
      const absl::StatusOr<trees::Document> lists = trees::Document::ParseJson(line);
      RANKEX_RETURN_IF_ERROR(
          At("pandas_categorical",
             lists.ok() ? ReadFrameCategories(lists->root(), booster) : lists.status()));
    } else if (line == "end of trees" || line == "feature importances:") {
      trees_ended = true;
    } else if (!trees_ended) {
      if (absl::StartsWith(line, "Tree=")) sections.emplace_back();
      sections.back().Add(line);
    }
  }
  RANKEX_RETURN_IF_ERROR(ReadHeader(sections[0], booster));
  const size_t count = sections.size() - 1;
  if (!trees_ended) {
    return Invalid("the file is cut short: \"end of trees\" is missing after ", count, " trees");
  }
  if (const size_t listed = sections[0].Words("tree_sizes").size(); listed > 0 && listed != count) {
    return Invalid("tree_sizes lists ", listed, " trees, but there are ", count);
  }
  for (size_t i = 0; i < count; ++i) {
    RANKEX_RETURN_IF_ERROR(At(absl::StrCat("tree ", i), AddTree(sections[i + 1], booster)));
  }
  return booster;
}

}  // namespace rankex::lightgbm
