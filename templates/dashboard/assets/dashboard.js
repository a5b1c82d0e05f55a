// Keeps a screen live, posts its forms, and keeps what is typed. The gateway renders all HTML; the `data-` attributes
// in the templates say what an element is to do.

const POLL_MS = 2000;
const SCREEN_TIMEOUT_MS = 10000;
/** A change takes at least this long, so that the second half of a double tap meets a button that is still busy. */
const MIN_BUSY_MS = 400;
const PREVIEW_AFTER_MS = 350;
const NOTICE_MS = 4000;

/**
 * @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Field
 * @typedef {Record<string, string>} Values
 * @typedef {{notice?: string, go?: string, html?: string, fill?: Values, error?: string}} Answer
 * @typedef {{values: Values, request?: string}} Draft
 */

const words = document.body.dataset;
const hasKeyboard = matchMedia("(pointer: fine)").matches;

/**
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {{new (): T}} kind
 * @returns {T[]}
 */
function all(parent, selector, kind) {
  return /** @type {T[]} */ ([...parent.querySelectorAll(selector)].filter((element) => element instanceof kind));
}

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// ---- Keeping the screen live

let shownHtml = "";
let latestRefresh = 0;
/** @type {EventSource | undefined} */
let stream;

/** Gives the screen as the gateway has it now, and whether it differs from what was last shown. */
async function fetchScreen() {
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), SCREEN_TIMEOUT_MS);
  try {
    const response = await fetch(location.origin + location.pathname + location.search, { signal: abort.signal });
    const html = await response.text();
    byId("away").hidden = response.status < 500;
    return { status: response.status, html };
  } catch {
    byId("away").hidden = false;
    return { status: 503, html: "" };
  } finally {
    clearTimeout(timer);
  }
}

/** @param {string} html */
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

async function refresh() {
  const own = ++latestRefresh;
  const { status, html } = await fetchScreen();
  const isInUse = document.querySelector("form[data-typed], form[aria-busy]");
  if (own !== latestRefresh || html === shownHtml || status >= 500 || (status !== 200 && status !== 401 && isInUse)) return;
  const page = parse(html);
  const screen = page.getElementById("screen");
  if (!screen) return;
  // The gateway has been upgraded.
  if (page.body.dataset.assets !== words.assets && !isInUse) return location.reload();
  shownHtml = html;
  document.title = page.title;
  followingTheEnd(() => update(byId("screen"), screen));
  restoreDrafts();
  followReply();
}

/**
 * Makes `shown` like `fresh` with few changes, so that focus, selection and scrolling stay.
 * @param {Node} shown
 * @param {Node} fresh
 */
function update(shown, fresh) {
  if (!(shown instanceof Element && fresh instanceof Element)) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  if (shown.matches("[data-keep], form[data-typed], form[aria-busy]") || shown.isEqualNode(fresh)) return;
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  /** @param {Node} node */
  const kindOf = (node) => (node instanceof Element ? `${node.nodeName} ${node.getAttribute("id")} ${node.hasAttribute("data-keep")}` : node.nodeName);
  const unused = [...shown.childNodes];
  const pairs = [...fresh.childNodes].map((child) => {
    const at = unused.findIndex((old) => kindOf(old) === kindOf(child));
    return { child, old: at < 0 ? undefined : unused.splice(at, 1)[0] };
  });
  unused.forEach((old) => old.remove());
  // An element that is moved loses the focus, so the others move around the one that has it.
  let next = shown.firstChild;
  for (const { child, old } of pairs) {
    if (old && (old === next || old.contains(document.activeElement))) next = old.nextSibling;
    else shown.insertBefore(old ?? child, next);
    if (old) update(old, child);
  }
}

/**
 * Keeps the end of a chat in view through a change, unless the reader has scrolled away from it.
 * @param {() => void} change
 */
