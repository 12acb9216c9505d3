#include "importer/ydf/reader.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "importer/ydf/files.h"
#include "importer/ydf/splits.h"

namespace rankex::ydf {
namespace {

using trees::Link;
using trees::TreeNode;

constexpr int kClassification = 1;
constexpr const char* kTasks[] = {"",
                                  "classification",
                                  "regression",
                                  "ranking",
                                  "categorical uplift",
                                  "numerical uplift",
                                  "anomaly detection",
                                  "survival analysis"};

// By the loss's number. The first is a custom one, whose activation is Python code.
constexpr Link kLinks[] = {Link::kIdentity, Link::kSigmoid,  Link::kIdentity, Link::kSoftmax,
                           Link::kIdentity, Link::kIdentity, Link::kSigmoid,  Link::kClampedExp,
                           Link::kIdentity, Link::kIdentity, Link::kIdentity};

class Converter {
 public:
  Converter(const Files& files, const Limits& limits)
      : files_(files),
        header_(files.headers.header()),
        limits_(limits),
        splits_(files.data_spec, MostMembers(files), forest_) {}

  absl::StatusOr<Forest> Convert() {
    if (header_.task() < 1 || header_.task() >= std::ssize(kTasks))
      return Invalid("the task ", header_.task(), " is not known");
    ensemble_.objective = kTasks[header_.task()];
    ensemble_.is_float = ensemble_.matrix_holds_labels = true;
    if (header_.input_columns_size() > trees::kMaxFeatures)
      return Invalid("the model has too many features");
    for (const int column : header_.input_columns())
      RANKEX_RETURN_IF_ERROR(splits_.AddFeature(column));
    RANKEX_RETURN_IF_ERROR(ReadClasses());
    RANKEX_RETURN_IF_ERROR(is_boosted() ? StartBoosted() : StartForest());
    for (int64_t tree = 0; tree < tree_count(); ++tree) {
      RANKEX_RETURN_IF_ERROR(At(absl::StrCat("tree ", tree), AddTree(tree)));
    }
    if (next_ < files_.nodes.size())
      return Invalid(files_.nodes.size() - next_, " nodes follow the last tree");
    return std::move(forest_);
  }

 private:
  // A set is turned into its complement, which this keeps in proportion to the file.
  static size_t MostMembers(const Files& files) { return (1 << 18) + 2048 * files.nodes.size(); }

  bool is_boosted() const { return header_.kind() == kBoostedKind; }
  int64_t tree_count() const {
    return is_boosted() ? files_.headers.boosted().header().trees()
                        : files_.headers.forest().header().trees();
  }

  absl::Status ReadClasses() {
    if (header_.task() != kClassification) return absl::OkStatus();
    const int label = header_.label_column();
    if (label < 0 || label >= files_.data_spec.columns_size())
      return Invalid("the label's column does not exist");
    RANKEX_ASSIGN_OR_RETURN(forest_.classes,
                            ReadLabels(files_.data_spec.columns(label), trees::kMaxOutputs));
    if (forest_.classes.size() < 2) return Invalid("the label has no classes");
    forest_.classes.erase(forest_.classes.begin());  // It stands for what is not in the dictionary.
    return absl::OkStatus();
  }

  absl::Status StartBoosted() {
    const proto::BoostedHeader& boosted = files_.headers.boosted().header();
    ensemble_.format = "Yggdrasil boosted trees";
    if (boosted.loss() < 0 || boosted.loss() >= std::ssize(kLinks))
      return Invalid("the loss ", boosted.loss(), " is not known");
    if (!boosted.gives_logits() || header_.task() != kClassification)
      ensemble_.link = kLinks[boosted.loss()];
    ensemble_.base_margins.assign(boosted.initial_predictions().begin(),
                                  boosted.initial_predictions().end());
    const int outputs = boosted.trees_per_iteration();
    if (outputs < 1 || outputs > trees::kMaxOutputs ||
        outputs != boosted.initial_predictions_size()) {
      return Invalid("the model has ", outputs, " outputs, but ",
                     boosted.initial_predictions_size(), " initial predictions");
    }
    return absl::OkStatus();
  }

  absl::Status StartForest() {
    ensemble_.format = "Yggdrasil random forest";
    const size_t classes = forest_.classes.size();
    ensemble_.base_margins.resize(classes > 2 ? classes : 1);
    return absl::OkStatus();
  }

  // What a leaf adds to an output.
  absl::StatusOr<double> LeafValue(const proto::Node& leaf, size_t output) const {
    const auto share = static_cast<double>(is_boosted() ? 1 : tree_count());
    if (leaf.has_number()) return leaf.number().value() / share;
    if (leaf.uplift().effects_size() == 1) return leaf.uplift().effects(0) / share;
    if (!leaf.has_classes() || is_boosted())
      return Invalid("it has neither a condition nor a value that suits the model");
    const int code = forest_.classes.size() == 2 ? 2 : static_cast<int>(output) + 1;
    if (files_.headers.forest().header().winner_takes_all())
      return (leaf.classes().winner() == code ? 1 : 0) / share;
    const auto& distribution = leaf.classes().distribution();
    if (code >= distribution.counts_size()) return Invalid("it has no count for the class ", code);
    return distribution.sum() > 0 ? distribution.counts(code) / distribution.sum() / share : 0;
  }

