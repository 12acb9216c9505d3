// The C++ interface of rankex. docs/cpp.md walks through it.
//
//   using namespace rankex::api;
//   const Profile profile = Application::Load("app").value().Compile("hybrid").value();
//   const Documents documents = Documents::Read("docs.jsonl", {profile}).value();
//   const Ranking ranking = profile.Rank(documents, Query::FromJson(body).value()).value();
//
// Failures are returned, never thrown; only Result::value() throws, in the caller's own code.
// Values, applications and profiles are immutable handles: cheap to copy, and safe to share between
// threads. Documents and queries may be shared once they are no longer changed.

#ifndef RANKEX_RANKEX_H_
#define RANKEX_RANKEX_H_

#include <rankex/arrow.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#pragma GCC visibility push(default)

namespace rankex::api {

// Such as "0.1.0".
const char* Version();

// The numbers are those of the C interface.
enum class Code : uint8_t {
  kOk = 0,
  kInvalid = 1,  // Bad input. The message names the place and the cause.
  kNotFound = 2,
  kResourceExhausted = 3,
  kDeadlineExceeded = 4,
  kCancelled = 5,
  kInternal = 6,
};

struct [[nodiscard]] Status {
  Code code = Code::kOk;
  std::string message;

  bool ok() const { return code == Code::kOk; }
};

class Error : public std::runtime_error {
 public:
  explicit Error(const Status& status) : std::runtime_error(status.message), code(status.code) {}

  Code code;
};

// A value, or the failure that stands in its place.
template <typename T>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::move(value)) {}
  Result(Status failure) : state_(std::move(failure)) {}

  bool ok() const { return state_.index() == 0; }
  Status status() const { return ok() ? Status() : *std::get_if<1>(&state_); }

  // Only if ok().
  T& operator*() { return *std::get_if<0>(&state_); }
  const T& operator*() const { return *std::get_if<0>(&state_); }
  T* operator->() { return std::get_if<0>(&state_); }
  const T* operator->() const { return std::get_if<0>(&state_); }

#if defined(__cpp_exceptions)
  // Throws Error on a failure.
  const T& value() const& { return ok() ? **this : throw Error(status()); }
  T value() && { return ok() ? std::move(**this) : throw Error(status()); }
#endif

 private:
  std::variant<T, Status> state_;
};

// The number that a string is in an expression.
double HashText(const std::string& text);

enum class Cells : uint8_t { kDouble, kFloat, kBFloat16, kInt8 };

// A number or a tensor. Types are written as in Vespa: "double", "tensor<float>(k{},x[3])".
class Value {
 public:
  Value(double number = 0);

  // A number, a literal such as "tensor(x[2]):[1,2]", or one of Vespa's JSON forms. Given `type`,
  // the text may leave its own out.
  static Result<Value> Parse(const std::string& text, const std::string& type = "");
  // Vespa's binary form, as in a .tbf file.
  static Result<Value> FromBinary(const std::string& bytes);
  // A dense tensor from row-major cells, with its dimensions in the order of their names.
  static Result<Value> Dense(const std::string& type, std::span<const double> cells);
  // The same without a copy: `cells` points at `bytes` bytes of the type's own cells.
  static Result<Value> Wrap(const std::string& type, std::shared_ptr<const void> cells,
                            size_t bytes);

  std::string type() const;
  Cells cell_type() const;
  // A tensor is a set of subspaces: for each combination of labels, an array of this shape.
  std::vector<size_t> shape() const;
  size_t subspace_count() const;
  std::vector<std::string> labels(size_t subspace) const;
  // The subspaces back to back, for as long as a copy of this value lives.
  const void* cells() const;
  std::vector<double> ToDoubles() const;
  // The number itself, or the sum of the cells.
  double AsDouble() const;

  // Parse() reads all but kGrid, which is for people.
  enum class Form : uint8_t { kShort, kVerbose, kHex, kGrid };
  std::string Print(Form form) const;
  std::string ToString() const;  // The short form.
  std::string ToJson() const;
  std::string ToBinary() const;
  // The cells that are not as `expected` spells them; empty if there are none.
  std::string Difference(const std::string& expected, double tolerance = 1e-6) const;

 private:
  friend struct Access;
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

// What to rank for, and how far.
class Query {
 public:
  Query();
  Query(Query&&) noexcept;
  Query& operator=(Query&&) noexcept;
  ~Query();

