/** Deciding items, one key each. A decision shows the next item at once, and returns to its own if it fails. */
import { button, el, fill, setPressed } from "../dom.js";
import { loadWidget } from "../widgets/index.js";
import { compare } from "./compare.js";
import { Docket } from "./docket.js";
import { count, empty, number, own } from "./parts.js";
import { patch } from "./patch.js";
import { standing, votesPanel } from "./votes.js";

const QUEUES = new Map([
  ["split", { title: "To decide", none: "No item waits for a decision." }],
  ["covered", { title: "Split, with a label", none: "The stage’s split label or senior worker has settled no item." }],
  ["likely-wrong", { title: "Likely wrong", none: "“turnmark assist review” lists the labels that a model doubts." }],
  ["decided", { title: "Decided", none: "No item has been decided." }],
]);

export function showAdjudication(root, { stage: { question }, api, link, say, refresh, place }) {
  const isChoice = question.kind === "choice";
  const queue = QUEUES.has(place.get("queue")) ? place.get("queue") : "split";
  const docket = new Docket(api, queue, place.get("item"));
  const tabs = el("nav.queues", { "aria-label": "Queues" });
  const heading = el("header");
  const surface = el("div.surface");
  const side = el("aside", { "aria-label": "Votes and comments" });
  const tools = el("div.actions");
  const field = el("input", { type: "text", dir: "auto", maxlength: 5000, "aria-label": "Comment on the decision", placeholder: "Comment (C)", onkeydown: leaveField });
  const desk = el(`section.docket.for-${question.kind}`, { tabindex: -1 }, heading, surface, side, el("footer", {}, tools, field));
  fill(root, tabs, desk);

  let entry, surfaceKey, mount;
  let editing = false;
  let draft = null; // an edit that was left, by the item's id
  let onlyDifferences = false;
  let showing = 0;

  const failed = (error) => say(`That failed: ${error.message}`, { failed: true });
  const ready = Promise.all([loadWidget(question.kind), docket.extend()]).then(([loaded]) => (mount = loaded));

  function leaveField(event) {
    if (!event.isComposing && ["Enter", "Escape"].includes(event.key)) desk.focus({ preventScroll: true });
  }

  /** Until the item is there, no key decides anything. */
  async function show() {
    const turn = ++showing;
    entry = surfaceKey = null;
    editing = false;
    desk.removeAttribute("data-item");
    let found, failure;
    try {
      found = await docket.read();
    } catch (error) {
      failure = empty("This item cannot be shown", error.message);
    }
    if (turn !== showing || !root.isConnected) return;
    entry = found;
    field.value = entry?.decision?.comment ?? "";
    if (entry) drawItem();
    else fill(surface, failure ?? ending());
    fill(side, entry ? votesPanel(entry, question) : null);
    drawFrame();
    desk.dataset.item = entry?.id ?? "";
  }

  function ending() {
    const { ids, decided } = docket;
    if (!ids.length) return empty("Nothing here", QUEUES.get(queue).none);
    return empty("The end of the queue", `You decided ${number(decided.size)} of ${count(ids.length, "item")}. New ones appear here as people work.`);
  }

  function drawItem(from) {
    const options = { question, item: entry.item, loadImage: api.loadImage };
    const { id } = entry;
    desk.classList.toggle("editing", isChoice || editing);
    if (isChoice || editing) {
      const value = isChoice ? (entry.decision?.value ?? entry.merge) : from;
      const widget = mount(surface, { ...options, value, onAnswer: decide, onChange: (now) => (draft = { id, from, now }) });
      surfaceKey = widget.key;
    } else {
      surfaceKey = compare(surface, { ...options, mount, entry, onlyDifferences, take: decide, edit });
    }
    if (document.activeElement === document.body) desk.focus({ preventScroll: true });
  }

  function edit(from) {
    editing = true;
    const resumes = draft?.id === entry.id && draft.from === from;
    drawItem(resumes ? draft.now : from);
    drawFrame();
  }

  function redraw(change) {
    change();
    drawItem();
    drawFrame();
  }

  const COMMANDS = [
    { key: "[", label: "Back", can: () => docket.position > 0, run: () => move(-1) },
    { key: "s", label: "Skip", can: () => docket.id != null, run: () => move(1) },
    { key: "u", label: "Undo", can: () => docket.past.length > 0, run: undo },
    { key: "-", label: "Withdraw", shown: () => entry?.decision, run: () => stay(docket.decide(entry, null), "Withdrew the decision.") },
    { key: "+", label: "Use as a check", can: () => entry?.label != null, pressed: () => entry?.check, run: toggleCheck },
    { key: "d", label: "Only turns that differ", shown: () => question.kind === "spans" && entry && !editing, pressed: () => onlyDifferences, run: () => redraw(() => (onlyDifferences = !onlyDifferences)) },
    { key: "Escape", label: "Back to the answers", shown: () => editing, run: () => redraw(() => (editing = false)) },
  ];
  const offered = () => COMMANDS.filter(({ shown }) => !shown || shown());

  function drawFrame() {
    const at = docket.id != null && el("p.muted.position", {}, `${number(docket.position + 1)} of ${number(docket.ids.length)}`);
    patch(heading, el("h2", {}, docket.id == null ? QUEUES.get(queue).title : own(docket.id)), entry && standing(entry, question), at);
    const buttons = offered().map(({ key, label, can, pressed, run }) => {
      const node = button(".quiet", key, () => (!can || can()) && run(), label);
      node.dataset.key = key;
      node.disabled = can ? !can() : false;
      if (pressed) setPressed(node, pressed());
      return node;
    });
    patch(tools, buttons);
    field.hidden = !entry;
  }

  function move(by) {
    docket.move(by);
    show();
  }

  function decide(value) {
    if (!entry) return;
    const { id } = entry;
    const stored = docket.decide(entry, value, field.value);
    docket.moveOn();
    show();
    stored.then(
      () => say(`Decided ${id}${isChoice ? `: ${[value].flat().join(", ") || "no label"}` : ""}`),
      (error) => (failed(error), show()),
    );
  }

  /** For a change that leaves the lead on the same item. */
  function stay(change, words) {
    change.then((reply) => (say(typeof words === "string" ? words : words(reply)), refresh()), failed);
    show();
  }

  function undo() {
    stay(docket.undo(), "Took the last decision back.");
  }

  function toggleCheck() {
    const words = ({ check, checks }) => `${check ? "It is a check now, and every page hides one" : "It is no longer a check"}. The stage has ${count(checks, "check")}.`;
    stay(docket.send("/checks", { item: entry.id, check: !entry.check }), words);
  }

  function key(name, event) {
    const widgetsEscape = name === "Escape" && surface.querySelector(".aimed, .selected");
    const command = !widgetsEscape && offered().find((each) => each.key === (name === "]" ? "s" : name));
    if (name === "c" && entry) field.focus();
    else if (!command) return Boolean(surfaceKey?.(name, event));
    else if (!command.can || command.can()) command.run();
    return true;
  }

  async function update({ queues }) {
    const listed = [...QUEUES].filter(([name]) => queues[name] || [queue, "split", "decided"].includes(name));
    const tab = ([name, { title }]) => link({ view: "adjudicate", queue: name }, { "aria-current": name === queue && "page" }, title, el("b", {}, number(queues[name])));
    patch(tabs, listed.map(tab));
    if (!mount) return;
    const ended = docket.id == null;
    await docket.extend().catch(() => {}); // the next update tries again
    if (ended && docket.id != null) show();
    else drawFrame();
  }

  ready.then(show, (error) => fill(surface, empty("The queue cannot be shown", `${error.message} Reload the page.`)));
  return { update, key };
}
