#include "tests/fuzz/targets.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/text.h"
#include "base/unpack.h"
#include "eval/scorer.h"
#include "expression/binder.h"
#include "expression/parser.h"
#include "expression/printer.h"
#include "expression/reference.h"
#include "importer/import.h"
#include "importer/tensorflow/checkpoint.h"
#include "importer/tensorflow/example_parser.h"
#include "importer/tensorflow/serialized.h"
#include "model/model_runner.h"
#include "profile/rank/explanation.h"
#include "profile/rank/ranker.h"
#include "profile/search_needs.h"
#include "relevance/quality/judgments.h"
#include "relevance/quality/metric.h"
#include "relevance/quality/query_file.h"
#include "relevance/test_runner.h"
#include "search/documents/feed.h"
#include "tensor/forms/binary.h"
#include "tensor/forms/json.h"
#include "tensor/forms/literal.h"
#include "tensor/forms/npy.h"
#include "tensor/forms/packed.h"

namespace rankex {
namespace {

// Small, so that whatever is slow or large within them is a fault.
constexpr Limits kLimits = {
    .cells = 4096, .nesting = 100, .nodes = 20'000, .scratch_bytes = 1 << 24};

void Require(bool holds, absl::string_view promise, absl::string_view details = "") {
  if (holds) return;
  std::cerr << "broken promise: " << promise << "\n" << details << "\n";
  std::abort();
}

// An input that stands for several files has this line between them.
constexpr absl::string_view kCut = "\n--8<--\n";

std::vector<std::string> Parts(absl::string_view bytes, size_t count) {
  std::vector<std::string> parts = absl::StrSplit(bytes, kCut);
  parts.resize(count);
  return parts;
}

// The parts from number `first` on, each of which has its name on its first line.
std::map<std::string, std::string> NamedParts(absl::string_view bytes, size_t first) {
  const std::vector<absl::string_view> parts = absl::StrSplit(bytes, kCut);
  std::map<std::string, std::string> files;
  for (size_t i = first; i < parts.size(); ++i) {
    files.insert(
        std::pair<std::string, std::string>(absl::StrSplit(parts[i], absl::MaxSplits('\n', 1))));
  }
  return files;
}

// Writes a file in a folder of this process's own, and returns its path.
std::string Save(const std::string& name, absl::string_view bytes) {
  static const struct Folder {
    Folder() { Require(mkdtemp(path.data()) != nullptr, "a scratch folder can be made"); }
    ~Folder() { std::filesystem::remove_all(path); }
    std::string path = std::filesystem::temp_directory_path() / "rankex-fuzz-XXXXXX";
  } folder;
  std::string path = folder.path + "/" + name;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path());
  Require(WriteFile(path, bytes).ok(), "a scratch file can be written");
  return path;
}

// ---- Expressions.

const InputValues& SampleValues() {
  static const auto* const values = [] {
    auto* all = new InputValues;
    for (const auto& [name, text] : {std::pair{"a", "1.5"},
                                     {"b", "tensor<float>(x[3]):[1,-2,3]"},
                                     {"c", "tensor<int8>(x[3],y[2]):[[1,2],[3,4],[5,-6]]"},
                                     {"d", "tensor(k{}):{p:1,q:2,7:3}"},
                                     {"e", "tensor<bfloat16>(k{},x[3]):{p:[1,2,3],r:[4,5,6]}"},
                                     {"q", "-2"},
                                     {"r", "tensor(x[3]):[0,0.5,2]"},
                                     {"s", "tensor<float>(j{},k{}):{{j:u,k:p}:1,{j:v,k:r}:2}"}}) {
      (*all)[name] = *ParseLiteral(text);
    }
    return all;
  }();
  return *values;
}

void FuzzExpression(absl::string_view bytes) {
  constexpr double kMostReferenceWork = 20'000;
  const absl::StatusOr<Expr> expression = ParseExpression(std::string(bytes), kLimits);
  if (!expression.ok()) return;
  DeclaredInputs inputs;
  for (const auto& [name, value] : SampleValues()) {
    inputs.Declare({name, value.type(), name >= "q" ? Stage::kQuery : Stage::kDocument});
  }
  Graph graph(kLimits);
  const Module module;
  Binder binder(graph, module, inputs);
  const absl::StatusOr<NodeId> node = binder.Bind(*expression);
  if (!node.ok()) return;
  const std::string text = Print(*expression);
  Require(ParseExpression(text).ok(), "printed text parses", text);

  const auto program = Program::Compile(graph, {*node});
  if (!program.ok()) return;
  const absl::StatusOr<std::vector<Tensor>> got = EvaluateOnce(*program, SampleValues());
  double work = 0;
  for (const Step& step : (*program)->steps()) work += step.cost;
  if (!got.ok() || work > kMostReferenceWork) return;
  const absl::StatusOr<Tensor> expected = EvaluateReference(graph, *node, SampleValues());
  if (!expected.ok()) return;
  Require(got->front().type() == expected->type(), "both evaluators give one type", text);
  Require(got->front().subspace_count() == expected->subspace_count(),
          "both evaluators give as many subspaces", text);
}

// ---- Tensor forms.

void Repack(const TensorType& type, const std::string& bytes) {
  UnpackedColumn unpacked;
  const absl::string_view head = PackedHead(bytes);
  const std::string cells = bytes.substr(head.size());
  if (!unpacked.Unpack(type, {head}, cells).ok()) return;
  Column column(type);
  column.Append(unpacked.view(), 0);
  Require(!Pack(column, 0).empty(), "a stored tensor packs again");
}

// The first part is the expected type, if it is one.
void FuzzTensor(absl::string_view bytes) {
  const std::vector<std::string> parts = Parts(bytes, 2);
  const absl::StatusOr<TensorType> type = TensorType::Parse(parts[0]);
  const bool is_usable = type.ok() && type->subspace_size() <= kLimits.cells;
  const TensorType* expected = is_usable ? &*type : nullptr;
  if (is_usable) Repack(*type, parts[1]);
  for (const absl::StatusOr<Tensor>& value :
       {ParseLiteral(parts[1], expected, kLimits), ParseJsonTensor(parts[1], expected, kLimits),
        DecodeBinary(parts[1])}) {
    if (!value.ok() || value->type().subspace_size() > kLimits.cells) continue;
    Require(DecodeBinary(EncodeBinary(*value)).value_or(Tensor(0.5)) == *value,
            "the binary form reads back");
    for (const LiteralForm form : {LiteralForm::kShort, LiteralForm::kVerbose, LiteralForm::kHex}) {
      const std::string text = PrintLiteral(*value, form);
      const absl::StatusOr<Tensor> again = ParseLiteral(text);
      // In the short form, all NaNs are one.
      Require(again.ok() && PrintLiteral(*again) == PrintLiteral(*value), "a literal reads back",
              text);
    }
    const std::string json = PrintJsonTensor(*value);
    Require(JsonParser().Parse(json).ok(), "printed JSON parses", json);
  }
}

void FuzzNpy(absl::string_view bytes) {
  ReadNpz(Save("arrays.npz", bytes), 1 << 20).IgnoreError();
  const FileBytes file = Unpack({bytes}, 1 << 20).value_or(FileBytes());
  const absl::StatusOr<NdArray> array = DecodeNpy(file);
  if (!array.ok()) return;
  const std::string encoded = EncodeNpy(*array);
  const absl::StatusOr<NdArray> again = DecodeNpy({encoded});
  Require(again.ok() && again->shape == array->shape, "an array reads back");
  for (size_t i = 0; i < std::min(array->size(), kLimits.cells); ++i) array->text(i);
}

// ---- Models.

void ImportAndRun(const std::string& path) {
  ImportOptions options{.unroll_limit = 20, .limits = kLimits};
  options.choose_shape = [](const std::string&, const std::optional<Shape>& declared) {
    Shape shape = declared.value_or(Shape{kOpen});
    std::ranges::replace(shape, kOpen, 8);
    return shape;
  };
  const absl::StatusOr<Model> model = ImportModel(path, options);
  if (!model.ok()) return InspectModel(path, options).IgnoreError();
  NamedArrays inputs;
  for (const Port& port : model->inputs) {
    const size_t size = CountElements(port.shape).value_or(0);
    if (size > kLimits.cells) return;
    if (port.identifier.empty() || port.transform) continue;
    inputs[port.name] = port.data_type == DataType::kString
                            ? NdArray::OfStrings(port.shape, std::vector<std::string>(size, "1"))
                            : NdArray::Of(port.data_type, port.shape, std::vector<double>(size, 1));
  }
  absl::StatusOr<ModelRunner> runner = ModelRunner::Create(*model, {}, {.limits = kLimits});
  if (runner.ok()) runner->Run(inputs).IgnoreError();
}

// A model, and then the files beside it. The format goes by the content, so the targets that share
// this differ only in their seeds.
void FuzzModel(absl::string_view bytes) {
  std::map<std::string, std::string> contents = NamedParts(bytes, 1);
  std::string name = "model";
  for (const char* known : {"header.pb", "config.json", "saved_model.pb", "manifest.json"}) {
    if (contents.contains(known)) name = known;
  }
  contents.emplace(name, Parts(bytes, 1)[0]);
  const absl::StatusOr<ApplicationFiles> files = ApplicationFiles::InMemory(std::move(contents));
  if (!files.ok()) return;
  const auto run = [](const std::string& path) { return ImportAndRun(path), absl::OkStatus(); };
  files->WithPathOnDisk(name, run).IgnoreError();
}

// The index, and then the data.
void FuzzCheckpoint(absl::string_view bytes) {
  const std::vector<std::string> parts = Parts(bytes, 2);
  Save("checkpoint.data-00000-of-00001", parts[1]);
  const auto checkpoint = tensorflow::Checkpoint::Open(Save("checkpoint.index", parts[0]), kLimits);
  if (!checkpoint.ok()) return;
  for (const std::string& key : checkpoint->Keys()) checkpoint->Read(key).IgnoreError();
}

// A file of records, or else one record. Each is read for every place and form of a feature.
void FuzzExamples(absl::string_view bytes) {
  using Feature = tensorflow::ExampleFeature;
  constexpr int64_t kFloat = 1, kString = 7, kInt64 = 9;
  const NdArray records =
      tensorflow::DecodeTfRecords(bytes).value_or(NdArray::OfStrings({1}, {std::string(bytes)}));
  for (const Feature::Place place :
       {Feature::Place::kExample, Feature::Place::kFeatureList, Feature::Place::kListItem}) {
    const tensorflow::Evaluator::Feed feeds[] = {
        {"price", kFloat, {}, "in", {"2.5"}, Feature{place, false, {1}}},
        {"dwell", kFloat, {}, "in", {}, Feature{place, false, {2}}},
        {"history", kFloat, {}, "in", {}, Feature{place, false, {kOpen, 2}, "-3"}},
        {"city", kString, {}, "in", {"none"}, Feature{place, false, {}, "", true}},
        {"tags", kInt64, {}, "in", {}, Feature{place, true, {kOpen}}},
        {"clicks", kInt64, {}, "in", {}, Feature{place, true, {kOpen}}}};
    for (const auto& feed : feeds) {
      const auto arrays = tensorflow::ParseExamples("in", records, {feed}, kLimits);
      if (!arrays.ok()) continue;
      const NdArray& values = arrays->at(feed.name);
      for (size_t i = 0; i < values.size(); ++i) values.text(i);
    }
  }
}

// ---- Applications.

void Rank(const std::shared_ptr<const Application>& application, const ProfileName& name,
          std::unique_ptr<JsonStream> stream, const Query& query) {
  Feed feed(std::move(stream), *application, *name.schema);
  ProfileOptions options = {.outline = true};
  options.AddFed(feed.Supplied());
  const auto profile = CompiledProfile::Compile(application, name, options);
  if (!profile.ok()) return;
  DocumentNeeds needs = SearchNeeds(**profile).value_or(DocumentNeeds());
  if (!needs.Add((*profile)->document_needs()).ok()) return;
  const absl::StatusOr<Documents> documents =
      feed.Read(needs, {.on_bad_document = [](const absl::Status&) {}});
  if (!documents.ok()) return;
  Ranker ranker(*profile);
  const Search search = {*documents, query};
  if (!ranker.Rank(search).ok() || documents->size() == 0) return;
  const absl::StatusOr<Explanation> explanation = Explain(ranker, 0, {true, true});
  if (explanation.ok()) Require(JsonParser().Parse(explanation->ToJson()).ok(), "JSON parses");
}

// A schema, documents, a query, and then other files of the application.
void FuzzApplication(absl::string_view bytes) {
  constexpr size_t kMostProfiles = 2;
  const std::vector<std::string> parts = Parts(bytes, 3);
  std::map<std::string, std::string> contents = NamedParts(bytes, 3);
  contents["schemas/s.sd"] = parts[0];
  absl::StatusOr<ApplicationFiles> files = ApplicationFiles::InMemory(std::move(contents));
  if (!files.ok()) return;
  const auto application = Application::Load(*std::move(files), kLimits);
  if (!application.ok()) return;
  JsonParser parser;
  const std::optional<JsonValue> body = parser.TryParse(parts[2]);
  const Request request = body ? ReadRequest(*body).value_or(Request()) : Request();
  const Query query = (*application)->MakeQuery(request).value_or(Query());
  std::vector<ProfileName> names = (*application)->Profiles();
  names.resize(std::min(names.size(), kMostProfiles));
  if (const auto named = (*application)->FindProfile(query.profile); named.ok()) names = {*named};
  for (const ProfileName& name : names) {
    Rank(*application, name, std::make_unique<JsonStream>("docs", parts[1]), query);
  }
}

// ---- Queries.

constexpr char kSearchedSchema[] = R"sd(schema s {
  document s {
    struct pair { field k type string {} field v type int {} }
    field t type string { indexing: index
      index: enable-bm25 }
    field u type array<string> { indexing: index }
    field g type string { indexing: index
      match: gram }
    field w type weightedset<string> { indexing: attribute }
    field n type int { indexing: attribute }
    field f type array<float> { indexing: attribute }
    field p type position { indexing: attribute }
    field v type tensor<float>(x[2]) { indexing: attribute }
    field m type array<pair> { struct-field k { indexing: attribute } struct-field v { indexing: attribute } }
  }
  fieldset default { fields: t, u }
  rank-profile default {
    inputs { query(q) tensor<float>(x[2]) }
    first-phase { expression: nativeRank + bm25(t) + fieldMatch(t) + closeness(field, v) + rawScore(w) }
    match-features { elementSimilarity(u) elementCompleteness(u) textSimilarity(t) attributeMatch(w)
        termDistance(t,0,1).forward elementwise(bm25(u),i,double) itemRawScore(l) distance(p) }
  }
})sd";

