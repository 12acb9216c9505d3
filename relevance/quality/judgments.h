// How relevant some documents are to some queries.

#ifndef RANKEX_RELEVANCE_QUALITY_JUDGMENTS_H_
#define RANKEX_RELEVANCE_QUALITY_JUDGMENTS_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "expression/source.h"

namespace rankex {

class Judgments {
 public:
  // By the document's id or key.
  using Grades = std::map<std::string, double>;

  // `origin` is what messages call them.
  explicit Judgments(std::string origin) : origin_(std::move(origin)) {}

  // TREC's form, a line for each: query, an unused column, document, grade. A table whose header
  // names those columns is read too, such as BEIR's.
  static absl::StatusOr<Judgments> Read(const std::string& path);

  // Of two grades for one pair the later counts, with a warning.
  absl::Status Add(const std::string& query, const std::string& document, double grade);

  // The one for that id, or else for its key.
  std::optional<double> Grade(const std::string& query, const std::string& document_id) const;

  const std::string& origin() const { return origin_; }
  const std::map<std::string, Grades>& by_query() const { return by_query_; }
  std::vector<std::string> Warnings() const;

 private:
  absl::Status AddWritten(const std::string& query, const std::string& document,
                          const std::string& grade);
  absl::Status ReadLines(const SourceRange& file);

  std::string origin_;
  std::map<std::string, Grades> by_query_;
  size_t conflicts_ = 0;
  std::string first_conflict_;
};

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_QUALITY_JUDGMENTS_H_
