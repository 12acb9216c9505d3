// Searches one collection with rankex and with Xapian, for bench/text/__main__.py:
//
//   bench_text_driver FOLDER
//
// FOLDER has docs.jsonl, and the same texts a line each in texts.txt. Once both engines have
// indexed them it prints rankex's seconds and bytes, and Xapian's seconds. Then for each line
// "ENGINE words..." of standard input it prints the search's seconds and the rows of its top 10.

#include <rankex/rankex.h>
#include <xapian.h>

#include <ctime>
#include <fstream>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

namespace {

using rankex::api::Application;
using rankex::api::Documents;
using rankex::api::Profile;
using rankex::api::Query;

constexpr char kSchema[] = R"(schema doc {
  document doc {
    field text type string {
      indexing: index
      index: enable-bm25
    }
  }
  fieldset default { fields: text }
  rank-profile default { first-phase { expression: bm25(text) } }
})";

double Seconds() {
  timespec now = {};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

// Not from getrusage(), which would count the process that started this one.
size_t PeakBytes() {
  std::ifstream status("/proc/self/status");
  size_t kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kilobytes;
  }
  return kilobytes * 1024;
}

// Without positions, and compacted: Xapian at its fastest.
Xapian::Database IndexWithXapian(const std::string& folder) {
  Xapian::WritableDatabase database(
      folder + "/growing", Xapian::DB_CREATE | Xapian::DB_NO_SYNC | Xapian::DB_NO_TERMLIST);
  std::ifstream texts(folder + "/texts.txt");
  for (std::string text; std::getline(texts, text);) {
    Xapian::Document document;
    std::istringstream words(text);
    for (std::string word; words >> word;) document.add_term(word);
    database.add_document(document);
  }
  database.commit();
  database.compact(folder + "/compact");
  return Xapian::Database(folder + "/compact");
}

std::vector<uint32_t> Search(const Profile& profile, const Documents& documents,
                             const std::string& text) {
  Query query;
  if (!query.Set("query", text).ok()) return {};
  std::vector<uint32_t> rows;
  for (const auto& hit : profile.Rank(documents, query).value().hits) rows.push_back(hit.row);
  return rows;
}

std::vector<uint32_t> Search(Xapian::Enquire& enquire, const std::string& text) {
  enquire.set_query(Xapian::QueryParser().parse_query(text));
  const Xapian::MSet hits = enquire.get_mset(0, 10);
  std::vector<uint32_t> rows;
  for (auto hit = hits.begin(); hit != hits.end(); ++hit) rows.push_back(*hit - 1);
  return rows;
}

void Serve(const std::string& folder) {
  const Profile profile =
      Application::FromFiles({{"schemas/doc.sd", kSchema}}).value().Compile("default").value();
  const double begin = Seconds();
  const Documents documents = Documents::Read(folder + "/docs.jsonl", {profile}).value();
  const double middle = Seconds();
  std::cout << middle - begin << ' ' << PeakBytes() << ' ';
  Xapian::Enquire enquire(IndexWithXapian(folder));
  enquire.set_weighting_scheme(Xapian::BM25Weight(1.2, 0, 1, 0.75, 0));
  std::cout << Seconds() - middle << '\n' << std::flush;

  for (std::string engine, text; std::cin >> engine && std::getline(std::cin, text);) {
    const double start = Seconds();
    const auto rows = engine == "rankex" ? Search(profile, documents, text) : Search(enquire, text);
    std::cout << Seconds() - start;
    for (const uint32_t row : rows) std::cout << ' ' << row;
    std::cout << '\n' << std::flush;
  }
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 2) return 2;
  Serve(arguments[1]);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
} catch (const Xapian::Error& error) {
  std::cerr << error.get_description() << '\n';
  return 1;
}
