#include <rankex/rankex.h>

#include <fstream>
#include <iostream>
#include <sstream>

int main() {
  namespace rx = rankex::api;
  std::ostringstream body;
  body << std::ifstream("examples/blog/query.json").rdbuf();
  try {
    const auto profile = rx::Application::Load("examples/blog").value().Compile("neural").value();
    const auto documents = rx::Documents::Read("examples/blog/docs.jsonl", {profile}).value();
    const auto ranking = profile.Rank(documents, rx::Query::FromJson(body.str()).value()).value();
    for (const rx::Hit& hit : ranking.hits) std::cout << hit.id << ' ' << hit.score << '\n';
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
