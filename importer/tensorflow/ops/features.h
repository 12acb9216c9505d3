// Reads the features of serialized examples from the inputs that stand for them.

#ifndef RANKEX_IMPORTER_TENSORFLOW_OPS_FEATURES_H_
#define RANKEX_IMPORTER_TENSORFLOW_OPS_FEATURES_H_

#include <string>
#include <vector>

#include "importer/tensorflow/evaluator.h"

namespace rankex::tensorflow {

// The sparse, the dense and the ragged features of an example or of its feature lists, in that
// order.
struct FeatureGroup {
  // `prefix` starts the names of the attributes, such as "context_".
  FeatureGroup(const Call& c, const std::string& prefix, std::vector<std::string> all_keys);

  bool is_dense(size_t i) const { return i >= sparse && i < sparse + shapes.size(); }
  Evaluator::Feed FeedOf(size_t i, const std::string& source, ExampleFeature::Place place) const;

  std::vector<std::string> keys;
  std::vector<int64_t> types;
  size_t sparse = 0;
  std::vector<std::optional<Shape>> shapes;  // Of the dense ones.
  std::vector<int64_t> split_types;          // Of the ragged ones.
};

// The name of the input that holds what the operation parses; empty if it is computed.
std::string SourceOf(const Call& c);

// Whether the operation parses one example, whose results have no axis for the rows.
bool ParsesOne(const Call& c);

// The input `name` + `suffix` of counts up to `most`, or null if the options do not ask for it.
Array CountsOf(Call& c, const Evaluator::Feed& owner, const char* suffix, const Shape& shape,
               int64_t most);

// Which of the values along the last axis of a sparse or ragged feature are there.
Array PresentValues(Call& c, const Evaluator::Feed& feed, const Array& padded);

// The outputs for the features of an example or a context. Their defaults start at an input.
Values ParseFeatures(Call& c, const FeatureGroup& group, size_t first_default,
                     ExampleFeature::Place place);

// The outputs for feature lists; `optional` has the keys of the dense ones that may be absent.
Values ParseFeatureLists(Call& c, const FeatureGroup& group,
                         const std::vector<std::string>& optional);

}  // namespace rankex::tensorflow

#endif  // RANKEX_IMPORTER_TENSORFLOW_OPS_FEATURES_H_
