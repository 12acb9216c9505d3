#include "importer/tensorflow/example_parser.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/varint.h"
#include "importer/tensorflow/example.pb.h"

namespace rankex::tensorflow {
namespace {

using Arrays = std::map<std::string, NdArray>;
using Feed = Evaluator::Feed;
using Place = ExampleFeature::Place;

// NumPy drops the zeros at the end of a string, which the sizes of the message's fields tell.
std::string WithLastZeros(std::string bytes, size_t most) {
  absl::string_view rest = bytes;
  for (uint64_t tag = 0, size = 0; TakeVarint(rest, tag) && tag % 8 == 2;
       rest.remove_prefix(size)) {
    const bool has_size = !rest.empty();
    if (has_size && !TakeVarint(rest, size)) break;
    if (has_size && size <= rest.size()) continue;
    if (const size_t lost = has_size ? size - rest.size() : 1; lost <= most)
      bytes.append(lost, '\0');
    break;
  }
  return bytes;
}

// Of a key that is there twice, the last counts.
template <typename Entries>
const auto* FindEntry(const Entries& entries, const std::string& key) {
  const auto found = std::find_if(entries.rbegin(), entries.rend(),
                                  [&](const auto& entry) { return entry.key() == key; });
  return found == entries.rend() ? nullptr : &*found;
}

const example::Feature* FindFeature(const example::Example& example, const std::string& key) {
  const auto* entry = FindEntry(example.features().entries(), key);
  return entry == nullptr || entry->feature().kind_case() == example::Feature::KIND_NOT_SET
             ? nullptr
             : &entry->feature();
}

int64_t CountValues(const example::Feature* feature) {
  return feature == nullptr ? 0
                            : feature->strings().values_size() + feature->floats().values_size() +
                                  feature->integers().values_size();
}

NdArray Counts(const Shape& shape, const std::vector<double>& counts) {
  return NdArray::Of(DataType::kInt64, shape, counts);
}

// The values of one feature, in all examples.
class Column {
 public:
  Column(const Feed& feed, DataType type) : feed_(feed), feature_(*feed.feature), type_(type) {}

  // What one serialized string has: the feature once, or for each step or example of its list.
  void AddRow(std::vector<const example::Feature*> cells) { rows_.push_back(std::move(cells)); }

  absl::Status Finish(const Limits& limits, Arrays& arrays) {
    const bool has_steps =
        feature_.place == Place::kFeatureList || feature_.place == Place::kListItem;
    int64_t steps = has_steps ? 0 : 1;
    int64_t most = 0;
    for (const auto& row : rows_) {
      steps = std::max(steps, std::ssize(row));
      for (const example::Feature* cell : row) most = std::max(most, CountValues(cell));
    }
    Shape shape = feature_.shape;
    if (is_padded()) {
      shape[0] = 1;
      unit_ = std::max<int64_t>(CountElements(shape).value_or(1), 1);
      shape[0] = feature_.varies ? std::max<int64_t>(most, 1) : most / unit_;
    }
    Shape leading = {std::ssize(rows_), steps};
    leading.resize(has_steps ? 2 : 1);
    width_ = CountElements(shape).value_or(0);
    shape.insert(shape.begin(), leading.begin(), leading.end());
    if (static_cast<size_t>(CountElements(shape).value_or(-1)) > limits.cells ||
        std::ssize(rows_) * steps > static_cast<int64_t>(std::min(limits.cells, size_t{1} << 40))) {
      return Invalid("padded, the feature ", Quote(feed_.name), " has the shape ",
                     PrintShape(shape), ", which is beyond the limit; --max-cells raises that");
    }
    std::vector<double> lengths, step_counts;
    for (size_t row = 0; row < rows_.size(); ++row) {
      step_counts.push_back(static_cast<double>(rows_[row].size()));
      for (int64_t step = 0; step < steps; ++step) {
        const bool exists = step < std::ssize(rows_[row]);
        const example::Feature* cell = exists ? rows_[row][step] : nullptr;
        if (const absl::Status status = Append(cell, exists); !status.ok()) {
          return At(absl::StrCat("record ", row, ": the feature ", Quote(feed_.name),
                                 has_steps ? absl::StrCat(" at place ", step) : ""),
                    status);
        }
        lengths.push_back(static_cast<double>(CountValues(cell)));
      }
    }
    const auto integers = std::make_shared<const std::vector<int64_t>>(std::move(integers_));
    arrays[feed_.name] = type_ == DataType::kString ? NdArray::OfStrings(shape, std::move(strings_))
                         : type_ == DataType::kFloat
                             ? NdArray::Of(type_, shape, floats_)
                             : NdArray{type_, shape, {integers, integers->data()}};
    const bool would_take_default =
        !feed_.default_row.empty() &&
        std::ranges::any_of(floats_, [](double x) { return std::isnan(x); });
    if (feature_.varies || would_take_default)
      arrays[feed_.name + kLengthSuffix] = Counts(leading, lengths);
    if (has_steps && std::ranges::count(step_counts, steps) < std::ssize(rows_)) {
      arrays[feature_.place == Place::kFeatureList ? feed_.name + kStepsSuffix
                                                   : feed_.examples + kLengthSuffix] =
          Counts({leading[0]}, step_counts);
    }
    return absl::OkStatus();
  }

