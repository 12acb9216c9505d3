// A leaf is reached with the weight prod(known(f) ? follows(f) : share(f)) over the features f on
// its path, where `follows` is 1 if the row takes the path's side at every split on f, and `share`
// is the part of the training data that does. The Shapley value of f in such a product is
//
//   (follows(f) - share(f)) * integral over t in [0, 1] of prod(g != f: mix(share(g), follows(g),
//   t))
//
// The integrand is a polynomial, which Gauss-Legendre quadrature integrates exactly.

#include "importer/trees/contributions.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "base/status.h"

namespace rankex::trees {
namespace {

struct Point {
  double place;
  double weight;
};

// On [0, 1], exact for degrees below twice the count. The places are the roots of a Legendre
// polynomial, by Newton's method.
std::vector<Point> QuadraturePoints(size_t count) {
  constexpr int kNewtonSteps = 8;
  const auto n = static_cast<double>(count);
  std::vector<Point> points;
  for (size_t i = 0; i < count; ++i) {
    double x = std::cos(std::numbers::pi * (static_cast<double>(i) + 0.75) / (n + 0.5));
    double slope = 1;
    for (int step = 0; step < kNewtonSteps; ++step) {
      double value = 1;
      double lower = 0;
      for (size_t k = 1; k <= count; ++k) {
        const double next = ((2 * k - 1) * x * value - (k - 1) * lower) / k;
        lower = std::exchange(value, next);
      }
      slope = n * (x * value - lower) / (x * x - 1);
      x -= value / slope;
    }
    points.push_back({(1 + x) / 2, 1 / ((1 - x * x) * slope * slope)});
  }
  return points;
}

bool SaysYes(const TreeNode& split, double value, CodeRule rule) {
  if (std::isnan(value) || (split.zero_is_missing && std::fabs(value) <= kZeroBand)) {
    return split.missing_is_yes;
  }
  if (split.test == Test::kLess) return value < split.number;
  if (split.test == Test::kLessEqual) return value <= split.number;
  if (split.test == Test::kCategory) {
    value = rule == CodeRule::kTruncate ? std::trunc(value) : std::floor(static_cast<float>(value));
  }
  return std::ranges::count(split.members, value) > 0;
}

class Attributor {
 public:
  Attributor(const Ensemble& ensemble, absl::Span<const double> row)
      : ensemble_(ensemble), row_(row), shares_(row.size() + 1) {}

  absl::StatusOr<std::vector<double>> Run() && {
    if (ensemble_.base_margins.size() != 1) return Invalid("the model has several outputs");
    shares_.back() = ensemble_.base_margins[0];
    for (const Tree& tree : ensemble_.trees) RANKEX_RETURN_IF_ERROR(AddTree(tree.nodes));
    return std::move(shares_);
  }

 private:
  struct Condition {
    double share = 1;
    double follows = 1;

    double Mix(double t) const { return share + (follows - share) * t; }
  };
  using Path = std::map<size_t, Condition>;  // By feature.

  absl::Status AddTree(const std::vector<TreeNode>& nodes) {
    std::vector<double> covers(nodes.size());
    std::vector<size_t> parents(nodes.size());
    std::vector<bool> is_taken(nodes.size());
    for (size_t i = nodes.size(); i-- > 0;) {
      const TreeNode& node = nodes[i];
      if (!node.terms.empty()) return Invalid("the model has linear leaves");
      covers[i] = node.test == Test::kLeaf ? node.cover : covers[node.yes] + covers[node.no];
      if (node.test == Test::kLeaf) continue;
      parents[node.yes] = parents[node.no] = i;
      is_taken[SaysYes(node, row_[node.feature], ensemble_.code_rule) ? node.yes : node.no] = true;
    }
    if (nodes.size() > 1 && !(covers[0] > 0)) {
      return Invalid("the file does not say how much of the training data reached each leaf");
    }
    for (size_t leaf = 0; leaf < nodes.size(); ++leaf) {
      if (nodes[leaf].test != Test::kLeaf) continue;
      Path path;
      for (size_t at = leaf; at != 0; at = parents[at]) {
        Condition& condition = path[nodes[parents[at]].feature];
        condition.share *= covers[at] > 0 ? covers[at] / covers[parents[at]] : 0;
        if (!is_taken[at]) condition.follows = 0;
      }
      AddLeaf(nodes[leaf].number, path);
    }
    return absl::OkStatus();
  }

  void AddLeaf(double value, const Path& path) {
    const auto weight_at = [&](double t) {
      double weight = 1;
      for (const auto& [feature, condition] : path) weight *= condition.Mix(t);
      return weight;
    };
    shares_.back() += value * weight_at(0);
    const size_t count = (path.size() + 1) / 2;
    std::vector<Point>& points = points_[count];
    if (points.empty()) points = QuadraturePoints(count);
    for (const Point& point : points) {
      const double whole = value * point.weight * weight_at(point.place);
      if (whole == 0) continue;
      for (const auto& [feature, condition] : path) {
        shares_[feature] +=
            whole / condition.Mix(point.place) * (condition.follows - condition.share);
      }
    }
  }

  const Ensemble& ensemble_;
  absl::Span<const double> row_;
  std::vector<double> shares_;
  std::map<size_t, std::vector<Point>> points_;  // By their count.
};

}  // namespace

absl::StatusOr<std::vector<double>> Contributions(const Ensemble& ensemble,
                                                  absl::Span<const double> row) {
  return Attributor(ensemble, row).Run();
}

}  // namespace rankex::trees
