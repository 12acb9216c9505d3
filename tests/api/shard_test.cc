// The C interface for distributed search engines.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rankex/shard.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "tests/api/c_errors.h"

namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;

rankex_bytes Bytes(const std::string& text) { return {text.data(), text.size()}; }

std::string Text(rankex_bytes bytes) { return {static_cast<const char*>(bytes.data), bytes.size}; }

// The bytes in hex, or the error.
std::string Pack(const char* type, const std::string& json) {
  rankex_buffer* buffer = nullptr;
  rankex_buffer_new(&buffer);
  const std::string error = Take(rankex_field_pack(type, Bytes(json), buffer));
  const std::string hex = absl::BytesToHexString(
      {static_cast<const char*>(rankex_buffer_data(buffer)), rankex_buffer_size(buffer)});
  rankex_buffer_free(buffer);
  return error.empty() ? hex : error;
}

std::string Sized(const std::vector<std::string>& values) {
  std::string run;
  for (const std::string& value : values) {
    const auto size = static_cast<uint32_t>(value.size());
    run.append(reinterpret_cast<const char*>(&size), sizeof size).append(value);
  }
  return run;
}

class Shard : public testing::Test {
 protected:
  struct Hit {
    uint32_t row;
    double score;
    std::string details;
    std::string record;
  };

  ~Shard() override {
    rankex_shard_profile_free(profile_);
    rankex_memory_set_limit(SIZE_MAX);
  }

  std::string Compile(const std::string& type, const std::string& profile) {
    const std::string schema = "schema s { document s { field f type " + type +
                               " { indexing: attribute } }\n rank-profile p {\n" + profile +
                               "\n} }";
    const rankex_file file = {"schemas/s.sd", schema.data(), schema.size()};
    rankex_application* application = nullptr;
    std::string error = Take(rankex_application_from_files(&file, 1, &application));
    if (error.empty()) {
      error = Take(
          rankex_shard_profile_compile(application, "p", nullptr, query_.interrupt, &profile_));
    }
    rankex_application_free(application);
    return error;
  }

  std::string Rank(int form, const std::string& run, size_t documents, size_t cell_bytes = 0) {
    std::vector<double> aligned(run.size() / sizeof(double) + 1);
    std::memcpy(aligned.data(), run.data(), run.size());
    const rankex_values values = {form, aligned.data(), run.size(), cell_bytes};
    rankex_shard_ranking* ranking = nullptr;
    std::string error =
        Take(rankex_shard_rank(profile_, &query_, documents, &values, 1,
                               RANKEX_WITH_FEATURES | RANKEX_WITH_RECORD, &ranking));
    Keep(ranking);
    return error;
  }

  std::string RankTensors(std::vector<std::string> tensors, size_t documents) {
    std::string cells;
    for (std::string& tensor : tensors) {
      const size_t head =
          tensor.size() < 2 ? tensor.size() : std::min<size_t>(2 + tensor[1], tensor.size());
      cells += tensor.substr(head);
      tensor.resize(head);
    }
    return Rank(RANKEX_TENSORS, cells + Sized(tensors), documents, cells.size());
  }

  void Keep(rankex_shard_ranking* ranking) {
    hits_.clear();
    for (size_t i = 0; i < rankex_shard_ranking_summary(ranking).hits; ++i) {
      const rankex_shard_hit hit = rankex_shard_ranking_hit(ranking, i);
      hits_.push_back({hit.row, hit.score, Text(hit.details), Text(hit.record)});
    }
    rankex_shard_ranking_free(ranking);
  }

  std::vector<std::pair<uint32_t, double>> Scores() const {
    std::vector<std::pair<uint32_t, double>> scores;
    scores.reserve(hits_.size());
    for (const Hit& hit : hits_) scores.emplace_back(hit.row, hit.score);
    return scores;
  }

  rankex_shard_query query_ = {{"{}", 2}, 10};
  rankex_shard_profile* profile_ = nullptr;
  std::vector<Hit> hits_;
};

// Indexes hold these bytes, so every release must go on reading them.
constexpr char kMixedInVersion1[] = "010504c3a9d90401020304";

TEST_F(Shard, StoresTensorsInFormatVersion1) {
  EXPECT_EQ(Pack("tensor<float>(x[2])", "[1, -2]"), "01000000803f000000c0");
  EXPECT_EQ(Pack("tensor<int8>(k{},x[2])", R"({"é": [1, 2], "300": [3, 4]})"), kMixedInVersion1);
  EXPECT_EQ(Pack("tensor(k{})", R"({"cells": {}})"), "0100");
  EXPECT_EQ(Pack("tensor(k{})", "null"), "");

  ASSERT_EQ(Compile("tensor<int8>(k{},x[2])",
                    "first-phase { expression: sum(attribute(f)) }\nmatch-features: attribute(f)"),
            "");
  const std::string stored = absl::HexStringToBytes(kMixedInVersion1);
  ASSERT_EQ(RankTensors({"", stored, stored}, 3), "");
  EXPECT_THAT(Scores(), ElementsAre(Pair(1, 10), Pair(2, 10), Pair(0, 0)));
  EXPECT_THAT(hits_[1].details, HasSubstr(R"({"300":[3,4],"é":[1,2]})"));

  for (size_t size = 1; size < stored.size(); ++size) {
    EXPECT_THAT(RankTensors({stored.substr(0, size)}, 1), HasSubstr("damaged"));
  }
  EXPECT_THAT(RankTensors({"\2"}, 1), HasSubstr("format version 2"));
  EXPECT_THAT(RankTensors({stored}, 2), HasSubstr("expected 2 values"));
  EXPECT_THAT(Rank(RANKEX_NUMBERS, "12345678", 1), HasSubstr("cannot be given in this form"));
}

