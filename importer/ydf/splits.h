// A model's features, and its conditions on them, in the ensemble's terms.

#ifndef RANKEX_IMPORTER_YDF_SPLITS_H_
#define RANKEX_IMPORTER_YDF_SPLITS_H_

#include <vector>

#include "importer/ydf/reader.h"
#include "importer/ydf/ydf.pb.h"

namespace rankex::ydf {

using Column = proto::DataSpec::Column;

// The text of each category, by code.
absl::StatusOr<std::vector<std::string>> ReadLabels(const Column& column, size_t most);

class Splits {
 public:
  // The sets of all splits together may have `most_members`.
  Splits(const proto::DataSpec& spec, size_t most_members, Forest& forest)
      : spec_(spec), room_(most_members), forest_(forest) {}

  // Makes a column the next feature.
  absl::Status AddFeature(int column);

  absl::StatusOr<trees::TreeNode> Read(const proto::Node::Split& split, int64_t if_false,
                                       int64_t if_true);

 private:
  absl::StatusOr<size_t> Feature(int column, FeatureKind kind) const;
  // Each of these gives a node whose `yes` is 1 if that is the condition's true, and otherwise 0.
  absl::StatusOr<trees::TreeNode> ReadCondition(const proto::Node::Split& split);
  absl::StatusOr<trees::TreeNode> ReadSet(const proto::Node::Split& split);
  absl::StatusOr<trees::TreeNode> ReadOblique(const proto::Condition::Oblique& oblique);

  const proto::DataSpec& spec_;
  size_t room_;
  Forest& forest_;
  std::vector<size_t> features_ =
      std::vector<size_t>(spec_.columns_size(), SIZE_MAX);  // By column.
};

}  // namespace rankex::ydf

#endif  // RANKEX_IMPORTER_YDF_SPLITS_H_
