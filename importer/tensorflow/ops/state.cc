// Constants, variables and lookup tables.

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/scalars.h"
#include "importer/tensorflow/evaluator.h"

namespace rankex::tensorflow {
namespace {

// What a text file's line number, or its whole line, is called in place of a column.
constexpr int64_t kLineNumber = -1;
constexpr int64_t kWholeLine = -2;

Outputs Const(Call& c) {
  const Attribute& value = c.node.List("value");
  const DataType type = c.Type("dtype");
  const Shape shape = value.shapes.empty() ? Shape{kOpen} : value.shapes[0].value_or(Shape{kOpen});
  const int64_t count = CountElements(shape).value_or(-1);
  if (!value.elements || count < static_cast<int64_t>(value.elements->size())) {
    Refuse("its value is damaged");
  }
  NdArray elements = *value.elements;
  const int64_t given = elements.size();
  if (type == DataType::kString && count <= (1 << 24)) {
    elements.strings.resize(count, given == 0 ? "" : elements.strings.back());
  } else if (given < count) {
    if (given <= 1) return c.builder.Full(shape, given == 0 ? 0 : elements.number(0), type);
    return Reshape(Resized(c.builder.Constant(elements), 0, count), shape);
  }
  elements.shape = shape;
  return c.evaluator.Constant(elements);
}

Outputs Handle(Call& c) {
  Value handle;
  handle.resource = &c.evaluator.FindResource(c.node);
  const auto& shapes = c.node.List("shape").shapes;
  if (!shapes.empty()) handle.resource->shape = shapes[0];
  return handle;
}

// A table that is never filled is empty, if it is one that could be filled later.
Outputs MutableTable(Call& c) {
  Outputs handle = Handle(c);
  Resource& table = *handle[0].resource;
  if (!table.keys) {
    table.keys = c.builder.Full({0}, 0, c.Type("key_dtype"));
    table.value = c.builder.Full({0}, 0, c.Type("value_dtype"));
  }
  return handle;
}

Outputs DenseTable(Call& c) {
  if (c[0].size() != 1) Refuse("keys that are vectors are not supported");
  Outputs handle = MutableTable(c);
  Resource& table = *handle[0].resource;
  table.vacant_keys = {c[0].value(), c[1].value()};
  const auto& shapes = c.node.List("value_shape").shapes;
  table.shape = shapes.empty() ? Shape() : shapes[0].value_or(Shape());
  return handle;
}

Outputs Restore(Call& c) {
  const std::vector<std::string> keys = c.Strings(1);
  const std::vector<std::string> parts = c.Strings(2);
  if (keys.size() != parts.size()) Refuse("its names and slices differ in number");
  Outputs tensors;
  for (size_t i = 0; i < keys.size(); ++i) {
    tensors.emplace_back().stored = std::make_shared<const Stored>(Stored{keys[i], parts[i]});
  }
  return tensors;
}

Outputs Assign(Call& c) {
  // Loading a variable now keeps two from ever standing for each other.
  const Value& value = c.Input(1);
  c.ResourceAt(0).value = value.resource != nullptr ? c.evaluator.Load(value) : value;
  return c.Input(0);
}

Outputs FillTable(Call& c) {
  c.ResourceAt(0).keys = c.Input(1);
  c.ResourceAt(0).value = c.Input(2);
  return {};
}

// A bare graph has the path on the machine that made it, and the file is looked for beside it.
FileBytes ReadAsset(const Call& c, const std::string& given) {
  const bool is_absolute = absl::StartsWith(given, "/") || given.find(':') == 1;
  const std::string name = is_absolute ? given.substr(given.find_last_of("/\\") + 1) : given;
  return OrRefuse(ReadCompanion(c.evaluator.graph().path, name));
}

NdArray TextColumn(const Call& c, const std::vector<absl::string_view>& lines, int64_t column,
                   DataType type) {
  const std::string delimiter = c.node.String("delimiter", "\t").substr(0, 1);
  const int64_t offset = c.node.Integer("offset");
  std::vector<std::string> strings;
  std::vector<double> numbers;
  for (size_t line = 0; line < lines.size(); ++line) {
    const std::vector<absl::string_view> fields = absl::StrSplit(lines[line], delimiter);
    if (column < kWholeLine || column >= static_cast<int64_t>(fields.size())) {
      Refuse("line ", line + 1, " of its file has no column ", column);
    }
    const std::string text = column == kLineNumber
                                 ? absl::StrCat(static_cast<int64_t>(line + offset))
                                 : std::string(column < 0 ? lines[line] : fields[column]);
    if (type == DataType::kString) {
      strings.push_back(text);
      continue;
    }
    const std::optional<double> number = ParseNumber(text);
    if (!number || (IsInteger(type) && std::fabs(*number) >= kMaxExactInteger)) {
      Refuse("line ", line + 1, " of its file has ", Quote(text),
             ", which is no number below 2^53");
    }
    // Of the file's own numbers, TensorFlow adds the offset only to those of 32 bits.
    numbers.push_back(*number + (column != kLineNumber && type == DataType::kInt32 ? offset : 0));
  }
  const Shape shape = {static_cast<int64_t>(lines.size())};
  return type == DataType::kString ? NdArray::OfStrings(shape, strings)
                                   : NdArray::Of(type, shape, numbers);
}

Outputs FillTableFromFile(Call& c) {
  Resource& table = c.ResourceAt(0);
  const std::vector<std::string> names = c.Strings(1);
  if (names.size() != 1) Refuse("it needs one file name");
  // As bytes, since keys are compared as the model was trained with them.
  const FileBytes file = ReadAsset(c, names[0]);
  std::vector<absl::string_view> lines = absl::StrSplit(file.bytes, '\n');
  if (lines.back().empty()) lines.pop_back();
  for (absl::string_view& line : lines) absl::ConsumeSuffix(&line, "\r");
  const int64_t size = c.node.Integer("vocab_size", -1);
  if (size > static_cast<int64_t>(lines.size()))
    Refuse(Quote(names[0]), " has fewer than ", size, " lines");
  if (size >= 0) lines.resize(size);
  table.keys =
      c.evaluator.Constant(TextColumn(c, lines, c.node.Integer("key_index"), table.key_type));
  table.value =
      c.evaluator.Constant(TextColumn(c, lines, c.node.Integer("value_index"), table.value_type));
  return {};
}

Outputs Table(Call& c) {
  Outputs handle = Handle(c);
  handle[0].resource->key_type = c.Type("key_dtype");
  handle[0].resource->value_type = c.Type("value_dtype");
  return handle;
}

// The entries of a dense table, from its buckets.
std::pair<Array, Array> Occupied(const Resource& table, const Array& keys, const Array& values) {
  const std::vector<double> all = keys.values();
  std::vector<double> kept;
  std::vector<int64_t> buckets;
  for (int64_t bucket = 0; bucket < std::ssize(all); ++bucket) {
    if (std::ranges::count(table.vacant_keys, all[bucket]) > 0) continue;
    kept.push_back(all[bucket]);
    buckets.push_back(bucket);
  }
  Builder& builder = *keys.builder;
  Shape shape = *table.shape;
  shape.insert(shape.begin(), std::ssize(all));
  return {builder.Constant(keys.type, {std::ssize(kept)}, kept),
          Gather(Reshape(values, shape), builder.Integers(buckets), 0)};
}

// The keys and the values.
std::pair<Array, Array> TableContents(Call& c) {
  Resource& table = c.ResourceAt(0);
  if (!table.keys || !table.value)
    Refuse("nothing in the model fills the table ", Quote(table.name));
  const Value keys = c.evaluator.Load(*table.keys);
  const Value values = c.evaluator.Load(*table.value);
  if (!keys.array || !values.array) Refuse("the table ", Quote(table.name), " holds no tensors");
  if (values.text) c.builder.AddStrings(values.text->Constants());
  table.keys = keys;
  table.value = values;
  if (!table.vacant_keys.empty()) return Occupied(table, keys.array, values.array);
  return {keys.array, values.array};
}

Outputs RandomUniform(Call& c) {
  Array noise = BroadcastToSizes(c.builder.Random(c.Type("dtype")), c[0]);
  c.builder.Warn(
      absl::StrCat("node ", Quote(c.node.name), " (RandomUniform) becomes the feature ",
                   "`random`, one number for all its elements; the result is exact only ",
                   "while dropout is off"),
      noise);
  return noise;
}

constexpr Op kStateOps[] = {
    {"Const", Const},
    {"Placeholder", [](Call&) -> Outputs { Refuse("nothing gives it a value"); }},
    {"RandomUniform", RandomUniform},

    {"Variable VariableV2 VarHandleOp", Handle},
    {"ReadVariableOp",
     [](Call& c) -> Outputs {
       // While restoring, a variable's value is passed on without being read.
       const std::optional<Value>& value = c.ResourceAt(0).value;
       return c.evaluator.is_restoring() && value && value->stored ? *value
                                                                   : c.evaluator.Load(c.Input(0));
     }},
    {"IsVariableInitialized VarIsInitializedOp",
     [](Call& c) -> Outputs { return c.builder.Scalar(1, DataType::kBool); }},
    {"RestoreV2", Restore, Op::kTolerant},
    {"Assign AssignVariableOp", Assign, Op::kInitializes},

    {"AnonymousHashTable HashTable HashTableV2", Table},
    {"AnonymousMutableDenseHashTable MutableDenseHashTableV2", DenseTable},
    {"AnonymousMutableHashTable MutableHashTable MutableHashTableV2 MutableHashTableOfTensorsV2",
     MutableTable},
    {"InitializeTable InitializeTableV2 LookupTableImport LookupTableImportV2", FillTable,
     Op::kInitializes},
    {"InitializeTableFromTextFile InitializeTableFromTextFileV2", FillTableFromFile,
     Op::kInitializes},
    {"LookupTableFind LookupTableFindV2",
     [](Call& c) -> Outputs {
       const auto [keys, values] = TableContents(c);
       return Lookup(keys, values, c[1], c[2]);
     }},
    {"LookupTableSize LookupTableSizeV2",
     [](Call& c) -> Outputs {
       const std::vector<double> keys = TableContents(c).first.values();
       return c.builder.Scalar(std::set<double>(keys.begin(), keys.end()).size(), DataType::kInt64);
     }},
};

}  // namespace

absl::Span<const Op> StateOps() { return kStateOps; }

}  // namespace rankex::tensorflow
