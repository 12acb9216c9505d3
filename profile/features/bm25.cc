// bm25 in all its forms, and the statistics behind it.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/strip.h"
#include "base/status.h"
#include "expression/parser.h"
#include "profile/features/match_feature.h"

namespace rankex {
namespace {

// Vespa keeps counts and lengths in 16 bits.
constexpr uint32_t kMaxCount = 65'535;
// The rows whose sums lie in the cache at once.
constexpr uint32_t kBlock = 4096;

struct Bm25Settings {
  const Field* field = nullptr;
  std::string label;  // If set, only the terms that have it count.
  double k1 = 1.2;
  double b = 0.75;
  double average_length = 0;  // Not positive if it is to be measured.
  bool by_element = false;

  // Those under `feature` replace what it has.
  absl::Status ReadProperties(const std::string& feature, const FeatureScope& scope) {
    const char* average = by_element ? ".averageElementLength" : ".averageFieldLength";
    for (const auto& [name, value] :
         {std::pair(".k1", &k1), std::pair(".b", &b), std::pair(average, &average_length)}) {
      RANKEX_ASSIGN_OR_RETURN(*value, scope.NumberProperty(feature + name, *value));
    }
    return absl::OkStatus();
  }
};

// One query's terms in one field.
class Bm25 {
 public:
  static absl::StatusOr<Bm25> Start(const Bm25Settings& settings, const QueryContext& context) {
    const Field& field = *settings.field;
    Bm25 bm25(context.matcher, context.documents.FindIndex(field.name));
    RANKEX_ASSIGN_OR_RETURN(const std::vector<Term> terms, context.matcher.TermsOn(field));
    for (const Term& term : terms) {
      if (!settings.label.empty() && term.node->style.label != settings.label) continue;
      const double idf = Idf(term, context.matcher);
      const bool counts =
          context.matcher.HasPositions(term) && (field.bm25_enabled || settings.by_element);
      bm25.terms_.push_back({term, idf, counts ? idf * (settings.k1 + 1) : 0, counts});
    }
    if (bm25.terms_.empty()) return bm25;
    const FieldTotals& totals = context.documents.TotalsOf(field.name);
    const double average = settings.average_length > 0 ? settings.average_length
                           : settings.by_element       ? totals.average_element_length()
                                                       : totals.average_length();
    bm25.base_ = settings.k1 * (1 - settings.b);
    bm25.per_word_ = settings.k1 * settings.b / average;
    return bm25;
  }

  // Words whose postings say it all are scored from those, and only other terms from the record.
  void Score(RowSpan rows, absl::Span<double> scores) const {
    std::vector<Word> words;
    std::vector<const Weighted*> others;
    for (const Weighted& term : terms_) {
      const TextIndex::Postings* postings = matcher_.PlainPostings(term.term);
      postings == nullptr ? others.push_back(&term)
                          : words.push_back({&term, *postings, RowCursor(postings->rows)});
    }
    ScoreWords(words, rows, scores);
    if (!others.empty()) AddOthers(others, rows, scores);
  }

  // Visits each term that matches, with its share of the score.
  void ForEachTerm(uint32_t row, absl::FunctionRef<void(const Term&, double)> visit) const {
    const MatchRecord record = matcher_.Unpack(row);
    for (const Weighted& term : terms_) {
      const TermMatch& match = record[term.term.slot];
      if (match.is_match) visit(term.term, Share(term, match.count, match.field_length));
    }
  }

  // Adds each term's share of each element.
  void ScoreElements(uint32_t row, std::map<uint32_t, double>& scores) const {
    const MatchRecord record = matcher_.Unpack(row);
    for (const Weighted& term : terms_) {
      const std::vector<Occurrence>& all = record[term.term.slot].occurrences;
      for (size_t first = 0, end = 0; first < all.size(); first = end) {
        while (end < all.size() && all[end].element == all[first].element) ++end;
        scores[all[first].element] += Share(term, end - first, all[first].element_length);
      }
    }
  }

 private:
  struct Weighted {
    Term term;
    double idf;
    double limit;  // What very many occurrences would score.
    bool counts;
  };
  struct Word {
    const Weighted* term;
    TextIndex::Postings postings;
    RowCursor cursor;
  };

  Bm25(Matcher& matcher, const TextIndex* index) : matcher_(matcher), index_(index) {}

  static double Idf(const Term& term, Matcher& matcher) {
    const TermStyle& style = term.node->style;
    if (style.significance && !style.frequency) return *style.significance;
    const TermStyle::Frequency frequency = matcher.Frequency(term);
    const auto all = static_cast<double>(std::max<uint64_t>(frequency.total, 1));
    const double some = std::clamp(static_cast<double>(frequency.documents), 1.0, all);
    return std::log(1 + (all - some + 0.5) / (some + 0.5));
  }

  double Share(const Weighted& term, uint32_t count, uint32_t length) const {
    if (!term.counts) return term.idf;
    const double times = std::min(count, kMaxCount);
    return times * term.limit / (times + (base_ + per_word_ * std::min(length, kMaxCount)));
  }

