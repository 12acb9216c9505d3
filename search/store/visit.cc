#include "search/store/visit.h"

#include "base/scalars.h"
#include "base/status.h"

namespace rankex {
namespace {

using Conditions = std::map<const Schema*, Condition>;

absl::StatusOr<Conditions> ConditionsOf(const Schemas& schemas, const VisitOptions& options) {
  const Schema* only = FindSchema(schemas, options.document_type);
  if (only == nullptr && !options.document_type.empty())
    return Invalid("the application has no document type ", Quote(options.document_type));
  Conditions conditions;
  absl::Status failure;
  for (const auto& [name, schema] : schemas) {
    if (only != nullptr && only != &schema) continue;
    auto condition =
        Condition::Parse(options.selection.empty() ? "true" : options.selection, schema);
    failure.Update(condition.status());
    if (condition.ok()) conditions[&schema] = *std::move(condition);
  }
  if (conditions.empty()) return At("the selection", failure);
  return conditions;
}

}  // namespace

absl::StatusOr<Visited> Visit(const DocumentStore& store, const VisitOptions& options) {
  if (options.slice >= options.slices)
    return Invalid("there is no slice ", options.slice, " among ", options.slices);
  const Application& application = store.application();
  RANKEX_ASSIGN_OR_RETURN(const Conditions conditions,
                          ConditionsOf(application.schemas(), options));
  Visited visited;
  const auto& all = store.documents();
  for (auto entry = all.lower_bound(options.from); entry != all.end(); ++entry) {
    const StoredDocument& document = *entry->second;
    const auto condition = conditions.find(document.schema);
    if (condition == conditions.end() || entry->first % options.slices != options.slice) continue;
    if (!document.id.starts_with(options.id_prefix) && !SplitDocumentId(document.id).type.empty())
      continue;
    RANKEX_ASSIGN_OR_RETURN(const bool holds,
                            document.Satisfies(condition->second, application.limits()));
    if (!holds) continue;
    if (visited.documents.size() == options.most) {
      visited.next = entry->first;
      break;
    }
    visited.documents.push_back(&document);
  }
  return visited;
}

}  // namespace rankex
