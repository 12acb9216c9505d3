// Reads the values of features out of serialized examples, as TensorFlow's parsing operations do.

#ifndef RANKEX_IMPORTER_TENSORFLOW_EXAMPLE_PARSER_H_
#define RANKEX_IMPORTER_TENSORFLOW_EXAMPLE_PARSER_H_

#include <map>
#include <string>
#include <vector>

#include "importer/tensorflow/evaluator.h"

namespace rankex::tensorflow {

// The arrays for those of `feeds` that are features of the input `name`, whose strings are `given`,
// with the counts that example_feature.h lists where they are needed.
absl::StatusOr<std::map<std::string, NdArray>> ParseExamples(
    const std::string& name, const NdArray& given, const std::vector<Evaluator::Feed>& feeds,
    const Limits& limits);

}  // namespace rankex::tensorflow

#endif  // RANKEX_IMPORTER_TENSORFLOW_EXAMPLE_PARSER_H_
