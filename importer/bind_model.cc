#include "importer/bind_model.h"

#include "base/scalars.h"
#include "base/status.h"
#include "expression/binder.h"
#include "expression/operations.h"

namespace rankex {
namespace {

using InputNodes = absl::FunctionRef<absl::StatusOr<NodeId>(const Port&)>;

std::vector<size_t> SizesAboveOne(const TensorType& type) {
  std::vector<size_t> sizes;
  for (const Dimension& dimension : type.dimensions()) {
    if (dimension.size != 1) sizes.push_back(dimension.size);
  }
  return sizes;
}

absl::StatusOr<NodeId> Conform(Graph& graph, NodeId node, const Port& port) {
  const TensorType given = graph.type(node);
  if (given == port.type) return node;
  RANKEX_RETURN_IF_ERROR(CheckFits(given, port));
  if (given.is_scalar()) return AddGenerate(graph, port.type, node);
  if (port.type.is_scalar()) return AddReduce(graph, node, {});
  if (given.cell_type() != port.type.cell_type()) {
    RANKEX_ASSIGN_OR_RETURN(node, AddCellCast(graph, node, port.type.cell_type()));
  }
  if (graph.type(node) == port.type) return node;
  return AddReshape(graph, node, port.type);
}

class ModelInputs : public Features {
 public:
  ModelInputs(const Model& model, InputNodes input) : input_(input) {
    for (const Port& port : model.inputs) {
      if (!port.identifier.empty()) ports_[port.identifier] = {&port};
    }
  }

  absl::StatusOr<std::optional<NodeId>> Resolve(const Feature& feature, Binder& binder) override {
    const std::string name = feature.ToString();
    const auto found = ports_.find(name);
    if (found == ports_.end()) {
      if (name != kRandomInput) return std::optional<NodeId>();
      return std::optional(binder.graph().AddInput({name, TensorType(), Stage::kPair}));
    }
    auto& [port, node] = found->second;
    if (node == kNoNode) {
      RANKEX_ASSIGN_OR_RETURN(const NodeId given, input_(*port));
      RANKEX_ASSIGN_OR_RETURN(node, Conform(binder.graph(), given, *port));
    }
    return std::optional(node);
  }

  std::vector<std::string> Names() const override {
    std::vector<std::string> names;
    names.reserve(ports_.size());
    for (const auto& [name, entry] : ports_) names.push_back(name);
    return names;
  }

 private:
  struct Entry {
    const Port* port = nullptr;
    NodeId node = kNoNode;
  };

  InputNodes input_;
  absl::flat_hash_map<std::string, Entry> ports_;
};

}  // namespace

absl::Status CheckFits(const TensorType& given, const Port& port) {
  if (given.is_dense() && SizesAboveOne(given) == SizesAboveOne(port.type)) return absl::OkStatus();
  return Invalid("the model's input ", Quote(port.name), " has the shape ", PrintShape(port.shape),
                 ", which ", given.ToString(), " does not fit");
}

absl::StatusOr<BoundModel> BindModel(Graph& graph, const Model& model,
                                     absl::Span<const std::string> outputs, InputNodes input) {
  ModelInputs features(model, input);
  Binder binder(graph, model.module, features);
  // A model folder may have been edited, so the manifest's types are not taken on trust.
  const auto bind = [&](const std::string& function,
                        const TensorType& type) -> absl::StatusOr<NodeId> {
    RANKEX_ASSIGN_OR_RETURN(const NodeId node, binder.Bind(Name(function)));
    if (graph.type(node) == type) return node;
    return Invalid("the model's function ", function, " is ", graph.type(node).ToString(),
                   ", but should be ", type.ToString());
  };

  BoundModel bound;
  for (const std::string& name : outputs) {
    const Port* port = FindPort(model.outputs, name);
    if (port == nullptr) {
      return Invalid("the model has no output ", Quote(name), "; it has ",
                     ListPorts(model.outputs));
    }
    RANKEX_ASSIGN_OR_RETURN(bound.outputs.emplace_back(), bind(port->identifier, port->type));
    std::vector<NodeId>& lengths = bound.lengths.emplace_back(port->lengths.size(), kNoNode);
    for (size_t axis = 0; axis < lengths.size(); ++axis) {
      if (port->lengths[axis].empty()) continue;
      RANKEX_ASSIGN_OR_RETURN(lengths[axis], bind(port->lengths[axis], TensorType()));
    }
  }
  for (const Check& check : model.checks) {
    RANKEX_ASSIGN_OR_RETURN(bound.checks.emplace_back(), bind(check.function, TensorType()));
  }
  return bound;
}

}  // namespace rankex
