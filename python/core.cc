// The C++ interface as the module rankex._core. The package around it makes it feel like Python.
// Whatever may take long runs without the GIL.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <rankex/rankex.h>

#include <algorithm>

#include "bindings.h"

namespace rankex::api {
namespace {

template <typename T>
using Numbers = nb::ndarray<T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using BytesOut = nb::ndarray<nb::numpy, const uint8_t, nb::ndim<1>>;

void Check(const Status& status) {
  if (!status.ok()) throw Error(status);
}

// The array's memory, which keeps the array alive.
std::shared_ptr<const void> Share(const Bytes& bytes) {
  return {std::make_shared<Bytes>(bytes), bytes.data()};
}

// An array over memory that `owner` keeps alive.
template <typename Owner>
BytesOut View(const void* data, size_t size, const Owner& owner) {
  const nb::capsule keeper(new Owner(owner),
                           [](void* p) noexcept { delete static_cast<Owner*>(p); });
  return BytesOut(data, {size}, keeper);
}

// A dense input of a profile. A scoring call evicts the interpreter from the processor's caches, so
// each step of Python around the next one costs microseconds, and this does them all in one.
struct DenseInput {
  // False, and nothing is done, unless the array's memory is the tensor as it is.
  bool Set(Query& query, nb::handle object) const {
    nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu> array;
    if (!nb::try_cast(object, array, false) || array.dtype() != dtype ||
        !std::ranges::equal(shape, std::span(array.shape_ptr(), array.ndim()))) {
      return false;
    }
    const Result<Value> value =
        Value::Wrap(type, {std::make_shared<decltype(array)>(array), array.data()}, array.nbytes());
    if (value.ok()) query.SetInput(name, *value);
    return value.ok();
  }

