// Recovers the loops of a TensorFlow 1 graph. Each variable of one is a cycle:
//
//   Enter -> Merge -> Switch -> (body) -> NextIteration -> Merge,   and Switch -> Exit,
//
// where every Switch is steered by the loop's one LoopCond.

#ifndef RANKEX_IMPORTER_TENSORFLOW_FRAME_H_
#define RANKEX_IMPORTER_TENSORFLOW_FRAME_H_

#include <map>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "importer/tensorflow/graph.h"

namespace rankex::tensorflow {

// The numbers are of nodes.
struct Frame {
  struct Variable {
    int enter = 0;
    int merge = 0;
    Edge next;
    std::vector<int> exits;
  };

  std::vector<int> enters;  // Of the variables, and of what stays the same throughout.
  std::vector<Variable> variables;
  int condition = Edge::kMissing;
};

struct Frames {
  std::map<std::string, Frame> by_name;
  absl::flat_hash_map<int, std::string> name_of_exit;
};

Frames FindFrames(const Body& body);

}  // namespace rankex::tensorflow

#endif  // RANKEX_IMPORTER_TENSORFLOW_FRAME_H_