function followingTheEnd(change) {
  const page = document.documentElement;
  const wasAtEnd = page.scrollHeight - page.scrollTop - innerHeight < 120;
  change();
  if (wasAtEnd && document.querySelector("[data-follows]")) scrollTo(0, page.scrollHeight);
}

/** Streams the reply that is being written. A hidden tab holds no connection, since a browser has only six. */
function followReply() {
  const [reply] = document.hidden ? [] : all(document, "[data-streams]", HTMLElement);
  const address = reply && new URL(reply.dataset.streams ?? "", location.href).href;
  if (stream?.url === address && stream?.readyState !== EventSource.CLOSED) return;
  stream?.close();
  stream = address ? new EventSource(address) : undefined;
  stream?.addEventListener("message", (event) => {
    /** @type {{html: string, has_step: boolean}} */
    const { html, has_step } = JSON.parse(event.data);
    followingTheEnd(() => (reply.innerHTML = html));
    if (has_step) refresh();
  });
}

/** A screen that is slow to make is asked for less often. */
async function poll() {
  for (let took = 0; ; ) {
    await sleep(Math.min(Math.max(POLL_MS, 10 * took), SCREEN_TIMEOUT_MS));
    const began = performance.now();
    if (!document.hidden) await refresh();
    took = performance.now() - began;
  }
}

// ---- Keeping what is typed

/** @param {HTMLFormElement} form */
function fieldsOf(form) {
  const fields = /** @type {Field[]} */ ([...form.querySelectorAll("input[name], textarea[name], select[name]")]);
  return fields.filter((field) => field.type !== "password" && field.type !== "file");
}

/** @param {Field} field */
const valueOf = (field) => (field instanceof HTMLInputElement && field.type === "checkbox" && !field.checked ? "" : field.value);

/** @param {HTMLFormElement} form */
const valuesOf = (form) => Object.fromEntries(fieldsOf(form).map((field) => [field.name, valueOf(field)]));

/**
 * @param {HTMLFormElement} form
 * @param {Values} values
 */
function typeInto(form, values) {
  for (const field of fieldsOf(form).filter((field) => field.name in values)) {
    const value = values[field.name];
    if (field instanceof HTMLSelectElement && ![...field.options].some((option) => option.value === value)) field.add(new Option(value));
    if (field instanceof HTMLInputElement && field.type === "checkbox") field.checked = value !== "";
    else field.value = value;
  }
}

/** @param {HTMLFormElement} form */
const keyOf = (form) => `${location.pathname}${location.search}#${form.getAttribute("id")}`;

/**
 * The draft of each form of this screen. A browser may refuse to store them for longer.
 * @type {Map<string, Draft>}
 */
const drafts = new Map();

/**
 * @param {HTMLFormElement} form
 * @param {Draft | undefined} draft
 */
function keepDraft(form, draft) {
  if (draft) drafts.set(keyOf(form), draft);
  else drafts.delete(keyOf(form));
  try {
    if (draft && form.hasAttribute("data-typed")) sessionStorage.setItem(keyOf(form), JSON.stringify(draft));
    else sessionStorage.removeItem(keyOf(form));
  } catch {
    // It stays in the form.
  }
}

function restoreDrafts() {
  const forms = all(document, "form[id][method=post]", HTMLFormElement);
  // A button that comes back, such as Pause after Resume, stands for a new request.
  [...drafts.keys()].filter((key) => forms.every((form) => keyOf(form) !== key)).forEach((key) => drafts.delete(key));
  for (const form of forms.filter((form) => !form.matches("[data-typed], [aria-busy]"))) {
    try {
      /** @type {Draft | null} */
      const draft = JSON.parse(sessionStorage.getItem(keyOf(form)) ?? "null");
      // Hidden fields say what the form is about. A key that is typed for one provider must not go to another.
      const subject = fieldsOf(form).filter((field) => field.type === "hidden" && field.name !== "version");
      if (!draft || subject.some((field) => field.value !== (draft.values[field.name] ?? field.value))) continue;
      drafts.set(keyOf(form), draft);
      typeInto(form, draft.values);
      form.toggleAttribute("data-typed", true);
    } catch {
      // There is none.
    }
  }
}

