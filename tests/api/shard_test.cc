// The C interface for distributed search engines.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rankex/shard.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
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
    const rankex_file files[] = {{"schemas/s.sd", schema.data(), schema.size()},
                                 {"models/m.json", model_.data(), model_.size()}};
    rankex_application* application = nullptr;
    std::string error = Take(rankex_application_from_files(files, 2, &application));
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

  std::string model_;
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
      HasSubstr(R"("fields":[{"name":"f","type":"","sources":["f"],"source_types":[["long"]],)"
                R"("distance_metric":"euclidean"}],"features":[],"global_phase":true)"));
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

TEST_F(Shard, UnpacksATensorAsAList) {
  rankex_buffer* json = nullptr;
  rankex_buffer_new(&json);
  const std::string stored = absl::HexStringToBytes(kMixedInVersion1);
  ASSERT_SUCCEEDS(rankex_field_unpack("tensor<int8>(k{},x[2])", Bytes(stored), json));
  const std::string list = Text({rankex_buffer_data(json), rankex_buffer_size(json)});
  EXPECT_EQ(list,
            R"([{"address":{"k":"é"},"values":[1,2]},{"address":{"k":"300"},"values":[3,4]}])");
  EXPECT_EQ(Pack("tensor<int8>(k{},x[2])", list), kMixedInVersion1);
  EXPECT_THAT(Take(rankex_field_unpack("tensor(x[9])", Bytes(stored), json)), HasSubstr("damaged"));
  rankex_buffer_free(json);
}

// An engine whose feature `a` has ties and NaNs, and whose feature `b` is the row.
class Gathering : public Shard {
 protected:
  static constexpr size_t kDocuments = 1000;

  static double Value(uint32_t input, uint32_t row) {
    if (input == 1) return row;
    return row % 50 == 7 ? NAN : row * 37 % 101;
  }

  // How many documents are dropped.
  size_t RankBy(bool gathers) {
    const auto gather = [](void* user, const uint32_t* inputs, size_t input_count,
                           const uint32_t* rows, size_t row_count, const rankex_values** values,
                           size_t* value_count) {
      Gathering& self = *static_cast<Gathering*>(user);
      self.Fill({inputs, inputs + input_count}, {rows, rows + row_count});
      *values = self.values_.data();
      *value_count = self.values_.size();
      return 0;
    };
    std::vector<uint32_t> all(kDocuments);
    std::iota(all.begin(), all.end(), 0);
    Fill({0, 1}, all);
    read_ = {};
    rankex_shard_ranking* ranking = nullptr;
    EXPECT_EQ(Take(gathers ? rankex_shard_rank_gathering(profile_, &query_, kDocuments,
                                                         {gather, this}, 0, &ranking)
                           : rankex_shard_rank(profile_, &query_, kDocuments, values_.data(), 2, 0,
                                               &ranking)),
              "");
    const size_t dropped = rankex_shard_ranking_summary(ranking).dropped;
    Keep(ranking);
    return dropped;
  }

  void Fill(const std::vector<uint32_t>& inputs, const std::vector<uint32_t>& rows) {
    values_.clear();
    for (const uint32_t input : inputs) {
      std::vector<double>& numbers = numbers_[input] = {};
      for (const uint32_t row : rows) numbers.push_back(Value(input, row));
      values_.push_back({RANKEX_NUMBERS, numbers.data(), numbers.size() * sizeof(double)});
      read_[input] += rows.size();
    }
  }

  std::array<std::vector<double>, 2> numbers_;
  std::vector<rankex_values> values_;
  std::array<size_t, 2> read_ = {};
};

TEST_F(Gathering, ReadsALaterPhaseOnlyForTheBestAndRanksTheSame) {
  struct Case {
    std::string first;
    std::string second;
    size_t read;
  };
  for (const Case& one : std::vector<Case>{{"", "-b + firstPhaseRank + firstPhaseMax", 15},
                                           {"", "b / 0", 15},
                                           {"rank-score-drop-limit: 40", "b", 15},
                                           {"rank-score-drop-limit: 99.5", "b", 15},
                                           {"", "b\nrank-score-drop-limit: 90", kDocuments}}) {
    SCOPED_TRACE(one.first + one.second);
    rankex_shard_profile_free(std::exchange(profile_, nullptr));
    ASSERT_EQ(Compile("double", "first-phase {\nexpression: a\n" + one.first +
                                    "\n}\nsecond-phase {\nrerank-count: 5\nexpression: " +
                                    one.second + "\n}"),
              "");
    const size_t dropped = RankBy(false);
    const auto whole = Scores();
    EXPECT_EQ(RankBy(true), dropped);
    EXPECT_EQ(Scores(), whole);
    EXPECT_EQ(read_[1], one.read);
  }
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

TEST_F(Shard, CountsWhatAnImporterHolds) {
  model_ = R"([{"nodeid": 0, "leaf": 1, "unread": [0)";
  for (int i = 0; i < 500'000; ++i) model_ += ",0";
  model_ += "]}]";
  const size_t before = rankex_memory_in_use().bytes;
  const std::string profile = R"(first-phase { expression: xgboost("m.json") })";
  rankex_memory_set_limit(before + 3 * model_.size());
  EXPECT_EQ(Compile("double", profile), "out of memory");
  EXPECT_EQ(rankex_memory_in_use().bytes, before);
  rankex_memory_set_limit(SIZE_MAX);
  EXPECT_EQ(Compile("double", profile), "");
  EXPECT_LT(rankex_memory_in_use().bytes, before + 2 * model_.size());
}

TEST_F(Shard, CountsLabels) {
  ASSERT_EQ(Compile("tensor<int8>(k{})", "first-phase { expression: sum(attribute(f)) }"), "");
  std::string cells;
  for (int i = 0; i < 1000; ++i) absl::StrAppend(&cells, ",\"", std::string(1000, 'k'), i, "\":1");
  const std::string document = Sized({"{\"f\": {" + cells.substr(1) + "}}"});
  const size_t compiled = rankex_memory_in_use().bytes;
  rankex_memory_set_limit(compiled + 900'000);
  EXPECT_EQ(Rank(RANKEX_JSON, document, 1), "out of memory");
  rankex_memory_set_limit(compiled + 2'000'000);
  EXPECT_EQ(Rank(RANKEX_JSON, document, 1), "");
  rankex_shard_profile_trim(profile_);
  EXPECT_EQ(rankex_memory_in_use().bytes, compiled);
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
