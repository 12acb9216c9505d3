// The rankex side of a benchmark. It loads the setup that bench/contest.py describes in JSON, and
// then answers a line for each line of standard input, so that it can take turns with its peers:
//
//   scores     every document's score
//   time N     the nanoseconds of each of N calls, each of which sets the query and scores all
//   facts      the compile time, the bytes of prepared values and the instruction set
//   survivors  how many documents a screen leaves to be scored
//   steps      the measured time of each instruction
//
// With no setup it prints the FMA peak.

#include <algorithm>
#include <chrono>
#include <iostream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "base/json.h"
#include "base/scalars.h"
#include "base/status.h"
#include "bench/peak.h"
#include "eval/screener.h"
#include "expression/binder.h"
#include "expression/parser.h"
#include "expression/reference.h"
#include "importer/bind_model.h"
#include "importer/import.h"
#include "model/text/cross_encoder.h"
#include "tensor/cells.h"

namespace rankex {
namespace {

double Nanoseconds(absl::FunctionRef<void()> work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

std::string TextOf(JsonValue object, absl::string_view key) {
  const std::optional<JsonValue> value = object.Find(key);
  return value && !value->is_null() ? value->ToText() : "";
}

size_t CountOf(JsonValue object, absl::string_view key) {
  return static_cast<size_t>(ParseNumber(TextOf(object, key)).value_or(0));
}

class Driver {
 public:
  absl::Status Load(JsonValue setup) {
    scores_.resize(CountOf(setup, "documents"));
    if (setup.Find("texts")->size() > 0) return LoadTexts(setup);
    best_ = CountOf(setup, "best");
    use_reference_ = TextOf(setup, "reference") == "true";
    RANKEX_RETURN_IF_ERROR(
        setup.Find("features")->ForEachElement([&](JsonValue f) { return LoadFeature(f); }));
    absl::Status status;
    compile_time_ = Nanoseconds([&] { status = Compile(setup); });
    RANKEX_RETURN_IF_ERROR(status);
    for (const Input& input : scorer_->program().query_inputs())
      query_.push_back(columns_.at(input.name).Get(0));
    for (const Input& input : scorer_->program().document_inputs())
      views_.push_back(columns_.at(input.name).view());
    if (TextOf(setup, "prepared") == "true") {
      RANKEX_ASSIGN_OR_RETURN(prepared_, scorer_->Prepare(views_, scores_.size()));
    }
    return absl::OkStatus();
  }

  absl::Status Answer(absl::string_view request) {
    absl::Status status;
    int calls = 0;
    if (request == "scores") {
      status = ScoreAll();
      for (const double score : scores_) std::cout << PrintNumber(score) << ' ';
    } else if (absl::ConsumePrefix(&request, "time ") && absl::SimpleAtoi(request, &calls)) {
      std::vector<double> times(calls);
      for (double& time : times) time = Nanoseconds([&] { status.Update(Score()); });
      for (const double time : times) std::cout << time << ' ';
    } else if (request == "survivors") {
      screener_.set_insistent(true);
      status = Score();
      screener_.set_insistent(false);
      std::cout << screening_.survivors;
    } else if (request == "steps") {
      if (scorer_) status = PrintSteps();
    } else {
      std::cout << compile_time_ << ' ' << (prepared_ ? prepared_->bytes() : 0) << ' '
                << (scorer_ ? scorer_->program().instruction_set() : InstructionSets()[0]);
    }
    std::cout << '\n' << std::flush;
    return status;
  }

 private:
  absl::Status LoadTexts(JsonValue setup) {
    if (!TextOf(setup, "instruction_set").empty())
      return Invalid("a cross-encoder takes the best instruction set");
    text_query_ = TextOf(setup, "query");
    for (size_t i = 0; i < scores_.size(); ++i)
      texts_.push_back(setup.Find("texts")->Element(i)->ToText());
    compile_time_ = Nanoseconds([&] { encoder_ = CrossEncoder::Load(TextOf(setup, "model"), {}); });
    return encoder_.status();
  }

  absl::Status ScoreTexts() {
    RANKEX_ASSIGN_OR_RETURN(const auto scored, encoder_->Score(text_query_, texts_, 1, nullptr));
    std::ranges::transform(scored, scores_.begin(), &CrossEncoder::Scored::score);
    return absl::OkStatus();
  }

  // Cells, offsets and labels are raw arrays in files. Label n is the word "wn".
  absl::Status LoadFeature(JsonValue feature) {
    const std::string name = TextOf(feature, "name");
    RANKEX_ASSIGN_OR_RETURN(const TensorType type, TensorType::Parse(TextOf(feature, "type")));
    inputs_.Declare(
        {name, type, TextOf(feature, "stage") == "query" ? Stage::kQuery : Stage::kDocument});
    RANKEX_ASSIGN_OR_RETURN(const FileBytes cells, ReadBytes(TextOf(feature, "cells")));
    Column& column = columns_.try_emplace(name, type).first->second;
    ColumnView view{cells.bytes.data()};
    size_t rows = cells.bytes.size() / type.subspace_size() / CellSize(type.cell_type());
    FileBytes offsets;
    std::vector<LabelId> labels;
    if (!type.is_dense()) {
      RANKEX_ASSIGN_OR_RETURN(offsets, ReadBytes(TextOf(feature, "offsets")));
      RANKEX_ASSIGN_OR_RETURN(const FileBytes numbers, ReadBytes(TextOf(feature, "labels")));
      for (const uint32_t number :
           absl::MakeConstSpan(reinterpret_cast<const uint32_t*>(numbers.bytes.data()),
                               numbers.bytes.size() / sizeof(uint32_t))) {
        labels.push_back(column.Intern(absl::StrCat("w", number)));
      }
      view = {view.cells, reinterpret_cast<const uint32_t*>(offsets.bytes.data()), labels.data()};
      rows = offsets.bytes.size() / sizeof(uint32_t) - 1;
    }
    for (size_t row = 0; row < rows; ++row) column.Append(view, row);
    if (TextOf(feature, "stage") == "constant")
      inputs_.Alias(name, graph_.AddConstant(column.Get(0)));
    return absl::OkStatus();
  }

  absl::Status Compile(JsonValue setup) {
    const Module module;
    Binder binder(graph_, module, inputs_);
    const auto bind = [&](const std::string& text) -> absl::StatusOr<NodeId> {
      RANKEX_ASSIGN_OR_RETURN(const Expr syntax, ParseExpression(text));
      return binder.Bind(syntax);
    };
    std::vector<NodeId> outputs = {kNoNode};
    if (const std::string path = TextOf(setup, "model"); !path.empty()) {
      ImportOptions options;
      RANKEX_RETURN_IF_ERROR(
          setup.Find("shapes")->ForEachMember([&](absl::string_view name, JsonValue shape) {
            RANKEX_ASSIGN_OR_RETURN(options.shapes[std::string(name)], ParseShape(shape.string()));
            return absl::OkStatus();
          }));
      RANKEX_ASSIGN_OR_RETURN(const Model model, ImportModel(path, options));
      RANKEX_ASSIGN_OR_RETURN(
          const BoundModel bound,
          BindModel(graph_, model, {model.outputs[0].name}, [&](const Port& port) {
            return bind(TextOf(*setup.Find("inputs"), port.name));
          }));
      inputs_.Alias("model", bound.outputs[0]);
      outputs.insert(outputs.end(), bound.checks.begin(), bound.checks.end());
    }
    RANKEX_ASSIGN_OR_RETURN(root_ = outputs[0], bind(TextOf(setup, "expression")));
    CompileOptions options = {.for_ranking = best_ > 0};
    options.instruction_set = setup.Find("instruction_set")->ToText();
    RANKEX_RETURN_IF_ERROR(setup.Find("disabled")->ForEachElement([&](JsonValue pass) {
      options.disabled_passes.push_back(pass.ToText());
      return absl::OkStatus();
    }));
    RANKEX_ASSIGN_OR_RETURN(auto program, Program::Compile(graph_, outputs, options));
    scorer_.emplace(std::move(program), CountOf(setup, "threads"));
    return absl::OkStatus();
  }

  absl::Status Score() {
    if (encoder_.ok()) return ScoreTexts();
    if (use_reference_) return ScoreByReference();
    RANKEX_RETURN_IF_ERROR(scorer_->SetQuery(query_));
    if (best_ == 0) return scorer_->Score(batch(), absl::MakeSpan(scores_));
    RANKEX_ASSIGN_OR_RETURN(screening_,
                            screener_.Score(*scorer_, batch(), {best_}, absl::MakeSpan(scores_)));
    return absl::OkStatus();
  }

  Batch batch() const {
    return {views_, scores_.size(), nullptr, prepared_ ? &*prepared_ : nullptr};
  }

  // Leaves every document's score, having checked what a screen gave against them.
  absl::Status ScoreAll() {
    RANKEX_RETURN_IF_ERROR(Score());
    if (best_ == 0) return absl::OkStatus();
    const std::vector<double> screened = scores_;
    RANKEX_RETURN_IF_ERROR(scorer_->Score(batch(), absl::MakeSpan(scores_)));
    for (size_t i = 0; i < scores_.size(); ++i) {
      if (screened[i] < screening_.cutoff ? screened[i] >= scores_[i] : screened[i] == scores_[i])
        continue;
      return Invalid("the screen is wrong about document ", i);
    }
    return absl::OkStatus();
  }

  absl::Status ScoreByReference() {
    InputValues values;
    for (size_t row = 0; row < scores_.size(); ++row) {
      for (const auto& [name, column] : columns_) {
        if (row < column.size()) values[name] = column.Get(row);
      }
      RANKEX_ASSIGN_OR_RETURN(const Tensor score, EvaluateReference(graph_, root_, values));
      scores_[row] = score.AsDouble();
    }
    return absl::OkStatus();
  }

  absl::Status PrintSteps() {
    int calls = 0;
    absl::Status status;
    scorer_->set_timing(true);
    for (double spent = 0; spent < 3e8; ++calls)
      spent += Nanoseconds([&] { status.Update(Score()); });
    scorer_->set_timing(false);
    std::vector<Step> steps = scorer_->program().steps();
    std::ranges::copy(scorer_->program().screen_steps(), std::back_inserter(steps));
    const std::vector<double> times = scorer_->step_nanoseconds();
    for (size_t i = 0; i < steps.size(); ++i) {
      if (times[i] == 0) continue;
      std::cout << absl::StrFormat("%12.1f ns  %-8s %-8s %s: %.90s\t",
                                   times[i] / calls / scores_.size(), StageName(steps[i].stage),
                                   steps[i].kernel, steps[i].type.ToString(), steps[i].description);
    }
    return status;
  }

  Graph graph_;
  DeclaredInputs inputs_;
  NodeId root_ = kNoNode;
  absl::flat_hash_map<std::string, Column> columns_;
  std::optional<Scorer> scorer_;
  std::optional<Prepared> prepared_;
  size_t best_ = 0;  // If not 0, only so many of the best scores are wanted.
  Screener screener_;
  Screening screening_;
  std::vector<Tensor> query_;
  std::vector<ColumnView> views_;
  std::vector<double> scores_;
  absl::StatusOr<CrossEncoder> encoder_;
  std::string text_query_;
  std::vector<std::string> texts_;
  bool use_reference_ = false;
  double compile_time_ = 0;
};

absl::Status Serve(const std::string& setup_text) {
  JsonParser parser;
  RANKEX_ASSIGN_OR_RETURN(const JsonValue setup, parser.Parse(setup_text));
  Driver driver;
  RANKEX_RETURN_IF_ERROR(driver.Load(setup));
  for (std::string request; std::getline(std::cin, request);)
    RANKEX_RETURN_IF_ERROR(driver.Answer(request));
  return absl::OkStatus();
}

}  // namespace
}  // namespace rankex

int main() {  // NOLINT(bugprone-exception-escape)
  std::string setup;
  if (!std::getline(std::cin, setup)) {
    std::cout << rankex::MeasurePeakGigaflops() << '\n';
    return 0;
  }
  const absl::Status status = rankex::Serve(setup);
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
