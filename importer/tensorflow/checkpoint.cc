#include "importer/tensorflow/checkpoint.h"

#include <snappy.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/file.h"
#include "base/opened_files.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/unpack.h"
#include "base/varint.h"
#include "importer/tensorflow/checksum.h"
#include "importer/tensorflow/graph.h"
#include "importer/tensorflow/tensorflow.pb.h"

namespace rankex::tensorflow {
namespace {

constexpr size_t kFooterSize = 48;
constexpr uint64_t kTableMagic = 0xdb4775248b80fb57;
// Snappy cannot expand its input by more.
constexpr size_t kMostExpansion = 32;

using Entries = std::vector<std::pair<std::string, std::string>>;

template <typename Number>
Number Fixed(const char* bytes) {
  Number number;
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

// The entries of the block whose offset and size `handle` starts with.
absl::StatusOr<Entries> ReadBlock(absl::string_view file, absl::string_view handle) {
  uint64_t offset = 0;
  uint64_t size = 0;
  if (!TakeVarint(handle, offset) || !TakeVarint(handle, size) || offset > file.size() ||
      size > file.size() || offset + size + 5 > file.size()) {
    return Invalid("a block lies outside the file");
  }
  if (!HasChecksum({file.substr(offset, size + 1)}, Fixed<uint32_t>(&file[offset + size + 1]))) {
    return Invalid("a block's checksum is wrong");
  }
  absl::string_view block = file.substr(offset, size);
  std::string expanded;
  if (file[offset + size] != 0) {
    size_t length = 0;
    if (file[offset + size] != 1 || !snappy::GetUncompressedLength(block.data(), size, &length) ||
        length > size * kMostExpansion || !snappy::Uncompress(block.data(), size, &expanded)) {
      return Invalid("a block cannot be decompressed");
    }
    block = expanded;
  }
  const uint64_t restarts = block.size() < 4 ? 0 : Fixed<uint32_t>(block.end() - 4);
  if ((restarts + 1) * 4 > block.size()) return Invalid("a block is cut short");
  block.remove_suffix((restarts + 1) * 4);

  Entries entries;
  for (std::string key; !block.empty();) {
    uint64_t shared = 0;
    uint64_t own = 0;
    uint64_t value = 0;
    if (!TakeVarint(block, shared) || !TakeVarint(block, own) || !TakeVarint(block, value) ||
        shared > key.size() || shared > (1 << 16) || own > block.size() ||
        value > block.size() - own) {
      return Invalid("an entry is cut short");
    }
    key.replace(shared, std::string::npos, block.data(), own);
    entries.emplace_back(key, block.substr(own, value));
    block.remove_prefix(own + value);
  }
  return entries;
}

absl::Status ReadTable(absl::string_view file,
                       absl::flat_hash_map<std::string, std::string>& table) {
  if (file.size() < kFooterSize || Fixed<uint64_t>(file.end() - 8) != kTableMagic) {
    return Invalid("it does not end as an index does");
  }
  absl::string_view footer = file.substr(file.size() - kFooterSize);
  uint64_t metaindex = 0;
  TakeVarint(footer, metaindex);
  TakeVarint(footer, metaindex);
  RANKEX_ASSIGN_OR_RETURN(const Entries blocks, ReadBlock(file, footer));
  for (const auto& [last_key, handle] : blocks) {
    RANKEX_ASSIGN_OR_RETURN(Entries entries, ReadBlock(file, handle));
    for (auto& entry : entries) {
      if (!table.insert(std::move(entry)).second) return Invalid("a key is there twice");
    }
  }
  return absl::OkStatus();
}

std::string FindPrefix(std::string path) {
  if (const absl::StatusOr<std::string> state = ReadText(path + "/checkpoint"); state.ok()) {
    const std::vector<absl::string_view> quoted = absl::StrSplit(*state, '"');
    // The path in it is often that of the machine that trained the model, so only its end counts.
    if (std::string latest; quoted.size() > 2 && absl::CUnescape(quoted[1], &latest)) {
      return absl::StrCat(path, "/", latest.substr(latest.find_last_of("/\\") + 1));
    }
  }
  for (const absl::string_view ending : {".index", ".meta"}) {
    if (absl::EndsWith(path, ending)) return std::string(absl::StripSuffix(path, ending));
  }
  constexpr size_t kShardEnding = sizeof ".data-00000-of-00001" - 1;
  if (path.size() > kShardEnding && path.rfind(".data-") == path.size() - kShardEnding) {
    path.resize(path.size() - kShardEnding);
  }
  return path;
}

// A part of a tensor.
struct Box {
  Shape start;
  Shape size;

  friend bool operator==(const Box&, const Box&) = default;

  bool Within(const Shape& shape) const {
    if (start.size() != shape.size()) return false;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (start[axis] < 0 || size[axis] < 0 || size[axis] > shape[axis] - start[axis]) return false;
    }
    return true;
  }
};

std::optional<Box> ParseBox(absl::string_view part, const Shape& shape) {
  Box box{Shape(shape.size()), shape};
  if (part.empty()) return box;
  const std::vector<absl::string_view> extents =
      absl::StrSplit(part.substr(part.rfind(' ') + 1), ':');
  if (extents.size() != shape.size()) return std::nullopt;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const std::pair<absl::string_view, absl::string_view> both = absl::StrSplit(extents[axis], ',');
    if (extents[axis] != "-" && (!absl::SimpleAtoi(both.first, &box.start[axis]) ||
                                 !absl::SimpleAtoi(both.second, &box.size[axis]))) {
      return std::nullopt;
    }
  }
  return box.Within(shape) ? std::optional(box) : std::nullopt;
}

// OrderedCode's signed number: big-endian, with as many leading bits flipped as it has bytes.
void AppendOrdered(int64_t number, std::string& key) {
  const int length = std::bit_width(static_cast<uint64_t>(number < 0 ? ~number : number)) / 7 + 1;
  for (int i = 0; i < length; ++i) {
    const int flipped = std::clamp(length - 8 * i, 0, 8);
    key += static_cast<char>((number >> std::min(8 * (length - 1 - i), 63)) ^ (0xff00 >> flipped));
  }
}

std::string SliceKey(const std::string& name, const proto::BundleEntry::Slice& slice) {
  std::string key = '\0' + name + std::string("\0\1\1", 3) + static_cast<char>(slice.extent_size());
  for (const auto& extent : slice.extent()) {
    AppendOrdered(extent.start(), key);
    AppendOrdered(extent.has_length() ? extent.length() : -1, key);
  }
  return key;
}

// What two boxes share. A size is negative where they are apart.
Box Overlap(const Box& from, const Box& to) {
  Box both = from;
  for (size_t axis = 0; axis < from.start.size(); ++axis) {
    both.start[axis] = std::max(from.start[axis], to.start[axis]);
    both.size[axis] = std::min(from.start[axis] + from.size[axis], to.start[axis] + to.size[axis]) -
                      both.start[axis];
  }
  return both;
}

void CopyOverlap(const Box& from, const char* source, const Box& to, char* target, size_t width) {
  const size_t rank = from.start.size();
  const Box both = Overlap(from, to);
  const int64_t count = CountElements(both.size).value_or(0);
  const int64_t row = rank == 0 ? 1 : both.size.back();
  for (int64_t first = 0; first < count; first += row) {
    const auto offset = [&](const Box& box) {
      int64_t place = 0;
      for (int64_t axis = rank, rest = first, stride = 1; axis-- > 0; stride *= box.size[axis]) {
        place += (both.start[axis] - box.start[axis] + rest % both.size[axis]) * stride;
        rest /= both.size[axis];
      }
      return place * width;
    };
    std::memcpy(target + offset(to), source + offset(from), row * width);
  }
}

// The lengths as varints, their checksum, then the strings.
std::optional<std::vector<std::string>> DecodeStrings(absl::string_view bytes, size_t count,
                                                      uint32_t checksum) {
  if (count > bytes.size()) return std::nullopt;
  std::vector<uint32_t> lengths(count);
  for (uint32_t& length : lengths) {
    uint64_t number = 0;
    if (!TakeVarint(bytes, number)) return std::nullopt;
    length = number;
  }
  const absl::string_view fixed(reinterpret_cast<const char*>(lengths.data()), count * 4);
  if (bytes.size() < 4 || !HasChecksum({fixed, bytes}, checksum)) return std::nullopt;
  bytes.remove_prefix(4);
  std::vector<std::string> strings;
  for (const uint32_t length : lengths) {
    if (length > bytes.size()) return std::nullopt;
    strings.emplace_back(bytes.substr(0, length));
    bytes.remove_prefix(length);
  }
  return strings;
}

// An entry with its type and shape, as yet without elements.
absl::StatusOr<NdArray> ParseEntry(const absl::flat_hash_map<std::string, std::string>& entries,
                                   const std::string& key, const Limits& limits,
                                   proto::BundleEntry& entry) {
  const auto found = entries.find(key);
  if (found == entries.end()) return Invalid("is not in it");
  if (!entry.ParseFromString(found->second)) return Invalid("has a damaged entry");
  const std::optional<DataType> type = ToDataType(entry.dtype());
  if (!type) return Invalid("is ", DataTypeName(entry.dtype()), ", which is not supported");
  NdArray array{*type};
  for (const auto& axis : entry.shape().dim()) array.shape.push_back(axis.size());
  if (!CountElements(array.shape) || array.size() > limits.cells) {
    return Invalid("has the shape ", PrintShape(array.shape), ", beyond the limit of ",
                   limits.cells, " cells");
  }
  return array;
}

}  // namespace

