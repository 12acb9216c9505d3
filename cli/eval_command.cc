// rankex eval: the value of an expression, or of each that it reads.

#include <unistd.h>

#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "api/access.h"
#include "base/encoding.h"
#include "base/json_writer.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/flags.h"
#include "cli/repl.h"
#include "cli/value_forms.h"

namespace rankex::cli {
namespace {

struct EvalFlags {
  std::string expression;
  std::vector<std::string> lets;
  std::string format;
  std::string output;
  bool batch = false;
  bool reference = false;
  CompileFlags compile;
};

absl::Status Define(api::Calculator& calculator, absl::string_view name,
                    const absl::StatusOr<api::Value>& value) {
  return value.ok() ? Checked(calculator.Define(std::string(name), *value)) : value.status();
}

absl::StatusOr<api::Value> AnswerRequest(api::Calculator calculator, JsonParser& parser,
                                         absl::string_view line) {
  RANKEX_ASSIGN_OR_RETURN(const JsonValue request, parser.Parse(line));
  const std::optional<JsonValue> expression = request.Find("expression");
  if (!expression || !expression->is_string()) return Invalid("the line has no \"expression\"");
  if (const std::optional<JsonValue> inputs = request.Find("inputs")) {
    RANKEX_RETURN_IF_ERROR(inputs->ForEachMember([&](absl::string_view name, JsonValue json) {
      return At(name, Define(calculator, name, ParseValue(json.ToText())));
    }));
  }
  return Checked(calculator.Evaluate(std::string(expression->string())));
}

// Every request gets one line, so a failure is an answer like any other.
void RunBatch(const api::Calculator& calculator, const std::string& format) {
  JsonParser parser;
  for (std::string line; std::getline(std::cin, line) && std::cout;) {
    const absl::string_view request =
        absl::StripAsciiWhitespace(absl::StripPrefix(line, kByteOrderMark));
    if (request.empty()) continue;
    const absl::StatusOr<api::Value> value = AnswerRequest(calculator, parser, request);
    if (!value.ok()) {
      std::cout << Json::Object({{"error", value.status().message()}}).text() << "\n";
      continue;
    }
    const std::string text = FormatValue(*value, format);
    const Json answer = format == "json" ? Json::Verbatim(text) : Json(text);
    std::cout << Json::Object({{"value", answer}}).text() << "\n";
  }
}

absl::Status Eval(const EvalFlags& flags) {
  if (flags.batch && !flags.expression.empty()) {
    return UsageError("--batch reads its expressions from standard input");
  }
  if (!flags.output.empty() && flags.expression.empty()) {
    return UsageError("--output needs an expression");
  }
  RANKEX_ASSIGN_OR_RETURN(const api::Limits limits, flags.compile.limits.Read());
  api::Calculator calculator(flags.compile.Read(), limits);
  api::Access::Of(calculator).reference = flags.reference;
  for (const std::string& let : flags.lets) {
    RANKEX_ASSIGN_OR_RETURN(const auto assignment, SplitAssignment("--let", let));
    const auto& [name, text] = assignment;
    RANKEX_RETURN_IF_ERROR(At("--let " + name, Define(calculator, name, ReadValue(text))));
  }
  const bool for_reading = !flags.batch && flags.output.empty() &&
                           (flags.expression.empty() || isatty(STDOUT_FILENO) != 0);
  const std::string format = !flags.format.empty() ? flags.format
                             : for_reading         ? "grid"
                                                   : "literal";
  if (flags.batch) {
    RunBatch(calculator, format);
    return absl::OkStatus();
  }
  if (flags.expression.empty()) return RunRepl(calculator, format);
  const api::Value value = calculator.Evaluate(flags.expression).value();
  if (!flags.output.empty()) return WriteValue(flags.output, value, format);
  std::cout << FormatValue(value, format) << '\n';
  return absl::OkStatus();
}

}  // namespace

Command EvalCommand() {
  const auto flags = std::make_shared<EvalFlags>();
  Command command = {
      "eval",
      "Evaluate an expression; with none, read them line by line",
      "  rankex eval 'sum(tensor(x[3])(x + 1))'\n"
      "  rankex eval 'softmax(a, x)' --let 'a=tensor(x[3]):[1,2,3]'\n"
      "  rankex eval --let a=2 -- '-a ^ 2'",
      {{"EXPR", &flags->expression, "The expression"},
       {"--let", &flags->lets,
        "NAME=VALUE: a number, a literal, JSON, 0x and the binary form, or @FILE (also .npy)"},
       {"--format",
        &flags->format,
        "How to print values; grid at a terminal, else literal",
        false,
        {"grid", "literal", "verbose", "hex", "json", "binary"}},
       {"--output", &flags->output, "Write the value to this file; as an array if it ends in .npy"},
       {"--batch", &flags->batch, R"(Answer each line {"expression": E, "inputs": {NAME: VALUE}})"},
       {"--reference", &flags->reference, "Use the slow reference evaluator"}},
      [flags] { return Eval(*flags); }};
  flags->compile.AddTo(command.options, false);
  return command;
}

}  // namespace rankex::cli
