// Screening changes nothing that a search gives. RANKEX_PROPERTY_SEEDS=1000 tries more.

#include <gtest/gtest.h>

#include <cstdlib>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "profile/rank/ranker.h"
#include "tensor/forms/literal.h"
#include "tests/ranking.h"

namespace rankex {
namespace {

constexpr size_t kDocumentCount = 260;

class Inventor {
 public:
  explicit Inventor(unsigned seed) : random_(seed) {}

  Scenario Invent() {
    std::string profile =
        Phase("first-phase", Pick({"a", "a", "a + attribute(n)", "sigmoid(a)", "floor(a)", "-a",
                                   "a * 1e300", "sin(a)", "attribute(n)", "log(a)"}));
    if (random_() % 2 == 0) {
      profile +=
          Phase("second-phase", Pick({"b", "b + firstPhase", "b * firstPhaseMax", "b - 1000", "0",
                                      "attribute(n)", "log(attribute(n))", "b * 1e-30 - 1e20"}));
    }
    if (random_() % 3 == 0) {
      profile += Phase("global-phase", Pick({"b", "a - 50", "normalize_linear(attribute(n)) + a",
                                             "reciprocal_rank(firstPhase)"}));
    }
    return {.schema = absl::StrCat(R"(
      document item {
        field v type tensor<float>(x[64]) { indexing: attribute }
        field n type double { indexing: attribute }
      }
      rank-profile default {
        inputs { query(w) tensor<float>(h[64],x[64]) }
        function a() { expression: sum(relu(sum(attribute(v) * query(w), x))) - 17 }
        function b() { expression: reduce(sum(attribute(v) * query(w), x), max) }
        match-features: firstPhase secondPhase firstPhaseMax firstPhaseRank a
      )",
                                   profile, "}"),
            .documents = Documents(),
            .query = absl::StrCat(R"j({"input.query(w)": )j", Cells(64 * 64, 0.25), R"(, "hits": )",
                                  Pick({"0", "1", "5", "10", "10", "30"}), R"(, "offset": )",
                                  Pick({"0", "0", "0", "7", "25"}), "}")};
  }

 private:
  std::string Pick(const std::vector<std::string>& choices) {
    return choices[random_() % choices.size()];
  }

  std::string Cells(size_t count, double size) {
    std::vector<double> cells(count);
    for (double& cell : cells) cell = size * (static_cast<double>(random_()) / 0x1p31 - 1);
    return absl::StrCat("[", absl::StrJoin(cells, ","), "]");
  }

  std::string Phase(const std::string& name, const std::string& expression) {
    std::string text = absl::StrCat(name, " {\nexpression: ", expression, "\n");
    if (name != "first-phase") text += "rerank-count: " + Pick({"3", "20", "50", "200"}) + "\n";
    if (random_() % 4 == 0) text += "rank-score-drop-limit: " + Pick({"0", "0.5", "2"}) + "\n";
    return text + "}\n";
  }

  // Some are twins, some differ from the last in one digit, and a few are huge or have no vector.
  std::string Documents() {
    const size_t ties = random_() % 3 == 0 ? 2 : 16;
    std::string feed;
    std::string vector = Cells(64, 1);
    for (size_t i = 0; i < kDocumentCount; ++i) {
      const size_t kind = random_() % 200;
      if (random_() % ties != 0) {
        vector = Cells(64, kind == 0 ? 3e38 : kind == 1 ? 1e-40 : 1);
      } else if (kind % 2 == 0 && vector.find('e') == std::string::npos) {
        vector[vector.size() - 2] ^= 1;
      }
      absl::StrAppend(&feed, R"({"id": "d)", i, R"(", "n": )", static_cast<int>(kind % 5) - 1,
                      kind == 2 ? "" : R"(, "v": )" + vector, "}\n");
    }
    return feed;
  }

  std::mt19937 random_;
};

std::string Outcome(Ranker& ranker, const Search& search) {
  const absl::StatusOr<Ranking> ranking = ranker.Rank(search);
  if (!ranking.ok()) return ranking.status().ToString();
  std::string text = absl::StrCat(ranking->total, " of ", ranking->matched, "\n");
  for (const Hit& hit : ranking->hits) {
    absl::StrAppendFormat(&text, "%d %a", hit.row, hit.score);
    for (const Tensor& value : hit.match_features) absl::StrAppend(&text, " ", PrintLiteral(value));
    text += "\n";
  }
  return text;
}

TEST(Screen, ChangesNoHitNoScoreAndNoTotal) {
  const char* more = std::getenv("RANKEX_PROPERTY_SEEDS");
  const unsigned seeds = more != nullptr ? 10 * std::stoi(more) : 150;
  std::array<unsigned, kPhaseCount> screened = {};
  for (unsigned seed = 0; seed < seeds; ++seed) {
    const Scenario scenario = Inventor(seed).Invent();
    const absl::StatusOr<LoadedScenario> loaded = Load(scenario);
    ASSERT_EQ(loaded.status(), absl::OkStatus());
    Ranker ranker(loaded->profile);
    Search search = {loaded->documents, loaded->query};
    const std::string plain = Outcome(ranker, search);
    search.wants_page_only = true;
    for (size_t phase = 0; phase < kPhaseCount; ++phase) ranker.screener(phase).set_insistent(true);
    ASSERT_EQ(Outcome(ranker, search), plain) << "seed " << seed << scenario.schema;
    for (const Phase phase : {kFirstPhase, kSecondPhase})
      screened[phase] += ranker.screening(phase).is_screened() ? 1 : 0;
  }
  EXPECT_GT(screened[kFirstPhase], seeds / 6);
  EXPECT_GT(screened[kSecondPhase], 0);
}

}  // namespace
}  // namespace rankex
