"""What Python adds to scoring 1,000 blog documents. Needs the rankex package.

Takes turns between `profile.score` and the bare call that it wraps, given a query and an array that
exist already. The bare call still crosses into C++, so that is timed on an empty batch and added.
Times are the thread's CPU time, and the difference is the median over rounds, so a machine that is
busy or changes its speed affects both sides alike.
"""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import rankex
from rankex._profile import to_core_query

ROUNDS = 1000


def seconds(call: Callable[[], object]) -> float:
    start = time.thread_time()
    call()
    return time.thread_time() - start


def measure(prepared: bool) -> None:
    profile = rankex.Application(Path(__file__).parent.parent / "examples/blog").compile("neural")
    random = np.random.default_rng(1)
    factors = random.normal(0, 0.5, (1001, 128)).astype(np.float32)
    documents = rankex.Documents.from_columns(profile, {"factors": factors[1:]})
    if prepared:
        documents.prepare(profile)
    inputs = {"reader": factors[0]}
    query, scores = to_core_query(rankex.Query(inputs=inputs), [profile]), np.empty(len(documents))
    trivial = rankex.Profile.from_expression("1")
    nothing, no_scores = rankex.Documents.from_columns(trivial, {}), np.empty(0)
    calls: list[Callable[[], object]] = [
        lambda: profile.score(documents, rankex.Query(inputs=inputs)),
        lambda: profile._core.score(documents._core, query, scores),
        lambda: trivial._core.score(nothing._core, query, no_scores),
        lambda: None,
    ]
    # In a new order each round, since a call is slowed by what ran before it.
    times = np.empty((ROUNDS, len(calls)))
    for row in times:
        for index in random.permutation(len(calls)):
            row[index] = seconds(calls[index])
    whole, bare, crossing, clock = times.T
    added = np.median(whole - bare + crossing - clock)
    scoring = np.median(bare - crossing)
    name = "prepared" if prepared else "not prepared"
    share = added / scoring
    print(f"{name}: Python adds {1e6 * added:.0f} us to {1e6 * scoring:.0f} us ({share:.1%})")


if __name__ == "__main__":
    measure(prepared=False)
    measure(prepared=True)
