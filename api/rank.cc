// Rankings, of one schema or of several.

#include <algorithm>
#include <numeric>

#include "api/access.h"
#include "base/status.h"

namespace rankex::api {
namespace {

std::map<std::string, Value> ByName(const std::vector<NamedNode>& names,
                                    const std::vector<Tensor>& values) {
  std::map<std::string, Value> named;
  for (size_t i = 0; i < values.size(); ++i) named.emplace(names[i].name, ToValue(values[i]));
  return named;
}

// Adds a search's hits, counts and warnings to `result`, and each hit's sort key to `keys`.
absl::Status AddHits(Ranker& ranker, Search search, const Query& query, size_t source,
                     Ranking& result, std::vector<std::string>& keys) {
  search.wants_page_only = true;
  RANKEX_ASSIGN_OR_RETURN(rankex::Ranking ranking, ranker.Rank(search));
  const BoundProfile& bound = ranker.profile().bound();
  result.total += ranking.total;
  result.matched += ranking.matched;
  for (std::string& warning : ToWarnings(FindDoubts(ranker.profile(), query, search))) {
    if (std::ranges::count(result.warnings, warning) == 0)
      result.warnings.push_back(std::move(warning));
  }
  for (rankex::Hit& hit : ranking.hits) {
    result.hits.push_back({hit.row, search.documents.id(hit.row), hit.score,
                           ByName(bound.match_features, hit.match_features),
                           ByName(bound.summary_features, hit.summary_features), source});
    keys.push_back(std::move(hit.sort_bytes));
  }
  return absl::OkStatus();
}

// Leaves the hits from `result.offset` up to `end` of the order that all sources' hits have
// together.
void Merge(const std::vector<std::string>& keys, size_t end, Ranking& result) {
  std::vector<Hit> all = std::exchange(result.hits, {});
  std::vector<size_t> order(all.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](size_t a, size_t b) {
    return keys[a].empty() ? all[a].score > all[b].score : keys[a] < keys[b];
  });
  for (size_t i = result.offset; i < std::min(end, order.size()); ++i)
    result.hits.push_back(std::move(all[order[i]]));
}

}  // namespace

Result<Ranking> Profile::Rank(const Documents& documents, const Query& query) const {
  const Source only = {*this, &documents};
  return RankTogether({&only, 1}, query);
}

Result<Ranking> RankTogether(std::span<const Source> sources, const Query& query) {
  return GuardResult<Ranking>([&]() -> absl::StatusOr<Ranking> {
    if (sources.size() > 1 &&
        (Access::Of(query).candidates || !Access::Of(query).supplied_names.empty()))
      return Invalid("candidates and supplied features belong to one set of documents");
    Ranking result;
    std::vector<std::string> keys;
    size_t end = 0;
    for (size_t i = 0; i < sources.size(); ++i) {
      const auto rank = [&](Ranker& ranker, const Search& search) {
        result.offset = search.query.offset;
        if (sources.size() == 1) return AddHits(ranker, search, query, i, result, keys);
        // Any of a source's hits up to the end of the page may be on it.
        rankex::Query from_first = search.query;
        end = from_first.hits += std::exchange(from_first.offset, 0);
        const Search longer = {.documents = search.documents,
                               .query = from_first,
                               .prepared = search.prepared,
                               .interrupt = search.interrupt,
                               .host = search.host};
        return AddHits(ranker, longer, query, i, result, keys);
      };
      if (sources[i].documents == nullptr) return Invalid("source ", i, " has no documents");
      RANKEX_RETURN_IF_ERROR(WithRanker(sources[i].profile, *sources[i].documents, query, rank));
    }
    if (sources.size() > 1) Merge(keys, end, result);
    return result;
  });
}

}  // namespace rankex::api
