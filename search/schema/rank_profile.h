// A rank profile after inheritance: for each of its settings, the statement that decides it.

#ifndef RANKEX_SEARCH_SCHEMA_RANK_PROFILE_H_
#define RANKEX_SEARCH_SCHEMA_RANK_PROFILE_H_

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "search/schema/schema.h"

namespace rankex {

class RankProfile {
 public:
  // `default` and `unranked` exist even where the schema does not declare them.
  static absl::StatusOr<RankProfile> Resolve(const Schema& schema, const std::string& name);

  // A setting has a kind and a name:
  //
  //   "first-phase", "second-phase", "global-phase"    "expression", "rerank-count" and so on
  //   "function", "input", "constant", "onnx-model"    without query( ) or constant( )
  //   "rank-property"                                  without blanks and quotes
  //   "rank", "rank-type", "weight"                    a field; under "rank" with {} for a block
  //   "strict", "match-features", "summary-features"   ""
  //   "match-phase" and others that tune matching      ""
  //
  // Null if it is not set.
  const Statement* Find(absl::string_view kind, absl::string_view name = "") const;
  std::vector<std::pair<std::string, const Statement*>> All(absl::string_view kind) const;
  // The statements that make up a feature list, inherited ones first, or that repeat a property.
  std::vector<const Statement*> List(absl::string_view kind, absl::string_view name = "") const;
  // Whether it is `default` or inherits that, and so has the fields' own weights and rank types.
  bool has_field_settings() const { return has_field_settings_; }

 private:
  friend class ProfileResolver;
  using Key = std::pair<std::string, std::string>;

  std::map<Key, std::vector<const Statement*>> settings_;
  bool has_field_settings_ = false;
};

// What the head of an input or a constant says: `query(name) type`, or the same without `query( )`.
struct Declaration {
  std::string name;
  std::string type;  // Empty if none is given.
};
Declaration ReadDeclaration(const Statement& statement);

// What `constant w { file: path  type: t }` says, or `w t: value`, whose value may name a file.
struct ConstantSource {
  std::string type;
  std::string path;  // Empty if the value is inline or elsewhere.
};
ConstantSource ReadConstantSource(const Statement& statement);

// What `function [inline] name(parameters)` says.
struct Signature {
  std::string name;
  std::vector<std::string> parameters;
};
Signature ReadSignature(const Statement& function);

}  // namespace rankex

#endif  // RANKEX_SEARCH_SCHEMA_RANK_PROFILE_H_
