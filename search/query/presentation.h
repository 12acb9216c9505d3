// What a request says about its answer, as opposed to its hits and their order.

#ifndef RANKEX_SEARCH_QUERY_PRESENTATION_H_
#define RANKEX_SEARCH_QUERY_PRESENTATION_H_

#include <optional>
#include <string>
#include <vector>

#include "search/query/query.h"
#include "tensor/forms/json.h"

namespace rankex {

// One of the values of Vespa's `format.tensors`.
struct TensorFormat {
  // "" is "short".
  static absl::StatusOr<TensorFormat> Parse(absl::string_view name);

  // What is not finite is null, as in Vespa's results.
  std::string Print(const Tensor& value) const;
  // The same from the short form.
  absl::StatusOr<std::string> Respell(const std::string& json, const Limits& limits) const;

  JsonForm form = JsonForm::kShort;
  bool is_bare = false;  // Without the object around it that has its type.
};

struct Presentation {
  static absl::StatusOr<Presentation> Of(const Query& query);

  std::string summary;
  std::vector<std::string> selected;  // By the YQL; none stands for all.
  std::string tensor_format;
  std::optional<double> timeout;  // In seconds.
  bool has_timing = false;
  std::vector<std::string> unmet;  // The keys that ask for what no answer has, such as a trace.
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_QUERY_PRESENTATION_H_
