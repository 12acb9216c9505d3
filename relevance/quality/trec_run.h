// Hits in the form that trec_eval reads: QUERY Q0 DOCUMENT RANK SCORE PROFILE.

#ifndef RANKEX_RELEVANCE_QUALITY_TREC_RUN_H_
#define RANKEX_RELEVANCE_QUALITY_TREC_RUN_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace rankex {

struct RunHit {
  std::string document;
  double score = 0;
};

// A column can hold no blanks, so they are written as in a URL.
std::string TrecWord(absl::string_view text);

std::string TrecLines(absl::string_view query, const std::vector<RunHit>& hits,
                      absl::string_view profile, size_t first_rank = 1);

// Evaluators ignore the ranks and sort by score. Some read it as a float, and they break ties in
// different directions. This lowers scores by the least amount with which all of them find the
// order that the hits have.
void SeparateScores(std::vector<RunHit>& hits);

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_QUALITY_TREC_RUN_H_
