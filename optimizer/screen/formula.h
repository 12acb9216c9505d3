// Arithmetic on scalar nodes, so that the rules of a screen read as the formulas that they are.

#ifndef RANKEX_OPTIMIZER_SCREEN_FORMULA_H_
#define RANKEX_OPTIMIZER_SCREEN_FORMULA_H_

#include "expression/graph.h"

namespace rankex {

// A number, or a scalar node. Arithmetic adds nodes, but none for numbers alone, for adding 0, or
// for multiplying by 0 or 1: here `0 * x` is 0.
class Formula {
 public:
  // Implicit, so that numbers can be written in place.
  Formula(double number = 0) : number_(number) {}
  Formula(Graph& graph, NodeId scalar);

  bool is_number() const { return graph_ == nullptr; }
  double number() const { return number_; }
  NodeId In(Graph& graph) const { return is_number() ? graph.AddNumber(number_) : id_; }

  friend bool operator==(const Formula&, const Formula&) = default;
  friend Formula Apply(ScalarOp op, Formula a, Formula b);

 private:
  Graph* graph_ = nullptr;
  NodeId id_ = kNoNode;
  double number_ = 0;
};

// A unary operation ignores `b`.
Formula Apply(ScalarOp op, Formula a, Formula b = {});

Formula operator+(Formula a, Formula b);
Formula operator*(Formula a, Formula b);
Formula operator-(Formula a, Formula b);
inline Formula operator/(Formula a, Formula b) { return Apply(ScalarOp::kDivide, a, b); }
inline Formula Sqrt(Formula a) { return Apply(ScalarOp::kSqrt, a); }
inline Formula Abs(Formula a) { return Apply(ScalarOp::kFabs, a); }
inline Formula Max(Formula a, Formula b) { return a == b ? a : Apply(ScalarOp::kMax, a, b); }
inline Formula Min(Formula a, Formula b) { return a == b ? a : Apply(ScalarOp::kMin, a, b); }

// The rules hold only while nothing overflows or is NaN, which a maximum or a sigmoid would hide.
// So they name sizes to watch, and a document for which any is NaN or huge gets no bounds.
class Watch {
 public:
  // Far enough below the largest float that no sum or product in between can pass that.
  static constexpr double kHuge = 0x1p100;

  void Add(Formula size);
  // 0 if every size is in order, and else NaN.
  NodeId Taint(Graph& graph) const;

 private:
  std::vector<Formula> sizes_;
};

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_SCREEN_FORMULA_H_
