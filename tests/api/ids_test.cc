// Ids of 64 bits in models, alone and in a profile.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rankex/matchers.h>
#include <rankex/rankex.h>

#include <span>

#include "absl/strings/str_cat.h"
#include "base/file.h"

namespace rankex::api {
namespace {

using ::testing::ElementsAre;

constexpr char kModel[] = "testdata/onnx/ids.onnx";
constexpr int64_t kBig = 1234567890123456789;
constexpr int64_t kIds[] = {kBig - 1, kBig, kBig + 1, -kBig, 7};

template <typename T>
std::vector<T> Run(const std::string& output) {
  const Array ids = {"int64", {std::ssize(kIds)}, {std::shared_ptr<void>(), kIds}};
  const Array result =
      Model::Import(kModel).value().Run({{"ids", ids}}, {output}).value().at(output);
  const auto* first = static_cast<const T*>(result.data.get());
  return {first, first + std::size(kIds)};
}

TEST(WideIds, AreExactInAModel) {
  EXPECT_THAT(api::Run<int64_t>("bucket"), ElementsAre(788, 789, 790, 211, 7));
  EXPECT_THAT(api::Run<uint8_t>("same"), ElementsAre(0, 1, 0, 0, 0));
  EXPECT_THAT(api::Run<uint8_t>("above"), ElementsAre(0, 0, 1, 0, 0));
  EXPECT_THAT(api::Run<float>("found"), ElementsAre(-1, 3, 1, -1, 2));
  const Array ids = {"int64", {1}, {std::shared_ptr<void>(), kIds}};
  EXPECT_THAT(Model::Import(kModel).value().Run({{"ids", ids}}, {"rounded"}),
              FailsWith("beyond 2^53"));
}

TEST(WideIds, AreReadEvenIfSmallOnesCouldNotChangeTheResult) {
  const Model model = Model::Import("testdata/onnx/compared_ids.onnx").value();
  const Array ids = {"int64", {2}, {std::shared_ptr<void>(), kIds}};
  const Array same = model.Run({{"ids", ids}}, {"same"}).value().at("same");
  EXPECT_THAT(std::span(static_cast<const uint8_t*>(same.data.get()), 2), ElementsAre(0, 1));
  EXPECT_THAT(model.Run({{"ids", ids}}, {"large"}), FailsWith("beyond 2^53"));
}

Result<std::vector<double>> Scores(const std::string& source, const std::string& output) {
  const std::string schema = absl::StrCat(
      "schema s { document s { field n type long { indexing: attribute } }\nrank-profile default "
      "{\n",
      "onnx-model m { file: m.onnx }\nfunction ids() { expression: ", source, " }\n",
      "first-phase { expression: sum(onnx(m).", output, ") } } }");
  const Profile profile =
      Application::FromFiles(
          {{"schemas/s.sd", schema}, {"m.onnx", std::string(ReadBytes(kModel)->bytes)}})
          .value()
          .Compile("default")
          .value();
  std::string feed;
  for (const int64_t id : kIds) absl::StrAppend(&feed, "{\"n\": ", id, "}\n");
  std::vector<double> scores(std::size(kIds));
  const Status status = profile.Score(
      Documents::Parse(feed, {profile}).value(),
      Query::FromJson(absl::StrCat("{\"query(n)\": ", kBig + 1, "}")).value(), scores);
  if (!status.ok()) return status;
  return scores;
}

TEST(WideIds, AreExactInAProfile) {
  EXPECT_THAT(Scores("attribute(n)", "bucket").value(), ElementsAre(788, 789, 790, 211, 7));
  EXPECT_THAT(Scores("attribute(n)", "found").value(), ElementsAre(-1, 3, 1, -1, 2));
  EXPECT_THAT(Scores("query(n)", "above").value(), testing::Each(1));
  EXPECT_THAT(Scores("attribute(n)", "rounded"),
              FailsWith("document \"1\": onnx(m).rounded: the input \"ids\" reaches 2^53"));
  EXPECT_THAT(Scores("attribute(n) + 0", "same"), FailsWith("reaches 2^53"));
}

TEST(Matrices, OfConstantsAreWorkedOutAtImport) {
  const float x = 3;
  const auto results = Model::Import("testdata/onnx/determinant.onnx")
                           .value()
                           .Run({{"x", {"float32", {}, {std::shared_ptr<void>(), &x}}}});
  EXPECT_FLOAT_EQ(*static_cast<const float*>(results.value().at("y").data.get()), -6);
}

}  // namespace
}  // namespace rankex::api