 private:
  bool is_padded() const { return !feature_.shape.empty() && feature_.shape[0] == kOpen; }

  void AppendText(const std::string& text) {
    if (type_ == DataType::kString) return strings_.push_back(text);
    if (type_ == DataType::kFloat) return floats_.push_back(ParseNumber(text).value_or(0));
    if (!absl::SimpleAtoi(text, &integers_.emplace_back())) integers_.back() = 0;
  }

  absl::Status Append(const example::Feature* cell, bool exists) {
    const int64_t count = CountValues(cell);
    if (cell != nullptr && cell->kind_case() != example::Feature::KIND_NOT_SET) {
      const DataType given = cell->has_strings()  ? DataType::kString
                             : cell->has_floats() ? DataType::kFloat
                                                  : DataType::kInt64;
      if (given != type_)
        return Invalid("it is ", Info(given).name, ", but the model reads ", Info(type_).name);
      strings_.insert(strings_.end(), cell->strings().values().begin(),
                      cell->strings().values().end());
      floats_.insert(floats_.end(), cell->floats().values().begin(), cell->floats().values().end());
      integers_.insert(integers_.end(), cell->integers().values().begin(),
                       cell->integers().values().end());
    }
    if (cell == nullptr && !feed_.default_row.empty()) {
      for (const std::string& text : feed_.default_row) AppendText(text);
      return absl::OkStatus();
    }
    if (is_padded() && count % unit_ != 0)
      return Invalid("its ", count, " values are no multiple of ", unit_);
    if (!is_padded() && exists && cell == nullptr)
      return Invalid("it is missing, and has no default");
    if (!is_padded() && exists && count != width_)
      return Invalid("it has ", count, " values, but the model reads ", width_);
    for (int64_t i = count; i < width_; ++i) AppendText(feature_.padding);
    return absl::OkStatus();
  }

  const Feed& feed_;
  const ExampleFeature& feature_;
  DataType type_;
  std::vector<std::vector<const example::Feature*>> rows_;
  int64_t unit_ = 1;   // The values in one place along an open first axis.
  int64_t width_ = 0;  // Those of one example or step, with the padding.
  std::vector<std::string> strings_;
  std::vector<double> floats_;
  std::vector<int64_t> integers_;
};

// A single example is read as the context of a list without any.
absl::StatusOr<std::vector<example::ExampleList>> DecodeAll(const NdArray& given, bool are_lists) {
  size_t longest = 0;
  for (const std::string& bytes : given.strings) longest = std::max(longest, bytes.size());
  std::vector<example::ExampleList> records(given.strings.size());
  for (size_t i = 0; i < records.size(); ++i) {
    const auto parse = [&](const std::string& bytes) {
      return are_lists ? records[i].ParseFromString(bytes)
                       : records[i].mutable_context()->ParseFromString(bytes);
    };
    if (!parse(given.strings[i]) && !parse(WithLastZeros(given.strings[i], longest + (1 << 16)))) {
      return Invalid("record ", i, " is no serialized ",
                     are_lists ? "ExampleListWithContext" : "example");
    }
  }
  return records;
}

absl::Status ParseFeature(const Feed& feed, const std::vector<example::ExampleList>& records,
                          const Limits& limits, Arrays& arrays) {
  const std::optional<DataType> type = ToDataType(feed.data_type);
  if (type != DataType::kString && type != DataType::kFloat && type != DataType::kInt64) {
    return Invalid("the feature ", Quote(feed.name), " is ", DataTypeName(feed.data_type),
                   ", which no example holds");
  }
  Column column(feed, *type);
  for (size_t i = 0; i < records.size(); ++i) {
    std::vector<const example::Feature*> cells;
    if (feed.feature->place == Place::kListItem) {
      for (const example::Example& item : records[i].examples())
        cells.push_back(FindFeature(item, feed.name));
    } else if (feed.feature->place != Place::kFeatureList) {
      cells = {FindFeature(records[i].context(), feed.name)};
    } else if (const auto* entry = FindEntry(records[i].context().lists().entries(), feed.name)) {
      for (const example::Feature& step : entry->list().steps()) cells.push_back(&step);
    } else if (!feed.feature->varies && !feed.feature->may_be_absent) {
      return Invalid("record ", i, ": the feature list ", Quote(feed.name), " is missing");
    }
    column.AddRow(std::move(cells));
  }
  return column.Finish(limits, arrays);
}

}  // namespace

absl::StatusOr<Arrays> ParseExamples(const std::string& name, const NdArray& given,
                                     const std::vector<Feed>& feeds, const Limits& limits) {
  const auto is_of_lists = [&](const Feed& feed) {
    return feed.examples == name && feed.feature && feed.feature->place >= Place::kListContext;
  };
  if (given.strings.empty()) return Invalid("it holds no examples");
  RANKEX_ASSIGN_OR_RETURN(const std::vector<example::ExampleList> records,
                          DecodeAll(given, std::ranges::any_of(feeds, is_of_lists)));
  Arrays arrays;
  for (const Feed& feed : feeds) {
    if (feed.examples == name && feed.feature)
      RANKEX_RETURN_IF_ERROR(ParseFeature(feed, records, limits, arrays));
  }
  return arrays;
}

}  // namespace rankex::tensorflow
