documents: docs.jsonl
query: query.json

tests:
  # The complete guides to telescopes, sourdough and pensions.
  - name: the reader loves astronomy, likes baking and avoids money matters
    order: [97, 1, 187]

  # The complete guide to sourdough, and a few notes on croissants.
  - name: on one topic, the better post wins
    order: 1 above 17
