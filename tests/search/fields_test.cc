// Scripts, updates and conditions, on fields of every type.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "tests/ranking.h"

namespace rankex {
namespace {

using ::testing::HasSubstr;

constexpr char kFields[] = R"(
  document item {
    struct part { field label type string {}  field grade type int {} }
    field n type long { indexing: attribute }
    field x type double { indexing: attribute }
    field name type string { indexing: attribute | index }
    field unread type string {}
    field list type array<int> { indexing: attribute }
    field set type weightedset<string> { indexing: attribute }
    field counts type weightedset<long> {
      indexing: attribute
      weightedset { create-if-nonexistent
                    remove-if-zero }
    }
    field parts type array<part> { struct-field grade { indexing: attribute } }
    field prices type map<string, part> { struct-field key { indexing: attribute }
                                          struct-field value.grade { indexing: attribute } }
    field t type tensor(k{},i[2]) { indexing: attribute }
    field pairs type tensor(a{},b{}) { indexing: attribute }
    field place type position { indexing: attribute }
  })";

constexpr char kPut[] = R"({"put": "id:ns:item:g=red:a", "fields": {
    "n": 9007199254740993, "x": 1.5, "name": "Ann Lee", "unread": "u", "list": [1, 2, 1],
    "set": {"a": 1, "b": 2}, "parts": [{"label": "p", "grade": 4}, {"grade": 7}],
    "prices": {"eu": {"grade": 3}}, "t": {"a": [1, 2], "b": [3, 4]},
    "place": {"lat": 0.000002, "lng": 0.000003}}})";

// The feature's value for the one document, or the error.
std::string Value(const std::string& feature, const std::string& more = "",
                  const std::string& fields = "") {
  const std::string hits =
      Hits({absl::StrCat(kFields, "\n", fields,
                         "\nrank-profile default { first-phase { expression: 0 }\n",
                         "function f() { expression: ", feature, " }\n match-features: f }"),
            absl::StrCat(kPut, "\n", more)});
  const size_t open = hits.find("=0[");
  return open == std::string::npos ? hits : hits.substr(open + 3, hits.size() - open - 4);
}

std::string Updated(const std::string& feature, const std::string& fields,
                    const std::string& more = "") {
  return Value(feature, absl::StrCat(R"({"update": "id:ns:item:g=red:a", )", more, R"("fields": {)",
                                     fields, "}}"));
}

constexpr char kDigits[] = "tensorFromLabels(attribute(n), k)";
constexpr char kList[] = "tensorFromLabelsWithOffset(attribute(list), v, i)";
constexpr char kSet[] = "tensorFromWeightedSet(attribute(set), k)";
constexpr char kPrices[] = "tensorFromStructs(attribute(prices), key, \"value.grade\", double)";

TEST(Updates, DoArithmetic) {
  EXPECT_EQ(Updated(kDigits, R"("n": {"increment": 2})"), "tensor(k{}):{9007199254740995: 1}");
  EXPECT_EQ(Updated("attribute(n)", R"("n": {"assign": 7, "divide": 2})"), "4");
  EXPECT_EQ(Updated("attribute(list, 0)", R"("list[0]": {"assign": 7, "divide": 2})"), "3");
  EXPECT_EQ(Updated("attribute(n)", R"("n": {"assign": -7, "increment": 0.5})"), "-7");
  EXPECT_EQ(Updated("attribute(x)", R"("x": {"multiply": 3, "decrement": 0.5})"), "4");
  EXPECT_EQ(Updated("attribute(x)", R"("x": {"assign": null, "increment": 1})"), "nan");
  EXPECT_THAT(Updated("attribute(x)", R"("x": {"divide": 0})"),
              HasSubstr("docs:6: field x: an update divides by zero"));
  EXPECT_THAT(Updated("attribute(n)", R"("n": {"multiply": 9999})"), HasSubstr("overflows"));
  EXPECT_EQ(Value("attribute(x)", R"({"remove": "id:ns:item:g=red:a"}
      {"update": "b", "create": true, "fields": {"x": {"increment": 2}}})"),
            "2");
}

