// Constants, variables, lookup tables, strings and parsed examples.

#include <algorithm>
#include <cstdlib>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "importer/tensorflow/evaluator.h"
#include "importer/transform.h"
#include "tensor/literal.h"

namespace rankex::tensorflow {
namespace {

// Whole numbers within so small a range can be spelt from a table.
constexpr double kMostSpellings = 1 << 16;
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

// A path from the model, which must not lead out of the model's folder.
std::string AssetPath(const Call& c, const std::string& given) {
  const auto resolve = [](const std::string& path) {
    const std::unique_ptr<char, void (*)(void*)> real(realpath(path.c_str(), nullptr), std::free);
    return real ? std::string(real.get()) : "";
  };
  const std::string& folder = c.evaluator.graph().folder;
  // A bare graph has the path on the machine that made it, and the file is looked for beside it.
  const std::string name =
      absl::StartsWith(given, "/") ? given.substr(given.rfind('/') + 1) : given;
  std::string path = absl::StrCat(folder, "/", name);
  const std::string real = resolve(path);
  if (!real.empty() && !absl::StartsWith(real, resolve(folder) + "/")) {
    Refuse("the file ", Quote(given), " lies outside the model's folder");
  }
  return path;
}

NdArray TextColumn(const Call& c, const std::vector<absl::string_view>& lines, int64_t column,
                   DataType type) {
  const std::string delimiter = c.node.String("delimiter", "\t");
  std::vector<std::string> strings;
  std::vector<double> numbers;
  for (size_t line = 0; line < lines.size(); ++line) {
    const std::vector<absl::string_view> fields = absl::StrSplit(lines[line], delimiter);
    if (column < kWholeLine || column >= static_cast<int64_t>(fields.size())) {
      Refuse("line ", line + 1, " of its file has no column ", column);
    }
    const std::string text = column == kLineNumber
                                 ? absl::StrCat(line + c.node.Integer("offset"))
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
    numbers.push_back(*number);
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
  const FileBytes file = OrRefuse(ReadBytes(AssetPath(c, names[0])));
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

// The keys and the values.
std::pair<Array, Array> TableContents(Call& c) {
  Resource& table = c.ResourceAt(0);
  if (!table.keys || !table.value)
    Refuse("nothing in the model fills the table ", Quote(table.name));
  const Value keys = c.evaluator.Load(*table.keys);
  const Value values = c.evaluator.Load(*table.value);
  if (!keys.array || !values.array) Refuse("the table ", Quote(table.name), " holds no tensors");
  if (values.text && values.text->constant) c.builder.AddStrings(values.text->constant->strings);
  table.keys = keys;
  table.value = values;
  return {keys.array, values.array};
}

// Applies a transform to the text of the first input.
Array Transformed(Call& c, Transform transform, DataType type) {
  const std::shared_ptr<const Text> text = c.evaluator.Load(c.Input(0)).text;
  if (!text) {
    Refuse("its text must be that of one input or constant, at most rearranged, but is computed");
  }
  Array result;
  if (const std::optional<NdArray>& constant = text->constant) {
    std::vector<double> numbers;
    numbers.reserve(constant->size());
    for (size_t i = 0; i < constant->size(); ++i) {
      numbers.push_back(OrRefuse(ApplyTransform(transform, constant->text(i))));
    }
    result = c.builder.Constant(type, constant->shape, numbers);
  } else {
    transform.input = text->input;
    result = c.builder.TransformedInput(transform, type);
  }
  for (const auto& rearrange : text->rearrangements) result = rearrange(result);
  return result;
}

template <Transform::Kind kKind>
Outputs Hash(Call& c) {
  const int64_t buckets = c.node.Integer("num_buckets");
  if (buckets < 1 || buckets > static_cast<int64_t>(kMaxExactInteger)) {
    Refuse("with ", buckets, " buckets its results would not be exact; 2^53 is the most");
  }
  Transform transform{kKind, "", static_cast<uint64_t>(buckets)};
  const std::vector<int64_t>& key = c.node.List("key").integers;
  if (key.size() == transform.key.size()) std::ranges::copy(key, transform.key.begin());
  return Transformed(c, transform, DataType::kInt64);
}

Outputs AsString(Call& c) {
  const Array x = c[0];
  if (!IsInteger(x.type) || c.node.Integer("width", -1) > 0) {
    Refuse("only whole numbers without padding can be made text");
  }
  Value spelt;
  spelt.text = c.Input(0).text;
  if (x.range.high - x.range.low >= kMostSpellings || !x.range.Within(-0x1p52, 0x1p52)) {
    if (!spelt.text) Refuse("a computed number without a small range cannot be made text");
    return spelt;
  }
  std::vector<std::string> spellings;
  for (auto number = static_cast<int64_t>(x.range.low); number <= x.range.high; ++number) {
    spellings.push_back(absl::StrCat(number));
  }
  const NdArray table = NdArray::OfStrings({static_cast<int64_t>(spellings.size())}, spellings);
  const auto pick = [places = Cast(x, DataType::kInt64) - x.range.low](const Array& all) {
    return Gather(all, places, 0);
  };
  spelt.array = pick(c.evaluator.Constant(table).array);
  spelt.text = std::make_shared<const Text>(Text{table, "", {pick}});
  return spelt;
}

// The feature with a varying number of values comes as a padded matrix, as feature columns take it.
Values SparseFeature(Call& c, const Value& padded) {
  if (padded.problems) return {padded, padded, padded};
  const Array x = padded.array;
  const Array present = IsFloating(x.type)
                            ? Not(Apply(ScalarOp::kIsNan, x))
                            : Not(Equal(x, x.type == DataType::kString ? HashString("") : -1));
  const Array places = NonZero(present);
  const auto pick = [places](const Array& all) { return GatherNd(all, places); };
  Value values = pick(x);
  if (padded.text) values.text = std::make_shared<const Text>(Text{{}, padded.text->input, {pick}});
  const Array ones = Cast(present, DataType::kInt64);
  const Array columns = Bounded(pick(Scan(ones, Aggregator::kSum, 1, true)), {0, x.dim(1) - 1.0});
  const Array width = Reduce(Reduce(ones, Aggregator::kSum, {1}), Aggregator::kMax, {0});
  return {Stack({Pick(places, 1, 0), columns}, 1), values,
          Stack({c.builder.Scalar(x.dim(0), width.type), width}, 0)};
}

// Instead of serialized examples, the model takes each feature as an input.
Outputs ParseExample(Call& c) {
  const std::vector<int64_t>& sparse_types = c.node.List("sparse_types").integers;
  const std::vector<int64_t>& dense_types = c.node.List("Tdense").integers;
  const auto& dense_shapes = c.node.List("dense_shapes").shapes;
  const size_t sparse = sparse_types.size();
  std::vector<std::string> keys;
  const size_t key_inputs = c.node.op == "ParseExample" ? sparse + dense_types.size() : 2;
  for (size_t i = 0; i < key_inputs; ++i) {
    for (std::string& key : c.Strings(2 + i)) keys.push_back(std::move(key));
  }
  if (keys.size() != sparse + dense_types.size() || dense_shapes.size() != dense_types.size()) {
    Refuse("its keys, types and shapes differ in number");
  }
  Outputs outputs = Values(3 * sparse);
  for (size_t i = 0; i < sparse; ++i) {
    const Values parts =
        SparseFeature(c, c.evaluator.Input({keys[i], sparse_types[i], Shape{kOpen, kOpen}}));
    for (size_t part = 0; part < parts.size(); ++part) outputs[part * sparse + i] = parts[part];
  }
  for (size_t i = 0; i < dense_types.size(); ++i) {
    Shape shape = dense_shapes[i].value_or(Shape{kOpen});
    shape.insert(shape.begin(), kOpen);
    outputs.push_back(c.evaluator.Input({keys[sparse + i], dense_types[i], shape}));
  }
  return outputs;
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

constexpr Op kOps[] = {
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

    {"HashTable HashTableV2", Table},
    {"MutableHashTable MutableHashTableV2 MutableHashTableOfTensorsV2", MutableTable},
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

    {"AsString", AsString},
    {"StringToHashBucket", Hash<Transform::Kind::kMurmur>},
    {"StringToHashBucketFast", Hash<Transform::Kind::kFingerprint>},
    {"StringToHashBucketStrong", Hash<Transform::Kind::kSipHash>},
    {"StringToNumber",
     [](Call& c) -> Outputs {
       return Transformed(c, {Transform::Kind::kNumber}, c.Type("out_type", DataType::kFloat));
     }},
    {"ParseExample ParseExampleV2", ParseExample, Op::kTolerant,
     "sparse_indices*sparse_types sparse_values*sparse_types sparse_shapes*sparse_types "
     "dense_values*Tdense"},
};

}  // namespace

absl::Span<const Op> StateOps() { return kOps; }

}  // namespace rankex::tensorflow
