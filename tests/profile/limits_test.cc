// Applications from someone who is not to be trusted, and ones that are only large. Each runs as in
// a search engine's plugin: from memory, on a small stack, with little memory and time to spare.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <pthread.h>
#include <sys/resource.h>

#include <filesystem>
#include <iostream>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/file.h"
#include "tests/ranking.h"

namespace rankex {
namespace {

using ::testing::HasSubstr;

// Sanitizers take several times the stack, and reserve terabytes of addresses.
#if defined(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION) || defined(__SANITIZE_ADDRESS__) || \
    defined(__SANITIZE_THREAD__)
constexpr size_t kStackBytes = 8 << 20;
constexpr rlim_t kAddressBytes = RLIM_INFINITY;
#else
constexpr size_t kStackBytes = 1 << 20;
constexpr rlim_t kAddressBytes = 1 << 30;
#endif
constexpr rlim_t kProcessorSeconds = 60;

struct Case {
  std::string expected;  // Part of the hits or of the error.
  Scenario scenario;
};

[[noreturn]] void RunCapped(const Case& test) {
  for (const auto& [resource, most] :
       {std::pair(RLIMIT_AS, kAddressBytes), std::pair(RLIMIT_CPU, kProcessorSeconds)}) {
    const rlimit cap = {most, most};
    setrlimit(resource, &cap);
  }
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  const auto run = [](void* given) -> void* {
    const Case& test = *static_cast<const Case*>(given);
    const std::string hits = Hits(test.scenario);
    std::cerr << hits.substr(0, 500);
    _exit(absl::StrContains(hits, test.expected) ? 0 : 1);
  };
  pthread_t thread;
  if (pthread_create(&thread, &attributes, run, const_cast<Case*>(&test)) == 0) {
    pthread_join(thread, nullptr);
  }
  _exit(2);
}

void ExpectAll(const std::vector<Case>& cases) {
  for (const Case& test : cases) {
    EXPECT_EXIT(RunCapped(test), testing::ExitedWithCode(0), "")
        << test.expected << " from " << test.scenario.schema.substr(0, 300);
  }
}

// The text `count` times, with $i for 1, 2, ... and $h for the number before.
std::string Repeat(const std::string& text, int count) {
  std::string all;
  for (int i = 1; i <= count; ++i) {
    all += absl::StrReplaceAll(text, {{"$i", absl::StrCat(i)}, {"$h", absl::StrCat(i - 1)}});
  }
  return all;
}

std::string Nest(const std::string& open, const std::string& close, int depth) {
  return Repeat(open, depth) + "attribute(n)" + Repeat(close, depth);
}

Scenario Ranked(const std::string& expression, const std::string& settings = "",
                const Limits& limits = {}) {
  return {.schema = absl::StrCat("document { field n type double { indexing: attribute } }\n",
                                 "rank-profile default { first-phase { expression: file:e }\n",
                                 settings, "}"),
          .documents = R"({"n": 1})",
          .files = {{"schemas/e.expression", expression}},
          .limits = limits};
}

TEST(Limits, BoundNesting) {
  const std::string too_deep = "nest more than 1000 deep";
  ExpectAll({
      {"1=1", Ranked(Nest("(", ")", 999))},
      {"1=1", Ranked(Nest("max(0, ", ")", 999))},
      {"1=1", Ranked(Nest("if(attribute(n) > -$i, ", ", 0)", 998))},
      {"1=1", Ranked(Nest("sum(tensor(x[1]):[", "])", 499))},
      {"1=1", Ranked(Nest("tensor():{{}:", "}", 998))},
      {"does not fit", Ranked("tensor():" + Nest("{{}:", "}", 998))},
      {"1=1", Ranked(Nest("sum(tensor(x$i[1])(", "))", 64))},
      {"nest more than 64 deep", Ranked(Nest("sum(tensor(x$i[1])(", "))", 65))},
      {"not supplied", Ranked("f(1)", "function f(x) { expression: " + Nest("g(", ")", 990) + "}")},
      {"nest deeper than the limit of 32", Ranked(Nest("normalize_linear(", ")", 999))},
      {"1=1", Ranked("1", Repeat("rank-profile p$i {", 990) + Repeat("}", 990))},
      {too_deep, Ranked(Nest("(", ")", 100'000))},
      {too_deep, Ranked("1", "a " + Repeat("( ]", 100'000))},
      {too_deep, Ranked("1", Repeat("a(}) {", 100'000))},
      {"no closing quote", Ranked("1 + " + Repeat("\"\\", 1'000'000))},
      {"nest more than 10 deep", Ranked(Nest("(", ")", 10), "", {.nesting = 10})},
      {"not valid JSON", {"document {}", "{\"n\":" + Repeat("[", 100'000)}},
  });
}

TEST(Limits, StopAtTheEndOfTheStackWhateverTheLimitOnNesting) {
  const std::string refusal = "deeper than the thread's stack allows";
  const Limits none = {.nesting = 1'000'000};
  ExpectAll({
      {refusal, Ranked(Nest("(", ")", 100'000), "", none)},
      {refusal, Ranked(Nest("max(0, ", ")", 100'000), "", none)},
      {refusal, Ranked("tensor():" + Nest("{{}:", "}", 100'000), "", none)},
      {refusal, Ranked("1", "a " + Nest("(", ")", 100'000), none)},
      {refusal, Ranked("1", Repeat("a {", 100'000) + Repeat("}", 100'000), none)},
  });
}

TEST(Limits, BoundModelsThatFeedModels) {
  const auto chain = [](int length, const std::string& last) {
    Scenario scenario = Ranked(
        absl::StrCat("sum(onnx(m", length, "))"),
        "function x() { expression: tensor<float>(d0[2])(1) }\n"
        "onnx-model m0 { file: " +
            last + " }\n" +
            Repeat("onnx-model m$i { file: lookup.onnx\n input ids: f$h }\n"
                   "function f$h() { expression: tensor(d0[1],d1[2])(0) * sum(onnx(m$h)) }\n",
                   length));
    for (const std::string name : {"lookup.onnx", "recursion.onnx"}) {
      scenario.files[name] = std::string(ReadBytes("testdata/onnx/" + name).value().bytes);
    }
    return scenario;
  };
  ExpectAll(
      {{"local.Again", chain(30, "recursion.onnx")},
       {"nest more than 100 deep", chain(30, "lookup.onnx\n input ids: " + Nest("(", ")", 990))},
       {"limit of 32", chain(40, "recursion.onnx")}});
}

TEST(Limits, BoundInheritanceAndImports) {
  Scenario imports = Ranked("attribute(n)");
  for (int i = 1001; i < 1200; ++i) {
    imports.files[absl::StrCat("schemas/s", i, ".sd")] =
        absl::StrCat("schema s", i, " { document { field r type reference<s", i - 1,
                     "> {} }\n import field r.v as v {} }");
  }
  imports.files["schemas/s1000.sd"] = "schema s1000 { document { field v type int {} } }";
  Scenario replaced = imports;
  replaced.files["schemas/s1001.sd"] =
      "schema s1001 { document { field r type reference<s1000> {} }\n import field r.v as r {} }";
  replaced.files.erase(replaced.files.find("schemas/s1002.sd"), replaced.files.end());
  ExpectAll({
      {"more than 100 deep", imports},
      {"replaces the reference", replaced},
      {"inherit more than 100 deep",
       {"rank-profile default inherits p0 {}\n" +
        Repeat("rank-profile p$h inherits p$i {}\n", 200)}},
  });
}

TEST(Limits, BoundExpansion) {
  const Limits few = {.nodes = 10'000};
  const auto chain = [](const std::string& body, int count) {
    return "function f0(x) { expression: x }\n" +
           Repeat("function f$i(x) { expression: " + body + " }\n", count);
  };
  ExpectAll({
      {"1=1.15292e+18", Ranked("f60(attribute(n))", chain("f$h(x) + f$h(x)", 60))},
      {"more than 10000 operations", Ranked("f60(1)", chain("f$h(x + $i) + f$h(x * $i)", 60), few)},
      {"as functions pass it on", Ranked("f60(1)", chain("f$h(g(x, x))", 60))},
      {"calls itself", Ranked("f(1)", "function f(x) { expression: f(x + 1) }")},
      {"operations",
       Ranked("g(" + Nest("switch(", ") {case 1: 1, case 2: 2, default: 3}", 60) + ")")},
      {"too long", Ranked(Nest("g(", ":'\"')", 60))},
      {"more than 10000 operations", Ranked(Repeat("1 + ", 30'000) + "1", "", few)},
      {"1=1",
       Ranked("sum(g3000) * attribute(n) in [sum(g3000)]",
              "function g0() { expression: tensor(x[1])(1) }\n" +
                  Repeat("function g$i() { expression: tensor(x[1])(g$h{x:(x)}) }\n", 3000))},
      {"1=2001", Ranked("f2000(attribute(n))", chain("f$h(x) + 1", 2000))},
      {"1=20001", Ranked("attribute(n)" + Repeat(" + 1", 20'000))},
      {"1=1", Ranked(Repeat("-", 20'000) + "attribute(n)")},
      {"1=1", Ranked(Repeat("attribute(n) ^ ", 5000) + "1")},
  });
}

TEST(Limits, BoundCellsAndWork) {
  const std::string cube = "tensor(x[100000],y[100000],z[100000])";
  const std::string slow = "sum(tensor(x[9000000])(sum(tensor(y[9000000])(sin(x * y)))))";
  Scenario join = Ranked("sum(median(query(q) * rename(query(q), k, j) * attribute(n), j))",
                         "inputs { query(q) tensor(k{}) }", {.scratch_bytes = 1 << 26});
  join.query = R"j({"input.query(q)": {)j" + Repeat("\"$i\": 1, ", 30'000) + "\"0\": 1}}";
  Scenario many = Ranked("sum(sin(tensor(x[100])(x) * attribute(n)))", "", {.cells = 100});
  many.documents = Repeat("{\"n\": 1}\n", 70'000);
  ExpectAll({
      {"too many cells", Ranked("sum(" + cube + "(1))")},
      {"the limit is 2147483648", Ranked("sum(tensor(x[100000],y[100000])(1))")},
      {"limit of 2147483648", Ranked("sum(query(q))", "inputs { query(q) tensor(x[9000000000]) }")},
      {"limit of 2147483648",
       {"document { field v type tensor(x[9000000000]) { indexing: attribute } }\n"
        "rank-profile default { first-phase { expression: sum(attribute(v)) } }"}},
      {"limit", Ranked(slow)},
      {"only constant numbers", Ranked("1 in [" + slow + "]")},
      {"bytes of working memory", join},
      {"operations for 70000 documents", many},
  });
}

TEST(Limits, BoundWhatFilesHold) {
  // "0" and 100,000 blanks, by gzip.
  const std::string packed = absl::StrCat(
      absl::string_view("\x1F\x8B\x08\x00\x00\x00\x00\x00\x02\x03\xED\xC1\xB1\x00\x00\x00\x00\x02"
                        "\x30\x95\x10\xF2\xA7\x4B\xA3\x63\x5B\x03",
                        28),
      std::string(96, '\0'), absl::string_view("\xDC\x1A\xE4\xD7\xF8\x66\xA1\x86\x01\x00", 10));
  const auto with = [&](size_t bytes) {
    Scenario scenario = Ranked("constant(c) + 2", "constants { c double: file: c.json.gz }",
                               {.scratch_bytes = bytes});
    scenario.files["c.json.gz"] = packed;
    return scenario;
  };
  Scenario cut = with(200'000);
  cut.files["c.json.gz"].resize(50);
  Scenario model = Ranked("xgboost('m.json')", "", {.scratch_bytes = 1000});
  model.files["models/m.json"] = std::string(1001, ' ');
  ExpectAll({{"1=2", with(200'000)},
             {"expands beyond the limit of 99000 bytes", with(99'000)},
             {"damaged or cut short", cut},
             {"limit of 1000 bytes", model}});
}

TEST(ApplicationInMemory, ReadsNoFileOfTheMachine) {
  std::string folder = std::filesystem::temp_directory_path() / "rankex-secret-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  for (const char* name : {"/x", "/x.expression", "/x.profile"}) {
    ASSERT_TRUE(WriteFile(folder + name, "271828").ok());
  }
  for (const std::string& path : {folder + "/x", "../../../../../../.." + folder + "/x"}) {
    for (const std::string& settings : {
             "function f() { expression: file:" + path + " }",
             "function f() { expression: constant(c) }\n constants { c double: file:" + path + " }",
             "function f() { expression: onnx(m) }\n onnx-model m { file: " + path + " }",
             "function f() { expression: onnx('" + path + "') }",
             "function f() { expression: tensorflow('" + path + "') }",
             "function f() { expression: lightgbm('" + path + "') }",
         }) {
      EXPECT_THAT(Hits(Ranked("f", settings)),
                  testing::AnyOf(HasSubstr("leads out of"), HasSubstr("application has no file")))
          << settings;
    }
    // Whatever a model's reader makes of a name within the model, it meets this.
    const ApplicationFiles files = ApplicationFiles::InMemory({{"m/own", "1"}}).value();
    const absl::Status status = files.WithPathOnDisk("m/own", [&](const std::string& own) {
      EXPECT_EQ(ReadText(own).value_or(""), "1");
      return ReadBytes(std::filesystem::path(own).parent_path() / path).status();
    });
    EXPECT_THAT(status.ToString(), HasSubstr("the application has no such file"));
    EXPECT_FALSE(ApplicationFiles::InMemory({{path, ""}}).ok());
  }
  EXPECT_TRUE(ReadBytes(folder + "/x").ok());
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace rankex
