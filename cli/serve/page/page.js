// Whatever comes from the server enters the page through make() or textContent, and so stays text.

const WORD_KEYS = ["query", "model.querystring"];
const PROFILE_KEYS = ["ranking", "ranking.profile"];
const ID_KEYS = ["id", "qid", "query_id"];
const HIDDEN_FIELDS = ["documentid", "sddocname", "matchfeatures", "summaryfeatures"];
const MOST_QUERIES_LISTED = 200;

const $ = (selector, root = document) => root.querySelector(selector);

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function figure(value) {
  if (typeof value !== "number") return value;
  const text = `${+value.toPrecision(5)}`;
  return text.length > 9 ? value.toExponential(2) : text;
}

const span = (className, ...children) => make("span", { className }, ...children);
const tone = (change) => (change > 0 ? "gain" : change < 0 ? "loss" : "faint");
const phase = ([name, text]) => make("div", { className: "phase" }, name, make("code", {}, text));

let version; // What /page/version says.
let sides = [];

async function ask(path, body) {
  const key = $("#key").value.trim();
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) },
    body: body && JSON.stringify(body),
  });
  const answer = await response.json();
  if (response.ok) return answer;
  if (response.status === 401) $("#unlock").hidden = false;
  throw new Error(answer.root?.errors[0].message ?? answer.message ?? answer.error);
}

// Makes a function that runs `work`, never twice at once, and again if it was called meanwhile. So
// the last answer shown is to the last question. A failure goes into `place`.
function latest(place, work) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    while (wanted) {
      wanted = false;
      try {
        await work();
        place.textContent = "";
      } catch (error) {
        place.textContent = error.message;
      }
    }
    running = false;
  };
}

// The query

function otherKeys() {
  try {
    return { ...JSON.parse($("#keys").value.trim() || "{}") };
  } catch (error) {
    throw new Error(`the other keys are not JSON: ${error.message}`);
  }
}

function queryKeys() {
  const keys = otherKeys();
  const words = $("#words").value;
  if (words) keys.query = words;
  // Its judgments hold only for a saved query's own words.
  const saved = version.queries[$("#saved").value];
  if (saved?.text === words) keys.id = saved.id;
  return keys;
}

async function chooseQuery(index) {
  $("#saved").value = index;
  const saved = version.queries[index];
  const { keys, profile } = saved ? await ask(`page/query?index=${index}`) : { keys: {} };
  if ($("#saved").value !== `${index}`) return;
  const own = [...WORD_KEYS, ...PROFILE_KEYS, ...ID_KEYS];
  const others = Object.entries(keys).filter(([key]) => !own.includes(key.toLowerCase()));
  $("#keys").value = JSON.stringify(Object.fromEntries(others), null, 2);
  $("#words").value = saved?.text ?? "";
  return profile;
}

async function openQuery(index) {
  try {
    await chooseQuery(index);
  } catch (error) {
    $("#trouble").textContent = error.message;
  }
  for (const side of sides) side.showInputs();
  search();
}

// A score's parts

// Gives each node the stretch of an axis that its bar covers. The parts of a sum lie end to end
// along their parent's bar. What a function merely reads starts an axis of its own.
function place(nodes, parent) {
  const apart = { low: 0, high: 0, isApart: Boolean(parent) };
  let reached = parent?.from;
  for (const node of nodes) {
    const onParent = parent?.axis && (node.sign || (node.value === parent.value && !nodes[1]));
    if (Number.isFinite(node.value)) {
      node.axis = onParent ? parent.axis : parent ? apart : { low: 0, high: 0 };
      node.direction = onParent ? parent.direction * (node.sign === "-" ? -1 : 1) : 1;
      node.from = onParent ? reached : 0;
      node.to = node.from + node.direction * node.value;
      if (onParent) reached = node.to;
      node.axis.low = Math.min(node.axis.low, node.to);
      node.axis.high = Math.max(node.axis.high, node.to);
    }
    place(node.parts ?? [], node);
  }
}

function barOf({ axis, from, to }) {
  if (!axis) return span("");
  const share = (length) => `${(100 * length) / (axis.high - axis.low || 1)}%`;
  const bar = span(`bar ${to < from ? "negative" : axis.isApart ? "apart" : ""}`);
  bar.style.left = share(Math.min(from, to) - axis.low);
  bar.style.width = share(Math.abs(to - from));
  return span("track", bar);
}

