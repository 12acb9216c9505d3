// A test of a profile's quality on judged queries.

#ifndef RANKEX_RELEVANCE_GATE_H_
#define RANKEX_RELEVANCE_GATE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "relevance/quality/measurement.h"
#include "relevance/test_file.h"

namespace rankex {

// The profiles that the gate compares with, without repeats.
std::vector<std::string> BaselinesOf(const Gate& gate);

// What is wrong, with the figures behind it; empty if nothing is. `contenders` are the tested
// profile and then BaselinesOf() the gate.
absl::StatusOr<std::string> JudgeGate(const TestCase& test, const Collection& collection,
                                      const std::vector<Contender>& contenders);

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_GATE_H_
