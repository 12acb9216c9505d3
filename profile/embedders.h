// Connects the components of services.xml to the models that they name.

#ifndef RANKEX_PROFILE_EMBEDDERS_H_
#define RANKEX_PROFILE_EMBEDDERS_H_

#include <optional>
#include <string>
#include <vector>

#include "search/query/query.h"
#include "search/schema/application.h"
#include "search/schema/embedders.h"

namespace rankex {

// They last as long as the application, and each is loaded when it is first used.
const Embedders& EmbeddersOf(const Application& application);

// Loads each one, which opens all its files, and says how that went.
std::vector<absl::Status> TryEmbedders(const Application& application);

// A warning about a setting of that embedder which has no effect, here as in Vespa.
std::optional<std::string> DoubtEmbedder(const Application& application, const std::string& id);

// Whether the value of an input is `embed(...)`, and the tensor that such a one stands for.
bool IsEmbedCall(absl::string_view value);
absl::StatusOr<Tensor> EvaluateEmbedCall(absl::string_view value, const TensorType& type,
                                         const Query& query, const Embedders& embedders);

}  // namespace rankex

#endif  // RANKEX_PROFILE_EMBEDDERS_H_