  // A Vespa query body. The profile that it names is available as profile(), for the host to pick.
  static Result<Query> FromJson(const std::string& body);
  // A file of one or many such bodies; "-" is standard input.
  static Result<std::vector<Query>> ReadAll(const std::string& path);
  // Any key of such a body: "query", "hits", "yql", "input.query(q)", "ranking.rerankCount"...
  Status Set(const std::string& key, const std::string& value);
  // `name` is "query(q)" or just "q".
  void SetInput(const std::string& name, const Value& value);

  const std::string& id() const;  // The body's "id", by which judgments know the query.
  const std::string& profile() const;
  const std::string& text() const;

  // Ranks every document, whether or not the query matches it. The key "rankex.all" does the same.
  void RankAll();
  // Ranks these rows of the documents, as a search engine's matches.
  void SetCandidates(std::vector<uint32_t> rows);
  // A feature's value for each candidate, in their order.
  Status Supply(const std::string& feature, std::span<const double> numbers);
  Status Supply(const std::string& feature, std::span<const Value> values);

  // Work on the query ends soon after either, with kDeadlineExceeded or kCancelled. Cancel() may be
  // called from any thread at any time.
  void SetDeadline(std::chrono::steady_clock::time_point deadline);
  void Cancel() const;

 private:
  friend struct Access;
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

// Sizes beyond which input is refused. Zero keeps the default.
struct Limits {
  size_t cells = 0;          // In one tensor, intermediate ones included.
  size_t nesting = 0;        // Brackets open at once.
  size_t nodes = 0;          // Operations once functions are expanded.
  size_t scratch_bytes = 0;  // Working memory of one thread.
};

// A feature or a function whose value the host gives, whether or not rankex could compute it.
struct HostFeature {
  std::string name;
  // By default the type that it would have had, or else double.
  std::string type;
  // If set, fills `cells` with a number or a dense tensor for each of `rows`. It runs on the thread
  // that ranks, and only for the documents that need it. Otherwise see Query::Supply.
  std::function<Status(const Query&, std::span<const uint32_t> rows, std::span<double> cells)>
      compute;
};

class FeedFile;

struct Options {
  // Replaces the first phase's expression.
  std::string expression;
  std::vector<HostFeature> features;
  // How many threads share the documents of one query.
  int threads = 1;

  // The documents that will be read for the profile. They supply the features that the first of
  // them comes with, and compiling fails if the profile needs others that nobody gives.
  FeedFile* feed = nullptr;
  // Readies the profile for Explain(), so that documents read for it also keep what only an
  // explanation shows.
  bool explain = false;
  // Where a dimension has two sizes in a join, uses the smaller, as older Vespa versions do.
  bool join_to_smaller_size = false;
  // Such as "avx2", to get the same scores on different processors. By default the best there is.
  std::string instruction_set;
  // Optimizer passes to leave out, while looking for a fault. Their names may change.
  std::vector<std::string> disabled_passes;
};

struct Feature {
  enum class Source : uint8_t {
    kQuery,     // Query::SetInput.
    kDocument,  // A column of the documents.
    kSupplied,  // Query::Supply, or else a column of the documents.
  };

  std::string name;
  std::string type;
  Source source = Source::kDocument;
};

struct Hit {
  uint32_t row = 0;
  std::string id;  // The row in decimal if the documents have no ids.
  double score = 0;
  std::map<std::string, Value> match_features;
  std::map<std::string, Value> summary_features;
  size_t source = 0;  // From RankTogether(): which of the sources it is in.
};

struct Ranking {
  size_t total = 0;                   // The matches that no drop limit removed.
  std::vector<Hit> hits;              // Best first; of equal scores, the earlier candidate.
  size_t offset = 0;                  // How many better hits the query asked to skip.
  std::vector<std::string> warnings;  // As from Profile::Review.
  size_t matched = 0;  // The documents that the query matches, or else all the candidates.
};

struct Explanation {
  std::string text;
  std::string json;
};

// Something that rankex accepts, and another system would refuse or score differently.
struct Difference {
  std::string place;
  std::string cause;
  std::string remedy;
};

class Documents;

// A compiled rank profile. Any number of threads may rank with one at once.
class Profile {
 public:
  // An expression without a schema. `options.features` gives its features their types: those named
  // query(...) come with the query, attribute(...) are columns, and any others are supplied.
  static Result<Profile> FromExpression(const std::string& expression, const Options& options = {},
                                        const Limits& limits = {});

