// What a rank profile offers its expressions, and what the definition of a feature has to work
// with. Adding a feature is one function, and a row in the table of its family.

#ifndef RANKEX_PROFILE_FEATURES_SCOPE_H_
#define RANKEX_PROFILE_FEATURES_SCOPE_H_

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "expression/binder.h"
#include "importer/model.h"
#include "profile/bound_profile.h"
#include "search/schema/rank_profile.h"

namespace rankex {

class FeatureScope;

struct FeatureDefinition {
  absl::string_view name;
  size_t min_arguments;
  size_t max_arguments;
  // Separated by blanks; the first is what no output means. "*" allows any.
  absl::string_view outputs;
  // Gives kNoNode where the feature has to be supplied after all.
  absl::StatusOr<NodeId> (*bind)(const Feature&, FeatureScope&);
};

absl::Span<const FeatureDefinition> AttributeFeatures();
absl::Span<const FeatureDefinition> CollectionFeatures();
absl::Span<const FeatureDefinition> DistanceFeatures();
absl::Span<const FeatureDefinition> ModelFeatures();
absl::Span<const FeatureDefinition> PhaseFeatures();
absl::Span<const FeatureDefinition> QueryFeatures();
absl::Span<const FeatureDefinition> TokenFeatures();
// These read what the query matches.
absl::Span<const FeatureDefinition> AttributeMatchFeatures();
absl::Span<const FeatureDefinition> Bm25Features();
absl::Span<const FeatureDefinition> FieldMatchFeatures();
absl::Span<const FeatureDefinition> NativeRankFeatures();
absl::Span<const FeatureDefinition> SimilarityFeatures();
absl::Span<const FeatureDefinition> TermFeatures();

class FeatureScope : public Features {
 public:
  FeatureScope(BoundProfile& bound, const RankProfile& profile, const ProfileOptions& options);

  // Parses the profile's functions and inline constants. Call it once, before Bind().
  absl::Status Load();
  absl::StatusOr<NodeId> Bind(const Expr& expression) { return binder_.Bind(expression); }
  // A function or feature, spelt out.
  absl::StatusOr<NodeId> BindText(const SourceRange& text);
  // The expression of an `expression` statement, which may name a file.
  absl::StatusOr<Expr> Parse(const Statement& expression) const;

  absl::StatusOr<std::optional<NodeId>> Resolve(const Feature& feature, Binder& binder) override;
  std::vector<std::string> Names() const override;
  std::string Declaration(const std::string& input) const override;

  BoundProfile& bound() { return bound_; }
  Graph& graph() { return bound_.graph; }
  const Binder& binder() const { return binder_; }
  const Module& module() const { return module_; }
  const RankProfile& profile() const { return profile_; }
  const ProfileOptions& options() const { return options_; }
  const Schema& schema() const { return *bound_.name.schema; }
  const Application& application() const { return *bound_.application; }
  bool IsSupplied(const std::string& feature) const { return supplied_.contains(feature); }
  bool HasFunction(const std::string& name) const { return bound_.functions.contains(name); }
  // Whether a feature of this name has taken its arguments for expressions, as few do.
  bool EvaluatesArguments(const std::string& name) const { return evaluating_.contains(name); }

  // Another feature that this one is made from, which may itself be supplied.
  absl::StatusOr<NodeId> Use(std::string name, std::vector<std::string> arguments = {});
  // The value of an expression in which each name stands for its node.
  absl::StatusOr<NodeId> Formula(const std::string& text, const std::vector<NamedNode>& names);
  NodeId Number(double value) { return graph().AddNumber(value); }
  NodeId AddInput(const std::string& name, const TensorType& type, InputSource source);
  NodeId AddColumn(const std::string& name, const ColumnNeed& need) {
    return AddInput(name, need.type, {.kind = InputSource::Kind::kColumn, .column = need});
  }

  // Adds a warning, with the place of the feature being bound.
  void Warn(const std::string& message);
  // Whether to look through all names for one to suggest, which only so many features may.
  bool TakeHint();

  absl::StatusOr<const Field*> Attribute(const std::string& name) const;
  // The declared type of query(name); nothing if there is no declaration.
  absl::StatusOr<std::optional<TensorType>> InputType(const std::string& name) const;
  std::optional<std::string> Property(const std::string& name) const;
  absl::StatusOr<double> NumberProperty(const std::string& name, double otherwise) const;

  // Imported models by what names them, so that one model's outputs share its work.
  std::map<std::string, Model>& models() { return models_; }
  // The same for the features of the match record.
  std::map<std::string, std::shared_ptr<const MatchFeature>>& match_features() {
    return match_features_;
  }

 private:
  absl::StatusOr<NodeId> BindFeature(const Feature& feature);
  absl::StatusOr<NodeId> Compute(const Feature& feature);
  absl::StatusOr<NodeId> Supply(const Feature& feature, const SuppliedFeature& supplied);
  absl::StatusOr<NodeId> Require(const Feature& feature);

  BoundProfile& bound_;
  const RankProfile& profile_;
  const ProfileOptions& options_;
  Module module_;
  Binder binder_;
  std::map<std::string, const SuppliedFeature*> supplied_;
  std::map<std::string, Expr> replaced_functions_;
  absl::flat_hash_map<std::string, NodeId> nodes_;  // kNoNode while a feature is being bound.
  std::map<std::string, Model> models_;
  std::map<std::string, std::shared_ptr<const MatchFeature>> match_features_;
  std::set<std::string> evaluating_;
  SourceRange range_;              // Of the feature being bound.
  std::vector<std::string> open_;  // That feature last, after those that are waiting for it.
  size_t hints_ = 0;
};

// Shared between families.

// The type that a feature has even where it is supplied.
absl::StatusOr<TensorType> ImpliedType(const Feature& feature);

// The value of a constant's statement, inline or in a file.
absl::StatusOr<Tensor> ReadConstant(const Statement& statement, const Application& application);

// The request's value for query(name), or null.
std::optional<InputValue> FindInput(const Query& query, const std::string& name);

// The outputs `out` and `logscale` of a feature that falls from 1 at 0 to 0 at `max`.
absl::StatusOr<NodeId> Falloff(const Feature& feature, NodeId x, double max, double scale,
                               FeatureScope& scope);
// The scale at which `logscale` is a half at `half_response`.
double FalloffScale(double half_response, double max);

}  // namespace rankex

#endif  // RANKEX_PROFILE_FEATURES_SCOPE_H_
