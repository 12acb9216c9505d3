// The numbers that CatBoost puts in place of categories, as formulas.
//
// It knows a combination of categories and answers by a hash of 64 bits, which no cell holds. But
// that hash is a weighted sum modulo 2^64, so its four digits in base 2^16 can be worked out
// exactly:
//
//   row = rows{k0:(digit_0), k1:(digit_1), k2:(digit_2), k3:(digit_3)}     0 if it was never seen
//   statistic = values{x:(row)}

#ifndef RANKEX_IMPORTER_CATBOOST_STATISTICS_H_
#define RANKEX_IMPORTER_CATBOOST_STATISTICS_H_

#include <vector>

#include "importer/catboost/booster.h"
#include "importer/trees/ensemble.h"

namespace rankex::catboost {

// The row of `counters`, from 1 on, for the hashed features in `columns` and the `answers`: each of
// those is a split whose answer no counts as 1 if it is numeric, and otherwise its answer yes.
absl::StatusOr<trees::Formula> RowFormula(const Counters& counters,
                                          const std::vector<size_t>& columns,
                                          const std::vector<trees::TreeNode>& answers);

// The statistic, from the formula with the number `row`.
absl::StatusOr<trees::Formula> StatisticFormula(const Statistic& statistic,
                                                const Counters& counters, size_t row);

}  // namespace rankex::catboost

#endif  // RANKEX_IMPORTER_CATBOOST_STATISTICS_H_
