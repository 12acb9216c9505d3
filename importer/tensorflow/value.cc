#include "importer/tensorflow/value.h"

#include <algorithm>

namespace rankex::tensorflow {
namespace {

// More than anybody reads; the most telling kinds sort first.
constexpr size_t kMostProblems = 200;

bool Same(const Array& a, const Array& b) {
  return a.definition == b.definition && a.shape == b.shape && a.dimensions == b.dimensions &&
         !a.is_padded() && !b.is_padded();
}

List ChooseList(const Array& condition, const List& a, const List& b) {
  List list = a;
  list.size = If(condition, a.size, b.size);
  if (!list.item_shape) list.item_shape = b.item_shape;
  list.items.resize(std::max(a.items.size(), b.items.size()));
  for (size_t i = 0; i < list.items.size(); ++i) {
    Array& first = list.items[i];
    const Array none;
    const Array& second = i < b.items.size() ? b.items[i] : none;
    if (Same(first, second)) continue;
    const Array written = first ? first : second;
    // Past a list's end any item will do; before it, an unwritten one reads as zeros.
    if ((!first && i >= a.size.range.high) || (!second && i >= b.size.range.high)) {
      first = written;
      continue;
    }
    const Array zeros = written.builder->Full(written.shape, 0, written.type);
    first = If(condition, first ? first : zeros, second ? second : zeros);
  }
  return list;
}

}  // namespace

Problems MakeProblem(std::string message, Problem::Kind kind) {
  return std::make_shared<const std::set<Problem>>(std::set<Problem>{{kind, std::move(message)}});
}

Problems Union(const Problems& a, const Problems& b) {
  if (!a || !b || a == b) return a ? a : b;
  if (std::ranges::includes(*a, *b)) return a;
  if (std::ranges::includes(*b, *a)) return b;
  auto both = std::make_shared<std::set<Problem>>(*a);
  both->insert(b->begin(), b->end());
  while (both->size() > kMostProblems) both->erase(std::prev(both->end()));
  return both;
}

Problems SideEffects(const Problems& problems) {
  if (!problems || problems->begin()->kind >= Problem::Kind::kUnsupported) return nullptr;
  return std::make_shared<const std::set<Problem>>(
      problems->begin(), problems->lower_bound({Problem::Kind::kUnsupported}));
}

Value Choose(const Array& condition, const Value& a, const Value& b) {
  if (condition.is_known()) return condition.value() != 0 ? a : b;
  if (a.problems || b.problems) return Value(Union(a.problems, b.problems));
  if (a.array && b.array) return Same(a.array, b.array) ? a : If(condition, a.array, b.array);
  if (a.list == b.list && a.resource == b.resource && !a.array && !b.array) return a;
  if (!a.list || !b.list) array::Refuse("which variable or table is meant depends on the data");
  Value chosen;
  chosen.list = std::make_shared<const List>(ChooseList(condition, *a.list, *b.list));
  return chosen;
}

}  // namespace rankex::tensorflow
