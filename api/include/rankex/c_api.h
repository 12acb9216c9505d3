/* The C interface of rankex, for plugins and other languages. docs/c.md walks through it, and
 * rankex.h says more about each call.
 *
 * A call that can fail returns null on success, and otherwise an error that the caller frees. Each
 * handle is freed by its own function, in any order; freeing null does nothing. Strings are UTF-8,
 * and one that a handle returns lasts as long as the handle. Applications, profiles and slots may
 * be used by any number of threads at once; so may documents and queries that no longer change.
 */

#ifndef RANKEX_C_API_H_
#define RANKEX_C_API_H_

#include <rankex/arrow.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Grows only when a program built against an older header would no longer work. */
#define RANKEX_ABI_VERSION 1

int rankex_abi_version(void);
const char* rankex_version(void);

typedef struct rankex_error rankex_error;
typedef struct rankex_application rankex_application;
typedef struct rankex_options rankex_options;
typedef struct rankex_profile rankex_profile;
typedef struct rankex_slot rankex_slot;
typedef struct rankex_documents rankex_documents;
typedef struct rankex_query rankex_query;
typedef struct rankex_ranking rankex_ranking;

enum {
  RANKEX_INVALID = 1,
  RANKEX_NOT_FOUND = 2,
  RANKEX_RESOURCE_EXHAUSTED = 3,
  RANKEX_DEADLINE_EXCEEDED = 4,
  RANKEX_CANCELLED = 5,
  RANKEX_INTERNAL = 6
};

int rankex_error_code(const rankex_error* error);
const char* rankex_error_message(const rankex_error* error);
void rankex_error_free(rankex_error* error);

/* Applications */

typedef struct {
  const char* path;
  const void* contents;
  size_t size;
} rankex_file;

/* Sizes beyond which input is refused, as in rankex.h. Zero keeps the default. */
typedef struct {
  size_t cells;
  size_t nesting;
  size_t nodes;
  size_t scratch_bytes;
} rankex_limits;

rankex_error* rankex_application_load(const char* folder, rankex_application** out);
/* Copies the files. Such an application can read no other. */
rankex_error* rankex_application_from_files(const rankex_file* files, size_t count,
                                            rankex_application** out);
/* The same two with limits, which also hold for the application's profiles and their queries. */
rankex_error* rankex_application_load_within(rankex_limits limits, const char* folder,
                                             rankex_application** out);
rankex_error* rankex_application_from_files_within(rankex_limits limits, const rankex_file* files,
                                                   size_t count, rankex_application** out);
/* "schema.profile", or null past the last. */
const char* rankex_application_profile(const rankex_application* application, size_t index);
void rankex_application_free(rankex_application* application);

/* Profiles */

/* Fills `cells` with a number or a dense tensor for each of `rows`, and returns 0 on success. */
typedef int (*rankex_feature_function)(void* user, const rankex_query* query, const uint32_t* rows,
                                       size_t count, double* cells);

rankex_error* rankex_options_new(rankex_options** out);
rankex_error* rankex_options_set_expression(rankex_options* options, const char* expression);
rankex_error* rankex_options_set_threads(rankex_options* options, int threads);
/* The host gives this feature. `type` and `compute` may be null. */
rankex_error* rankex_options_add_feature(rankex_options* options, const char* name,
                                         const char* type, rankex_feature_function compute,
                                         void* user);
void rankex_options_free(rankex_options* options);

/* `options` may be null. */
rankex_error* rankex_profile_compile(const rankex_application* application, const char* name,
                                     const rankex_options* options, rankex_profile** out);
rankex_error* rankex_profile_from_expression(const char* expression, const rankex_options* options,
                                             rankex_profile** out);
rankex_error* rankex_profile_from_expression_within(rankex_limits limits, const char* expression,
                                                    const rankex_options* options,
                                                    rankex_profile** out);
void rankex_profile_free(rankex_profile* profile);

enum { RANKEX_FROM_QUERY = 0, RANKEX_FROM_DOCUMENT = 1, RANKEX_SUPPLIED = 2 };

typedef struct {
  const char* name; /* Null past the last feature. */
  const char* type;
  int source;
} rankex_feature;

rankex_feature rankex_profile_feature(const rankex_profile* profile, size_t index);
/* Of compiling, such as a name that looks misspelt. Null past the last. */
const char* rankex_profile_warning(const rankex_profile* profile, size_t index);

/* The profile in service, which may be replaced while queries run. The slot keeps a handle of its
 * own, and gives out new ones. */
