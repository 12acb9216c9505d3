#include "search/schema/components.h"

#include <algorithm>
#include <pugixml.hpp>

#include "absl/strings/match.h"
#include "base/status.h"

namespace rankex {
namespace {

constexpr char kServices[] = "services.xml";

SourceRange At(const SourceRange& file, ptrdiff_t position) {
  const auto offset = static_cast<uint32_t>(std::clamp<ptrdiff_t>(position, 0, file.end));
  return {file.source, offset, offset};
}

std::vector<pugi::xml_node> ElementsOf(pugi::xml_node parent) {
  const auto is_variant = [](pugi::xml_attribute attribute) {
    return absl::StartsWith(attribute.name(), "deploy:");
  };
  std::vector<pugi::xml_node> elements;
  for (const pugi::xml_node child : parent.children()) {
    if (child.type() == pugi::node_element && !child.find_attribute(is_variant))
      elements.push_back(child);
  }
  return elements;
}

Component ReadComponent(pugi::xml_node node, const SourceRange& file) {
  Component component = {node.attribute("id").value(), node.attribute("type").value(),
                         At(file, node.offset_debug())};
  const auto add = [&](std::string name, pugi::xml_node element) {
    Component::Setting setting = {
        std::move(name), element.text().get(), {}, At(file, element.offset_debug())};
    for (const pugi::xml_attribute attribute : element.attributes())
      setting.attributes[attribute.name()] = attribute.value();
    component.settings.push_back(std::move(setting));
  };
  for (const pugi::xml_node child : ElementsOf(node)) {
    const std::vector<pugi::xml_node> inner = ElementsOf(child);
    if (inner.empty()) add(child.name(), child);
    for (const pugi::xml_node part : inner) add(absl::StrCat(child.name(), "/", part.name()), part);
  }
  return component;
}

// Adds the file's components, and the folders that it includes.
absl::Status ReadFile(const ApplicationFiles& files, const std::string& path,
                      std::vector<Component>& components, std::vector<std::string>& folders) {
  RANKEX_ASSIGN_OR_RETURN(const SourceRange file, files.ReadSource(path));
  pugi::xml_document xml;
  const pugi::xml_parse_result result = xml.load_buffer(file.text().data(), file.text().size(),
                                                        pugi::parse_default, pugi::encoding_utf8);
  if (!result)
    return ErrorAt(At(file, result.offset), absl::StrCat("not valid XML: ", result.description()));
  for (std::vector<pugi::xml_node> pending = {xml}; !pending.empty();) {
    const std::vector<pugi::xml_node> elements = ElementsOf(pending.back());
    pending.pop_back();
    for (const pugi::xml_node element : elements) {
      const absl::string_view name = element.name();
      if (name == "component") components.push_back(ReadComponent(element, file));
      if (name == "include") folders.emplace_back(element.attribute("dir").value());
      if (name == "services" || name == "container" || name == "components")
        pending.push_back(element);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Component>> ReadComponents(const ApplicationFiles& files) {
  std::vector<Component> components;
  if (!files.Contains(kServices)) return components;
  std::vector<std::string> folders;
  RANKEX_RETURN_IF_ERROR(ReadFile(files, kServices, components, folders));
  for (const std::string& folder : std::exchange(folders, {})) {
    if (!files.Contains(folder)) continue;
    RANKEX_ASSIGN_OR_RETURN(const std::vector<std::string> paths, files.List(folder, ".xml"));
    for (const std::string& path : paths)
      RANKEX_RETURN_IF_ERROR(ReadFile(files, path, components, folders));
  }
  return components;
}

}  // namespace rankex