  // Decodes the nodes of the next tree, and finds the true side of each split.
  absl::Status TakeNodes(std::vector<proto::Node>& nodes, std::vector<int64_t>& true_sides) {
    std::vector<size_t> waiting;  // The splits whose false side is being read.
    for (bool is_complete = false; !is_complete;) {
      if (next_ == files_.nodes.size()) return Invalid("its nodes end too early");
      const std::string place = absl::StrCat("node ", nodes.size());
      RANKEX_RETURN_IF_ERROR(Decode(files_.nodes[next_++], place, nodes.emplace_back()));
      true_sides.push_back(0);
      if (nodes.back().has_split()) {
        waiting.push_back(nodes.size() - 1);
      } else if (waiting.empty()) {
        is_complete = true;
      } else {
        true_sides[waiting.back()] = std::ssize(nodes);
        waiting.pop_back();
      }
    }
    return absl::OkStatus();
  }

  absl::Status AddTree(int64_t number) {
    std::vector<proto::Node> nodes;
    std::vector<int64_t> true_sides;
    RANKEX_RETURN_IF_ERROR(TakeNodes(nodes, true_sides));
    std::vector<int64_t> ids;
    const auto read = [&](int64_t id) -> absl::StatusOr<TreeNode> {
      ids.push_back(id);
      if (!nodes[id].has_split()) return TreeNode();
      return splits_.Read(nodes[id].split(), id + 1, true_sides[id]);
    };
    RANKEX_ASSIGN_OR_RETURN(trees::Tree tree, trees::ReadTree(0, SIZE_MAX, read));
    // A boosted tree serves one output, and that of a forest all of them.
    const size_t outputs = ensemble_.base_margins.size();
    const size_t first = is_boosted() ? number % outputs : 0;
    for (tree.output = first; tree.output < (is_boosted() ? first + 1 : outputs); ++tree.output) {
      node_count_ += ids.size();
      if (node_count_ > limits_.nodes) {
        return Invalid("the trees have more than ", limits_.nodes,
                       " nodes; --max-nodes raises that limit");
      }
      for (size_t i = 0; i < ids.size(); ++i) {
        if (tree.nodes[i].test != trees::Test::kLeaf) continue;
        const absl::StatusOr<double> value = LeafValue(nodes[ids[i]], tree.output);
        if (!value.ok()) return At(absl::StrCat("node ", ids[i]), value.status());
        tree.nodes[i].number = *value;
      }
      ensemble_.trees.push_back(tree);
    }
    return absl::OkStatus();
  }

  const Files& files_;
  const proto::Header& header_;
  const Limits& limits_;
  Forest forest_;
  trees::Ensemble& ensemble_ = forest_.ensemble;
  Splits splits_;
  size_t next_ = 0;  // Among the files' nodes.
  size_t node_count_ = 0;
};

}  // namespace

bool Recognizes(absl::string_view start) {
  // A header starts with the kind of the model.
  const auto is_kind = [&](absl::string_view kind) {
    return absl::StartsWith(
        start, absl::StrCat("\n", std::string(1, static_cast<char>(kind.size())), kind));
  };
  return IsRecordList(start) || is_kind(kBoostedKind) || is_kind(kForestKind) ||
         is_kind("ISOLATION_FOREST") || is_kind("MULTITASKER");
}

absl::StatusOr<Forest> ReadForest(const std::string& model, const std::string& prefix,
                                  const ImportOptions& options) {
  RANKEX_ASSIGN_OR_RETURN(const Files files, ReadFolder(model, prefix, options.max_bytes));
  return Converter(files, options.limits).Convert();
}

absl::StatusOr<trees::Ensemble> Read(const ModelFile& file, const ImportOptions& options) {
  const std::string name = std::filesystem::path(file.path).filename();
  const bool is_bundle = IsRecordList(file.contents.bytes);
  if (!is_bundle && !absl::EndsWith(name, "header.pb"))
    return Invalid(
        "this is no Yggdrasil model; give the folder that holds header.pb and data_spec.pb");
  RANKEX_ASSIGN_OR_RETURN(
      const Files files,
      is_bundle ? ReadBundle(file.contents, options.max_bytes)
                : ReadFolder(file.path, std::string(absl::StripSuffix(name, "header.pb")),
                             options.max_bytes));
  RANKEX_ASSIGN_OR_RETURN(Forest forest, Converter(files, options.limits).Convert());
  return std::move(forest.ensemble);
}

}  // namespace rankex::ydf
