// How good a ranking is.

#ifndef RANKEX_RELEVANCE_JUDGMENTS_H_
#define RANKEX_RELEVANCE_JUDGMENTS_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "expression/source.h"

namespace rankex {

// Relevance judgments in TREC's form, a line for each: query, an unused column, document, grade.
// A table whose header names those columns is read too, such as BEIR's.
class Judgments {
 public:
  static absl::StatusOr<Judgments> Read(const std::string& path);

  struct Quality {
    double ndcg = 0;             // With the grade as the gain, as in trec_eval.
    double reciprocal_rank = 0;  // Of the first hit with a grade above 0.
  };

  bool Covers(const std::string& query) const { return grades_.contains(query); }
  // Of the first `depth` of these hits. A judgment may name a document by its id or by its key.
  Quality Judge(const std::string& query, const std::vector<std::string>& ids, size_t depth) const;

 private:
  static absl::StatusOr<Judgments> Parse(const SourceRange& file);

  std::map<std::string, std::map<std::string, double, std::less<>>> grades_;
};

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_JUDGMENTS_H_
