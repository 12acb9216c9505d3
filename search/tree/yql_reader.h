// Gives a YQL condition its meaning. yql_reader.cc has the logic and the comparisons, yql_text.cc
// what follows `contains`, and yql_calls.cc the operators that are written as functions.

#ifndef RANKEX_SEARCH_TREE_YQL_READER_H_
#define RANKEX_SEARCH_TREE_YQL_READER_H_

#include <string>
#include <vector>

#include "search/tree/typed_text.h"
#include "search/tree/yql_values.h"

namespace rankex {

class YqlReader {
 public:
  using Node = absl::StatusOr<QueryNode>;
  using Arguments = std::vector<const ParseTree*>;

  // `typed` is what userQuery() stands for, and `grammar` the default of userInput().
  YqlReader(YqlValues& values, Vocabulary& vocabulary, QueryTree& tree, const QueryNode& typed,
            const Grammar& grammar)
      : values_(values), vocabulary_(vocabulary), tree_(tree), typed_(typed), grammar_(grammar) {}

  Node Read(const ParseTree& condition) { return Condition(condition, {}); }
  bool has_user_query() const { return has_user_query_; }

 private:
  struct Call {
    const ParseTree& tree;
    Arguments arguments;
    const Annotations& annotations;
    const NamedIndex* index;  // What stands before `contains`.
  };
  struct Function {
    absl::string_view name;
    size_t least;
    size_t most;
    Node (YqlReader::*read)(const Call&);
  };
  using Reading = absl::FunctionRef<Node(const ParseTree&, const Annotations&)>;

  // Calls `read` on what lies within any brackets and annotations.
  Node Within(const ParseTree& node, const Annotations& outer, Reading read);
  Node Invoke(absl::Span<const Function> functions, const ParseTree& node,
              const Annotations& annotations, const NamedIndex* index);
  absl::StatusOr<const NamedIndex*> IndexOf(const ParseTree& name);

  Node Condition(const ParseTree& node, const Annotations& outer);
  Node Operand(const ParseTree& node, const Annotations& annotations);
  Node Chain(const ParseTree& node, const Annotations& annotations);
  Node Comparison(const ParseTree& node, const Annotations& annotations);
  Node Compare(const ParseTree& name, std::string comparison, const ParseTree& value,
               const Annotations& annotations);
  Node Keys(QueryNode::Op op, const NamedIndex& index, std::vector<QueryNode::Key> keys,
            const ParseTree& at, const Annotations& annotations);

  Node Contains(const NamedIndex& index, const ParseTree& node, const Annotations& outer);
  Node Word(const NamedIndex& index, const ParseTree& node, const Annotations& annotations);
  Node Pattern(const NamedIndex& index, const ParseTree& node, const Annotations& annotations);
  Node TypedText(const Call& call, const NamedIndex& index, Grammar grammar);
  Node Alternatives(const Call& call);
  Node Fuzzy(const Call& call);
  Node Joined(const Call& call);
  Node SameElement(const Call& call);
  Node Text(const Call& call);

  Node Operator(const ParseTree& node, const Annotations& annotations);
  Node BoundingBox(const Call& call);
  Node Composite(const Call& call);
  Node Labeled(const Call& call);
  Node Location(const Call& call);
  Node Neighbors(const Call& call);
  Node NonEmpty(const Call& call);
  Node Range(const Call& call);
  Node Unsupported(const Call& call);
  Node UserInput(const Call& call);
  Node UserQuery(const Call& call);
  Node WeightedKeys(const Call& call);
  Node AreaLeaf(const Call& call, const Area& area);

  YqlValues& values_;
  Vocabulary& vocabulary_;
  QueryTree& tree_;
  const QueryNode& typed_;
  const Grammar grammar_;
  const NamedIndex* element_ = nullptr;  // Within sameElement: its field.
  bool has_user_query_ = false;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_TREE_YQL_READER_H_
