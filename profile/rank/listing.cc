#include "profile/rank/listing.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/terminal.h"
#include "base/text.h"

namespace rankex {
namespace {

constexpr struct {
  Stage stage;
  absl::string_view when;
  absl::string_view colour;
} kStages[] = {
    {Stage::kConstant, "once, when the profile is compiled", "#e0e0e0"},
    {Stage::kDocument, "once for each document, if documents are prepared", "#b7dfb9"},
    {Stage::kQuery, "once for each query", "#b3d4f5"},
    {Stage::kPair, "for each document in each query", "#ffcc99"},
};

absl::string_view ColourOf(Stage stage) { return kStages[static_cast<size_t>(stage)].colour; }

std::string Cost(const Step& step, absl::Span<const double> times, size_t index) {
  if (times.empty()) return absl::StrFormat("%.0f ops", step.cost);
  return absl::StrFormat("%.1f us", times[index] / 1000);
}

// The step's description with its operands' names in place.
std::string Describe(const Step& step) {
  std::vector<std::pair<std::string, std::string>> names;
  names.reserve(step.operands.size());
  for (size_t i = 0; i < step.operands.size(); ++i) {
    names.emplace_back(absl::StrCat("$", i), step.operands[i]);
  }
  return absl::StrReplaceAll(step.description, names);
}

std::string ListSteps(const std::vector<Step>& steps, absl::Span<const double> times,
                      const std::string& indent) {
  std::string text;
  for (const auto& [stage, when, colour] : kStages) {
    std::vector<std::vector<std::string>> rows;
    for (size_t i = 0; i < steps.size(); ++i) {
      const Step& step = steps[i];
      if (step.stage != stage) continue;
      rows.push_back({step.result, step.kernel, step.type.ToString(), Cost(step, times, i),
                      absl::StrCat(std::string(2 * step.depth, ' '), Describe(step),
                                   step.origin.empty() ? "" : "  # ", step.origin)});
    }
    if (rows.empty()) continue;
    absl::StrAppend(&text, indent, StageName(stage), " stage: ", when, "\n",
                    FormatTable(rows, "lllrl", indent + "  "));
  }
  return text;
}

std::string ListProgram(const Program& program, const Measured& measured) {
  std::string text;
  std::vector<std::vector<std::string>> rows;
  for (const auto& [metric, count] : program.report().metrics()) {
    rows.push_back({absl::StrCat(count), metric});
  }
  if (!rows.empty()) absl::StrAppend(&text, "  optimizer\n", FormatTable(rows, "rl", "    "));
  const std::vector<Step> steps = program.steps();
  absl::Span<const double> times = measured.nanoseconds;
  text += ListSteps(steps, times, "  ");

  const std::vector<Step> screen = program.screen_steps();
  if (screen.empty()) return text;
  text += "  screen: bounds on every score, so that only the hits that may be wanted are scored\n";
  if (!times.empty()) {
    times.remove_prefix(steps.size());
    const Screening& screening = measured.screening;
    text += screening.is_screened() ? absl::StrCat("    ", screening.survivors, " of ",
                                                   screening.documents, " survived\n")
                                    : "    it was of no use to this query\n";
  }
  return text + ListSteps(screen, times, "    ");
}

std::string DotString(const std::vector<std::string>& lines) {
  const auto escape = [](std::string* out, const std::string& line) {
    out->append(absl::StrReplaceAll(EscapeControls(line),
                                    {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", " "}, {"&", "&amp;"}}));
  };
  return absl::StrCat("\"", absl::StrJoin(lines, "\\n", escape), "\"");
}

std::string DrawProgram(const Program& program, absl::string_view part,
                        const std::vector<double>& times) {
  std::string dot;
  std::set<std::string> drawn;
  const auto id = [&](const std::string& name) { return DotString({std::string(part), name}); };
  const auto draw = [&](const std::vector<std::string>& lines, Stage stage, const char* shape) {
    if (!drawn.insert(lines[0]).second) return;
    absl::StrAppend(&dot, "    ", id(lines[0]), " [label=", DotString(lines), ", shape=", shape,
                    ", fillcolor=\"", ColourOf(stage), "\"];\n");
  };
  for (const auto* inputs : {&program.query_inputs(), &program.document_inputs()}) {
    for (const Input& input : *inputs) {
      draw({input.name, input.type.ToString()}, input.stage, "ellipse");
    }
  }
  const std::vector<Step> steps = program.steps();
  for (size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    std::vector<std::string> lines = {
        step.result, step.description, step.type.ToString(),
        absl::StrCat(StageName(step.stage), ": ", step.kernel, ", ", Cost(step, times, i))};
    if (!step.origin.empty()) lines.push_back(step.origin);
    draw(lines, step.stage, "box");
  }
  for (const Step& step : steps) {
    for (size_t i = 0; i < step.operands.size(); ++i) {
      draw({step.operands[i]}, Stage::kConstant, "ellipse");
      absl::StrAppend(&dot, "    ", id(step.operands[i]), " -> ", id(step.result), " [label=\"$", i,
                      "\"];\n");
    }
  }
  return dot;
}

}  // namespace

std::string ListPrograms(const CompiledProfile& profile, const Measurements& measured) {
  std::string text;
  for (size_t part = 0; part < kPartCount; ++part) {
    const Program* program = profile.part(part).program.get();
    if (program == nullptr) continue;
    absl::StrAppend(&text, text.empty() ? "" : "\n",
                    profile.options().expression_alone ? "expression" : kPartNames[part], " (",
                    program->instruction_set(), ", ", program->block_size(),
                    " documents at a time)\n", ListProgram(*program, measured[part]));
  }
  return text;
}

std::string DrawPrograms(const CompiledProfile& profile, const Measurements& measured) {
  std::string dot = "digraph profile {\n  node [style=filled, fontname=\"sans-serif\"];\n";
  for (size_t part = 0; part < kPartCount; ++part) {
    const Program* program = profile.part(part).program.get();
    if (program == nullptr) continue;
    absl::StrAppend(&dot, "  subgraph cluster_", part, " {\n    label=\"", kPartNames[part],
                    "\";\n", DrawProgram(*program, kPartNames[part], measured[part].nanoseconds),
                    "  }\n");
  }
  return dot + "}\n";
}

}  // namespace rankex
