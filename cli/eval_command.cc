#include <unistd.h>

#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "cli/calculator.h"
#include "cli/command.h"
#include "tensor/json.h"
#include "tensor/status_macros.h"

namespace rankex::cli {
namespace {

struct EvalArguments {
  std::string expression;
  std::vector<std::string> lets;
  std::string format;
  std::string output;
  bool batch = false;
  Calculator calculator;
};

absl::StatusOr<Tensor> Answer(Calculator calculator, JsonParser& parser, absl::string_view line) {
  RANKEX_ASSIGN_OR_RETURN(const JsonValue request, parser.Parse(line));
  const std::optional<JsonValue> expression = request.Find("expression");
  if (!expression || !expression->is_string()) return Invalid("the line has no \"expression\"");
  if (const std::optional<JsonValue> inputs = request.Find("inputs")) {
    RANKEX_RETURN_IF_ERROR(inputs->ForEachMember([&](absl::string_view name, JsonValue json) {
      const absl::StatusOr<Tensor> value = ParseValue(json.ToText());
      return At(name, value.ok() ? calculator.Define(std::string(name), *value) : value.status());
    }));
  }
  return calculator.Evaluate(SourceRange::Of("<expression>", std::string(expression->string())));
}

// Every request gets one line, so a failure is an answer like any other.
void RunBatch(const Calculator& calculator) {
  JsonParser parser;
  for (std::string line; std::getline(std::cin, line) && std::cout;) {
    const absl::string_view request =
        absl::StripAsciiWhitespace(absl::StripPrefix(line, "\xEF\xBB\xBF"));
    if (request.empty()) continue;
    const absl::StatusOr<Tensor> value = Answer(calculator, parser, request);
    if (!value.ok()) {
      std::cout << "{\"error\": " << JsonString(value.status().message()) << "}\n";
      continue;
    }
    const std::string text = calculator.Format(*value);
    std::cout << "{\"value\": " << (calculator.format == "json" ? text : JsonString(text)) << "}\n";
  }
}

absl::Status Run(EvalArguments& arguments) {
  Calculator& calculator = arguments.calculator;
  if (arguments.batch && !arguments.expression.empty()) {
    return UsageError("--batch reads its expressions from standard input");
  }
  if (!arguments.output.empty() && arguments.expression.empty())
    return UsageError("--output needs an expression");
  for (const std::string& let : arguments.lets) {
    const size_t equals = let.find('=');
    if (equals == std::string::npos) return UsageError("--let takes NAME=VALUE");
    const std::string name = let.substr(0, equals);
    const absl::StatusOr<Tensor> value = ReadValue(let.substr(equals + 1));
    RANKEX_RETURN_IF_ERROR(
        At("--let " + name, value.ok() ? calculator.Define(name, *value) : value.status()));
  }
  const bool for_reading = !arguments.batch && arguments.output.empty() &&
                           (arguments.expression.empty() || isatty(STDOUT_FILENO) != 0);
  calculator.format = !arguments.format.empty() ? arguments.format
                      : for_reading             ? "grid"
                                                : "literal";
  if (arguments.batch) {
    RunBatch(calculator);
    return absl::OkStatus();
  }
  if (arguments.expression.empty()) return RunRepl(calculator);
  RANKEX_ASSIGN_OR_RETURN(const Tensor value, calculator.Evaluate(SourceRange::Of(
                                                  "<expression>", arguments.expression)));
  if (!arguments.output.empty()) return calculator.Write(arguments.output, value);
  std::cout << calculator.Format(value) << '\n';
  return absl::OkStatus();
}

}  // namespace

Command EvalCommand() {
  const auto arguments = std::make_shared<EvalArguments>();
  Calculator& calculator = arguments->calculator;
  return {
      "eval",
      "Evaluate an expression; with none, read them line by line",
      "  rankex eval 'sum(tensor(x[3])(x + 1))'\n"
      "  rankex eval 'softmax(a, x)' --let 'a=tensor(x[3]):[1,2,3]'\n"
      "  rankex eval --let a=2 -- '-a ^ 2'",
      {{"EXPR", &arguments->expression, "The expression"},
       {"--let", &arguments->lets,
        "NAME=VALUE: a number, a literal, JSON, 0x and the binary form, or @FILE (also .npy)"},
       {"--format",
        &arguments->format,
        "How to print values; grid at a terminal, else literal",
        false,
        {"grid", "literal", "verbose", "hex", "json", "binary"}},
       {"--output", &arguments->output,
        "Write the value to this file; as an array if it ends in .npy"},
       {"--batch", &arguments->batch,
        R"(Answer each line {"expression": E, "inputs": {NAME: VALUE}})"},
       {"--reference", &calculator.use_reference, "Use the slow reference evaluator"},
       {"--disable-pass", &calculator.compile_options.disabled_passes,
        "Leave out an optimizer pass"},
       {"--instruction-set", &calculator.compile_options.instruction_set, "Such as avx2 or scalar"},
       {"--join-to-smaller-size", &calculator.bind_options.join_to_smaller_size,
        "Cut a dimension with two sizes to the smaller, as older Vespa did"}},
      [arguments] { return Run(*arguments); }};
}

}  // namespace rankex::cli
