#include "relevance/junit.h"

#include <pugixml.hpp>
#include <sstream>

#include "absl/strings/str_format.h"
#include "base/text.h"

namespace rankex {
namespace {

void Count(pugi::xml_node node, const char* name, int more) {
  pugi::xml_attribute total = node.attribute(name);
  if (total.empty()) total = node.append_attribute(name);
  total = total.as_int() + more;
}

}  // namespace

std::string JunitXml(const std::vector<TestResult>& results) {
  pugi::xml_document xml;
  pugi::xml_node root = xml.append_child("testsuites");
  for (const TestResult& result : results) {
    const std::string file = EscapeControls(result.file);
    pugi::xml_node suite = root.find_child_by_attribute("name", file.c_str());
    if (suite.empty()) {
      suite = root.append_child("testsuite");
      suite.append_attribute("name") = file.c_str();
    }
    for (const pugi::xml_node node : {root, suite}) {
      Count(node, "tests", 1);
      Count(node, "failures", result.failure.empty() ? 0 : 1);
    }
    pugi::xml_node test = suite.append_child("testcase");
    test.append_attribute("name") = EscapeControls(result.name).c_str();
    test.append_attribute("classname") = file.c_str();
    test.append_attribute("file") = file.c_str();
    test.append_attribute("line") = result.line;
    test.append_attribute("time") = absl::StrFormat("%.6f", result.seconds).c_str();
    if (result.failure.empty()) continue;
    const std::string text = EscapeControls(result.failure);
    pugi::xml_node failure = test.append_child("failure");
    failure.append_attribute("message") = text.substr(0, text.find('\n')).c_str();
    failure.text() = text.c_str();
  }
  std::ostringstream out;
  xml.save(out, "  ");
  return out.str();
}

}  // namespace rankex