function treeOf(nodes) {
  const items = nodes.map((node) => {
    const isTensor = typeof node.value === "object";
    const label = span("label", `${node.sign ?? ""} ${node.label}`.trim());
    if (isTensor) label.append(span("faint", ` ${node.value.type}`));
    const value = span("value", isTensor ? "" : figure(node.value ?? ""));
    const line = make("div", { className: "line" }, label, value, barOf(node));
    return make("li", {}, line, node.parts ? treeOf(node.parts) : "");
  });
  return make("ul", { className: "tree" }, ...items);
}

// One profile, with its changes and its hits

class Side {
  constructor(label, name) {
    this.element = $("#side").content.firstElementChild.cloneNode(true);
    this.element.ariaLabel = `Profile ${label}`;
    this.select = $(".profile", this.element);
    this.select.ariaLabel = `Profile ${label}`;
    this.editor = $(".expression", this.element);
    this.list = $(".hits", this.element);
    this.items = new Map(); // By id. They stay, so that an open or a focused hit does.
    this.values = new Map(); // Of the inputs that were moved.
    this.hits = [];
    this.refresh = latest($(".error", this.element), () => this.rank());

    this.select.onchange = $(".reset", this.element).onclick = () => {
      this.values.clear();
      this.expression = undefined;
      this.show(this.select.value);
      this.select.focus();
      this.changed();
    };
    this.editor.oninput = () => {
      const isOwn = this.editor.value.trim() === this.profile.phases["first-phase"];
      this.expression = isOwn ? undefined : this.editor.value;
      this.changed();
    };
    this.show(name);
    $("#quality").before(this.element);
  }

  get isChanged() {
    return this.values.size > 0 || this.expression !== undefined;
  }

  changed() {
    $(".reset", this.element).disabled = !this.isChanged;
    this.refresh();
    measure();
  }

  show(name) {
    const { profiles } = version;
    this.profile = profiles.find((profile) => profile.name === name) ?? profiles[0];
    this.select.replaceChildren(...profiles.map((profile) => new Option(profile.name)));
    this.select.value = this.profile.name;
    const [[, first], ...later] = Object.entries(this.profile.phases);
    this.editor.value = this.expression ?? first;
    this.editor.readOnly = !version.allows_expressions;
    this.editor.title = version.allows_expressions ? "" : "Editing needs --allow-expressions";
    $(".later", this.element).replaceChildren(...later.map(phase));
    const functions = Object.entries(this.profile.functions);
    $(".functions", this.element).hidden = functions.length === 0;
    $(".functions div", this.element).replaceChildren(...functions.map(phase));
    $(".reset", this.element).disabled = !this.isChanged;
    this.showInputs();
  }

  showInputs() {
    const scalars = this.profile.inputs.filter((input) => input.type === "double");
    $(".inputs", this.element).replaceChildren(...scalars.map((input) => this.controlOf(input)));
  }

  controlOf({ name, value: usual }) {
    let given;
    try {
      given = Object.entries(otherKeys()).findLast(([key]) => key.endsWith(name))?.[1];
    } catch {
      // Ranking says so.
    }
    const value = this.values.get(name) ?? `${given ?? (usual || 0)}`;
    const box = make("input", { type: "text", value, ariaLabel: name });
    const slider = make("input", { type: "range", ariaLabel: `${name}, as a slider` });
    const fit = () => {
      const number = Number(box.value) || 0;
      const reach = 10 ** Math.ceil(Math.log10(2 * Math.abs(number) || 1));
      Object.assign(slider, { min: number < 0 ? -reach : 0, max: reach, step: reach / 100 });
      slider.value = number;
    };
    const take = () => {
      this.values.set(name, box.value);
      this.changed();
    };
    fit();
    box.oninput = () => (fit(), take());
    slider.oninput = () => ((box.value = slider.value), take());
    return make("div", { className: "row" }, name, slider, box);
  }

  // They come last in a request, and so win.
  keys(withChanges = true) {
    const keys = { "ranking.profile": this.profile.name };
    if (!withChanges) return keys;
    for (const [name, value] of this.values) keys[`ranking.features.${name}`] = value;
    if (this.expression !== undefined) keys["rankex.expression"] = this.expression;
    return keys;
  }

