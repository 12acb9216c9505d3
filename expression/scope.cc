#include "expression/scope.h"

#include <algorithm>

#include "expression/operations.h"

namespace rankex {

const Binding* Scope::Find(absl::string_view name) const {
  const auto found = std::find_if(bindings.rbegin(), bindings.rend(),
                                  [&](const auto& binding) { return binding.first == name; });
  return found == bindings.rend() ? nullptr : &found->second;
}

ScopePtr EnterLambda(const Scope& outer, const std::vector<std::string>& parameters,
                     const NodeIds& variables, const Graph& graph) {
  auto scope = std::make_shared<Scope>(outer);
  ++scope->depth;
  for (auto& [name, binding] : scope->bindings) {
    binding.hidden = binding.value != kNoNode && !graph[binding.value].is_closed();
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    scope->bindings.emplace_back(parameters[i], Binding{variables[i]});
  }
  return scope;
}

ScopePtr EnterGenerator(const Scope& outer, const TensorType& type, Graph& graph,
                        Renaming& restore) {
  auto scope = std::make_shared<Scope>(outer);
  ++scope->depth;
  std::erase_if(scope->bindings, [&](const auto& binding) { return type.Find(binding.first); });
  const auto in_use = [&](const std::string& name) {
    return std::any_of(scope->bindings.begin(), scope->bindings.end(), [&](const auto& binding) {
      if (binding.second.value == kNoNode) return false;
      const std::vector<Dimension>& indexes = *graph[binding.second.value].indexes;
      return std::any_of(indexes.begin(), indexes.end(),
                         [&](const Dimension& index) { return index.name == name; });
    });
  };
  for (const Dimension& dimension : type.dimensions()) {
    Dimension index = dimension;
    while (in_use(index.name) || (index != dimension && type.Find(index.name) != nullptr)) {
      index.name += '_';
    }
    if (index != dimension) restore.emplace_back(index.name, dimension.name);
    scope->bindings.emplace_back(dimension.name, Binding{AddIndex(graph, index)});
  }
  return scope;
}

Expr Substitute(const Expr& expression, const Scope& scope) {
  if (expression->kind != SyntaxKind::kReference || scope.bindings.empty()) return expression;
  if (expression->is_name()) {
    const Binding* binding = scope.Find(expression->text);
    return binding != nullptr && binding->spelling ? binding->spelling : expression;
  }
  SyntaxNode copy = *expression;
  for (Expr& argument : copy.children) argument = Substitute(argument, scope);
  return Expr(std::move(copy));
}

}  // namespace rankex
