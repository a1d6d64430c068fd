/** Beside an item: its label, votes and comments, and what a model doubts. */
import { el } from "../dom.js";
import { bar, count, own, tag } from "./parts.js";

const words = (value) => [value].flat().join(", ") || "no label";

function tally(votes) {
  const groups = new Map();
  for (const vote of votes) groups.set(words(vote.value), [...(groups.get(words(vote.value)) ?? []), vote.worker]);
  const rows = [...groups].sort(([, a], [, b]) => b.length - a.length).map(([label, workers]) =>
    el("li", {}, own(label), el("b", {}, String(workers.length)), bar(workers.length / votes.length), el("p.muted", {}, own(workers.join(", ")))),
  );
  return el("ul.tally", {}, rows);
}

/** The line over an item: where its label stands. */
export function standing({ label, reason, decision, check }, question) {
  const named = question.kind === "choice" && label != null && el("b", {}, own(words(label)));
  const by = decision && `decided by ${decision.by ?? "you"}`;
  return [named, tag(by ?? reason, decision ? "cleared" : reason), check && tag("check", "cleared")];
}

export function votesPanel({ votes, target, doubts, decision }, question) {
  const isChoice = question.kind === "choice";
  const counted = votes.filter((vote) => !vote.uncounted);
  const section = (title, rows) => rows.length > 0 && el("section", {}, el("h3", {}, title), el("ul.remarks", {}, rows));
  const remark = (who, text) => el("li", {}, el("p.said", { dir: "auto" }, text), el("p.muted", {}, who));
  const gave = (vote) => [own(vote.worker), isChoice && vote.value != null && [": ", own(words(vote.value))], vote.uncounted && tag(vote.uncounted)].flat();
  const comments = votes.filter((vote) => vote.comment).map((vote) => remark(gave(vote), vote.comment));
  const size = counted.length < target ? `${counted.length} of ${count(target, "vote")}` : count(counted.length, "vote");
  return [
    isChoice && el("section", {}, el("h3", {}, size), tally(counted)),
    section("Comments", [...comments, ...(decision?.comment ? [remark("with the decision", decision.comment)] : [])]),
    section("Not counted", votes.filter((vote) => vote.uncounted).map((vote) => el("li.muted", {}, gave(vote)))),
    section("A model doubts", doubts.map((row) => remark(`margin ${row.margin}`, `${row.object ? `${row.object}: ` : ""}${row.suggested}, not ${row.current}`))),
  ];
}
