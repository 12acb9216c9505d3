// A feature of serialized examples, which the imported model takes as an input under its key.
//
// Further inputs, which exist only where the options give them a shape, make padding exact:
//
//   KEY/length     how many values each example or step has; 0 stands for a default
//   KEY/steps      how many steps each SequenceExample has of a feature list
//   INPUT/length   how many examples each list has

#ifndef RANKEX_IMPORTER_TENSORFLOW_EXAMPLE_FEATURE_H_
#define RANKEX_IMPORTER_TENSORFLOW_EXAMPLE_FEATURE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "tensor/nd_array.h"

namespace rankex::tensorflow {

inline constexpr char kLengthSuffix[] = "/length";
inline constexpr char kStepsSuffix[] = "/steps";

struct ExampleFeature {
  enum class Place : uint8_t {
    kExample,          // [examples, ...]
    kSequenceContext,  // The same.
    kFeatureList,      // [examples, steps, ...]
    kListContext,      // Of an ExampleListWithContext: [lists, ...]
    kListItem,         // [lists, examples, ...]
  };

  Place place = Place::kExample;
  // Sparse or ragged, and so a padded row of values.
  bool varies = false;
  // Otherwise the shape of its values. An open first size is padded with `padding`.
  Shape shape;
  std::string padding;
  // Of a dense feature list.
  bool may_be_absent = false;
};

}  // namespace rankex::tensorflow

#endif  // RANKEX_IMPORTER_TENSORFLOW_EXAMPLE_FEATURE_H_