/** @param {HTMLFormElement} form */
function onTyped(form) {
  form.toggleAttribute("data-typed", true);
  keepDraft(form, { values: valuesOf(form) });
  showChosenFiles(form);
  previewSoon(form);
}

// ---- Posting forms

/** @param {string} text */
function showNotice(text, isError = false) {
  const notice = Object.assign(document.createElement("p"), { textContent: text, className: isError ? "bad" : "" });
  byId("notice").replaceChildren(notice);
  setTimeout(() => notice.remove(), isError ? 3 * NOTICE_MS : NOTICE_MS);
}

/**
 * A form that is only a button has no place for a result, so its error is a notice.
 * @param {HTMLFormElement} form
 * @param {Answer} answer
 */
function showResult(form, { error, html }) {
  const result = form.querySelector(".result");
  if (!result) return error && showNotice(error, true);
  result.innerHTML = html ?? "";
  if (error) result.append(Object.assign(document.createElement("p"), { textContent: error, className: "note bad" }));
}

/**
 * @param {string} question
 * @param {HTMLButtonElement} button
 * @returns {Promise<boolean>}
 */
function ask(question, button) {
  if (typeof HTMLDialogElement === "undefined") return Promise.resolve(confirm(question));
  const [dialog] = all(document, "#confirm", HTMLDialogElement);
  byId("question").textContent = question;
  const agree = /** @type {HTMLButtonElement} */ (byId("agree"));
  Object.assign(agree, { textContent: button.textContent, className: button.matches(".danger, .quiet") ? "danger" : "primary" });
  // It may open under the finger that is about to tap again.
  agree.disabled = true;
  setTimeout(() => (agree.disabled = false), MIN_BUSY_MS);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true }));
}

const newRequestId = () => [...crypto.getRandomValues(new Uint32Array(4))].map((part) => part.toString(16).padStart(8, "0")).join("");

/**
 * The status is 0 unless the gateway itself has answered.
 * @param {string} address
 * @param {HTMLFormElement} form
 * @param {string} request
 * @returns {Promise<Answer & {status: number}>}
 */
async function post(address, form, request) {
  const data = new FormData(form);
  const body = form.enctype === "multipart/form-data" ? data : new URLSearchParams([...data].map(([name, value]) => [name, `${value}`]));
  try {
    // With the page's own policy, some browsers would send no origin.
    const response = await fetch(address, { method: "POST", body, headers: { "hermes-request": request }, referrerPolicy: "same-origin" });
    if (response.status === 413) return { status: 413, error: words.tooLarge };
    return { ...(await response.json()), status: response.status };
  } catch {
    return { status: 0, error: words.unsent };
  }
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLButtonElement} button
 */
async function submit(form, button) {
  const address = button.getAttribute("formaction") ?? form.getAttribute("action") ?? location.pathname;
  const question = form.dataset.asks;
  if (form.hasAttribute("aria-busy") || !hasSomethingToSend(form)) return;
  form.setAttribute("aria-busy", "true");
  try {
    if (question && !(await ask(question, button))) return;
    // A request whose answer was lost is repeated under its id, so the gateway carries it out once.
    const draft = { values: valuesOf(form), request: drafts.get(keyOf(form))?.request ?? newRequestId() };
    keepDraft(form, draft);
    cancelPreview();
    button.classList.add("busy");
    const [answer] = await Promise.all([post(address, form, draft.request), sleep(form.id === "composer" ? 0 : MIN_BUSY_MS)]);
    if (answer.status !== 0 && answer.status < 500) keepDraft(form, { values: valuesOf(form) });
    showResult(form, answer);
    if (answer.status === 409) await showConflict(form);
    if (answer.status === 200 && !button.hasAttribute("data-changes-nothing")) await finish(form, answer, draft.values);
  } finally {
    form.removeAttribute("aria-busy");
    button.classList.remove("busy");
  }
  shownHtml = "";
  await refresh();
}