TEST(Updates, ChangeCollections) {
  EXPECT_EQ(Updated("attribute(list, 3)", R"("list": {"add": [7]})"), "7");
  EXPECT_EQ(Updated(kList, R"("list": {"remove": [1]})"), "tensor<float>(i{},v{}):{{i:0,v:2}: 1}");
  EXPECT_EQ(Updated("attribute(list, 1)", R"("list": {"match": {"element": 1, "increment": 5}})"),
            "7");
  EXPECT_EQ(Updated("attribute(list, 0)", R"("list[0]": {"assign": 9}, "list[8]": {"assign": 1})"),
            "9");
  EXPECT_EQ(Updated(kSet, R"("set": {"add": {"b": 5, "c": 6}, "remove": {"a": 0}})"),
            "tensor(k{}):{b: 5, c: 6}");
  EXPECT_EQ(Updated(kSet, R"("set{a}": {"increment": 2}, "set{z}": {"increment": 2})"),
            "tensor(k{}):{a: 3, b: 2}");
  EXPECT_EQ(
      Updated("tensorFromWeightedSet(attribute(counts), k)",
              R"("counts{5}": {"increment": 2}, "counts{6}": {"increment": 1, "decrement": 1})"),
      "tensor(k{}):{5: 2}");
  EXPECT_EQ(Updated("attribute(parts.grade, 1)", R"("parts[1].grade": {"increment": 1})"), "8");
  EXPECT_EQ(Updated(kPrices,
                    R"("prices{\"u s\"}": {"assign": {"grade": 5}}, "prices{eu}": {"remove": 0})"),
            "tensor(key{}):{\"u s\": 5}");
  EXPECT_EQ(Updated(kPrices, R"("prices{eu}.grade": {"multiply": 2})"), "tensor(key{}):{eu: 6}");
  EXPECT_THAT(Updated(kPrices, R"("prices{eu}.grde": {"assign": 2})"),
              HasSubstr("no member \"grde\""));
}

TEST(Updates, ChangeTensors) {
  const auto updated = [](const char* update) {
    return Updated("attribute(t)", absl::StrCat("\"t\": ", update));
  };
  EXPECT_EQ(updated(R"({"add": {"blocks": {"b": [0, 0], "c": [5, 6]}}})"),
            "tensor(i[2],k{}):{a: [1, 2], b: [0, 0], c: [5, 6]}");
  EXPECT_EQ(Updated("attribute(pairs)", R"("pairs": {"assign": [
      {"address": {"a": "p", "b": "q"}, "value": 1}, {"address": {"a": "p", "b": "r"}, "value": 2}],
      "remove": {"addresses": [{"b": "q"}]}})"),
            "tensor(a{},b{}):{{a:p,b:r}: 2}");
  EXPECT_EQ(updated(R"({"remove": {"addresses": [{"k": "a"}]}})"), "tensor(i[2],k{}):{b: [3, 4]}");
  EXPECT_EQ(updated(R"({"modify": {"operation": "multiply", "cells": [
      {"address": {"k": "b", "i": "1"}, "value": 10}, {"address": {"k": "z", "i": "0"}, "value": 2}]}})"),
            "tensor(i[2],k{}):{a: [1, 2], b: [3, 40]}");
  EXPECT_EQ(updated(R"({"modify": {"operation": "add", "create": true, "blocks": {"z": [1, 1]}}})"),
            "tensor(i[2],k{}):{a: [1, 2], b: [3, 4], z: [1, 1]}");
}

