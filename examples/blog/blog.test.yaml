documents: docs.jsonl
query: query.json

tests:
  - name: the reader loves astronomy, likes baking and avoids money matters
    order:
      - the-complete-guide-to-telescopes
      - the-complete-guide-to-sourdough
      - the-complete-guide-to-pensions

  - name: on one topic, the better post wins
    order: the-complete-guide-to-sourdough above a-few-notes-on-croissants