  // As "schema.profile"; empty for a lone expression.
  std::string name() const;
  // Whether it has a second or a global phase, which Score() leaves out.
  bool reranks() const;
  // The keys of each hit's features, in the order in which the profile lists them.
  std::vector<std::string> match_features() const;
  std::vector<std::string> summary_features() const;
  // What it reads from outside, by name.
  const std::vector<Feature>& features() const;
  // Whether one of these is a string attribute, whose column holds the HashText() of each value.
  bool IsText(const std::string& feature) const;
  // Whether it computes this from the query, as it does nativeRank. Such a feature may be supplied.
  bool Computes(const std::string& feature) const;
  const std::vector<std::string>& warnings() const;
  // What `rankex check --target vespa` lists.
  std::vector<Difference> DifferencesInVespa() const;

  // Matching, all phases, and the features of the hits that the query asks for.
  Result<Ranking> Rank(const Documents& documents, const Query& query) const;
  // The first phase alone: a score, or a value of any type, for each candidate.
  Status Score(const Documents& documents, const Query& query, std::span<double> scores) const;
  Result<std::vector<Value>> Evaluate(const Documents& documents, const Query& query) const;

  // What the query gives that has no effect, such as a misspelt input, and what the profile needs
  // that is absent, such as a nearestNeighbor for closeness.
  Result<std::vector<std::string>> Review(const Documents& documents, const Query& query) const;

  // The operators and terms that the query comes to, as `rankex query` prints them.
  Result<std::string> Describe(const Query& query, const std::string& stemming = "") const;
  // How the score of one row came about, if `tree_paths` down to each tree's leaf.
  Result<Explanation> Explain(const Documents& documents, const Query& query, uint32_t row,
                              bool tree_paths = false) const;
  // The steps by stage, as `rankex explain` prints them.
  std::string Program() const;

 private:
  friend struct Access;
  struct Impl;
  Profile() = default;
  std::shared_ptr<const Impl> impl_;
};

// The schemas, constants and models of a Vespa application package.
class Application {
 public:
  static Result<Application> Load(const std::string& folder, const Limits& limits = {});
  // Contents by path, such as "schemas/post.sd". Such an application can read no other file.
  static Result<Application> FromFiles(std::map<std::string, std::string> files,
                                       const Limits& limits = {});

  // Each as "schema.profile".
  std::vector<std::string> profiles() const;
  // The one that a query asks for, itself or through the application's query profiles.
  Result<std::string> ProfileFor(const Query& query) const;
  // The same for a query that may search several schemas: one for each. See RankTogether().
  Result<std::vector<std::string>> ProfilesFor(const Query& query) const;
  // The schema may be left out of the name where that leaves no doubt.
  Result<Profile> Compile(const std::string& profile, const Options& options = {}) const;

 private:
  friend struct Access;
  struct Impl;
  Application() = default;
  std::shared_ptr<const Impl> impl_;
};

struct ReadOptions {
  std::string stemming;  // Instead of Vespa's: "none", or a Snowball language such as "english".
  bool ignore_unknown_fields = false;
  // If set, a bad document is reported to it and left out.
  std::function<void(const Status&)> on_bad_document;
  // Told now and then how many have been read.
  std::function<void(size_t)> on_progress;
  // Told now and then how many of a field's values have been embedded, and how many there are.
  std::function<void(const std::string& field, size_t done, size_t total)> on_embedding;
  // If these are all the queries that will come, only the fields that they search are indexed.
  std::vector<const Query*> queries;
};

// What text features know of a whole collection, for scoring a few of its documents elsewhere.
class Statistics {
 public:
  // Of a feed or a table. The schema may be left out where there is only one.
  static Result<Statistics> Collect(const Application& application, const std::string& path,
                                    const std::string& schema = "",
                                    const ReadOptions& options = {});
  static Result<Statistics> Load(const std::string& path);

  // What Load() reads.
  std::string ToJson() const;

