#include "importer/vespa/adapt.h"

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/status.h"
#include "importer/transform.h"
#include "importer/vespa/content_node.h"
#include "importer/vespa/deployment.h"
#include "importer/vespa/java_evaluator.h"
#include "importer/vespa/rewrite.h"

namespace rankex::vespa {
namespace {

// Those that add arithmetic come first, and those that only change a spelling last.
constexpr absl::Status (*kPasses[])(Model&) = {
    FoldNumbers,           DropIdleCasts,        UseForestForms,
    NamePeekedTensors,     GuardNegativeIndexes, GuardErf,
    KeepNanInExtremes,     EncloseMembership,    UnboxListMembers,
    SeparatePrefixes,      PutTensorsLeft,       MakeTruthValues,
    CopySharedNumbers,     KeepChainOrder,       HideZeroFactors,
    SpellNonFiniteNumbers, HashAwkwardStrings,   HideTreesFromOptimizer};

class Renamer {
 public:
  Renamer(const Model& model, Naming naming) : naming_(std::move(naming)) {
    for (const auto* ports : {&model.inputs, &model.outputs}) {
      for (const Port& port : *ports) {
        if (!port.identifier.empty()) Add(port.identifier, naming_.prefixes_ports);
        for (const std::string& length : port.lengths) {
          if (!length.empty()) Add(length, naming_.prefixes_ports);
        }
      }
    }
    for (const NamedConstant& constant : model.module.constants()) Add(constant.name, true);
    for (const Function& function : model.module.functions()) Add(function.name, true);
  }

  absl::Status Apply(Model& model) const {
    RANKEX_RETURN_IF_ERROR(Rewrite(model, [&](const Site& site) -> Expr {
      if (IsCall(*site.expression, "constant")) return site.With(0, Name(New(site[0]->text)));
      const bool is_variable = site.place == Place::kLambda || site.uses_index;
      return site.expression->is_name() && !is_variable ? Name(New(site.expression->text)) : Expr();
    }));
    Module module;
    for (const auto& [name, value] : model.module.constants()) module.AddConstant(New(name), value);
    for (const Function& function : model.module.functions()) {
      module.AddFunction({New(function.name), {}, function.body});
    }
    model.module = std::move(module);
    for (auto* ports : {&model.inputs, &model.outputs}) {
      for (Port& port : *ports) {
        port.identifier = New(port.identifier);
        for (std::string& length : port.lengths) length = New(length);
      }
    }
    for (Check& check : model.checks) check.function = New(check.function);
    return absl::OkStatus();
  }

 private:
  void Add(const std::string& old_name, bool prefixed) {
    const auto [entry, is_new] = names_.try_emplace(old_name);
    if (!is_new) return;
    const std::string start = naming_.prefix + "_";
    const std::string wanted =
        prefixed && !absl::StartsWith(old_name, start) ? start + old_name : old_name;
    std::string& name = entry->second = wanted;
    for (int suffix = 2; !naming_.taken.insert(absl::AsciiStrToLower(name)).second; ++suffix) {
      name = absl::StrCat(wanted, "_", suffix);
    }
  }

  std::string New(const std::string& old_name) const {
    const auto found = names_.find(old_name);
    return found == names_.end() ? old_name : found->second;
  }

  Naming naming_;
  absl::flat_hash_map<std::string, std::string> names_;
};

void AddInputNeeds(const Port& port, std::vector<std::string>& needs) {
  const std::string input = "the input " + port.identifier;
  if (port.transform) {
    needs.push_back(absl::StrCat("text cannot be hashed or parsed, so feed ", input, " as ",
                                 Describe(*port.transform)));
  } else if (port.data_type == DataType::kString) {
    needs.push_back(absl::StrCat(
        input, " takes strings as their hashes: bind it to a string attribute, or feed for each ",
        "string the number that `rankex eval '\"TEXT\"'` prints"));
  }
  if (!port.default_row.empty()) {
    needs.push_back(absl::StrCat("a tensor that is left out is zeros, so feed the default of ",
                                 input, " where it has no value"));
  }
}

void AddOutputNeeds(const Port& port, std::vector<std::string>& needs) {
  const std::string output = "the output " + port.identifier;
  if (port.data_type == DataType::kString) needs.push_back(output + " holds the hashes of strings");
  if (port.mixes_rows) {
    needs.push_back(output + " is that of a batch of one, and the rows of a larger batch may " +
                    "affect each other; if they should, give --shape");
  }
  for (const std::string& length : port.lengths) {
    if (!length.empty()) needs.push_back(absl::StrCat(output, " is padded beyond ", length));
  }
}

}  // namespace

absl::StatusOr<Model> Adapt(Model model, Naming naming) {
  for (const auto pass : kPasses) RANKEX_RETURN_IF_ERROR(pass(model));
  RANKEX_RETURN_IF_ERROR(Renamer(model, std::move(naming)).Apply(model));
  return model;
}

std::vector<std::string> NeedsBeyondVespa(const Model& model) {
  // A model with many lookups has many checks, and the manifest lists them all.
  constexpr size_t kMostChecksNamed = 10;
  std::vector<std::string> needs;
  for (const Port& port : model.inputs) {
    if (!port.identifier.empty()) AddInputNeeds(port, needs);
  }
  for (const Port& port : model.outputs) AddOutputNeeds(port, needs);
  for (size_t i = 0; i < std::min(model.checks.size(), kMostChecksNamed); ++i) {
    needs.push_back(absl::StrCat("a query cannot fail, so feed only values for which ",
                                 model.checks[i].function, " is not 0; where it is, ",
                                 model.checks[i].message));
  }
  if (model.checks.size() > kMostChecksNamed) {
    needs.push_back(absl::StrCat("the manifest lists ", model.checks.size() - kMostChecksNamed,
                                 " more such checks"));
  }
  return needs;
}

}  // namespace rankex::vespa
