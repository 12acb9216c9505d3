// What a Vespa request says about ranking.

#ifndef RANKEX_SEARCH_QUERY_QUERY_H_
#define RANKEX_SEARCH_QUERY_QUERY_H_

#include <array>
#include <cstdint>
#include <map>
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

struct Query {
  // nearestNeighbor(field, input) in the YQL.
  struct NeighborSearch {
    std::string field;
    std::string input;
    std::string label;
  };
  // geoLocation(field, latitude, longitude, radius) in the YQL.
  struct Location {
    std::string field;
    double latitude = 0;
    double longitude = 0;
  };
  // A string or a @parameter under `contains` or `userInput` in the YQL, unless it is not ranked.
  struct TextSearch {
    std::string index;  // A field or a fieldset; empty for the default one.
    std::string words;
    std::string parameter;  // If not empty, the key whose value holds the words.
    std::string grammar;
    // The operator, such as `phrase`, if the words are not terms of their own.
    std::string compound;
    bool is_user_input = false;
  };

  // Keys that do not concern ranking are only kept among `parameters`.
  absl::Status Set(const Parameter& parameter);
  absl::Status Set(const Request& request);

  std::string id;  // Names the query in a TREC run.
  std::string profile;
  std::string restricted_schema;
  std::string yql_source;
  // The key `query`, with what it searches and how it is parsed.
  std::string text;
  std::string default_index;
  std::string grammar;
  size_t hits = 10;
  size_t offset = 0;
  std::array<PhaseSettings, kPhaseCount> phases;
  std::map<std::string, InputValue, std::less<>> inputs;  // "q" for query(q).
  std::map<std::string, std::string, std::less<>> properties;
  std::vector<NeighborSearch> neighbor_searches;
  std::vector<Location> locations;
  std::vector<TextSearch> text_searches;
  bool has_user_query = false;                                 // Whether the YQL calls userQuery().
  std::map<std::string, std::string, std::less<>> parameters;  // All but inputs and properties.
  std::set<std::string> other_keys;  // Those among them that are not KnownKeys().

  const std::string& schema() const {
    return restricted_schema.empty() ? yql_source : restricted_schema;
  }
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_QUERY_QUERY_H_
