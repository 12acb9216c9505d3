// The C interface, over the C++ one.

#include <algorithm>
#include <cstring>

#include "absl/strings/str_join.h"
#include "api/c_call.h"
#include "base/json_writer.h"
#include "tensor/tensor.h"

namespace api = rankex::api;
using rankex::c::Array;
using rankex::c::Call;
using rankex::c::Check;

struct rankex_error {
  api::Status status;
};
struct rankex_options {
  api::Options options;
};
struct rankex_profile {
  api::Profile profile;
};
struct rankex_slot {
  api::ProfileSlot slot;
};
struct rankex_documents {
  api::Documents documents;
};
// Derived, so that a host's feature can be handed its query again.
struct rankex_query : api::Query {};
struct rankex_ranking {
  api::Ranking ranking;
  std::vector<std::pair<std::string, std::string>> features;
};

namespace {

// Reporting that memory has run out must need none.
rankex_error* OutOfMemory() {
  static rankex_error error = {{api::Code::kResourceExhausted, "out of memory"}};
  return &error;
}

rankex_error* NewError(api::Code code, const char* message) noexcept {
  try {
    return new rankex_error{{code, message}};
  } catch (...) {
    return OutOfMemory();
  }
}

api::Limits ToLimits(rankex_limits limits) {
  return {limits.cells, limits.nesting, limits.nodes, limits.scratch_bytes};
}

api::Options OptionsOf(const rankex_options* options) {
  return options != nullptr ? options->options : api::Options();
}

std::string ToJson(const std::map<std::string, api::Value>& features) {
  const auto member = [](const auto& named) {
    return std::pair(named.first, rankex::Json::Verbatim(named.second.ToJson()));
  };
  return rankex::Json::Object(features, member).text();
}

}  // namespace

void rankex::c::Check(const api::Status& status) {
  if (!status.ok()) throw api::Error(status);
}

rankex_error* rankex::c::Call(std::initializer_list<const void*> needed,
                              absl::FunctionRef<void()> work) noexcept {
  if (std::count(needed.begin(), needed.end(), nullptr) > 0) {
    return NewError(api::Code::kInvalid, "an argument is null");
  }
  try {
    work();
    return nullptr;
  } catch (const api::Error& error) {
    return NewError(error.code, error.what());
  } catch (const std::bad_alloc&) {
    return OutOfMemory();
  } catch (const std::exception& error) {
    return NewError(api::Code::kInternal, error.what());
  } catch (...) {
    return NewError(api::Code::kInternal, "an unknown exception");
  }
}

char* rankex::c::NewString(const std::string& text) {
  char* copy = strdup(text.c_str());
  return copy != nullptr ? copy : throw std::bad_alloc();
}

int rankex_abi_version() { return RANKEX_ABI_VERSION; }
const char* rankex_version() { return api::Version(); }

int rankex_error_code(const rankex_error* error) {
  return error != nullptr ? static_cast<int>(error->status.code) : 0;
}
const char* rankex_error_message(const rankex_error* error) {
  return error != nullptr ? error->status.message.c_str() : "";
}
void rankex_error_free(rankex_error* error) {
  if (error != OutOfMemory()) delete error;
}

rankex_error* rankex_application_load(const char* folder, rankex_application** out) {
  return rankex_application_load_within({}, folder, out);
}

rankex_error* rankex_application_load_within(rankex_limits limits, const char* folder,
                                             rankex_application** out) {
  return Call({folder, out}, [&] {
    *out = new rankex_application{api::Application::Load(folder, ToLimits(limits)).value()};
  });
}

rankex_error* rankex_application_from_files(const rankex_file* files, size_t count,
                                            rankex_application** out) {
  return rankex_application_from_files_within({}, files, count, out);
}

rankex_error* rankex_application_from_files_within(rankex_limits limits, const rankex_file* files,
                                                   size_t count, rankex_application** out) {
  return Call({Array(files, count), out}, [&] {
    std::map<std::string, std::string> contents;
    for (const rankex_file& file : std::span(files, count)) {
      const auto* bytes = static_cast<const char*>(Array(file.contents, file.size));
      if (file.path == nullptr || bytes == nullptr) Check({api::Code::kInvalid, "a file is null"});
      contents[file.path].assign(bytes, file.size);
    }
    *out = new rankex_application{
        api::Application::FromFiles(std::move(contents), ToLimits(limits)).value()};
  });
}

const char* rankex_application_profile(const rankex_application* application, size_t index) {
  if (application == nullptr || index >= application->profiles.size()) return nullptr;
  return application->profiles[index].c_str();
}

void rankex_application_free(rankex_application* application) { delete application; }

rankex_error* rankex_options_new(rankex_options** out) {
  return Call({out}, [&] { *out = new rankex_options; });
}

rankex_error* rankex_options_set_expression(rankex_options* options, const char* expression) {
  return Call({options, expression}, [&] { options->options.expression = expression; });
}

rankex_error* rankex_options_set_threads(rankex_options* options, int threads) {
  return Call({options}, [&] { options->options.threads = threads; });
}

