<query-profile id="default">
  <field name="yql">select * from passage where userQuery() or ({targetHits: 10}nearestNeighbor(embedding, embedding))</field>
  <field name="input.query(embedding)">embed(embedder, @query)</field>
  <field name="input.query(tokens)">embed(tokenizer, @query)</field>
  <field name="hits">5</field>
</query-profile>
