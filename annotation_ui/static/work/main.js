/** The served page, from its link to a stage: `/work#TOKEN`, `/work?stage=NAME#TOKEN` or `/join#LINK`. */
import { createDesk } from "../desk/desk.js";
import { button, el } from "../dom.js";
import { backoff, createApi, stagePath } from "./api.js";
import { Outbox } from "./outbox.js";
import { showSaving } from "./saving.js";
import { askConsent, askStage, showFailure, showMessage } from "./screens.js";
import { Session } from "./session.js";
import { fingerprint, Shelf } from "./shelf.js";

const desk = createDesk(document.getElementById("desk"));

/** Repeats a request for as long as its failure may pass. */
async function patiently(request) {
  for (const waits = backoff(500, 15000); ; ) {
    try {
      return await request();
    } catch (error) {
      if (!error.passing) throw error;
      showMessage(desk, error.status === 429 ? "busy" : "offline");
      await new Promise((resolve) => setTimeout(resolve, waits.nextMs()));
    }
  }
}

/** The open link makes one worker for each browser, and the address becomes that worker's private link. */
async function join(link) {
  const joined = new Shelf("localStorage", "turnmark:joined:");
  const token = joined.get(fingerprint(link)) ?? (await patiently(() => createApi().post("join", { link }))).token;
  joined.set(fingerprint(link), token);
  history.replaceState(null, "", `work${location.search}#${token}`);
  return token;
}

async function main() {
  desk.setTitle("turnmark");
  // Mail programs take a closing bracket or full stop for part of the link.
  let token = /^[\w-]*/.exec(location.hash.slice(1))[0];
  if (!token) return showMessage(desk, "welcome");
  if (location.pathname.endsWith("/join")) token = await join(token);

  const api = createApi(token);
  const scope = `turnmark:${fingerprint(token)}`;
  const tab = new Shelf("sessionStorage", `${scope}:`);
  let me = await patiently(() => api.get("me"));
  const outbox = new Outbox(api, scope);
  desk.setTitle(me.project);
  showSaving(desk, outbox);
  desk.extras.append(el("bdi.worker", {}, me.worker));

  async function consent() {
    const accept = await askConsent(desk, me.consent.html);
    await patiently(() => api.post("consent", { accept }));
  }
  if (me.consent?.given === null) {
    await consent();
    me = await patiently(() => api.get("me"));
  }

  const pinned = new URLSearchParams(location.search).get("stage");
  if (!pinned && !me.stages.length) return showMessage(desk, "empty");
  const name = pinned ?? (await pickStage(me, tab, outbox));

  function chooseStage(next) {
    tab.set("stage", next);
    location.reload();
  }
  if (!pinned && me.stages.length > 1) desk.extras.prepend(button(".quiet", null, () => chooseStage(""), "Stages"));
  const exits = {
    chooseStage,
    otherStages: async () => (pinned ? [] : (await api.get("me")).stages.filter((stage) => stage.open && stage.name !== name)),
    reconsider: async () => {
      if (me.consent) await consent().catch(() => {});
      location.reload();
    },
  };
  desk.setTitle(`${me.project} · ${name}`);
  await new Session({ desk, api, outbox, scope, name, exits }).start(await patiently(() => api.get(stagePath(name))));
}

/** The stage that this tab was on, or the only one with work; else the worker chooses. */
async function pickStage({ stages, consent }, tab, outbox) {
  const remembered = tab.get("stage"); // empty if the worker asked for the list
  const open = stages.filter((stage) => stage.open);
  let name = stages.find((stage) => stage.name === remembered)?.name;
  if (!name && (remembered === "" || open.length > 1) && consent?.given !== false) {
    outbox.send();
    name = await askStage(desk, stages);
  }
  name ??= (open[0] ?? stages.findLast((stage) => stage.answered > 0) ?? stages[0]).name;
  tab.set("stage", name);
  return name;
}

addEventListener("hashchange", () => location.reload());
main().catch((error) => showFailure(desk, error));
