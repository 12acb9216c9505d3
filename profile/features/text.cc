// bm25, with statistics from the documents given, and the inputs of a cross-encoder.

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/substitute.h"
#include "base/status.h"
#include "profile/features/scope.h"
#include "profile/features/search_terms.h"

namespace rankex {
namespace {

absl::StatusOr<const TextIndex*> FindIndex(const Documents& documents, const std::string& field) {
  if (const TextIndex* index = documents.FindIndex(field)) return index;
  return Invalid("the documents have no text for ", field,
                 "; read them from a feed, or supply this feature");
}

bool IsText(const Field* field) {
  return field != nullptr && field->index && field->holds(FieldType::Kind::kString);
}

struct Bm25 {
  std::string field;
  // For each fieldset that holds the field, and for the field itself: the fields whose counts of
  // documents add up to a term's.
  std::map<std::string, std::vector<std::string>> searched;
  const Schema* schema = nullptr;
  bool has_frequencies = false;
  double k1 = 0;
  double b = 0;
  double average_length = 0;  // Not positive if it is to be measured.

  absl::Status operator()(const QueryContext& context, absl::Span<const uint32_t> rows,
                          Column& column) const {
    std::vector<double> scores(rows.size());
    RANKEX_ASSIGN_OR_RETURN(const auto searches, FindSearchTerms(context.query, *schema));
    for (const SearchTerms& search : searches) {
      const auto fields = searched.find(search.index);
      if (fields == searched.end()) continue;
      if (!search.compound.empty()) {
        return Invalid("rankex does not score the YQL's ", search.compound,
                       "; supply this feature");
      }
      RANKEX_ASSIGN_OR_RETURN(const TextIndex* const index, FindIndex(context.documents, field));
      RANKEX_ASSIGN_OR_RETURN(const std::vector<double> counts,
                              CountDocuments(context.documents, fields->second, search.words));
      RANKEX_ASSIGN_OR_RETURN(Tokenizer tokenizer, Tokenizer::Make(index->stemming()));
      const auto total = static_cast<double>(context.documents.size());
      size_t next = 0;
      tokenizer.ForEachTerm(search.words, [&](absl::string_view term) {
        const double n = std::min(std::max(counts[next++], 1.0), total);
        AddTerm(*index, term, std::log(1 + (total - n + 0.5) / (n + 0.5)), rows, scores);
      });
    }
    for (const double score : scores) column.Append(score);
    return absl::OkStatus();
  }

  // For each term of `words`.
  static absl::StatusOr<std::vector<double>> CountDocuments(const Documents& documents,
                                                            const std::vector<std::string>& fields,
                                                            absl::string_view words) {
    std::vector<double> counts;
    for (const std::string& other : fields) {
      RANKEX_ASSIGN_OR_RETURN(const TextIndex* const index, FindIndex(documents, other));
      RANKEX_ASSIGN_OR_RETURN(Tokenizer tokenizer, Tokenizer::Make(index->stemming()));
      size_t next = 0;
      tokenizer.ForEachTerm(words, [&](absl::string_view term) {
        if (next == counts.size()) counts.push_back(0);
        counts[next++] += static_cast<double>(index->Find(term).size());
      });
    }
    return counts;
  }

