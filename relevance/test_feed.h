// The documents of some tests, read once for all that need the same of them.

#ifndef RANKEX_RELEVANCE_TEST_FEED_H_
#define RANKEX_RELEVANCE_TEST_FEED_H_

#include <optional>
#include <string>
#include <vector>

#include "profile/compiled_profile.h"
#include "relevance/test_file.h"
#include "search/documents/feed.h"

namespace rankex {

// `key` is what errors call JSON that stands in the test itself.
absl::StatusOr<std::unique_ptr<TextStream>> OpenSource(const JsonSource& source, const char* key);

class TestFeed {
 public:
  TestFeed(const TestCase& test, const Application& application, const Schema& schema)
      : source_(test.documents),
        stemming_(test.stemming),
        application_(application),
        schema_(schema) {}

  bool Serves(const TestCase& test, const Schema& schema) const;

  // As Feed::Supplied().
  absl::StatusOr<std::vector<FedFeature>> Supplied();
  // Reads the feed again only if it lacks some of what the profile and the query need.
  absl::Status Provide(const std::shared_ptr<const CompiledProfile>& profile, const Query& query);

  const Documents& documents() const { return documents_; }
  const RowFinder& rows() const { return rows_; }

 private:
  JsonSource source_;
  std::string stemming_;
  const Application& application_;
  const Schema& schema_;
  std::optional<std::vector<FedFeature>> supplied_;
  std::optional<DocumentNeeds> provided_;
  std::vector<std::shared_ptr<const CompiledProfile>> needers_;  // `provided_` refers to them.
  Documents documents_;
  RowFinder rows_{documents_};
};

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_TEST_FEED_H_
