// How a profile is to be compiled.

#ifndef RANKEX_PROFILE_OPTIONS_H_
#define RANKEX_PROFILE_OPTIONS_H_

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "eval/program.h"
#include "expression/binder.h"
#include "search/documents/needs.h"
#include "tensor/column.h"

namespace rankex {

// A feature or function whose value comes from outside, whether or not rankex could compute it.
struct SuppliedFeature {
  std::string name;
  // By default the type that it would have had, or else double.
  std::optional<TensorType> type;
  // A pair feature comes with the query's candidates or with the documents, a document feature
  // with the documents only, and a query feature among the query's inputs.
  Stage stage = Stage::kPair;
  // From a result that Vespa gave. Such a value does not replace a function, an input or a score.
  bool logged = false;
  // If set, adds a row to the column for each of these rows of the documents. Threads that rank at
  // once call it at once. `host` is that of the Search.
  std::function<absl::Status(const void* host, absl::Span<const uint32_t> rows, Column&)> compute;
};

// Where there is no schema, a feature's name says when it is known.
inline Stage StageByName(const std::string& feature) {
  if (feature.starts_with("query(")) return Stage::kQuery;
  return feature.starts_with("attribute(") ? Stage::kDocument : Stage::kPair;
}

struct ProfileOptions {
  // Puts these before those that are supplied already, which therefore win.
  void AddFed(const std::vector<FedFeature>& features) {
    std::vector<SuppliedFeature> fed;
    fed.reserve(features.size());
    for (const auto& [name, type, logged] : features)
      fed.push_back({name, type, Stage::kPair, logged});
    supplied.insert(supplied.begin(), fed.begin(), fed.end());
  }

  // Replaces the first phase's expression.
  std::string expression;
  // Compiles that expression and no other phase or feature list. It may then be a tensor.
  bool expression_alone = false;
  // Of several with one name, the last counts.
  std::vector<SuppliedFeature> supplied;
  // Win over the profile's `rank-properties`.
  std::map<std::string, std::string> properties;
  // If there are any, these expressions are the match-features, and there are no summary-features.
  std::vector<std::string> match_features;
  // False where a search engine does the matching, and so has to supply bm25 and its kin.
  bool computes_matches = true;
  // Also records the parts that each score is made of, for explanations.
  bool outline = false;
  BindOptions bind;
  CompileOptions compile;
};

}  // namespace rankex

#endif  // RANKEX_PROFILE_OPTIONS_H_
