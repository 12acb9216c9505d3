<?xml version="1.0" encoding="utf-8"?>
<services version="1.0">
  <container id="default" version="1.0">
    <component id="embedder" type="hugging-face-embedder">
      <transformer-model path="models/embedder"/>
      <tokenizer-model path="models/embedder/tokenizer.json"/>
      <normalize>true</normalize>
    </component>
    <component id="tokenizer" type="hugging-face-tokenizer">
      <model path="models/reranker/tokenizer.json"/>
    </component>
    <document-api/>
    <search/>
  </container>
  <content id="passages" version="1.0">
    <min-redundancy>1</min-redundancy>
    <documents>
      <document type="passage" mode="index"/>
    </documents>
  </content>
</services>
