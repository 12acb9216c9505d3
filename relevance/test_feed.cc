#include "relevance/test_feed.h"

#include "base/status.h"
#include "profile/search_needs.h"

namespace rankex {

absl::StatusOr<std::unique_ptr<TextStream>> OpenSource(const JsonSource& source, const char* key) {
  if (!source.path.empty()) return TextStream::Open(source.path);
  return std::make_unique<TextStream>(key, source.json ? *source.json : "");
}

bool TestFeed::Serves(const TestCase& test, const Schema& schema) const {
  return &schema == &schema_ && test.stemming == stemming_ && test.documents.path == source_.path &&
         test.documents.json == source_.json;
}

absl::StatusOr<std::vector<FedFeature>> TestFeed::Supplied() {
  if (supplied_) return *supplied_;
  RANKEX_ASSIGN_OR_RETURN(auto stream, OpenSource(source_, "documents"));
  return supplied_.emplace(
      Feed(std::make_unique<JsonStream>(std::move(stream)), application_, schema_).Supplied());
}

absl::Status TestFeed::Provide(const std::shared_ptr<const CompiledProfile>& profile,
                               const Query& query) {
  RANKEX_ASSIGN_OR_RETURN(DocumentNeeds needs,
                          SearchNeeds(*profile, query, profile->options().expression_alone));
  RANKEX_RETURN_IF_ERROR(needs.Add(profile->document_needs()));
  DocumentNeeds all = provided_.value_or(DocumentNeeds());
  if (!all.Add(needs).ok()) {
    all = needs;
  } else if (provided_ && all.size() == provided_->size()) {
    return absl::OkStatus();
  }
  RANKEX_ASSIGN_OR_RETURN(auto stream, OpenSource(source_, "documents"));
  Feed feed(std::make_unique<JsonStream>(std::move(stream)), application_, schema_);
  RANKEX_ASSIGN_OR_RETURN(documents_, feed.Read(all, {stemming_}));
  rows_ = RowFinder(documents_);
  provided_ = std::move(all);
  needers_.push_back(profile);
  return absl::OkStatus();
}

}  // namespace rankex
