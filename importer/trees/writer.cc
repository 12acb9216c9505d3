#include "importer/trees/writer.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"

namespace rankex::trees {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// A subtree this far below the start of a function becomes a function of its own, so that the text
// of a deep tree stays within what parsers will nest.
constexpr size_t kDepthPerFunction = 64;
// A chain of terms is as deep as it is long, so a long one is written in groups.
constexpr size_t kTermsPerGroup = 100;

constexpr double kMissingCode = -1;

Expr LabelExpr(const CategoryLabel& label) {
  if (const auto* text = std::get_if<std::string>(&label)) return Text(*text);
  return std::get<double>(label);
}

Expr IsNan(const Expr& value) { return Apply(ScalarOp::kIsNan, value); }

Expr IsIn(const Expr& value, const std::vector<Expr>& members) {
  return members.empty() ? Expr(0.0) : In(value, members);
}

TensorType VectorType(CellType cells, const std::string& dimension, size_t size) {
  return *TensorType::Make(cells, {{dimension, size}});
}

Expr AsFloatCell(const Expr& x) { return Literal(VectorType(CellType::kFloat, "x", 1), {{}}, {x}); }

class Writer {
 public:
  Writer(const Ensemble& ensemble, const WriterOptions& options)
      : ensemble_(ensemble), options_(options) {}

  std::vector<Expr> Write() {
    std::vector<std::vector<Expr>> terms(ensemble_.base_margins.size());
    for (const Tree& tree : ensemble_.trees) terms[tree.output].push_back(WriteTree(tree));
    if (ensemble_.score) terms[0].push_back(Read(*ensemble_.score, Form::kGiven));
    std::vector<Expr> margins;
    for (size_t k = 0; k < terms.size(); ++k) {
      const double base = ensemble_.base_margins[k];
      if (terms[k].empty()) terms[k].emplace_back(0.0);
      const Expr total = Combine(std::move(terms[k]));
      margins.push_back(base == 0 ? total : total + base);
    }
    return margins;
  }

 private:
  // The forms in which the trees read a feature.
  enum class Form : uint8_t { kGiven, kFloat, kNumber, kNonZero, kCode };

  Expr Combine(std::vector<Expr> terms) {
    while (terms.size() > 1) {
      std::vector<Expr> groups;
      for (size_t i = 0; i < terms.size(); ++i) {
        if (i % kTermsPerGroup == 0) {
          groups.push_back(terms[i]);
        } else {
          groups.back() = Apply(options_.aggregate, groups.back(), terms[i]);
        }
      }
      if (groups.size() > 1 && options_.defines_groups) {
        for (Expr& group : groups)
          group = options_.define(absl::StrCat("trees_", groups_++), group);
      }
      terms = std::move(groups);
    }
    return terms[0];
  }

  // Null unless the feature is given as a label.
  const std::vector<CategoryLabel>* Labels(size_t feature) const {
    if (feature >= kFirstFormula) return nullptr;
    const auto& labels = ensemble_.features[feature].labels;
    if (!labels || labels->empty()) return nullptr;
    const bool is_text = HasTextLabels(ensemble_.features[feature]);
    return (is_text ? options_.reads_text_labels : options_.reads_number_labels) ? &*labels
                                                                                 : nullptr;
  }

  Expr Read(size_t feature, Form form) {
    if (const auto known = forms_.find({feature, form}); known != forms_.end()) {
      return known->second;
    }
    const Expr value = WriteForm(feature, form);
    return forms_[{feature, form}] = value;
  }

