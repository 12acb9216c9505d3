// The C interface.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <pthread.h>
#include <rankex/c_api.h>

#include <string>

#include "tests/api/c_errors.h"

namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

int TimesRow(void* factor, const rankex_query*, const uint32_t* rows, size_t count, double* cells) {
  for (size_t i = 0; i < count; ++i) cells[i] = *static_cast<double*>(factor) * rows[i];
  return 0;
}

TEST(CInterface, RanksLentColumnsWithHostFeatures) {
  const std::string schema = R"(schema item {
    document item { field v type tensor<float>(x[2]) { indexing: attribute } }
    rank-profile p {
      inputs { query(q) tensor<float>(x[2]) }
      first-phase { expression: sum(query(q) * attribute(v)) + host + match }
      match-features: host
    } })";
  const rankex_file file = {"schemas/item.sd", schema.data(), schema.size()};
  rankex_application* application = nullptr;
  ASSERT_SUCCEEDS(rankex_application_from_files(&file, 1, &application));
  EXPECT_STREQ(rankex_application_profile(application, 0), "item.p");
  EXPECT_EQ(rankex_application_profile(application, 1), nullptr);

  double factor = 100;
  rankex_options* options = nullptr;
  rankex_profile* profile = nullptr;
  rankex_slot* slot = nullptr;
  ASSERT_SUCCEEDS(rankex_options_new(&options));
  ASSERT_SUCCEEDS(rankex_options_add_feature(options, "host", nullptr, TimesRow, &factor));
  ASSERT_SUCCEEDS(rankex_profile_compile(application, "p", options, &profile));
  ASSERT_SUCCEEDS(rankex_slot_new(profile, &slot));
  // Handles may go in any order.
  rankex_options_free(options);
  rankex_application_free(application);
  rankex_profile_free(profile);
  ASSERT_SUCCEEDS(rankex_slot_get(slot, &profile));
  rankex_slot_free(slot);
  EXPECT_STREQ(rankex_profile_feature(profile, 1).name, "match");
  EXPECT_EQ(rankex_profile_feature(profile, 1).source, RANKEX_SUPPLIED);

  const float cells[] = {1, 2, 3, 4, 5, 6};
  const rankex_column column = {"tensor<float>(x[2])", cells, sizeof cells};
  rankex_documents* documents = nullptr;
  ASSERT_SUCCEEDS(rankex_documents_new(3, &documents));
  ASSERT_SUCCEEDS(rankex_documents_lend(documents, "attribute(v)", &column));
  ASSERT_SUCCEEDS(rankex_documents_prepare(documents, profile));

  const double vector[] = {1, 10};
  const uint32_t rows[] = {0, 2};
  const double supplied[] = {0.25, 0.5};
  rankex_query* query = nullptr;
  ASSERT_SUCCEEDS(rankex_query_new(R"({"hits": 1})", &query));
  ASSERT_SUCCEEDS(rankex_query_set_dense(query, "q", "tensor(x[2])", vector, 2));
  ASSERT_SUCCEEDS(rankex_query_set_candidates(query, rows, 2));
  ASSERT_SUCCEEDS(rankex_query_supply(query, "match", supplied, 2));
  double scores[2] = {};
  ASSERT_SUCCEEDS(rankex_score(profile, documents, query, scores, 2));
  EXPECT_THAT(scores, ElementsAre(21.25, 265.5));

  rankex_ranking* ranking = nullptr;
  ASSERT_SUCCEEDS(rankex_rank(profile, documents, query, &ranking));
  EXPECT_EQ(rankex_ranking_total(ranking), 2);
  EXPECT_EQ(rankex_ranking_hit(ranking, 0).row, 2);
  EXPECT_STREQ(rankex_ranking_hit(ranking, 0).match_features, R"({"host":200})");
  EXPECT_EQ(rankex_ranking_hit(ranking, 1).id, nullptr);
  char* explanation = nullptr;
  ASSERT_SUCCEEDS(rankex_explain(profile, documents, query, 2, RANKEX_EXPLAIN_JSON, &explanation));
  EXPECT_THAT(explanation, HasSubstr(R"({"label":"host","value":200,"sign":"+"})"));
  rankex_string_free(explanation);

  ASSERT_SUCCEEDS(rankex_query_set_timeout(query, 0));
  rankex_error* late = rankex_score(profile, documents, query, scores, 2);
  EXPECT_EQ(rankex_error_code(late), RANKEX_DEADLINE_EXCEEDED);
  rankex_error_free(late);
  EXPECT_EQ(Take(rankex_score(profile, nullptr, query, scores, 2)), "an argument is null");
  rankex_ranking_free(ranking);
  rankex_query_free(query);
  rankex_documents_free(documents);
  rankex_profile_free(profile);
}

