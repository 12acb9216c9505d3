"""Measuring, tuning, logging and explaining, against the libraries that people trust for them."""

import json
import random
import re
import subprocess
import sys
from pathlib import Path

import ir_measures
import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import rankex
import scipy.stats
import xgboost
from sklearn.datasets import load_svmlight_file

COMMAND = Path(sys.executable).with_name("rankex")
METRICS = [
    "nDCG",
    "nDCG@1",
    "nDCG@10",
    "RR",
    "RR@3",
    "RR(rel=2)",
    "AP",
    "AP@5",
    "AP(rel=2)",
    "P@1",
    "P@5",
    "P@200",
    "P(rel=3)@5",
    "R@5",
    "R@100",
    "Success@2",
    "Judged@10",
]
FIELDS = """
    field a type double { indexing: attribute }
    field b type double { indexing: attribute }
    field kind type string { indexing: attribute }
    field v type tensor(x[2]) { indexing: attribute }
    field t type string { indexing: index
        index: enable-bm25 }
"""


def schema(**profiles):
    bodies = "\n".join(f"rank-profile {name} {{\n{body}\n}}" for name, body in profiles.items())
    return f"schema s {{\ndocument s {{{FIELDS}}}\nfieldset default {{ fields: t }}\n{bodies}\n}}"


def first(expression):
    return f"first-phase {{ expression: {expression} }}\n"


def compiled(body, **models):
    files = {f"models/{name}.json": text for name, text in models.items()}
    return rankex.Application({"schemas/s.sd": schema(p=body), **files}).compile("p")


