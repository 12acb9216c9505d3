#ifndef RANKEX_IMPORTER_TRANSFORM_H_
#define RANKEX_IMPORTER_TRANSFORM_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "importer/model.h"

namespace rankex {

// The transform's result for one element of its input; a whole number is given in decimal.
absl::StatusOr<double> ApplyTransform(const Transform& transform, absl::string_view text);

// A small number that compares with those of the `constants`, which ascend, as `id` does with them.
// That of 0 is 0, which is also what a peek beyond a tensor's end gives.
double PlaceAmong(absl::Span<const int64_t> constants, int64_t id);

// Such as 'the number in each element of "price"'.
std::string Describe(const Transform& transform);

}  // namespace rankex

#endif  // RANKEX_IMPORTER_TRANSFORM_H_
