// The C interface for distributed search engines.

#include <rankex/shard.h>

#include <algorithm>

#include "api/access.h"
#include "api/c_call.h"
#include "base/memory.h"
#include "base/status.h"
#include "eval/runtime/interrupt.h"
#include "profile/shard/shard_profile.h"

struct rankex_buffer {
  rankex::Buffer buffer;
};
struct rankex_shard_profile {
  std::unique_ptr<const rankex::ShardProfile> profile;
};
struct rankex_shard_ranking {
  rankex::ShardRanking ranking;
};

namespace {

using rankex::c::Array;
using rankex::c::Call;

template <typename T>
T Take(absl::StatusOr<T> result) {
  rankex::c::Check(rankex::api::ToStatus(result.status()));
  return *std::move(result);
}

absl::string_view View(rankex_bytes bytes) {
  if (Array(bytes.data, bytes.size) == nullptr) Take<int>(rankex::Invalid("an argument is null"));
  return {static_cast<const char*>(bytes.data), bytes.size};
}

std::function<absl::Status()> ToCheck(rankex_interrupt interrupt) {
  if (interrupt.ask == nullptr) return nullptr;
  return [interrupt] {
    const int code = interrupt.ask(interrupt.user);
    if (code == 0) return absl::OkStatus();
    return code == RANKEX_DEADLINE_EXCEEDED
               ? absl::DeadlineExceededError("the query ran past its deadline")
               : absl::CancelledError("the query was cancelled");
  };
}

rankex::ShardQuery ToShardQuery(const rankex_shard_query& query) {
  return {View(query.body), query.hits, ToCheck(query.interrupt)};
}

absl::StatusOr<rankex::WindowValues> ToWindowValues(const rankex_values& values) {
  if (values.form < RANKEX_NUMBERS || values.form > RANKEX_STRINGS) {
    return rankex::Invalid("there is no form ", values.form);
  }
  if (Array(values.data, values.size) == nullptr) return rankex::Invalid("an argument is null");
  if (values.cell_bytes > values.size) return rankex::Invalid("cell_bytes is more than the size");
  return rankex::WindowValues{static_cast<rankex::WindowValues::Form>(values.form),
                              {static_cast<char*>(values.data), values.size},
                              values.cell_bytes};
}

std::vector<rankex::WindowValues> ToWindowValues(const rankex_values* values, size_t count) {
  if (Array(values, count) == nullptr) Take<int>(rankex::Invalid("an argument is null"));
  std::vector<rankex::WindowValues> all;
  all.reserve(count);
  for (const rankex_values& one : std::span(values, count))
    all.push_back(Take(ToWindowValues(one)));
  return all;
}

rankex::Window ToWindow(size_t documents, int flags) {
  if (documents > UINT32_MAX) Take<int>(rankex::Invalid("a window has too many documents"));
  return {.size = documents,
          .with_features = (flags & RANKEX_WITH_FEATURES) != 0,
          .with_explanation = (flags & RANKEX_WITH_EXPLANATION) != 0,
          .with_record = (flags & RANKEX_WITH_RECORD) != 0};
}

}  // namespace

rankex_memory rankex_memory_in_use() {
  const rankex::MemoryUsage usage = rankex::CountedMemory();
  return {usage.bytes, usage.refusals, usage.wanted};
}

void rankex_memory_set_limit(size_t bytes) { rankex::SetMemoryLimit(bytes); }

rankex_error* rankex_buffer_new(rankex_buffer** out) {
  return Call({out}, [&] { *out = new rankex_buffer; });
}

rankex_error* rankex_buffer_resize(rankex_buffer* buffer, size_t size) {
  return Call({buffer}, [&] {
    if (size > PTRDIFF_MAX) throw std::bad_alloc();
    buffer->buffer.Resize(size);
  });
}

void* rankex_buffer_data(const rankex_buffer* buffer) {
  return buffer != nullptr ? buffer->buffer.data() : nullptr;
}

size_t rankex_buffer_size(const rankex_buffer* buffer) {
  return buffer != nullptr ? buffer->buffer.size() : 0;
}

void rankex_buffer_free(rankex_buffer* buffer) { delete buffer; }

rankex_error* rankex_field_type(const char* type, char** out) {
  return Call({type, out},
              [&] { *out = rankex::c::NewString(Take(rankex::ParseFieldType(type)).ToString()); });
}

rankex_error* rankex_field_pack(const char* type, rankex_bytes json, rankex_buffer* out) {
  return Call({type, out}, [&] {
    const std::string packed =
        Take(rankex::PackFedTensor(Take(rankex::ParseFieldType(type)), View(json)));
    std::copy(packed.begin(), packed.end(), out->buffer.Reset<char>(packed.size()));
  });
}

