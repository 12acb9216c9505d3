#include "importer/tensorflow/serialized.h"

#include <algorithm>
#include <filesystem>

#include "base/scalars.h"
#include "base/status.h"
#include "importer/tensorflow/checksum.h"
#include "importer/tensorflow/example_parser.h"
#include "importer/tensorflow/tensorflow.h"

namespace rankex::tensorflow {
namespace {

using Arrays = std::map<std::string, NdArray>;
using Feed = Evaluator::Feed;

// A record is its size in eight bytes, a checksum of those, its data, and a checksum of that.
constexpr size_t kSizeBytes = 8;
constexpr size_t kChecksumBytes = 4;

template <typename Number>
Number Load(absl::string_view bytes) {
  Number number = 0;
  bytes.copy(reinterpret_cast<char*>(&number), sizeof number);
  return number;
}

bool IsChecked(absl::string_view bytes, size_t size) {
  return size <= bytes.size() && bytes.size() - size >= kChecksumBytes &&
         HasChecksum({bytes.substr(0, size)}, Load<uint32_t>(bytes.substr(size)));
}

bool ParsesExamples(const Graph& graph) {
  const auto parses = [](const Body& body) {
    return std::ranges::any_of(body.nodes,
                               [](const Node& node) { return node.op.starts_with("Parse"); });
  };
  return parses(graph.main) || std::ranges::any_of(graph.functions, [&](const auto& function) {
           return parses(function.second);
         });
}

}  // namespace

bool IsTfRecords(absl::string_view bytes) {
  return bytes.size() >= kSizeBytes + kChecksumBytes &&
         Checksum({bytes.substr(0, kSizeBytes)}) == Load<uint32_t>(bytes.substr(kSizeBytes));
}

absl::StatusOr<NdArray> DecodeTfRecords(absl::string_view bytes) {
  std::vector<std::string> records;
  while (!bytes.empty()) {
    const auto size = Load<uint64_t>(bytes);
    if (!IsChecked(bytes, kSizeBytes) ||
        !IsChecked(bytes.substr(kSizeBytes + kChecksumBytes), size)) {
      return Invalid("record ", records.size(), " is cut short, or its checksum is wrong");
    }
    records.emplace_back(bytes.substr(kSizeBytes + kChecksumBytes, size));
    bytes.remove_prefix(kSizeBytes + size + 2 * kChecksumBytes);
  }
  const Shape shape = {std::ssize(records)};
  return NdArray::OfStrings(shape, std::move(records));
}

absl::Status ParseSerializedInputs(const std::string& path, ImportOptions& options,
                                   Arrays& inputs) {
  std::vector<std::string> texts;
  ImportOptions trial = options;
  for (const auto& [name, array] : inputs) {
    if (array.type == DataType::kString) texts.push_back(name);
  }
  // A pipe can be read only once. What is wrong with a model, its import will say.
  std::error_code ignored;
  if (texts.empty() || !(std::filesystem::is_regular_file(path, ignored) ||
                         std::filesystem::is_directory(path, ignored)))
    return absl::OkStatus();
  const absl::StatusOr<ModelFile> file = OpenModel(path, options.max_bytes);
  if (!file.ok() || !Matches(file->contents.bytes)) return absl::OkStatus();
  const absl::StatusOr<Graph> graph = ReadGraph(*file, options);
  if (!graph.ok() || !ParsesExamples(*graph)) return absl::OkStatus();
  // A file of records is a vector, whatever the signature declares.
  for (const std::string& name : texts) trial.shapes.erase(name);
  trial.choose_shape = [&](const std::string& name,
                           const std::optional<Shape>& declared) -> std::optional<Shape> {
    return !declared && inputs.contains(name) ? std::optional(inputs.at(name).shape) : std::nullopt;
  };
  const std::vector<Feed> feeds = ListFeeds(*graph, trial).value_or(std::vector<Feed>());

  for (const std::string& name : texts) {
    if (std::ranges::none_of(feeds, [&](const Feed& feed) { return feed.examples == name; }))
      continue;
    const NdArray given = std::move(inputs.extract(name).mapped());
    const std::string place = "the input " + Quote(name);
    absl::StatusOr<Arrays> features = ParseExamples(name, given, feeds, options.limits);
    RANKEX_RETURN_IF_ERROR(At(place, features.status()));
    const auto feed = std::ranges::find(feeds, name, &Feed::name);
    Shape& shape = options.shapes[name] =
        feed != feeds.end() ? feed->declared.value_or(given.shape) : given.shape;
    if (!shape.empty() && shape[0] == kOpen) shape[0] = std::ssize(given.strings);
    if (CountElements(shape) != std::ssize(given.strings))
      return Invalid(place, " has the shape ", PrintShape(shape), ", but is given ",
                     given.strings.size(), " examples");
    for (auto& [key, array] : *features) {
      options.shapes[key] = array.shape;
      if (!inputs.emplace(key, std::move(array)).second)
        return Invalid(Quote(key), " is given both as an input and within ", Quote(name));
    }
  }
  return absl::OkStatus();
}

}  // namespace rankex::tensorflow
