#include "search/text/text_index.h"

namespace rankex {

TextIndex::Postings TextIndex::Find(absl::string_view term) const {
  const auto found = terms_.find(term);
  if (found == terms_.end()) return {};
  const Start start = starts_[found->second];
  return {
      {rows_.data<uint32_t>() + start.posting, starts_[found->second + 1].posting - start.posting},
      ends_.data<uint32_t>() + start.posting,
      places_.data<uint32_t>() + start.place};
}

void TextIndex::ForEachTerm(absl::FunctionRef<void(absl::string_view, size_t)> visit) const {
  for (const auto& [term, number] : terms_) {
    const size_t documents = starts_[number + 1].posting - starts_[number].posting;
    if (documents > 0) visit(term, documents);
  }
}

}  // namespace rankex
