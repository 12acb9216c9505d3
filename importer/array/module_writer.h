// Turns a builder's definitions into a module that a person can read: only what the outputs need,
// under the model's own names, with the small steps of a layer joined into one function.

#ifndef RANKEX_IMPORTER_ARRAY_MODULE_WRITER_H_
#define RANKEX_IMPORTER_ARRAY_MODULE_WRITER_H_

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "importer/array/builder.h"

namespace rankex::array {

class ModuleWriter {
 public:
  explicit ModuleWriter(const Builder& builder) : builder_(builder) {}

  Model Write();

 private:
  struct Entry {
    int mentions = 0;
    Expr body;       // With the final names.
    int size = 0;    // Of `body`, in syntax nodes.
    Expr reference;  // Once it is in the module.
  };

  // Marks the definitions that are needed, and returns the checks that apply to them.
  std::vector<const Builder::Remark*> FindNeeded();
  std::string NewIdentifier(absl::string_view name);
  Expr Rewrite(const Expr& expression, const Definition& user, bool in_generator);
  Expr Mention(const Definition& definition);
  Expr MentionConstant(const Definition& definition, const Tensor& value);
  std::string AddFunction(std::string identifier, Expr body);

  const Builder& builder_;
  Model model_;
  std::vector<bool> needed_;
  std::vector<Entry> entries_;
  // In lower case, since they also name files; with the last suffix that each was given.
  absl::flat_hash_map<std::string, int> identifiers_;
  // The first definition of each constant, by the place and the sizes of its cells.
  std::map<std::pair<const void*, Shape>, const Definition*> constants_;
};

}  // namespace rankex::array

#endif  // RANKEX_IMPORTER_ARRAY_MODULE_WRITER_H_