constexpr char kSearchedDocuments[] = R"(
  {"t": "a b c a", "u": ["b a", "", "ponies"], "g": "abc", "w": {"a": 2, "b": -1}, "n": 1, "v": [1, 0]}
  {"t": "c 2.5", "f": [1.5, -2], "p": {"lat": 1, "lng": 2}, "m": [{"k": "a", "v": 1}, {"k": "b"}]}
  {"u": [], "n": 2, "v": [0, 1]}
  {})";

// YQL, typed words, their grammar, and a file of statistics. Any may be empty.
void FuzzQuery(absl::string_view bytes) {
  static const auto* const profile = [] {
    const auto application = *Application::Load(
        *ApplicationFiles::InMemory({{"schemas/s.sd", kSearchedSchema}}), kLimits);
    return new auto(*CompiledProfile::Compile(application, *application->FindProfile(""), {}));
  }();
  const BoundProfile& bound = (*profile)->bound();
  DocumentNeeds needs = *SearchNeeds(**profile);
  Require(needs.Add((*profile)->document_needs()).ok(), "the needs agree");
  Documents documents = *Feed(std::make_unique<JsonStream>("docs", kSearchedDocuments),
                              *bound.application, *bound.name.schema)
                             .Read(needs);

  const std::vector<std::string> parts = Parts(bytes, 4);
  if (const absl::StatusOr<Statistics> statistics = Statistics::FromJson(parts[3]);
      statistics.ok()) {
    Require(Statistics::FromJson(statistics->ToJson()).ok(), "statistics read back");
    documents.SetStatistics(std::make_shared<Statistics>(*statistics)).IgnoreError();
  }
  Request request = {{"input.query(q)", "[1,1]"}, {"words", parts[1]}};
  for (size_t i = 0; const char* key : {"yql", "query", "type"}) {
    if (const std::string& value = parts[i++]; !value.empty()) request.push_back({key, value});
  }
  Query query;
  if (!query.Set(request).ok()) return;
  Ranker ranker(*profile);
  const absl::StatusOr<Ranking> matches = ranker.Rank({documents, query});
  query.ranks_all = true;
  const absl::StatusOr<Ranking> all = ranker.Rank({documents, query});
  if (matches.ok() && all.ok()) Require(matches->matched <= all->matched, "matches are documents");
}

