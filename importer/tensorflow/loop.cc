#include "importer/tensorflow/loop.h"

#include "base/scalars.h"

namespace rankex::tensorflow {
namespace {

using array::Builder;
using array::Refuse;

bool IsCounter(const Value& value) {
  return value.array && value.array.rank() == 0 && value.array.is_known();
}

bool IsFalse(const Value& condition) { return condition.array && condition.array.range.high == 0; }

// Whether the loop is certainly over once its counters have gone on for `steps`. This refuses an
// endless loop without first unrolling it to the limit.
bool EndsWithin(const Loop& loop, const Values& before, Values state, int64_t steps,
                Builder& builder) {
  for (size_t i = 0; i < state.size(); ++i) {
    if (!IsCounter(before[i]) || !IsCounter(state[i])) continue;
    const double now = state[i].array.value();
    state[i] = ScalarLike(state[i].array, now + (now - before[i].array.value()) * steps);
  }
  const Builder::Assume never(builder, builder.Scalar(0, DataType::kBool));
  // Decoders decide in the body that they have finished, and others run out of what they read.
  return IsFalse(loop.condition(state)) || IsFalse(loop.condition(loop.body(state))) ||
         never.is_contradicted();
}

}  // namespace

Values Unroll(const Loop& loop, Values state, Builder& builder, const ImportOptions& options) {
  const int64_t limit = options.most_steps();
  Values result = state;
  Values before;
  Array active = builder.Scalar(1, DataType::kBool);
  bool bounded = options.max_iterations > 0;
  for (int64_t step = 0;; ++step) {
    Value condition;
    {
      const Builder::Assume reached(builder, active);
      condition = loop.condition(state);
    }
    if (condition.problems) {
      // One more step brings the body's problems to light as well.
      const Values next = loop.body(state);
      for (size_t i = 0; i < result.size(); ++i) {
        result[i] = Value(Union(condition.problems, i < next.size() ? next[i].problems : nullptr));
      }
      return result;
    }
    if (!condition.array) Refuse("the loop's condition is not a tensor");
    builder.set_name(loop.name);
    active = active & Cast(Reshape(condition.array, {}), DataType::kBool);
    if (active.range.high == 0) return result;

    if (!active.is_known() && options.max_iterations > 0 && step >= options.max_iterations) {
      builder.Require(Not(active), absl::StrCat("the loop needs more than the ", step,
                                                " steps that --max-iterations allows"));
      return result;
    }
    if (!active.is_known() && !bounded && step > 0) {
      bounded = EndsWithin(loop, before, state, limit, builder);
      if (!bounded) {
        Refuse(
            "the loop's end depends on the data and the graph gives no bound on its steps; set "
            "one with --max-iterations N");
      }
    }
    if (step >= limit) {
      Refuse("the loop has more than ", limit, " steps; --max-iterations N raises that limit");
    }

    before = state;
    bool impossible = false;
    {
      const Builder::Assume taken(builder, active);
      state = loop.body(before);
      impossible = taken.is_contradicted() && !active.is_known();
    }
    if (state.size() != before.size())
      Refuse("the loop's body changes the number of its variables");
    builder.set_name(loop.name);
    if (impossible) {
      builder.Require(Not(active), absl::StrCat("step ", step + 1,
                                                " of the loop reads past the end of a tensor"));
      return result;
    }
    for (size_t i = 0; i < state.size(); ++i) {
      // With the same dimensions in every step, each weight is needed in only one layout.
      if (state[i].array) state[i].array = Canonical(state[i].array);
      const absl::StatusOr<Value> chosen =
          array::Attempt([&] { return Choose(active, state[i], result[i]); });
      result[i] = chosen.ok() ? *chosen
                              : Value(MakeProblem(absl::StrCat("node ", Quote(loop.name), ": ",
                                                               chosen.status().message())));
    }
  }
}

}  // namespace rankex::tensorflow
