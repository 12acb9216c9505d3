// The numbers that CatBoost puts in place of categories, as formulas.
//
// It knows a combination of categories and answers by a hash of 64 bits, which no cell holds. But
// that hash is a weighted sum modulo 2^64, so its low 52 bits can be worked out exactly, in two
// halves. They are the key to a perfect hash table, which needs only dense constants:
//
//   slot = (low * factors{x:(bucket of high)} + high) % slots
//   row = (keys{x:(slot)} == key) * (slot + 1)                    0 if training never saw it
//   statistic = values{x:(row)}
//
// A combination that training never saw is taken for another with a chance of one in 2^52.

#ifndef RANKEX_IMPORTER_CATBOOST_STATISTICS_H_
#define RANKEX_IMPORTER_CATBOOST_STATISTICS_H_

#include <vector>

#include "importer/catboost/booster.h"
#include "importer/trees/ensemble.h"

namespace rankex::catboost {

// Where each combination of some counters lies.
struct Placement {
  std::vector<double> factors;  // By bucket.
  std::vector<double> keys;     // By slot; -1 where there is none.
  std::vector<size_t> slots;    // For each of the counters' hashes.
};

absl::StatusOr<Placement> PlaceCombinations(const Counters& counters);

// The row for the hashed features in `columns` and the `answers`. Each of those is a split, whose
// no counts as 1 if it is numeric, and otherwise its yes.
absl::StatusOr<trees::Formula> RowFormula(const Placement& placement,
                                          const std::vector<size_t>& columns,
                                          const std::vector<trees::TreeNode>& answers);

// The statistic, from the formula with the number `row`.
absl::StatusOr<trees::Formula> StatisticFormula(const Statistic& statistic,
                                                const Counters& counters,
                                                const Placement& placement, size_t row);

}  // namespace rankex::catboost

#endif  // RANKEX_IMPORTER_CATBOOST_STATISTICS_H_
