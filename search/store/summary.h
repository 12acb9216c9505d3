// The fields that a hit shows, as a schema's summaries and a query's `select` choose them.

#ifndef RANKEX_SEARCH_STORE_SUMMARY_H_
#define RANKEX_SEARCH_STORE_SUMMARY_H_

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "search/query/presentation.h"
#include "search/store/document_store.h"

namespace rankex {

class Summary {
 public:
  using Values = std::vector<std::pair<std::string, std::string>>;  // Names and JSON.

  // `name` is that of a `document-summary`, or empty for the default one. If fields are `selected`,
  // only those are shown.
  static absl::StatusOr<Summary> Make(const Schema& schema, const std::string& name,
                                      const std::vector<std::string>& selected);

  // Those that have a value. `documents` and `row` are for what only a profile's column has.
  absl::StatusOr<Values> Of(const StoredDocument& document, const DocumentStore& store,
                            const Documents& documents, uint32_t row, const TensorFormat& format);

  // What has been left out so far, or shown otherwise than in Vespa.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  struct Source {
    const Field* field = nullptr;  // Null for the document's id and its type.
    std::string setting;           // One that is not applied, such as "bolding".
  };
  using Sources = std::map<std::string, Source>;

  static Sources DefaultSources(const Schema& schema);
  static absl::StatusOr<Sources> NamedSources(const Schema& schema, const std::string& name);
  static void AddSource(const Schema& schema, const Statement& statement, Sources& sources);
  void Warn(const std::string& warning);

  Sources sources_;
  std::vector<std::string> warnings_;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_STORE_SUMMARY_H_
