// Runs a query tree over documents. It says which of them match, and where in one each term is:
//
//   Matcher matcher(tree.root, documents, rankings, distances);
//   for (const uint32_t row : *matcher.Select()) Use(matcher.Unpack(row));
//
// select.cc works on all the documents at once, and unpack.cc on one.

#ifndef RANKEX_SEARCH_MATCH_MATCHER_H_
#define RANKEX_SEARCH_MATCH_MATCHER_H_

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "search/match/probe.h"

namespace rankex {

// By field, where a rank profile says otherwise than the field itself.
using FieldRankings = std::map<std::string, FieldRanking, std::less<>>;
const FieldRanking& RankingOf(const Field& field, const FieldRankings& rankings);

// Serves one thread. All that it is given must outlive it.
class Matcher {
 public:
  struct Host {
    // From the vector of a nearestNeighbor to each of the rows; the largest double for no vector.
    std::function<absl::StatusOr<std::vector<double>>(const QueryNode&, RowSpan)> measure;
    // Called now and then. An error from it ends the selecting.
    std::function<absl::Status()> interrupt;
    // By row. Of two neighbours at one distance the lower wins, or without this the earlier row.
    absl::Span<const uint32_t> precedence;
  };

  Matcher(const QueryNode& root, const Documents& documents, const FieldRankings& rankings,
          Host host);
  Matcher(const Matcher&) = delete;

  // Takes time in proportion to the postings that the query touches, and to the documents whose
  // attributes or vectors it has to look at.
  absl::StatusOr<RowList> Select();

  // In a hit, a term matches only if every operator above it does. In any other document it stands
  // by itself. Valid until the next call.
  MatchRecord Unpack(uint32_t row);

  // Each term once, with its first field.
  absl::Span<const Term> terms() const { return terms_; }
  // Those that search a field. Fails if the documents lack what it takes to score them.
  absl::StatusOr<std::vector<Term>> TermsOn(const Field& field);
  // Gives each nearestNeighbor its raw scores, also where nothing was selected.
  absl::Status MeasureNeighbors();

  // A term's documents, and those of the collection, unless an annotation says them.
  TermStyle::Frequency Frequency(const Term& term);
  // From 0.5 for a term in every document to 1.
  double Significance(const Term& term);
  static double Significance(TermStyle::Frequency frequency);
  // Between a term and the one before it.
  static double Connectedness(const QueryNode& before, const QueryNode& term);

  // A word's postings, if they are all that Unpack() would say about it in any document; or null.
  const TextIndex::Postings* PlainPostings(const Term& term) const;
  bool HasPositions(const Term& term) const { return slots_[term.slot].keeps_positions; }
  // Those among the rows in which the term may match.
  RowList Candidates(const Term& term, const RowList& rows);

 private:
  struct Step {
    const QueryNode* node = nullptr;
    std::vector<Step> children;
    size_t first_slot = 0;
    std::vector<Probe> probes;  // Of a leaf, by field.
    size_t estimate = 0;
    bool is_ready = true;   // The documents have all that it and its children search.
    bool is_gated = false;  // It may match in a hit while an operator above it does not.
    bool is_match = false;  // In the document last unpacked.
    std::optional<uint64_t> frequency;

    // Of a nearestNeighbor, once it has been run.
    std::optional<RowList> neighbors;
    std::vector<double> closeness;
    RowCursor cursor;

    size_t slots() const;
  };
  struct Slot {
    Step* step = nullptr;
    bool keeps_positions = true;
  };
  // What is around a node.
  struct Setting {
    bool is_certain = true;  // It matches in every hit.
    bool is_gated = false;
    bool is_ranked = true;
  };
  enum class Bias : uint8_t {
    kAtLeast,  // A nearestNeighbor that has not run matches every document,
    kAtMost,   // or none.
    kLoose,    // Nothing is excluded, as within one element it might not be.
  };

  void Build(const QueryNode& node, Setting setting, Step& step);
  void AddSlots(Step& step);
  absl::Status Lack(const Step& step) const;
  uint64_t Count(Step& step, size_t field);
  uint64_t Count(Step& step);

  RowList Select(Step& step, const RowList* within, Bias bias);
  void Gather(Step& step, const RowList* within, Bias bias, RowUnion& rows);
  RowList SelectAll(absl::Span<Step> steps, const RowList* within, Bias bias);
  RowList Everything(const RowList* within) const;
  absl::Status FindNeighbors(Step& step, const RowList& rows, bool is_limited);
  bool IsInterrupted();

  bool Match(Step& step, uint32_t row);
  bool MatchLeaf(Step& step, uint32_t row);
  bool MatchPositions(Step& step);
  bool MatchElements(Step& step);
  RowList ElementsOf(const Step& step) const;
  void KeepElements(Step& step, const RowList& elements);
  void Hide(const Step& step, bool is_hidden);
  absl::Span<TermMatch> MatchesOf(const Step& step) {
    return absl::MakeSpan(record_).subspan(step.first_slot, step.slots());
  }

  const Documents& documents_;
  const FieldRankings& rankings_;
  Host host_;
  Step root_;
  std::vector<Term> terms_;
  std::vector<Slot> slots_;
  std::vector<Step*> neighbor_steps_;
  std::vector<TermMatch> record_;
  bool has_gates_ = false;
  std::vector<size_t> bare_slots_;  // Those that keep no positions.
  absl::Status interruption_;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_MATCH_MATCHER_H_
