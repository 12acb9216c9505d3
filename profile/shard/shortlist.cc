#include "profile/shard/shortlist.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/status.h"

namespace rankex {
namespace {

// The shortlist's first phase runs twice.
constexpr size_t kDocumentsPerListed = 4;
// Of the values in hand: they, the engine's copy and the kernels' work fit a second-level cache.
constexpr size_t kChunkBytes = size_t{256} << 10;
// A window of up to this much is still in the cache when its last value has been written.
constexpr size_t kCachedBytes = size_t{1} << 20;
// Their values show how large the next chunk may be.
constexpr size_t kFirstRows = 4;

// Those that the first phase reads; nothing if it needs more than their columns.
std::optional<std::vector<uint32_t>> FirstInputs(const WindowInputs& inputs,
                                                 const Evaluation& first_phase) {
  if (!first_phase.check_messages.empty()) return std::nullopt;
  std::vector<uint32_t> read;
  for (const Input& column : first_phase.program->document_inputs()) {
    const std::optional<uint32_t> input = inputs.Find(column.name);
    if (!input) return std::nullopt;
    if (std::ranges::count(read, *input) == 0) read.push_back(*input);
  }
  return read;
}

bool Pays(const WindowInputs& inputs, const std::vector<uint32_t>& first, size_t documents) {
  size_t dense_bytes = 0;
  for (const uint32_t input : inputs.all()) {
    const bool is_field = input < inputs.fields().size();
    if (std::ranges::count(first, input) == 0) {
      // A number is read sooner than a score is computed again.
      if (!is_field || !inputs.fields()[input].field->type.is_number()) return true;
    } else if (is_field) {
      const TensorType& type = inputs.fields()[input].field->type.tensor;
      if (!type.is_dense() && type.subspace_size() > 1) return true;
      dense_bytes += type.subspace_size() * CellSize(type.cell_type());
    }
  }
  return dense_bytes * documents > kCachedBytes;
}

// Runs the first phase over rows of one window, a chunk at a time.
class Sieve {
 public:
  Sieve(const WindowInputs& inputs, std::vector<uint32_t> first, const Window& window,
        const Query& query, const std::function<absl::Status()>& interrupt, Ranker& ranker)
      : inputs_(inputs),
        first_(std::move(first)),
        window_(window),
        query_(query),
        interrupt_(interrupt),
        ranker_(ranker),
        scorer_(ranker.scorer(kFirstPhase)),
        lowest_(window.size),
        highest_(window.size) {}

  bool has_screen() const { return scorer_.HasScreen({}); }

  // Leaves the rows that the screen cannot rule out of the best `count`.
  absl::Status Screen(size_t count, std::vector<uint32_t>& rows) {
    RANKEX_RETURN_IF_ERROR(Run(rows, true));
    std::vector<double> sure = lowest_;
    for (double& score : sure) score = Sanitize(score);
    std::ranges::nth_element(sure, sure.begin() + std::ssize(sure) - static_cast<ptrdiff_t>(count));
    const double cutoff = sure[sure.size() - count];
    std::erase_if(rows, [&](uint32_t row) { return highest_[row] < cutoff; });
    return absl::OkStatus();
  }

  // Leaves the best `count` rows, and counts those of the others that the limit drops.
  absl::Status Choose(size_t count, std::optional<double> limit, Shortlist& list) {
    std::vector<uint32_t>& rows = list.rows;
    RANKEX_RETURN_IF_ERROR(Run(rows, false));
    const auto score = [&](uint32_t row) { return Sanitize(lowest_[row]); };
    const auto end = rows.begin() + static_cast<ptrdiff_t>(count);
    std::ranges::nth_element(rows, end, [&](uint32_t a, uint32_t b) {
      return score(a) > score(b) || (score(a) == score(b) && a < b);
    });
    list.dropped =
        std::count_if(end, rows.end(), [&](uint32_t row) { return limit && score(row) <= *limit; });
    rows.erase(end, rows.end());
    std::ranges::sort(rows);
    return absl::OkStatus();
  }