TEST_F(Shard, GivesAnUnsetDenseTensorZeros) {
  ASSERT_EQ(Compile("tensor<float>(x[64])", "first-phase { expression: sum(attribute(f) + 1) }"),
            "");
  const std::string ones = std::string{1, 0} + std::string(256, '\x3F');
  ASSERT_EQ(RankTensors({"", "", ones}, 3), "");
  EXPECT_THAT(Scores(),
              ElementsAre(Pair(2, testing::DoubleNear(111.81, 0.01)), Pair(0, 64), Pair(1, 64)));
}

TEST_F(Shard, LeavesTheGlobalPhaseToTheCoordinator) {
  ASSERT_EQ(Compile("array<int>", R"(first-phase { expression: attribute(f, 0) }
    global-phase {
      rerank-count: 3
      expression: 100 + normalize_linear(attribute(f, 1)) + firstPhase / 16
    })"),
            "");
  EXPECT_THAT(
      rankex_shard_profile_describe(profile_),
      HasSubstr(
          R"("fields":[{"name":"f","type":"","sources":["f"]}],"features":[],"global_phase":true)"));
  std::vector<std::string> records;
  ASSERT_EQ(Rank(RANKEX_JSON, Sized({R"({"f": [1, 9]})", R"({"f": [4, 0]})"}), 2), "");
  EXPECT_THAT(Scores(), ElementsAre(Pair(1, 4), Pair(0, 1)));
  records.reserve(hits_.size());
  for (const Hit& hit : hits_) records.push_back(hit.record);
  ASSERT_EQ(Rank(RANKEX_JSON, Sized({R"({"f": [3, 2]})", R"({"f": [2, 4]})"}), 2), "");
  for (const Hit& hit : hits_) records.push_back(hit.record);

  size_t depth = 0;
  ASSERT_SUCCEEDS(rankex_global_depth(profile_, query_.body, &depth));
  EXPECT_EQ(depth, 3);
  std::vector<rankex_bytes> views(records.size());
  std::transform(records.begin(), records.end(), views.begin(), Bytes);
  rankex_shard_ranking* ranking = nullptr;
  ASSERT_SUCCEEDS(rankex_global_rank(profile_, &query_, views.data(), views.size(), &ranking));
  Keep(ranking);
  EXPECT_THAT(Scores(),
              ElementsAre(Pair(3, 101.125), Pair(2, 100.6875), Pair(0, 100.25), Pair(1, 1)));
  --views[0].size;
  EXPECT_THAT(Take(rankex_global_rank(profile_, &query_, views.data(), 1, &ranking)),
              HasSubstr("damaged"));
  EXPECT_THAT(Rank(RANKEX_JSON, Sized({"", R"({"f": 3})"}), 2),
              HasSubstr("document \"1\": field f"));
}

// Without the interrupt, each would run for minutes in one instruction.
TEST_F(Shard, StopsInTheMiddleOfAnInstruction) {
  static int asked;
  query_.interrupt.ask = [](void*) { return ++asked < 5 ? 0 : int{RANKEX_DEADLINE_EXCEEDED}; };
  const auto slow = [](const std::string& from, const std::string& product) {
    asked = 0;
    return "function a() { expression: tensor<float>(x[40000],z[8])(x + " + from + ") }\n" +
           "function b() { expression: tensor<float>(y[40000],z[8])(y + z) }\n" +
           "first-phase { expression: " + product + " }";
  };
  const std::string fold = "sum(join(a, b, f(p, q)(sin(p * q))))";
  EXPECT_THAT(Compile("double", slow("1", fold)), HasSubstr("past its deadline"));
  ASSERT_EQ(Compile("double", slow("attribute(f)", fold)), "");
  EXPECT_THAT(Rank(RANKEX_NUMBERS, std::string(8, '\0'), 1), HasSubstr("past its deadline"));
}

TEST_F(Shard, CountsMemoryAndKeepsToTheLimit) {
  const rankex_memory before = rankex_memory_in_use();
  ASSERT_EQ(
      Compile("double",
              "first-phase { expression: reduce(tensor(x[100000])(x + attribute(f)), median) }"),
      "");
  const std::string zero(8, '\0');
  const size_t compiled = rankex_memory_in_use().bytes;
  EXPECT_GT(compiled, before.bytes);
  rankex_memory_set_limit(compiled + 100'000);
  EXPECT_EQ(Rank(RANKEX_NUMBERS, zero, 1), "out of memory");
  EXPECT_EQ(rankex_memory_in_use().refusals, before.refusals + 1);
  EXPECT_EQ(rankex_memory_in_use().bytes, compiled);

  rankex_memory_set_limit(SIZE_MAX);
  ASSERT_EQ(Rank(RANKEX_NUMBERS, zero, 1), "");
  EXPECT_THAT(Scores(), ElementsAre(Pair(0, 49999.5)));
  EXPECT_GT(rankex_memory_in_use().bytes, compiled + 800'000);
  rankex_shard_profile_trim(profile_);
  EXPECT_EQ(rankex_memory_in_use().bytes, compiled);
  rankex_shard_profile_free(std::exchange(profile_, nullptr));
  EXPECT_EQ(rankex_memory_in_use().bytes, before.bytes);
}

}  // namespace
