profile: trees

tests:
  # train.py prints these two predictions.
  - name: the model scores as XGBoost does
    expression: sigmoid(xgboost("purchase.json"))
    features: {bm25(title): 1, price_ratio: 0.8, attribute(stars): 4.5}
    expect: 0.7663463

  - name: a product without a rating takes each tree's branch for missing values
    expression: sigmoid(xgboost("purchase.json"))
    features: {bm25(title): 1, price_ratio: 0.8, attribute(stars): NaN}
    expect: 0.5308712

  - name: the budget is 100 unless the query says
    function: price_ratio
    features: {attribute(price): 50}
    expect: 0.5

  - name: good and affordable comes first
    documents: docs.jsonl
    query: query.json
    order:
      - trail above carbon
      - trail above new above bargain

  - name: a larger budget lifts the costly shoes
    documents: docs.jsonl
    query: {query: running shoes, input.query(budget): 300}
    order: carbon above new

  - name: what is sold out or does not match is dropped
    documents:
      here: {title: shoes, in_stock: true}
      gone: {title: shoes, in_stock: false}
      other: {title: tent, in_stock: true}
    query: {query: shoes}
    hits: [here]
