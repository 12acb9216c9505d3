// A rank profile as a typed graph, with where each of the graph's inputs gets its value.

#ifndef RANKEX_PROFILE_BOUND_PROFILE_H_
#define RANKEX_PROFILE_BOUND_PROFILE_H_

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "expression/binder.h"
#include "expression/graph.h"
#include "profile/options.h"
#include "search/documents/documents.h"
#include "search/documents/needs.h"
#include "search/match/matcher.h"
#include "search/schema/application.h"

namespace rankex {

// What a feature may look at while a query runs.
struct QueryContext {
  const Documents& documents;
  const Query& query;
  const QueryTree& tree;
  Matcher& matcher;
  const void* host;
  double now;     // Seconds since 1970 when the query began.
  uint64_t seed;  // Different for each query.
};

// What a feature's value is the sum of, for an explanation.
using FeatureParts = std::vector<std::pair<std::string, double>>;
using PartsFinder = std::function<absl::StatusOr<FeatureParts>(const QueryContext&, uint32_t row)>;

// A feature that makes some numbers of a document's match record. The ranker unpacks each record
// once for all such features.
struct MatchFeature {
  // Fills outputs that are 0.
  using Reader = std::function<void(uint32_t row, MatchRecord, absl::Span<double> outputs)>;

  std::vector<const Field*> fields;  // Those that it reads, whatever the query.
  // Does what needs only the query. The feature outlives the reader.
  std::function<absl::StatusOr<Reader>(const QueryContext&)> start;
  PartsFinder parts;
  size_t outputs = 1;
};

struct InputSource {
  enum class Kind : uint8_t {
    kQuery,     // `read`.
    kColumn,    // The documents' column of this name, which a feed gives by `column`.
    kComputed,  // `compute` or `match`, from the documents' `indexes` if any.
    kSupplied,  // The candidates' or the documents' column of this name.
    // Known to the ranker.
    kFirstPhase,
    kFirstPhaseRank,
    kFirstPhaseMax,
    kSecondPhase,
    kRelevanceScore,
    kNormalizer,  // Number `normalizer` of the profile's.
  };

  Kind kind = Kind::kSupplied;
  std::function<absl::StatusOr<Tensor>(const QueryContext&)> read;
  ColumnNeed column;
  // Adds a row to the column for each of `rows`.
  std::function<absl::Status(const QueryContext&, absl::Span<const uint32_t> rows, Column&)>
      compute;
  std::shared_ptr<const MatchFeature> match;
  size_t match_output = 0;
  std::vector<std::string> indexes;
  bool reads_matches = false;  // It also needs the fields that the query searches.
  PartsFinder parts;
  size_t normalizer = 0;
  bool defaults_to_one = false;  // A scalar column that the host need not lend.

  // What it reads of a query: "q" for query(q), and rank properties.
  std::string query_input;
  std::vector<std::string> properties;
  // Says what a search lacks for this feature, or gives it in vain; empty if all is well.
  std::function<std::string(const Query&, const QueryTree&, const Documents&)> doubt;

  SourceRange first_use;
  std::string note;  // For errors: where its type is declared, or what it may be a misspelling of.
};

struct Normalizer {
  NodeId operand = kNoNode;
  std::optional<double> rank_offset;  // The k of reciprocal_rank. Without, normalize_linear.

  friend bool operator==(const Normalizer&, const Normalizer&) = default;
};

// A condition under which a model's `value` means something.
struct ModelCheck {
  NodeId value = kNoNode;
  NodeId condition = kNoNode;
  std::string message;
};

struct NamedNode {
  std::string name;
  NodeId node = kNoNode;
};

// One line of an explanation. It belongs to the nearest line before it with a smaller depth.
struct OutlineLine {
  NamedNode value;
  int depth = 0;
  char sign = ' ';  // '+' or '-' if this and its siblings add up to the line that they belong to.
};

struct ModelUse {
  NamedNode output;
  std::vector<NamedNode> inputs;
  bool is_forest = false;

  std::string path;  // Within the application.
  SourceRange range;
  // Why Vespa would refuse this use or score it differently, and the flags of the import that
  // gives the same values there.
  std::vector<std::string> vespa_differences;
  std::vector<std::string> import_flags;
  // Of a forest, in a profile with an outline: as TreeFunction::contributions.
  std::function<absl::StatusOr<std::vector<double>>(absl::Span<const double>)> contributions;
};

// A rank property that features read when they are bound, whether or not the profile sets it.
struct PropertyUse {
  std::set<std::string> features;
  std::optional<double> number;  // The value that they took, if they took it for a number.
};

struct BoundProfile {
  // The field whose single value an input is, as in attribute(price); null for any other input.
  const Field* AttributeOf(absl::string_view input) const;
  const Field* AttributeOf(NodeId node) const;
  // Fails if `node` is an attribute of strings where a model's input takes numbers, or the reverse.
  absl::Status CheckFeeds(NodeId node, const std::string& input, bool takes_text) const;
  // The query's tree for the profile's schema. `stemming` is that of the documents.
  absl::StatusOr<QueryTree> TreeOf(const Query& query, const std::string& stemming) const;

  std::shared_ptr<const Application> application;
  ProfileName name;
  Graph graph;
  std::map<std::string, InputSource, std::less<>> sources;  // By the input's name.

  std::array<NodeId, kPhaseCount> scores = {kNoNode, kNoNode, kNoNode};
  std::array<PhaseSettings, kPhaseCount> phases;
  std::vector<Normalizer> normalizers;
  std::vector<NamedNode> match_features;
  std::vector<NamedNode> summary_features;
  std::vector<ModelCheck> checks;
  FieldRankings rankings;

  std::set<std::string, std::less<>> computed;  // The features and functions that are not supplied.
  std::vector<std::string> warnings;
  std::map<std::string, PropertyUse> properties;

  // For explanations and coverage.
  std::array<std::vector<OutlineLine>, kPhaseCount> outlines;
  std::vector<ModelUse> models;
  std::map<std::string, SourceRange> functions;
  std::vector<Expr> texts;  // Of the functions and the phases.
  std::vector<BoundCall> calls;
  std::vector<BoundBranch> branches;
};

absl::StatusOr<BoundProfile> BindProfile(std::shared_ptr<const Application> application,
                                         const ProfileName& name, const ProfileOptions& options);

}  // namespace rankex

#endif  // RANKEX_PROFILE_BOUND_PROFILE_H_
