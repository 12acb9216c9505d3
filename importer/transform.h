#ifndef RANKEX_IMPORTER_TRANSFORM_H_
#define RANKEX_IMPORTER_TRANSFORM_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "importer/model.h"
#include "importer/text_steps.h"

namespace rankex {

// The names of the inputs that it reads, its own first.
std::vector<std::string> InputsOf(const Transform& transform);

// Appends the cells for one element of those: one, or `transform.pieces`. A whole number is given
// in decimal. Also appends the texts that the cells were made of, if there is a place for them.
absl::Status AppendTransformed(const Transform& transform, ElementText element,
                               std::vector<double>& cells,
                               std::vector<std::string>* texts = nullptr);

// The cell for a text that has been through the steps.
absl::StatusOr<double> ApplyTransform(const Transform& transform, absl::string_view text);

// A small number that compares with those of the `constants`, which ascend, as `id` does with them.
// That of 0 is 0, which is also what a peek beyond a tensor's end gives.
double PlaceAmong(absl::Span<const int64_t> constants, int64_t id);

// Such as 'the number in each element of "price"'.
std::string Describe(const Transform& transform);

}  // namespace rankex

#endif  // RANKEX_IMPORTER_TRANSFORM_H_
