"use strict";
// Only what the page shows is put into the document, so the size of a project costs little.
const MOST_FOUND = 100, MOST_IN_LAYER = 30, BOX = { width: 190, height: 24, across: 240, down: 32 };
const data = JSON.parse(document.getElementById("data").textContent);
const byId = new Map(data.nodes.map(node => [node.unique_id, Object.assign(node, { above: [], below: [] })]));
const listed = data.nodes.filter(node => !node.hidden).sort((a, b) => (a.name < b.name ? -1 : 1));
const [main, search, found, tree] = ["main", "#search", "#found", "#tree"].map(s => document.querySelector(s));
let depth = 2;

for (const node of data.nodes)
  for (const parent of (node.parents || []).map(id => byId.get(id)))
    if (parent && node.resource_type !== "test") { node.above.push(parent); parent.below.push(node); }

function filled(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}
const tag = (name, attributes, ...children) => filled(document.createElement(name), attributes, children);
const shape = (name, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
const address = node => "#" + encodeURIComponent(node.unique_id);
const link = (node, ...more) => tag("a", { href: address(node), title: node.name }, node.name, ...more);
// The only HTML in the data is Markdown that was rendered with raw HTML switched off.
const described = html => Object.assign(tag("div", {}), { innerHTML: html || "" });
const section = (title, content) => (content ? [tag("h2", {}, title), content] : []);
const table = (head, rows) => rows.length && tag("table", {},
  head && tag("tr", {}, head.map(text => tag("th", {}, text))),
  rows.map(row => tag("tr", {}, row.map(cell => tag("td", {}, cell)))));

function branch(nodes, level) {
  const folders = new Map(), leaves = [];
  for (const node of nodes) {
    const name = [node.package, ...node.file.split("/").slice(0, -1)][level];
    if (name === undefined) leaves.push(link(node));
    else (folders.get(name) || folders.set(name, []).get(name)).push(node);
  }
  const opened = [...folders].sort((a, b) => (a[0] < b[0] ? -1 : 1)).map(([name, inside]) => {
    const folder = tag("details", {}, tag("summary", {}, name, " ", tag("small", {}, String(inside.length))));
    folder.addEventListener("toggle", () => filled(folder, {}, branch(inside, level + 1)), { once: true });
    folder.open = level === 0 && name === data.project;
    return folder;
  });
  return [...opened, ...leaves];
}

function rank(node, words) {
  const plain = text => (text || "").replace(/<[^>]*>/g, " ");
  node.words ??= [node.name, node.file, plain(node.description), node.facts?.Tags,
    ...(node.columns || []).map(([name, , text]) => `${name} ${plain(text)}`)].join(" ").toLowerCase();
  if (!words.every(word => node.words.includes(word))) return 0;
  const name = node.name.toLowerCase();
  return name === words[0] ? 3 : words.every(word => name.includes(word)) ? 2 : 1;
}

function find() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const hits = words.length ? listed.map(node => [rank(node, words), node]).filter(([score]) => score) : [];
  hits.sort((a, b) => b[0] - a[0]);
  tree.hidden = words.length > 0;
  found.replaceChildren(
    tag("small", {}, words.length && `${hits.length.toLocaleString("en")} found`),
    ...hits.slice(0, MOST_FOUND).map(([, node]) => link(node, " ", tag("small", {}, node.resource_type))));
}

// Each node stands as far from this one as its longest way there, so that every edge points right.
function layers(node, side) {
  const distance = new Map();
  for (let step = 1, edge = [node]; step <= depth && edge.length; step++) {
    edge = [...new Set(edge.flatMap(other => other[side]))];
    for (const other of edge) distance.set(other, step);
  }
  const result = [];
  for (const [other, step] of distance) (result[step - 1] ??= []).push(other);
  return result.filter(Boolean);
}

