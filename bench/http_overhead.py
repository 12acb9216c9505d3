"""What `rankex serve` adds to ranking 1,000 blog documents. Needs the rankex package.

Takes turns between a request on an open connection and the library's own call, which is given a
query that is parsed already. So the difference is all of HTTP, JSON, the hits' fields and the
client's socket calls. It is the median over rounds, by the wall clock.
"""

import json
import socket
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import rankex
from rankex._profile import to_core_query

BLOG = Path(__file__).parent.parent / "examples/blog"
ROUNDS = 3000


def measure(name: str, feed: Path, server: rankex.Server) -> None:
    body = json.dumps({**json.loads((BLOG / "query.json").read_text()), "ranking.profile": name})
    head = f"POST /search/ HTTP/1.1\r\nhost: localhost\r\ncontent-length: {len(body)}\r\n\r\n"
    request = (head + body).encode()
    connection = socket.create_connection(("127.0.0.1", server.port))

    def over_http() -> bytes:
        connection.sendall(request)
        answer = connection.recv(1 << 14)
        while not answer.endswith(b"]}}"):
            answer += connection.recv(1 << 14)
        return answer

    profile = rankex.Application(BLOG).compile(name)
    documents = rankex.Documents.read(feed, profile)
    documents.prepare(profile)
    query = to_core_query(body, [profile])

    def in_process() -> Any:
        return rankex._core.rank([profile._core], [documents._core], query)

    root = json.loads(over_http().partition(b"\r\n\r\n")[2])["root"]
    served = [(hit["id"], hit["relevance"]) for hit in root["children"]]
    assert served == [(hit.id, hit.score) for hit in profile.rank(documents, body)]
    times = np.empty((ROUNDS, 2))
    for row in times:
        for index, call in enumerate((over_http, in_process)):
            start = time.perf_counter()
            call()
            row[index] = 1e6 * (time.perf_counter() - start)
    whole, bare = times.T
    print(
        f"{name}: HTTP adds {np.median(whole - bare):.0f} us to {np.median(bare):.0f} us;",
        f"a request takes {np.median(whole):.0f} us, and 99% under {np.percentile(whole, 99):.0f}",
    )


def main() -> None:
    factors = np.random.default_rng(1).normal(0, 0.5, (1000, 128)).round(2).tolist()
    posts = [{"id": i, "title": f"Post {i}", "factors": row} for i, row in enumerate(factors)]
    with tempfile.TemporaryDirectory() as folder:
        feed = Path(folder) / "docs.jsonl"
        feed.write_text("\n".join(map(json.dumps, posts)))
        with rankex.Server(BLOG, docs=feed) as server:
            for name in "neural", "dot":
                measure(name, feed, server)


if __name__ == "__main__":
    main()