rankex_error* rankex_options_add_feature(rankex_options* options, const char* name,
                                         const char* type, rankex_feature_function compute,
                                         void* user) {
  return Call({options, name}, [&] {
    api::HostFeature feature = {name, type != nullptr ? type : ""};
    if (compute != nullptr) {
      feature.compute = [=](const api::Query& query, std::span<const uint32_t> rows,
                            std::span<double> cells) -> api::Status {
        const int result = compute(user, static_cast<const rankex_query*>(&query), rows.data(),
                                   rows.size(), cells.data());
        if (result == 0) return {};
        return {api::Code::kInvalid, absl::StrCat("the host's function returned ", result)};
      };
    }
    options->options.features.push_back(std::move(feature));
  });
}

void rankex_options_free(rankex_options* options) { delete options; }

rankex_error* rankex_profile_compile(const rankex_application* application, const char* name,
                                     const rankex_options* options, rankex_profile** out) {
  return Call({application, name, out}, [&] {
    *out = new rankex_profile{application->application.Compile(name, OptionsOf(options)).value()};
  });
}

rankex_error* rankex_profile_from_expression(const char* expression, const rankex_options* options,
                                             rankex_profile** out) {
  return rankex_profile_from_expression_within({}, expression, options, out);
}

rankex_error* rankex_profile_from_expression_within(rankex_limits limits, const char* expression,
                                                    const rankex_options* options,
                                                    rankex_profile** out) {
  return Call({expression, out}, [&] {
    *out = new rankex_profile{
        api::Profile::FromExpression(expression, OptionsOf(options), ToLimits(limits)).value()};
  });
}

void rankex_profile_free(rankex_profile* profile) { delete profile; }

rankex_feature rankex_profile_feature(const rankex_profile* profile, size_t index) {
  if (profile == nullptr || index >= profile->profile.features().size()) return {};
  const api::Feature& feature = profile->profile.features()[index];
  return {feature.name.c_str(), feature.type.c_str(), static_cast<int>(feature.source)};
}

const char* rankex_profile_warning(const rankex_profile* profile, size_t index) {
  if (profile == nullptr || index >= profile->profile.warnings().size()) return nullptr;
  return profile->profile.warnings()[index].c_str();
}

rankex_error* rankex_slot_new(const rankex_profile* profile, rankex_slot** out) {
  return Call({profile, out}, [&] { *out = new rankex_slot{api::ProfileSlot(profile->profile)}; });
}

rankex_error* rankex_slot_set(rankex_slot* slot, const rankex_profile* profile) {
  return Call({slot, profile}, [&] { slot->slot.Set(profile->profile); });
}

rankex_error* rankex_slot_get(const rankex_slot* slot, rankex_profile** out) {
  return Call({slot, out}, [&] { *out = new rankex_profile{slot->slot.Get()}; });
}

void rankex_slot_free(rankex_slot* slot) { delete slot; }

rankex_error* rankex_documents_new(size_t size, rankex_documents** out) {
  return Call({out}, [&] { *out = new rankex_documents{api::Documents(size)}; });
}

rankex_error* rankex_documents_read(const char* path, const rankex_profile* profile,
                                    rankex_documents** out) {
  return Call({path, profile, out}, [&] {
    *out = new rankex_documents{api::Documents::Read(path, {profile->profile}).value()};
  });
}

rankex_error* rankex_documents_parse(const char* json, size_t size, const rankex_profile* profile,
                                     rankex_documents** out) {
  return Call({json, profile, out}, [&] {
    *out = new rankex_documents{api::Documents::Parse({json, size}, {profile->profile}).value()};
  });
}

rankex_error* rankex_documents_from_arrow(ArrowSchema* schema, ArrowArray* batch,
                                          const rankex_profile* profile, rankex_documents** out) {
  return Call({schema, batch, profile, out}, [&] {
    *out =
        new rankex_documents{api::Documents::FromArrow(schema, batch, {profile->profile}).value()};
  });
}

rankex_error* rankex_documents_from_arrow_stream(ArrowArrayStream* stream,
                                                 const rankex_profile* profile,
                                                 rankex_documents** out) {
  return Call({stream, profile, out}, [&] {
    *out = new rankex_documents{api::Documents::FromArrow(stream, {profile->profile}).value()};
  });
}

size_t rankex_documents_size(const rankex_documents* documents) {
  return documents != nullptr ? documents->documents.size() : 0;
}

rankex_error* rankex_documents_lend(rankex_documents* documents, const char* feature,
                                    const rankex_column* column) {
  return Call({documents, feature, column}, [&] {
    const size_t offsets = column->offsets != nullptr ? documents->documents.size() + 1 : 0;
    const size_t labels = column->labels != nullptr ? column->label_count : 0;
    Check(documents->documents.Lend(feature, {column->type != nullptr ? column->type : "double",
                                              column->cells,
                                              column->bytes,
                                              {column->offsets, offsets},
                                              {column->labels, labels}}));
  });
}

double rankex_hash_text(const char* text, size_t size) {
  return rankex::HashString({text, text != nullptr ? size : 0});
}

