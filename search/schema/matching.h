// What a schema says about how a field's values are searched.

#ifndef RANKEX_SEARCH_SCHEMA_MATCHING_H_
#define RANKEX_SEARCH_SCHEMA_MATCHING_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"

namespace rankex {

struct Statement;

struct Matching {
  // Under kWord and kExact a whole value is one term. They differ in how a user types it.
  enum class Mode : uint8_t { kText, kWord, kExact, kGram };
  // kMultiple keeps the word beside its stem.
  enum class Stemming : uint8_t { kNone, kOne, kMultiple };

  Mode mode = Mode::kText;
  std::optional<Stemming> stemming;  // By default the schema's, or else kOne.
  bool is_cased = false;
  bool removes_accents = true;
  std::string terminator = "@@";  // Of kExact.
  uint32_t gram_size = 2;
  // An index leaves out what lies beyond these, in each string.
  uint32_t max_length = 1'000'000;
  uint32_t max_occurrences = 10'000;
  uint32_t max_token_length = 1'000;

  bool is_whole() const { return mode == Mode::kWord || mode == Mode::kExact; }
  bool stems() const { return mode == Mode::kText && stemming != Stemming::kNone; }
};

// Takes in a `match`, `stemming` or `normalizing` statement, and passes over any other.
absl::Status ReadMatching(const Statement& statement, Matching& matching);

// How much a field's matches count. A rank profile may say otherwise than the field.
struct FieldRanking {
  uint32_t weight = 100;
  std::string type;        // The rank-type; empty for the default.
  bool is_filter = false;  // Its matches have no positions.
  // The positions between two elements. Without, they are infinitely far apart.
  std::optional<uint32_t> element_gap;
};

// Takes in a `weight`, `rank-type` or `rank` statement, and passes over any other.
absl::Status ReadFieldRanking(const Statement& statement, FieldRanking& ranking);

}  // namespace rankex

#endif  // RANKEX_SEARCH_SCHEMA_MATCHING_H_
