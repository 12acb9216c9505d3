<services version="1.0">
  <container id="default" version="1.0">
    <component id="tokenizer" type="hugging-face-tokenizer">
      <model path="models/bert/tokenizer.json"/>
    </component>
    <component id="mean" type="hugging-face-embedder">
      <transformer-model path="models/masked"/>
      <normalize>true</normalize>
      <prepend>
        <query>query: </query>
        <document>passage: </document>
      </prepend>
    </component>
    <component id="first" type="hugging-face-embedder">
      <transformer-model path="models/masked"/>
      <tokenizer-model path="models/masked/tokenizer.json"/>
      <pooling-strategy>cls</pooling-strategy>
      <max-tokens>8</max-tokens>
      <onnx-execution-mode>parallel</onnx-execution-mode>
    </component>
    <component id="splade" type="splade-embedder">
      <transformer-model path="models/masked"/>
      <term-score-threshold>1</term-score-threshold>
    </component>
    <component id="colbert" type="colbert-embedder">
      <transformer-model path="models/colbert"/>
      <max-query-tokens>12</max-query-tokens>
      <transformer-start-sequence-token>4</transformer-start-sequence-token>
      <transformer-end-sequence-token>5</transformer-end-sequence-token>
      <transformer-mask-token>6</transformer-mask-token>
    </component>
  </container>
</services>
