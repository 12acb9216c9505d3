// Function calls, branches and loops.

#include <algorithm>

#include "absl/strings/str_join.h"
#include "base/scalars.h"
#include "importer/tensorflow/evaluator.h"
#include "importer/tensorflow/loop.h"

namespace rankex::tensorflow {
namespace {

// A tensor that is no scalar is true unless it is empty.
Array Truth(const Array& x) {
  if (x.rank() > 0) return x.builder->Scalar(x.size() > 0 ? 1 : 0, DataType::kBool);
  return x.type == DataType::kString ? Not(Equal(x, HashString(""))) : Cast(x, DataType::kBool);
}

// Choose(), where a fault spoils only this one value. A variable may meet a tensor.
Value Blend(Call& c, const Array& condition, const Value& a, const Value& b) {
  const bool loads = a.resource != b.resource && !a.problems && !b.problems;
  const absl::StatusOr<Value> value = Attempt([&] {
    return loads ? Choose(condition, c.evaluator.Load(a), c.evaluator.Load(b))
                 : Choose(condition, a, b);
  });
  if (value.ok()) return *value;
  return Value(
      MakeProblem(absl::StrCat("node ", Quote(c.node.name), ": ", value.status().message())));
}

// The results of the first of `functions` whose condition holds. The last one has no condition.
Outputs Branches(Call& c, const std::vector<std::string>& functions,
                 absl::FunctionRef<Array(size_t)> condition) {
  if (functions.empty()) Refuse("it has no branches");
  const Values arguments(c.inputs.begin() + (c.inputs.empty() ? 0 : 1), c.inputs.end());
  if (Problems problems = c.Input(0).problems) {
    for (const std::string& function : functions) {
      for (const Value& result : c.evaluator.CallFunction(function, arguments)) {
        problems = Union(problems, result.problems);
      }
    }
    throw Blocked{problems};
  }
  std::optional<Values> chosen;
  Array remains = c.builder.Scalar(1, DataType::kBool);
  for (size_t i = 0; i < functions.size(); ++i) {
    const Array taken = i + 1 < functions.size() ? remains & condition(i) : remains;
    remains = remains & Not(taken);
    if (taken.range.high == 0) continue;
    const Builder::Assume within(c.builder, taken);
    Values results = c.evaluator.CallFunction(functions[i], arguments);
    if (chosen && chosen->size() != results.size()) Refuse("its branches differ in their results");
    for (size_t j = 0; chosen && j < results.size(); ++j) {
      results[j] = Blend(c, taken, results[j], (*chosen)[j]);
    }
    chosen = std::move(results);
  }
  return chosen.value_or(Values());
}

Outputs While(Call& c) {
  const auto condition = [&](const Values& state) {
    const Values results = c.evaluator.CallFunction(c.node.String("cond"), state);
    if (results.size() != 1) Refuse("its condition has ", results.size(), " results");
    return results[0];
  };
  const auto body = [&](const Values& state) {
    return c.evaluator.CallFunction(c.node.String("body"), state);
  };
  return Unroll({c.node.name, condition, body}, c.inputs, c.builder, c.evaluator.options());
}

// Where the predicate is not known, both sides go on, each marked with when it counts.
Outputs Switch(Call& c) {
  const Array predicate = Reshape(c[1], {});
  std::shared_ptr<const Guard> outer = c.Input(1).guard;
  if (const auto& own = c.Input(0).guard; own && (!outer || own->depth > outer->depth)) outer = own;
  Outputs sides = Values(2, c.Input(0));
  for (const bool branch : {false, true}) {
    Value& side = sides[branch ? 1 : 0];
    side.guard = outer;
    if (predicate.is_known()) {
      side.dead = (predicate.value() != 0) != branch;
      continue;
    }
    const Array own = branch ? predicate : Not(predicate);
    side.guard = std::make_shared<const Guard>(Guard{outer, outer ? outer->depth + 1 : 1, predicate,
                                                     branch, outer ? outer->condition & own : own});
  }
  return sides;
}

Outputs Merge(Call& c) {
  std::vector<size_t> live;
  for (size_t i = 0; i < c.inputs.size(); ++i) {
    if (!c.inputs[i].dead) live.push_back(i);
  }
  const auto number = [&](size_t i) { return c.builder.Scalar(live[i], DataType::kInt32); };
  const Value& a = c.Input(live[0]);
  if (live.size() == 1) return {a, number(0)};
  const Value& b = c.Input(live[1]);
  const bool is_cond = live.size() == 2 && a.guard && b.guard &&
                       a.guard->branch != b.guard->branch &&
                       a.guard->predicate.definition == b.guard->predicate.definition;
  if (!is_cond) {
    if (a.problems || b.problems) throw Blocked{Union(a.problems, b.problems)};
    Refuse("it merges values that are not the two branches of one condition");
  }
  const Array first = a.guard->branch ? a.guard->predicate : Not(a.guard->predicate);
  Outputs outputs = {Blend(c, first, a, b), If(first, number(0), number(1))};
  for (Value& output : outputs) output.guard = a.guard->outer;
  return outputs;
}

Outputs Assert(Call& c) {
  if (c.Input(0).problems) {
    c.builder.Warn(absl::StrCat("the assertion ", Quote(c.node.name),
                                " is left out: ", c.Input(0).problems->begin()->message));
    return {};
  }
  std::vector<std::string> words;
  for (size_t i = 1; i < c.inputs.size(); ++i) {
    const std::shared_ptr<const Text>& text = c.inputs[i].text;
    if (text) std::ranges::copy(text->Constants(), std::back_inserter(words));
  }
  try {
    c.builder.Require(c[0], absl::StrCat("assertion failed: ", Quote(absl::StrJoin(words, " "))));
  } catch (const Refusal& refusal) {
    throw Blocked{MakeProblem(absl::StrCat("node ", Quote(c.node.name), ": ", refusal.message),
                              Problem::Kind::kAssertion)};
  }
  return {};
}

Outputs EnsureShape(Call& c) {
  const auto& shapes = c.node.List("shape").shapes;
  const Shape declared = shapes.empty() ? c[0].shape : shapes[0].value_or(c[0].shape);
  if (static_cast<int>(declared.size()) != c[0].rank()) {
    Refuse("the shape ", PrintShape(c[0].shape), " is not ", PrintShape(declared));
  }
  for (size_t axis = 0; axis < declared.size(); ++axis) {
    if (declared[axis] == kOpen) continue;
    c.builder.Require(Equal(Length(c[0], axis), declared[axis]),
                      absl::StrCat("the shape is not ", PrintShape(declared)));
  }
  return c.Input(0);
}

constexpr Op kControlOps[] = {
    {"Identity DeepCopy LoopCond PlaceholderWithDefault PreventGradient Print RefIdentity Snapshot "
     "StopGradient",
     [](Call& c) -> Outputs { return c.Input(0); }, Op::kTolerant},
    {"IdentityN", [](Call& c) -> Outputs { return c.inputs; }, Op::kTolerant},
    {"NoOp DisableCopyOnRead PrintV2", [](Call&) { return Outputs(); }, Op::kTolerant},
    {"Assert", Assert, Op::kTolerant},
    {"CheckNumerics CheckNumericsV2",
     [](Call& c) -> Outputs {
       c.builder.Require(Abs(c[0]) < kInfinity, "a value is NaN or infinite", c[0]);
       return c.Input(0);
     }},
    {"EnsureShape", EnsureShape},

    {"PartitionedCall StatefulPartitionedCall",
     [](Call& c) -> Outputs {
       return c.evaluator.CallFunction(c.node.String("f", c.node.op), c.inputs);
     },
     Op::kTolerant},
    {"If StatelessIf",
     [](Call& c) {
       return Branches(c, {c.node.String("then_branch"), c.node.String("else_branch")},
                       [&](size_t) { return Truth(c[0]); });
     },
     Op::kTolerant},
    {"Case StatelessCase",
     [](Call& c) {
       return Branches(c, c.node.List("branches").strings,
                       [&](size_t i) { return Equal(c[0], i); });
     },
     Op::kTolerant},
    {"While StatelessWhile", While, Op::kTolerant},

    {"Switch RefSwitch", Switch, Op::kTolerant, "output_false output_true"},
    {"Merge RefMerge", Merge, Op::kTolerant, "output value_index"},
    // The evaluator runs a whole frame at once, and meets these only in one that is malformed.
    {"Enter Exit RefEnter RefExit",
     [](Call&) -> Outputs {
       Refuse("it is not part of a whole loop, or is read from within one");
     }},
    {"NextIteration RefNextIteration", [](Call& c) -> Outputs { return c.Input(0); }},
};

}  // namespace

absl::Span<const Op> ControlOps() { return kControlOps; }

}  // namespace rankex::tensorflow