  void AddTerm(const TextIndex& index, absl::string_view term, double idf,
               absl::Span<const uint32_t> rows, std::vector<double>& scores) const {
    const absl::Span<const TextIndex::Posting> postings = index.Find(term);
    const double average = average_length > 0 ? average_length : index.average_length();
    const auto score = [&](const TextIndex::Posting& posting) {
      const double norm = k1 * (1 - b + b * index.length(posting.row) / average);
      return has_frequencies ? idf * posting.count * (k1 + 1) / (posting.count + norm) : idf;
    };
    // In a first phase the rows ascend, and one pass over the postings serves them all.
    const bool walk =
        rows.size() * 16 > postings.size() && std::is_sorted(rows.begin(), rows.end());
    const auto* posting = postings.begin();
    for (size_t i = 0; i < rows.size(); ++i) {
      const auto is_before = [&](const TextIndex::Posting& one) { return one.row < rows[i]; };
      posting = walk ? std::find_if_not(posting, postings.end(), is_before)
                     : std::partition_point(postings.begin(), postings.end(), is_before);
      if (posting != postings.end() && posting->row == rows[i]) scores[i] += score(*posting);
    }
  }
};

// Null where the field's terms are not words, so that the feature has to be supplied.
absl::StatusOr<const Field*> TextField(const std::string& name, const FeatureScope& scope) {
  const Field* field = scope.schema().FindField(name);
  if (scope.schema().name.empty()) return nullptr;
  if (field == nullptr) {
    return Invalid("the schema ", scope.schema().name, " has no field ", name,
                   Suggest(name, scope.schema().FieldNames()));
  }
  if (!IsText(field)) {
    return Invalid("the field ", name, " is not indexed text; add `index` to its indexing at ",
                   field->range.Place());
  }
  return field->indexed_as_text ? field : nullptr;
}

std::string DoubtWords(const Query& query, const Documents&) {
  if (!query.text.empty() || !query.text_searches.empty() || !query.neighbor_searches.empty()) {
    return "";
  }
  return "a query has no words, so bm25 is 0; give them under the key \"query\"";
}

absl::StatusOr<NodeId> BindBm25(const Feature& feature, FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(const Field* const field, TextField(feature.arguments[0], scope));
  if (field == nullptr) return kNoNode;
  const std::string name = absl::StrCat("bm25(", field->name, ")");
  Bm25 bm25 = {
      .field = field->name, .schema = &scope.schema(), .has_frequencies = field->bm25_enabled};
  RANKEX_ASSIGN_OR_RETURN(bm25.k1, scope.NumberProperty(name + ".k1", 1.2));
  RANKEX_ASSIGN_OR_RETURN(bm25.b, scope.NumberProperty(name + ".b", 0.75));
  RANKEX_ASSIGN_OR_RETURN(bm25.average_length,
                          scope.NumberProperty(name + ".averageFieldLength", 0));
  bm25.searched[field->name] = {field->name};
  if (!scope.schema().fieldsets.contains("default")) bm25.searched["default"] = {field->name};
  std::vector<std::string> indexes = {field->name};
  for (auto [fieldset, fields] : scope.schema().fieldsets) {
    if (std::count(fields.begin(), fields.end(), field->name) == 0) continue;
    std::erase_if(fields,
                  [&](const std::string& one) { return !IsText(scope.schema().FindField(one)); });
    indexes.insert(indexes.end(), fields.begin(), fields.end());
    bm25.searched[fieldset] = std::move(fields);
  }
  return scope.AddInput(name, TensorType(),
                        {.kind = InputSource::Kind::kComputed,
                         .compute = bm25,
                         .indexes = std::move(indexes),
                         .doubt = DoubtWords});
}

absl::StatusOr<NodeId> BindAverageFieldLength(const Feature& feature, FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(const Field* const field, TextField(feature.arguments[0], scope));
  if (field == nullptr) return kNoNode;
  const auto read = [field](const QueryContext& context) -> absl::StatusOr<Tensor> {
    RANKEX_ASSIGN_OR_RETURN(const TextIndex* const index,
                            FindIndex(context.documents, field->name));
    return Tensor(index->average_length());
  };
  return scope.AddInput(
      absl::StrCat("averageFieldLength(", field->name, ")"), TensorType(),
      {.kind = InputSource::Kind::kQuery, .read = read, .indexes = {field->name}});
}

absl::StatusOr<NodeId> BindDocumentCount(const Feature& feature, FeatureScope& scope) {
  const auto read = [](const QueryContext& context) {
    return Tensor(static_cast<double>(context.documents.size()));
  };
  return scope.AddInput(feature.name, TensorType(),
                        {.kind = InputSource::Kind::kQuery, .read = read});
}

// The sequence START a SEPARATOR b SEPARATOR ... padded with zeros, or the segment or the mask of
// each place in it. Each of a and b holds token ids and then zeros.
absl::StatusOr<NodeId> BindTokens(const Feature& feature, FeatureScope& scope) {
  std::array<int64_t, 3> numbers = {101, 102, 0};  // BERT's [CLS] and [SEP], and the length.
  const size_t leading = feature.name == "customTokenInputIds" ? 3 : 1;
  for (size_t i = 0; i < leading; ++i) {
    int64_t& number = numbers[numbers.size() - leading + i];
    if (!absl::SimpleAtoi(feature.arguments[i], &number) || number < 0) {
      return Invalid("expected a whole number, but found ", feature.arguments[i]);
    }
  }
  std::vector<NamedNode> names = {{"end0", scope.Number(1)}};
  std::string ids = absl::StrCat("if(d1 < 1, ", numbers[0], ", ");
  const size_t count = feature.arguments.size() - leading;
  for (size_t i = 0; i < count; ++i) {
    RANKEX_ASSIGN_OR_RETURN(const NodeId tokens, feature.bind_argument(leading + i));
    const TensorType type = scope.graph().type(tokens);
    if (!type.is_dense() || type.dimensions().size() != 1) {
      return Invalid("tokens need one indexed dimension, but ", feature.arguments[leading + i],
                     " is ", type.ToString());
    }
    RANKEX_ASSIGN_OR_RETURN(const NodeId end,
                            scope.Formula("start + sum(tokens > 0) + 1",
                                          {{"start", names.back().node}, {"tokens", tokens}}));
    names.push_back({absl::StrCat("tokens", i), tokens});
    names.push_back({absl::StrCat("end", i + 1), end});
    absl::SubstituteAndAppend(&ids,
                              "if(d1 < end$1 - 1, tokens$0{$2:(d1 - end$0)}, if(d1 < end$1, $3, ",
                              i, i + 1, type.dimensions()[0].name, numbers[1]);
  }
  std::string cell = absl::StrCat(ids, "0", std::string(2 * count + 1, ')'));
  if (feature.name == "tokenAttentionMask") cell = absl::StrCat("d1 < end", count);
  if (feature.name == "tokenTypeIds") cell = absl::StrCat("d1 >= end1 && d1 < end", count);
  return scope.Formula(absl::StrCat("tensor<float>(d0[1],d1[", numbers[2], "])(", cell, ")"),
                       names);
}

constexpr FeatureDefinition kFeatures[] = {
    {"bm25", 1, 1, "score", BindBm25},
    {"averageFieldLength", 1, 1, "out", BindAverageFieldLength},
    {"num_docs_indexed", 0, 0, "out", BindDocumentCount},
    {"tokenInputIds", 2, 64, "out", BindTokens},
    {"customTokenInputIds", 4, 64, "out", BindTokens},
    {"tokenTypeIds", 2, 64, "out", BindTokens},
    {"tokenAttentionMask", 2, 64, "out", BindTokens},
};

}  // namespace

absl::Span<const FeatureDefinition> TextFeatures() { return kFeatures; }

}  // namespace rankex
