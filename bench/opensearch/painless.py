"""The fastest Painless that we could write for each function, in a few shapes.

Vectors are binary doc values, since _source and lists of numbers are far slower. Weights come as
base64, and are decoded once for each segment into arrays of floats that stay in `params`. Loops are
unrolled, because Painless counts each turn of one and checks each index for a negative value.
"""

# A mask that lets the JIT compiler drop the checks for a negative index.
POSITIVE = 2**24 - 1

PRELUDE = """
float[] floats(byte[] b, int at, float[] to, int count) {
  for (int i = 0; i < count; i++) {
    to[i] = Float.intBitsToFloat(
        (b[at] & 255) | (b[at + 1] & 255) << 8 | (b[at + 2] & 255) << 16 | b[at + 3] << 24);
    at += 4;
  }
  return to;
}
float[] decode(String text) {
  byte[] b = Base64.getDecoder().decode(text);
  return floats(b, 0, new float[b.length / 4], b.length / 4);
}
"""


def _each(count: int, template: str) -> str:
    return " ".join(template.replace("#", str(i)) for i in range(count))


def blog(unroll: int) -> str:
    """The client has done the reader's half of the first layer, and zeros of ReLU are skipped.

    Both matrices come as [outputs / unroll][inputs][unroll], so that a sum stays in a register.
    """
    return f"""{PRELUDE}
    if (params.ready == null) {{
      params.ready = [decode(params.w1), decode(params.b1), decode(params.w2), decode(params.b2),
                      decode(params.w3), new float[128], new float[512], new int[512]];
    }}
    List ready = params.ready;
    float[] w1 = ready[0], b1 = ready[1], w2 = ready[2], b2 = ready[3], w3 = ready[4];
    float[] d = ready[5], hidden = ready[6];
    int[] row = ready[7];
    BytesRef bytes = doc['raw'].value;
    floats(bytes.bytes, bytes.offset, d, 128);
    int alive = 0;
    for (int o = 0; o < 512; o += {unroll}) {{
      {_each(unroll, "float s# = b1[o + #];")}
      int base = o * 128;
      for (int i = 0; i < 128; i++) {{
        float x = d[i];
        int at = (base + i * {unroll}) & {POSITIVE};
        {_each(unroll, "s# += x * w1[at + #];")}
      }}
      {_each(unroll, f"if (s# > 0) {{ hidden[alive] = s#; row[alive++] = (o + #) * {unroll}; }}")}
    }}
    float logit = (float) params.b3;
    for (int o = 0; o < 128; o += {unroll}) {{
      {_each(unroll, "float s# = b2[o + #];")}
      int base = o * 512;
      for (int i = 0; i < alive; i++) {{
        float x = hidden[i];
        int at = (base + row[i]) & {POSITIVE};
        {_each(unroll, "s# += x * w2[at + #];")}
      }}
      {_each(unroll, "if (s# > 0) { logit += s# * w3[o + #]; }")}
    }}
    return 1 / (1 + Math.exp(-logit));
    """


def maxsim(words: int, tokens: int) -> str:
    """Multiplies so many of the query's words by so many of the document's tokens at a time.

    The query comes as [32 / words][128][words].
    """
    pairs = [(w, t) for w in range(words) for t in range(tokens)]
    return f"""{PRELUDE}
    if (params.ready == null) {{
      params.ready = [decode(params.q), new float[512 * 128]];
    }}
    List ready = params.ready;
    float[] q = ready[0], d = ready[1];
    BytesRef bytes = doc['raw'].value;
    int cells = bytes.length / 4;
    floats(bytes.bytes, bytes.offset, d, cells);
    float total = 0;
    for (int w = 0; w < 32 * 128; w += {words} * 128) {{
      {_each(words, "float best# = -1e30f;")}
      for (int t = 0; t < cells; t += {tokens} * 128) {{
        {" ".join(f"float s{w}_{t} = 0;" for w, t in pairs)}
        for (int i = 0; i < 128; i++) {{
          int at = (w + i * {words}) & {POSITIVE}, from = (t + i) & {POSITIVE};
          {_each(tokens, "float x# = d[from + # * 128];")}
          {_each(words, "float y# = q[at + #];")}
          {" ".join(f"s{w}_{t} += x{t} * y{w};" for w, t in pairs)}
        }}
        {" ".join(f"if (s{w}_{t} > best{w}) {{ best{w} = s{w}_{t}; }}" for w, t in pairs)}
      }}
      {_each(words, "total += best#;")}
    }}
    return total;
    """
