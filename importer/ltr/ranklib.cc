// RankLib's files: lines of comment, the first of which names the algorithm, and then the model.

#include <algorithm>
#include <cmath>
#include <pugixml.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/text.h"
#include "importer/ltr/ranker.h"

namespace rankex::ltr {
namespace {

using trees::TreeNode;

// Far above any real model; a few bytes name a feature, and all before it then exist.
constexpr int64_t kMostFeatures = 1'000'000;

template <typename Number>
absl::StatusOr<Number> ReadNumber(absl::string_view text, absl::string_view what) {
  const std::optional<double> number = ParseNumber(absl::StripAsciiWhitespace(text));
  if (!number) return Invalid(what, " is ", Quote(Shorten(text, 40)), ", which is no number");
  return static_cast<Number>(*number);
}

absl::StatusOr<int64_t> ReadCount(absl::string_view text, int64_t least, int64_t most,
                                  absl::string_view what) {
  int64_t count = 0;
  if (absl::SimpleAtoi(text, &count) && count >= least && count <= most) return count;
  return Invalid(what, " is ", Quote(Shorten(text, 40)), ", not a whole number from ", least,
                 " to ", most);
}

// RankLib counts its features from 1, so "f1" is the first column.
absl::StatusOr<size_t> ReadFeature(absl::string_view text, Ranker& ranker) {
  RANKEX_ASSIGN_OR_RETURN(const int64_t number, ReadCount(text, 1, kMostFeatures, "a feature"));
  std::vector<trees::TreeFeature>& features = ranker.ensemble.features;
  while (std::ssize(features) < number)
    features.push_back({absl::StrCat("f", features.size() + 1)});
  return static_cast<size_t>(number - 1);
}

absl::Status AddTree(pugi::xml_node xml, size_t bags, Ranker& ranker) {
  RANKEX_ASSIGN_OR_RETURN(const float weight,
                          ReadNumber<float>(xml.attribute("weight").value(), "its weight"));
  std::vector<pugi::xml_node> found = {xml.child("split")};
  const auto read = [&](int64_t id) -> absl::StatusOr<TreeNode> {
    const pugi::xml_node split = found[id];
    if (!split) return Invalid("its <split> is missing");
    if (!split.child("feature")) {
      RANKEX_ASSIGN_OR_RETURN(const float output,
                              ReadNumber<float>(split.child_value("output"), "its <output>"));
      return TreeNode{.number = double{output} * weight / static_cast<double>(bags)};
    }
    RANKEX_ASSIGN_OR_RETURN(const size_t feature,
                            ReadFeature(split.child_value("feature"), ranker));
    RANKEX_ASSIGN_OR_RETURN(const float threshold,
                            ReadNumber<float>(split.child_value("threshold"), "its <threshold>"));
    TreeNode node = trees::AtMostFloat(feature, threshold);
    node.yes = std::ssize(found);
    node.no = node.yes + 1;
    // RankLib goes by their order, whatever `pos` says.
    found.insert(found.end(), {split.child("split"), split.child("split").next_sibling("split")});
    return node;
  };
  RANKEX_ASSIGN_OR_RETURN(ranker.ensemble.trees.emplace_back(), trees::ReadTree(0, SIZE_MAX, read));
  return absl::OkStatus();
}

// A random forest is the average of several ensembles.
absl::Status ReadEnsembles(absl::string_view body, Ranker& ranker) {
  pugi::xml_document xml;
  const pugi::xml_parse_result parsed =
      xml.load_buffer(body.data(), body.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!parsed) {
    return Invalid("line ", std::ranges::count(body.substr(0, parsed.offset), '\n') + 1, ": ",
                   parsed.description());
  }
  const auto ensembles = xml.children("ensemble");
  const size_t bags = std::distance(ensembles.begin(), ensembles.end());
  if (bags == 0) return Invalid("the model has no <ensemble>");
  for (const pugi::xml_node ensemble : ensembles) {
    for (const pugi::xml_node tree : ensemble.children("tree")) {
      const std::string place = absl::StrCat("tree ", ranker.ensemble.trees.size() + 1);
      RANKEX_RETURN_IF_ERROR(At(place, AddTree(tree, bags, ranker)));
    }
  }
  return absl::OkStatus();
}

// Those of a model that is one line, without the comment at its end.
absl::StatusOr<std::vector<absl::string_view>> ReadWords(absl::string_view body) {
  body = absl::StripAsciiWhitespace(body);
  if (absl::StrContains(body, '\n')) return Invalid("the model's weights must be on one line");
  std::vector<absl::string_view> words =
      absl::StrSplit(body.substr(0, body.find('#')), absl::ByAnyChar(" \t"), absl::SkipEmpty());
  if (words.empty()) return Invalid("the model has no weights");
  return words;
}

// FEATURE:WEIGHT, where feature 0 is the constant.
absl::Status ReadWeights(absl::string_view body, Ranker& ranker) {
  RANKEX_ASSIGN_OR_RETURN(const std::vector<absl::string_view> words, ReadWords(body));
  Layer layer{.biases = {0}};
  for (const absl::string_view word : words) {
    const std::pair<absl::string_view, absl::string_view> parts =
        absl::StrSplit(word, absl::MaxSplits(':', 1));
    RANKEX_ASSIGN_OR_RETURN(
        const double weight,
        ReadNumber<double>(parts.second,
                           absl::StrCat("the weight of ", Quote(Shorten(parts.first, 40)))));
    if (parts.first == "0") {
      layer.biases[0] = weight;
      continue;
    }
    RANKEX_ASSIGN_OR_RETURN(ranker.inputs.emplace_back(), ReadFeature(parts.first, ranker));
    layer.weights.push_back(weight);
  }
  if (layer.weights.empty()) return Invalid("the model has no weights");
  ranker.layers = {std::move(layer)};
  return absl::OkStatus();
}

// FEATURE:THRESHOLD:WEIGHT, which counts above the threshold.
absl::Status ReadStumps(absl::string_view body, Ranker& ranker) {
  RANKEX_ASSIGN_OR_RETURN(const std::vector<absl::string_view> words, ReadWords(body));
  for (const absl::string_view word : words) {
    const std::vector<absl::string_view> parts = absl::StrSplit(word, ':');
    if (parts.size() != 3)
      return Invalid(Quote(Shorten(word, 40)), " is not FEATURE:THRESHOLD:WEIGHT");
    RANKEX_ASSIGN_OR_RETURN(const size_t feature, ReadFeature(parts[0], ranker));
    RANKEX_ASSIGN_OR_RETURN(const double threshold, ReadNumber<double>(parts[1], "a threshold"));
    RANKEX_ASSIGN_OR_RETURN(const double weight, ReadNumber<double>(parts[2], "a weight"));
    // The threshold is a double here, and so may lie between two floats.
    const auto nearest = static_cast<float>(threshold);
    TreeNode split = trees::AtMostFloat(
        feature, nearest > threshold ? std::nextafter(nearest, -INFINITY) : nearest);
    split.yes = 1;
    split.no = 2;
    ranker.ensemble.trees.push_back({{split, {}, {.number = weight}}});
  }
  return absl::OkStatus();
}

// The features, the number of hidden layers, the size of each, and then for each neuron its layer,
// its number and the weights that leave it. The last neuron of the inputs is every layer's bias.
absl::Status ReadNetwork(absl::string_view body, Ranker& ranker) {
  std::vector<absl::string_view> words =
      absl::StrSplit(body, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty());
  body = absl::StripLeadingAsciiWhitespace(body);
  RANKEX_ASSIGN_OR_RETURN(const std::vector<absl::string_view> features,
                          ReadWords(body.substr(0, body.find('\n'))));
  for (const absl::string_view feature : features) {
    RANKEX_ASSIGN_OR_RETURN(ranker.inputs.emplace_back(), ReadFeature(feature, ranker));
  }
  size_t next = features.size();
  const auto take = [&] { return next < words.size() ? words[next++] : ""; };
  RANKEX_ASSIGN_OR_RETURN(const int64_t hidden,
                          ReadCount(take(), 0, std::ssize(words), "the number of hidden layers"));
  std::vector<int64_t> sizes = {std::ssize(features)};
  int64_t room = std::ssize(words);
  for (int64_t i = 0; i <= hidden; ++i) {
    RANKEX_ASSIGN_OR_RETURN(const int64_t size,
                            ReadCount(i < hidden ? take() : "1", 1, INT32_MAX, "a layer's size"));
    room -= size * sizes.back();
    if (room < 0) return Invalid("the file ends before the network's weights do");
    ranker.layers.push_back({std::vector<double>(size * sizes.back()), std::vector<double>(size),
                             Activation::kSigmoid});
    sizes.push_back(size);
  }
  for (int64_t i = 0; i <= hidden; ++i) {
    for (int64_t neuron = 0; neuron < sizes[i] + (i == 0 ? 1 : 0); ++neuron) {
      const std::string place = absl::StrCat("neuron ", neuron, " of layer ", i);
      if (take() != absl::StrCat(i) || take() != absl::StrCat(neuron))
        return Invalid("the line of ", place, " is missing");
      std::vector<double*> targets;
      for (int64_t unit = 0; neuron < sizes[i] && unit < sizes[i + 1]; ++unit)
        targets.push_back(&ranker.layers[i].weights[unit * sizes[i] + neuron]);
      for (size_t later = 0; neuron == sizes[i] && later < ranker.layers.size(); ++later) {
        for (double& bias : ranker.layers[later].biases) targets.push_back(&bias);
      }
      for (double* target : targets) {
        RANKEX_ASSIGN_OR_RETURN(*target, ReadNumber<double>(take(), "a weight of " + place));
      }
    }
  }
  if (next < words.size()) return Invalid("more follows the network's last weight");
  return absl::OkStatus();
}

struct Algorithm {
  absl::string_view name;
  absl::Status (*read)(absl::string_view body, Ranker& ranker);
};

constexpr Algorithm kAlgorithms[] = {
    {"LambdaMART", ReadEnsembles},      {"MART", ReadEnsembles},
    {"Random Forests", ReadEnsembles},  {"Coordinate Ascent", ReadWeights},
    {"Linear Regression", ReadWeights}, {"AdaRank", ReadWeights},
    {"RankBoost", ReadStumps},          {"RankNet", ReadNetwork},
    {"LambdaRank", ReadNetwork},        {"ListNet", ReadNetwork}};

// Null if the first line names none.
const Algorithm* FindAlgorithm(absl::string_view text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  if (!absl::ConsumePrefix(&text, "##")) return nullptr;
  const absl::string_view name =
      absl::StripAsciiWhitespace(text.substr(0, text.find_first_of("\r\n")));
  for (const Algorithm& algorithm : kAlgorithms) {
    if (absl::EqualsIgnoreCase(algorithm.name, name)) return &algorithm;
  }
  return nullptr;
}

}  // namespace

bool IsRanklib(absl::string_view text) { return FindAlgorithm(text) != nullptr; }

absl::StatusOr<Ranker> ReadRanklib(absl::string_view text) {
  const Algorithm* algorithm = FindAlgorithm(text);
  if (algorithm == nullptr)
    return Invalid(
        "its first line does not name an algorithm of RankLib, as \"## LambdaMART\" does");
  // Comments become empty lines, so that an error has the file's line number.
  std::string body;
  for (const absl::string_view line :
       absl::StrSplit(text, absl::StrContains(text, '\n') ? '\n' : '\r')) {
    const absl::string_view stripped = absl::StripAsciiWhitespace(line);
    absl::StrAppend(&body, absl::StartsWith(stripped, "##") ? "" : stripped, "\n");
  }
  Ranker ranker;
  ranker.ensemble.format = "RankLib model";
  ranker.ensemble.objective = std::string(algorithm->name);
  ranker.ensemble.knows_feature_count = false;
  RANKEX_RETURN_IF_ERROR(algorithm->read(body, ranker));
  return ranker;
}

}  // namespace rankex::ltr