absl::StatusOr<Checkpoint> Checkpoint::Open(const std::string& path, const Limits& limits,
                                            const std::string& model) {
  Checkpoint checkpoint;
  checkpoint.model_ = model;
  checkpoint.prefix_ = FindPrefix(path);
  checkpoint.limits_ = limits;
  const std::string index = checkpoint.prefix_ + ".index";
  RANKEX_RETURN_IF_ERROR(checkpoint.CheckPlace(index));
  const absl::StatusOr<FileBytes> file = ReadBytes(index);
  if (!file.ok()) return At("cannot read the checkpoint", file.status());
  RANKEX_RETURN_IF_ERROR(At(index, RefuseLfsPointer(file->bytes)));
  RANKEX_RETURN_IF_ERROR(At(index + " is damaged", ReadTable(file->bytes, checkpoint.entries_)));
  proto::BundleHeader header;
  if (!checkpoint.entries_.contains("") || !header.ParseFromString(checkpoint.entries_[""])) {
    return Invalid(index, " is damaged: it has no header");
  }
  if (header.endianness() != 0) return Invalid(index, ": big-endian checkpoints are not supported");
  checkpoint.shards_ = header.num_shards();
  return checkpoint;
}

absl::Status Checkpoint::CheckPlace(const std::string& file) const {
  const absl::Status status = model_.empty() ? absl::OkStatus() : RequireBeside(model_, file);
  return status.ok() ? status
                     : Invalid(status.message(), "; to read it, name it with --checkpoint");
}