def run(folder, *arguments):
    return subprocess.run(
        [COMMAND, *arguments], cwd=folder, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def save(folder, profiles, documents, queries, qrels):
    (folder / "app/schemas").mkdir(parents=True)
    (folder / "app/schemas/s.sd").write_text(schema(**profiles))
    (folder / "docs").write_text("\n".join(map(json.dumps, documents)))
    (folder / "queries").write_text("\n".join(map(json.dumps, queries)))
    (folder / "qrels").write_text(
        "".join(
            f"{q} 0 {d} {grade}\n" for q, grades in qrels.items() for d, grade in grades.items()
        )
    )
    return ["app", "--docs", "docs", "--query", "queries", "--qrels", "qrels"]


TIED = {
    "few": first("floor(attribute(a) * query(x)) % 4"),
    # Scores that differ as doubles and not as floats.
    "near": first("1e9 + floor(attribute(b) * query(x)) % 300"),
    "phases": first("floor(attribute(a) * query(x)) % 3")
    + "second-phase { rerank-count: 12\n expression: floor(attribute(b) * query(x)) % 2 }\n"
    + "global-phase { rerank-count: 7\n expression: reciprocal_rank(secondPhase) }",
    "unset": first("if(attribute(a) * query(x) % 5 < 1, 0, sqrt(-1))"),
}


def tied_collection(seed):
    dice = random.Random(seed)
    keys = list({f"{dice.choice('dDé_')}{dice.randrange(300)}": 0 for _ in range(60)})
    documents = [
        {"put": f"id:n:s::{key}", "fields": {"a": dice.randrange(9), "b": dice.randrange(50)}}
        for key in keys
    ]
    queries = [{"id": f"q{i}", "input.query(x)": dice.uniform(1, 9)} for i in range(25)]
    qrels = {
        query["id"]: {
            key: dice.choice([0, 0, 1, 1, 2, 3])
            for key in dice.sample([*keys, "absent"], dice.randrange(1, 30))
        }
        for query in queries[2:]
    }
    return documents, queries, qrels


@pytest.mark.parametrize("seed", range(10))
def test_measures_and_tests_agree_with_ir_measures_and_scipy(tmp_path, seed):
    documents, queries, qrels = tied_collection(seed)
    command = ["measure", *save(tmp_path, TIED, documents, queries, qrels), "--format=json"]
    command += [f"--profile={name}" for name in TIED] + [f"--metric={name}" for name in METRICS]
    printed = run(tmp_path, *command, "--run=run.txt")
    results = json.loads(printed)["profiles"]

    values = {}
    for result in results:
        hits = list(ir_measures.read_trec_run(str(tmp_path / f"run.{result['name']}.txt")))
        for name in METRICS:
            calculated = ir_measures.iter_calc([ir_measures.parse_measure(name)], qrels, hits)
            expected = {one.query_id: one.value for one in calculated}
            ours = {query: figures[name] for query, figures in result["queries"].items()}
            assert ours == pytest.approx(expected, abs=1e-12), (result["name"], name)
            assert result["mean"][name] == pytest.approx(np.mean([*expected.values()]), abs=1e-12)
            values[result["name"], name] = np.array([expected[query] for query in qrels])

    tests = []
    for result in results[1:]:
        for name, ours in result["comparison"].items():
            before, after = values["few", name], values[result["name"], name]
            assert ours["wins"] == np.sum(after > before + 1e-12)
            assert ours["losses"] == np.sum(after < before - 1e-12)
            tests.append(ours)
            if ours["ties"] == len(qrels):
                assert (ours["difference"], ours["p"]) == (0, 1)
                continue
            theirs = scipy.stats.ttest_rel(after, before)
            assert ours["p"] == pytest.approx(theirs.pvalue, rel=1e-9)
            assert [ours["low"], ours["high"]] == pytest.approx(
                [*theirs.confidence_interval()], abs=1e-10
            )
    tests.sort(key=lambda test: test["p"])
    holm = np.maximum.accumulate([test["p"] * (len(tests) - i) for i, test in enumerate(tests)])
    assert [test["corrected_p"] for test in tests] == pytest.approx(np.minimum(holm, 1))

    random.Random(seed).shuffle(documents)
    (tmp_path / "docs").write_text("\n".join(map(json.dumps, documents)))
    assert run(tmp_path, *command) == printed


@pytest.mark.filterwarnings("ignore:.*match no document")
def test_ties_fall_as_trec_eval_breaks_them():
    documents, queries, qrels = tied_collection(0)
    collection = rankex.Collection(documents, queries, qrels)
    result = rankex.measure(compiled(TIED["few"]), collection, ["nDCG@10", "AP"], runs=True)
    hits = pd.DataFrame(result.hits)
    assert hits.score.nunique() == 4
    expected = ir_measures.calc_aggregate([ir_measures.nDCG @ 10, ir_measures.AP], qrels, hits)
    for metric, value in expected.items():
        assert result.means[str(metric)] == [pytest.approx(value, abs=1e-12)]


def test_collections_come_in_many_forms_and_results_go_into_frames():
    profiles = {"low": compiled(first("-attribute(a)")), "high": compiled(first("attribute(a)"))}
    with pytest.raises(rankex.Error, match="one application"):
        rankex.measure(profiles, rankex.Collection([{"id": "x"}], {"1": {}}, [("1", "x", 1)]))
    app = rankex.Application(
        {"schemas/s.sd": schema(low=first("-attribute(a)"), high=first("attribute(a)"))}
    )
    profiles = [app.compile("low"), app.compile("high")]
    documents = pd.DataFrame({"id": ["7", "8"], "a": [1.0, 2.0]})
    qrels = {"query-id": [1, 2], "corpus-id": [8, 8], "score": [1.0, 1.0]}
    for queries, judgments in [
        ({1: {}, 2: rankex.Query()}, {1: {8: 1}, 2: {8: 1}}),
        ([{"id": 1}, {"id": 2}], [(1, 8, 1), (2, 8, 1)]),
        (pd.DataFrame({"_id": [1, 2]}), pd.DataFrame(qrels)),
        (pl.DataFrame({"qid": [1, 2]}), pl.DataFrame(qrels)),
        (pa.table({"query_id": [1, 2]}), pa.table(qrels)),
        ([{}, {}], [ir_measures.Qrel("1", "8", 1), ir_measures.Qrel("2", "8", 1)]),
    ]:
        result = rankex.measure(profiles, rankex.Collection(documents, queries, judgments), "RR")
        assert result.means == {"profile": ["low", "high"], "RR": [0.5, 1]}
    for frame in pd.DataFrame, pl.DataFrame, pa.table:
        tables = result.values, result.comparisons, result.losses, result.windows
        assert [len(frame(table)) for table in tables] == [4, 1, 0, 2]
    assert "high against low" in str(result)
    ambiguous = rankex.Collection(documents, [{}], pd.DataFrame({**qrels, "label": [0, 0]}))
    with pytest.raises(rankex.Error, match="'score' and 'label'"):
        rankex.measure(profiles, ambiguous)


def graded_collection(count=200, queries=20):
    dice = np.random.default_rng(1)
    documents = [
        {
            "id": f"d{i}",
            "a": None if i % 7 == 0 else dice.normal(),
            "b": 0.0 if i % 5 == 0 else dice.normal(),
            "kind": ["red", "dark, blue", "green"][i % 3],
            "v": dice.normal(size=2).tolist(),
            "t": " ".join(dice.choice(list("klmnop"), dice.integers(1, 12))) + " k",
        }
        for i in range(count)
    ]
    merit = {
        one["id"]: (one["a"] or 1) - one["b"] + (one["kind"] == "red") + one["v"][1]
        for one in documents
    }
    qrels = {
        f"q{i}": {key: int(np.clip(value + dice.normal(), 0, 3)) for key, value in merit.items()}
        for i in range(queries)
    }
    words = {query: "k " + dice.choice(list("lmnop")) for query in qrels}
    return rankex.Collection(documents, words, qrels)


FEATURES = ["attribute(a)", "attribute(b)", "bm25(t)", "attribute(v){x:1}", "attribute(kind)"]


def train(library, log):
    features = log.iloc[:, 4:].astype({"attribute(kind)": "category"})
    if library == "lightgbm":
        model = lightgbm.LGBMRanker(n_estimators=20, min_data_per_group=1, n_jobs=1, verbose=-1)
        booster = model.fit(features, log.grade, group=log.groupby("group").size()).booster_
        shares = booster.predict(features, pred_contrib=True)
        return [booster.model_to_string(), json.dumps(booster.dump_model())], shares
    model = xgboost.XGBRanker(n_estimators=20, enable_categorical=True, n_jobs=1)
    booster = model.fit(features, log.grade, qid=log.group).get_booster()
    shares = booster.predict(xgboost.DMatrix(features, enable_categorical=True), pred_contribs=True)
    return [bytes(booster.save_raw("json"))], shares


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_model_trained_on_the_log_gives_its_scores_and_contributions(library):
    collection = graded_collection()
    log = pd.DataFrame(rankex.log(compiled(first("bm25(t)")), collection, FEATURES))
    assert log["attribute(a)"].isna().any()
    models, shares = train(library, log)
    tolerance = 1e-12 if library == "lightgbm" else 1e-5
    for model in models:
        profile = compiled(first(f'{library}("m.json")'), m=model)
        documents = rankex.Documents.read(collection.documents, profile)
        for row in range(0, len(log), 37):
            query = {"query": collection.queries[log.query_id[row]]}
            lines = rankex.explain(profile, documents, query, log.doc_id[row]).lines
            ours = dict(zip(lines["label"], lines["value"], strict=True))
            found = [ours.get(f"from {name}", 0) for name in FEATURES] + [
                ours["the mean in training"]
            ]
            assert found == pytest.approx(shares[row], abs=tolerance)
            assert ours["first-phase"] == pytest.approx(shares[row].sum(), abs=tolerance)


@pytest.mark.filterwarnings("ignore:.*dump has no base score")
def test_contributions_are_the_libraries_for_deep_trees_and_every_kind_of_split():
    dice = np.random.default_rng(2)
    rows = dice.normal(size=(3000, 12)).round(1)
    rows[:, 0] = dice.integers(0, 9, len(rows))
    target = np.sin(rows).sum(axis=1) + rows[:, 1] * rows[:, 2]
    rows[dice.random(rows.shape) < 0.1] = np.nan
    names = [f"x{i}" for i in range(12)]

    def check(library, model, expected, tolerance):
        profile = rankex.Application(
            {"schemas/s.sd": schema(p=first(f'{library}("m.json")')), "models/m.json": model}
        ).compile("p", features=dict.fromkeys(names, ""))
        documents = rankex.Documents.from_columns(profile, dict(zip(names, rows.T, strict=True)))
        for row, shares in enumerate(expected):
            lines = rankex.explain(profile, documents, None, row).lines
            ours = dict(zip(lines["label"], lines["value"], strict=True))
            assert [ours[f"from {name}"] for name in names] == pytest.approx(
                shares[:-1], abs=tolerance
            )

    for settings in {}, {"zero_as_missing": True}, {"use_missing": False}, {"boosting": "dart"}:
        data = lightgbm.Dataset(rows, target, feature_name=names, categorical_feature=[0])
        settings = {
            "num_leaves": 400,
            "min_data_in_leaf": 2,
            "verbose": -1,
            "n_jobs": 1,
            **settings,
        }
        booster = lightgbm.train(settings, data, 5)
        check(
            "lightgbm",
            booster.model_to_string(),
            booster.predict(rows[:20], pred_contrib=True),
            1e-12,
        )
    data = xgboost.DMatrix(rows, target, weight=dice.random(len(rows)), feature_names=names)
    booster = xgboost.train({"max_depth": 14, "n_jobs": 1}, data, 5)
    dump = f"[{','.join(booster.get_dump(with_stats=True, dump_format='json'))}]"
    for model in bytes(booster.save_raw("json")), dump:
        check("xgboost", model, booster.predict(data.slice(range(20)), pred_contribs=True), 1e-5)


def test_logged_files_keep_missing_values_missing(tmp_path):
    collection = graded_collection(30, 3)
    queries = [{"id": id_, "query": words} for id_, words in collection.queries.items()]
    profiles = {"p": first("bm25(t)") + "match-features: attribute(a) attribute(b)"}
    command = ["log", *save(tmp_path, profiles, collection.documents, queries, collection.qrels)]
    run(tmp_path, *command, "--profile=p", "--output=log.csv")
    run(tmp_path, *command, "--profile=p", "--output=log.txt", "--format=letor")
    expected = pd.DataFrame(rankex.log(compiled(profiles["p"]), collection))
    values = expected.iloc[:, 4:].to_numpy()
    assert np.isnan(values).any() and (values == 0).any()

    table = pd.read_csv(tmp_path / "log.csv")
    pd.testing.assert_frame_equal(table, expected, check_dtype=False, check_exact=True)
    features, grades, groups = load_svmlight_file(tmp_path / "log.txt", query_id=True)
    np.testing.assert_array_equal(features.toarray(), values)
    assert (grades.tolist(), groups.tolist()) == (table.grade.tolist(), table.group.tolist())


TUNED = """
    inputs { query(w) double: %s
             query(u) double: %s }
    rank-properties { bm25(t).b: %s }
    first-phase { expression: query(w) * attribute(b) + bm25(t)
        rank-score-drop-limit: -1 }
    second-phase { rerank-count: 40
        expression: firstPhase + query(u) * attribute(v){x:1} + (attribute(kind) == "red") }
    global-phase { rerank-count: 15
        expression: normalize_linear(secondPhase) + reciprocal_rank(attribute(a), 1) }
"""


@pytest.mark.filterwarnings("ignore:.*end of its range")
@pytest.mark.parametrize("names", [["query(w)", "query(u)", "bm25(t).b"], ["query(u)"]])
def test_each_trial_measures_what_the_edited_profile_does(names):
    collection = graded_collection()
    now = {"query(w)": 0.5, "query(u)": 0.1, "bm25(t).b": 0.75}
    vary = {name: (0, 1) if name == "bm25(t).b" else (-2, 2) for name in names}
    tuning = rankex.tune(compiled(TUNED % tuple(now.values())), collection, vary, "AP", trials=120)
    trials = pd.DataFrame(tuning.trials)
    assert trials.AP[0] == tuning.before < tuning.held_out
    assert trials.loc[trials.AP.idxmax(), names].to_dict() == tuning.best
    for trial in trials.iloc[::6].to_dict("records"):
        edited = compiled(TUNED % tuple(trial.get(name, value) for name, value in now.items()))
        assert rankex.measure(edited, collection, "AP").means["AP"] == [trial["AP"]]


@pytest.mark.filterwarnings("ignore:.*end of its range")
def test_a_tuned_property_reaches_every_output_of_its_feature():
    name = "fieldMatch(t).proximityCompletenessImportance"
    body = first("fieldMatch(t).occurrence + 9 * fieldMatch(t) + nativeRank(t)")
    vary = {name: [0, 1], "nativeRank.proximityWeight": [0, 500]}
    collection = graded_collection()
    trials = pd.DataFrame(rankex.tune(compiled(body), collection, vary, "AP").trials)
    assert trials.AP.nunique() == 4
    for trial in trials.to_dict("records"):
        properties = "".join(f"{key}: {trial[key]}\n" for key in vary)
        edited = compiled(f"{body} rank-properties {{\n{properties}}}")
        assert rankex.measure(edited, collection, "AP").means["AP"] == [trial["AP"]]


def test_progress_is_told_and_can_stop_the_work():
    profile, collection, steps = compiled(first("bm25(t)")), graded_collection(20, 3), []
    rankex.measure(profile, collection, progress=lambda *step: steps.append(step))
    assert steps == [(1, 3), (2, 3), (3, 3)]

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rankex.tune(profile, collection, {"bm25(t).b": (0, 1)}, folds=2, progress=interrupt)


def test_tests_run_and_mutate():
    report = rankex.run_tests("examples/hybrid", mutate=True)
    assert report.passed and set(report.results["failure"]) == {""}
    mutants = pd.DataFrame(report.mutants).set_index(["before", "after"])
    assert mutants.noticed_by["2 * bm25(title)", "0"] != ""


def test_the_page_on_improving_a_profile_runs(tmp_path):
    page = Path("docs/improving.md").read_text()
    (tmp_path / "examples").symlink_to(Path("examples").resolve())
    environment = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}
    printed = ""
    for kind, text in re.findall(r"^```(\w*)\n(.*?)^```", page, re.S | re.M):
        if path := re.match(r"# (app/\S+)\n", text):
            (tmp_path / path[1]).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path[1]).write_text(text[path.end() :])
        elif kind in ("sh", "python"):
            command = ["bash", "-ec", text] if kind == "sh" else [sys.executable, "-c", text]
            printed += subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert "inputs {" in printed
    assert re.search(r"^nDCG@10 .* better$", printed, re.M)
    assert "2 of 2 tests passed" in printed
