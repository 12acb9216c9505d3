#include <rankex/text.h>

#include "api/access.h"
#include "base/status.h"
#include "model/text/cross_encoder.h"

namespace rankex::api {

#pragma GCC visibility push(hidden)

struct Tokenizer::Impl {
  tokenizer::Tokenizer tokenizer;
};

struct CrossEncoder::Impl {
  rankex::CrossEncoder encoder;
  int threads = 1;
};

#pragma GCC visibility pop

Result<Tokenizer> Tokenizer::Load(const std::string& path) {
  return GuardResult<Tokenizer>([&]() -> absl::StatusOr<Tokenizer> {
    auto [handle, impl] = Access::Make<Tokenizer>();
    RANKEX_ASSIGN_OR_RETURN(impl->tokenizer, LoadTokenizer(path));
    return handle;
  });
}

Result<Tokens> Tokenizer::Encode(std::span<const std::string> texts, size_t most_tokens) const {
  return GuardResult<Tokens>([&]() -> absl::StatusOr<Tokens> {
    if (texts.empty() || texts.size() > 2) return Invalid("a tokenizer takes one text or a pair");
    const tokenizer::Tokenizer& tokenizer = impl_->tokenizer;
    std::vector<tokenizer::Ids> ids;
    for (const std::string& text : texts) {
      RANKEX_ASSIGN_OR_RETURN(ids.emplace_back(), tokenizer.Split(text));
    }
    if (most_tokens == 0) most_tokens = tokenizer.max_length().value_or(SIZE_MAX);
    RANKEX_ASSIGN_OR_RETURN(tokenizer::Encoding encoding, tokenizer.Frame(ids, most_tokens));
    return Tokens{std::move(encoding.ids), std::move(encoding.type_ids)};
  });
}

Result<CrossEncoder> CrossEncoder::Load(const std::string& path,
                                        const CrossEncoderOptions& options) {
  return GuardResult<CrossEncoder>([&]() -> absl::StatusOr<CrossEncoder> {
    RANKEX_RETURN_IF_ERROR(CheckThreads(options.threads));
    auto [handle, impl] = Access::Make<CrossEncoder>();
    impl->threads = options.threads;
    RANKEX_ASSIGN_OR_RETURN(
        impl->encoder, rankex::CrossEncoder::Load(
                           path, {options.most_tokens, options.label, ToLimits(options.limits)}));
    return handle;
  });
}

size_t CrossEncoder::most_tokens() const { return impl_->encoder.most_tokens(); }

Result<std::vector<PairScore>> CrossEncoder::Score(const std::string& query,
                                                   std::span<const std::string> texts,
                                                   std::chrono::steady_clock::time_point deadline,
                                                   const Cut& cut) const {
  using Scores = std::vector<PairScore>;
  return GuardResult<Scores>([&]() -> absl::StatusOr<Scores> {
    const auto check = [deadline] {
      if (std::chrono::steady_clock::now() < deadline) return absl::OkStatus();
      return absl::DeadlineExceededError("the deadline has passed");
    };
    RANKEX_ASSIGN_OR_RETURN(
        const auto scored,
        impl_->encoder.Score(query, {texts.data(), texts.size()}, impl_->threads, check,
                             {cut.most_text_tokens, cut.is_allowed, cut.keeps_end}));
    Scores scores;
    for (const auto& [score, tokens] : scored) scores.push_back({score, tokens});
    return scores;
  });
}

}  // namespace rankex::api