TEST(Conditions, DecideWhetherAnOperationApplies) {
  const auto applied = [](const std::string& condition) {
    return Updated("attribute(x)", R"("x": {"assign": 1})",
                   absl::StrCat("\"condition\": ", JsonString(condition), ","));
  };
  for (const char* holds :
       {"item", "item.x == 1.5 and item.unread == 'u'", "item.n == 9007199254740993",
        "not item.counts", "item.counts == null", "item.list == 2", "item.set{b} > 1",
        "item.parts[1].grade * 2 == 14", "item.parts.grade == 4", "item.name = \"A*Le?\"",
        "item.name =~ \"n L\"", "item.name.lowercase() == \"ann lee\"",
        "id.specific == \"a\" AND id.group == \"red\"", "item.x < now() - 60",
        "item.x == 2 or (true and not false)", "item.name < 'B'", "item.x.abs() == 1.5"}) {
    EXPECT_EQ(applied(holds), "1") << holds;
  }
  for (const char* fails :
       {"item.x != 1.5", "item.n == 9007199254740992", "item.unread == null", "item.list == 3",
        "item.name > 1", "not item.name > 1", "item.name = \"Ann\""}) {
    EXPECT_EQ(applied(fails), "1.5") << fails;
  }
  EXPECT_THAT(
      applied("item.nmae == 1"),
      HasSubstr("docs:6: its condition: the document has no field \"nmae\"; did you mean 'name'?"));
  EXPECT_THAT(applied("x == 1"), HasSubstr("a field is item.NAME"));
  EXPECT_THAT(applied("item.x =="), HasSubstr("it ends too soon"));
  EXPECT_THAT(applied(std::string(99, '(')), HasSubstr("nest more than"));

  EXPECT_EQ(Value("attribute(x)", R"({"remove": "id:ns:item:g=red:a", "condition": "item.x > 2"})"),
            "1.5");
  EXPECT_EQ(Value("attribute(x)", R"({"put": "b", "condition": "item.x > 2", "fields": {}})"),
            "1.5");
}

TEST(Scripts, DeriveFields) {
  const auto derived = [](const char* type, const char* script, const char* feature) {
    return Value(feature, "",
                 absl::StrCat("field d type ", type, " { indexing { ", script, " | attribute } }"));
  };
  EXPECT_EQ(derived("array<int>", "input parts | for_each { get_field grade }", "attribute(d, 1)"),
            "7");
  EXPECT_EQ(derived("array<string>", R"(input name | split "\\s+" | for_each { lowercase })",
                    "tensorFromLabels(attribute(d), k)"),
            "tensor(k{}):{ann: 1, lee: 1}");
  EXPECT_EQ(derived("string", R"(input list | for_each { to_string } | join "-" | substring 0 3)",
                    "attribute(d) == \"1-2\""),
            "1");
  EXPECT_EQ(derived("double", "input x * 2 + 1", "attribute(d)"), "4");
  EXPECT_EQ(derived("int", "if (input x > 1) { 5 | set_var v } else { 6 | set_var v }; get_var v",
                    "attribute(d)"),
            "5");
  EXPECT_EQ(
      derived("string", R"(input unread | switch { case "u": "v"; })", "attribute(d) == \"u\""),
      "1");
  EXPECT_EQ(derived("string", "input x * 2 | to_string", "attribute(d) == \"3.0\""), "1");
  EXPECT_EQ(derived("double", "input x | set_var v; get_var v", "attribute(d)"), "1.5");
  EXPECT_EQ(derived("long", R"("1970-01-02T00:00:00Z" | to_epoch_second)", "attribute(d)"),
            "86400");
  EXPECT_EQ(Value("attribute(place_zcurve)"), "13");
  EXPECT_THAT(derived("int", "input x | |", "attribute(d)"),
              HasSubstr("cannot read the script: unexpected \"|\""));
}

TEST(Fields, KeepEveryDigitOfAnId) {
  EXPECT_EQ(Value(kDigits), "tensor(k{}):{9007199254740993: 1}");
  EXPECT_EQ(
      Updated("attribute(counts, 1234567890123456789).weight",
              R"("counts": {"assign": {"1234567890123456789": 2, "1234567890123456790": 3}})"),
      "2");
  EXPECT_THAT(Updated(kDigits, R"("n": {"assign": 1.23457e17})"), HasSubstr("beyond 2^53"));
}

}  // namespace
}  // namespace rankex
