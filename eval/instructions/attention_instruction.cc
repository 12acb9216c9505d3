#include "eval/instructions/attention_instruction.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/str_cat.h"
#include "eval/instructions/cell_instructions.h"
#include "eval/instructions/token_instructions.h"
#include "eval/runtime/interrupt.h"
#include "optimizer/fuse_attention.h"

namespace rankex {
namespace {

// The scores of so many queries, in whole tiles of a product, stay in the cache between the two.
constexpr size_t kQueriesAtOnce = 24;

constexpr float kHidden = -std::numeric_limits<float>::infinity();

constexpr size_t kFetchedAhead = 12;

void FetchCells(const float* cells, size_t count) {
  constexpr size_t kLine = 64 / sizeof(float);
  for (size_t i = 0; i < count; i += kLine) __builtin_prefetch(cells + i);
}

// A contiguous vector for each head and token.
struct Vectors {
  Vectors(Emitter& emitter, FrameId frame, const Value& value, const TensorType& type,
          const std::string& along, const std::string& inner, const Dimensions& all_heads)
      : index(value.index.value_or(Index())),
        length(type.Find(along)->size),
        size(type.Find(inner)->size) {
    const Dimensions shape = type.indexed_dimensions();
    cells = value.cells;
    if (cells.cell_type != CellType::kFloat || cells.Stride(inner) != 1) {
      cells = Materialize(emitter, cells, Chain(Select(shape, {inner}, false), {*type.Find(inner)}),
                          CellType::kFloat);
    }
    cells = emitter.Import(cells, value.index ? index.subspaces : frame);
    stride = cells.Stride(along);
    heads = OffsetsOf(cells.Collapse(all_heads));
  }

  Cells cells;
  Index index;  // Without slots if all the tokens are present.
  size_t length;
  size_t size;
  int64_t stride = 0;
  std::vector<int64_t> heads;
};

// Those of one row of the frame.
class Tokens {
 public:
  Tokens(const Machine& machine, const Vectors& vectors, size_t row)
      : vectors_(vectors), rows_(machine, vectors.cells), row_(row), count_(vectors.length) {
    const auto* offsets = machine.Read<uint32_t>(vectors.index.offsets);
    if (offsets == nullptr) return;
    row_ = offsets[row];
    count_ = offsets[row + 1] - row_;
    labels_ = machine.Read<LabelId>(vectors.index.labels) + row_;
  }

  size_t count() const { return count_; }
  int64_t Position(size_t i) const {
    return static_cast<int64_t>(labels_ ? PositionOf(labels_, i) : i);
  }
  const float* At(size_t i, size_t head) const {
    return rows_.At<float>(labels_ ? row_ + i : row_) + vectors_.heads[head] +
           vectors_.stride * static_cast<int64_t>(i);
  }
  // The vectors of one head are too far apart for the processor to fetch them unasked.
  void Fetch(size_t i, size_t head) const {
    if (i < count_) FetchCells(At(i, head), vectors_.size);
  }

