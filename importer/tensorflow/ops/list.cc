// TensorLists, and the TensorArrays of TensorFlow 1. The contents of a TensorArray travel with its
// `flow`, which orders its reads and writes, so both are the same immutable list.

#include <algorithm>

#include "importer/tensorflow/evaluator.h"

namespace rankex::tensorflow {
namespace {

constexpr int64_t kMostItems = 1 << 20;

Value Listed(List list) {
  Value value;
  value.list = std::make_shared<const List>(std::move(list));
  return value;
}

Array Count(const Array& x) { return Cast(Reshape(x, {}), DataType::kInt32); }

std::optional<Shape> IfWhole(const std::optional<Shape>& shape) {
  return shape && CountElements(*shape) ? shape : std::nullopt;
}

std::optional<Shape> ItemShape(const Array& sizes) {
  return sizes.rank() == 1 && sizes.is_known() ? IfWhole(sizes.integers()) : std::nullopt;
}

// What an item that was never written reads as.
Array Zeros(Call& c, const List& list, const std::optional<Shape>& hint = std::nullopt) {
  const std::optional<Shape>& shape = list.item_shape ? list.item_shape : hint;
  if (!shape) Refuse("it reads an item that was never written, and whose shape is not known");
  return c.builder.Full(*shape, Blank(list.type), list.type);
}

// A size that the data gives without a bound can only be as many as were written.
Array Size(Call& c, const List& list) {
  if (list.size.range.high <= kMostItems) return list.size;
  const double written = list.items.size();
  c.builder.Require(
      (list.size >= 0) & (list.size <= written),
      absl::StrCat("a list is longer than the ", written, " items that were unrolled"));
  return Bounded(list.size, {0, written});
}

Array Stacked(Call& c, const List& list, const std::optional<Shape>& hint = std::nullopt) {
  const Array size = Size(c, list);
  std::vector<Array> items = list.items;
  items.resize(std::max<int64_t>(SizeBound(size), 0));
  if (items.empty()) return Slice(ExpandDims(Zeros(c, list, hint), 0), 0, 0, 0);
  for (Array& item : items) item = item ? item : Zeros(c, list, hint);
  return WithLength(Stack(items, 0), 0, size);
}

Array Item(Call& c, const List& list, const Array& index, const std::optional<Shape>& hint) {
  if (!index.is_known()) return Gather(Stacked(c, list, hint), Count(index), 0);
  c.builder.Require((Count(index) >= 0) & (Count(index) < list.size),
                    "an index is outside its list");
  const auto place = static_cast<size_t>(index.integer());
  return place < list.items.size() && list.items[place] ? list.items[place] : Zeros(c, list, hint);
}

void Write(Call& c, List& list, const Array& given, const Array& item) {
  const Array index = Count(given);
  if (list.grows) list.size = Maximum(list.size, index + 1);
  c.builder.Require((index >= 0) & (index < list.size), "an index is outside its list");
  if (!item.is_padded()) list.item_shape = item.shape;
  const double last = std::min(index.range.high, list.size.range.high - 1);
  if (last >= kMostItems) Refuse("a list has no bound, or more than ", kMostItems, " items");
  if (last < 0) return;
  if (list.items.size() <= last) list.items.resize(static_cast<size_t>(last) + 1);
  for (auto place = static_cast<size_t>(std::max(index.range.low, 0.0)); place <= last; ++place) {
    Array& slot = list.items[place];
    slot = index.is_known() ? item : If(Equal(index, place), item, slot ? slot : Zeros(c, list));
  }
}

Value Written(Call& c, List list, const Array& index, const Array& item, bool grows = false) {
  const bool grew = std::exchange(list.grows, list.grows || grows);
  Write(c, list, index, item);
  list.grows = grew;
  return Listed(std::move(list));
}

Value Scattered(Call& c, List list, const Array& indices, const Array& rows) {
  const std::vector<Array> items = Unstack(WithLength(rows, rows.Axis(0), {}), 0);
  const std::vector<Array> places = Unstack(WithLength(indices, indices.Axis(0), {}), 0);
  if (items.size() != places.size()) Refuse("its indices and rows differ in number");
  // Padding is written too, which is harmless only past the end of a new list.
  if (indices.is_padded() && !list.items.empty()) Unvarying(indices);
  const Array size = list.size;
  if (indices.is_padded()) list.size = ScalarLike(size, items.size());
  list.item_shape = Shape(rows.shape.begin() + 1, rows.shape.end());
  for (size_t i = 0; i < items.size(); ++i) Write(c, list, places[i], items[i]);
  if (indices.is_padded()) list.size = Maximum(size, Count(Length(indices, 0)));
  return Listed(std::move(list));
}

Outputs Gathered(Call& c, const List& list, const Array& indices,
                 const std::optional<Shape>& hint) {
  const Array all = Stacked(c, list, hint);
  const Array places = WithLengthsOf(indices, {});
  if (!places.is_known() || places.values() != Iota(c.builder, {all.dim(0)}, 0).values()) {
    return Gather(all, indices, 0);
  }
  c.builder.Require(Length(indices, 0) <= Length(all, 0), "an index is outside its list");
  return WithLength(all, 0, Length(indices, 0));
}

Outputs Concatenated(Call& c, const List& list) {
  std::vector<Array> items = list.items;
  items.resize(std::clamp<int64_t>(list.size.integer(), 0, kMostItems));
  std::vector<Array> lengths;
  lengths.reserve(items.size());
  for (Array& item : items) lengths.push_back(Length(item = item ? item : Zeros(c, list), 0));
  return {Concat(items, 0), Stack(lengths, 0)};
}

List Reserved(Call& c, const Array& item_shape, const Array& size) {
  return {c.Type("element_dtype"), ItemShape(item_shape), {}, Count(size)};
}

Outputs FromTensor(Call& c) {
  const Array rows = c[0];
  return Listed({rows.type, Shape(rows.shape.begin() + rows.Axis(0) + 1, rows.shape.end()),
                 Unstack(WithLength(rows, 0, {}), 0), Count(Length(rows, 0))});
}

Outputs ScatterIntoNew(Call& c) {
  List list = Reserved(c, c[2], c.inputs.size() > 3 ? Maximum(c[3], 0) : ScalarLike(c[1], 0));
  list.grows = true;
  list = *Scattered(c, list, c[1], c[0]).list;
  list.grows = false;
  return Listed(std::move(list));
}

Outputs PopBack(Call& c) {
  List list = c.ListAt(0);
  const Array last = Item(c, list, list.size - 1, ItemShape(c[1]));
  list.size = list.size - 1;
  if (list.size.is_known())
    list.items.resize(std::clamp<int64_t>(list.size.integer(), 0, kMostItems));
  return {Listed(std::move(list)), last};
}

std::optional<Shape> DeclaredItemShape(const Call& c) {
  const auto& shapes = c.node.List("element_shape").shapes;
  return shapes.empty() ? std::nullopt : IfWhole(shapes[0]);
}

Outputs NewTensorArray(Call& c) {
  return {
      Value(),
      Listed(
          {c.Type("dtype"), DeclaredItemShape(c), {}, Count(c[0]), c.node.Flag("dynamic_size")})};
}

constexpr Op kListOps[] = {
    {"EmptyTensorList",
     [](Call& c) -> Outputs { return Listed(Reserved(c, c[0], ScalarLike(c[1], 0))); }},
    {"TensorListReserve", [](Call& c) -> Outputs { return Listed(Reserved(c, c[0], c[1])); }},
    {"TensorListFromTensor", FromTensor},
    {"TensorListLength", [](Call& c) -> Outputs { return Size(c, c.ListAt(0)); }},
    {"TensorListGetItem",
     [](Call& c) -> Outputs { return Item(c, c.ListAt(0), c[1], ItemShape(c[2])); }},
    {"TensorListSetItem",
     [](Call& c) -> Outputs {
       return Written(c, c.ListAt(0), c[1], c[2], c.node.Flag("resize_if_index_out_of_bounds"));
     }},
    {"TensorListPushBack",
     [](Call& c) -> Outputs { return Written(c, c.ListAt(0), c.ListAt(0).size, c[1], true); }},
    {"TensorListPopBack", PopBack, Op::kPlain, "output_handle tensor"},
    {"TensorListResize",
     [](Call& c) -> Outputs {
       List list = c.ListAt(0);
       list.size = Count(c[1]);
       list.items.resize(std::min<size_t>(list.items.size(), SizeBound(list.size)));
       return Listed(std::move(list));
     }},
    {"TensorListStack",
     [](Call& c) -> Outputs { return Stacked(c, c.ListAt(0), ItemShape(c[1])); }},
    {"TensorListGather", [](Call& c) { return Gathered(c, c.ListAt(0), c[1], ItemShape(c[2])); }},
    {"TensorListConcat TensorListConcatV2", [](Call& c) { return Concatenated(c, c.ListAt(0)); },
     Op::kPlain, "tensor lengths"},
    {"TensorListScatter TensorListScatterV2", ScatterIntoNew},
    {"TensorListScatterIntoExistingList",
     [](Call& c) -> Outputs { return Scattered(c, c.ListAt(0), c[2], c[1]); }},

    {"TensorArrayV3", NewTensorArray, Op::kPlain, "handle flow"},
    {"TensorArraySizeV3", [](Call& c) -> Outputs { return Size(c, c.ListAt(1)); }},
    {"TensorArrayReadV3",
     [](Call& c) -> Outputs { return Item(c, c.ListAt(2), c[1], std::nullopt); }},
    {"TensorArrayWriteV3", [](Call& c) -> Outputs { return Written(c, c.ListAt(3), c[1], c[2]); }},
    {"TensorArrayGatherV3",
     [](Call& c) { return Gathered(c, c.ListAt(2), c[1], DeclaredItemShape(c)); }},
    {"TensorArrayScatterV3",
     [](Call& c) -> Outputs { return Scattered(c, c.ListAt(3), c[1], c[2]); }},
    {"TensorArrayConcatV3", [](Call& c) { return Concatenated(c, c.ListAt(1)); }, Op::kPlain,
     "value lengths"},
    {"TensorArrayCloseV3", [](Call&) { return Outputs(); }},
};

}  // namespace

absl::Span<const Op> ListOps() { return kListOps; }

}  // namespace rankex::tensorflow
