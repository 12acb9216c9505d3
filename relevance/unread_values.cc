#include "relevance/unread_values.h"

namespace rankex {

void UnreadValues::AddRun(size_t number, const TestCase& test,
                          const std::map<Value, std::string>& unread) {
  ++runs_[test.query_place];
  for (const int place : test.feature_places) ++runs_[place];
  for (const auto& [value, complaint] : unread) {
    ++unread_.try_emplace(value, Tally{number, complaint}).first->second.runs;
  }
}

std::vector<std::pair<size_t, std::string>> UnreadValues::Complaints() const {
  std::vector<std::pair<size_t, std::string>> complaints;
  for (const auto& [value, tally] : unread_) {
    if (tally.runs == runs_.at(value.place)) complaints.emplace_back(tally.test, tally.complaint);
  }
  return complaints;
}

}  // namespace rankex
