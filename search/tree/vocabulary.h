// Makes the leaves of one query's tree: it knows what each name searches, and turns words into the
// terms that those fields hold.

#ifndef RANKEX_SEARCH_TREE_VOCABULARY_H_
#define RANKEX_SEARCH_TREE_VOCABULARY_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "search/query/query.h"
#include "search/schema/schema.h"
#include "search/text/stemmer.h"
#include "search/tree/query_tree.h"

namespace rankex {

// A field or a fieldset.
struct NamedIndex {
  std::string name;
  std::vector<const Field*> fields;  // None if only another schema has the name.
  Matching matching;
  bool is_attribute = false;
  bool counts_fields_apart = false;

  bool takes_whole_values() const { return matching.is_whole() || is_attribute; }
  // A leaf that searches it.
  QueryNode Leaf(QueryNode::Op op, const TermStyle& style, std::string text = "") const;
};

// What annotations say about a word.
struct WordStyle {
  TermStyle term;
  std::optional<bool> stems;  // By default as the field does.
  bool lowercases = true;
  bool removes_accents = true;
  std::string language;  // By default the request's.
};

class Vocabulary {
 public:
  // `stemming` is as for MakeStemmer(). All but that must outlive the vocabulary.
  Vocabulary(const Query& query, const Schema& schema, const Schemas& all, std::string stemming,
             QueryTree& tree);

  const Query& query() const { return query_; }
  const Schema& schema() const { return schema_; }

  // Null if no schema has the name. Empty is `default`.
  const NamedIndex* Find(absl::string_view name);
  absl::StatusOr<const NamedIndex*> Require(absl::string_view name);

  // One token, or a whole value.
  QueryNode Word(const NamedIndex& index, absl::string_view word, const WordStyle& style);
  // A word for each token of the text, or for each of its grams. Whole values stay whole.
  std::vector<QueryNode> Words(const NamedIndex& index, absl::string_view text,
                               const WordStyle& style);
  // Those words under one operator: `op`, or for grams the one that the request names.
  QueryNode Text(const NamedIndex& index, absl::string_view text, QueryNode::Op op,
                 const WordStyle& style);
  // A number, which is the phrase of its parts on indexed text.
  QueryNode Number(const NamedIndex& index, const std::string& number, const WordStyle& style);
  // A prefix, a suffix, a substring, a pattern or a fuzzy word.
  QueryNode Partial(const NamedIndex& index, QueryNode::Op op, absl::string_view text,
                    const WordStyle& style);
  QueryNode Range(const NamedIndex& index, QueryNode::Bound low, QueryNode::Bound high,
                  const TermStyle& style);
  // `op` over the words. A phrase, as one term, takes the style.
  static QueryNode Join(QueryNode::Op op, std::vector<QueryNode> words, const TermStyle& style);

  void Warn(std::string warning);
  // The first stemmer that could not be made.
  const absl::Status& status() const { return status_; }

 private:
  std::optional<NamedIndex> Make(const Schema& schema, const std::string& name) const;
  const Stemmer& StemmerFor(const std::string& language);

  const Query& query_;
  const Schema& schema_;
  const Schemas& all_;
  std::string stemming_;
  QueryTree& tree_;
  std::map<std::string, std::optional<NamedIndex>, std::less<>> indexes_;
  std::map<std::string, Stemmer> stemmers_;
  absl::Status status_;
};

inline constexpr char kHitLimitWarning[] =
    "rankex does not act on hitLimit; a range selects all that lies in it";
std::string ChineseWarning(absl::string_view index);

// The operator that Vespa calls "and", "or", "weakAnd", "phrase", "near" or "oNear", or in
// gram.match also "all" and "any".
std::optional<QueryNode::Op> FindComposite(absl::string_view name);

}  // namespace rankex

#endif  // RANKEX_SEARCH_TREE_VOCABULARY_H_
