/** Numbers in words, and the small parts that the views share. */
import { el } from "../dom.js";

const NONE = "–";

export const number = (value) => (value == null ? NONE : Math.round(value).toLocaleString("en"));
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const decimal = (value, digits = 2) => (value == null ? NONE : value.toFixed(digits).replace("-", "−"));
export const percent = (share) => (share == null ? NONE : `${Math.round(share * 100)}%`);
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (minutes < 1) return "under a minute";
  if (minutes < 60) return `${minutes} min`;
  if (minutes < 600) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return `${number(minutes / 60)} h`;
}

/** The time of day, with the date unless it is today's. */
export function moment(seconds) {
  if (seconds == null) return NONE;
  const date = new Date(seconds * 1000);
  const day = date.toDateString() === new Date().toDateString() ? {} : { day: "numeric", month: "short" };
  return date.toLocaleString("en-GB", { ...day, hour: "2-digit", minute: "2-digit" });
}

/** Users' text, which may run right to left. */
export const own = (text) => el("bdi", {}, text);
export const tag = (text, tone = text) => el("span.tag", { "data-tone": tone }, text);
export const empty = (title, text) => el("div.empty", {}, el("h3", {}, title), el("p", {}, text));

export function bar(share) {
  const filled = el("span");
  filled.style.width = `${Math.max(0, Math.min(1, share || 0)) * 100}%`;
  return el("span.bar", { "aria-hidden": "true" }, filled);
}

export function card(title, aside, ...content) {
  return el("section.card", { "data-key": title }, el("header", {}, el("h2", {}, title), aside && el("p", {}, aside)), ...content);
}

/** A table that scrolls sideways by itself on a narrow screen. */
export function table(name, head, rows) {
  const cells = head.map((cell) => (typeof cell === "string" ? el("th", { scope: "col" }, cell) : cell));
  const node = el("table", {}, el("thead", {}, el("tr", {}, cells)), el("tbody", {}, rows));
  return el("div.scrolls", { tabindex: 0, role: "group", "aria-label": name }, node);
}
