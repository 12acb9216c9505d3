profile: hybrid

tests:
  - name: a match in the title counts twice
    function: text
    features: {bm25(title): 1.5, bm25(body): 1}
    expect: 4

  - name: an article without a date is middling
    function: recency
    features: {attribute(published): NaN}
    expect: 0.5

  - name: an article of 45 days is half fresh
    function: recency
    features: {attribute(published): 0, now: 3888000}
    expect: 0.5

  - name: each word of the query takes its best token
    function: max_sim
    features:
      attribute(tokens): {a: "8000", b: "4000"}
      query(tokens):
        first: [1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]
        second: [0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]
    expect: 3

  - name: words alone mistake a flat for a flat tyre
    profile: lexical
    documents: docs.jsonl
    query: {query: fix flat bike tyre}
    order: flat above puncture

  - name: vectors find the article that has none of the words
    documents: docs.jsonl
    query: query.json
    order: [puncture, flat]
    match-features:
      puncture: {text: 0}

  - name: the whole ranking
    documents: docs.jsonl
    query: query.json
    snapshot: true
    tolerance: 1e-5
