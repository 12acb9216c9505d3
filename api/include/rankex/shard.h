/* The C interface for distributed search engines, on which the OpenSearch plugin is built. It has
 * the conventions of c_api.h; docs/c.md walks through it.
 *
 * Each shard gathers the values of a window of its matches and calls rankex_shard_rank once, which
 * runs the first two phases. If the profile has a global phase, each hit comes with a record, and
 * the coordinator passes those of the best hits of all shards to rankex_global_rank.
 */

#ifndef RANKEX_SHARD_H_
#define RANKEX_SHARD_H_

#include <rankex/c_api.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct rankex_buffer rankex_buffer;
typedef struct rankex_shard_profile rankex_shard_profile;
typedef struct rankex_shard_ranking rankex_shard_ranking;

typedef struct {
  const void* data;
  size_t size;
} rankex_bytes;

typedef struct {
  /* Unless null, called now and then on the calling thread. Returns 0 to go on, or else
   * RANKEX_CANCELLED or RANKEX_DEADLINE_EXCEEDED, with which the call then fails. */
  int (*ask)(void* user);
  void* user;
} rankex_interrupt;

/* Memory */

typedef struct {
  size_t bytes;    /* Applications, compiled profiles, buffers and working memory. */
  size_t refusals; /* How often the limit has been hit. */
  size_t wanted;   /* What `bytes` would have been the last time. */
} rankex_memory;

rankex_memory rankex_memory_in_use(void);
/* For the whole process. A call that would go past it fails with RANKEX_RESOURCE_EXHAUSTED. */
void rankex_memory_set_limit(size_t bytes);

/* Counted memory that starts at a multiple of 64. Resizing keeps its first bytes, and may move it.
 */
rankex_error* rankex_buffer_new(rankex_buffer** out);
rankex_error* rankex_buffer_resize(rankex_buffer* buffer, size_t size);
void* rankex_buffer_data(const rankex_buffer* buffer);
size_t rankex_buffer_size(const rankex_buffer* buffer);
void rankex_buffer_free(rankex_buffer* buffer);

/* Indexing */

/* The one spelling of a tensor field's type. Free it with rankex_string_free. */
rankex_error* rankex_field_type(const char* type, char** out);
/* Checks one of Vespa's JSON tensor forms, and leaves in `out` what the index is to store: nothing
 * if the value means that the field is not set. Every later release reads these bytes. */
rankex_error* rankex_field_pack(const char* type, rankex_bytes json, rankex_buffer* out);
/* The reverse: leaves in `out` a JSON list that packs to the same tensor. */
rankex_error* rankex_field_unpack(const char* type, rankex_bytes packed, rankex_buffer* out);

/* Profiles. Any number of threads may use one at once. */

/* `expression`, unless null or empty, replaces the first phase's. */
rankex_error* rankex_shard_profile_compile(const rankex_application* application, const char* name,
                                           const char* expression, rankex_interrupt interrupt,
                                           rankex_shard_profile** out);
/* What a window must hold, as JSON:
 *
 *   {"name": "schema.profile",
 *    "fields": [{"name": "price", "type": "float", "sources": ["price"],
 *                "source_types": ["float"], "distance_metric": "euclidean"}],
 *    "features": [{"name": "bm25(title)", "type": "double",
 *                  "bm25": {"field": "title", "k1": 1.2, "b": 0.75, "average_length": 0}}],
 *    "global_phase": false, "warnings": []}
 *
 * Any field may come as RANKEX_JSON. One whose type is bool, long, float or double may come as
 * RANKEX_NUMBERS or RANKEX_INTEGERS, a string as RANKEX_STRINGS, and one of a tensor type as
 * RANKEX_TENSORS. Features are RANKEX_NUMBERS.
 *
 * A source's type may also be "position", [ELEMENT] for an array, {MEMBER: TYPE} for a struct, or
 * "" for any other. An average length of 0 is to be measured. A feature from the feature set of an
 * LTR plugin's model has that entry as its "definition", and is NaN where it is missing. */
const char* rankex_shard_profile_describe(const rankex_shard_profile* profile);
/* Frees the working memory that earlier queries have left for later ones. */
void rankex_shard_profile_trim(const rankex_shard_profile* profile);
void rankex_shard_profile_free(rankex_shard_profile* profile);

