"""Trains this example's model on synthetic purchases, and writes its products. Needs XGBoost.

A shopper buys more readily when the title matches, the price fits and the rating is good.
"""

import json
from pathlib import Path

import numpy as np
import xgboost

# Key, title, price, stars, and whether it is in stock.
PRODUCTS = [
    ("trail", "Trail running shoes", 85, 4.7, True),
    ("carbon", "Carbon running shoes", 240, 4.8, True),
    ("bargain", "Bargain running shoes", 30, 2.1, True),
    ("new", "Light running shoes", 90, None, True),
    ("sold-out", "Classic running shoes", 70, 4.9, False),
    ("socks", "Wool running socks", 12, 4.5, True),
    ("dress", "Leather dress shoes", 95, 4.2, True),
    ("tent", "Small tent", 80, 4.6, True),
    ("kettle", "Camping kettle", 25, 4.0, True),
]


def main() -> None:
    random = np.random.default_rng(1)
    count = 20_000
    match, ratio, stars = (
        random.uniform(0, 1.5, count),
        random.uniform(0.05, 3, count),
        random.uniform(1, 5, count),
    )
    odds = 3 * match - 3 * np.maximum(ratio - 1, 0) + 0.9 * stars - 5.5
    bought = random.uniform(size=count) < 1 / (1 + np.exp(-odds))
    stars[random.uniform(size=count) < 0.1] = np.nan
    names = ["bm25(title)", "price_ratio", "attribute(stars)"]
    data = xgboost.DMatrix(np.stack([match, ratio, stars], axis=1), bought, feature_names=names)
    model = xgboost.train(
        {"objective": "binary:logistic", "max_depth": 3, "eta": 0.5, "nthread": 1}, data, 12
    )

    here = Path(__file__).parent
    model.save_model(here / "models/purchase.json")
    lines = []
    for key, title, price, rating, in_stock in PRODUCTS:
        fields = {"title": title, "price": price, "stars": rating, "in_stock": in_stock}
        lines.append(json.dumps({"put": f"id:example:product::{key}", "fields": fields}) + "\n")
    (here / "docs.jsonl").write_text("".join(lines))

    # For the tests: what XGBoost itself predicts.
    rows = np.array([[1.0, 0.8, 4.5], [1.0, 0.8, np.nan]])
    print(model.predict(xgboost.DMatrix(rows, feature_names=names)).tolist())


if __name__ == "__main__":
    main()
