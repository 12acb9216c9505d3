// Vector maths that follows libm over the whole domain. Highway's functions are accurate only where
// their results are finite, so each is guarded here.

#if defined(RANKEX_EVAL_KERNELS_MATH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RANKEX_EVAL_KERNELS_MATH_INL_H_
#undef RANKEX_EVAL_KERNELS_MATH_INL_H_
#else
#define RANKEX_EVAL_KERNELS_MATH_INL_H_
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <limits>

HWY_BEFORE_NAMESPACE();
namespace rankex::HWY_NAMESPACE::math {

namespace hn = hwy::HWY_NAMESPACE;

template <class V>
HWY_INLINE V KeepNaN(V x, V result) {
  return hn::IfThenElse(hn::IsNaN(x), x, result);
}

template <class D, class V>
HWY_INLINE V Exp(D d, V x) {
  // Just beyond where the result overflows or vanishes, and within what Highway handles.
  const V highest = hn::Set(d, sizeof(hn::TFromD<D>) == 4 ? 89 : 710);
  const V lowest = hn::Set(d, sizeof(hn::TFromD<D>) == 4 ? -105 : -750);
  return KeepNaN(x, hn::Exp(d, hn::Max(hn::Min(x, highest), lowest)));
}

template <class D, class V>
HWY_INLINE V Log(D d, V x) {
  using Limits = std::numeric_limits<hn::TFromD<D>>;
  const V infinity = hn::Set(d, Limits::infinity());
  const V at_zero =
      hn::IfThenElse(hn::Eq(x, hn::Zero(d)), hn::Neg(infinity), hn::Set(d, Limits::quiet_NaN()));
  const V positive = hn::IfThenElse(hn::Eq(x, infinity), x, hn::Log(d, x));
  return hn::IfThenElse(hn::Gt(x, hn::Zero(d)), positive, at_zero);
}

// From exp(-|x|), which cannot overflow.
template <class D, class V>
HWY_INLINE V Sigmoid(D d, V x) {
  const V one = hn::Set(d, 1);
  const V small = math::Exp(d, hn::Or(x, hn::SignBit(d)));
  return hn::Div(hn::IfThenElse(hn::Lt(x, hn::Zero(d)), small, one), hn::Add(one, small));
}

template <class D, class V>
HWY_INLINE V Tanh(D d, V x) {
  const V saturated = hn::Set(d, 20);
  return KeepNaN(x, hn::Tanh(d, hn::Max(hn::Min(x, saturated), hn::Neg(saturated))));
}

// In float, exp(x) - 1 would lose what the same formula keeps in double.
template <class D, class V>
HWY_INLINE V Elu(D d, V x) {
  const V negative = hn::Max(hn::Min(x, hn::Zero(d)), hn::Set(d, -40));
  const V curve = sizeof(hn::TFromD<D>) == 4 ? hn::Expm1(d, negative)
                                             : hn::Sub(hn::Exp(d, negative), hn::Set(d, 1));
  return hn::IfThenElse(hn::Lt(x, hn::Zero(d)), curve, x);
}

// For float: x * P(x^2) / Q(x^2), fitted to a relative error of 2.5e-8 up to 4, where erf rounds
// to 1.
template <class D, class V>
HWY_INLINE V Erf(D d, V x) {
  constexpr float kP[] = {1.9867814e-06F, 2.84567184e-4F, 3.88338207e-3F,
                          5.310186e-2F,   0.193545893F,   1.12837911F};
  constexpr float kQ[] = {3.74202318e-05F, 1.1855812e-3F, 1.5207326e-2F,
                          0.115350351F,    0.504858136F,  1};
  const V size = hn::AndNot(hn::SignBit(d), x);
  const V square = hn::Mul(x, x);
  V p = hn::Set(d, kP[0]);
  V q = hn::Set(d, kQ[0]);
  constexpr size_t kTerms = std::size(kP);
#pragma GCC unroll 8
  for (size_t i = 1; i < kTerms; ++i) {
    p = hn::MulAdd(p, square, hn::Set(d, kP[i]));
    q = hn::MulAdd(q, square, hn::Set(d, kQ[i]));
  }
  const V one = hn::Set(d, 1);
  const V fitted = hn::Min(hn::Div(hn::Mul(size, p), q), one);
  return KeepNaN(x, hn::CopySignToAbs(hn::IfThenElse(hn::Lt(size, hn::Set(d, 4)), fitted, one), x));
}

}  // namespace rankex::HWY_NAMESPACE::math
HWY_AFTER_NAMESPACE();

#endif