/**
 * @param {HTMLFormElement} form
 * @param {Answer} answer
 * @param {Values} sent
 */
async function finish(form, { go, notice, fill }, sent) {
  if (fill) {
    const [filled] = all(document, `#${form.dataset.fills}`, HTMLFormElement);
    typeInto(filled, fill);
    onTyped(filled);
    return filled.scrollIntoView({ behavior: "smooth" });
  }
  const typed = valuesOf(form);
  form.removeAttribute("data-typed");
  keepDraft(form, undefined);
  if (go && go !== location.pathname + location.search) {
    try {
      if (form.id === "post/sign-out") sessionStorage.clear();
      if (notice) sessionStorage.setItem("notice", notice);
      if (form.id === "composer" && typed.text !== sent.text) {
        sessionStorage.setItem(`${go}#composer`, JSON.stringify({ values: { text: typed.text.replace(sent.text, "") } }));
      }
    } catch {
      // The next screen starts without them.
    }
    // The form stays busy until the next screen is there.
    location[form.id === "sign-in" ? "replace" : "assign"](go);
    return sleep(SCREEN_TIMEOUT_MS);
  }
  if (notice) showNotice(notice);
  const fresh = form.querySelector("[name=version]") && (await freshCopyOf(form));
  form.removeAttribute("aria-busy");
  if (fresh) update(form, fresh);
  form.reset();
  showChosenFiles(form);
  // What was typed while the form was on its way stays.
  if (typed.text !== sent.text) {
    typeInto(form, { text: form.id === "composer" ? typed.text.replace(sent.text, "") : typed.text });
    onTyped(form);
  }
  if (form.id === "composer") scrollTo(0, document.documentElement.scrollHeight);
}

/** @param {HTMLFormElement} form */
async function freshCopyOf(form) {
  const fresh = parse((await fetchScreen()).html).getElementById(form.getAttribute("id") ?? "");
  return fresh instanceof HTMLFormElement ? fresh : undefined;
}

/**
 * Shows what somebody else has saved meanwhile. Whoever saves again has seen it, and means to replace it.
 * @param {HTMLFormElement} form
 */
async function showConflict(form) {
  const fresh = await freshCopyOf(form);
  if (!fresh) return;
  const present = fieldsOf(fresh).filter((field) => field.type !== "hidden").map(valueOf).filter(Boolean);
  const advice = Object.assign(document.createElement("p"), { textContent: words.conflict, className: "meta" });
  form.querySelector(".result")?.append(advice, Object.assign(document.createElement("pre"), { textContent: present.join("\n") || "–" }));
  typeInto(form, { version: valuesOf(fresh).version });
  keepDraft(form, { values: valuesOf(form) });
}

let latestPreview = 0;
const cancelPreview = () => ++latestPreview;

/** @param {HTMLFormElement} form */
async function previewSoon(form) {
  if (!form.dataset.previews) return;
  const own = cancelPreview();
  await sleep(PREVIEW_AFTER_MS);
  const answer = own === latestPreview && (await post(form.dataset.previews, form, newRequestId()));
  if (answer && own === latestPreview) showResult(form, answer);
}

// ---- The chat's composer

/** @param {HTMLFormElement} form */
const filesOf = (form) => all(form, "[type=file]", HTMLInputElement).flatMap((input) => [...(input.files ?? [])]);

/**
 * @param {HTMLFormElement} form
 * @param {File[]} files
 */
function chooseFiles(form, files) {
  if (form.hasAttribute("aria-busy")) return;
  const chosen = new DataTransfer();
  files.forEach((file) => chosen.items.add(file));
  all(form, "[type=file]", HTMLInputElement).forEach((input) => (input.files = chosen.files));
  onTyped(form);
}

