// What text features need to know about a whole collection, so that a few of its documents can be
// scored as they would be among all. docs/text.md describes the file.

#ifndef RANKEX_SEARCH_TEXT_STATISTICS_H_
#define RANKEX_SEARCH_TEXT_STATISTICS_H_

#include <cstdint>
#include <map>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "search/text/text_index.h"

namespace rankex {

struct Statistics {
  struct Field {
    FieldTotals totals;
    absl::flat_hash_map<std::string, uint64_t> terms;  // How many documents hold each.
  };

  static absl::StatusOr<Statistics> FromJson(absl::string_view text);
  std::string ToJson() const;

  void Add(const std::string& field, const TextIndex& index);

  std::string schema;
  std::string stemming;  // As for MakeStemmer().
  uint64_t documents = 0;
  std::map<std::string, Field, std::less<>> fields;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_TEXT_STATISTICS_H_