// The score of an application with this first phase, or the error.
std::string Score(const std::string& expression, const std::string& more = "") {
  const std::string schema =
      "schema s { rank-profile default { first-phase { expression: " + expression + " }\n" + more +
      "} }";
  const rankex_file file = {"schemas/s.sd", schema.data(), schema.size()};
  rankex_application* application = nullptr;
  rankex_profile* profile = nullptr;
  rankex_documents* documents = nullptr;
  rankex_query* query = nullptr;
  char* explanation = nullptr;
  double score = 0;
  std::string error = Take(rankex_application_from_files(&file, 1, &application));
  if (error.empty())
    error = Take(rankex_profile_compile(application, "default", nullptr, &profile));
  if (error.empty()) error = Take(rankex_documents_new(1, &documents));
  if (error.empty()) error = Take(rankex_query_new(R"x({"query(x)": 1})x", &query));
  if (error.empty()) error = Take(rankex_score(profile, documents, query, &score, 1));
  if (error.empty()) error = Take(rankex_explain(profile, documents, query, 0, 0, &explanation));
  rankex_string_free(explanation);
  rankex_query_free(query);
  rankex_documents_free(documents);
  rankex_profile_free(profile);
  rankex_application_free(application);
  return error.empty() ? std::to_string(static_cast<int>(score)) : error;
}

std::string Repeat(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

void ScoreDeepAndLongExpressions() {
  EXPECT_EQ(Score(Repeat("(1 + ", 990) + "query(x)" + Repeat(")", 990)), "991");
  EXPECT_EQ(Score(Repeat("if(query(x), ", 990) + "7" + Repeat(", 0)", 990)), "7");
  EXPECT_EQ(Score("0" + Repeat(" + query(x)", 5000)), "5000");
  EXPECT_EQ(Score("1", Repeat("rank a { ", 990) + Repeat("}", 990)), "1");
  std::string chain = "function f0() { expression: query(x) }\n";
  for (int i = 1; i <= 2000; ++i) {
    chain.append("function f").append(std::to_string(i)).append("() { expression: 1 + f");
    chain.append(std::to_string(i - 1)).append(" }\n");
  }
  EXPECT_EQ(Score("f2000", chain), "2001");
  EXPECT_THAT(Score(Repeat("(", 100000)), HasSubstr("nest more than 1000 deep"));
}

TEST(CInterface, WorksOnTheStackOfAJavaThread) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
#if defined(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION) || defined(__SANITIZE_ADDRESS__) || \
    defined(__SANITIZE_THREAD__)
  pthread_attr_setstacksize(&attributes, 16 << 20);  // Sanitizers make frames much larger.
#else
  pthread_attr_setstacksize(&attributes, 1 << 20);
#endif
  const auto run = [](void*) -> void* {
    ScoreDeepAndLongExpressions();
    return nullptr;
  };
  pthread_t thread;
  ASSERT_EQ(pthread_create(&thread, &attributes, run, nullptr), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST(CInterface, HashesTextAsExpressionsDo) {
  rankex_profile* profile = nullptr;
  rankex_documents* documents = nullptr;
  rankex_query* query = nullptr;
  ASSERT_SUCCEEDS(rankex_profile_from_expression("\"123\"", nullptr, &profile));
  ASSERT_SUCCEEDS(rankex_documents_new(1, &documents));
  ASSERT_SUCCEEDS(rankex_query_new(nullptr, &query));
  double score = 0;
  ASSERT_SUCCEEDS(rankex_score(profile, documents, query, &score, 1));
  EXPECT_EQ(score, rankex_hash_text("1234", 3));
  EXPECT_THAT(Take(rankex_query_set(query, "ranking.features.attribute(n)", "1")),
              HasSubstr("a query sets only query(NAME)"));
  rankex_query_free(query);
  rankex_documents_free(documents);
  rankex_profile_free(profile);
}

TEST(CInterface, TakesLimits) {
  rankex_profile* profile = nullptr;
  EXPECT_THAT(
      Take(rankex_profile_from_expression_within({.nesting = 2}, "(((1)))", nullptr, &profile)),
      HasSubstr("more than 2 deep"));
  rankex_application* application = nullptr;
  EXPECT_THAT(Take(rankex_application_load_within({.nodes = 5}, "examples/blog", &application)),
              HasSubstr("4 times 5 words"));

  const std::string schema =
      "schema s { document s {} rank-profile p { first-phase { expression: sum(tensor(x[9])(x)) "
      "}}}";
  const rankex_file file = {"schemas/s.sd", schema.data(), schema.size()};
  ASSERT_SUCCEEDS(rankex_application_from_files_within({.cells = 8}, &file, 1, &application));
  EXPECT_THAT(Take(rankex_profile_compile(application, "p", nullptr, &profile)),
              HasSubstr("9 cells; the limit is 8"));
  rankex_application_free(application);
}

}  // namespace