/**
 * A press on a file's name takes it off again.
 * @param {HTMLFormElement} form
 */
function showChosenFiles(form) {
  const files = filesOf(form);
  /** @param {File} file */
  const button = (file) => {
    const onclick = () => chooseFiles(form, files.filter((other) => other !== file));
    return Object.assign(document.createElement("button"), { type: "button", textContent: `${file.name} ×`, onclick });
  };
  form.querySelector(".chosen")?.replaceChildren(...files.map(button));
}

/** @param {HTMLFormElement} form */
function hasSomethingToSend(form) {
  if (!form.dataset.maxBytes) return true;
  const files = filesOf(form);
  const fits = files.reduce((bytes, file) => bytes + file.size, 0) <= Number(form.dataset.maxBytes);
  if (!fits) showResult(form, { error: words.tooLarge });
  return fits && (files.length > 0 || valuesOf(form).text.trim() !== "");
}

/** @param {Event} event */
const composerOf = (event) => (event.target instanceof HTMLTextAreaElement && event.target.form?.id === "composer" ? event.target.form : undefined);

// ---- Events

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || form.getAttribute("method") !== "post") return;
  event.preventDefault();
  submit(form, event.submitter instanceof HTMLButtonElement ? event.submitter : all(form, "button[class]", HTMLButtonElement)[0]);
});

document.addEventListener("input", (event) => {
  const field = /** @type {Field} */ (event.target);
  if (field.hasAttribute("data-goes")) return location.assign(field.value);
  if (field.form?.getAttribute("method") !== "post") return;
  if (field.dataset.typesInto) typeInto(field.form, { [field.dataset.typesInto]: field.value });
  onTyped(field.form);
});

// With an input method, Enter chooses a word. Safari marks that only by the code 229.
document.addEventListener("keydown", (event) => {
  const form = composerOf(event);
  if (!form || !hasKeyboard || event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  submit(form, all(form, ".primary", HTMLButtonElement)[0]);
});

document.addEventListener("paste", (event) => {
  const [form, data] = [composerOf(event), event.clipboardData];
  if (form && data?.files.length && !data.getData("text/plain")) chooseFiles(form, [...filesOf(form), ...data.files]);
});

// While the gateway is away, a link would lead to the browser's own error page, which does not come back by itself.
document.addEventListener("click", (event) => {
  const link = event.target instanceof Element && event.target.closest("a[href]");
  if (!(link instanceof HTMLAnchorElement) || link.origin !== location.origin || byId("away").hidden) return;
  event.preventDefault();
  fetchScreen().then(({ status }) => status < 500 && location.assign(link.href));
});

document.addEventListener("visibilitychange", () => {
  followReply();
  if (!document.hidden && !isSigningIn) refresh();
});

// A page that comes back from the browser's memory may have left in the middle of a change.
addEventListener("pageshow", (event) => event.persisted && location.reload());
addEventListener("beforeunload", () => document.body.classList.add("loading"));

const isSigningIn = document.getElementById("sign-in") !== null;
if (isSigningIn) {
  const takeSecret = () => all(document, "[data-from-address]", HTMLInputElement).forEach((input) => (input.value = location.hash.slice(1)));
  takeSecret();
  addEventListener("hashchange", takeSecret);
} else {
  restoreDrafts();
  all(document, "form", HTMLFormElement).forEach(previewSoon);
  if (document.querySelector("[data-follows]") && !location.hash) scrollTo(0, document.documentElement.scrollHeight);
  if (hasKeyboard) all(document, "#composer textarea", HTMLElement).forEach((field) => field.focus({ preventScroll: true }));
  followReply();
  poll();
  try {
    const notice = sessionStorage.getItem("notice");
    sessionStorage.removeItem("notice");
    if (notice) showNotice(notice);
  } catch {
    // There is none.
  }
}
