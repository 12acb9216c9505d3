// Decision trees in one form, whichever library trained them. A reader settles its library's
// peculiarities, so that every comparison here is an ordinary one between doubles.

#ifndef RANKEX_IMPORTER_TREES_ENSEMBLE_H_
#define RANKEX_IMPORTER_TREES_ENSEMBLE_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "expression/syntax.h"

namespace rankex::trees {

// LightGBM takes every value this close to 0 for 0.
inline constexpr double kZeroBand = 1e-35F;

// Above any real model. They bound what a few bytes of a file can ask for.
inline constexpr int64_t kMaxFeatures = 10'000'000;
inline constexpr int64_t kMaxOutputs = 100'000;

// The number by which a split reads the first of an ensemble's formulas, as if it were a feature.
inline constexpr size_t kFirstFormula = kMaxFeatures;
// Among a split's `members`, this stands for every negative code.
inline constexpr double kNegativeCode = -2;

// What a node asks about its feature.
enum class Test : uint8_t {
  kLeaf,
  kLess,       // Is it below `number`?
  kLessEqual,  // Is it at most `number`?
  kCategory,   // Is its category code among `members`?
  kMember,     // Is the value itself among `members`?
};

struct LinearTerm {
  size_t feature = 0;
  double weight = 0;
};

struct TreeNode {
  Test test = Test::kLeaf;
  bool missing_is_yes = false;
  bool zero_is_missing = false;
  size_t feature = 0;
  int64_t yes = 0;
  int64_t no = 0;
  double number = 0;  // A split's threshold, or a leaf's value.
  std::vector<double> members;
  // A leaf with terms gives `intercept` plus their sum, or `number` if one of them is missing.
  double intercept = 0;
  std::vector<LinearTerm> terms;
  // How much of the training data reached a leaf; 0 if the file does not say.
  double cover = 0;
};

struct Tree {
  std::vector<TreeNode> nodes;  // Level by level, from the root down.
  size_t output = 0;            // The class or target that the tree adds to.
};

// How a number becomes a category code.
enum class CodeRule : uint8_t {
  kTruncate,      // Toward zero, so that -0.5 is category 0.
  kFloorOfFloat,  // Rounded to float first; a negative number is no category.
};

// From margins to predictions.
enum class Link : uint8_t {
  kIdentity,
  kSigmoid,
  kExp,
  kClampedExp,  // Of a margin that is first brought within kExpClamp of 0.
  kSoftplus,
  kSignedSquare,
  kStep,
  kSoftmax,
  kArgMax,
  kSorted,      // Quantiles, put in rising order.
  kExpectiles,  // Each margin but the first is a gap, through softplus and at least kExpectileGap.
};
inline constexpr double kExpClamp = 19;
inline constexpr double kExpectileGap = 1e-6F;

// What a category code stood for in the training data.
using CategoryLabel = std::variant<double, std::string>;

struct TreeFeature {
  std::string name;
  std::string alias;  // A second name for a feature that the file only numbers.
  // By code. Empty if the model was trained on the codes; nothing if the file leaves that in doubt.
  std::optional<std::vector<CategoryLabel>> labels = std::vector<CategoryLabel>();
  // Otherwise a label that training never saw is in no set, and only NaN and "" are missing.
  bool unknown_is_missing = true;
  // Its labels are not known, and its code is CategoryHash() of their text.
  bool is_hashed = false;
};

// What a formula is written with.
struct FormulaScope {
  std::function<Expr(size_t feature)> read;
  // The same as the one cell of a float tensor, so that arithmetic on it is rounded to float.
  std::function<Expr(size_t feature)> read_float;
  // Each adds to the module under a name that starts as given, and returns the reference.
  std::function<Expr(const std::string& name, const Expr& body)> define;
  std::function<Expr(const std::string& name, const Tensor& value)> constant;
};

// A number that is computed from features, such as the weighted sum of an oblique split.
struct Formula {
  std::string name;
  std::vector<size_t> reads;  // Features, and formulas before this one.
  std::function<Expr(const FormulaScope&)> write;
};

struct Ensemble {
  std::string format;     // Such as "XGBoost model (UBJSON)".
  std::string objective;  // Empty if the file names none.
  std::vector<TreeFeature> features;
  bool knows_feature_count = true;
  bool knows_feature_order = true;
  bool is_float = false;  // Whether the library predicts in float.
  CodeRule code_rule = CodeRule::kTruncate;

  // Whether a matrix of features holds the labels that are numbers, and not their codes.
  bool matrix_holds_labels = false;
  // Where the file alone does not settle the order of the features, what was assumed.
  std::string assumed_order;

  std::vector<Formula> formulas;
  std::vector<Tree> trees;
  // For a linear model or a network, the formula that is the margin.
  std::optional<size_t> score;
  // Output k's margin is base_margins[k] plus its trees; the prediction is link(scale * margins).
  std::vector<double> base_margins;
  double scale = 1;
  Link link = Link::kIdentity;

  std::vector<std::string> warnings;

  // Returns the number by which it is read.
  size_t Add(Formula formula) {
    formulas.push_back(std::move(formula));
    return kFirstFormula + formulas.size() - 1;
  }
};

// Reads a tree from its root down. `read` gives the node with an id of the file's own, whose `yes`
// and `no` are such ids too. Fails on a cycle, a shared node or an unknown feature.
absl::StatusOr<Tree> ReadTree(int64_t root, size_t feature_count,
                              absl::FunctionRef<absl::StatusOr<TreeNode>(int64_t id)> read);

// For each node, the number of splits above it. The last is among the deepest.
std::vector<size_t> Depths(const Tree& tree);

// For each feature, whether some tree or formula reads it.
std::vector<bool> UsedFeatures(const Ensemble& ensemble);

// The least double that does not round to a float below `threshold`. So for every double x,
// `float(x) < threshold` is `x < FloatBoundary(threshold)`.
double FloatBoundary(float threshold);

// A split that says yes where the feature, rounded to float, is at most `threshold`.
TreeNode AtMostFloat(size_t feature, float threshold);

}  // namespace rankex::trees

#endif  // RANKEX_IMPORTER_TREES_ENSEMBLE_H_
