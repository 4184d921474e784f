// Keeps the page in step with its address and with the store.

import { PICTURE, address, changed, described, follow, go, placeKind, settle, without } from "./address.js";
import { drawAskedChoices, drawTyped, listenToChoices } from "./choices.js";
import { $, count, element } from "./dom.js";
import { drawLists, listenToLists, markCurrent } from "./find.js";
import { listenToHistory } from "./history.js";
import { drawPlot, expectPlot } from "./plot.js";
import { Lane, ask, fetchFile } from "./server.js";
import { markPeriod } from "./sheet.js";
import { drawHome, drawView } from "./view.js";

const POLL_MS = 2000;
// A feed goes stale without any commit, so the first screen is drawn again this often.
const HOME_MS = 60_000;

const lane = new Lane();
// The answer that is on the page, with what it answers and when it came. It is null while there is none.
let shown = null;
let loading = Promise.resolve();

// The part of the address that decides the rows.
const question = () => `${without(PICTURE)}`;

function drawFrame() {
  const { name, choice, range, asOf } = described();
  const isHome = !placeKind();
  document.title = [name, choice, range, !isHome && asOf, "VintageDB"].filter(Boolean).join(" \u00b7 ");
  $("title").textContent = name;
  $("home").hidden = !isHome;
  $("controls").hidden = isHome;
  $("view").hidden = isHome;
}

function setState(state, words = null) {
  document.body.className = state;
  if (words !== null) $("caption").textContent = $("health").textContent = words;
}

function draw() {
  $("failure").hidden = true;
  drawFrame();
  drawTyped();
  expectPlot();
  markCurrent();
  if (shown?.question === question()) drawPicture();
  else reload();
}

function drawPicture() {
  if (!shown || !placeKind()) return;
  markPeriod($("rows"));
  drawPlot(shown.answer);
}

// Takes away what is shown, and asks for the view at the newest commit.
function reload() {
  shown = null;
  $("failure").hidden = true;
  setState("is-loading", "Loading\u2026");
  load();
}

function load() {
  loading = lane.run(async (signal) => {
    const answer = await ask("view", address, signal);
    if (answer.symbols?.length && !address.has("symbol")) settle({ symbol: answer.symbols });
    shown = { answer, question: question(), at: Date.now() };
    $("moved").hidden = true;
    $("failure").hidden = true;
    setState("is-shown");
    drawFrame();
    (placeKind() ? drawView : drawHome)(answer);
    drawLists(answer.commit.mark);
    drawPicture();
  }, () => {
    shown = null;
    $("moved").hidden = true;
    setState("has-failed", "This view could not be loaded.");
    drawAskedChoices();
    drawLists(null);
  });
}

// Waits for the view under way, and gives it unless it failed.
async function loaded() {
  let awaited;
  while (awaited !== loading) await (awaited = loading);
  return shown?.answer;
}

// A view stays as it is until its reader asks for the update, so that nothing moves under their eyes.
async function watchStore() {
  const watched = shown;
  if (watched && !document.hidden) {
    const newest = await ask("commit").catch(() => null);
    if (shown === watched) compare(newest);
  }
  setTimeout(watchStore, POLL_MS);
}

function compare(newest) {
  const { commit } = shown.answer;
  $("moved").hidden = newest?.mark === commit.mark;
  $("moved-text").textContent = newest
    ? `The store has moved on: this is commit ${count(commit.number)}, and the newest is ${count(newest.number)}.`
    : "The server does not answer, so this may be out of date.";
  if (newest && !placeKind() && Date.now() - shown.at > HOME_MS) {
    shown.at = Date.now();
    load();
  }
}

async function download() {
  const view = await loaded();
  if (!view) return;
  const { subject, choice, range, asOf } = described();
  const known = asOf ?? (view.history.current ? `as of ${view.history.current}` : "latest");
  const name = [subject, choice, range, known].join(" ").replace(/[^\p{L}\p{N}.-]+/gu, "_");
  const href = URL.createObjectURL(await fetchFile("download", [...address, ["commit", view.commit.number]]));
  element("a", { href, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

listenToLists();
listenToChoices();
listenToHistory(loaded);
$("update").onclick = reload;
$("retry").onclick = reload;
$("since").onchange = () => go(changed({ since: $("since").value, changes_page: null }));
$("download").onclick = () => new Lane().run(download);
$("token").onchange = () => {
  sessionStorage.setItem("token", $("token").value.trim());
  reload();
};
addEventListener("resize", drawPicture);
follow(draw);
draw();
watchStore();
