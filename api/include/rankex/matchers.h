// GoogleTest matchers for the results of rankex. Link GoogleMock to use them.
//
//   EXPECT_THAT(Evaluate("t * 2", {{"t", t}}), HasValue("[2, 4]"));
//   EXPECT_THAT(profile.Rank(documents, query), RanksInOrder({"fresh", "stale"}));
//   EXPECT_THAT(application.Compile("broken"), FailsWith("cannot join"));
//
// Each matches a Result as well as what it holds. A hit is named by its id, or by the key that ends
// a Vespa id.

#ifndef RANKEX_MATCHERS_H_
#define RANKEX_MATCHERS_H_

#include <gmock/gmock.h>
#include <rankex/rankex.h>

#include <ostream>
#include <string>
#include <vector>

namespace rankex::api {

inline void PrintTo(const Value& value, std::ostream* out) { *out << value.ToString(); }

inline void PrintTo(const Status& status, std::ostream* out) {
  *out << (status.ok() ? "success" : status.message);
}

inline void PrintTo(const Ranking& ranking, std::ostream* out) {
  *out << ranking.hits.size() << " hits";
  for (const Hit& hit : ranking.hits) *out << ", " << hit.id << ": " << hit.score;
}

template <typename T>
void PrintTo(const Result<T>& result, std::ostream* out) {
  *out << (result.ok() ? ::testing::PrintToString(*result) : result.status().message);
}

namespace matcher_internal {

// Matches where `fault` finds nothing to say.
template <typename T>
struct Matcher {
  using is_gtest_matcher = void;

  bool MatchAndExplain(const T& actual, std::ostream* out) const {
    const std::string found = fault(actual);
    if (out != nullptr && !found.empty()) *out << "\n" << found;
    return found.empty();
  }
  bool MatchAndExplain(const Result<T>& actual, std::ostream* out) const {
    return actual.ok() && MatchAndExplain(*actual, out);
  }
  void DescribeTo(std::ostream* out) const { *out << description; }
  void DescribeNegationTo(std::ostream* out) const { *out << "not: " << description; }

  std::string description;
  std::function<std::string(const T&)> fault;
};

struct Failure {
  using is_gtest_matcher = void;

  bool MatchAndExplain(const Status& status, std::ostream*) const {
    return !status.ok() && status.message.find(text) != std::string::npos;
  }
  template <typename T>
  bool MatchAndExplain(const Result<T>& result, std::ostream* out) const {
    return MatchAndExplain(result.status(), out);
  }
  void DescribeTo(std::ostream* out) const { *out << "fails with \"" << text << '"'; }
  void DescribeNegationTo(std::ostream* out) const {
    *out << "does not fail with \"" << text << '"';
  }

  std::string text;
};

inline const Hit* FindHit(const Ranking& ranking, const std::string& id) {
  for (const Hit& hit : ranking.hits) {
    if (hit.id == id || (hit.id.starts_with("id:") && hit.id.ends_with(":" + id))) return &hit;
  }
  return nullptr;
}

}  // namespace matcher_internal

// A value with these cells, each within `tolerance`, or that share of it beyond 1.
inline matcher_internal::Matcher<Value> HasValue(const std::string& expected,
                                                 double tolerance = 1e-6) {
  return {"is " + expected,
          [=](const Value& value) { return value.Difference(expected, tolerance); }};
}

inline matcher_internal::Matcher<Value> HasValue(double expected, double tolerance = 1e-6) {
  return HasValue(Value(expected).ToString(), tolerance);
}

inline matcher_internal::Matcher<Value> HasType(const std::string& type) {
  return {"has the type " + type, [=](const Value& value) {
            std::string wanted = type;
            std::erase(wanted, ' ');
            return value.type() == wanted ? "" : "whose type is " + value.type();
          }};
}

// Each of these hits scores more than the next. Others may come between them.
inline matcher_internal::Matcher<Ranking> RanksInOrder(const std::vector<std::string>& ids) {
  return {"ranks in the order " + ::testing::PrintToString(ids),
          [=](const Ranking& ranking) -> std::string {
            const Hit* above = nullptr;
            for (const std::string& id : ids) {
              const Hit* hit = matcher_internal::FindHit(ranking, id);
              if (hit == nullptr) return id + " is not among the hits";
              if (above != nullptr && !(above->score > hit->score)) {
                return above->id + " is not above " + hit->id;
              }
              above = hit;
            }
            return "";
          }};
}

inline matcher_internal::Matcher<Ranking> HasScore(const std::string& id, double score,
                                                   double tolerance = 1e-6) {
  const std::string expected = Value(score).ToString();
  return {"gives " + id + " the score " + expected, [=](const Ranking& ranking) {
            const Hit* hit = matcher_internal::FindHit(ranking, id);
            if (hit == nullptr) return id + " is not among the hits";
            return Value(hit->score).Difference(expected, tolerance);
          }};
}

// A Status or a Result whose message contains this text.
inline matcher_internal::Failure FailsWith(std::string text) { return {std::move(text)}; }

}  // namespace rankex::api

#endif  // RANKEX_MATCHERS_H_
