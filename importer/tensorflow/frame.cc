#include "importer/tensorflow/frame.h"

#include "absl/strings/strip.h"

namespace rankex::tensorflow {

Frames FindFrames(const Body& body) {
  const int count = body.nodes.size();
  const auto is = [&](int node, absl::string_view op) {
    return node != Edge::kMissing && absl::StripPrefix(body.nodes[node].op, "Ref") == op;
  };
  const auto input = [&](int node, size_t i) {
    const bool has = node != Edge::kMissing && i < body.nodes[node].inputs.size();
    return has ? body.nodes[node].inputs[i].node : Edge::kMissing;
  };

  Frames frames;
  absl::flat_hash_map<int, std::pair<std::string, size_t>> variable_of_merge;
  for (int node = 0; node < count; ++node) {
    if (is(node, "Enter") && !body.nodes[node].inputs.empty()) {
      frames.by_name[body.nodes[node].String("frame_name")].enters.push_back(node);
    }
    for (const size_t side : {0, 1}) {
      const int enter = input(node, side);
      const int next = input(node, 1 - side);
      if (!is(node, "Merge") || !is(enter, "Enter") || !is(next, "NextIteration") ||
          body.nodes[enter].inputs.empty() || body.nodes[next].inputs.empty()) {
        continue;
      }
      const std::string name = body.nodes[enter].String("frame_name");
      std::vector<Frame::Variable>& variables = frames.by_name[name].variables;
      variable_of_merge[node] = {name, variables.size()};
      variables.push_back({enter, node, body.nodes[next].inputs[0]});
    }
  }
  for (int node = 0; node < count; ++node) {
    const int gate = input(node, 0);
    if (!is(node, "Exit") || !is(gate, "Switch") || !is(input(gate, 1), "LoopCond")) continue;
    const auto found = variable_of_merge.find(input(gate, 0));
    if (found == variable_of_merge.end()) continue;
    const auto& [name, variable] = found->second;
    frames.by_name[name].variables[variable].exits.push_back(node);
    frames.by_name[name].condition = input(gate, 1);
    frames.name_of_exit[node] = name;
  }
  return frames;
}

}  // namespace rankex::tensorflow
