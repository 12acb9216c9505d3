#include "relevance/quality/report.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "base/terminal.h"
#include "base/text.h"
#include "tensor/forms/json.h"

namespace rankex {
namespace {

constexpr size_t kLossesShown = 5;
constexpr size_t kLossesInJson = 20;
constexpr size_t kWordsShown = 60;

using Rows = std::vector<std::vector<std::string>>;

std::string Signed(double value) { return absl::StrFormat("%+.4f", value); }

std::string Verdict(const PairedTest& test, double p) {
  if (test.wins + test.losses == 0) return "the same";
  if (!(p < kSignificanceLevel)) return "may be chance";
  return test.difference > 0 ? "better" : "worse";
}

}  // namespace

Json JsonFigure(double value) {
  return Json::Verbatim(std::isnan(value) ? "null" : JsonNumber(value));
}

std::string FourDecimals(double value) { return absl::StrFormat("%.4f", value); }

std::vector<std::string> TestHeadings() {
  return {"", "difference", "95% interval", "p", "wins", "losses", "ties"};
}

std::vector<std::string> TestCells(const std::string& label, const PairedTest& test, double p) {
  const bool is_tested = !std::isnan(p);
  return {label,
          Signed(test.difference),
          is_tested ? absl::StrCat(Signed(test.low), " to ", Signed(test.high)) : "-",
          !is_tested ? "-"
          : p < 1e-4 ? "<0.0001"
                     : FourDecimals(p),
          absl::StrCat(test.wins),
          absl::StrCat(test.losses),
          absl::StrCat(test.ties),
          Verdict(test, p)};
}

Json::Members TestMembers(const PairedTest& test, double corrected_p) {
  return {{"difference", JsonFigure(test.difference)},
          {"low", JsonFigure(test.low)},
          {"high", JsonFigure(test.high)},
          {"p", JsonFigure(test.p)},
          {"corrected_p", JsonFigure(corrected_p)},
          {"wins", test.wins},
          {"losses", test.losses},
          {"ties", test.ties},
          {"verdict", Verdict(test, corrected_p)}};
}

std::vector<size_t> MeasurementReport::Losers(const Standing& standing, size_t most) const {
  if (standing.comparisons.empty()) return {};
  const Comparison& comparison = standing.comparisons[0];
  std::vector<size_t> topics(collection_.topics().size());
  for (size_t i = 0; i < topics.size(); ++i) topics[i] = i;
  std::ranges::stable_sort(topics, {}, [&](size_t topic) {
    return standing.values[comparison.metric][topic] -
           standings_[0].values[comparison.metric][topic];
  });
  topics.resize(std::min(comparison.test.losses, most));
  return topics;
}

std::string MeasurementReport::MeansText() const {
  Rows rows = {{""}};
  for (const Standing& standing : standings_) rows[0].push_back(Printable(standing.name));
  for (size_t i = 0; i < metrics_.size(); ++i) {
    rows.push_back({metrics_[i].name});
    for (const Standing& standing : standings_)
      rows.back().push_back(FourDecimals(Mean(standing.values[i])));
  }
  return absl::StrCat(FormatTable(rows, "l" + std::string(standings_.size(), 'r')),
                      collection_.topics().size(), " of ", collection_.given_topics(),
                      " queries have judgments\n");
}

std::string MeasurementReport::LossesText(const Standing& standing) const {
  const std::vector<size_t> losers = Losers(standing, kLossesShown);
  if (losers.empty()) return "";
  const size_t metric = standing.comparisons[0].metric;
  Rows rows = {{"lost most in " + metrics_[metric].name, Printable(standings_[0].name),
                Printable(standing.name)}};
  for (const size_t i : losers) {
    const Topic& topic = collection_.topics()[i];
    rows.push_back({Printable(topic.id), FourDecimals(standings_[0].values[metric][i]),
                    FourDecimals(standing.values[metric][i]),
                    Printable(Shorten(topic.words, kWordsShown))});
  }
  return "\n" + FormatTable(rows, "lrr");
}

std::string MeasurementReport::ComparisonsText() const {
  const size_t count = (standings_.size() - 1) * standings_.back().comparisons.size();
  std::string text;
  for (const Standing& standing : standings_) {
    if (standing.comparisons.empty()) continue;
    Rows rows = {TestHeadings()};
    for (const Comparison& one : standing.comparisons) {
      rows.push_back(TestCells(metrics_[one.metric].name, one.test, one.corrected_p));
    }
    absl::StrAppend(&text, "\n", Printable(standing.name), " against ",
                    Printable(standings_[0].name), ", by a paired t-test",
                    count > 1 ? absl::StrCat(" with p corrected for ", count, " comparisons") : "",
                    "\n", FormatTable(rows, "lrrrrrr"), LossesText(standing));
  }
  return text;
}

std::string MeasurementReport::WindowsText() const {
  Rows rows = {{"what each phase sees", "", "hits", "recall"}};
  for (const Standing& standing : standings_) {
    for (const WindowRecall& window : standing.windows) {
      const std::string supposed = absl::StrCat(" with rerank-count ", window.supposed_count);
      rows.push_back(
          {&window == standing.windows.data() ? Printable(standing.name) : "",
           absl::StrCat(kPhaseNames[window.phase], window.supposed_count > 0 ? supposed : ""),
           absl::StrFormat("%.1f", window.hits), FourDecimals(window.recall)});
    }
  }
  return "\n" + FormatTable(rows, "llrr");
}

std::string MeasurementReport::Text() const {
  return MeansText() + ComparisonsText() + WindowsText();
}

Json MeasurementReport::StandingJson(const Standing& standing) const {
  const auto by_metric = [&](const auto& figure) {
    Json::Members members;
    for (size_t i = 0; i < metrics_.size(); ++i) {
      members.emplace_back(metrics_[i].name, JsonFigure(figure(standing.values[i])));
    }
    return Json::Object(members);
  };
  Json::Members queries;
  for (const Topic& topic : collection_.topics()) {
    const size_t i = queries.size();
    queries.emplace_back(topic.id,
                         by_metric([&](const std::vector<double>& all) { return all[i]; }));
  }
  const auto window = [](const WindowRecall& one) {
    Json::Members members = {{"phase", kPhaseNames[one.phase]},
                             {"hits", JsonFigure(one.hits)},
                             {"recall", JsonFigure(one.recall)}};
    if (one.supposed_count > 0) members.emplace_back("rerank_count", one.supposed_count);
    return Json::Object(members);
  };
  Json::Members members = {{"name", standing.name},
                           {"mean", by_metric(Mean)},
                           {"queries", Json::Object(queries)},
                           {"windows", Json::Array(standing.windows, window)}};
  if (standing.comparisons.empty()) return Json::Object(members);
  const auto comparison = [&](const Comparison& one) {
    return std::pair(metrics_[one.metric].name,
                     Json::Object(TestMembers(one.test, one.corrected_p)));
  };
  const auto id = [&](size_t topic) { return collection_.topics()[topic].id; };
  members.emplace_back("comparison", Json::Object(standing.comparisons, comparison));
  members.emplace_back("lost_most", Json::Array(Losers(standing, kLossesInJson), id));
  return Json::Object(members);
}

std::string MeasurementReport::JsonText() const {
  const auto convert = [this](const Standing& standing) { return StandingJson(standing); };
  return Json::Object({{"profiles", Json::Array(standings_, convert)}}).text() + '\n';
}

Sheet MeasurementReport::SheetOfMetrics(std::vector<std::string> keys) const {
  for (const Metric& metric : metrics_) keys.push_back(metric.name);
  return MakeSheet(keys);
}

Sheet MeasurementReport::Means() const {
  Sheet sheet = SheetOfMetrics({"profile"});
  for (const Standing& standing : standings_) {
    std::vector<SheetCell> row = {standing.name};
    for (const std::vector<double>& values : standing.values) row.emplace_back(Mean(values));
    AddRow(sheet, row);
  }
  return sheet;
}

Sheet MeasurementReport::Values() const {
  Sheet sheet = SheetOfMetrics({"profile", "query_id"});
  for (const Standing& standing : standings_) {
    for (size_t i = 0; i < collection_.topics().size(); ++i) {
      std::vector<SheetCell> row = {standing.name, collection_.topics()[i].id};
      for (const std::vector<double>& values : standing.values) row.emplace_back(values[i]);
      AddRow(sheet, row);
    }
  }
  return sheet;
}

Sheet MeasurementReport::Comparisons() const {
  Sheet sheet = MakeSheet({"profile", "metric", "difference", "low", "high", "p", "corrected_p",
                           "wins", "losses", "ties", "verdict"});
  for (const Standing& standing : standings_) {
    for (const auto& [metric, test, corrected_p] : standing.comparisons) {
      AddRow(sheet, {standing.name, metrics_[metric].name, test.difference, test.low, test.high,
                     test.p, corrected_p, Count(test.wins), Count(test.losses), Count(test.ties),
                     Verdict(test, corrected_p)});
    }
  }
  return sheet;
}

Sheet MeasurementReport::Losses() const {
  Sheet sheet = MakeSheet({"profile", "query_id", "query", "metric", "before", "after"});
  for (const Standing& standing : standings_) {
    for (const size_t i : Losers(standing, SIZE_MAX)) {
      const size_t metric = standing.comparisons[0].metric;
      const Topic& topic = collection_.topics()[i];
      AddRow(sheet, {standing.name, topic.id, topic.words, metrics_[metric].name,
                     standings_[0].values[metric][i], standing.values[metric][i]});
    }
  }
  return sheet;
}

Sheet MeasurementReport::Windows() const {
  Sheet sheet = MakeSheet({"profile", "phase", "rerank_count", "hits", "recall"});
  for (const Standing& standing : standings_) {
    for (const auto& [phase, count, hits, recall] : standing.windows) {
      AddRow(sheet, {standing.name, std::string(kPhaseNames[phase]),
                     count > 0 ? static_cast<double>(count) : NAN, hits, recall});
    }
  }
  return sheet;
}

Sheet MeasurementReport::Hits() const {
  Sheet sheet = MakeSheet({"profile", "query_id", "doc_id", "rank", "score"});
  for (const Standing& standing : standings_) {
    for (size_t i = 0; i < standing.hits.size(); ++i) {
      size_t rank = 0;
      for (const RunHit& hit : standing.hits[i]) {
        AddRow(sheet,
               {standing.name, collection_.topics()[i].id, hit.document, Count(++rank), hit.score});
      }
    }
  }
  return sheet;
}

std::string MeasurementReport::TrecRun(size_t standing) const {
  std::string text;
  for (size_t i = 0; i < standings_[standing].hits.size(); ++i) {
    std::vector<RunHit> hits = standings_[standing].hits[i];
    SeparateScores(hits);
    text += TrecLines(collection_.topics()[i].id, hits, standings_[standing].name);
  }
  return text;
}

}  // namespace rankex