 private:
  const Vectors& vectors_;
  Rows rows_;
  size_t row_;
  size_t count_;
  const LabelId* labels_ = nullptr;
};

// One head of one row, with its keys and values laid out as the right sides of two products.
struct Head {
  size_t number;
  const Tokens& queries;
  const Tokens& keys;
  size_t padded;  // The count of the keys, in whole panels and strips.
  const float* bias;
  float* packed_keys;
  float* packed_values;
  float* scores;
  float* bias_row;
  float* out;
};

struct AttentionJob {
  void Run(Machine& machine) const {
    const size_t heads = queries.heads.size();
    const size_t unit = std::max(kernels->floats.panel_width, kStripPadding);
    const size_t out_size = heads * values.size;
    float* out = machine.Write<float>(result, machine.Count(result_count),
                                      std::max<size_t>(queries.length, 1) * out_size);
    for (size_t r = 0; r < machine.Count(count); ++r) {
      const Tokens q(machine, queries, r);
      const Tokens k(machine, keys, r);
      const Tokens v(machine, values, r);
      const size_t padded = RoundUp(k.count(), unit);
      auto* scores = machine.Borrow<float>(Machine::kThird, kQueriesAtOnce + 1, padded);
      auto* packed_keys = machine.Borrow<float>(Machine::kFirst, padded, keys.size);
      auto* packed_values =
          machine.Borrow<float>(Machine::kSecond, k.count(), RoundUp(values.size, unit));
      for (size_t h = 0; h < heads; ++h) {
        const Head head = {h,
                           q,
                           k,
                           padded,
                           bias ? Rows(machine, *bias).At<float>(r) + bias_heads[h] : nullptr,
                           packed_keys,
                           packed_values,
                           scores,
                           scores + kQueriesAtOnce * padded,
                           out + h * values.size};
        Pack(head, v);
        for (size_t first = 0; first < q.count(); first += kQueriesAtOnce) Attend(head, first);
      }
      out += q.count() * out_size;
    }
  }

  void Pack(const Head& head, const Tokens& v) const {
    const size_t width = kernels->floats.panel_width;
    const size_t count = head.keys.count();
    std::fill(head.packed_keys + count / width * width * keys.size,
              head.packed_keys + head.padded * keys.size, 0.0F);
    if (values.size % width != 0)
      std::fill_n(head.packed_values, count * RoundUp(values.size, width), 0.0F);
    for (size_t j = 0, lane = 0; j < count; ++j, lane = lane + 1 == width ? 0 : lane + 1) {
      head.keys.Fetch(j + kFetchedAhead, head.number);
      v.Fetch(j + kFetchedAhead, head.number);
      const float* key = head.keys.At(j, head.number);
      float* column = head.packed_keys + (j - lane) * keys.size + lane;
      for (size_t d = 0; d < keys.size; ++d) column[d * width] = key[d];
      const float* value = v.At(j, head.number);
      for (size_t e = 0; e < values.size; e += width) {
        std::copy_n(value + e, std::min(width, values.size - e),
                    head.packed_values + e * count + j * width);
      }
    }
  }

  void LoadBias(const Head& head, size_t query) const {
    const float* row = bias ? head.bias + head.queries.Position(query) * bias_per_query : nullptr;
    for (size_t j = 0; j < head.keys.count(); ++j)
      head.bias_row[j] = row != nullptr ? row[head.keys.Position(j) * bias_per_key] : 0;
    std::fill(head.bias_row + head.keys.count(), head.bias_row + head.padded, kHidden);
  }

  void Attend(const Head& head, size_t first) const {
    const size_t m = std::min(kQueriesAtOnce, head.queries.count() - first);
    const float* query_rows[kQueriesAtOnce];
    float* score_rows[kQueriesAtOnce];
    float* out_rows[kQueriesAtOnce];
    for (size_t i = 0; i < m; ++i) {
      query_rows[i] = head.queries.At(first + i, head.number);
      score_rows[i] = head.scores + i * head.padded;
      out_rows[i] = head.out + (first + i) * queries.heads.size() * values.size;
    }
    Multiply(query_rows, head.packed_keys, score_rows, m, head.padded, keys.size);
    Powers powers[kQueriesAtOnce];
    for (size_t i = 0; i < m; ++i) {
      head.queries.Fetch(first + kQueriesAtOnce + i, head.number);
      FetchCells(out_rows[i], values.size);
      if (first + i == 0 || bias_per_query != 0) LoadBias(head, first + i);
      powers[i] = kernels->exponentiate(score_rows[i], head.bias_row, head.padded,
                                        static_cast<float>(attention.scale));
    }
    Multiply(score_rows, head.packed_values, out_rows, m, values.size, head.keys.count());
    for (size_t i = 0; i < m; ++i) {
      const bool is_zero =
          attention.zeros == Attention::Zeros::kAlways
              ? std::isnan(powers[i].sum)
              : attention.zeros == Attention::Zeros::kWithoutKeys && powers[i].highest == kHidden;
      const float factor = 1 / powers[i].sum;
      for (float& cell : absl::MakeSpan(out_rows[i], values.size)) cell *= factor;
      if (is_zero) std::fill_n(out_rows[i], values.size, 0.0F);
    }
    CountWork(m * head.padded * (keys.size + values.size));
  }

