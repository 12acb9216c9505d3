#include "profile/embedder_settings.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "base/scalars.h"
#include "base/status.h"

namespace rankex {
namespace {

using Setting = Component::Setting;

// What a vocabulary and its tables take, for each byte of tokenizer.json.
constexpr size_t kTokenizerBytesPerByte = 4;

struct ComponentType {
  absl::string_view name;
  EmbedderOptions::Kind kind;
  Pooling pooling;
  absl::string_view output;
};

constexpr ComponentType kTypes[] = {
    {"hugging-face-tokenizer", EmbedderOptions::Kind::kTokenizer},
    {"hugging-face-embedder", EmbedderOptions::Kind::kDense, Pooling::kMean, "last_hidden_state"},
    {"colbert-embedder", EmbedderOptions::Kind::kColbert, Pooling::kEach, "contextual"},
    {"splade-embedder", EmbedderOptions::Kind::kSplade, Pooling::kMax, "logits"},
};

// Hands out a component's settings, and knows which it has not been asked for.
class Reader {
 public:
  explicit Reader(const Component& component) : component_(component) {}

  const Setting* Find(absl::string_view name) {
    asked_.emplace_back(name);
    const auto found = std::ranges::find(component_.settings, name, &Setting::name);
    return found == component_.settings.end() ? nullptr : &*found;
  }

  // Each leaves `value` as it is if the setting is absent.
  void Read(absl::string_view name, std::string& value) {
    if (const Setting* setting = Find(name))
      value = std::string(absl::StripAsciiWhitespace(setting->text));
  }
  void Read(absl::string_view name, bool& value) {
    Convert(name, "true or false", [&](absl::string_view text) {
      value = text == "true";
      return value || text == "false";
    });
  }
  void Read(absl::string_view name, int32_t& id) {
    Convert(name, "the id of a token",
            [&](absl::string_view text) { return absl::SimpleAtoi(text, &id) && id >= 0; });
  }
  void Read(absl::string_view name, size_t& count) {
    Convert(name, "a whole number from 1 to 1000000", [&](absl::string_view text) {
      return absl::SimpleAtoi(text, &count) && count > 0 && count <= 1'000'000;
    });
  }
  void Read(absl::string_view name, double& value) {
    Convert(name, "a number",
            [&](absl::string_view text) { return absl::SimpleAtod(text, &value); });
  }
  void Read(absl::string_view name, Pooling& pooling) {
    Convert(name, "mean, cls or none", [&](absl::string_view text) {
      pooling = text == "cls" ? Pooling::kFirst : text == "none" ? Pooling::kNone : Pooling::kMean;
      return pooling != Pooling::kMean || text == "mean";
    });
  }
  // With its blanks, as Vespa puts nothing between it and the text.
  void ReadPrefix(absl::string_view name, std::string& prefix) {
    if (const Setting* setting = Find(name)) prefix = setting->text;
  }

  absl::Status Finish() const {
    for (const Setting& setting : component_.settings) {
      // These say how ONNX Runtime is to run the model, and not what it gives.
      if (absl::StartsWith(setting.name, "onnx-") || setting.name == "prepend") continue;
      if (std::ranges::count(asked_, setting.name) > 0) continue;
      return ErrorAt(setting.range, absl::StrCat("a ", component_.type, " has no setting ",
                                                 setting.name, Suggest(setting.name, asked_)));
    }
    return status_;
  }

 private:
  void Convert(absl::string_view name, absl::string_view wanted,
               absl::FunctionRef<bool(absl::string_view)> convert) {
    const Setting* setting = Find(name);
    if (setting == nullptr || convert(absl::StripAsciiWhitespace(setting->text))) return;
    status_.Update(ErrorAt(setting->range, absl::StrCat(name, " must be ", wanted, ", but is ",
                                                        Quote(setting->text))));
  }

