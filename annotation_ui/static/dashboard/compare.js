/** Answers with spans or referents side by side, in read-only widgets, with their differences marked. */
import { button, el, fill, setPressed } from "../dom.js";
import { own, tag } from "./parts.js";

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const allSame = (values) => values.every((value) => same(value, values[0]));

/** Each span with all that is said about it, in reading order, which is also the order of its marks. */
function describeSpans({ spans, links }) {
  const place = ({ turn, start, end }) => `${turn}:${start}-${end}`;
  return spans.map((span, index) => {
    const linked = links.filter((link) => link.from === index).map((link) => [link.type, place(spans[link.to])]);
    return { ...span, text: JSON.stringify([place(span), span.label, span.attributes, linked]) };
  });
}

/** A span is `disputed` unless every column has it, and `differs` if the first does not. Words that only the first marks are `missing`. */
function markSpans(columns, { item, onlyDifferences }) {
  const described = columns.map(({ value }) => describeSpans(value));
  const has = (spans, { text }) => spans.some((other) => other.text === text);
  const shared = (span) => described.every((spans) => has(spans, span));
  const turns = new Set(described.flat().filter((span) => !shared(span)).map((span) => span.turn));
  const visible = (turn) => !onlyDifferences || !turns.size || turns.has(turn);
  columns.forEach(({ node }, at) => {
    node.querySelectorAll("mark").forEach((mark, index) => {
      mark.classList.toggle("disputed", !shared(described[at][index]));
      mark.classList.toggle("differs", !has(described[0], described[at][index]));
    });
    for (const { turn, start, end } of described[0]) {
      for (const word of node.querySelectorAll(`.text[data-turn="${turn}"] > [data-start]`)) {
        if (word.dataset.start >= start && word.dataset.end <= end) word.classList.add("missing");
      }
    }
    node.querySelectorAll(".turn").forEach((row, turn) => {
      row.classList.toggle("differs", turns.has(turn));
      row.hidden = !visible(turn);
    });
    node.querySelector(".dialogue").removeAttribute("tabindex");
    node.style.gridRow = `span ${1 + item.turns.filter((_, turn) => visible(turn)).length}`;
  });
}

/** One dialogue leads, and each column shows its scene for the phrase that is current there. Returns `step`. */
function markReferents(columns, lead) {
  const marks = [...lead.querySelectorAll("mark[data-span]")];
  const answers = (mark) => columns.map(({ value }) => value[mark.dataset.span]);
  const differing = marks.filter((mark) => !allSame(answers(mark)));
  const stops = differing.length ? differing : marks;
  const position = el("p.muted.phrase", { role: "status" });
  lead.append(position);

  function follow(mark) {
    const given = answers(mark);
    const disputed = (id) => !allSame(given.map(({ entities }) => entities.includes(id)));
    columns.forEach(({ node }, at) => {
      const twin = node.querySelectorAll("mark[data-span]")[marks.indexOf(mark)];
      twin.click();
      fill(node.querySelector(".view .speaker"), own(twin.dataset.tags)).classList.toggle("differs", !same(given[at], given[0]));
      for (const entity of node.querySelectorAll("[data-entity]")) {
        entity.classList.toggle("differs", disputed(entity.dataset.entity));
        entity.tabIndex = -1;
      }
    });
    const place = differing.includes(mark) ? `Difference ${differing.indexOf(mark) + 1} of ${differing.length}` : "All agree here";
    fill(position, `${place}: `, el("q", {}, own(mark.textContent)), " · ← → or a click moves between phrases");
  }
  for (const mark of marks) {
    mark.classList.toggle("differs", differing.includes(mark));
    mark.addEventListener("click", () => follow(mark));
  }
  stops[0]?.click();

  return function step(by) {
    const at = marks.findIndex((mark) => mark.classList.contains("current"));
    const beyond = stops.filter((mark) => (marks.indexOf(mark) - at) * by > 0);
    beyond.at(by > 0 ? 0 : -1)?.click();
  };
}

/** Returns `key`. `take` and `edit` are called with an answer. */
export function compare(root, { mount, question, entry, loadImage, onlyDifferences, take, edit }) {
  const { item, merge, decision, votes } = entry;
  const given = votes.filter((vote) => vote.value != null && (!vote.uncounted || vote.uncounted === "model"));
  const columns = [
    ...(merge ? [{ title: "Merge", key: "m", value: merge }] : []),
    ...given.map(({ worker, value, uncounted }, index) => ({ title: worker, key: "123456789"[index], value, uncounted })),
  ];
  if (decision && !columns.some(({ value }) => same(value, decision.value))) columns.unshift({ title: "Decision", value: decision.value });
  const start = decision?.value ?? merge ?? undefined;
  if (!columns.length) columns.push({ title: "No answer yet", key: null, value: null });

  const edited = columns.find(({ value }) => same(value ?? undefined, start));
  for (const column of columns) {
    const { title, key, value, uncounted } = column;
    const taking = value ? button("", key, () => take(value), own(title), uncounted && tag(uncounted)) : el("b", {}, title);
    if (decision && value) setPressed(taking, same(value, decision.value));
    const editing = button(".quiet", column === edited && "e", () => edit(value), "Edit");
    editing.setAttribute("aria-label", `Edit, starting from ${title}`);
    column.holder = el("div.answer");
    column.node = el("section.column", { "aria-label": title }, el("header", {}, taking, editing), column.holder);
  }
  const answered = columns.filter(({ value }) => value);
  const lead = question.kind === "referents" && el("div.lead");
  const grid = el("div.columns", { tabindex: 0, role: "group", "aria-label": "Answers" }, columns.map(({ node }) => node));
  const legend = !lead && answered.length > 1 && el("p.muted.legend", {}, el("span.differs", {}, `Not as in ${columns[0].title}`), el("span.missing", {}, "Left unmarked"), el("span.disputed", {}, "Not marked so by all"));
  fill(root, el(`div.compared.of-${question.kind}`, {}, lead, grid, legend));
  const show = (holder, value) => mount(holder, { question, item, value, readOnly: true, loadImage });
  for (const { holder, value } of answered) show(holder, value);
  if (lead) show(lead, start);
  else if (!answered.length) show(columns[0].holder);
  const step = lead ? markReferents(answered, lead) : markSpans(answered, { item, onlyDifferences });

  return function key(name) {
    const chosen = answered.find((column) => column.key === name);
    if (chosen) take(chosen.value);
    else if (name === "e") edit(start);
    else if (step && (name === "ArrowLeft" || name === "ArrowRight")) step(name === "ArrowLeft" ? -1 : 1);
    else return false;
    return true;
  };
}
