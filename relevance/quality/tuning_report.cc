#include "relevance/quality/tuning_report.h"

#include <cmath>

#include "absl/strings/str_join.h"
#include "base/terminal.h"
#include "relevance/quality/report.h"
#include "tensor/cells.h"

namespace rankex {

std::string LinesToPaste(const Tuning& tuning) {
  std::string inputs;
  std::string properties;
  for (size_t i = 0; i < tuning.knobs.size(); ++i) {
    const Knob& knob = tuning.knobs[i];
    const std::string value = PrintNumber(tuning.trials[tuning.best][i]);
    if (knob.is_property) {
      absl::StrAppend(&properties, "    ", knob.name, ": ", value, "\n");
    } else {
      absl::StrAppend(&inputs, "    ", knob.name, " double: ", value, "\n");
    }
  }
  return absl::StrCat(inputs.empty() ? "" : "inputs {\n" + inputs + "}\n",
                      properties.empty() ? "" : "rank-properties {\n" + properties + "}\n");
}

std::string TuningText(const Tuning& tuning) {
  const PairedTest test = PairedTest::Of(tuning.before, tuning.held_out);
  std::vector<std::vector<std::string>> values = {{"", "now", "best", "without each fold"}};
  for (size_t i = 0; i < tuning.knobs.size(); ++i) {
    const Knob& knob = tuning.knobs[i];
    const auto print = [&](std::string* out, size_t trial) {
      *out += PrintNumber(tuning.trials[trial][i]);
    };
    values.push_back({knob.name, knob.value ? PrintNumber(*knob.value) : "-",
                      PrintNumber(tuning.trials[tuning.best][i]),
                      absl::StrJoin(tuning.chosen, " ", print)});
  }
  return absl::StrCat(
      FormatTable(
          {{"", tuning.metric},
           {"now", FourDecimals(Mean(tuning.before))},
           {"tuned, on held-out queries", FourDecimals(Mean(tuning.held_out)), "what to expect"},
           {"tuned, on the same queries", FourDecimals(tuning.means[tuning.best])}},
          "lr"),
      tuning.trials.size(), " trials, ", tuning.before.size(), " queries in ", tuning.chosen.size(),
      " folds\n\n", FormatTable({TestHeadings(), TestCells("held out", test, test.p)}, "lrrrrrr"),
      "\n", FormatTable(values, "lrr"), "\n", LinesToPaste(tuning));
}

std::string TuningJson(const Tuning& tuning) {
  const auto setting = [&](size_t trial) {
    Json::Members members;
    for (size_t i = 0; i < tuning.knobs.size(); ++i) {
      members.emplace_back(tuning.knobs[i].name, JsonFigure(tuning.trials[trial][i]));
    }
    return Json::Object(members);
  };
  const PairedTest test = PairedTest::Of(tuning.before, tuning.held_out);
  return Json::Object({{"metric", tuning.metric},
                       {"before", JsonFigure(Mean(tuning.before))},
                       {"held_out", JsonFigure(Mean(tuning.held_out))},
                       {"in_sample", JsonFigure(tuning.means[tuning.best])},
                       {"comparison", Json::Object(TestMembers(test, test.p))},
                       {"trials", tuning.trials.size()},
                       {"best", setting(tuning.best)},
                       {"folds", Json::Array(tuning.chosen, setting)},
                       {"lines", LinesToPaste(tuning)}})
             .text() +
         '\n';
}

Sheet TrialsSheet(const Tuning& tuning) {
  std::vector<std::string> names;
  names.reserve(tuning.knobs.size() + 1);
  for (const Knob& knob : tuning.knobs) names.push_back(knob.name);
  names.push_back(tuning.metric);
  Sheet sheet = MakeSheet(names);
  for (size_t i = 0; i < tuning.trials.size(); ++i) {
    std::vector<SheetCell> row(tuning.trials[i].begin(), tuning.trials[i].end());
    row.emplace_back(tuning.means[i]);
    AddRow(sheet, row);
  }
  return sheet;
}

Sheet HeldOutSheet(const Collection& collection, const Tuning& tuning) {
  Sheet sheet = MakeSheet({"query_id", "before", "held_out"});
  for (size_t i = 0; i < tuning.before.size(); ++i) {
    AddRow(sheet, {collection.topics()[i].id, tuning.before[i], tuning.held_out[i]});
  }
  return sheet;
}

}  // namespace rankex