  void Multiply(const float* const* a, const float* packed_b, float* const* c, size_t m, size_t n,
                size_t depth) const {
    constexpr int64_t kStart = 0;
    kernels->floats.gemm({.a_rows = a,
                          .c_rows = c,
                          .m = m,
                          .n = n,
                          .run_offsets = &kStart,
                          .runs = 1,
                          .run_length = depth,
                          .packed_b = packed_b});
  }

  Vectors queries;
  Vectors keys;
  Vectors values;
  Attention attention;
  const Kernels* kernels = nullptr;
  Slot count = kNoSlot;
  std::optional<Cells> bias;
  std::vector<int64_t> bias_heads;
  int64_t bias_per_query = 0;
  int64_t bias_per_key = 0;
  Slot result = kNoSlot;
  Slot result_count = kNoSlot;
};

}  // namespace

Value EmitAttention(Emitter& emitter, FrameId frame, const Node& node,
                    std::vector<Value> operands) {
  const Dimensions shape = node.type->indexed_dimensions();
  const Dimensions heads = Select(shape, {Attention::kQuery, Attention::kWidth}, false);
  const auto type = [&](size_t i) -> const TensorType& {
    return emitter.graph().type(node.operands[i]);
  };
  operands[0] = EmitRepeat(emitter, frame, operands[0]);
  AttentionJob job = {
      {emitter, frame, operands[0], type(0), Attention::kQuery, Attention::kDepth, heads},
      {emitter, frame, operands[1], type(1), Attention::kKey, Attention::kDepth, heads},
      {emitter, frame, operands[2], type(2), Attention::kKey, Attention::kWidth, heads},
      node.Get<Attention>(),
      &emitter.kernels(),
      emitter.CountOf(frame)};
  Slots reads(job.queries.cells, job.keys.cells, job.values.cells, job.queries.index,
              job.keys.index);
  if (operands.size() > 3) {
    const Cells& given = operands[3].cells;
    const Cells bias = emitter.Import(
        Materialize(emitter, given, given.OutermostFirst(type(3).dimensions()), CellType::kFloat),
        frame);
    job.bias = bias;
    job.bias_heads = OffsetsOf(bias.Collapse(heads));
    job.bias_per_query = bias.Stride(Attention::kQuery);
    job.bias_per_key = bias.Stride(Attention::kKey);
    reads.Add(bias);
  }
  const std::optional<Index>& index = operands[0].index;
  const FrameId result_frame = index ? index->subspaces : frame;
  const Dimensions order = Chain(Chain(Select(shape, {Attention::kQuery}, true), heads),
                                 Select(shape, {Attention::kWidth}, true));
  const Cells result = emitter.NewCells(result_frame, CellType::kFloat, order);
  job.result = result.data;
  reads.Add(job.result_count = emitter.CountOf(result_frame));
  const auto tokens = [&](const Vectors& vectors) {
    return vectors.length > 0 ? static_cast<double>(vectors.length)
                              : emitter.SubspacesPerRow(vectors.index);
  };
  emitter.Emit({.kernel = "attention",
                .description = absl::StrCat("$2 weighted by the softmax of $0 * $1, in ",
                                            CellsOf(heads), " heads"),
                .frame = frame,
                .reads = reads,
                .writes = result.data,
                .cost = 2 * tokens(job.queries) * tokens(job.keys) *
                        static_cast<double>(CellsOf(heads) * (job.keys.size + job.values.size)),
                .run = [job](Machine& machine) { job.Run(machine); }});
  return {result, index};
}

}  // namespace rankex
