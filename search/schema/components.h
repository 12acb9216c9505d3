// The components that services.xml declares, such as embedders.

#ifndef RANKEX_SEARCH_SCHEMA_COMPONENTS_H_
#define RANKEX_SEARCH_SCHEMA_COMPONENTS_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "expression/source.h"
#include "search/schema/files.h"

namespace rankex {

struct Component {
  // An element within it.
  struct Setting {
    std::string name;  // "prepend/query" for one inside another.
    std::string text;
    std::map<std::string, std::string> attributes;
    SourceRange range;
  };

  std::string id;
  std::string type;  // Empty for one that names a Java class.
  SourceRange range;
  std::vector<Setting> settings;
};

// Those of services.xml and of the folders that it includes; none if there is no such file. What is
// marked for a certain environment or region is left out.
absl::StatusOr<std::vector<Component>> ReadComponents(const ApplicationFiles& files);

}  // namespace rankex

#endif  // RANKEX_SEARCH_SCHEMA_COMPONENTS_H_