 private:
  friend struct Access;
  struct Impl;
  Statistics() = default;
  std::shared_ptr<const Impl> impl_;
};

// The host's own memory as a column. Numbers are doubles; tensors have their type's cells.
struct LentColumn {
  std::string type = "double";
  const void* cells = nullptr;  // The subspaces, back to back; a dense type has one for each row.
  size_t bytes = 0;
  // With mapped dimensions, row r holds the subspaces from offsets[r] up to offsets[r + 1], and
  // `labels` has a Documents::Label for each mapped dimension of each. Those of one row differ.
  std::span<const uint32_t> offsets;
  std::span<const uint32_t> labels;
};

// The documents of one schema, as a column for each feature.
class Documents {
 public:
  explicit Documents(size_t size = 0);
  Documents(Documents&&) noexcept;
  Documents& operator=(Documents&&) noexcept;
  ~Documents();

  // What these profiles need of a feed or a table, from a file or from text.
  static Result<Documents> Read(const std::string& path, const std::vector<Profile>& profiles,
                                const ReadOptions& options = {});
  static Result<Documents> Parse(std::string json, const std::vector<Profile>& profiles,
                                 const ReadOptions& options = {});

  // The same of an Arrow table, whose columns are fields, `id` and supplied features. These take
  // their arguments over, and share the memory of a single batch where its types allow.
  static Result<Documents> FromArrow(ArrowArrayStream* stream, const std::vector<Profile>& profiles,
                                     const ReadOptions& options = {});
  static Result<Documents> FromArrow(ArrowSchema* schema, ArrowArray* batch,
                                     const std::vector<Profile>& profiles,
                                     const ReadOptions& options = {});

  size_t size() const;
  std::string id(size_t row) const;
  // The row of an id, or else of the only id that ends in ":" and this key. Looks at every row.
  std::optional<uint32_t> Find(const std::string& id) const;
  Status SetIds(std::span<const std::string> ids);

  // Makes text features go by that collection's statistics, and not by these documents' own.
  Status SetStatistics(const Statistics& statistics);

  // Nothing is copied, so the memory must stay as it is while these documents are used.
  Status Lend(const std::string& feature, const LentColumn& column);
  // The number that stands for a label in these documents' lent columns.
  uint32_t Label(const std::string& label);
  // A column from a copy of each row's value.
  Status Set(const std::string& feature, std::span<const Value> values);

  // Does now the profile's work that needs no query, and keeps at most `budget_bytes` of it for
  // each phase. Scores stay the same. Changing a column undoes it.
  Status Prepare(const Profile& profile, size_t budget_bytes = SIZE_MAX);
  // The same without the later phases, for when few of the documents will ever reach them.
  Status PrepareFirstPhase(const Profile& profile, size_t budget_bytes = SIZE_MAX);

 private:
  friend struct Access;
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

// The documents of one schema, and that schema's profile.
struct Source {
  Profile profile;
  const Documents* documents = nullptr;
};

// One list of the hits of several schemas, each ranked by its own profile as in Vespa.
Result<Ranking> RankTogether(std::span<const Source> sources, const Query& query);

// A file of documents that bring "features" of their own, which a profile must know of when it is
// compiled: open it, compile with Options::feed, and then read it. Serves one thread.
class FeedFile {
 public:
  // "-" is standard input.
  static Result<FeedFile> Open(const std::string& path);

  // As Documents::Read, and only once.
  Result<Documents> Read(const std::vector<Profile>& profiles, const ReadOptions& options = {});

 private:
  friend struct Access;
  struct Impl;
  FeedFile() = default;
  std::shared_ptr<Impl> impl_;
};

// The profile in service. A query that took one with Get() keeps it, however often it is replaced.
class ProfileSlot {
 public:
  explicit ProfileSlot(Profile profile) : profile_(std::move(profile)) {}

  Profile Get() const {
    const std::lock_guard lock(mutex_);
    return profile_;
  }
  void Set(Profile profile) {
    const std::lock_guard lock(mutex_);
    std::swap(profile_, profile);
  }

 private:
  mutable std::mutex mutex_;
  Profile profile_;
};

// The value of one expression, given a value for each name that it reads.
Result<Value> Evaluate(const std::string& expression,
                       const std::map<std::string, Value>& inputs = {});

// Named values, and expressions that read those and no rank feature.
class Calculator {
 public:
  // Takes `join_to_smaller_size`, `instruction_set` and `disabled_passes` from the options.
  explicit Calculator(const Options& options = {}, const Limits& limits = {});

