#include "relevance/quality/collection.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/terminal.h"

namespace rankex {
namespace {

// Counts things, and names the first few.
class Examples {
 public:
  void Add(const std::string& name) {
    constexpr size_t kNamed = 3;
    ++count_;
    const std::string quoted = Quote(name);
    if (first_.size() < kNamed && std::ranges::count(first_, quoted) == 0) first_.push_back(quoted);
  }

  size_t count() const { return count_; }
  std::string Names() const {
    return absl::StrCat(count_ > first_.size() ? "such as " : "", absl::StrJoin(first_, ", "));
  }

 private:
  size_t count_ = 0;
  std::vector<std::string> first_;
};

// The rows that each id and each key stands for.
class RowsByName {
 public:
  explicit RowsByName(const Documents& documents) {
    for (uint32_t row = 0; row < documents.size(); ++row) {
      const std::string id = documents.id(row);
      const absl::string_view key = SplitDocumentId(id).key;
      rows_[id].push_back(row);
      if (key != id) rows_[key].push_back(row);
    }
  }

  absl::Span<const uint32_t> operator[](absl::string_view name) const {
    const auto found = rows_.find(name);
    return found == rows_.end() ? absl::Span<const uint32_t>() : found->second;
  }

 private:
  absl::flat_hash_map<std::string, absl::InlinedVector<uint32_t, 2>> rows_;
};

absl::Status CheckIdsDiffer(const std::vector<Topic>& topics) {
  absl::flat_hash_map<absl::string_view, const Topic*> by_id;
  for (const Topic& topic : topics) {
    const auto [first, is_new] = by_id.emplace(topic.id, &topic);
    if (is_new) continue;
    if (topic.place.empty()) return Invalid("two queries have the id ", Quote(topic.id));
    return Invalid(topic.place, ": the query at ", first->second->place, " also has the id ",
                   Quote(topic.id));
  }
  return absl::OkStatus();
}

}  // namespace

double Topic::GradeOf(uint32_t row) const {
  const auto found = grades.find(row);
  return found == grades.end() ? NAN : found->second;
}

absl::StatusOr<Collection> Collection::Make(const Documents& documents, std::vector<Topic> topics,
                                            const Judgments* judgments) {
  if (topics.empty()) return Invalid("there are no queries");
  RANKEX_RETURN_IF_ERROR(CheckIdsDiffer(topics));
  for (size_t i = 0; i < topics.size(); ++i) topics[i].number = i;
  Collection collection;
  collection.given_topics_ = topics.size();
  collection.topics_ = std::move(topics);
  const Judgments none("");
  if (judgments != nullptr) RANKEX_RETURN_IF_ERROR(collection.KeepJudged(*judgments));
  RANKEX_RETURN_IF_ERROR(collection.FindJudgedRows(documents, judgments ? *judgments : none));
  collection.OrderByName();
  return collection;
}

absl::Status Collection::KeepJudged(const Judgments& judgments) {
  const std::string first = topics_[0].id;
  std::erase_if(topics_,
                [&](const Topic& topic) { return !judgments.by_query().contains(topic.id); });
  absl::flat_hash_set<absl::string_view> asked;
  for (const Topic& topic : topics_) asked.insert(topic.id);
  Examples unasked;
  for (const auto& [query, grades] : judgments.by_query()) {
    if (!asked.contains(query)) unasked.Add(query);
  }
  if (topics_.empty()) {
    return Invalid(judgments.origin(),
                   ": no judgment is for any of the queries, the first of which is ", Quote(first),
                   "; a query's \"id\" names it, and the judgments have ids ", unasked.Names());
  }
  warnings_ = judgments.Warnings();
  if (unasked.count() > 0) {
    warnings_.push_back(absl::StrCat(
        judgments.origin(), ": ", unasked.count(), " of ", judgments.by_query().size(),
        " judged queries are not among the queries, and do not count: ", unasked.Names()));
  }
  return absl::OkStatus();
}

absl::Status Collection::FindJudgedRows(const Documents& documents, const Judgments& judgments) {
  const RowsByName rows(documents);
  for (uint32_t row = 0; row < documents.size(); ++row) {
    const std::string id = documents.id(row);
    const absl::string_view key = SplitDocumentId(id).key;
    names_.emplace_back(rows[key].size() == 1 ? key : id);
  }
  if (judgments.by_query().empty()) return absl::OkStatus();
  size_t count = 0;
  Examples absent;
  for (Topic& topic : topics_) {
    for (const auto& [name, grade] : judgments.by_query().at(topic.id)) {
      ++count;
      topic.judged.push_back(grade);
      const absl::Span<const uint32_t> found = rows[name];
      if (found.empty()) {
        absent.Add(name);
        continue;
      }
      if (found.size() > 1) {
        return Invalid(judgments.origin(), ": ", Quote(name), " names both ",
                       Quote(documents.id(found[0])), " and ", Quote(documents.id(found[1])),
                       "; judge them by their whole ids");
      }
      if (!topic.grades.emplace(found[0], grade).second) {
        return Invalid(judgments.origin(), ": the query ", Quote(topic.id), " judges ",
                       Quote(documents.id(found[0])), " both by its id and by its key");
      }
      names_[found[0]] = name;
    }
    std::ranges::sort(topic.judged, std::greater());
  }
  if (absent.count() == count) {
    return Invalid(
        judgments.origin(), ": no judgment is for any of the documents: they name ", absent.Names(),
        ", and ",
        names_.empty() ? "there are no documents" : "the first document is " + Quote(names_[0]));
  }
  if (absent.count() > 0) {
    warnings_.push_back(
        absl::StrCat(judgments.origin(), ": ", absent.count(), " of ", count,
                     " judgments match no document, and count as not found: ", absent.Names()));
  }
  return absl::OkStatus();
}

void Collection::OrderByName() {
  // The key comes first, so that it does not matter which documents are judged by their whole ids.
  std::vector<absl::string_view> keys;
  keys.reserve(names_.size());
  for (const std::string& name : names_) keys.push_back(SplitDocumentId(name).key);
  std::vector<uint32_t> order(names_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](uint32_t a, uint32_t b) {
    return std::tie(keys[a], names_[a]) > std::tie(keys[b], names_[b]);
  });
  precedence_.resize(order.size());
  for (uint32_t i = 0; i < order.size(); ++i) precedence_[order[i]] = i;
}

absl::Status Collection::WithSearch(Ranker& ranker, const Topic& topic, size_t hits,
                                    absl::FunctionRef<absl::Status(Search&, Query&)> work) const {
  const absl::Status status = topic.search(ranker, [&](Ranker&, const Search& given) {
    Query query = given.query;
    query.offset = 0;
    query.hits = hits;
    Search search = {.documents = given.documents,
                     .query = query,
                     .rows = given.rows,
                     .supplied = given.supplied,
                     .prepared = given.prepared,
                     .interrupt = given.interrupt,
                     .host = given.host,
                     .with_features = false,
                     .precedence = precedence_};
    return work(search, query);
  });
  return At("query " + Printable(topic.id), status);
}

}  // namespace rankex