  std::string name;
  std::string type;
  nb::dlpack::dtype dtype;
  std::vector<int64_t> shape;
};

Options ToOptions(const std::string& expression, const std::map<std::string, std::string>& features,
                  int threads) {
  Options options = {expression, {}, threads};
  for (const auto& [name, type] : features) options.features.push_back({name, type, nullptr});
  return options;
}

void BindErrors(nb::module_& module) {
  static const nb::handle error = nb::exception<Error>(module, "Error").release();
  static const nb::handle deadline =
      PyErr_NewException("rankex._core.DeadlineError",
                         nb::make_tuple(error, nb::handle(PyExc_TimeoutError)).ptr(), nullptr);
  module.attr("DeadlineError") = deadline;
  nb::register_exception_translator([](const std::exception_ptr& exception, void*) {
    try {
      std::rethrow_exception(exception);
    } catch (const Error& failure) {
      // A message may quote bytes of the user's that are not UTF-8.
      const std::string_view text = failure.what();
      const nb::object message =
          nb::steal(PyUnicode_DecodeUTF8(text.data(), text.size(), "replace"));
      PyErr_SetObject((failure.code == Code::kDeadlineExceeded ? deadline : error).ptr(),
                      message.ptr());
    }
  });
}

void BindValues(nb::module_& module) {
  nb::class_<Value>(module, "Value")
      .def(nb::init<double>())
      .def_static("parse", [](const std::string& text,
                              const std::string& type) { return Value::Parse(text, type).value(); })
      .def_static("wrap",
                  [](const std::string& type, const Bytes& cells) {
                    return Value::Wrap(type, Share(cells), cells.size()).value();
                  })
      .def("type", &Value::type)
      .def("shape", &Value::shape)
      .def("subspace_count", &Value::subspace_count)
      .def("labels", &Value::labels)
      .def("cells",
           [](const Value& value) {
             size_t size = value.subspace_count() * (8 >> static_cast<int>(value.cell_type()));
             for (const size_t length : value.shape()) size *= length;
             return View(value.cells(), size, value);
           })
      .def("as_double", &Value::AsDouble)
      .def("to_string", &Value::ToString)
      .def("to_json", &Value::ToJson)
      .def("difference", &Value::Difference);

  nb::class_<Query>(module, "Query")
      .def(nb::init<>())
      .def_static("from_json",
                  [](const std::string& body) { return Query::FromJson(body).value(); })
      .def("set", [](Query& query, const std::string& key,
                     const std::string& value) { Check(query.Set(key, value)); })
      .def("set_input", &Query::SetInput)
      .def("rank_all", &Query::RankAll)
      .def("set_candidates",
           [](Query& query, const Numbers<const uint32_t>& rows) {
             query.SetCandidates({rows.data(), rows.data() + rows.size()});
           })
      .def("supply_numbers",
           [](Query& query, const std::string& feature, const Numbers<const double>& numbers) {
             Check(query.Supply(feature, std::span(numbers.data(), numbers.size())));
           })
      .def("supply_values",
           [](Query& query, const std::string& feature, const std::vector<Value>& values) {
             Check(query.Supply(feature, values));
           })
      .def("set_timeout", [](Query& query, double seconds) {
        using Clock = std::chrono::steady_clock;
        const std::chrono::duration<double> wait(seconds > 0 ? std::min(seconds, 1e9) : 0);
        query.SetDeadline(Clock::now() + std::chrono::duration_cast<Clock::duration>(wait));
      });

  nb::class_<DenseInput>(module, "DenseInput")
      .def("__init__",
           [](DenseInput* self, const std::string& name, const std::string& type,
              const std::string& cells, const std::vector<int64_t>& shape) {
             const auto dtype = cells == "double"  ? nb::dtype<double>()
                                : cells == "float" ? nb::dtype<float>()
                                                   : nb::dtype<int8_t>();
             new (self) DenseInput{name, type, dtype, shape};
           })
      .def("set", &DenseInput::Set);

  module.def(
      "evaluate",
      [](const std::string& expression, const std::map<std::string, Value>& inputs) {
        return Evaluate(expression, inputs).value();
      },
      WithoutGil());
}

void BindDocuments(nb::module_& module) {
  nb::class_<Statistics>(module, "Statistics")
      .def_static(
          "collect",
          [](const Application& application, const std::string& path, const std::string& schema,
             const std::string& stemming, bool ignore_unknown_fields) {
            return Statistics::Collect(application, path, schema, {stemming, ignore_unknown_fields})
                .value();
          },
          WithoutGil())
      .def_static(
          "load", [](const std::string& path) { return Statistics::Load(path).value(); },
          WithoutGil())
      .def("to_json", &Statistics::ToJson);

  nb::class_<SharedDocuments>(module, "Documents")
      .def("__init__",
           [](SharedDocuments* self, size_t size) { new (self) SharedDocuments(Documents(size)); })
      .def(
          "load",
          [](SharedDocuments& self, const std::string& source, bool is_path,
             const std::vector<Profile>& profiles, const std::string& stemming,
             bool ignore_unknown_fields, bool skip_bad) {
            std::vector<std::string> skipped;
            ReadOptions options = {stemming, ignore_unknown_fields};
            if (skip_bad) {
              options.on_bad_document = [&](const Status& bad) { skipped.push_back(bad.message); };
            }
            const std::unique_lock lock(self.mutex);
            self.documents = (is_path ? Documents::Read(source, profiles, options)
                                      : Documents::Parse(source, profiles, options))
                                 .value();
            return skipped;
          },
          WithoutGil())
      .def("load_arrow",
           [](SharedDocuments& self, const nb::capsule& capsule,
              const std::vector<Profile>& profiles, const std::string& stemming,
              bool ignore_unknown_fields) {
             auto* stream = static_cast<ArrowArrayStream*>(
                 PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream"));
             if (stream == nullptr) throw nb::python_error();
             const nb::gil_scoped_release release;
             self.documents =
                 Documents::FromArrow(stream, profiles, {stemming, ignore_unknown_fields}).value();
           })
      .def("size", [](const SharedDocuments& self) { return self.documents.size(); })
      .def("id", [](const SharedDocuments& self, size_t row) { return self.documents.id(row); })
      // The package calls these four only on documents that it has yet to hand out.
      .def("set_statistics",
           [](SharedDocuments& self, const Statistics& statistics) {
             Check(self.documents.SetStatistics(statistics));
           })
      .def("set_ids",
           [](SharedDocuments& self, const std::vector<std::string>& ids) {
             Check(self.documents.SetIds(ids));
           })
      .def("lend",
           [](SharedDocuments& self, const std::string& feature, const std::string& type,
              const Bytes& cells) {
             Check(self.documents.Lend(feature, {type, cells.data(), cells.size(), {}, {}}));
             self.lent[feature] = cells;
           })
      .def("set",
           [](SharedDocuments& self, const std::string& feature, const std::vector<Value>& values) {
             Check(self.documents.Set(feature, values));
           })
      .def(
          "prepare",
          [](SharedDocuments& self, const Profile& profile) {
            const std::unique_lock lock(self.mutex);
            Check(self.documents.Prepare(profile));
          },
          WithoutGil());
}

auto Rank(const std::vector<Profile>& profiles, const std::vector<const SharedDocuments*>& shared,
          const Query& query) {
  using Features = std::map<std::string, Value>;
  std::map<const SharedDocuments*, std::shared_lock<std::shared_mutex>> locks;
  std::vector<Source> sources;
  for (size_t i = 0; i < profiles.size(); ++i) {
    locks.try_emplace(shared.at(i), shared[i]->mutex);
    sources.push_back({profiles[i], &shared[i]->documents});
  }
  const Ranking ranking = RankTogether(sources, query).value();
  std::vector<std::tuple<std::string, double, uint32_t, Features, Features>> hits;
  hits.reserve(ranking.hits.size());
  for (const Hit& hit : ranking.hits)
    hits.emplace_back(hit.id, hit.score, hit.row, hit.match_features, hit.summary_features);
  return std::tuple(ranking.total, ranking.matched, std::move(hits), ranking.warnings);
}

void BindProfiles(nb::module_& module) {
  using Types = std::map<std::string, std::string>;
  module.def("rank", Rank, WithoutGil());
  nb::class_<Limits>(module, "Limits")
      .def(nb::init<>())
      .def_rw("cells", &Limits::cells)
      .def_rw("nesting", &Limits::nesting)
      .def_rw("nodes", &Limits::nodes)
      .def_rw("scratch_bytes", &Limits::scratch_bytes);

  nb::class_<Profile>(module, "Profile")
      .def_static(
          "from_expression",
          [](const std::string& expression, const Types& features, int threads,
             const Limits& limits) {
            return Profile::FromExpression(expression, ToOptions("", features, threads), limits)
                .value();
          },
          WithoutGil())
      .def("features",
           [](const Profile& profile) {
             std::vector<std::tuple<std::string, std::string, int>> features;
             for (const Feature& feature : profile.features()) {
               features.emplace_back(feature.name, feature.type, static_cast<int>(feature.source));
             }
             return features;
           })
      .def("name", &Profile::name)
      .def("is_text", &Profile::IsText)
      .def("computes", &Profile::Computes)
      .def("warnings", &Profile::warnings)
      .def("program", &Profile::Program)
      .def("describe",
           [](const Profile& profile, const Query& query, const std::string& stemming) {
             return profile.Describe(query, stemming).value();
           })
      .def(
          "score",
          [](const Profile& profile, const SharedDocuments& shared, const Query& query,
             const Numbers<double>& scores) {
            const std::shared_lock lock(shared.mutex);
            Check(profile.Score(shared.documents, query, {scores.data(), scores.size()}));
            return profile.Review(shared.documents, query).value();
          },
          WithoutGil())
      .def(
          "review",
          [](const Profile& profile, const SharedDocuments& shared, const Query& query) {
            const std::shared_lock lock(shared.mutex);
            return profile.Review(shared.documents, query).value();
          },
          WithoutGil())
      .def(
          "evaluate",
          [](const Profile& profile, const SharedDocuments& shared, const Query& query) {
            const std::shared_lock lock(shared.mutex);
            return profile.Evaluate(shared.documents, query).value();
          },
          WithoutGil())
      .def(
          "explain",
          [](const Profile& profile, const SharedDocuments& shared, const Query& query,
             uint32_t row, bool tree_paths) {
            const std::shared_lock lock(shared.mutex);
            return profile.Explain(shared.documents, query, row, tree_paths).value().text;
          },
          WithoutGil());

  nb::class_<Application>(module, "Application")
      .def_static(
          "load",
          [](const std::string& folder, const Limits& limits) {
            return Application::Load(folder, limits).value();
          },
          WithoutGil())
      .def_static("from_files",
                  [](const std::map<std::string, nb::bytes>& files, const Limits& limits) {
                    std::map<std::string, std::string> contents;
                    for (const auto& [path, bytes] : files)
                      contents[path] = {bytes.c_str(), bytes.size()};
                    const nb::gil_scoped_release release;
                    return Application::FromFiles(std::move(contents), limits).value();
                  })
      .def("profiles", &Application::profiles)
      .def(
          "compile",
          [](const Application& application, const std::string& name, const std::string& expression,
             const Types& features, int threads) {
            return application.Compile(name, ToOptions(expression, features, threads)).value();
          },
          WithoutGil());
}

void BindModels(nb::module_& module) {
  using Shape = std::vector<int64_t>;
  nb::class_<Array>(module, "Array")
      .def("__init__",
           [](Array* self, const std::string& dtype, const Shape& shape, const Bytes& data,
              const std::vector<nb::bytes>& strings) {
             new (self) Array{dtype, shape, Share(data), {}};
             for (const nb::bytes& text : strings)
               self->strings.emplace_back(text.c_str(), text.size());
           })
      .def_ro("dtype", &Array::dtype)
      .def_ro("shape", &Array::shape)
      .def_ro("strings", &Array::strings)
      .def("data", [](const Array& array, size_t size) {
        return View(array.data.get(), size, array.data);
      });

  nb::class_<ModelOptions>(module, "ModelOptions")
      .def(nb::init<>())
      .def_rw("signature", &ModelOptions::signature)
      .def_rw("tags", &ModelOptions::tags)
      .def_rw("checkpoint", &ModelOptions::checkpoint)
      .def_rw("outputs", &ModelOptions::outputs)
      .def_rw("shapes", &ModelOptions::shapes)
      .def_rw("values", &ModelOptions::values)
      .def_rw("max_iterations", &ModelOptions::max_iterations)
      .def_rw("max_bytes", &ModelOptions::max_bytes)
      .def_rw("raw_margin", &ModelOptions::raw_margin)
      .def_rw("absent_is_zero", &ModelOptions::absent_is_zero)
      .def_rw("limits", &ModelOptions::limits)
      .def_rw("threads", &ModelOptions::threads);

  const auto ports = [](const std::vector<Model::Port>& list) {
    std::vector<std::tuple<std::string, std::string, Shape>> tuples;
    tuples.reserve(list.size());
    for (const Model::Port& port : list) tuples.emplace_back(port.name, port.dtype, port.shape);
    return tuples;
  };
  nb::class_<Model>(module, "Model")
      .def_static(
          "load",
          [](const std::string& path, const ModelOptions& options) {
            return Model::Import(path, options).value();
          },
          WithoutGil())
      .def("inputs", [ports](const Model& model) { return ports(model.inputs()); })
      .def("warnings", &Model::warnings)
      .def("outputs", [ports](const Model& model) { return ports(model.outputs()); })
      .def(
          "run",
          [](const Model& model, const std::map<std::string, Array>& inputs) {
            return model.Run(inputs).value();
          },
          WithoutGil())
      .def(
          "write",
          [](const Model& model, const std::string& folder) { Check(model.Write(folder)); },
          WithoutGil());
}

}  // namespace
}  // namespace rankex::api

NB_MODULE(_core, module) {
  module.def("hash_text", &rankex::api::HashText);
  module.def("version", &rankex::api::Version);
  rankex::api::BindErrors(module);
  rankex::api::BindValues(module);
  rankex::api::BindDocuments(module);
  rankex::api::BindProfiles(module);
  rankex::api::BindModels(module);
  rankex::api::BindRelevance(module);
}