  // `name` is a bare name or a feature, such as query(q) or $q.
  Status Define(const std::string& name, const Value& value);
  const std::map<std::string, Value>& values() const { return values_; }

  // The expression starts at byte `begin` of `text`. Errors call the text `origin`.
  Result<Value> Evaluate(const std::string& text, const std::string& origin = "<expression>",
                         size_t begin = 0) const;

 private:
  friend struct Access;
  struct Impl;
  std::shared_ptr<Impl> impl_;
  std::map<std::string, Value> values_;
};

// An array as NumPy has it.
struct Array {
  std::string dtype = "float32";  // As NumPy spells it, or "string".
  std::vector<int64_t> shape;
  std::shared_ptr<const void> data;  // Row-major, unless they are strings.
  std::vector<std::string> strings;
};

struct ModelOptions {
  std::string signature;             // Of a TensorFlow SavedModel.
  std::vector<std::string> outputs;  // By default all of the model's; any inner tensor will do.
  std::map<std::string, std::vector<int64_t>> shapes;  // Of inputs with open sizes.
  int threads = 1;

  std::vector<std::string> tags;  // Of a SavedModel's graph.
  std::string checkpoint;         // The prefix of the files with a bare graph's variables.
  // The shapes of sample inputs. They settle the sizes that `shapes` leaves open, but for a batch.
  std::map<std::string, std::vector<int64_t>> sample_shapes;
  // Inputs that are fixed from now on, such as those that decide shapes.
  std::map<std::string, std::vector<double>> values;
  int64_t max_iterations = 0;   // The steps to unroll of a loop without a bound.
  bool raw_margin = false;      // Of trees: their sum instead of the prediction.
  bool absent_is_zero = false;  // Of trees: NaN is 0 instead of missing.
  Limits limits;
  // Leaves compiling to the first Run(), for a model that may only be written.
  bool lazy = false;
  int64_t max_bytes = int64_t{4} << 30;  // Of the model's own file, also once it is unpacked.
  // Of trees: each feature is an input under its own name, and not a column of "features". It then
  // takes categories as training saw them, or else their codes.
  bool named_features = false;
  bool category_codes = false;
};

// Where a model is written: to a folder of its own, or into a Vespa application.
struct WriteOptions {
  std::string folder;
  bool is_application = false;

  // For an application.
  std::string schema;  // May be left out where there is only one.
  std::string name;    // Of the rank profile; by default that of the model's file.
  std::map<std::string, std::string> inputs;  // The expression that feeds each, by its name.
};

struct WrittenModel {
  struct Function {
    std::string port;  // The model's name for the input or output.
    std::string name;
    std::string type;
    std::string expression;  // Of an input.
  };

  std::string profile;
  std::string file;  // The profile's, within the folder.
  size_t function_count = 0;
  size_t constant_count = 0;
  std::vector<Function> inputs;
  std::vector<Function> outputs;
  std::vector<std::string> needs;  // What Vespa cannot do, and what to feed it instead.
};

// A TensorFlow, ONNX, XGBoost or LightGBM model, imported and compiled. Calls take turns.
class Model {
 public:
  struct Port {
    std::string name;
    std::string dtype;
    std::vector<int64_t> shape;  // -1 for a batch axis, which takes any number of rows.
  };

  static Result<Model> Import(const std::string& path, const ModelOptions& options = {});

  const std::vector<Port>& inputs() const;
  const std::vector<Port>& outputs() const;
  const std::vector<std::string>& warnings() const;
  // Scores the rows of an open batch one by one, where the graph shows that they do not affect each
  // other. Any other graph is imported again for each size of the batch.
  Result<std::map<std::string, Array>> Run(const std::map<std::string, Array>& inputs) const;
  // Only these outputs, from the inputs that they need. Another choice than last time is compiled.
  Result<std::map<std::string, Array>> Run(const std::map<std::string, Array>& inputs,
                                           const std::vector<std::string>& outputs) const;
  // Writes functions and constant files, as `rankex import` does.
  Status Write(const std::string& folder) const;
  Result<WrittenModel> WriteTo(const WriteOptions& options) const;

 private:
  friend struct Access;
  struct Impl;
  Model() = default;
  std::shared_ptr<Impl> impl_;
};

}  // namespace rankex::api

#pragma GCC visibility pop

#endif  // RANKEX_RANKEX_H_
