#include "tensor/forms/binary.h"

#include <algorithm>
#include <bit>

#include "absl/container/flat_hash_set.h"
#include "base/limits.h"
#include "base/status.h"

namespace rankex {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kMappedSection = 1;
constexpr size_t kIndexedSection = 2;
constexpr size_t kCellTypeFollows = 4;

void PutCount(std::string& out, size_t count) {
  if (count >= 0x80) {
    out += {static_cast<char>(count >> 24 | 0x80), static_cast<char>(count >> 16),
            static_cast<char>(count >> 8)};
  }
  out += static_cast<char>(count);
}

void PutString(std::string& out, const std::string& text) {
  PutCount(out, text.size());
  out += text;
}

// The form is big-endian.
void ReverseCells(const char* from, size_t cells, size_t width, char* to) {
  for (size_t i = 0; i < cells * width; i += width) {
    std::reverse_copy(from + i, from + i + width, to + i);
  }
}

// Past the end it yields nothing but zeros, and remembers that.
class Reader {
 public:
  explicit Reader(absl::string_view bytes) : rest_(bytes) {}

  bool overran() const { return overran_; }
  size_t remaining() const { return rest_.size(); }

  absl::string_view Bytes(size_t count) {
    overran_ |= count > rest_.size();
    const absl::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }

  size_t Count() {
    size_t count = Byte();
    if (count < 0x80) return count;
    for (int i = 0; i < 3; ++i) count = count << 8 | Byte();
    return count & 0x7FFFFFFF;
  }

  std::string String() { return std::string(Bytes(Count())); }

 private:
  size_t Byte() {
    const absl::string_view byte = Bytes(1);
    return byte.empty() ? 0 : static_cast<unsigned char>(byte[0]);
  }

  absl::string_view rest_;
  bool overran_ = false;
};

absl::Status CutShort() { return Invalid("the binary tensor is cut short"); }

}  // namespace

std::string EncodeBinary(const Tensor& value) {
  std::string whole;
  EncodeBinary(value, [&](absl::string_view piece) { whole.append(piece.data(), piece.size()); });
  return whole;
}

void EncodeBinary(const Tensor& value, absl::FunctionRef<void(absl::string_view)> write) {
  constexpr size_t kPieceBytes = 1 << 20;
  const TensorType& type = value.type();
  const std::vector<Dimension> indexed = type.indexed_dimensions();
  const bool has_indexed = type.is_dense() || !indexed.empty();
  const bool has_cell_type = type.cell_type() != CellType::kDouble;
  std::string out;
  PutCount(out, (type.is_dense() ? 0 : kMappedSection) | (has_indexed ? kIndexedSection : 0) |
                    (has_cell_type ? kCellTypeFollows : 0));
  if (has_cell_type) PutCount(out, static_cast<size_t>(type.cell_type()));
  if (!type.is_dense()) {
    PutCount(out, type.mapped_count());
    for (const Dimension& dimension : type.mapped_dimensions()) PutString(out, dimension.name);
  }
  if (has_indexed) PutCount(out, indexed.size());
  for (const Dimension& dimension : indexed) {
    PutString(out, dimension.name);
    PutCount(out, dimension.size);
  }
  if (!type.is_dense()) PutCount(out, value.subspace_count());
  const size_t width = CellSize(type.cell_type());
  const size_t bytes = type.subspace_size() * width;
  for (const size_t subspace : value.SortedSubspaces()) {
    for (const std::string& label : value.labels(subspace)) PutString(out, label);
    const char* cells = static_cast<const char*>(value.cells()) + subspace * bytes;
    for (size_t done = 0; done < bytes; done += kPieceBytes) {
      const size_t size = std::min(kPieceBytes, bytes - done);
      out.resize(out.size() + size);
      ReverseCells(cells + done, size / width, width, &out[out.size() - size]);
      if (out.size() < kPieceBytes) continue;
      write(out);
      out.clear();
    }
  }
  write(out);
}

absl::StatusOr<Tensor> DecodeBinary(absl::string_view bytes) {
  Reader reader(bytes);
  const size_t tag = reader.Count();
  const size_t cell_code = (tag & kCellTypeFollows) != 0 ? reader.Count() : 0;
  if (tag > 7 || (tag & (kMappedSection | kIndexedSection)) == 0 || cell_code > 3) {
    return Invalid("these bytes are not a binary tensor");
  }
  std::vector<Dimension> dimensions;
  for (const size_t section : {kMappedSection, kIndexedSection}) {
    for (size_t n = (tag & section) != 0 ? reader.Count() : 0; n > 0; --n) {
      Dimension& dimension = dimensions.emplace_back(Dimension{reader.String()});
      if (section == kIndexedSection) dimension.size = reader.Count();
      if (reader.overran()) return CutShort();
      if (section == kIndexedSection && dimension.size == 0) {
        return Invalid("dimension ", dimension.name, " of the binary tensor has size 0");
      }
    }
  }
  const auto cell_type = static_cast<CellType>(cell_code);
  RANKEX_ASSIGN_OR_RETURN(TensorType type, TensorType::Make(cell_type, dimensions));
  if (TensorType::Parse(type.ToString()).value_or(TensorType()) != type) {
    return Invalid("a dimension of the binary tensor has a name that the language does not allow");
  }
  if (type.dimensions() != dimensions && (tag & 3) != 3) {
    return Invalid("the dimensions of the binary tensor are not sorted");
  }
  const bool counted = !type.is_dense() || (tag & kIndexedSection) == 0;
  const size_t blocks = counted ? reader.Count() : 1;
  const size_t width = CellSize(cell_type);
  const size_t block_bytes = type.subspace_size() * width;
  if (blocks > reader.remaining() / block_bytes) return CutShort();

  std::shared_ptr<void> cells = AllocateCells(cell_type, blocks * type.subspace_size());
  std::vector<std::string> all_labels;
  absl::flat_hash_set<Labels> seen;
  for (size_t block = 0; block < blocks; ++block) {
    Labels labels(type.mapped_count());
    for (std::string& label : labels) label = reader.String();
    const absl::string_view raw = reader.Bytes(block_bytes);
    if (reader.overran()) return CutShort();
    ReverseCells(raw.data(), type.subspace_size(), width,
                 static_cast<char*>(cells.get()) + block * block_bytes);
    all_labels.insert(all_labels.end(), labels.begin(), labels.end());
    if (!seen.insert(std::move(labels)).second) {
      return Invalid("the binary tensor has two blocks with one address");
    }
  }
  if (reader.overran()) return CutShort();
  if (reader.remaining() > 0) return Invalid("bytes follow the end of the binary tensor");
  if (type.is_scalar()) return Tensor(blocks == 0 ? 0 : LoadCell(cell_type, cells.get(), 0));
  return Tensor::Wrap(std::move(type), std::move(cells), std::move(all_labels));
}

}  // namespace rankex
