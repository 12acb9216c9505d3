#include "importer/tensorflow/value.h"

#include <algorithm>

namespace rankex::tensorflow {
namespace {

// More than anybody reads; the most telling kinds sort first.
constexpr size_t kMostProblems = 200;
// A Text is walked by recursion, and once for each way to a source.
constexpr int kMostTextDepth = 64;
constexpr int kMostTextSources = 4096;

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
    const Array zeros =
        written.builder->Full(written.shape, array::Blank(written.type), written.type);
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

std::vector<const Text*> Text::Sources() const {
  if (parts.empty()) return {this};
  std::vector<const Text*> sources;
  for (const auto& part : parts) std::ranges::copy(part->Sources(), std::back_inserter(sources));
  return sources;
}

std::vector<std::string> Text::Constants() const {
  std::vector<std::string> strings;
  for (const Text* source : Sources()) {
    if (const std::optional<NdArray>& elements = source->constant) {
      strings.insert(strings.end(), elements->strings.begin(), elements->strings.end());
    }
  }
  return strings;
}

Array Text::Compute(absl::FunctionRef<Array(const Text&)> function) const {
  if (parts.empty()) return function(*this);
  std::vector<Array> results;
  results.reserve(parts.size());
  for (const auto& part : parts) results.push_back(part->Compute(function));
  return arrange(results);
}

std::shared_ptr<const Text> Arranged(std::vector<std::shared_ptr<const Text>> parts,
                                     Text::Arrange arrange) {
  Text text{.parts = std::move(parts), .arrange = std::move(arrange), .source_count = 0};
  for (const auto& part : text.parts) {
    if (!part) return nullptr;
    text.depth = std::max(text.depth, part->depth + 1);
    text.source_count += part->source_count;
    if (text.depth > kMostTextDepth || text.source_count > kMostTextSources) return nullptr;
  }
  return text.parts.empty() ? nullptr : std::make_shared<const Text>(std::move(text));
}

Value Rearranged(Value value, const std::function<Array(const Array&)>& rearrange) {
  if (!value.array) return value;
  value.array = rearrange(value.array);
  value.text = Arranged(
      {value.text}, [rearrange](const std::vector<Array>& parts) { return rearrange(parts[0]); });
  return value;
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
