#include "profile/search_needs.h"

#include <algorithm>

#include "base/status.h"

namespace rankex {
namespace {

absl::Status AddVectors(const CompiledProfile& profile, const Field& field, bool is_optional,
                        DocumentNeeds& needs) {
  if (needs.columns.contains(absl::StrCat("attribute(", field.name, ")"))) return absl::OkStatus();
  RANKEX_ASSIGN_OR_RETURN(const auto distance, CompileDistance(profile, field));
  for (auto& [feature, need] : distance->document_needs().columns) {
    needs.columns.emplace(feature, need).first->second.is_optional = is_optional;
  }
  return absl::OkStatus();
}

bool HasValues(const Field& field) {
  const FieldType& element = field.element();
  return field.is_searchable() &&
         (element.is_primitive() || element.role == FieldType::Role::kPosition);
}

}  // namespace

absl::StatusOr<std::shared_ptr<const CompiledProfile>> CompileDistance(const CompiledProfile& like,
                                                                       const Field& field) {
  const BoundProfile& bound = like.bound();
  return CompiledProfile::Compile(bound.application, bound.name,
                                  {.expression = absl::StrCat("distance(field,", field.name, ")"),
                                   .expression_alone = true,
                                   .compile = like.options().compile});
}

absl::StatusOr<DocumentNeeds> SearchNeeds(const CompiledProfile& profile, const Query& query,
                                          bool are_candidates) {
  const BoundProfile& bound = profile.bound();
  RANKEX_ASSIGN_OR_RETURN(const QueryTree tree, bound.TreeOf(query, "none"));
  DocumentNeeds needs;
  for (const SortKey& key : tree.order) {
    if (key.field != nullptr) needs.indexes.insert(key.field->name);
  }
  const bool selects = !are_candidates && !query.ranks_all;
  const auto any_input = [&](auto member) {
    return std::ranges::any_of(profile.inputs(), [&](const Input& input) {
      return static_cast<bool>(bound.sources.at(input.name).*member);
    });
  };
  if (!selects && !any_input(&InputSource::reads_matches)) return needs;
  std::vector<const Field*> vectors;
  tree.root.ForEach([&](const QueryNode& node) {
    for (const Field* field : node.fields) {
      if (node.op == QueryNode::Op::kNeighbors) vectors.push_back(field);
      if (HasValues(*field)) (selects ? needs.indexes : needs.optional_indexes).insert(field->name);
    }
  });
  if (!selects && !any_input(&InputSource::match)) return needs;
  for (const Field* field : vectors)
    RANKEX_RETURN_IF_ERROR(AddVectors(profile, *field, !selects, needs));
  return needs;
}

absl::StatusOr<DocumentNeeds> SearchNeeds(const CompiledProfile& profile) {
  DocumentNeeds needs;
  for (const auto& [name, field] : profile.bound().name.schema->fields) {
    if (HasValues(field)) needs.optional_indexes.insert(name);
  }
  AddSearchedVectors(profile, false, needs);
  return needs;
}

void AddSearchedVectors(const CompiledProfile& profile, bool also_derived, DocumentNeeds& needs) {
  for (const auto& [name, field] : profile.bound().name.schema->fields) {
    const TensorType& type = field.type.tensor;
    const bool is_for_search = field.index || (type.is_dense() && type.dimensions().size() == 1) ||
                               field.distance_metric != Field().distance_metric;
    if (!field.attribute || type.indexed_dimensions().empty()) continue;
    if (!field.attribute->is_as_fed && !also_derived) continue;
    // A field that cannot be measured is for the query that searches it to complain about.
    if (is_for_search) AddVectors(profile, field, true, needs).IgnoreError();
  }
}

}  // namespace rankex
