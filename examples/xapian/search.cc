// Xapian matches and supplies BM25; a rank profile orders the matches.
//
//   xapian_search examples/xapian "garden birds"

#include <rankex/rankex.h>
#include <xapian.h>

#include <iomanip>
#include <iostream>

namespace {

namespace rx = rankex::api;

constexpr Xapian::doccount kMatchesReranked = 1000;

// The host's own data, a row for each book. The books are invented.
struct Catalogue {
  std::vector<std::string> titles = {"Garden birds",  "A field guide to the birds of the garden",
                                     "Birds of prey", "The kitchen garden",
                                     "Bread at home", "Night trains"};
  std::vector<double> stars = {2.0, 4.8, 4.5, 4.1, 4.9, 3.9};
  std::vector<double> readers = {12, 5200, 800, 950, 7000, 300};
};

void Check(const rx::Status& status) {
  if (!status.ok()) throw rx::Error(status);
}

// Xapian numbers documents from 1, in the order in which they are added.
Xapian::WritableDatabase Index(const Catalogue& catalogue) {
  Xapian::WritableDatabase database("", Xapian::DB_BACKEND_INMEMORY);
  Xapian::TermGenerator terms;
  terms.set_stemmer(Xapian::Stem("english"));
  for (const std::string& title : catalogue.titles) {
    Xapian::Document document;
    terms.set_document(document);
    terms.index_text(title);
    database.add_document(document);
  }
  return database;
}

rx::Documents Lend(const Catalogue& catalogue) {
  rx::Documents documents(catalogue.titles.size());
  const size_t bytes = documents.size() * sizeof(double);
  Check(documents.Lend("attribute(stars)", {.cells = catalogue.stars.data(), .bytes = bytes}));
  Check(documents.Lend("attribute(readers)", {.cells = catalogue.readers.data(), .bytes = bytes}));
  return documents;
}

rx::Query Match(const Xapian::Database& database, const std::string& text) {
  Xapian::QueryParser parser;
  parser.set_stemmer(Xapian::Stem("english"));
  Xapian::Enquire enquire(database);
  enquire.set_query(parser.parse_query(text));
  const Xapian::MSet matches = enquire.get_mset(0, kMatchesReranked);

  std::vector<uint32_t> rows;
  std::vector<double> bm25;
  for (Xapian::MSetIterator match = matches.begin(); match != matches.end(); ++match) {
    rows.push_back(*match - 1);
    bm25.push_back(match.get_weight());
  }
  rx::Query query;
  query.SetCandidates(rows);
  Check(query.Supply("bm25(title)", bm25));
  return query;
}

void Search(const std::string& folder, const std::string& text) {
  const Catalogue catalogue;
  const rx::Profile profile = rx::Application::Load(folder)
                                  .value()
                                  .Compile("popular", {.features = {{.name = "bm25(title)"}}})
                                  .value();
  rx::Documents documents = Lend(catalogue);
  Check(documents.Prepare(profile));

  const rx::Ranking ranking = profile.Rank(documents, Match(Index(catalogue), text)).value();
  std::cout << std::fixed << std::setprecision(3) << "score  bm25   title\n";
  for (const rx::Hit& hit : ranking.hits) {
    std::cout << hit.score << "  " << hit.match_features.at("bm25(title)").AsDouble() << "  "
              << catalogue.titles[hit.row] << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: xapian_search APP QUERY\n";
    return 2;
  }
  try {
    Search(argv[1], argv[2]);
    return 0;
  } catch (const Xapian::Error& error) {
    std::cerr << error.get_description() << '\n';
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
  }
  return 1;
}