 private:
  // A score is both its bounds.
  absl::Status Run(absl::Span<const uint32_t> rows, bool screens) {
    std::vector<double> low;
    std::vector<double> high;
    for (size_t count = kFirstRows; !rows.empty();) {
      WindowPart part(rows.subspan(0, count));
      RANKEX_RETURN_IF_ERROR(inputs_.Load(first_, window_, interrupt_, part));
      low.resize(part.rows.size());
      high.resize(part.rows.size());
      // Whether a limit on memory is met must not depend on the screen.
      const bool is_bounded =
          screens && has_query_ &&
          scorer_.Bound(BatchOf(part), absl::MakeSpan(low), absl::MakeSpan(high)).ok();
      if (!is_bounded) RANKEX_RETURN_IF_ERROR(Score(part, absl::MakeSpan(low)));
      for (size_t i = 0; i < low.size(); ++i) {
        lowest_[part.rows[i]] = low[i];
        highest_[part.rows[i]] = is_bounded ? high[i] : low[i];
      }
      rows.remove_prefix(low.size());
      count = std::max<size_t>(1, low.size() * kChunkBytes / std::max<size_t>(part.bytes, 1));
    }
    return absl::OkStatus();
  }

  absl::Status Score(const WindowPart& part, absl::Span<double> scores) {
    if (std::exchange(has_query_, true)) return scorer_.Score(BatchOf(part), scores);
    // This gives the scorer the query, once for all the chunks.
    return ranker_.Score({.documents = part.documents, .query = query_, .interrupt = interrupt_},
                         scores);
  }

  Batch BatchOf(const WindowPart& part) {
    views_.clear();
    for (const Input& column : scorer_.program().document_inputs())
      views_.push_back(part.documents.FindColumn(column.name)->view);
    return {views_, part.rows.size()};
  }

  const WindowInputs& inputs_;
  const std::vector<uint32_t> first_;
  const Window& window_;
  const Query& query_;
  const std::function<absl::Status()>& interrupt_;
  Ranker& ranker_;
  Scorer& scorer_;
  bool has_query_ = false;
  std::vector<ColumnView> views_;
  // By row. NaN if the screen knows no bounds.
  std::vector<double> lowest_;
  std::vector<double> highest_;
};

}  // namespace

absl::StatusOr<Shortlist> MakeShortlist(const WindowInputs& inputs, const Window& window,
                                        const Query& query,
                                        const std::function<absl::Status()>& interrupt,
                                        Ranker& ranker) {
  const CompiledProfile& profile = ranker.profile();
  Shortlist list = {std::vector<uint32_t>(window.size)};
  std::iota(list.rows.begin(), list.rows.end(), 0);
  // All that are reranked may fall below the page.
  const size_t count = std::min(profile.RerankCount(kSecondPhase, query), window.size) +
                       std::min(query.hits, window.size);
  // The second phase's limit also drops documents that it has not seen, by their rescaled scores.
  if (!window.gather || count == 0 || count >= window.size / kDocumentsPerListed ||
      profile.DropLimit(kSecondPhase, query)) {
    return list;
  }
  std::optional<std::vector<uint32_t>> first = FirstInputs(inputs, profile.part(kFirstPhase));
  if (!first || !Pays(inputs, *first, window.size)) return list;

  Sieve sieve(inputs, *std::move(first), window, query, interrupt, ranker);
  const std::optional<double> limit = profile.DropLimit(kFirstPhase, query);
  if (sieve.has_screen() && !limit) RANKEX_RETURN_IF_ERROR(sieve.Screen(count, list.rows));
  if (list.rows.size() >= window.size / kDocumentsPerListed)
    RANKEX_RETURN_IF_ERROR(sieve.Choose(count, limit, list));
  return list;
}

}  // namespace rankex
