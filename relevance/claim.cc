#include "relevance/claim.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"
#include "search/documents/needs.h"

namespace rankex {
namespace {

bool ReadNumber(absl::string_view text, double& number) {
  number = ParseNumber(text).value_or(NAN);
  return !std::isnan(number);
}

bool ReadBounds(absl::string_view text, Claim& claim) {
  claim.kind = Claim::Kind::kWithin;
  if (absl::ConsumePrefix(&text, "at least ")) return ReadNumber(text, claim.low);
  if (absl::ConsumePrefix(&text, "at most ")) return ReadNumber(text, claim.high);
  if (!absl::ConsumePrefix(&text, "between ")) return false;
  const std::pair<absl::string_view, absl::string_view> ends =
      absl::StrSplit(text, absl::MaxSplits(" and ", 1));
  return ReadNumber(ends.first, claim.low) && ReadNumber(ends.second, claim.high);
}

bool ReadState(absl::string_view text, Claim& claim) {
  absl::ConsumePrefix(&text, "always ");
  claim.kind = text == "finite" ? Claim::Kind::kFinite : Claim::Kind::kNeverNan;
  return text == "finite" || text == "never NaN" || ReadBounds(text, claim);
}

bool ReadTrend(absl::string_view text, Claim& claim) {
  claim.kind = Claim::Kind::kMonotonic;
  claim.is_strict = !absl::ConsumePrefix(&text, "never ");
  const bool rises = absl::ConsumePrefix(&text, "rises as ");
  if (!rises && !absl::ConsumePrefix(&text, "falls as ")) return false;
  claim.score_direction = rises == claim.is_strict ? 1 : -1;
  claim.feature_direction = absl::ConsumeSuffix(&text, " rises") ? 1 : -1;
  if (claim.feature_direction < 0 && !absl::ConsumeSuffix(&text, " falls")) return false;
  claim.feature = NormalFeatureName(text).value_or("");
  return !claim.feature.empty();
}

}  // namespace

absl::StatusOr<Claim> Claim::Parse(const std::string& sentence) {
  Claim claim = {sentence};
  absl::string_view text = absl::StripAsciiWhitespace(sentence);
  for (const char* subject : {"the score ", "the value ", "it "})
    absl::ConsumePrefix(&text, subject);
  absl::ConsumeSuffix(&text, ", whatever is unset");
  if (absl::ConsumePrefix(&text, "is ") ? ReadState(text, claim) : ReadTrend(text, claim))
    return claim;
  return Invalid("expected `is never NaN`, `is finite`, `is between A and B`, `is at least A`, ",
                 "`is at most B`, or `[never] rises|falls as FEATURE rises|falls`");
}

}  // namespace rankex
