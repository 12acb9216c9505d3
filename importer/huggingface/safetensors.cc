#include "importer/huggingface/safetensors.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <set>

#include "base/scalars.h"
#include "importer/huggingface/settings.h"
#include "importer/model_file.h"

namespace rankex::huggingface {
namespace {

constexpr char kWhole[] = "model.safetensors";
constexpr char kIndex[] = "model.safetensors.index.json";

constexpr std::pair<absl::string_view, DataType> kRealTypes[] = {{"F32", DataType::kFloat},
                                                                 {"F16", DataType::kHalf},
                                                                 {"BF16", DataType::kBFloat16},
                                                                 {"F64", DataType::kDouble}};

void AddTensor(const std::string& name, const Settings& entry, const FileBytes& data,
               Weights& weights) {
  const auto* real =
      std::ranges::find(kRealTypes, entry.Text("dtype"), [](const auto& row) { return row.first; });
  if (real == std::end(kRealTypes)) return;
  NdArray array{real->second};
  for (const JsonValue size : entry.List("shape"))
    array.shape.push_back(entry.ToCount("shape", size));
  std::vector<uint64_t> bounds;
  for (const JsonValue bound : entry.List("data_offsets"))
    bounds.push_back(bound.ToInteger().value_or(-1));
  if (bounds.size() != 2 || bounds[0] > bounds[1] || !CountElements(array.shape) ||
      bounds[1] - bounds[0] != array.size() * Info(array.type).size) {
    Refuse("the bytes of ", Quote(name), " do not fit its shape");
  }
  if (bounds[1] > data.bytes.size()) Refuse("the file ends before ", Quote(name), " does");
  array.data = {data.owner, data.bytes.data() + bounds[0]};
  weights[name] = std::move(array);
}

// The length of a JSON header in eight bytes, the header, and the elements.
void AddFile(const FileBytes& file, Weights& weights) {
  uint64_t size = 0;
  if (file.bytes.size() > sizeof size) std::memcpy(&size, file.bytes.data(), sizeof size);
  if (size == 0 || size > file.bytes.size() - sizeof size)
    Refuse("this is no safetensors file, or it is cut short");
  JsonParser parser;
  const Settings header = Settings::Parse(file.bytes.substr(sizeof size, size), parser);
  const FileBytes data = {file.bytes.substr(sizeof size + size), file.owner};
  const auto add = [&](absl::string_view key, JsonValue entry) {
    const std::string name(key);
    if (name != "__metadata__") AddTensor(name, Settings(entry, name), data, weights);
    return absl::OkStatus();
  };
  header.json().ForEachMember(add).IgnoreError();
}

std::set<std::string> ListShards(const FileBytes& index) {
  JsonParser parser;
  std::set<std::string> names;
  const auto add = [&](absl::string_view /*tensor*/, JsonValue file) {
    names.emplace(file.string());
    return absl::OkStatus();
  };
  Settings::Parse(index.bytes, parser).Object("weight_map").json().ForEachMember(add).IgnoreError();
  return names;
}

}  // namespace

Weights ReadWeights(const std::string& config) {
  const auto has = [&](const char* name) {
    std::error_code ignored;
    return exists(std::filesystem::path(config).replace_filename(name), ignored);
  };
  const auto read = [&](const std::string& name, const auto& use) {
    const FileBytes file = OrRefuse(ReadCompanion(config, name));
    const absl::StatusOr<bool> done = array::Attempt([&] { return use(file), true; });
    if (!done.ok()) Refuse(name, ": ", done.status().message());
  };
  std::set<std::string> names = {kWhole};
  if (!has(kWhole) && has(kIndex)) {
    read(kIndex, [&](const FileBytes& index) { names = ListShards(index); });
  } else if (!has(kWhole)) {
    Refuse("the folder has no ", kWhole,
           has("pytorch_model.bin")
               ? "; load it with transformers and call save_pretrained(DIR), which writes one"
           : has("onnx") || has("model.onnx") ? "; give the .onnx file in it"
                                              : "");
  }
  Weights weights;
  for (const std::string& name : names) {
    read(name, [&](const FileBytes& file) { AddFile(file, weights); });
  }
  return weights;
}

}  // namespace rankex::huggingface
