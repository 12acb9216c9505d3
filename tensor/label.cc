#include "tensor/label.h"

#include <charconv>
#include <cmath>
#include <deque>
#include <mutex>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/memory.h"

namespace rankex {
namespace {

// Beside its text, a label takes an entry and a slot in the pool, and a slot in each owner. Hash
// tables are between a half and wholly full.
constexpr size_t kBytesPerSlot = 48;
constexpr size_t kBytesPerLabel = 64 + kBytesPerSlot;

// Every label that some owner holds. Freed ids are given out again, so ids stay small.
struct Pool {
  struct Entry {
    std::string text;
    size_t owners = 0;
  };

  std::mutex mutex;
  std::deque<Entry> entries{1};  // Indexed by id, from kNoLabel. Never moves a text.
  absl::flat_hash_map<absl::string_view, LabelId> ids;
  std::vector<LabelId> free_ids;
};

Pool& ThePool() {
  static Pool* const pool = new Pool;
  return *pool;
}

std::optional<LabelId> NumberId(absl::string_view label) {
  if (label.empty() || (label[0] == '0' && label.size() > 1)) return std::nullopt;
  LabelId number = 0;
  const auto [end, error] = std::from_chars(label.data(), label.data() + label.size(), number);
  if (error != std::errc() || end != label.data() + label.size() || number >= kNumberLabelBit) {
    return std::nullopt;
  }
  return number | kNumberLabelBit;
}

}  // namespace

LabelId LabelOwner::Intern(absl::string_view label) {
  if (const std::optional<LabelId> id = NumberId(label)) return *id;
  if (const auto held = ids_.find(label); held != ids_.end()) return held->second;

  Pool& pool = ThePool();
  const std::lock_guard lock(pool.mutex);
  const auto known = pool.ids.find(label);
  CountMemory(kBytesPerSlot + (known == pool.ids.end() ? kBytesPerLabel + label.size() : 0));
  LabelId id = kNoLabel;
  if (known != pool.ids.end()) {
    id = known->second;
  } else {
    if (pool.free_ids.empty()) {
      id = pool.entries.size();
      pool.entries.emplace_back();
    } else {
      id = pool.free_ids.back();
      pool.free_ids.pop_back();
    }
    pool.entries[id].text = std::string(label);
    pool.ids.emplace(pool.entries[id].text, id);
  }
  ++pool.entries[id].owners;
  ids_.emplace(pool.entries[id].text, id);
  return id;
}

void LabelOwner::Hold(LabelId id) {
  if ((id & kNumberLabelBit) != 0) return;
  Pool& pool = ThePool();
  const std::lock_guard lock(pool.mutex);
  Pool::Entry& entry = pool.entries[id];
  if (ids_.contains(entry.text)) return;
  CountMemory(kBytesPerSlot);
  ids_.emplace(entry.text, id);
  ++entry.owners;
}

void LabelOwner::Clear() {
  if (ids_.empty()) return;
  Pool& pool = ThePool();
  const std::lock_guard lock(pool.mutex);
  size_t freed = ids_.size() * kBytesPerSlot;
  for (const auto& [text, id] : ids_) {
    Pool::Entry& entry = pool.entries[id];
    if (--entry.owners > 0) continue;
    freed += kBytesPerLabel + entry.text.size();
    pool.ids.erase(entry.text);
    std::string().swap(entry.text);
    pool.free_ids.push_back(id);
  }
  ids_.clear();
  UncountMemory(freed);
}

std::string LabelText(LabelId id) {
  if ((id & kNumberLabelBit) != 0) return absl::StrCat(id & ~kNumberLabelBit);
  Pool& pool = ThePool();
  const std::lock_guard lock(pool.mutex);
  return pool.entries[id].text;
}

int CompareLabels(LabelId a, LabelId b) {
  if (a == b) return 0;
  const absl::AlphaNum a_number(a & ~kNumberLabelBit);
  const absl::AlphaNum b_number(b & ~kNumberLabelBit);
  Pool& pool = ThePool();
  const std::lock_guard lock(pool.mutex);
  const auto text = [&](LabelId id, const absl::AlphaNum& number) -> absl::string_view {
    return (id & kNumberLabelBit) != 0 ? number.Piece() : pool.entries[id].text;
  };
  return text(a, a_number).compare(text(b, b_number));
}

std::optional<std::string> NumberLabel(double value) {
  if (!(value >= -0x1p63 && value < 0x1p63)) return std::nullopt;
  return absl::StrCat(static_cast<int64_t>(value));
}

LabelId FindNumberLabel(double value) {
  if (value > -1 && value < kNumberLabelBit) return static_cast<LabelId>(value) | kNumberLabelBit;
  if (!(value >= -0x1p63 && value < 0x1p63)) return kNoLabel;
  const absl::AlphaNum text(static_cast<int64_t>(value));
  Pool& pool = ThePool();
  const std::lock_guard lock(pool.mutex);
  const auto known = pool.ids.find(text.Piece());
  return known == pool.ids.end() ? kNoLabel : known->second;
}

}  // namespace rankex
