// Arrow's structs, made by hand. tests/python/ has those of pyarrow, pandas and Polars.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rankex/c_api.h>

#include "tests/api/c_errors.h"

namespace rankex {
namespace {

template <typename Struct>
void Release(Struct* own) {
  if (own->private_data != nullptr) ++*static_cast<int*>(own->private_data);
  own->release = nullptr;
}

TEST(Arrow, SharesABatchUntilTheDocumentsAreFreed) {
  int releases = 0;
  double prices[] = {9, 1, 2};
  const void* price_buffers[] = {nullptr, prices};
  const void* no_nulls[] = {nullptr};
  ArrowSchema price_type = {.format = "g", .name = "price", .release = Release};
  ArrowArray price = {.length = 3, .n_buffers = 2, .buffers = price_buffers, .release = Release};
  ArrowSchema* types[] = {&price_type};
  ArrowArray* columns[] = {&price};
  ArrowSchema schema = {.format = "+s",
                        .n_children = 1,
                        .children = types,
                        .release = Release,
                        .private_data = &releases};
  ArrowArray batch = {.length = 2,
                      .offset = 1,
                      .n_buffers = 1,
                      .n_children = 1,
                      .buffers = no_nulls,
                      .children = columns,
                      .release = Release,
                      .private_data = &releases};

  rankex_profile* profile = nullptr;
  rankex_documents* documents = nullptr;
  rankex_query* query = nullptr;
  ASSERT_EQ(Take(rankex_profile_from_expression("2 * attribute(price)", nullptr, &profile)), "");
  ASSERT_EQ(Take(rankex_documents_from_arrow(&schema, &batch, profile, &documents)), "");
  ASSERT_EQ(Take(rankex_query_new(R"({"hist": 1})", &query)), "");
  EXPECT_EQ(releases, 1);
  prices[2] = 4;
  double scores[2] = {};
  EXPECT_EQ(Take(rankex_score(profile, documents, query, scores, 2)), "");
  EXPECT_THAT(scores, testing::ElementsAre(2, 8));

  char* warnings = nullptr;
  ASSERT_EQ(Take(rankex_review(profile, documents, query, &warnings)), "");
  EXPECT_THAT(warnings, testing::HasSubstr("did you mean 'hits'"));
  rankex_string_free(warnings);

  rankex_documents_free(documents);
  EXPECT_EQ(releases, 2);
  EXPECT_THAT(Take(rankex_documents_from_arrow(&schema, &batch, profile, &documents)),
              testing::HasSubstr("expected an Arrow table"));
  rankex_query_free(query);
  rankex_profile_free(profile);
}

}  // namespace
}  // namespace rankex