  async rank() {
    this.list.classList.add("stale");
    const body = { ...queryKeys(), ...this.keys() };
    const { root, warnings = [] } = await ask("search/", body);
    this.body = body;
    this.hits = root.children ?? [];
    $(".warnings", this.element).replaceChildren(...warnings.map((text) => make("li", {}, text)));
    $(".count", this.element).textContent =
      `${root.fields.totalCount} of ${root.coverage.documents} documents`;
    this.arrange();
    this.list.classList.remove("stale");
    sides[1]?.showMoves(sides[0]);
  }

  arrange() {
    const focused = document.activeElement;
    const tops = new Map([...this.list.children].map((item) => [item, item.offsetTop]));
    this.items = new Map(this.hits.map(({ id }) => [id, this.items.get(id) ?? this.itemOf(id)]));
    this.hits.forEach((hit, index) => this.fill(this.items.get(hit.id), hit, index + 1));
    this.list.replaceChildren(...this.items.values());
    if (this.list.contains(focused)) focused.focus();
    if (matchMedia("(prefers-reduced-motion)").matches) return;
    for (const item of this.items.values()) {
      const distance = tops.get(item) - item.offsetTop;
      if (distance) item.animate({ translate: [`0 ${distance}px`, "0 0"] }, 200);
    }
  }

  itemOf(id) {
    const error = make("pre", { className: "error", role: "alert" });
    const parts = make("div", {});
    const fields = make("p", { className: "fields faint" });
    const account = make("div", { className: "account" }, error, parts, fields);
    const details = make("details", {}, make("summary", { className: "head" }), account);
    details.ontoggle = latest(error, async () => {
      if (!details.open) return;
      const nodes = await ask("page/explain", { ...this.body, "rankex.document": id });
      place(nodes);
      parts.replaceChildren(treeOf(nodes));
    });
    return make("li", { className: "hit" }, details);
  }

  fill(item, hit, rank) {
    const fields = Object.entries(hit.fields ?? {}).filter(([key]) => !HIDDEN_FIELDS.includes(key));
    const texts = fields.filter(([, value]) => typeof value === "string");
    texts.sort(([a], [b]) => /title|name/.test(b) - /title|name/.test(a));
    const [title = hit.id, snippet = ""] = texts.map(([, text]) => text.slice(0, 300));
    $(".head", item).replaceChildren(
      span("rank", `${rank}`),
      span("text", span("title", title), span("faint", snippet)),
      span("move"),
      "grade" in hit ? span(`grade ${tone(hit.grade)}`, `grade ${hit.grade}`) : "",
      span("score", figure(hit.relevance)),
    );
    const others = fields.filter(([, value]) => value !== title && value !== snippet);
    const brief = ([name, value]) => `${name}: ${JSON.stringify(value).slice(0, 300)}`;
    $(".fields", item).textContent = [hit.id, ...others.map(brief)].join(" · ");
    $("details", item).ontoggle();
  }

  showMoves(other) {
    this.hits.forEach(({ id }, index) => {
      const before = other.hits.findIndex((hit) => hit.id === id);
      const places = before < 0 ? Infinity : before - index;
      const text = before < 0 ? "new" : `${places > 0 ? "▲" : "▼"}${Math.abs(places)}`;
      const move = span(`move ${tone(places)}`, places === 0 ? "" : text);
      $(".move", this.items.get(id)).replaceWith(move);
    });
  }
}

// Quality

let measured = new Map(); // The last two measurements, by their keys.

const measure = latest($("#quality .error"), async () => {
  if (!version.has_judgments) return;
  const both = sides[1] ? sides.map((side) => side.keys()) : [sides[0].keys(false), sides[0].keys()];
  const known = measured;
  const fresh = new Map();
  const results = [];
  for (const keys of both) {
    const text = JSON.stringify(keys);
    fresh.set(text, fresh.get(text) ?? known.get(text) ?? (await ask("page/measure", keys)));
    results.push(fresh.get(text).profiles[0]);
  }
  if (measured === known) measured = fresh;
  showQuality(...results);
});

