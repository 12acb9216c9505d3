#include <rankex/c_api.h>
#include <stdio.h>
#include <stdlib.h>

static void check(rankex_error* error) {
  if (error == NULL) return;
  fprintf(stderr, "%s\n", rankex_error_message(error));
  rankex_error_free(error);
  exit(1);
}

int main(void) {
  static char body[1 << 16];
  FILE* file = fopen("examples/blog/query.json", "r");
  if (file == NULL || fread(body, 1, sizeof body - 1, file) == 0) return 1;
  fclose(file);

  rankex_application* application;
  rankex_profile* profile;
  rankex_documents* documents;
  rankex_query* query;
  rankex_ranking* ranking;
  check(rankex_application_load("examples/blog", &application));
  check(rankex_profile_compile(application, "neural", NULL, &profile));
  check(rankex_documents_read("examples/blog/docs.jsonl", profile, &documents));
  check(rankex_query_new(body, &query));
  check(rankex_rank(profile, documents, query, &ranking));
  for (size_t i = 0; i < rankex_ranking_size(ranking); ++i) {
    const rankex_hit hit = rankex_ranking_hit(ranking, i);
    printf("%s %g\n", hit.id, hit.score);
  }
  rankex_ranking_free(ranking);
  rankex_query_free(query);
  rankex_documents_free(documents);
  rankex_profile_free(profile);
  rankex_application_free(application);
  return 0;
}
