#include "importer/array/wide_ids.h"

#include <algorithm>
#include <cstring>

#include "importer/array/ops.h"
#include "importer/transform.h"

namespace rankex::array {
namespace {

// Whether it gives cells of the one definition that it names, as they are.
bool OnlyMoves(const SyntaxNode* node) {
  while (node->kind == SyntaxKind::kPeek || node->kind == SyntaxKind::kGenerator ||
         (node->kind == SyntaxKind::kReference && node->text == "rename")) {
    node = &*node->children[0];
  }
  return ReferencedDefinition(*node).has_value();
}

// Such a body, with another operand.
Expr WithOperand(const Expr& body, const Expr& operand) {
  if (ReferencedDefinition(*body)) return operand;
  SyntaxNode node = *body;
  node.children[0] = WithOperand(node.children[0], operand);
  return Expr(std::move(node));
}

}  // namespace

const Builder::Slot* WideIds::Trace(const Array& ids, std::vector<const Definition*>& chain) {
  const Builder& builder = *ids.builder;
  // A narrower range means that a cast or a check stands between.
  if (!builder.is_wide_ || ids.type != DataType::kInt64 || ids.range.high < kMaxExactInteger)
    return nullptr;
  const Definition* definition = ids.definition;
  for (; definition->body && definition->uses.size() == 1 && OnlyMoves(&*definition->body);
       definition = &builder.definitions_[definition->uses[0]]) {
    chain.push_back(definition);
  }
  const auto input = std::ranges::find(builder.inputs_, definition, &Builder::Slot::definition);
  const bool is_wide = input != builder.inputs_.end() && !input->port.transform &&
                       input->port.data_type == DataType::kInt64 &&
                       builder.is_wide_(input->port.name);
  return is_wide ? &*input : nullptr;
}

std::optional<std::vector<int64_t>> WideIds::ExactIntegers(const Array& constants) {
  if (!constants.definition->value) return std::nullopt;
  if (constants.range.Within(1 - kMaxExactInteger, kMaxExactInteger - 1))
    return constants.integers();
  const auto wide = constants.builder->wide_constants_.find(constants.definition->id);
  if (wide == constants.builder->wide_constants_.end()) return std::nullopt;
  const auto& [original, elements] = wide->second;
  std::vector<int64_t> integers(elements.size());
  std::memcpy(integers.data(), elements.data.get(), integers.size() * sizeof(int64_t));
  if (integers.size() == 1) return std::vector(constants.size(), integers[0]);
  if (original.shape != constants.shape || original.dimensions != constants.dimensions)
    return std::nullopt;
  return integers;
}

Array WideIds::Transformed(const Array& ids, Transform transform, double bound) {
  Builder& builder = *ids.builder;
  std::vector<const Definition*> chain;
  transform.input = Trace(ids, chain)->port.name;
  builder.TransformedInput(transform, DataType::kDouble);
  const auto is_it = [&](const Builder::Slot& input) { return input.port.transform == transform; };
  Array result = ids;
  result.definition = std::ranges::find_if(builder.inputs_, is_it)->definition;
  for (auto step = chain.rbegin(); step != chain.rend(); ++step) {
    Definition& moved = builder.Add((*step)->type);
    moved.body = WithOperand((*step)->body, Reference(result));
    moved.uses = {result.definition->id};
    result.definition = &moved;
  }
  result.range = {-bound, bound};
  result.parts.clear();
  return result;
}

std::optional<std::pair<Array, Array>> WideIds::Places(const Array& ids, const Array& constants) {
  if (std::vector<const Definition*> chain; Trace(ids, chain) == nullptr) return std::nullopt;
  const std::optional<std::vector<int64_t>> integers = ExactIntegers(constants);
  if (!integers) return std::nullopt;
  Transform transform = {.kind = Transform::Kind::kPlace, .constants = *integers};
  std::ranges::sort(transform.constants);
  transform.constants.erase(std::unique(transform.constants.begin(), transform.constants.end()),
                            transform.constants.end());
  std::vector<double> places;
  places.reserve(integers->size());
  for (const int64_t integer : *integers)
    places.push_back(PlaceAmong(transform.constants, integer));
  const auto bound = static_cast<double>(2 * transform.constants.size());
  return std::pair(
      Transformed(ids, std::move(transform), bound),
      WithLengthsOf(ids.builder->Constant(DataType::kInt64, constants.shape, places), constants));
}

std::optional<Array> WideIds::Remainder(const Array& ids, const Array& divisor) {
  const double size = std::fabs(divisor.range.low);
  std::vector<const Definition*> chain;
  if (divisor.range.low != divisor.range.high || size == 0 || size >= kMaxExactInteger ||
      Trace(ids, chain) == nullptr)
    return std::nullopt;
  const Transform transform = {.kind = Transform::Kind::kRemainder,
                               .buckets = static_cast<uint64_t>(size)};
  return BroadcastTo(Transformed(ids, transform, size - 1),
                     BroadcastShapes(ids.shape, divisor.shape));
}

}  // namespace rankex::array