function lineage(node) {
  const columns = [...layers(node, "above").reverse(), [node], ...layers(node, "below")];
  const rows = Math.max(...columns.map(column => Math.min(column.length, MOST_IN_LAYER + 1)));
  const places = new Map(), parts = [];
  columns.forEach((column, index) => {
    const x = 10 + index * BOX.across, top = 10 + ((rows - Math.min(column.length, MOST_IN_LAYER + 1)) * BOX.down) / 2;
    column.slice(0, MOST_IN_LAYER).forEach((other, row) => places.set(other, [x, top + row * BOX.down]));
    if (column.length > MOST_IN_LAYER)
      parts.push(shape("text", { x, y: top + MOST_IN_LAYER * BOX.down + 16 }, `and ${column.length - MOST_IN_LAYER} more`));
  });
  for (const [other, [x, y]] of places) {
    for (const [fromX, fromY] of other.above.map(parent => places.get(parent)).filter(Boolean)) {
      const [start, one, two] = [fromX + BOX.width, fromY + BOX.height / 2, y + BOX.height / 2];
      parts.unshift(shape("path", { d: `M${start} ${one}C${start + 30} ${one} ${x - 30} ${two} ${x} ${two}` }));
    }
    parts.push(shape("a", { href: address(other), class: `${other.resource_type} ${other === node ? "own" : ""}` },
      shape("title", {}, other.unique_id), shape("rect", { x, y, rx: 4, width: BOX.width, height: BOX.height }),
      shape("text", { x: x + 6, y: y + 16 }, other.name.length > 26 ? other.name.slice(0, 25) + "…" : other.name)));
  }
  const size = { width: (columns.length - 1) * BOX.across + BOX.width + 20, height: rows * BOX.down + 12 };
  const choice = tag("select", { "aria-label": "Steps" }, [1, 2, 3, 5, 10].map(n => new Option(n, n, false, n === depth)));
  choice.addEventListener("change", () => { depth = Number(choice.value); show(); });
  return tag("div", {}, tag("small", {}, "Steps each way: ", choice), tag("div", { class: "lineage" }, shape("svg", size, parts)));
}

function page(node) {
  const tests = node.tests || [], code = text => text && tag("pre", {}, text.trim());
  const testsOf = name => tests.filter(([, , column]) => column?.replaceAll('"', "").toLowerCase() === name.toLowerCase());
  const columns = (node.columns || []).map(([name, type, text]) =>
    [name, type, described(text), testsOf(name).map(([, kind]) => kind).join(", ")]);
  const takesArguments = ["macro", "function"].includes(node.resource_type);
  const links = nodes => nodes.length && tag("div", {}, nodes.flatMap(other => [link(other), " · "]).slice(0, -1));
  return [
    tag("h1", {}, node.name), tag("small", {}, `${node.resource_type} · ${node.package}/${node.file}`),
    described(node.description),
    ...section("Details", table(null, Object.entries(node.facts || {}))),
    ...section("Lineage", node.above.length + node.below.length && lineage(node)),
    ...section(takesArguments ? "Arguments" : "Columns", table(["Name", "Type", "Description", takesArguments ? "" : "Tests"], columns)),
    ...section("Tests", table(["Name", "Kind", "Column"], tests)),
    ...section("Depends on", links(node.above)), ...section("Referenced by", links(node.below)),
    ...section("Code", code(node.code)), ...section("Compiled", code(node.compiled)),
  ];
}

function overview() {
  const counts = new Map();
  for (const node of listed) counts.set(node.resource_type, (counts.get(node.resource_type) || 0) + 1);
  return [tag("h1", {}, data.project), tag("small", {}, `Made ${data.made.slice(0, 16).replace("T", " ")} UTC`),
    described(data.overview), ...section("Contents", table(null, [...counts].sort().map(([kind, n]) => [kind, n.toLocaleString("en")])))];
}

function show() {
  const node = byId.get(decodeURIComponent(location.hash.slice(1)));
  document.title = node ? `${node.name} · ${data.project}` : data.project;
  main.replaceChildren(...(node ? page(node) : overview()));
  const own = main.querySelector(".own rect"), frame = main.querySelector(".lineage");
  if (own) frame.scrollTo(own.x.baseVal.value - (frame.clientWidth - BOX.width) / 2, own.y.baseVal.value - frame.clientHeight / 2);
}

filled(tree, {}, branch(listed, 0));
search.addEventListener("input", find);
addEventListener("hashchange", () => { show(); main.scrollTo(0, 0); });
show();
