// The parts of a profile as its schema spells them, to show to someone who tunes it.

#ifndef RANKEX_PROFILE_PROFILE_TEXT_H_
#define RANKEX_PROFILE_PROFILE_TEXT_H_

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "profile/bound_profile.h"

namespace rankex {

// The text of an `expression` statement, or of the file that it names.
absl::StatusOr<SourceRange> ExpressionSource(const Statement& expression,
                                             const ApplicationFiles& files);

struct WrittenProfile {
  // Names and expressions.
  std::vector<std::pair<std::string, std::string>> phases;
  std::vector<std::pair<std::string, std::string>> functions;
  // Of inputs, by "q" for query(q): the default query profile's, or else the rank profile's.
  std::map<std::string, std::string> defaults;
};

absl::StatusOr<WrittenProfile> ReadProfileText(const BoundProfile& bound);

}  // namespace rankex

#endif  // RANKEX_PROFILE_PROFILE_TEXT_H_
