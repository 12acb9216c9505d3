// The features of each query's best hits, to train a model on.

#ifndef RANKEX_RELEVANCE_QUALITY_FEATURE_LOG_H_
#define RANKEX_RELEVANCE_QUALITY_FEATURE_LOG_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "relevance/quality/collection.h"
#include "relevance/quality/sheet.h"

namespace rankex {

struct LogOptions {
  size_t hits = 100;
  bool judged_only = false;  // Otherwise a hit without a judgment has the grade 0.
  int threads = 1;
  OnProgress on_progress;
};

class FeatureLogger {
 public:
  // `features` are features, functions or expressions; by default those that the profile lists.
  static absl::StatusOr<FeatureLogger> Make(const CompiledProfile& profile,
                                            const std::vector<std::string>& features);

  // It ranks as the given one does. The documents must be read for it.
  const std::shared_ptr<const CompiledProfile>& profile() const { return profile_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

  // The columns query_id, doc_id, group (the query's number from 1) and grade, and then the
  // features, under names that xgboost() and lightgbm() read back.
  absl::StatusOr<Sheet> Log(const Collection& collection, const LogOptions& options) const;

 private:
  std::shared_ptr<const CompiledProfile> profile_;
  std::vector<std::string> names_;
  std::vector<std::string> warnings_;
};

// `GRADE qid:GROUP 1:VALUE ... # DOCUMENT QUERY`, under a comment with the features' names.
absl::StatusOr<std::string> ToLetor(const Sheet& log);

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_QUALITY_FEATURE_LOG_H_