/* Ranking */

typedef struct {
  rankex_bytes body; /* A Vespa query body, without the profile's name. */
  size_t hits;       /* How many to return. */
  rankex_interrupt interrupt;
} rankex_shard_query;

enum {
  /* A double for each document; NaN if it has none. */
  RANKEX_NUMBERS = 0,
  /* What rankex_field_pack made has a head and then cells. The head is a byte, a varint, and as
   * many bytes as that says. First come the cells of all documents, where scoring reads them; then
   * for each a uint32_t and that many bytes, its head, or none if it has no value. */
  RANKEX_TENSORS = 1,
  /* For each document a uint32_t and that many bytes: none, or an object with the field's sources
   * as they were fed. */
  RANKEX_JSON = 2,
  /* An int64_t for each document; the smallest if it has none. */
  RANKEX_INTEGERS = 3,
  /* For each document a uint32_t and that many bytes of UTF-8. */
  RANKEX_STRINGS = 4
};

typedef struct {
  int form;
  void* data; /* At a multiple of 8. */
  size_t size;
  size_t cell_bytes; /* Of RANKEX_TENSORS; otherwise 0. */
} rankex_values;

enum { RANKEX_WITH_FEATURES = 1, RANKEX_WITH_EXPLANATION = 2, RANKEX_WITH_RECORD = 4 };

/* `values` has the description's fields and then its features, each for `documents` documents. An
 * error that concerns one of them starts with `document "ROW": `. */
rankex_error* rankex_shard_rank(const rankex_shard_profile* profile,
                                const rankex_shard_query* query, size_t documents,
                                const rankex_values* values, size_t count, int flags,
                                rankex_shard_ranking** out);

typedef struct {
  /* Gives the values of some documents, whose `rows` ascend. `inputs` are places among the
   * description's fields and then its features. A field takes one rankex_values for each of its
   * sources, in a form for that source's type. They must last until the next call. Returns 0, or
   * else the ranking fails with RANKEX_CANCELLED. It is called on the calling thread. */
  int (*gather)(void* user, const uint32_t* inputs, size_t input_count, const uint32_t* rows,
                size_t row_count, const rankex_values** values, size_t* value_count);
  void* user;
} rankex_gatherer;

/* The same ranking, from values that are asked for: large ones a few documents at a time, so that
 * they are scored from the processor's cache, and those of later phases only for the best hits. */
rankex_error* rankex_shard_rank_gathering(const rankex_shard_profile* profile,
                                          const rankex_shard_query* query, size_t documents,
                                          rankex_gatherer gatherer, int flags,
                                          rankex_shard_ranking** out);

/* How many hits the global phase reranks. To return the best n, give it that many and n more. */
rankex_error* rankex_global_depth(const rankex_shard_profile* profile, rankex_bytes body,
                                  size_t* out);
rankex_error* rankex_global_rank(const rankex_shard_profile* profile,
                                 const rankex_shard_query* query, const rankex_bytes* records,
                                 size_t count, rankex_shard_ranking** out);

typedef struct {
  size_t hits;
  size_t dropped;
  int has_drop_limit; /* Then a document outside the window cannot be known to pass. */
} rankex_shard_summary;

typedef struct {
  uint32_t row; /* Among the documents, or the records. */
  double score; /* Minus infinity in place of one that is not finite. */
  /* Empty, or JSON: "matchfeatures" and "summaryfeatures" as in Vespa's results, and
   * "explanation": [{"depth": 0, "text": "first-phase", "value": 1.5}], in which a line belongs to
   * the nearest before it with a smaller depth. */
  rankex_bytes details;
  rankex_bytes record; /* Only for the same profile in the same release. */
} rankex_shard_hit;

rankex_shard_summary rankex_shard_ranking_summary(const rankex_shard_ranking* ranking);
/* Best first. */
rankex_shard_hit rankex_shard_ranking_hit(const rankex_shard_ranking* ranking, size_t index);
/* What the query gave in vain, or lacked. Null past the last. */
const char* rankex_shard_ranking_warning(const rankex_shard_ranking* ranking, size_t index);
void rankex_shard_ranking_free(rankex_shard_ranking* ranking);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* RANKEX_SHARD_H_ */
