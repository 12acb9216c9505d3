#include "relevance/quality/trec_run.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/text.h"
#include "tensor/cells.h"

namespace rankex {
namespace {

// Leaves room below it for millions of floats.
constexpr double kLargestScore = 1e38;

// Never subnormal, which some parsers refuse.
template <typename Number>
Number JustBelow(Number number) {
  return std::min(std::nextafter(number, -std::numeric_limits<Number>::infinity()),
                  number - std::numeric_limits<Number>::min());
}

}  // namespace

std::string TrecWord(absl::string_view text) {
  std::string word;
  for (const unsigned char c : text) {
    c <= ' ' || c == 0x7F ? void(absl::StrAppendFormat(&word, "%%%02X", c)) : word.push_back(c);
  }
  return word.empty() ? "%00" : EscapeControls(word);
}

std::string TrecLines(absl::string_view query, const std::vector<RunHit>& hits,
                      absl::string_view profile, size_t first_rank) {
  const std::string start = TrecWord(query) + " Q0 ";
  const std::string end = absl::StrCat(" ", TrecWord(profile), "\n");
  std::string text;
  for (size_t i = 0; i < hits.size(); ++i) {
    absl::StrAppend(&text, start, TrecWord(hits[i].document), " ", first_rank + i, " ",
                    PrintNumber(hits[i].score), end);
  }
  return text;
}

void SeparateScores(std::vector<RunHit>& hits) {
  for (RunHit& hit : hits) hit.score = std::clamp(hit.score, -kLargestScore, kLargestScore);
  for (size_t i = 1; i < hits.size(); ++i) {
    const RunHit& above = hits[i - 1];
    RunHit& hit = hits[i];
    hit.score = std::min(hit.score, JustBelow(above.score));
    // Among equal floats, trec_eval puts the greater name first.
    const auto rounded = static_cast<float>(above.score);
    if (static_cast<float>(hit.score) == rounded &&
        TrecWord(hit.document) > TrecWord(above.document)) {
      hit.score = JustBelow(rounded);
    }
  }
}

}  // namespace rankex