  const Component& component_;
  std::vector<std::string> asked_;
  absl::Status status_;
};

absl::StatusOr<std::string> PathOf(const Setting& model, const ApplicationFiles& files) {
  const auto given = [&](const char* name) {
    const auto found = model.attributes.find(name);
    return found == model.attributes.end() ? "" : found->second;
  };
  std::string path = given("path");
  if (!path.empty() && files.Contains(path)) return path;
  const std::string source = !given("url").empty() ? given("url") : given("model-id");
  if (!path.empty()) {
    return ErrorAt(model.range, absl::StrCat("the application has no file ", path,
                                             source.empty() ? "" : "; save " + source + " there"));
  }
  if (source.empty()) return ErrorAt(model.range, model.name + " needs a path");
  const char* file =
      model.name == "transformer-model" ? "models/model.onnx" : "models/tokenizer.json";
  return ErrorAt(model.range, absl::StrCat("rankex downloads nothing; save ", source,
                                           " in the application, as in ", file, ", and add path=\"",
                                           file, "\" to this element"));
}

// From the file that the component names, or else from the model's folder.
absl::StatusOr<tokenizer::Tokenizer> ReadTokenizer(const Component& component, Reader& reader,
                                                   const ApplicationFiles& files,
                                                   MemoryCharge& charge) {
  const bool stands_alone = component.type == kTypes[0].name;
  if (stands_alone && component.settings.size() > 1)
    return ErrorAt(component.range, "a tokenizer for each language is not supported");
  const char* const name = stands_alone ? "model" : "tokenizer-model";
  const Setting* own = reader.Find(name);
  const Setting* setting = own != nullptr ? own : reader.Find("transformer-model");
  std::string path;
  if (setting != nullptr) {
    RANKEX_ASSIGN_OR_RETURN(path, PathOf(*setting, files));
  }
  if (files.Contains(path + "/tokenizer.json")) {
    path += "/tokenizer.json";
  } else if (own == nullptr) {
    return ErrorAt(component.range, absl::StrCat("the component needs a <", name, ">"));
  }
  RANKEX_ASSIGN_OR_RETURN(const FileBytes file, files.Read(path));
  charge.Add(kTokenizerBytesPerByte * file.bytes.size());
  absl::StatusOr<tokenizer::Tokenizer> tokenizer = tokenizer::Tokenizer::Parse(file.bytes);
  return tokenizer.ok() ? std::move(tokenizer) : At(path, tokenizer.status());
}

// Vespa leaves a tokenizer that cuts the usual way as it is, and its library then stops at 512.
size_t MostTokens(const tokenizer::Tokenizer& tokenizer, size_t max_tokens) {
  const std::optional<size_t> own = tokenizer.max_length();
  return own ? std::min<size_t>(*own, tokenizer.cuts_longer_first() ? 512 : max_tokens)
             : max_tokens;
}

void ReadModelSettings(Reader& reader, EmbedderOptions& options) {
  TransformerOptions& model = options.model;
  reader.Read("max-tokens", model.most_tokens);
  reader.Read("transformer-input-ids", model.ids);
  reader.Read("transformer-attention-mask", model.mask);
  reader.Read("transformer-output", model.output);
  if (options.kind != EmbedderOptions::Kind::kColbert)
    reader.Read("transformer-token-type-ids", model.type_ids);
  if (options.kind == EmbedderOptions::Kind::kSplade)
    reader.Read("term-score-threshold", options.threshold);
  if (options.kind == EmbedderOptions::Kind::kDense) {
    reader.Read("pooling-strategy", model.pooling);
    reader.Read("normalize", options.normalizes);
    reader.ReadPrefix("prepend/query", options.query_prefix);
    reader.ReadPrefix("prepend/document", options.document_prefix);
  }
  if (options.kind == EmbedderOptions::Kind::kColbert) {
    reader.Read("max-query-tokens", options.query_tokens);
    reader.Read("max-document-tokens", options.document_tokens);
    reader.Read("transformer-start-sequence-token", options.start_id);
    reader.Read("transformer-end-sequence-token", options.end_id);
    reader.Read("transformer-mask-token", options.mask_id);
    reader.Find("transformer-pad-token");  // Nothing is padded with it.
    reader.Read("query-token-id", options.query_id);
    reader.Read("document-token-id", options.document_id);
    reader.Read("attend-to-expansion-tokens", options.keeps_expansion);
  }
}

absl::StatusOr<Model> Import(const Application& application, const std::string& path,
                             ImportOptions options) {
  options.max_bytes = application.limits().scratch_bytes;
  Model model;
  const auto import = [&](const std::string& file) -> absl::Status {
    RANKEX_ASSIGN_OR_RETURN(model, ImportModel(file, options));
    return absl::OkStatus();
  };
  RANKEX_RETURN_IF_ERROR(application.files().WithPathOnDisk(path, import));
  return model;
}

}  // namespace

absl::StatusOr<EmbedderOptions> ReadEmbedderOptions(const Component& component,
                                                    const Application& application,
                                                    MemoryCharge& charge) {
  const auto* type = std::ranges::find(kTypes, component.type, &ComponentType::name);
  if (type == std::end(kTypes)) {
    return ErrorAt(
        component.range,
        "rankex runs only a hugging-face-embedder, a colbert-embedder, a splade-embedder "
        "or a hugging-face-tokenizer; for any other, give the tensor itself");
  }
  const ApplicationFiles& files = application.files();
  Reader reader(component);
  EmbedderOptions options = {.kind = type->kind,
                             .model = {.output = std::string(type->output),
                                       .pooling = type->pooling,
                                       .limits = application.limits()}};
  if (type->kind != EmbedderOptions::Kind::kTokenizer) {
    const Setting* model = reader.Find("transformer-model");
    if (model == nullptr)
      return ErrorAt(component.range, "the component needs a <transformer-model>");
    RANKEX_ASSIGN_OR_RETURN(const std::string path, PathOf(*model, files));
    options.model.import = [&application, path](const ImportOptions& how) {
      return Import(application, path, how);
    };
    ReadModelSettings(reader, options);
  }
  RANKEX_ASSIGN_OR_RETURN(options.tokenizer, ReadTokenizer(component, reader, files, charge));
  RANKEX_RETURN_IF_ERROR(reader.Finish());
  options.model.most_tokens = MostTokens(options.tokenizer, options.model.most_tokens);
  // An application in memory touches no other file.
  if (!files.root().empty()) options.cache_folder = CacheFolder();
  return options;
}

std::optional<std::string> DoubtMaxTokens(const Component& component,
                                          const Application& application) {
  Reader reader(component);
  size_t given = 0;
  reader.Read("max-tokens", given);
  if (given == 0) return std::nullopt;
  MemoryCharge charge;
  const absl::StatusOr<tokenizer::Tokenizer> tokenizer =
      ReadTokenizer(component, reader, application.files(), charge);
  if (!tokenizer.ok() || MostTokens(*tokenizer, given) == given) return std::nullopt;
  return absl::StrCat(reader.Find("max-tokens")->range.Place(),
                      ": max-tokens has no effect, here as in Vespa, since tokenizer.json cuts at ",
                      MostTokens(*tokenizer, given), " tokens; set its \"truncation\" to null");
}

}  // namespace rankex