// ---- Tests, judgments and the saved forms of feeds.

constexpr char kTestedSchema[] = R"sd(schema s {
  document s {
    field n type double { indexing: attribute }
    field t type string { indexing: index }
    field v type tensor<float>(k{},x[2]) { indexing: attribute }
  }
  rank-profile default {
    inputs { query(q) tensor<float>(x[2]): [1, 2] }
    function f() { expression: if (attribute(n) > 1, bm25(t), 2) }
    first-phase { expression: f + sum(attribute(v) * query(q)) }
    match-features: f attribute(v)
  }
})sd";

// The objects of a stream, or nothing if it has a fault.
std::optional<std::vector<std::string>> Objects(JsonStream& stream) {
  std::vector<std::string> objects;
  while (true) {
    const absl::StatusOr<std::optional<JsonValue>> next = stream.Next();
    if (!next.ok()) return std::nullopt;
    const std::optional<JsonValue>& object = *next;
    if (!object) return objects;
    objects.push_back(object->ToJson());
  }
}

// The inputs are too short to span two of a stream's reads, unless blanks come first.
void ReadAcrossChunks(const std::string& text) {
  JsonStream whole("docs", text);
  const std::optional<std::vector<std::string>> expected = Objects(whole);
  if (!expected) return;
  const std::string blanks(JsonStream::kChunkBytes - text.size() / 2, ' ');
  const auto stream = JsonStream::Open(Save("long.jsonl", blanks + text));
  Require(stream.ok() && Objects(**stream) == expected, "a feed is the same in any pieces", text);
}