  Expr WriteForm(size_t feature, Form form) {
    const auto define = [&](const char* kind, const Expr& body) {
      return options_.define(absl::StrCat(kind, "_", feature), body);
    };
    if (form == Form::kFloat) return define("float", AsFloatCell(Read(feature, Form::kGiven)));
    if (form == Form::kGiven && feature >= kFirstFormula)
      return WriteFormula(feature - kFirstFormula);
    if (form == Form::kGiven) {
      Expr given = options_.read(feature);
      if (!options_.absent_is_zero) return given;
      return define("filled", If(IsNan(given), 0.0, given));
    }
    if (form == Form::kNumber) {
      const Expr given = Read(feature, Form::kGiven);
      return Labels(feature) ? define("position", LabelPosition(given, *Labels(feature))) : given;
    }
    const Expr x = Read(feature, Form::kNumber);
    if (form == Form::kNonZero) {
      const Expr is_nonzero = Apply(ScalarOp::kGreater, Apply(ScalarOp::kFabs, x), kZeroBand);
      return define("nonzero", If(is_nonzero, x, kNaN));
    }
    return define("category", If(IsNan(x), kMissingCode, CategoryCode(x)));
  }

  // Readers stack formulas two deep at most, which bounds the recursion.
  Expr WriteFormula(size_t index) {
    const Formula& formula = ensemble_.formulas[index];
    const std::string name = absl::StrCat(formula.name, "_", index);
    const FormulaScope scope = {[&](size_t feature) { return Read(feature, Form::kGiven); },
                                [&](size_t feature) { return Read(feature, Form::kFloat); },
                                [&](const std::string& part, const Expr& body) {
                                  return options_.define(absl::StrCat(name, "_", part), body);
                                },
                                [&](const std::string& part, const Tensor& value) {
                                  return options_.constant(absl::StrCat(name, "_", part), value);
                                }};
    return options_.define(name, formula.write(scope));
  }

  // The code of a label, for splits that order the categories.
  static Expr LabelPosition(const Expr& given, const std::vector<CategoryLabel>& labels) {
    std::vector<Expr> all;
    Expr position = 0.0;
    for (const CategoryLabel& label : labels) {
      const auto code = static_cast<double>(all.size());
      all.push_back(LabelExpr(label));
      position = position + If(Apply(ScalarOp::kEqual, given, all.back()), code, 0.0);
    }
    return If(In(given, all), position, kNaN);
  }

  Expr CategoryCode(const Expr& x) const {
    if (ensemble_.code_rule == CodeRule::kTruncate) {
      return If(Apply(ScalarOp::kGreater, x, -1.0),
                Apply(ScalarOp::kFloor, Apply(ScalarOp::kMax, x, 0.0)), kNegativeCode);
    }
    const Expr as_float = Reduce(AsFloatCell(x), Aggregator::kSum);
    return If(Apply(ScalarOp::kGreaterEqual, x, FloatBoundary(0)),
              Apply(ScalarOp::kFloor, as_float), kNegativeCode);
  }

  Expr WriteTree(const Tree& tree) {
    const std::vector<size_t> depths = Depths(tree);
    std::vector<Expr> written(tree.nodes.size());
    for (size_t i = tree.nodes.size(); i-- > 0;) {
      const TreeNode& node = tree.nodes[i];
      if (node.test == Test::kLeaf) {
        written[i] = WriteLeaf(node);
        continue;
      }
      written[i] = WriteSplit(node, written[node.yes], written[node.no]);
      if (i > 0 && depths[i] % kDepthPerFunction == 0) {
        written[i] = options_.define(absl::StrCat("subtree_", subtrees_++), written[i]);
      }
    }
    return written[0];
  }

  Expr WriteLeaf(const TreeNode& leaf) {
    if (leaf.terms.empty()) return leaf.number;
    Expr any_missing;
    Expr sum = leaf.intercept;
    for (const LinearTerm& term : leaf.terms) {
      const Expr x = Read(term.feature, Form::kNumber);
      any_missing = any_missing ? Apply(ScalarOp::kOr, any_missing, IsNan(x)) : IsNan(x);
      sum = sum + term.weight * x;
    }
    return If(any_missing, leaf.number, sum);
  }

