// The .cbm form: a mark, the model as a FlatBuffer, and then a FlatBuffer for each table of
// counters.

#include <bit>
#include <cstring>
#include <map>

#include "base/scalars.h"
#include "base/status.h"
#include "importer/catboost/booster.h"
#include "importer/catboost/catboost_generated.h"
#include "importer/trees/document.h"
#include "importer/trees/ensemble.h"

namespace rankex::catboost {
namespace {

template <typename T>
T Load(const void* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <typename T>
std::vector<T> Copy(const flatbuffers::Vector<T>* stored) {
  std::vector<T> values(flatbuffers::VectorLength(stored));
  if (!values.empty()) std::memcpy(values.data(), stored->Data(), values.size() * sizeof(T));
  return values;
}

// The tables or structs of a list that may be absent.
template <typename T>
auto Items(const flatbuffers::Vector<T>* stored) {
  std::vector<typename flatbuffers::Vector<T>::return_type> items(
      flatbuffers::VectorLength(stored));
  for (size_t i = 0; i < items.size(); ++i) items[i] = stored->Get(i);
  return items;
}

absl::StatusOr<size_t> TakeSize(absl::string_view& bytes) {
  if (bytes.size() < sizeof(uint32_t)) return Invalid("the file ends too early");
  const size_t size = Load<uint32_t>(bytes.data());
  bytes.remove_prefix(sizeof(uint32_t));
  return size;
}

// Takes a size and a buffer off the front, and copies that to `aligned`.
template <typename Root>
absl::StatusOr<const Root*> TakeBuffer(absl::string_view& bytes, std::vector<uint8_t>& aligned) {
  RANKEX_ASSIGN_OR_RETURN(const size_t size, TakeSize(bytes));
  if (size > bytes.size())
    return Invalid("the file ends ", size - bytes.size(), " bytes too early");
  if (size >= FLATBUFFERS_MAX_BUFFER_SIZE) return Invalid("it is larger than 2 GiB");
  aligned.assign(bytes.begin(), bytes.begin() + size);
  bytes.remove_prefix(size);
  if (size < 8 || !flatbuffers::Verifier(aligned.data(), size).VerifyBuffer<Root>(nullptr)) {
    return Invalid("it is damaged: its offsets and sizes do not fit together");
  }
  return flatbuffers::GetRoot<Root>(aligned.data());
}

class BinaryParser {
 public:
  explicit BinaryParser(size_t bytes) : room_(bytes) {}

  absl::StatusOr<Booster> Parse(absl::string_view bytes) {
    std::vector<uint8_t> buffer;
    const absl::StatusOr<const stored::Model*> root = TakeBuffer<stored::Model>(bytes, buffer);
    RANKEX_RETURN_IF_ERROR(At("the CatBoost model", root.status()));
    const stored::Model& model = **root;
    if (model.version()->str() != "FlabuffersModel_v1") {  // As CatBoost spells it.
      return Invalid("the format's version ", Quote(model.version()->str()), " is not known");
    }
    if (flatbuffers::VectorLength(model.parts()) > 0 &&
        model.parts()->Get(0)->str() == "static_provider_v1") {
      RANKEX_ASSIGN_OR_RETURN(const size_t count, TakeSize(bytes));
      for (size_t i = 0; i < count; ++i) {
        RANKEX_RETURN_IF_ERROR(At(absl::StrCat("table ", i, " of counters"), TakeCounters(bytes)));
      }
    }
    for (const stored::Property* property : Items(model.properties())) {
      if (booster_.loss.empty()) RANKEX_RETURN_IF_ERROR(ReadLoss(*property));
    }
    RANKEX_RETURN_IF_ERROR(ReadFeatures(*model.trees()));
    RANKEX_RETURN_IF_ERROR(ReadTrees(*model.trees()));
    return std::move(booster_);
  }

 private:
  // Tables may point at the same list, which a real file never does.
  absl::Status Spend(size_t elements) {
    if (elements > room_) return Invalid("the file is damaged: its lists overlap");
    room_ -= elements;
    return absl::OkStatus();
  }

  absl::Status ReadLoss(const stored::Property& property) {
    const std::string key = property.key()->str();
    const bool is_all = key == "params";
    if (!is_all && key != "loss_function") return absl::OkStatus();
    RANKEX_RETURN_IF_ERROR(Spend(property.value()->size()));
    const absl::StatusOr<trees::Document> json =
        trees::Document::ParseJson(property.value()->str());
    RANKEX_RETURN_IF_ERROR(At("the training parameters", json.status()));
    booster_.loss =
        (is_all ? json->root()["loss_function"] : json->root())["type"].Text().value_or("");
    return absl::OkStatus();
  }

  // Fills in what `counters` is about, and returns a text that only the same key has.
  absl::StatusOr<std::string> ReadKey(const stored::CounterKey& key, Counters& counters) {
    if (key.kind() < 0 || key.kind() > static_cast<int>(CounterKind::kFrequency)) {
      return Invalid("the kind of counter ", int{key.kind()}, " is not known");
    }
    counters.kind = static_cast<CounterKind>(key.kind());
    std::string text = absl::StrCat(int{key.kind()}, " ", key.classifier());
    for (const int feature : Copy(key.combination()->categorical_features())) {
      counters.categorical_features.push_back(feature);
      absl::StrAppend(&text, " ", feature);
    }
    for (const stored::FloatSplit* split : Items(key.combination()->float_splits())) {
      counters.float_splits.push_back({split->index(), split->border()});
      absl::StrAppend(&text, " ", split->index(), ">", std::bit_cast<uint32_t>(split->border()));
    }
    for (const stored::OneHotSplit* split : Items(key.combination()->one_hot_splits())) {
      counters.one_hot_splits.push_back({split->index(), split->hash()});
      absl::StrAppend(&text, " ", split->index(), "=", split->hash());
    }
    RANKEX_RETURN_IF_ERROR(Spend(text.size() / 4));
    return text;
  }

  absl::Status TakeCounters(absl::string_view& bytes) {
    std::vector<uint8_t> buffer;
    RANKEX_ASSIGN_OR_RETURN(const stored::Counters* const table,
                            TakeBuffer<stored::Counters>(bytes, buffer));
    Counters& counters = booster_.counters.emplace_back();
    RANKEX_ASSIGN_OR_RETURN(const std::string key, ReadKey(*table->key(), counters));
    counters_by_key_[key] = booster_.counters.size() - 1;
    const bool is_mean =
        counters.kind == CounterKind::kBinarizedMean || counters.kind == CounterKind::kMean;
    const bool has_classes = counters.kind <= CounterKind::kBuckets;
    if (has_classes && table->classes() < 1) return Invalid("it has no classes");
    counters.width = has_classes ? table->classes() : is_mean ? 2 : 1;
    counters.denominator = table->denominator();

    // A bucket of the hash table is a hash of 8 bytes and a row of 4.
    constexpr size_t kBucketBytes = 12;
    const std::vector<uint8_t> buckets = Copy(table->buckets());
    const std::vector<uint8_t> counts = Copy(table->counts());
    const size_t row_bytes = counters.width * sizeof(int32_t);
    for (size_t at = 0; at + kBucketBytes <= buckets.size(); at += kBucketBytes) {
      const auto hash = Load<uint64_t>(&buckets[at]);
      if (hash == UINT64_MAX) continue;
      const size_t row = Load<uint32_t>(&buckets[at + sizeof hash]);
      if (row >= counts.size() / row_bytes) return Invalid("its row ", row, " does not exist");
      RANKEX_RETURN_IF_ERROR(Spend(counters.width));
      counters.hashes.push_back(hash);
      for (size_t i = 0; i < counters.width; ++i) {
        const uint8_t* cell = &counts[row * row_bytes + i * sizeof(int32_t)];
        counters.counts.push_back(is_mean && i == 0 ? double{Load<float>(cell)}
                                                    : Load<int32_t>(cell));
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadFeatures(const stored::Trees& all) {
    constexpr int kAsTrue = 2;
    booster_.has_estimated_features = flatbuffers::VectorLength(all.text_features()) > 0 ||
                                      flatbuffers::VectorLength(all.embedding_features()) > 0;
    for (const stored::FloatFeature* feature : Items(all.float_features())) {
      if (feature->index() != std::ssize(booster_.float_features))
        return Invalid("float feature ", feature->index(), " is out of order");
      booster_.float_features.push_back(
          {feature->column(), flatbuffers::GetString(feature->name()), Copy(feature->borders()),
           feature->has_nans() && feature->nan_treatment() == kAsTrue});
      const FloatFeature& added = booster_.float_features.back();
      RANKEX_RETURN_IF_ERROR(Spend(added.borders.size() + added.name.size()));
    }
    for (const stored::CategoricalFeature* feature : Items(all.categorical_features())) {
      if (feature->index() != std::ssize(booster_.categorical_features))
        return Invalid("categorical feature ", feature->index(), " is out of order");
      booster_.categorical_features.push_back(
          {feature->column(), flatbuffers::GetString(feature->name())});
      RANKEX_RETURN_IF_ERROR(Spend(booster_.categorical_features.back().name.size()));
    }
    for (const stored::OneHotFeature* feature : Items(all.one_hot_features())) {
      RANKEX_RETURN_IF_ERROR(Spend(flatbuffers::VectorLength(feature->hashes())));
      for (const uint32_t hash : Copy(feature->hashes()))
        booster_.one_hot_splits.push_back({feature->index(), hash});
    }
    for (const stored::StatisticFeature* feature : Items(all.statistic_features())) {
      const stored::Statistic& statistic = *feature->statistic();
      Counters wanted;
      RANKEX_ASSIGN_OR_RETURN(const std::string key, ReadKey(*statistic.key(), wanted));
      const auto counters = counters_by_key_.find(key);
      if (counters == counters_by_key_.end()) {
        return Invalid("the file lacks the counters of CTR ", booster_.statistics.size(),
                       "; train with final_ctr_computation_mode=\"Default\"");
      }
      RANKEX_RETURN_IF_ERROR(Spend(flatbuffers::VectorLength(feature->borders())));
      booster_.statistics.push_back({counters->second, statistic.target_border(),
                                     statistic.prior_numerator(), statistic.prior_denominator(),
                                     statistic.shift(), statistic.scale(),
                                     Copy(feature->borders())});
    }
    return absl::OkStatus();
  }

  absl::Status ReadTrees(const stored::Trees& all) {
    RANKEX_ASSIGN_OR_RETURN(
        const int64_t outputs,
        trees::ToInteger(all.outputs(), 1, trees::kMaxOutputs, "the number of outputs"));
    booster_.leaves = Copy(all.leaves());
    booster_.scale = all.scale();
    booster_.biases = Copy(all.biases());
    if (booster_.biases.empty()) booster_.biases.assign(outputs, all.bias());
    if (std::ssize(booster_.biases) != outputs)
      return Invalid("the model has ", outputs, " outputs, but ", booster_.biases.size(),
                     " biases");

    const std::vector<int> splits = Copy(all.splits());
    const std::vector<const stored::Step*> steps = Items(all.steps());
    const std::vector<uint32_t> node_leaves = Copy(all.node_leaves());
    if (!steps.empty() && (steps.size() != splits.size() || node_leaves.size() != splits.size())) {
      return Invalid("the lists of splits, children and leaves differ in length");
    }
    size_t start = 0;
    size_t first_value = 0;
    for (const int size : Copy(all.sizes())) {
      const std::string place = absl::StrCat("tree ", booster_.trees.size());
      if (size < 0 || start + size > splits.size())
        return Invalid(place, ": its splits are missing");
      Tree& tree = booster_.trees.emplace_back();
      if (steps.empty()) {
        if (size > static_cast<int>(kMaxSymmetricDepth))
          return Invalid(place, ": it is ", size, " levels deep");
        tree = {{splits.begin() + start, splits.begin() + start + size}, first_value};
        first_value += outputs << size;
      } else {
        // The file's nodes, and then for each the leaf that it may have.
        tree.nodes.resize(2 * size);
        for (size_t i = 0; i < static_cast<size_t>(size); ++i) {
          const stored::Step& step = *steps[start + i];
          const auto child = [&](size_t distance) {
            return distance == 0 ? size + i : i + distance;
          };
          if (i + std::max(step.left(), step.right()) >= static_cast<size_t>(size))
            return Invalid(place, ": node ", i, ": its child does not exist");
          tree.nodes[i] = tree.nodes[size + i] = {.first_value = node_leaves[start + i]};
          if (step.left() + step.right() > 0)
            tree.nodes[i] = {static_cast<uint32_t>(splits[start + i]), child(step.left()),
                             child(step.right())};
        }
      }
      start += size;
    }
    return absl::OkStatus();
  }

  Booster booster_;
  std::map<std::string, size_t> counters_by_key_;
  size_t room_;
};

}  // namespace

absl::StatusOr<Booster> ParseBinary(absl::string_view bytes) {
  return BinaryParser(4 * bytes.size()).Parse(bytes.substr(std::strlen("CBM1")));
}

}  // namespace rankex::catboost
