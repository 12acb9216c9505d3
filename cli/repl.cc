#include "cli/repl.h"

#include <editline/readline.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/value_forms.h"

namespace rankex::cli {
namespace {

constexpr char kHelp[] =
    "EXPRESSION          evaluates it; the result is then called _\n"
    "NAME = EXPRESSION   also names it; NAME may be a feature, such as query(q)\n"
    ":list               shows the names and their types\n"
    ":quit               ends, as does Ctrl-D\n";

// Lines from the terminal, with editing and a history that is kept between runs, or from a pipe.
class LineReader {
 public:
  LineReader() : interactive_(isatty(STDIN_FILENO) != 0) {
    if (!interactive_) return;
    std::setlocale(LC_CTYPE, "");
    using_history();
    stifle_history(1000);
    if (const char* home = std::getenv("HOME")) history_ = std::string(home) + "/.rankex_history";
    if (!history_.empty()) read_history(history_.c_str());
    std::cout << "Type an expression, or :help.\n";
  }

  bool interactive() const { return interactive_; }

  bool Next(std::string& line) const {
    if (!interactive_) return static_cast<bool>(std::getline(std::cin, line));
    std::cout.flush();
    const std::unique_ptr<char, decltype(&free)> typed(readline("> "), free);
    if (typed == nullptr) return false;
    line = typed.get();
    if (!line.empty()) add_history(line.c_str());
    if (!history_.empty()) write_history(history_.c_str());
    return true;
  }

 private:
  bool interactive_;
  std::string history_;
};

// Where the `=` of an assignment is, as opposed to one in an operator, a string or a comment.
size_t FindAssignment(absl::string_view line) {
  const size_t equals = line.find_first_of("=\"'#");
  const bool assigns = equals != absl::string_view::npos && equals > 0 && line[equals] == '=' &&
                       !absl::StrContains("!<>~", line[equals - 1]) &&
                       line.substr(equals + 1, 1) != "=";
  return assigns ? equals : absl::string_view::npos;
}

absl::Status RunLine(api::Calculator& calculator, const std::string& format,
                     const std::string& line) {
  const absl::string_view command = absl::StripAsciiWhitespace(line);
  if (command.empty() || command[0] == '#') return absl::OkStatus();
  if (command == ":list") {
    for (const auto& [name, value] : calculator.values()) {
      std::cout << name << "  " << value.type() << '\n';
    }
    return absl::OkStatus();
  }
  if (command[0] == ':') {
    std::cout << kHelp;
    return absl::OkStatus();
  }
  const size_t equals = FindAssignment(line);
  const bool assigns = equals != std::string::npos;
  RANKEX_ASSIGN_OR_RETURN(const api::Value value,
                          Checked(calculator.Evaluate(line, "<input>", assigns ? equals + 1 : 0)));
  if (assigns) RANKEX_RETURN_IF_ERROR(Checked(calculator.Define(line.substr(0, equals), value)));
  std::cout << FormatValue(value, format) << '\n';
  return Checked(calculator.Define("_", value));
}

}  // namespace

absl::Status RunRepl(api::Calculator& calculator, const std::string& format) {
  const LineReader reader;
  bool failed = false;
  for (std::string line; reader.Next(line) && absl::StripAsciiWhitespace(line) != ":quit";) {
    const absl::Status status = RunLine(calculator, format, line);
    if (!status.ok()) Remark("", status.message());
    failed |= !status.ok();
  }
  // A script's mistakes count; a person has seen theirs.
  return failed && !reader.interactive() ? Invalid("") : absl::OkStatus();
}

}  // namespace rankex::cli
