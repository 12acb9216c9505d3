// The constants, parameters and annotations of a YQL statement.

#ifndef RANKEX_SEARCH_TREE_YQL_VALUES_H_
#define RANKEX_SEARCH_TREE_YQL_VALUES_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "search/query/yql.h"
#include "search/tree/vocabulary.h"

namespace rankex {

// Annotations hold for everything below them, and the innermost wins.
struct Annotations {
  const Annotations* outer = nullptr;
  const ParseTree* map = nullptr;

  const ParseTree* Find(absl::string_view key) const;
};

// The children of a map, a list or arguments, without the marks between them.
std::vector<const ParseTree*> ItemsOf(const ParseTree& node);

class YqlValues {
 public:
  YqlValues(const Yql& yql, Vocabulary& vocabulary, QueryTree& tree)
      : yql_(yql), vocabulary_(vocabulary), tree_(tree) {}

  absl::Status Error(const ParseTree& at, absl::string_view message) const {
    return yql_.Error(at, message);
  }
  // Gives an error without a place this one.
  template <typename Value>
  absl::StatusOr<Value> Placed(const ParseTree& at, absl::StatusOr<Value> value) const {
    return value.ok() ? std::move(value) : Error(at, value.status().message());
  }

  // Of a string, a number, true, false, a name or a @parameter.
  absl::StatusOr<std::string> Text(const ParseTree& node);
  // The same, if it is a number.
  absl::StatusOr<std::string> NumberText(const ParseTree& node);
  // Those of `in`: constants, and parameters that hold lists.
  absl::StatusOr<std::vector<QueryNode::Key>> Members(const ParseTree& arguments);
  // A map or a list of pairs, itself or in a parameter.
  absl::StatusOr<std::vector<QueryNode::Key>> Weights(const ParseTree& node);

  // The annotations of an `operand` that has some. Those without effect are named.
  absl::StatusOr<Annotations> Annotate(const ParseTree& operand, const Annotations& outer);

  // Each leaves the target as it is if there is no such annotation.
  absl::Status Read(const Annotations& from, absl::string_view key, std::string& target);
  absl::Status Read(const Annotations& from, absl::string_view key, bool& target);
  absl::Status Read(const Annotations& from, absl::string_view key, double& target);
  absl::Status Read(const Annotations& from, absl::string_view key, int64_t& target);
  absl::Status Read(const Annotations& from, absl::string_view key, uint32_t& target);
  template <typename Value>
  absl::Status Read(const Annotations& from, absl::string_view key, std::optional<Value>& target) {
    return from.Find(key) != nullptr ? Read(from, key, target.emplace()) : absl::OkStatus();
  }
  absl::StatusOr<WordStyle> Style(const Annotations& from);

 private:
  absl::StatusOr<int64_t> Whole(const ParseTree& node, int64_t least, int64_t most);
  // An annotation that is a map with these keys.
  absl::StatusOr<Annotations> Inner(const ParseTree& map, absl::string_view a, absl::string_view b);

  const Yql& yql_;
  Vocabulary& vocabulary_;
  QueryTree& tree_;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_TREE_YQL_VALUES_H_