rankex_error* rankex_slot_new(const rankex_profile* profile, rankex_slot** out);
rankex_error* rankex_slot_set(rankex_slot* slot, const rankex_profile* profile);
rankex_error* rankex_slot_get(const rankex_slot* slot, rankex_profile** out);
void rankex_slot_free(rankex_slot* slot);

/* Documents */

typedef struct {
  const char* type;  /* Such as "double" or "tensor<float>(x[128])". */
  const void* cells; /* Doubles, or the type's own cells. */
  size_t bytes;
  /* With mapped dimensions: one more offset than there are rows, and the subspaces' labels. */
  const uint32_t* offsets;
  const uint32_t* labels;
  size_t label_count;
} rankex_column;

rankex_error* rankex_documents_new(size_t size, rankex_documents** out);
/* What the profile needs of a feed or a table. */
rankex_error* rankex_documents_read(const char* path, const rankex_profile* profile,
                                    rankex_documents** out);
rankex_error* rankex_documents_parse(const char* json, size_t size, const rankex_profile* profile,
                                     rankex_documents** out);
/* The same of an Arrow table. Each takes the structs over, also if it fails. */
rankex_error* rankex_documents_from_arrow(struct ArrowSchema* schema, struct ArrowArray* batch,
                                          const rankex_profile* profile, rankex_documents** out);
rankex_error* rankex_documents_from_arrow_stream(struct ArrowArrayStream* stream,
                                                 const rankex_profile* profile,
                                                 rankex_documents** out);
size_t rankex_documents_size(const rankex_documents* documents);
/* Nothing is copied, so the memory must stay as it is while the documents are used. */
rankex_error* rankex_documents_lend(rankex_documents* documents, const char* feature,
                                    const rankex_column* column);
/* What a column holds for a string attribute. */
double rankex_hash_text(const char* text, size_t size);
rankex_error* rankex_documents_label(rankex_documents* documents, const char* label, size_t size,
                                     uint32_t* out);
rankex_error* rankex_documents_prepare(rankex_documents* documents, const rankex_profile* profile);
void rankex_documents_free(rankex_documents* documents);

/* Queries */

/* From a Vespa query body, or null for an empty query. */
rankex_error* rankex_query_new(const char* json, rankex_query** out);
rankex_error* rankex_query_set(rankex_query* query, const char* key, const char* value);
rankex_error* rankex_query_set_dense(rankex_query* query, const char* input, const char* type,
                                     const double* cells, size_t count);
rankex_error* rankex_query_set_candidates(rankex_query* query, const uint32_t* rows, size_t count);
rankex_error* rankex_query_supply(rankex_query* query, const char* feature, const double* numbers,
                                  size_t count);
/* From now. */
rankex_error* rankex_query_set_timeout(rankex_query* query, double seconds);
/* From any thread, at any time. */
void rankex_query_cancel(const rankex_query* query);
void rankex_query_free(rankex_query* query);

/* Ranking */

/* The first phase alone; `count` is the number of candidates. */
rankex_error* rankex_score(const rankex_profile* profile, const rankex_documents* documents,
                           const rankex_query* query, double* scores, size_t count);
rankex_error* rankex_rank(const rankex_profile* profile, const rankex_documents* documents,
                          const rankex_query* query, rankex_ranking** out);

typedef struct {
  const char* id; /* Null past the last hit. */
  uint32_t row;
  double score;
  const char* match_features; /* A JSON object, as in Vespa's results. */
  const char* summary_features;
} rankex_hit;

size_t rankex_ranking_total(const rankex_ranking* ranking);
size_t rankex_ranking_size(const rankex_ranking* ranking);
rankex_hit rankex_ranking_hit(const rankex_ranking* ranking, size_t index);
/* What the query gave in vain, or lacked. Null past the last. */
const char* rankex_ranking_warning(const rankex_ranking* ranking, size_t index);
void rankex_ranking_free(rankex_ranking* ranking);

/* The same warnings for a host that only scores, a line for each. Free with rankex_string_free. */
rankex_error* rankex_review(const rankex_profile* profile, const rankex_documents* documents,
                            const rankex_query* query, char** out);

enum { RANKEX_EXPLAIN_JSON = 1, RANKEX_EXPLAIN_TREE_PATHS = 2 };

/* How the score of one row came about. Free the text with rankex_string_free. */
rankex_error* rankex_explain(const rankex_profile* profile, const rankex_documents* documents,
                             const rankex_query* query, uint32_t row, int flags, char** out);
void rankex_string_free(char* text);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* RANKEX_C_API_H_ */