absl::StatusOr<NdArray> Checkpoint::ReadWhole(const std::string& key,
                                              const std::string& name) const {
  proto::BundleEntry entry;
  absl::StatusOr<NdArray> array = ParseEntry(entries_, key, limits_, entry);
  if (!array.ok()) return Invalid(prefix_, ".index: ", Quote(name), " ", array.status().message());

  const std::string shard =
      absl::StrFormat("%s.data-%05d-of-%05d", prefix_, entry.shard_id(), shards_);
  RANKEX_RETURN_IF_ERROR(CheckPlace(shard));
  std::ifstream file(shard, std::ios::binary);
  if (!file) return Invalid("cannot read the checkpoint: ", shard, ": ", std::strerror(errno));
  OpenedFiles::Note(shard);
  std::string start(64, '\0');
  start.resize(file.readsome(start.data(), std::ssize(start)));
  RANKEX_RETURN_IF_ERROR(At(shard, RefuseLfsPointer(start)));
  file.seekg(0, std::ios::end);
  const int64_t size = entry.size();
  const bool is_text = array->type == DataType::kString;
  if (size < 0 || entry.offset() < 0 || size > file.tellg() - entry.offset() ||
      (!is_text && array->size() * Info(array->type).size != static_cast<size_t>(size))) {
    return Invalid(shard, " is damaged or cut short: it does not hold all of ", Quote(name));
  }
  // Read and not mapped: the checksum touches every page anyway, and entries are not aligned.
  const std::shared_ptr<void> data = AllocateCells(CellType::kInt8, size);
  const absl::string_view bytes(static_cast<char*>(data.get()), size);
  if (file.seekg(entry.offset()).read(static_cast<char*>(data.get()), size)) {
    if (!is_text && HasChecksum({bytes}, entry.crc32c())) {
      array->data = data;
      return array;
    }
    if (auto strings =
            is_text ? DecodeStrings(bytes, array->size(), entry.crc32c()) : std::nullopt) {
      array->strings = *std::move(strings);
      return array;
    }
  }
  return Invalid(shard, " is damaged: the checksum of ", Quote(name), " is wrong");
}