  // Adds to the sums of the rows, which lie less than kBlock from the first. It may add to those of
  // the rows between them too.
  void AddWord(Word& word, RowSpan rows, double* sums) const {
    const TextIndex::Postings postings = word.postings;
    const Weighted term = *word.term;
    const auto add = [&, first = rows[0]](size_t posting) {
      const uint32_t row = postings.rows[posting];
      sums[row - first] += Share(term, postings.count(posting), index_->length(row));
    };
    const size_t begin = word.cursor.MoveTo(rows.front());
    const size_t end = Seek(postings.rows, begin, rows.back() + 1);
    if (end - begin <= 8 * rows.size()) {
      for (size_t posting = begin; posting < end; ++posting) add(posting);
      return;
    }
    for (const uint32_t row : rows) {
      if (word.cursor.Find(row)) add(word.cursor.place());
    }
  }

  void ScoreWords(std::vector<Word>& words, RowSpan rows, absl::Span<double> scores) const {
    if (words.empty() || rows.empty()) return;
    std::vector<double> sums(rows.size() > 1 ? kBlock : 1);
    for (size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
      const uint32_t first = rows[begin];
      do {
        sums[rows[end++] - first] = 0;
      } while (end < rows.size() && rows[end] > rows[end - 1] && rows[end] - first < kBlock);
      for (Word& word : words) AddWord(word, rows.subspan(begin, end - begin), sums.data());
      for (size_t i = begin; i < end; ++i) scores[i] = sums[rows[i] - first];
    }
  }

  void AddOthers(const std::vector<const Weighted*>& others, RowSpan rows,
                 absl::Span<double> scores) const {
    RowList sorted(rows.begin(), rows.end());
    if (!std::ranges::is_sorted(sorted)) std::ranges::sort(sorted);
    RowUnion candidates;
    for (const Weighted* term : others) candidates.Add(matcher_.Candidates(term->term, sorted));
    const RowList wanted = candidates.Take();
    RowCursor cursor(wanted);
    for (size_t i = 0; i < rows.size(); ++i) {
      if (!cursor.Find(rows[i])) continue;
      const MatchRecord record = matcher_.Unpack(rows[i]);
      for (const Weighted* term : others) {
        const TermMatch& match = record[term->term.slot];
        if (match.is_match) scores[i] += Share(*term, match.count, match.field_length);
      }
    }
  }

