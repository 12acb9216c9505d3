#include "search/documents/arrow_column.h"

#include <algorithm>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "base/scalars.h"
#include "base/status.h"
#include "tensor/nd_array.h"

namespace rankex {
namespace {

using Kind = FieldType::Kind;

constexpr int kMaxDepth = 16;

constexpr std::pair<absl::string_view, DataType> kNumbers[] = {
    {"c", DataType::kInt8},   {"C", DataType::kUint8},  {"s", DataType::kInt16},
    {"S", DataType::kUint16}, {"i", DataType::kInt32},  {"I", DataType::kUint32},
    {"l", DataType::kInt64},  {"L", DataType::kUint64}, {"e", DataType::kHalf},
    {"f", DataType::kFloat},  {"g", DataType::kDouble}};

// A time's format, the bytes of a value, and how it becomes seconds.
constexpr struct {
  absl::string_view format;
  DataType type;
  int64_t times;
  int64_t divisor;
} kTimes[] = {{"tdD", DataType::kInt32, 86'400, 1},    {"tdm", DataType::kInt64, 1, 1'000},
              {"tss", DataType::kInt64, 1, 1},         {"tsm", DataType::kInt64, 1, 1'000},
              {"tsu", DataType::kInt64, 1, 1'000'000}, {"tsn", DataType::kInt64, 1, 1'000'000'000}};

// What had to be made for a column, beside what it shares.
struct Parts {
  std::shared_ptr<const void> shared;
  std::vector<int64_t> integers;  // Values or offsets.
  std::vector<double> numbers;
  std::string bytes;
};

class ArrowView {
 public:
  ArrowView(const ArrowSchema& schema, const ArrowArray& array, size_t first, size_t size,
            const std::shared_ptr<const void>& owner, int depth)
      : schema_(schema),
        array_(array),
        first_(first),
        at_(array.offset + first),
        depth_(depth),
        parts_(std::make_shared<Parts>(Parts{owner})) {
    column_ = {.size = size,
               .first_bit = at_,
               .name = schema.name != nullptr ? schema.name : "",
               .owner = parts_};
  }

  absl::StatusOr<FieldColumn> Make() && {
    if (depth_ > kMaxDepth) return Invalid("types nest more than ", kMaxDepth, " deep");
    if (schema_.format == nullptr || array_.length < 0 || array_.offset < 0 ||
        first_ + column_.size > static_cast<size_t>(array_.length) ||
        array_.n_children != schema_.n_children) {
      return Damaged();
    }
    if (array_.null_count != 0 && array_.n_buffers > 0) column_.validity = Buffer<uint8_t>(0);
    RANKEX_RETURN_IF_ERROR(Read(schema_.format));
    return std::move(column_);
  }

 private:
  static absl::Status Damaged() { return Invalid("the Arrow array does not fit its schema"); }

  template <typename T>
  const T* Buffer(int64_t index) const {
    return index < array_.n_buffers ? static_cast<const T*>(array_.buffers[index]) : nullptr;
  }

  absl::StatusOr<FieldColumn> Part(const ArrowSchema* schema, const ArrowArray* array,
                                   std::optional<size_t> first = std::nullopt) const {
    if (schema == nullptr || array == nullptr) return Damaged();
    return ArrowView(*schema, *array, first.value_or(0), first ? column_.size : array->length,
                     parts_->shared, depth_ + 1)
        .Make();
  }

  absl::Status Read(absl::string_view format) {
    if (format == "n") return ReadStrings([](size_t) { return absl::string_view(); });
    if (format == "+s") return ReadStruct();
    if (format == "+l" || format == "+L" || format == "+m" || absl::StartsWith(format, "+w:"))
      return ReadList(format);
    if (column_.size > 0 && Buffer<void>(1) == nullptr) return Damaged();
    for (const auto& [code, type] : kNumbers) {
      if (format != code) continue;
      RANKEX_RETURN_IF_ERROR(ReadNumbers(type));
      return schema_.dictionary != nullptr ? Decode() : absl::OkStatus();
    }
    for (const auto& time : kTimes) {
      if (!absl::StartsWith(format, time.format)) continue;
      RANKEX_RETURN_IF_ERROR(ReadNumbers(time.type));
      const auto* given = static_cast<const int64_t*>(column_.values);
      std::vector<int64_t> seconds(given, given + column_.size);
      for (int64_t& value : seconds) value = value * time.times / time.divisor;
      column_.values = (parts_->integers = std::move(seconds)).data();
      return absl::OkStatus();
    }
    if (format == "b") {
      column_.kind = Kind::kBool;
      column_.values = Buffer<void>(1);
      return absl::OkStatus();
    }
    if (format == "vu" || format == "vz") return ReadStringViews();
    if (format != "u" && format != "U" && format != "z" && format != "Z") {
      return Invalid("rankex does not read the Arrow format ", Quote(format),
                     "; cast it to a number, a string or a list");
    }
    column_.values = Buffer<void>(2);
    ReadOffsets(absl::ascii_isupper(format[0]));
    return absl::OkStatus();
  }

  absl::Status ReadNumbers(DataType type) {
    const char* start = Buffer<char>(1) + at_ * Info(type).size;
    column_.kind = type == DataType::kFloat ? Kind::kFloat
                   : IsFloating(type)       ? Kind::kDouble
                                            : Kind::kInteger;
    column_.values = start;
    for (size_t row = 0; type == DataType::kUint64 && row < column_.size; ++row) {
      if (!column_.IsNull(row) && column_.Integer(row) < 0)
        return Invalid("row ", row, " is beyond a signed number of 64 bits");
    }
    if (type == DataType::kFloat || Info(type).size == 8) return absl::OkStatus();
    const NdArray narrow = {type, {static_cast<int64_t>(column_.size)}, {parts_, start}};
    for (size_t row = 0; row < column_.size; ++row) {
      IsFloating(type) ? parts_->numbers.push_back(narrow.number(row))
                       : parts_->integers.push_back(static_cast<int64_t>(narrow.number(row)));
    }
    column_.values = IsFloating(type) ? static_cast<const void*>(parts_->numbers.data())
                                      : parts_->integers.data();
    return absl::OkStatus();
  }

  void ReadOffsets(bool are_wide) {
    if (column_.size == 0) {
      parts_->integers = {0};
    } else if (!are_wide) {
      parts_->integers.assign(Buffer<int32_t>(1) + at_,
                              Buffer<int32_t>(1) + at_ + column_.size + 1);
    }
    column_.offsets = parts_->integers.empty() ? Buffer<int64_t>(1) + at_ : parts_->integers.data();
  }

  absl::Status ReadStrings(absl::FunctionRef<absl::string_view(size_t row)> string) {
    std::vector<int64_t> offsets = {0};
    for (size_t row = 0; row < column_.size; ++row) {
      if (!column_.IsNull(row)) absl::StrAppend(&parts_->bytes, string(row));
      offsets.push_back(std::ssize(parts_->bytes));
    }
    column_.kind = Kind::kString;
    column_.values = parts_->bytes.data();
    column_.offsets = (parts_->integers = std::move(offsets)).data();
    return absl::OkStatus();
  }

  // Each has its length, and then a short string itself or where a long one lies.
  absl::Status ReadStringViews() {
    struct View {
      int32_t length;
      char start[4];
      int32_t buffer;
      int32_t offset;
    };
    return ReadStrings([this](size_t row) -> absl::string_view {
      const View& view = Buffer<View>(1)[at_ + row];
      const char* bytes = view.length <= 12
                              ? reinterpret_cast<const char*>(&view) + sizeof view.length
                              : Buffer<char>(2 + view.buffer) + view.offset;
      return {bytes, static_cast<size_t>(view.length)};
    });
  }

  // Categories become text, from which a number can be read again with all its digits.
  absl::Status Decode() {
    RANKEX_ASSIGN_OR_RETURN(const FieldColumn categories,
                            Part(schema_.dictionary, array_.dictionary));
    if (categories.kind > Kind::kDouble)
      return Invalid("a dictionary must hold strings or numbers");
    for (size_t row = 0; row < column_.size; ++row) {
      if (!column_.IsNull(row) && static_cast<size_t>(column_.Integer(row)) >= categories.size)
        return Damaged();
    }
    std::string text;
    return ReadStrings([&](size_t row) -> absl::string_view {
      return text = categories.Text(column_.Integer(row));
    });
  }

  absl::Status ReadStruct() {
    column_.kind = Kind::kStruct;
    for (int64_t i = 0; i < schema_.n_children; ++i) {
      RANKEX_ASSIGN_OR_RETURN(column_.children.emplace_back(),
                              Part(schema_.children[i], array_.children[i], at_));
    }
    return absl::OkStatus();
  }

  absl::Status ReadList(absl::string_view format) {
    if (schema_.n_children != 1) return Damaged();
    RANKEX_ASSIGN_OR_RETURN(FieldColumn elements, Part(schema_.children[0], array_.children[0]));
    if (uint32_t width = 0; format[1] == 'w' && absl::SimpleAtoi(format.substr(3), &width)) {
      for (size_t row = 0; row <= column_.size; ++row)
        parts_->integers.push_back((at_ + row) * width);
      column_.offsets = parts_->integers.data();
    } else if (column_.size > 0 && Buffer<void>(1) == nullptr) {
      return Damaged();
    } else {
      ReadOffsets(format == "+L");
    }
    const absl::Span<const int64_t> offsets(column_.offsets, column_.size + 1);
    if (offsets[0] < 0 || !std::ranges::is_sorted(offsets) ||
        static_cast<size_t>(offsets.back()) > elements.size)
      return Damaged();
    if (format != "+m") {
      column_.kind = Kind::kList;
      column_.children = {std::move(elements)};
      return absl::OkStatus();
    }
    if (elements.children.size() != 2) return Damaged();
    column_.kind = Kind::kMap;
    column_.children = std::move(elements.children);
    column_.children[0].name = "key";
    column_.children[1].name = "value";
    return absl::OkStatus();
  }

  const ArrowSchema& schema_;
  const ArrowArray& array_;
  const size_t first_;
  const size_t at_;  // Where the first row lies in the buffers.
  const int depth_;
  std::shared_ptr<Parts> parts_;
  FieldColumn column_;
};

}  // namespace

absl::StatusOr<FieldColumn> ViewArrow(const ArrowSchema& schema, const ArrowArray& array,
                                      size_t first, size_t size,
                                      const std::shared_ptr<const void>& owner) {
  return ArrowView(schema, array, first, size, owner, 0).Make();
}

}  // namespace rankex