  Expr WriteSplit(const TreeNode& node, const Expr& yes, const Expr& no) {
    if (node.test == Test::kCategory && Labels(node.feature)) return SplitByLabel(node, yes, no);
    if (node.test == Test::kCategory || node.test == Test::kMember) {
      const bool by_code = node.test == Test::kCategory;
      const Expr x = Read(node.feature, by_code ? Form::kCode : Form::kNumber);
      std::vector<Expr> members(node.members.begin(), node.members.end());
      if (by_code && node.missing_is_yes) members.insert(members.begin(), kMissingCode);
      const Expr is_member = IsIn(x, members);
      const bool tests_nan = !by_code && node.missing_is_yes;
      return If(tests_nan ? Apply(ScalarOp::kOr, IsNan(x), is_member) : is_member, yes, no);
    }
    const Form form = node.zero_is_missing ? Form::kNonZero : Form::kNumber;
    if (std::isnan(node.number)) {
      return node.missing_is_yes ? If(IsNan(Read(node.feature, form)), yes, no) : no;
    }
    const bool is_strict = node.test == Test::kLess;
    if (node.missing_is_yes) {
      return If(Compare(node, form, is_strict ? ScalarOp::kGreaterEqual : ScalarOp::kGreater), no,
                yes);
    }
    return If(Compare(node, form, is_strict ? ScalarOp::kLess : ScalarOp::kLessEqual), yes, no);
  }

  // Trainers choose among a few hundred thresholds, so most comparisons can be shared.
  Expr Compare(const TreeNode& node, Form form, ScalarOp op) {
    Expr& comparison = comparisons_[{node.feature, form, op, node.number}];
    if (!comparison) comparison = Apply(op, Read(node.feature, form), node.number);
    return comparison;
  }

  // The list holds the labels that go the other way than one that training never saw.
  Expr SplitByLabel(const TreeNode& node, const Expr& yes, const Expr& no) {
    const std::vector<CategoryLabel>& labels = *Labels(node.feature);
    std::vector<bool> is_member(labels.size());
    for (const double code : node.members) {
      if (code >= 0 && code < static_cast<double>(labels.size()))
        is_member[static_cast<size_t>(code)] = true;
    }
    const TreeFeature& feature = ensemble_.features[node.feature];
    const bool unknown_is_yes = feature.unknown_is_missing && node.missing_is_yes;
    std::vector<Expr> listed;
    for (size_t code = 0; code < labels.size(); ++code) {
      if (is_member[code] != unknown_is_yes) listed.push_back(LabelExpr(labels[code]));
    }
    const Expr given = Read(node.feature, Form::kGiven);
    if (node.missing_is_yes != unknown_is_yes) {
      if (!HasTextLabels(feature))
        return If(Apply(ScalarOp::kOr, IsNan(given), IsIn(given, listed)), yes, no);
      const bool is_a_label = std::ranges::count(labels, CategoryLabel("")) > 0;
      if (!is_a_label) listed.push_back(Text(""));
    }
    const Expr is_listed = IsIn(given, listed);
    return unknown_is_yes ? If(is_listed, no, yes) : If(is_listed, yes, no);
  }