void ReadFeed(const std::string& path, const std::string& text) {
  static const auto* const application = new std::shared_ptr<const Application>(
      *Application::Load(*ApplicationFiles::InMemory({{"schemas/s.sd", kTestedSchema}}), kLimits));
  absl::StatusOr<std::unique_ptr<JsonStream>> stream = JsonStream::Open(path);
  if (stream.ok()) Rank(*application, *(*application)->FindProfile(""), *std::move(stream), {});
  if (text.size() % 8 == 0 && text.size() < JsonStream::kChunkBytes) ReadAcrossChunks(text);
}

void ReadJudgments(const std::string& path) {
  const absl::StatusOr<Judgments> judgments = Judgments::Read(path);
  // Such text may as well be a table of queries.
  if (auto text = TextStream::Open(path); text.ok()) ReadQueryFile(*std::move(text)).IgnoreError();
  if (!judgments.ok()) return;
  std::vector<double> grades;
  for (const auto& [document, grade] : judgments->by_query().begin()->second)
    grades.push_back(grade);
  std::vector<double> judged = grades;
  std::ranges::sort(judged, std::greater());
  const double precision = Metric::Parse("AP")->Of(grades, judged);
  Require(precision >= 0 && precision <= 1, "a precision is a share");
}

// A test may name any path, so only those that stay in the scratch folder are run.
bool StaysIn(const std::string& folder, const TestCase& test) {
  return std::ranges::all_of(
      std::array{test.application, test.documents.path, test.query.path, test.qrels},
      [&](absl::string_view path) {
        return path.empty() ||
               (absl::ConsumePrefix(&path, folder) && !absl::StrContains(path, ".."));
      });
}

