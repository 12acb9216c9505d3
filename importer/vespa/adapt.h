// Makes a model one that Vespa deploys and scores as rankex does. No pass changes a value.

#ifndef RANKEX_IMPORTER_VESPA_ADAPT_H_
#define RANKEX_IMPORTER_VESPA_ADAPT_H_

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "importer/model.h"

namespace rankex::vespa {

// Vespa has one set of names for the constants of a schema, and one for the functions of all the
// profiles that another inherits. So each name starts with its model's.
struct Naming {
  std::string prefix;
  bool prefixes_ports = false;  // Otherwise the inputs and outputs stay as they are.
  std::set<std::string> taken;  // In lower case, since constants also name files.
};

absl::StatusOr<Model> Adapt(Model model, Naming naming);

// What the profile alone does not do, and so is left to whoever deploys it.
std::vector<std::string> NeedsBeyondVespa(const Model& model);

}  // namespace rankex::vespa

#endif  // RANKEX_IMPORTER_VESPA_ADAPT_H_
