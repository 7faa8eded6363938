// Keeps the parts of the page that the station sends up to date, and says so when they no longer are.

import { paintFetched, paintSent, release } from "./pictures.js";

const SILENCE_MS = 1500; // The station sends four beats a second.
const RETRY_MS = 1000;
const PICTURE_WAIT_MS = 80;

const page = document.documentElement;
const drawn = new Set();
const asSent = new WeakMap();
let source = null;
let openedMs = 0;
let heardMs = 0;
let quickestMs = Infinity;
let drawing = Promise.resolve();

function connect() {
  disconnect();
  openedMs = performance.now();
  quickestMs = Infinity;
  const opened = (source = new EventSource(`/events?topic=${document.body.dataset.topic}`));
  opened.onmessage = (event) => {
    const { sent_ms: sentMs, parts } = JSON.parse(event.data);
    if (isLate(sentMs)) return lose();
    heardMs = performance.now();
    drawing = drawing.then(() => draw(parts, opened)).catch((error) => {
      lose();
      reportError(error);
    });
  };
  opened.onerror = () => {
    if (opened.readyState === EventSource.CLOSED) checkSignIn();
    lose();
  };
}

function disconnect() {
  source?.close();
  source = null;
  for (const element of drawn) element.replaceChildren();
}

function lose() {
  disconnect();
  page.dataset.link = "lost";
}

// A slow link delivers old verdicts in good order. The two clocks need not agree to show that: only the delay's growth
// matters, and the small allowance at each beat covers their drift.
function isLate(sentMs) {
  const delayMs = performance.now() - sentMs;
  quickestMs = Math.min(quickestMs + 0.1, delayMs);
  return delayMs - quickestMs > SILENCE_MS;
}

async function draw(parts, from) {
  const ready = Object.entries(parts).map(([id, html]) => [document.getElementById(id), parse(html)]);
  // Decoding first lets a verdict and its pictures appear together, with no flicker.
  const pictures = ready.flatMap(([, content]) => paintSent(content));
  if (pictures.length) {
    const patience = new Promise((resolve) => setTimeout(resolve, PICTURE_WAIT_MS));
    await Promise.race([Promise.allSettled(pictures), patience]);
  }
  if (from !== source) return;
  for (const [element, content] of ready) if (element) replace(element, content);
  if (page.dataset.link !== "live") page.dataset.link = "live";
}

function parse(html) {
  const holder = document.createElement("template");
  holder.innerHTML = html;
  return document.importNode(holder.content, true);
}

// Children that have an id and did not change are kept, so that their pictures are not fetched again.
function replace(element, content) {
  for (const child of [...content.children].filter(({ id }) => id)) {
    const present = document.getElementById(child.id);
    if (asSent.get(present) === child.outerHTML) child.replaceWith(present);
    else asSent.set(child, child.outerHTML);
  }
  release(element);
  element.replaceChildren(content);
  paintFetched(element);
  drawn.add(element);
  element.dispatchEvent(new Event("drawn"));
}

async function checkSignIn() {
  const answer = await fetch("/", { cache: "no-store" }).catch(() => null);
  if (answer?.status === 401 || answer?.url.includes("/sign-in")) location.reload();
}

function watch() {
  if (document.hidden) return;
  const nowMs = performance.now();
  if (source && heardMs > openedMs && nowMs - heardMs > SILENCE_MS) lose();
  else if (source && heardMs <= openedMs && nowMs - openedMs > SILENCE_MS) {
    page.dataset.link = "lost";
    if (nowMs - openedMs > 3 * SILENCE_MS) connect();
  } else if (!source && nowMs - openedMs > RETRY_MS) connect();
}

// A hidden tab costs the station nothing, and shows nothing old when it comes back.
function pause() {
  disconnect();
  page.dataset.link = "connecting";
}

document.addEventListener("visibilitychange", () => (document.hidden ? pause() : connect()));
addEventListener("pagehide", pause);
setInterval(watch, 100);
if (!document.hidden) connect();