void RunTests(const std::string& path) {
  const absl::StatusOr<std::vector<TestCase>> tests = ReadTestFile(path);
  if (!tests.ok()) return;
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  if (!std::ranges::all_of(*tests, [&](const TestCase& t) { return StaysIn(folder, t); })) return;
  for (const bool update : {false, true}) {
    TestRunner runner({.update_snapshots = update, .coverage = update, .limits = kLimits});
    Require(IsUtf8(JunitXml(runner.RunFile(path))), "a report is UTF-8");
    runner.CoverageReport();
  }
}

// A feed, judgments, a test file and its snapshots. Any may be empty.
void FuzzTesting(absl::string_view bytes) {
  const std::vector<std::string> parts = Parts(bytes, 4);
  // A long file takes long honestly, however small it was when compressed.
  for (const std::string& part : parts) {
    if (absl::StrContains(Unpack({part}, 1 << 16).status().message(), "limit")) return;
  }
  const std::string feed = Save("app/docs.jsonl", parts[0]);
  if (!parts[0].empty()) ReadFeed(feed, parts[0]);
  if (!parts[1].empty()) ReadJudgments(Save("qrels.txt", parts[1]));
  if (parts[2].empty()) return;
  Save("app/schemas/s.sd", kTestedSchema);
  const std::string snapshots = Save("app/a.test.snapshots.json", parts[3]);
  if (parts[3].empty()) std::filesystem::remove(snapshots);
  RunTests(Save("app/a.test.yaml", parts[2]));
}

constexpr FuzzTarget kTargets[] = {
    {"application", FuzzApplication},
    {"catboost", FuzzModel},
    {"checkpoint", FuzzCheckpoint},
    {"examples", FuzzExamples},
    {"expression", FuzzExpression},
    {"graph", FuzzModel},
    {"imported", FuzzModel},
    {"keras", FuzzModel},
    {"ltr", FuzzModel},
    {"npy", FuzzNpy},
    {"onnx", FuzzModel},
    {"query", FuzzQuery},
    {"tensor", FuzzTensor},
    {"testing", FuzzTesting},
    {"trees", FuzzModel},
    {"ydf", FuzzModel},
};

}  // namespace

absl::Span<const FuzzTarget> FuzzTargets() { return kTargets; }

}  // namespace rankex
