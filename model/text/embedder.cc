#include "model/text/embedder.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "base/opened_files.h"
#include "base/status.h"

namespace rankex {
namespace {

using Kind = EmbedderOptions::Kind;
using tokenizer::Ids;

// The start, the mark of a query or a document, and the end.
constexpr size_t kColbertMarks = 3;

size_t NumbersFor(const TensorType& type) {
  return type.subspace_size() * (type.cell_type() == CellType::kInt8 ? 8 : 1);
}

// From the first numbers, or from their signs, with the first in the highest bit.
void Fill(absl::Span<double> cells, CellType cell_type, const float* numbers) {
  for (double& cell : cells) {
    if (cell_type != CellType::kInt8) {
      cell = *numbers++;
      continue;
    }
    uint8_t byte = 0;
    for (int bit = 0; bit < 8; ++bit) byte = byte << 1 | (*numbers++ > 0 ? 1 : 0);
    cell = static_cast<int8_t>(byte);
  }
}

void Normalize(absl::Span<double> cells) {
  const double length =
      std::sqrt(std::inner_product(cells.begin(), cells.end(), cells.begin(), 0.0));
  for (double& cell : cells) cell /= length;
}

}  // namespace

absl::StatusOr<std::unique_ptr<const Embedder>> Embedder::Load(EmbedderOptions options) {
  auto embedder = std::make_unique<Embedder>();
  embedder->options_ = std::move(options);
  if (embedder->options_.kind != Kind::kTokenizer) RANKEX_RETURN_IF_ERROR(embedder->Prepare());
  return embedder;
}

absl::Status Embedder::Prepare() {
  const OpenedFiles opened;
  RANKEX_ASSIGN_OR_RETURN(transformer_, Transformer::Load(options_.model));
  if (!options_.cache_folder.empty() || EmbeddingCache::keeps_in_memory())
    cache_ = std::make_unique<EmbeddingCache>(options_.cache_folder, opened.paths());
  if (options_.kind == Kind::kSplade) {
    RANKEX_ASSIGN_OR_RETURN(spellings_, options_.tokenizer.Spellings());
    spellings_.resize(transformer_->width());
  }
  const TransformerOptions& model = options_.model;
  settings_ = absl::StrJoin(
      std::tuple(static_cast<int>(model.pooling), model.ids, model.mask, model.type_ids,
                 model.output, options_.normalizes, std::bit_cast<uint64_t>(options_.threshold),
                 std::bit_cast<uint64_t>(HashString(absl::StrJoin(spellings_, "\n")))),
      "\n");
  if (options_.kind != Kind::kColbert) return absl::OkStatus();
  for (size_t* most : {&options_.query_tokens, &options_.document_tokens}) {
    *most = std::min(*most, transformer_->most_tokens());
    if (*most <= kColbertMarks)
      return Invalid("a limit of ", *most, " tokens leaves no room for text");
  }
  for (char c = '!'; c <= '~'; ++c) {
    if (!absl::ascii_ispunct(c)) continue;
    RANKEX_ASSIGN_OR_RETURN(const Ids ids, options_.tokenizer.Split({&c, 1}));
    punctuation_.insert(punctuation_.end(), ids.begin(), ids.end());
  }
  std::ranges::sort(punctuation_);
  return absl::OkStatus();
}

absl::Status Embedder::Check(const TensorType& type, bool is_query) const {
  const Kind kind = options_.kind;
  const size_t mapped = kind == Kind::kColbert || kind == Kind::kSplade ? 1 : 0;
  const size_t indexed = kind == Kind::kSplade ? 0 : 1;
  if (type.mapped_count() != mapped || type.dimensions().size() != mapped + indexed) {
    return Invalid("it makes a tensor with ", mapped > 0 ? "one mapped" : "",
                   mapped + indexed > 1 ? " and " : "", indexed > 0 ? "one indexed" : "",
                   " dimension of each text, and not ", type.ToString());
  }
  const bool is_narrow = Decay(type.cell_type()) != type.cell_type();
  if (kind == Kind::kTokenizer && is_narrow)
    return Invalid("the cells of ", type.ToString(), " cannot hold the ids of tokens");
  if (kind == Kind::kColbert && is_query && type.cell_type() == CellType::kInt8)
    return Invalid("it does not pack the vectors of a query into int8 cells");
  if (kind == Kind::kTokenizer || kind == Kind::kSplade ||
      NumbersFor(type) <= transformer_->width())
    return absl::OkStatus();
  return Invalid(type.ToString(), " takes ", NumbersFor(type), " numbers, but the model gives ",
                 transformer_->width());
}

TransformerInput Embedder::MarkForColbert(Ids ids, bool is_query) const {
  const size_t most = is_query ? options_.query_tokens : options_.document_tokens;
  ids.resize(std::min(ids.size(), options_.model.most_tokens));
  if (!is_query)
    std::erase_if(ids, [&](int32_t id) { return std::ranges::binary_search(punctuation_, id); });
  ids.resize(std::min(ids.size(), most - kColbertMarks));
  ids.insert(ids.begin(), {options_.start_id, is_query ? options_.query_id : options_.document_id});
  ids.push_back(options_.end_id);
  const size_t masks = is_query ? most - ids.size() : 0;
  ids.insert(ids.end(), masks, options_.mask_id);
  return {{std::move(ids)}, masks};
}

absl::StatusOr<TransformerInput> Embedder::Tokenize(absl::string_view text, bool is_query) const {
  const std::string& prefix = is_query ? options_.query_prefix : options_.document_prefix;
  RANKEX_ASSIGN_OR_RETURN(Ids ids, options_.tokenizer.Split(absl::StrCat(prefix, text)));
  if (options_.kind == Kind::kTokenizer) return TransformerInput{{std::move(ids)}};
  if (options_.kind == Kind::kColbert) return MarkForColbert(std::move(ids), is_query);
  TransformerInput sequence;
  RANKEX_ASSIGN_OR_RETURN(sequence.tokens,
                          options_.tokenizer.Frame({std::move(ids)}, transformer_->most_tokens()));
  return sequence;
}

absl::StatusOr<Tensor> Embedder::Compute(const TransformerInput& sequence,
                                         const TensorType& type) const {
  RANKEX_ASSIGN_OR_RETURN(const std::vector<float> numbers, transformer_->Run(sequence));
  TensorBuilder builder(type);
  if (options_.kind == Kind::kDense) {
    Fill(builder.Subspace({}), type.cell_type(), numbers.data());
    if (options_.normalizes && type.cell_type() != CellType::kInt8) Normalize(builder.Subspace({}));
  } else if (options_.kind == Kind::kColbert) {
    const size_t dropped = options_.keeps_expansion ? 0 : sequence.unattended;
    for (size_t token = 0; token + dropped < sequence.tokens.ids.size(); ++token) {
      Fill(builder.Subspace({absl::StrCat(token)}), type.cell_type(),
           &numbers[token * transformer_->width()]);
    }
  } else {
    for (size_t id = 0; id < numbers.size(); ++id) {
      const double weight = std::log1p(std::max<double>(numbers[id], 0));
      if (weight > options_.threshold) builder.Subspace({spellings_[id]})[0] = weight;
    }
  }
  return builder.Build();
}

absl::StatusOr<Tensor> Embedder::Embed(absl::string_view text, const TensorType& type,
                                       bool is_query) const {
  RANKEX_RETURN_IF_ERROR(Check(type, is_query));
  RANKEX_ASSIGN_OR_RETURN(const TransformerInput sequence, Tokenize(text, is_query));
  const Ids& ids = sequence.tokens.ids;
  if (options_.kind == Kind::kTokenizer) {
    std::vector<double> cells(ids.begin(), ids.end());
    cells.resize(type.subspace_size());
    return Tensor::Dense(type, cells);
  }
  if (is_query || cache_ == nullptr) return Compute(sequence, type);
  const std::string key = absl::StrCat(settings_, type.ToString(), absl::StrJoin(ids, " "), "/",
                                       absl::StrJoin(sequence.tokens.type_ids, " "));
  if (std::optional<Tensor> kept = cache_->Find(key)) return *std::move(kept);
  RANKEX_ASSIGN_OR_RETURN(Tensor tensor, Compute(sequence, type));
  cache_->Add(key, tensor);
  return tensor;
}

}  // namespace rankex
