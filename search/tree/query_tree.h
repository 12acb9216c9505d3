// What a request searches for, once its text has been parsed and its words have become terms.

#ifndef RANKEX_SEARCH_TREE_QUERY_TREE_H_
#define RANKEX_SEARCH_TREE_QUERY_TREE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "search/schema/field.h"

namespace rankex {

// What annotations say about how a term counts in ranking.
struct TermStyle {
  struct Frequency {
    uint64_t documents = 0;
    uint64_t total = 0;
  };
  struct Connection {
    int64_t id = 0;
    double strength = 0;
  };

  int32_t weight = 100;
  bool is_ranked = true;
  bool uses_positions = true;
  std::string label;
  std::optional<double> significance;
  std::optional<Frequency> frequency;
  std::optional<int64_t> id;
  std::optional<Connection> connection;
};

// Angles are in millionths of a degree.
struct Area {
  struct Point {
    int32_t latitude = 0;
    int32_t longitude = 0;
  };

  std::optional<Point> center;
  int64_t radius = -1;  // Negative for no limit.
  Point south_west = {INT32_MIN, INT32_MIN};
  Point north_east = {INT32_MAX, INT32_MAX};
};

struct QueryNode {
  enum class Op : uint8_t {
    kAbsent,  // Text without words, which the operator around it leaves out.
    kTrue,
    kFalse,
    kAnd,
    kOr,
    kWeakAnd,
    kAndNot,   // The first child, and none of the others.
    kRank,     // The first child; the others only count in ranking.
    kLabeled,  // Its child, with `threshold` as a raw score.
    kNear,
    kOrderedNear,
    kSameElement,
    // Each of these is one term.
    kPhrase,
    kEquiv,
    kWord,
    kPrefix,
    kSuffix,
    kSubstring,
    kRegex,
    kFuzzy,
    kRange,
    kIn,
    kWeightedSet,
    kDotProduct,
    kWand,
    kNeighbors,  // `text` names the query's input.
    kArea,
  };
  // Text, so that a whole number keeps all its digits. Empty for none.
  struct Bound {
    std::string number;
    bool is_open = false;
  };
  struct Key {
    std::string text;
    int32_t weight = 1;
  };

  Op op = Op::kAbsent;
  std::vector<QueryNode> children;

  std::string index;  // The name of a field or a fieldset.
  std::vector<const Field*> fields;
  // A schema has no fieldset `default`, so each field is searched as if it were alone.
  bool counts_fields_apart = false;
  TermStyle style;

  std::string text;
  Bound low;
  Bound high;
  std::vector<Key> keys;
  Area area;
  // The least score of kWand, and the greatest distance of kNeighbors.
  std::optional<double> threshold;
  std::optional<uint32_t> target_hits;
  uint32_t distance = 2;  // In positions, or for kFuzzy in edits.
  // Of kNear: how many of the last children must not come within `exclusion` of the others.
  uint32_t negatives = 0;
  uint32_t exclusion = 0;
  uint32_t fixed_prefix = 0;  // Of kFuzzy: the characters that must be right.
  bool is_prefix = false;     // Of kFuzzy.
  bool is_number = false;     // Of kPhrase: it is such as 2.5, which ranking takes for one word.
  float exactness = 1;        // Of one among several forms of a word.
  std::vector<uint32_t> elements;  // Of kSameElement: if any, only these.

  bool is_term() const { return op >= Op::kPhrase; }
  // How many of its children have to match, or count in ranking.
  size_t positives() const { return op == Op::kAndNot ? 1 : children.size() - negatives; }

  // Visits it and all below it, from the left.
  void ForEach(absl::FunctionRef<void(const QueryNode&)> visit) const;
  // Such as: and(title:pony, not(true, year:[;1990>), body:"red fox"!200)
  std::string ToString() const;
};

// An operator without the children that are absent or make no difference, or else its only child.
QueryNode Combine(QueryNode::Op op, std::vector<QueryNode> children);

struct SortKey {
  enum class Source : uint8_t { kAttribute, kScore, kRow };

  Source source = Source::kAttribute;
  const Field* field = nullptr;  // Null if only another schema has it.
  bool is_descending = false;
};

struct QueryTree {
  QueryNode root;  // Absent if the request says nothing about which documents it wants.
  std::vector<SortKey> order;
  // Why it cannot select documents, though it can rank those that it is given.
  absl::Status obstacle;
  // What the request says that rankex does not act on.
  std::vector<std::string> warnings;
  std::vector<std::string> parameters;  // The keys that the YQL refers to.

  // Those with this operator, from the left.
  std::vector<const QueryNode*> Find(QueryNode::Op op) const;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_TREE_QUERY_TREE_H_