rankex_error* rankex_documents_label(rankex_documents* documents, const char* label, size_t size,
                                     uint32_t* out) {
  return Call({documents, label, out}, [&] { *out = documents->documents.Label({label, size}); });
}

rankex_error* rankex_documents_prepare(rankex_documents* documents, const rankex_profile* profile) {
  return Call({documents, profile}, [&] { Check(documents->documents.Prepare(profile->profile)); });
}

void rankex_documents_free(rankex_documents* documents) { delete documents; }

rankex_error* rankex_query_new(const char* json, rankex_query** out) {
  return Call({out}, [&] {
    *out = new rankex_query{json != nullptr ? api::Query::FromJson(json).value() : api::Query()};
  });
}

rankex_error* rankex_query_set(rankex_query* query, const char* key, const char* value) {
  return Call({query, key, value}, [&] { Check(query->Set(key, value)); });
}

rankex_error* rankex_query_set_dense(rankex_query* query, const char* input, const char* type,
                                     const double* cells, size_t count) {
  return Call({query, input, type, cells}, [&] {
    query->SetInput(input, api::Value::Dense(type, {cells, count}).value());
  });
}

rankex_error* rankex_query_set_candidates(rankex_query* query, const uint32_t* rows, size_t count) {
  return Call({query, Array(rows, count)}, [&] { query->SetCandidates({rows, rows + count}); });
}

rankex_error* rankex_query_supply(rankex_query* query, const char* feature, const double* numbers,
                                  size_t count) {
  return Call({query, feature, Array(numbers, count)},
              [&] { Check(query->Supply(feature, std::span(numbers, count))); });
}

rankex_error* rankex_query_set_timeout(rankex_query* query, double seconds) {
  return Call({query}, [&] {
    using Clock = std::chrono::steady_clock;
    // Thirty years is as good as never, and still fits the clock.
    const std::chrono::duration<double> wait(seconds > 0 ? std::min(seconds, 1e9) : 0);
    query->SetDeadline(Clock::now() + std::chrono::duration_cast<Clock::duration>(wait));
  });
}

void rankex_query_cancel(const rankex_query* query) {
  if (query != nullptr) query->Cancel();
}

void rankex_query_free(rankex_query* query) { delete query; }

rankex_error* rankex_score(const rankex_profile* profile, const rankex_documents* documents,
                           const rankex_query* query, double* scores, size_t count) {
  return Call({profile, documents, query, Array(scores, count)}, [&] {
    Check(profile->profile.Score(documents->documents, *query, {scores, count}));
  });
}

rankex_error* rankex_rank(const rankex_profile* profile, const rankex_documents* documents,
                          const rankex_query* query, rankex_ranking** out) {
  return Call({profile, documents, query, out}, [&] {
    rankex_ranking ranking = {profile->profile.Rank(documents->documents, *query).value()};
    for (const api::Hit& hit : ranking.ranking.hits) {
      ranking.features.emplace_back(ToJson(hit.match_features), ToJson(hit.summary_features));
    }
    *out = new rankex_ranking(std::move(ranking));
  });
}

size_t rankex_ranking_total(const rankex_ranking* ranking) {
  return ranking != nullptr ? ranking->ranking.total : 0;
}

size_t rankex_ranking_size(const rankex_ranking* ranking) {
  return ranking != nullptr ? ranking->ranking.hits.size() : 0;
}

rankex_hit rankex_ranking_hit(const rankex_ranking* ranking, size_t index) {
  if (index >= rankex_ranking_size(ranking)) return {};
  const api::Hit& hit = ranking->ranking.hits[index];
  const auto& [match, summary] = ranking->features[index];
  return {hit.id.c_str(), hit.row, hit.score, match.c_str(), summary.c_str()};
}

const char* rankex_ranking_warning(const rankex_ranking* ranking, size_t index) {
  if (ranking == nullptr || index >= ranking->ranking.warnings.size()) return nullptr;
  return ranking->ranking.warnings[index].c_str();
}

void rankex_ranking_free(rankex_ranking* ranking) { delete ranking; }

rankex_error* rankex_review(const rankex_profile* profile, const rankex_documents* documents,
                            const rankex_query* query, char** out) {
  return Call({profile, documents, query, out}, [&] {
    const auto warnings = profile->profile.Review(documents->documents, *query).value();
    *out = rankex::c::NewString(absl::StrJoin(warnings, "\n"));
  });
}

rankex_error* rankex_explain(const rankex_profile* profile, const rankex_documents* documents,
                             const rankex_query* query, uint32_t row, int flags, char** out) {
  return Call({profile, documents, query, out}, [&] {
    const bool tree_paths = (flags & RANKEX_EXPLAIN_TREE_PATHS) != 0;
    const api::Explanation explanation =
        profile->profile.Explain(documents->documents, *query, row, tree_paths).value();
    *out = rankex::c::NewString((flags & RANKEX_EXPLAIN_JSON) != 0 ? explanation.json
                                                                   : explanation.text);
  });
}

void rankex_string_free(char* text) { free(text); }
