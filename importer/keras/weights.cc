#include "importer/keras/weights.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "importer/keras/call.h"

namespace rankex::keras {
namespace {

struct Slot {
  Layer* layer;
  std::string name;
  bool is_trainable;
};

// A layer's own, in the order in which it made them.
std::vector<Slot> SlotsOf(Layer& layer) {
  std::vector<Slot> slots;
  if (layer.kind == nullptr || layer.kind->weights == nullptr) return slots;
  const absl::StatusOr<WeightNames> names = Attempt([&] { return layer.kind->weights(layer); });
  if (!names.ok()) layer.problem = std::string(names.status().message());
  for (absl::string_view name : names.value_or(WeightNames())) {
    const bool is_fixed = absl::ConsumePrefix(&name, "~");
    if (!name.empty())
      slots.push_back({&layer, std::string(name), layer.is_trainable && !is_fixed});
  }
  return slots;
}

// ---- A .keras file has a group for each layer, named after its class and numbered in order.

std::string SnakeCase(absl::string_view name) {
  std::string words;
  for (size_t i = 0; i < name.size(); ++i) {
    const bool starts_word = i > 0 && absl::ascii_isupper(name[i]) &&
                             (absl::ascii_islower(name[i - 1]) ||
                              (i + 1 < name.size() && absl::ascii_islower(name[i + 1])));
    if (starts_word) words += '_';
    words += absl::ascii_tolower(name[i]);
  }
  return words;
}

class Groups {
 public:
  explicit Groups(const File& file) : file_(file) {}

  void Assign(Layer& layer, const std::string& owner) {
    const std::vector<Slot> slots = SlotsOf(layer);
    const std::string key = KeyOf(layer);
    if (IsStored(layer.path)) {
      stored_.emplace(key, Stored{layer.path, owner});
    } else if (const std::string* path = FindShared(key, owner)) {
      layer.path = *path;
    }
    Fill(layer, slots);
    std::map<std::string, int> counts;
    for (Layer& part : layer.parts) {
      if (part.is_operation) continue;
      part.path = layer.path + part.role + "/";
      // Keras 2 gives no number to a layer that it has stored already.
      const bool is_repeat = part.is_shared && stored_.contains(KeyOf(part));
      if (is_repeat && file_.version.first < 3) {
        part.path += "shared/";
      } else if (part.role == "layers") {
        // This is the one class that Keras exports under another name.
        const std::string name = SnakeCase(
            part.class_name == "GroupQueryAttention" ? "GroupedQueryAttention" : part.class_name);
        const int count = counts[name]++;
        absl::StrAppend(&part.path, name, count > 0 ? absl::StrCat("_", count) : "", "/");
      }
      Assign(part, layer.name);
    }
  }

 private:
  struct Stored {
    std::string path;
    std::string owner;
  };

  static std::string KeyOf(const Layer& layer) { return layer.class_name + " " + layer.name; }

  bool IsStored(const std::string& path) const {
    const auto next = file_.weights.lower_bound(path);
    return next != file_.weights.end() && absl::StartsWith(next->first, path);
  }

  // A layer that several models share is stored only where it comes first.
  const std::string* FindShared(const std::string& key, const std::string& owner) const {
    const auto [first, end] = stored_.equal_range(key);
    if (first != end && std::next(first) == end) return &first->second.path;
    const auto sibling =
        std::find_if(first, end, [&](const auto& entry) { return entry.second.owner == owner; });
    return sibling == end ? nullptr : &sibling->second.path;
  }

  void Fill(Layer& layer, const std::vector<Slot>& slots) const {
    std::map<std::string, int> counts;
    for (const Slot& slot : slots) {
      // Some versions put an underscore before the name of a layer's part.
      const std::string part = slot.name.substr(0, slot.name.find('/') + 1);
      const bool is_private = !part.empty() && IsStored(absl::StrCat(layer.path, "_", part));
      const std::string group = absl::StrCat(layer.path, is_private ? "_" : "", part, "vars/");
      const std::string name = absl::StrCat(group, counts[group]++);
      if (const auto found = file_.weights.find(name); found != file_.weights.end()) {
        layer.weights[slot.name] = found->second;
      } else {
        layer.problem = absl::StrCat("model.weights.h5 lacks its ", slot.name, ", ", Quote(name),
                                     ", or has it in an unknown type");
      }
    }
    for (const auto& [group, count] : counts) {
      if (file_.weights.contains(absl::StrCat(group, count))) {
        layer.problem = "it has more weights than its options call for, as a quantized layer does";
      }
    }
  }

  const File& file_;
  std::multimap<std::string, Stored> stored_;  // By class and name.
};

// ---- An .h5 file has a list for each layer of the outermost model: the weights of it and of all
// within it, the trainable ones first.

// A long list is stored in numbered pieces.
std::vector<std::string> ListedNames(const File& file, const std::string& attribute) {
  if (const auto whole = file.weights.find(attribute); whole != file.weights.end())
    return whole->second.strings;
  std::vector<std::string> names;
  for (int piece = 0; file.weights.contains(absl::StrCat(attribute, piece)); ++piece) {
    std::ranges::copy(file.weights.at(absl::StrCat(attribute, piece)).strings,
                      std::back_inserter(names));
  }
  return names;
}

// Returns a layer whose weights cannot be told, if there is one.
const Layer* CollectSlots(Layer& layer, std::vector<Slot>& slots) {
  std::ranges::copy(SlotsOf(layer), std::back_inserter(slots));
  const Layer* unknown = layer.problem.empty() ? nullptr : &layer;
  for (Layer& part : layer.parts) {
    const Layer* inner = CollectSlots(part, slots);
    if (unknown == nullptr) unknown = inner;
  }
  return unknown;
}

void AssignList(const File& file, Layer& layer) {
  std::vector<Slot> slots;
  if (const Layer* unknown = CollectSlots(layer, slots)) {
    if (unknown != &layer) layer.problem = unknown->Place() + ": " + unknown->problem;
    return;
  }
  std::stable_partition(slots.begin(), slots.end(),
                        [](const Slot& slot) { return slot.is_trainable; });
  const std::string group = "model_weights/" + layer.name;
  const std::vector<std::string> names = ListedNames(file, group + "@weight_names");
  // With too few, some layers are shared, and are listed once.
  std::map<std::string, size_t> places;
  std::vector<size_t> place_of;
  for (const Slot& slot : slots) {
    const std::string key =
        names.size() == slots.size()
            ? absl::StrCat(place_of.size())
            : absl::StrCat(slot.layer->role, " ", slot.layer->name, " ", slot.name);
    place_of.push_back(places.try_emplace(key, places.size()).first->second);
  }
  if (places.size() != names.size()) {
    layer.problem =
        absl::StrCat("the file has ", names.size(), " weights for it, not ", slots.size());
    return;
  }
  for (size_t i = 0; i < slots.size(); ++i) {
    const std::string name = group + "/" + names[place_of[i]];
    if (const auto found = file.weights.find(name); found != file.weights.end()) {
      slots[i].layer->weights[slots[i].name] = found->second;
    } else {
      layer.problem = "the file lacks its weight " + Quote(name) + ", or has it in an unknown type";
    }
  }
}

}  // namespace

void AssignWeights(const File& file, Layer& model) {
  if (!file.is_h5) return Groups(file).Assign(model, "");
  for (Layer& layer : model.parts) AssignList(file, layer);
}

}  // namespace rankex::keras
