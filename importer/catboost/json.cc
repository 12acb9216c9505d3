// What save_model(format="json") writes.

#include <algorithm>
#include <map>

#include "absl/strings/numbers.h"
#include "base/scalars.h"
#include "base/status.h"
#include "importer/catboost/booster.h"
#include "importer/trees/document.h"
#include "importer/trees/ensemble.h"

namespace rankex::catboost {
namespace {

using trees::Value;

constexpr absl::string_view kCounterKinds[] = {
    "Borders", "Buckets",    "BinarizedTargetMeanValue", "FloatTargetMeanValue",
    "Counter", "FeatureFreq"};

// Calls `read` on each item of a list that may be absent, and names the one that fails.
absl::Status ForEach(Value list, absl::FunctionRef<absl::Status(Value)> read) {
  if (!list) return absl::OkStatus();
  RANKEX_ASSIGN_OR_RETURN(const std::vector<Value> items, list.Items());
  for (size_t i = 0; i < items.size(); ++i) {
    if (const absl::Status status = read(items[i]); !status.ok())
      return At(absl::StrCat(list.key(), "[", i, "]"), status);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<float>> ReadBorders(Value list) {
  if (!list) return std::vector<float>();
  RANKEX_ASSIGN_OR_RETURN(const std::vector<double> numbers, list.Numbers());
  return std::vector<float>(numbers.begin(), numbers.end());
}

absl::StatusOr<int64_t> ReadIndex(Value value) { return value.Integer(0, INT32_MAX); }

class JsonModelParser {
 public:
  absl::StatusOr<Booster> Parse(Value root) {
    const Value features = root["features_info"];
    if (!features.is_object()) return Invalid("not a CatBoost model: it has no \"features_info\"");
    booster_.loss = root["model_info"]["params"]["loss_function"]["type"].Text().value_or("");
    booster_.has_estimated_features = features["text_features"] || features["embedding_features"];
    if (root["ctr_data"]) {
      RANKEX_ASSIGN_OR_RETURN(const std::vector<Value> tables, root["ctr_data"].Items());
      for (const Value& table : tables) tables_.emplace(std::string(table.key()), table);
    }
    RANKEX_RETURN_IF_ERROR(
        ForEach(features["float_features"], [&](Value item) { return AddFloatFeature(item); }));
    RANKEX_RETURN_IF_ERROR(ForEach(features["categorical_features"],
                                   [&](Value item) { return AddCategoricalFeature(item); }));
    RANKEX_RETURN_IF_ERROR(
        ForEach(features["ctrs"], [&](Value item) { return AddStatistic(item); }));
    if (!root["oblivious_trees"] && !root["trees"]) return Invalid("the model has no trees");
    RANKEX_RETURN_IF_ERROR(
        ForEach(root["oblivious_trees"], [&](Value item) { return AddSymmetricTree(item); }));
    RANKEX_RETURN_IF_ERROR(ForEach(root["trees"], [&](Value item) { return AddTree(item); }));
    RANKEX_RETURN_IF_ERROR(ReadScaleAndBias(root["scale_and_bias"]));
    return std::move(booster_);
  }

 private:
  absl::Status AddFloatFeature(Value json) {
    FloatFeature& feature = booster_.float_features.emplace_back();
    RANKEX_ASSIGN_OR_RETURN(feature.column, ReadIndex(json["flat_feature_index"]));
    RANKEX_ASSIGN_OR_RETURN(feature.borders, ReadBorders(json["borders"]));
    feature.name = json["feature_id"].Text().value_or("");
    feature.nan_is_above = json["has_nans"].Number().value_or(0) != 0 &&
                           json["nan_value_treatment"].Text().value_or("") == "AsTrue";
    return absl::OkStatus();
  }

  static absl::StatusOr<uint32_t> ReadHash(Value value) {
    RANKEX_ASSIGN_OR_RETURN(const int64_t hash, value.Integer(INT32_MIN, UINT32_MAX));
    return static_cast<uint32_t>(hash);
  }

  absl::Status AddCategoricalFeature(Value json) {
    const int64_t index = std::ssize(booster_.categorical_features);
    RANKEX_ASSIGN_OR_RETURN(const int64_t column, ReadIndex(json["flat_feature_index"]));
    booster_.categorical_features.push_back({column, json["feature_id"].Text().value_or("")});
    return ForEach(json["values"], [&](Value value) -> absl::Status {
      RANKEX_ASSIGN_OR_RETURN(const uint32_t hash, ReadHash(value));
      booster_.one_hot_splits.push_back({index, hash});
      return absl::OkStatus();
    });
  }

  static absl::Status AddElement(Value json, Counters& counters) {
    RANKEX_ASSIGN_OR_RETURN(const std::string kind, json["combination_element"].Text());
    RANKEX_ASSIGN_OR_RETURN(
        const int64_t feature,
        ReadIndex(json[kind == "float_feature" ? "float_feature_index" : "cat_feature_index"]));
    if (kind == "cat_feature_value") {
      counters.categorical_features.push_back(feature);
    } else if (kind == "float_feature") {
      RANKEX_ASSIGN_OR_RETURN(const double border, json["border"].Number());
      counters.float_splits.push_back({feature, static_cast<float>(border)});
    } else if (kind == "cat_feature_exact_value") {
      RANKEX_ASSIGN_OR_RETURN(const uint32_t hash, ReadHash(json["value"]));
      counters.one_hot_splits.push_back({feature, hash});
    } else {
      return Invalid("the combination_element ", Quote(kind), " is not known");
    }
    return absl::OkStatus();
  }

  // The list has each hash, in quotes, before its counts.
  static absl::Status ReadCounts(Value table, Counters& counters) {
    RANKEX_ASSIGN_OR_RETURN(const int64_t stride, table["hash_stride"].Integer(2, INT32_MAX));
    RANKEX_ASSIGN_OR_RETURN(counters.denominator, table["counter_denominator"].Number());
    RANKEX_ASSIGN_OR_RETURN(const std::vector<Value> items, table["hash_map"].Items());
    if (items.size() % stride != 0) return Invalid("hash_map ends within an entry");
    counters.width = stride - 1;
    for (size_t at = 0; at < items.size(); at += stride) {
      uint64_t hash = 0;
      if (!absl::SimpleAtoi(items[at].Text().value_or(""), &hash))
        return Invalid("hash_map[", at, "] is no hash in quotes");
      if (hash == UINT64_MAX) continue;
      counters.hashes.push_back(hash);
      for (size_t i = 1; i <= counters.width; ++i) {
        RANKEX_ASSIGN_OR_RETURN(counters.counts.emplace_back(), items[at + i].Number());
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<size_t> FindCounters(Value json) {
    RANKEX_ASSIGN_OR_RETURN(const std::string key, json["identifier"].Text());
    const auto [known, is_new] = counters_by_key_.try_emplace(key, booster_.counters.size());
    if (!is_new) return known->second;
    Counters& counters = booster_.counters.emplace_back();
    RANKEX_ASSIGN_OR_RETURN(const std::string name, json["ctr_type"].Text());
    const auto* kind = std::ranges::find(kCounterKinds, name);
    if (kind == std::end(kCounterKinds))
      return Invalid("the ctr_type ", Quote(name), " is not known");
    counters.kind = static_cast<CounterKind>(kind - kCounterKinds);
    RANKEX_RETURN_IF_ERROR(
        ForEach(json["elements"], [&](Value item) { return AddElement(item, counters); }));
    const auto table = tables_.find(key);
    if (table == tables_.end()) return Invalid("ctr_data lacks its counters");
    RANKEX_RETURN_IF_ERROR(At("its ctr_data", ReadCounts(table->second, counters)));
    return known->second;
  }

  absl::Status AddStatistic(Value json) {
    Statistic& statistic = booster_.statistics.emplace_back();
    RANKEX_ASSIGN_OR_RETURN(statistic.counters, FindCounters(json));
    RANKEX_ASSIGN_OR_RETURN(statistic.target_border, ReadIndex(json["target_border_idx"]));
    RANKEX_ASSIGN_OR_RETURN(statistic.prior_numerator, json["prior_numerator"].Number());
    // As CatBoost spells it.
    RANKEX_ASSIGN_OR_RETURN(statistic.prior_denominator, json["prior_denomerator"].Number());
    RANKEX_ASSIGN_OR_RETURN(statistic.shift, json["shift"].Number());
    RANKEX_ASSIGN_OR_RETURN(statistic.scale, json["scale"].Number());
    RANKEX_ASSIGN_OR_RETURN(statistic.borders, ReadBorders(json["borders"]));
    return absl::OkStatus();
  }

  // Adds the values of so many leaves, and returns where they start.
  absl::StatusOr<size_t> AddLeaves(Value json, size_t count) {
    std::vector<double> values(1);
    if (json.is_array()) {
      RANKEX_ASSIGN_OR_RETURN(values, json.Numbers());
    } else {
      RANKEX_ASSIGN_OR_RETURN(values[0], json.Number());
    }
    if (outputs_ == 0) outputs_ = std::clamp<size_t>(values.size() / count, 1, trees::kMaxOutputs);
    if (values.size() != count * outputs_)
      return Invalid(json.key(), " has ", values.size(), " numbers, not ", count * outputs_);
    booster_.leaves.insert(booster_.leaves.end(), values.begin(), values.end());
    return booster_.leaves.size() - values.size();
  }

  absl::Status AddSymmetricTree(Value json) {
    Tree& tree = booster_.trees.emplace_back();
    RANKEX_RETURN_IF_ERROR(ForEach(json["splits"], [&](Value split) -> absl::Status {
      RANKEX_ASSIGN_OR_RETURN(tree.splits.emplace_back(), ReadIndex(split["split_index"]));
      return absl::OkStatus();
    }));
    if (tree.splits.size() > kMaxSymmetricDepth)
      return Invalid("it is ", tree.splits.size(), " levels deep");
    RANKEX_ASSIGN_OR_RETURN(tree.first_value,
                            AddLeaves(json["leaf_values"], size_t{1} << tree.splits.size()));
    return absl::OkStatus();
  }

  absl::Status AddTree(Value root) {
    Tree& tree = booster_.trees.emplace_back();
    std::vector<Value> found = {root};
    for (size_t i = 0; i < found.size(); ++i) {
      const Value json = found[i];
      Node& node = tree.nodes.emplace_back();
      if (!json["split"]) {
        RANKEX_ASSIGN_OR_RETURN(node.first_value, AddLeaves(json["value"], 1));
        continue;
      }
      RANKEX_ASSIGN_OR_RETURN(node.split, ReadIndex(json["split"]["split_index"]));
      node.if_false = found.size();
      node.if_true = found.size() + 1;
      found.insert(found.end(), {json["left"], json["right"]});
    }
    return absl::OkStatus();
  }

  absl::Status ReadScaleAndBias(Value json) {
    booster_.biases.resize(std::max<size_t>(outputs_, 1));
    if (!json) return absl::OkStatus();
    RANKEX_ASSIGN_OR_RETURN(const std::vector<Value> pair, json.Items());
    if (pair.size() != 2) return Invalid("scale_and_bias: expected a scale and a bias");
    RANKEX_ASSIGN_OR_RETURN(booster_.scale, pair[0].Number());
    if (!pair[1].is_array()) {
      RANKEX_ASSIGN_OR_RETURN(const double bias, pair[1].Number());
      std::ranges::fill(booster_.biases, bias);
      return absl::OkStatus();
    }
    RANKEX_ASSIGN_OR_RETURN(const std::vector<double> biases, pair[1].Numbers());
    if (biases.empty()) return absl::OkStatus();
    if (biases.size() != booster_.biases.size())
      return Invalid("the model has ", booster_.biases.size(), " outputs, but ", biases.size(),
                     " biases");
    booster_.biases = biases;
    return absl::OkStatus();
  }

  Booster booster_;
  size_t outputs_ = 0;  // Until a leaf has been seen.
  std::map<std::string, Value> tables_;
  std::map<std::string, size_t> counters_by_key_;
};

}  // namespace

absl::StatusOr<Booster> ParseJson(absl::string_view text) {
  RANKEX_ASSIGN_OR_RETURN(const trees::Document document, trees::Document::ParseJson(text));
  return JsonModelParser().Parse(document.root());
}

}  // namespace rankex::catboost