rankex_error* rankex_field_unpack(const char* type, rankex_bytes packed, rankex_buffer* out) {
  return Call({type, out}, [&] {
    const std::string json =
        Take(rankex::UnpackStoredTensor(Take(rankex::ParseFieldType(type)), View(packed)));
    std::copy(json.begin(), json.end(), out->buffer.Reset<char>(json.size()));
  });
}

rankex_error* rankex_shard_profile_compile(const rankex_application* application, const char* name,
                                           const char* expression, rankex_interrupt interrupt,
                                           rankex_shard_profile** out) {
  return Call({application, name, out}, [&] {
    const auto check = ToCheck(interrupt);
    const rankex::InterruptScope scope(check);
    const auto& loaded = rankex::api::Access::Of(application->application).application;
    *out = new rankex_shard_profile{
        Take(rankex::ShardProfile::Compile(loaded, name, expression != nullptr ? expression : ""))};
  });
}

const char* rankex_shard_profile_describe(const rankex_shard_profile* profile) {
  return profile != nullptr ? profile->profile->description().c_str() : nullptr;
}

void rankex_shard_profile_trim(const rankex_shard_profile* profile) {
  if (profile != nullptr) profile->profile->Trim();
}

void rankex_shard_profile_free(rankex_shard_profile* profile) { delete profile; }

rankex_error* rankex_shard_rank(const rankex_shard_profile* profile,
                                const rankex_shard_query* query, size_t documents,
                                const rankex_values* values, size_t count, int flags,
                                rankex_shard_ranking** out) {
  return Call({profile, query, Array(values, count), out}, [&] {
    rankex::Window window = ToWindow(documents, flags);
    window.values = ToWindowValues(values, count);
    *out =
        new rankex_shard_ranking{Take(profile->profile->RankWindow(ToShardQuery(*query), window))};
  });
}

rankex_error* rankex_shard_rank_gathering(const rankex_shard_profile* profile,
                                          const rankex_shard_query* query, size_t documents,
                                          rankex_gatherer gatherer, int flags,
                                          rankex_shard_ranking** out) {
  return Call({profile, query, reinterpret_cast<void*>(gatherer.gather), out}, [&] {
    rankex::Window window = ToWindow(documents, flags);
    window.gather =
        [&](absl::Span<const uint32_t> inputs,
            absl::Span<const uint32_t> rows) -> absl::StatusOr<std::vector<rankex::WindowValues>> {
      const rankex_values* values = nullptr;
      size_t count = 0;
      if (gatherer.gather(gatherer.user, inputs.data(), inputs.size(), rows.data(), rows.size(),
                          &values, &count) != 0) {
        return absl::CancelledError("the values could not be gathered");
      }
      return ToWindowValues(values, count);
    };
    *out =
        new rankex_shard_ranking{Take(profile->profile->RankWindow(ToShardQuery(*query), window))};
  });
}

rankex_error* rankex_global_depth(const rankex_shard_profile* profile, rankex_bytes body,
                                  size_t* out) {
  return Call({profile, out}, [&] { *out = Take(profile->profile->GlobalDepth(View(body))); });
}

rankex_error* rankex_global_rank(const rankex_shard_profile* profile,
                                 const rankex_shard_query* query, const rankex_bytes* records,
                                 size_t count, rankex_shard_ranking** out) {
  return Call({profile, query, Array(records, count), out}, [&] {
    std::vector<absl::string_view> views(count);
    std::transform(records, records + count, views.begin(), View);
    *out =
        new rankex_shard_ranking{Take(profile->profile->RankRecords(ToShardQuery(*query), views))};
  });
}

rankex_shard_summary rankex_shard_ranking_summary(const rankex_shard_ranking* ranking) {
  if (ranking == nullptr) return {};
  return {ranking->ranking.hits.size(), ranking->ranking.dropped,
          ranking->ranking.has_drop_limit ? 1 : 0};
}

rankex_shard_hit rankex_shard_ranking_hit(const rankex_shard_ranking* ranking, size_t index) {
  if (index >= rankex_shard_ranking_summary(ranking).hits) return {};
  const rankex::ShardRanking::Hit& hit = ranking->ranking.hits[index];
  return {hit.row,
          hit.score,
          {hit.details.data(), hit.details.size()},
          {hit.record.data(), hit.record.size()}};
}

const char* rankex_shard_ranking_warning(const rankex_shard_ranking* ranking, size_t index) {
  if (ranking == nullptr || index >= ranking->ranking.warnings.size()) return nullptr;
  return ranking->ranking.warnings[index].c_str();
}

void rankex_shard_ranking_free(rankex_shard_ranking* ranking) { delete ranking; }
