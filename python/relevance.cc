// <rankex/relevance.h> in the module rankex._core.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>
#include <rankex/relevance.h>

#include "bindings.h"

namespace rankex::api {
namespace {

using Strings = std::vector<std::string>;
using Queries = std::vector<const Query*>;

// Runs `work` without the GIL. What `progress` raises, as on Ctrl-C, ends it and is raised here.
template <typename Work>
auto WithProgress(const nb::callable& progress, const Work& work) {
  std::exception_ptr raised;
  const OnProgress on_progress = [&](size_t done, size_t total) {
    const nb::gil_scoped_acquire acquire;
    try {
      progress(done, total);
    } catch (const nb::python_error&) {
      raised = std::current_exception();
    }
    return raised == nullptr;
  };
  auto result = [&] {
    const nb::gil_scoped_release release;
    return work(on_progress);
  }();
  if (raised) std::rethrow_exception(raised);
  return std::move(result).value();
}

void BindMeasuring(nb::module_& module) {
  nb::class_<Judgments>(module, "Judgments")
      .def_static(
          "read", [](const std::string& path) { return Judgments::Read(path).value(); },
          WithoutGil())
      .def_static("from_columns", [](const Strings& queries, const Strings& documents,
                                     const std::vector<double>& grades) {
        return Judgments::FromColumns(queries, documents, grades).value();
      });
  module.def(
      "read_queries", [](const std::string& path) { return Query::ReadAll(path).value(); },
      WithoutGil());

  nb::class_<Measurement>(module, "Measurement")
      .def_ro("text", &Measurement::text)
      .def_ro("means", &Measurement::means)
      .def_ro("values", &Measurement::values)
      .def_ro("comparisons", &Measurement::comparisons)
      .def_ro("losses", &Measurement::losses)
      .def_ro("windows", &Measurement::windows)
      .def_ro("hits", &Measurement::hits)
      .def_ro("runs", &Measurement::runs)
      .def_ro("warnings", &Measurement::warnings);
  module.def("measure",
             [](const std::vector<std::pair<std::string, Profile>>& profiles,
                const SharedDocuments& shared, const Queries& queries, const Judgments& judgments,
                const Strings& metrics, size_t hits, const std::vector<size_t>& windows, bool runs,
                const nb::callable& progress) {
               std::vector<Contender> contenders;
               contenders.reserve(profiles.size());
               for (const auto& [name, profile] : profiles) contenders.push_back({name, {profile}});
               return WithProgress(progress, [&](const OnProgress& on_progress) {
                 const std::shared_lock lock(shared.mutex);
                 return Measure({shared.documents, queries, &judgments}, contenders,
                                {metrics, hits, windows, runs, runs, on_progress});
               });
             });
}

void BindTuning(nb::module_& module) {
  nb::class_<Tuning>(module, "Tuning")
      .def_ro("text", &Tuning::text)
      .def_ro("best", &Tuning::best)
      .def_ro("lines", &Tuning::lines)
      .def_ro("before", &Tuning::before)
      .def_ro("held_out", &Tuning::held_out)
      .def_ro("trials", &Tuning::trials)
      .def_ro("queries", &Tuning::queries)
      .def_ro("warnings", &Tuning::warnings);
  module.def("tune", [](const Profile& profile, const SharedDocuments& shared,
                        const Queries& queries, const Judgments& judgments,
                        const std::vector<std::pair<std::string, std::string>>& parameters,
                        const std::string& metric, size_t trials, size_t folds, uint64_t seed,
                        const nb::callable& progress) {
    return WithProgress(progress, [&](const OnProgress& on_progress) {
      const std::shared_lock lock(shared.mutex);
      return Tune({shared.documents, queries, &judgments}, profile,
                  {parameters, metric, trials, folds, seed, on_progress});
    });
  });
}

void BindLogging(nb::module_& module) {
  nb::class_<FeatureLogger>(module, "FeatureLogger")
      .def_static(
          "make",
          [](const Profile& profile, const Strings& features) {
            return FeatureLogger::Make(profile, features).value();
          },
          WithoutGil())
      .def("profile", [](const FeatureLogger& logger) { return logger.profile(); })
      .def(
          "log",
          [](const FeatureLogger& logger, const SharedDocuments& shared, const Queries& queries,
             const std::optional<Judgments>& judgments, size_t hits, bool judged_only,
             const nb::callable& progress) {
            FeatureLog log = WithProgress(progress, [&](const OnProgress& on_progress) {
              const std::shared_lock lock(shared.mutex);
              return logger.Log({shared.documents, queries, judgments ? &*judgments : nullptr},
                                {hits, judged_only, on_progress});
            });
            return std::pair(std::move(log.table), std::move(log.warnings));
          },
          nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg());
}

void BindTesting(nb::module_& module) {
  nb::class_<TestReport>(module, "TestReport")
      .def_ro("passed", &TestReport::passed)
      .def_ro("results", &TestReport::results)
      .def_ro("mutants", &TestReport::mutants)
      .def_ro("warnings", &TestReport::warnings);
  module.def("run_tests", [](const Strings& paths, const std::string& filter, bool update,
                             bool mutate, const Limits& limits, const nb::callable& progress) {
    return WithProgress(progress, [&](const OnProgress& on_progress) {
      return RunTests(paths, {filter, update, mutate, limits, on_progress});
    });
  });

  nb::class_<ScoreAccount>(module, "ScoreAccount")
      .def_ro("text", &ScoreAccount::text)
      .def_ro("verdict", &ScoreAccount::verdict)
      .def_ro("lines", &ScoreAccount::lines);
  module.def(
      "explain",
      [](const Profile& profile, const SharedDocuments& shared, const Query& query,
         const std::vector<uint32_t>& rows, bool tree_paths) {
        const std::shared_lock lock(shared.mutex);
        return ExplainScores(profile, shared.documents, query, rows, tree_paths).value();
      },
      WithoutGil());
  module.def("find_row", [](const SharedDocuments& shared, const std::string& id) {
    return shared.documents.Find(id);
  });
}

}  // namespace

void BindRelevance(nb::module_& module) {
  BindMeasuring(module);
  BindTuning(module);
  BindLogging(module);
  BindTesting(module);
}

}  // namespace rankex::api
