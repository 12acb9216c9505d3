// What a server needs beside ranking: documents that are kept whole, and what a request says about
// its answer. `rankex serve` is built on it.
//
//   Store store = Store::Make(application).value();
//   if (const Status read = store.Read("docs.jsonl"); !read.ok()) ...
//   const Profile profile = store.Compile("hybrid").value();
//   const Documents documents = store.ToDocuments({profile}).value();

#ifndef RANKEX_SERVING_H_
#define RANKEX_SERVING_H_

#include <rankex/rankex.h>

#pragma GCC visibility push(default)

namespace rankex::api {

// For a process that outlives its files and handles others' texts. From now on files are copied and
// not mapped, so that overwriting one changes nothing that was loaded, and new embeddings are
// cached in so much memory and never on disk.
void PrepareToServe(size_t embedding_bytes = size_t{256} << 20);

// Names with their values.
using Members = std::vector<std::pair<std::string, std::string>>;

// A query as flat keys, of which the later counts, and back.
Result<Members> KeysOfJson(const std::string& body);
Members KeysOf(const Query& query);
Result<Query> QueryOfKeys(const Members& keys);

// The folder that has schemas/ in it; empty for an application in memory.
std::string FolderOf(const Application& application);
std::string SchemaOf(const Statistics& statistics);

struct Presentation {
  // What the query says, itself or through the application's query profiles.
  static Result<Presentation> Of(const Application& application, const Query& query);

  // A feature as Vespa's results have it.
  std::string ToJson(const Value& value) const;

  size_t hits = 0;
  std::string summary;                // The name of a `document-summary`.
  std::vector<std::string> selected;  // By the YQL; none stands for all.
  std::string tensor_format;          // A value of Vespa's `format.tensors`.
  std::optional<double> timeout;      // In seconds.
  bool has_timing = false;
  std::vector<std::string> warnings;
};

// A profile as its schema spells it.
struct ProfileText {
  struct Input {
    std::string name;  // As "query(q)".
    std::string type;
    std::string value;  // Its default, if it has one.
  };

  static Result<ProfileText> Of(const Profile& profile);

  Members phases;  // Those that it has, with their expressions.
  Members functions;
  std::vector<Input> inputs;
  std::vector<std::string> string_fields;  // Of its documents.
};

// A put, an update or a remove, as Vespa's document API has them.
struct Operation {
  enum class Kind : uint8_t { kPut, kUpdate, kRemove };

  Kind kind = Kind::kPut;
  std::string id;
  std::string body;  // {"fields": ...}
  std::string condition;
  bool creates = false;
};

struct WriteChecks {
  // A document that one of these could not read is refused.
  std::vector<Profile> profiles;
  bool ignore_unknown_fields = false;
  size_t max_bytes = SIZE_MAX;  // Of the store; beyond it, kResourceExhausted.
};

struct StoredDocument {
  std::string id;
  Members fields;  // As JSON.
};

// Which documents to list. Whatever is empty holds for all.
struct Visit {
  std::string document_type;
  std::string id_prefix;
  std::string selection;  // In the language of conditions.
  size_t slices = 1;
  size_t slice = 0;
  uint64_t from = 0;
  size_t most = SIZE_MAX;
};

struct Visited {
  std::vector<std::string> ids;
  std::optional<uint64_t> next;  // The next Visit::from, if there are more.
};

struct Summaries {
  std::vector<Members> fields;  // For each hit, as JSON.
  std::vector<std::string> warnings;
};

// The documents of all an application's schemas, in memory. It may be shared between threads while
// none changes it. A copy costs a pointer for each document.
class Store {
 public:
  // `schema` is that of the documents whose ids name none, if the application has several.
  static Result<Store> Make(const Application& application, const std::string& schema = "");

  Store(const Store& other);
  Store(Store&&) noexcept;
  Store& operator=(Store&&) noexcept;
  ~Store();

  size_t size() const;

  // Adds those of a feed or a table, or of another application's store.
  Status Read(const std::string& path, const ReadOptions& options = {});
  Status Read(const Store& other, const ReadOptions& options = {});
  // False if the operation's condition is. A failure changes nothing.
  Result<bool> Apply(const Operation& operation, const WriteChecks& checks = {});

  // Fails with kNotFound if there is none.
  Result<StoredDocument> Get(const std::string& id, const std::string& tensor_format = "") const;
  Result<Visited> List(const Visit& visit) const;

  // As Application::Compile(), with the features that the documents come with.
  Result<Profile> Compile(const std::string& profile, const Options& options = {}) const;
  // What these profiles need of their schema's documents, and what queries may search.
  Result<Documents> ToDocuments(const std::vector<Profile>& profiles,
                                const ReadOptions& options = {}) const;
  // The fields that Vespa would show of each hit. The sources' documents came from this store as it
  // is.
  Result<Summaries> Summarize(std::span<const Source> sources, const Ranking& ranking,
                              const Presentation& presentation) const;

 private:
  friend struct Access;
  struct Impl;
  explicit Store(std::unique_ptr<Impl> impl);
  std::unique_ptr<Impl> impl_;
};

// Fails if the profile reads a feature that neither rankex nor its store's documents give.
Status CheckComplete(const Profile& profile);
// Whether documents that were read for other profiles have all that this one reads.
bool Suffice(const Documents& documents, const Profile& profile);

}  // namespace rankex::api

#pragma GCC visibility pop

#endif  // RANKEX_SERVING_H_
