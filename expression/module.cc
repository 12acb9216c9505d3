#include "expression/module.h"

namespace rankex {
namespace {

using Index = absl::flat_hash_map<std::string, size_t>;

template <typename Item>
void Put(Item item, std::vector<Item>& items, Index& index) {
  const auto [entry, added] = index.try_emplace(item.name, items.size());
  if (added) items.emplace_back();
  items[entry->second] = std::move(item);
}

template <typename Item>
const Item* Find(absl::string_view name, const std::vector<Item>& items, const Index& index) {
  const auto entry = index.find(name);
  return entry == index.end() ? nullptr : &items[entry->second];
}

}  // namespace

void Module::AddFunction(Function function) {
  Put(std::move(function), functions_, function_index_);
}

void Module::AddConstant(std::string name, Tensor value) {
  Put({std::move(name), std::move(value)}, constants_, constant_index_);
}

const Function* Module::FindFunction(absl::string_view name) const {
  return Find(name, functions_, function_index_);
}

const Tensor* Module::FindConstant(absl::string_view name) const {
  const NamedConstant* constant = Find(name, constants_, constant_index_);
  return constant == nullptr ? nullptr : &constant->value;
}

}  // namespace rankex
