#include "tensor/forms/json.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tensor/forms/literal.h"

namespace rankex {
namespace {

using ::testing::HasSubstr;

TEST(JsonTensor, ReadsEveryForm) {
  const struct {
    const char* json;
    const char* literal;
  } cases[] = {
      {"2.5", "2.5"},
      {R"("-Infinity")", "-Infinity"},
      {"[1, 2, 3]", "tensor(x[3]):[1,2,3]"},
      {R"({"values": ["1.5", NaN, -Infinity]})", "tensor<float>(x[3]):[1.5,NaN,-Infinity]"},
      {"[[1, 2], [3, 4]]", "tensor(x[2],y[2]):[[1,2],[3,4]]"},
      {"[1, 2, 3, 4]", "tensor(x[2],y[2]):[[1,2],[3,4]]"},
      {R"("0BFF")", "tensor<int8>(x[2]):[11,-1]"},
      {"[128, 255]", "tensor<int8>(x[2]):[-128,-1]"},
      {R"({"values": "3F80"})", "tensor<bfloat16>(x[1]):[1]"},
      {R"([{"address": {"x": 1}, "value": 2}])", "tensor(x[2]):[0,2]"},
      {R"({"a": 1, "b": 2, "a": 3})", "tensor(k{}):{a:3,b:2}"},
      {R"({"cells": {"a": 1}})", "tensor(k{}):{a:1}"},
      {R"({"cells": 1, "type": 2})", "tensor(k{}):{cells:1,type:2}"},
      {R"({"values": [1, 2]})", "tensor(k{},x[2]):{values:[1,2]}"},
      {R"({"blocks": {"a": "0102"}})", "tensor<int8>(k{},x[2]):{a:[1,2]}"},
      {R"({"cells": [{"address": {"k": "a", "x": "1"}, "value": 2}]})",
       "tensor(k{},x[2]):{a:[0,2]}"},
      {R"({"blocks": [{"address": {"k": "a", "j": 7}, "values": [1, 2]}]})",
       "tensor(j{},k{},x[2]):{{j:7,k:a,x:0}:1,{j:7,k:a,x:1}:2}"},
      {R"json({"type": "tensor(k{})", "cells": []})json", "tensor<float>(k{}):{}"},
      {"{}", "tensor(k{}):{}"},
  };
  for (const auto& test : cases) {
    const Tensor expected = ParseLiteral(test.literal).value();
    const absl::StatusOr<Tensor> read = ParseJsonTensor(test.json, &expected.type());
    ASSERT_TRUE(read.ok()) << test.json << ": " << read.status();
    EXPECT_EQ(PrintLiteral(*read), PrintLiteral(expected)) << test.json;
  }
}

TEST(JsonTensor, ReadsBackWhatItWrites) {
  for (const char* literal :
       {"0.1", "-0.0", "123456789012345678901234", "tensor<float>(x[2],y[2]):[[0.1,2],[NaN,4]]",
        "tensor(k{}):{}", R"(tensor<bfloat16>(k{}):{"a\"b":1.1,"é":2})",
        "tensor<int8>(k{},x[2]):{a:[1,-2],b:[3,4]}", "tensor(a{},b{}):{{a:x,b:y}:1}",
        "tensor(a{},m[2],z{}):{{a:x,m:1,z:y}:1,{a:w,m:0,z:y}:2}"}) {
    const Tensor value = ParseLiteral(literal).value();
    for (const JsonForm form : {JsonForm::kShort, JsonForm::kVerbose, JsonForm::kHex}) {
      const std::string json = PrintJsonTensor(value, form);
      const absl::StatusOr<Tensor> read = ParseJsonTensor(json);
      ASSERT_TRUE(read.ok()) << json << ": " << read.status();
      EXPECT_TRUE(*read == value) << json;
    }
  }
}

TEST(JsonTensor, WritesVespasForms) {
  const Tensor mixed = ParseLiteral("tensor<int8>(k{},x[2]):{a:[1,-1]}").value();
  const std::string type = R"json({"type":"tensor<int8>(k{},x[2])",)json";
  EXPECT_EQ(PrintJsonTensor(mixed), type + R"("blocks":{"a":[1,-1]}})");
  EXPECT_EQ(PrintJsonTensor(mixed, JsonForm::kHex), type + R"("blocks":{"a":"01FF"}})");
  EXPECT_EQ(PrintJsonTensor(mixed, JsonForm::kVerbose),
            type + R"("cells":[{"address":{"k":"a","x":"0"},"value":1},)"
                   R"({"address":{"k":"a","x":"1"},"value":-1}]})");
}

TEST(JsonTensor, NamesWhatIsWrong) {
  const struct {
    const char* type;
    const char* json;
    const char* message;
  } cases[] = {
      {"tensor(x[3])", "[1, 2]", "expected 3 values for tensor(x[3]), but found 2"},
      {"tensor(x[2])", "[1, null]", "expected a number, but found null"},
      {"tensor(x[2])", "[1, 2,]", "not valid JSON at column 7"},
      {"tensor(x[2])", "[1,\n2 3]", "not valid JSON at line 2"},
      {"tensor(x[2],y[3])", "[[1, 2], [3, 4], [5, 6]]", "do not have the shape"},
      {"tensor(x[2])", R"([{"address": {"x": 2}, "value": 1}])", "does not fit"},
      {"tensor(x[2])", R"json({"type": "tensor(y[2])", "values": [1, 2]})json", "tensor(y[2])"},
      {"tensor(k{})", "[1, 2]", "expected tensor(k{})"},
      {"tensor(k{},x[2])", R"({"a": [1]})", "label \"a\": expected 2 values"},
      {"tensor(x[100000],y[100000])", "[]", "limit"},
  };
  for (const auto& test : cases) {
    const TensorType type = TensorType::Parse(test.type).value();
    EXPECT_THAT(std::string(ParseJsonTensor(test.json, &type).status().message()),
                HasSubstr(test.message));
  }
}

}  // namespace
}  // namespace rankex