function showQuality(before, after) {
  const value = (figures) => figures["nDCG@10"];
  const rowOf = (head, old, now) => {
    const change = +(now - old).toFixed(3);
    const cell = (text, className = "") => make("td", { className }, text);
    const gain = cell(change ? `${change > 0 ? "+" : ""}${change.toFixed(3)}` : "=", tone(change));
    const cells = [cell(old.toFixed(3)), cell(now.toFixed(3)), gain];
    return make("tr", {}, make("th", { scope: "row" }, head), ...cells);
  };
  const judged = version.queries
    .map((query, index) => ({ ...query, index }))
    .filter(({ id }) => Object.hasOwn(before.queries, id))
    .map((one) => ({ ...one, old: value(before.queries[one.id]), now: value(after.queries[one.id]) }))
    .sort((a, b) => Math.abs(b.now - b.old) - Math.abs(a.now - a.old));
  const rows = judged.slice(0, MOST_QUERIES_LISTED).map(({ id, text, index, old, now }) => {
    const link = make("button", { type: "button", onclick: () => openQuery(index) }, text || id);
    return rowOf(link, old, now);
  });
  const heads = ["query", ...(sides[1] ? ["A", "B"] : ["saved", "now"]), "change"];
  $("#quality thead").replaceChildren(make("tr", {}, ...heads.map((text) => make("th", {}, text))));
  const mean = rowOf(`mean of ${judged.length}`, value(before.mean), value(after.mean));
  $("#quality tbody").replaceChildren(mean, ...rows);
}

// Without documents

const rerank = latest($("#rerank .error"), async () => {
  const lines = $("#candidates").value.split("\n").filter((line) => line.trim());
  const isObject = (line) => version.profiles.length > 0 && line.startsWith("{");
  const texts = lines.map((line) => (isObject(line) ? JSON.parse(line) : line));
  const body = { ...otherKeys(), query: $("#words").value, texts };
  const items = (lines.length > 0 ? await ask("rerank", body) : []).map(({ index, score }, rank) => {
    const cells = [span("rank", `${rank + 1}`), span("text", lines[index])];
    return make("li", { className: "hit head" }, ...cells, span("score", figure(score)));
  });
  $("#rerank .hits").replaceChildren(...items);
});

// The whole

function search() {
  if (!version.searches) return rerank();
  for (const side of sides) side.refresh();
}

async function load() {
  version = await ask("page/version");
  const isFirst = $("#query").hidden;
  $("#unlock").hidden = true;
  $("#query").hidden = false;
  $("#more").hidden = version.profiles.length === 0;
  $("#comparing").hidden = !version.searches;
  $("#rerank").hidden = version.searches;
  $("#quality").hidden = !version.has_judgments;
  $("#saved").hidden = version.queries.length === 0;
  const chosen = $("#saved").value;
  const option = ({ id, text }, index) => new Option(`${id} ${text}`.slice(0, 80), index);
  $("#saved").replaceChildren(new Option("No saved query", ""));
  version.queries.forEach((query, index) => $("#saved").append(option(query, index)));
  $("#saved").value = chosen;
  if (isFirst) {
    const profile = version.queries.length > 0 ? await chooseQuery(0) : undefined;
    if (version.searches) sides = [new Side("A", profile)];
    $("#words").focus();
  }
  for (const side of sides) side.show(side.profile.name);
  measured = new Map();
  search();
  measure();
}

// Loads again whenever the server has.
let loaded;
const watch = latest($("#trouble"), async () => {
  const health = JSON.stringify(await ask("health"));
  if (health !== loaded) await load();
  loaded = health;
  if (version.failure) throw new Error(`The changed files are not in service: ${version.failure}`);
});

$("#words").oninput = $("#candidates").oninput = search;
$("#keys").oninput = () => (sides.forEach((side) => side.showInputs()), search());
$("#saved").onchange = () => openQuery($("#saved").value);
$("#query").onsubmit = (event) => (event.preventDefault(), search());
$("#unlock").onsubmit = (event) => (event.preventDefault(), watch());
$("#compare").onchange = () => {
  sides.splice(1)[0]?.element.remove();
  if ($("#compare").checked) {
    const other = version.profiles.find((profile) => profile !== sides[0].profile);
    sides.push(new Side("B", other?.name));
  }
  search();
  measure();
};
watch();
setInterval(() => $("#unlock").hidden && !document.hidden && watch(), 1000);