  Matcher& matcher_;
  const TextIndex* index_;
  std::vector<Weighted> terms_;
  // The count at which a term reaches half its limit: at length 0, and more for each word.
  double base_ = 0;
  double per_word_ = 0;
};

absl::StatusOr<Bm25Settings> ReadSettings(absl::string_view field, bool by_element,
                                          const FeatureScope& scope) {
  Bm25Settings settings = {.by_element = by_element};
  absl::ConsumePrefix(&field, "field:");
  RANKEX_ASSIGN_OR_RETURN(settings.field, TextField(std::string(field), scope));
  RANKEX_RETURN_IF_ERROR(settings.ReadProperties(absl::StrCat("bm25(", field, ")"), scope));
  return settings;
}

absl::StatusOr<NodeId> BindBm25(const Feature& feature, FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(Bm25Settings settings, ReadSettings(feature.arguments[0], false, scope));
  if (feature.arguments.size() > 1) {
    absl::string_view label = feature.arguments[1];
    if (!absl::ConsumePrefix(&label, "label:"))
      return Invalid("expected label: NAME after the field");
    settings.label = StripQuotes(label);
  }
  const auto compute = [settings](const QueryContext& context, RowSpan rows,
                                  Column& column) -> absl::Status {
    RANKEX_ASSIGN_OR_RETURN(const Bm25 bm25, Bm25::Start(settings, context));
    std::vector<double> scores(rows.size());
    bm25.Score(rows, absl::MakeSpan(scores));
    column.AppendScalars(scores);
    return absl::OkStatus();
  };
  const std::string name = Feature{feature.name, feature.arguments}.ToString();
  const NodeId input = AddMatchInput(name, TensorType(), *settings.field, compute, scope);
  scope.bound().sources.at(name).parts = [settings](const QueryContext& context,
                                                    uint32_t row) -> absl::StatusOr<FeatureParts> {
    RANKEX_ASSIGN_OR_RETURN(const Bm25 bm25, Bm25::Start(settings, context));
    FeatureParts parts;
    bm25.ForEachTerm(row, [&](const Term& term, double share) {
      const TermStyle::Frequency frequency = context.matcher.Frequency(term);
      parts.emplace_back(absl::StrCat(term.node->ToString(), ", in ", frequency.documents, " of ",
                                      frequency.total, " documents"),
                         share);
    });
    return parts;
  };
  return input;
}

// An input with one mapped dimension, whose cells `fill` finds.
template <typename Label>
NodeId AddCells(const std::string& name, const TensorType& type, const Bm25Settings& settings,
                void (*fill)(const Bm25&, uint32_t, std::map<Label, double>&),
                FeatureScope& scope) {
  const auto compute = [settings, fill](const QueryContext& context, RowSpan rows,
                                        Column& column) -> absl::Status {
    RANKEX_ASSIGN_OR_RETURN(const Bm25 bm25, Bm25::Start(settings, context));
    for (const uint32_t row : rows) {
      std::map<Label, double> scores;
      fill(bm25, row, scores);
      TensorBuilder cells(column.type());
      for (const auto& [label, score] : scores) cells.Subspace({absl::StrCat(label)})[0] = score;
      column.Append(cells.Build());
    }
    return absl::OkStatus();
  };
  return AddMatchInput(name, type, *settings.field, compute, scope);
}

// elementwise(bm25(f), dimension, cell type)
absl::StatusOr<NodeId> BindElementwise(const Feature& feature, FeatureScope& scope) {
  absl::string_view field = feature.arguments[0];
  if (!absl::ConsumePrefix(&field, "bm25(") || !absl::ConsumeSuffix(&field, ")")) return kNoNode;
  RANKEX_ASSIGN_OR_RETURN(const TensorType type, ImpliedType(feature));
  RANKEX_ASSIGN_OR_RETURN(Bm25Settings settings, ReadSettings(field, true, scope));
  Feature whole = {feature.name, feature.arguments};
  const std::string name = whole.ToString();
  whole.arguments.resize(3, "double");
  for (const std::string& spelling : {name, whole.ToString()}) {
    RANKEX_RETURN_IF_ERROR(settings.ReadProperties(spelling, scope));
  }
  const auto fill = [](const Bm25& bm25, uint32_t row, std::map<uint32_t, double>& scores) {
    bm25.ScoreElements(row, scores);
  };
  return AddCells<uint32_t>(name, type, settings, fill, scope);
}

absl::StatusOr<NodeId> BindForLabels(const Feature& feature, FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(const TensorType type, ImpliedType(feature));
  RANKEX_ASSIGN_OR_RETURN(const Bm25Settings settings,
                          ReadSettings(feature.arguments[0], false, scope));
  const auto fill = [](const Bm25& bm25, uint32_t row, std::map<std::string, double>& scores) {
    bm25.ForEachTerm(row, [&](const Term& term, double share) {
      if (!term.node->style.label.empty() && share != 0) scores[term.node->style.label] += share;
    });
  };
  return AddCells<std::string>(Feature{feature.name, feature.arguments}.ToString(), type, settings,
                               fill, scope);
}

// A value of the query and the collection, which is the same for every document.
NodeId AddStatistic(const Feature& feature, const TensorType& type, const Field* field,
                    decltype(InputSource::read) read, FeatureScope& scope) {
  InputSource source = {.kind = InputSource::Kind::kQuery, .read = std::move(read)};
  if (field != nullptr) source.indexes = IndexesFor({field}, scope.schema());
  return scope.AddInput(Feature{feature.name, feature.arguments}.ToString(), type,
                        std::move(source));
}

absl::StatusOr<NodeId> BindFrequencies(const Feature& feature, FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(const Field* const field, TextField(feature.arguments[0], scope));
  RANKEX_ASSIGN_OR_RETURN(const TensorType type, ImpliedType(feature));
  const auto read = [field, type](const QueryContext& context) -> absl::StatusOr<Tensor> {
    RANKEX_ASSIGN_OR_RETURN(const std::vector<Term> terms, context.matcher.TermsOn(*field));
    TensorBuilder cells(type);
    for (const Term& term : terms) {
      cells.Subspace({absl::StrCat(term.number)})[0] =
          static_cast<double>(context.matcher.Frequency(term).documents);
    }
    return cells.Build();
  };
  return AddStatistic(feature, type, field, read, scope);
}

absl::StatusOr<NodeId> BindAverageLength(const Feature& feature, FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(const Field* const field, TextField(feature.arguments[0], scope));
  const auto read = [field](const QueryContext& context) -> absl::StatusOr<Tensor> {
    const Documents& documents = context.documents;
    if (documents.FindIndex(field->name) == nullptr) return documents.WhyMissing(field->name);
    return Tensor(documents.TotalsOf(field->name).average_length());
  };
  return AddStatistic(feature, TensorType(), field, read, scope);
}

absl::StatusOr<NodeId> BindDocumentCount(const Feature& feature, FeatureScope& scope) {
  const auto read = [](const QueryContext& context) {
    return Tensor(static_cast<double>(context.documents.collection_size()));
  };
  return AddStatistic(feature, TensorType(), nullptr, read, scope);
}

constexpr FeatureDefinition kBm25Features[] = {
    {"bm25", 1, 2, "score", BindBm25},
    {"bm25_for_labels", 1, 1, "score", BindForLabels},
    {"elementwise", 2, 3, "score", BindElementwise},
    {"queryTermDocumentFrequency", 1, 1, "out", BindFrequencies},
    {"averageFieldLength", 1, 1, "out", BindAverageLength},
    {"num_docs_indexed", 0, 0, "out", BindDocumentCount},
};

}  // namespace

absl::Span<const FeatureDefinition> Bm25Features() { return kBm25Features; }

}  // namespace rankex
