// What a Vespa request says.

#ifndef RANKEX_SEARCH_QUERY_QUERY_H_
#define RANKEX_SEARCH_QUERY_QUERY_H_

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/json.h"
#include "base/limits.h"
#include "tensor/tensor.h"

namespace rankex {

struct Parameter {
  std::string key;    // Flat, such as "ranking.profile".
  std::string value;  // A list or an object stays JSON.
};

// Of repeated keys the last counts.
using Request = std::vector<Parameter>;

// A query body with flat or nested keys.
absl::StatusOr<Request> ReadRequest(JsonValue body);

// Those that a query acts on, besides inputs and rank properties.
std::vector<std::string> KnownKeys();

// "q" for a key that sets query(q).
std::optional<std::string> InputOfKey(absl::string_view key);

// The value of an input: a tensor, or text whose meaning depends on the declared type.
struct InputValue {
  std::optional<Tensor> tensor;
  std::string text;

  // A scalar is a number or the hash of a string. A tensor is a literal or one of the JSON forms.
  absl::StatusOr<Tensor> As(const TensorType& type, const Limits& limits = {}) const;
};

enum Phase : uint8_t { kFirstPhase, kSecondPhase, kGlobalPhase, kPhaseCount };
inline constexpr absl::string_view kPhaseNames[] = {"first-phase", "second-phase", "global-phase"};

struct PhaseSettings {
  std::optional<size_t> rerank_count;
  std::optional<double> drop_limit;
};

struct Yql;

// The key that makes a query rank every document, whatever it selects.
inline constexpr char kRankAllKey[] = "rankex.all";

struct Query {
  // The keys pos.*.
  struct Position {
    std::string attribute;
    std::string center;
    std::string radius = "50 km";
    std::string box;
  };

  // Keys that concern neither matching nor ranking are only kept among `parameters`.
  absl::Status Set(const Parameter& parameter);
  absl::Status Set(const Request& request);

  // What @key stands for; null if it is not set.
  const std::string* FindParameter(absl::string_view key) const;
  // Whether it says anything about which documents it wants, or about their order.
  bool searches() const;
  // The schemas or clusters that it is for; none stands for all.
  const std::vector<std::string>& sources() const {
    return restricted.empty() ? named_sources : restricted;
  }

  std::string id;  // Names the query in a TREC run.
  std::string profile;
  std::vector<std::string> restricted;
  std::vector<std::string> named_sources;
  std::shared_ptr<const Yql> yql;
  // The key `query`, with what it searches and how it is parsed.
  std::string text;
  std::string default_index;
  std::string grammar;
  std::map<std::string, std::string> grammar_parts;
  bool grammar_is_default = false;  // It holds for userInput() too.
  std::string language;
  bool is_unstemmed = false;
  std::string gram_match = "all";
  std::string filter;
  std::string recall;
  Position position;
  std::string sorting;
  bool has_select = false;
  bool ranks_all = false;
  size_t hits = 10;
  size_t offset = 0;
  std::array<PhaseSettings, kPhaseCount> phases;
  std::map<std::string, InputValue, std::less<>> inputs;  // "q" for query(q).
  std::map<std::string, std::string, std::less<>> properties;
  std::map<std::string, std::string, std::less<>> parameters;  // All but inputs and properties.
  std::set<std::string> other_keys;  // Those among them that are not KnownKeys().
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_QUERY_QUERY_H_