std::vector<std::string> Checkpoint::Keys() const {
  std::vector<std::string> keys;
  keys.reserve(entries_.size());
  for (const auto& [key, entry] : entries_) keys.push_back(key);
  std::ranges::sort(keys);
  return keys;
}

absl::StatusOr<NdArray> Checkpoint::Read(const std::string& key, absl::string_view part) const {
  proto::BundleEntry entry;
  const absl::StatusOr<NdArray> whole = ParseEntry(entries_, key, limits_, entry);
  if (!whole.ok() || (entry.slices().empty() && part.empty())) return ReadWhole(key, key);

  const auto fault = [&] {
    return Invalid(prefix_, ".index: the parts of ", Quote(key), " do not make up what is needed");
  };
  const std::optional<Box> wanted = ParseBox(part, whole->shape);
  if (!wanted) return fault();
  std::vector<std::pair<std::string, Box>> pieces;
  if (entry.slices().empty()) pieces.push_back({key, {Shape(whole->shape.size()), whole->shape}});
  for (const auto& slice : entry.slices()) {
    Box box;
    for (const auto& extent : slice.extent()) {
      const size_t axis = box.start.size();
      if (axis >= whole->shape.size()) return fault();
      box.start.push_back(extent.start());
      box.size.push_back(extent.has_length() ? extent.length() : whole->shape[axis]);
    }
    if (!box.Within(whole->shape)) return fault();
    if (box == *wanted) return ReadWhole(SliceKey(key, slice), key);
    pieces.emplace_back(SliceKey(key, slice), box);
  }

  // The graph is partitioned in another way than the checkpoint.
  NdArray result{whole->type, wanted->size};
  const size_t width = Info(result.type).size;
  if (width == 0) return fault();
  // The parts are read first, so that an entry which only claims to be large allocates nothing.
  std::vector<std::pair<NdArray, Box>> parts;
  size_t covered = 0;
  for (const auto& [piece_key, box] : pieces) {
    const int64_t shared = CountElements(Overlap(box, *wanted).size).value_or(0);
    if (shared == 0) continue;
    RANKEX_ASSIGN_OR_RETURN(const NdArray piece, ReadWhole(piece_key, key));
    covered += shared;
    if (piece.shape != box.size || piece.type != result.type || covered > result.size())
      return fault();
    parts.emplace_back(piece, box);
  }
  if (covered != result.size()) return fault();
  const std::shared_ptr<void> data = AllocateCells(CellType::kInt8, result.size() * width);
  for (const auto& [piece, box] : parts) {
    CopyOverlap(box, static_cast<const char*>(piece.data.get()), *wanted,
                static_cast<char*>(data.get()), width);
  }
  result.data = data;
  return result;
}

}  // namespace rankex::tensorflow
