// Explanations of scores.

#include <rankex/relevance.h>

#include <cmath>

#include "api/access.h"
#include "base/status.h"
#include "base/terminal.h"
#include "profile/rank/explanation.h"
#include "relevance/quality/sheet.h"

namespace rankex::api {
namespace {

absl::StatusOr<std::shared_ptr<const CompiledProfile>> Outlined(const Profile& profile) {
  const auto& impl = Access::Of(profile);
  const std::lock_guard lock(impl.outlined_mutex);
  if (impl.outlined != nullptr) return impl.outlined;
  ProfileOptions options = impl.compiled->options();
  options.outline = true;
  const BoundProfile& bound = impl.compiled->bound();
  RANKEX_ASSIGN_OR_RETURN(impl.outlined,
                          CompiledProfile::Compile(bound.application, bound.name, options));
  return impl.outlined;
}

absl::StatusOr<rankex::Explanation> ExplainRows(Ranker& ranker, const Search& search,
                                                std::span<const uint32_t> rows, bool tree_paths) {
  const bool alone = ranker.profile().options().expression_alone;
  RANKEX_RETURN_IF_ERROR(alone ? ranker.Evaluate(search).status() : ranker.Rank(search).status());
  std::vector<NamedCandidate> candidates;
  for (const uint32_t row : rows) {
    uint32_t position = 0;
    while (position < search.size() && search.row(position) != row) ++position;
    if (position == search.size()) return Invalid("row ", row, " is not among the candidates");
    candidates.push_back({Printable(SplitDocumentId(search.documents.id(row)).key), position});
  }
  const ExplainOptions options = {.tree_paths = tree_paths, .contributions = true};
  return rows.size() == 1 ? Explain(ranker, candidates[0].position, options)
                          : ExplainOrder(ranker, candidates[0], candidates[1], options);
}

Table ToTable(const rankex::Explanation& explanation) {
  Table table = MakeSheet({"depth", "sign", "label", "value", "other"});
  if (explanation.names.empty()) table.pop_back();
  const auto number = [](const std::optional<Tensor>& value) -> double {
    return value && value->type().is_scalar() ? value->AsDouble() : NAN;
  };
  for (const rankex::Explanation::Line& line : explanation.lines) {
    AddRow(table, {Count(line.depth), std::string(line.sign == ' ' ? 0 : 1, line.sign),
                   line.Caption(), number(line.value), number(line.other)});
  }
  return table;
}

}  // namespace

Result<ScoreAccount> ExplainScores(const Profile& profile, const Documents& documents,
                                   const Query& query, std::span<const uint32_t> rows,
                                   bool tree_paths) {
  return GuardResult<ScoreAccount>([&]() -> absl::StatusOr<ScoreAccount> {
    if (rows.size() != 1 && rows.size() != 2) return Invalid("explain one document or two");
    RANKEX_ASSIGN_OR_RETURN(const auto outlined, Outlined(profile));
    Ranker ranker(outlined, Access::Of(profile).threads);
    ScoreAccount account;
    RANKEX_RETURN_IF_ERROR(
        RunSearch(ranker, documents, query, [&](Ranker&, const Search& search) -> absl::Status {
          RANKEX_ASSIGN_OR_RETURN(const auto explanation,
                                  ExplainRows(ranker, search, rows, tree_paths));
          account = {explanation.ToText(), explanation.ToJson(), explanation.verdict,
                     ToTable(explanation)};
          return absl::OkStatus();
        }));
    return account;
  });
}

Result<Explanation> Profile::Explain(const Documents& documents, const Query& query, uint32_t row,
                                     bool tree_paths) const {
  Result<ScoreAccount> account = ExplainScores(*this, documents, query, {&row, 1}, tree_paths);
  if (!account.ok()) return account.status();
  return Explanation{std::move(account->text), std::move(account->json)};
}

}  // namespace rankex::api