  const Ensemble& ensemble_;
  const WriterOptions& options_;
  absl::flat_hash_map<std::pair<size_t, Form>, Expr> forms_;
  absl::flat_hash_map<std::tuple<size_t, Form, ScalarOp, double>, Expr> comparisons_;
  size_t subtrees_ = 0;
  size_t groups_ = 0;
};

Expr Softplus(const Expr& x) {
  const Expr tail = Apply(ScalarOp::kExp, -Apply(ScalarOp::kFabs, x));
  return Apply(ScalarOp::kMax, x, 0.0) + Apply(ScalarOp::kLog, 1.0 + tail);
}

// The links under which several outputs affect each other.
Expr JointLink(Link link, const Expr& x, const std::string& dimension, size_t outputs) {
  const Expr index = Generate(VectorType(CellType::kDouble, dimension, outputs), Name(dimension));
  const Expr highest = Reduce(x, Aggregator::kMax);
  if (link == Link::kSoftmax) {
    const Expr weights = Apply(ScalarOp::kExp, x - highest);
    return weights / Reduce(weights, Aggregator::kSum);
  }
  if (link == Link::kArgMax) {
    const Expr penalty = Apply(ScalarOp::kLess, x, highest) * static_cast<double>(outputs);
    return Reduce(index + penalty, Aggregator::kMin);
  }
  // Output i sums some of the values j, and `selected` says which.
  const auto over_j = [&](const Expr& values) { return Rename(values, {dimension}, {"j"}); };
  if (link == Link::kSorted) {
    const Expr ranks = Call("cell_order", {over_j(x), Name("min")});
    const Expr selected = Apply(ScalarOp::kEqual, ranks, index);
    return Reduce(selected * over_j(x), Aggregator::kSum, {"j"});
  }
  const Expr gaps = Apply(ScalarOp::kGreater, index, 0.0) * (Softplus(x) + kExpectileGap);
  const Expr selected = Apply(ScalarOp::kLessEqual, over_j(index), index);
  return Peek(x, {{dimension, Label("0")}}) +
         Reduce(selected * over_j(gaps), Aggregator::kSum, {"j"});
}

}  // namespace

std::vector<Expr> WriteMargins(const Ensemble& ensemble, const WriterOptions& options) {
  return Writer(ensemble, options).Write();
}

void AddMarginFunction(const Ensemble& ensemble, WriterOptions options,
                       const std::string& dimension, Module& module) {
  options.define = [&](const std::string& name, const Expr& body) {
    module.AddFunction({name, {}, body});
    return Name(name);
  };
  options.constant = [&](const std::string& name, const Tensor& value) {
    module.AddConstant(name, value);
    return Call("constant", {Name(name)});
  };
  std::vector<Expr> margins = WriteMargins(ensemble, options);
  if (margins.size() == 1) {
    module.AddFunction({"margin", {}, margins[0]});
    return;
  }
  std::vector<CellAddress> addresses(margins.size());
  for (size_t k = 0; k < margins.size(); ++k) {
    addresses[k].offset = k;
    margins[k] = options.define(absl::StrCat("margin_", k), margins[k]);
  }
  const TensorType type = VectorType(CellType::kDouble, dimension, margins.size());
  module.AddFunction({"margin", {}, Literal(type, addresses, margins)});
}

bool HasTextLabels(const TreeFeature& feature) {
  const auto is_text = [](const CategoryLabel& label) { return label.index() == 1; };
  return feature.labels && std::ranges::any_of(*feature.labels, is_text);
}

Expr WritePrediction(const Ensemble& ensemble, const std::string& dimension) {
  const Expr margins = Name("margin");
  Expr x = ensemble.scale == 1 ? margins : ensemble.scale * margins;
  const size_t outputs = ensemble.base_margins.size();
  switch (ensemble.link) {
    case Link::kIdentity:
      return x;
    case Link::kSigmoid:
      return Apply(ScalarOp::kSigmoid, x);
    case Link::kExp:
      return Apply(ScalarOp::kExp, x);
    case Link::kClampedExp:
      return Apply(ScalarOp::kExp,
                   Apply(ScalarOp::kMin, Apply(ScalarOp::kMax, x, -kExpClamp), kExpClamp));
    case Link::kSoftplus:
      return Softplus(x);
    case Link::kSignedSquare:
      return x * Apply(ScalarOp::kFabs, x);
    case Link::kStep:
      return Apply(ScalarOp::kGreater, x, 0.0);
    case Link::kSoftmax:
      if (outputs == 1) return 1.0;
      break;
    case Link::kArgMax:
      if (outputs == 1) return 0.0;
      break;
    case Link::kSorted:
    case Link::kExpectiles:
      if (outputs == 1) return x;
      break;
  }
  return JointLink(ensemble.link, x, dimension, outputs);
}

}  // namespace rankex::trees
