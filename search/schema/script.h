// How an indexing script makes an attribute or an index from the fields that were fed:
//
//   input title . " " . (input body || "") | lowercase | index

#ifndef RANKEX_SEARCH_SCHEMA_SCRIPT_H_
#define RANKEX_SEARCH_SCHEMA_SCRIPT_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "expression/parse_tree.h"

namespace rankex {

struct Derivation {
  // The statements that lead to the output, in the rules of Indexing.g4.
  std::vector<ParseTree> statements;
  std::string output;                // "attribute", "index", "summary" or "set_language".
  std::vector<std::string> sources;  // The fields that they read.
  // The field of the document whose value each statement starts with, if any.
  std::string own;
  bool is_as_fed = false;              // The output is that value.
  std::vector<std::string> embedders;  // The id in each `embed`, or "" where it names none.
  bool packs_bits = false;
};

struct Script {
  std::optional<Derivation> attribute;
  std::optional<Derivation> index;
  std::optional<Derivation> language;
  std::optional<Derivation> summary;
};

absl::StatusOr<Script> ParseScript(const std::string& text, const std::string& own);

// The name of a command, such as "input"; empty for any other part of a script.
absl::string_view CommandOf(const ParseTree& node);
// A rule's children without the marks between them, or else the node itself.
std::vector<const ParseTree*> PartsOf(const ParseTree& node, absl::string_view rule);

}  // namespace rankex

#endif  // RANKEX_SEARCH_SCHEMA_SCRIPT_H_
