// Sends forms without leaving the page, so that a refusal or a sign-in loses nothing that was typed.

const toast = document.getElementById("toast");
const signInDialog = document.getElementById("sign-in-dialog");
const confirmDialog = document.getElementById("confirm-dialog");
let toastTimer = 0;
let afterSignIn = null;

export function say(message, refused = false) {
  toast.textContent = message;
  toast.classList.toggle("refused", refused);
  toast.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.hidden = true), refused ? 12000 : 4000);
}

// Returns the station's answer, or null when it refused; `complain` has then been told why.
export async function post(url, fields, complain = (message) => say(message, true)) {
  let response;
  try {
    response = await fetch(url, { method: "POST", body: new URLSearchParams(fields) });
  } catch {
    complain("The station did not answer. Check whether the change was made once it is back.");
    return null;
  }
  const isJson = response.headers.get("content-type")?.includes("json");
  const answer = isJson ? await response.json() : { message: await response.text() };
  if (response.ok) return answer;
  if (answer.sign_in && signInDialog) {
    return (await askToSignIn(answer.message)) ? post(url, fields, complain) : null;
  }
  complain(answer.message);
  return null;
}

function askToSignIn(reason) {
  signInDialog.querySelector(".reason").textContent = reason;
  signInDialog.showModal();
  return new Promise((resolve) => (afterSignIn = resolve));
}

function confirmed(question) {
  confirmDialog.querySelector(".reason").textContent = question;
  confirmDialog.returnValue = "";
  confirmDialog.showModal();
  return new Promise((resolve) => {
    confirmDialog.onclose = () => resolve(confirmDialog.returnValue === "yes");
  });
}

async function submit(form, button) {
  const fields = new FormData(form, button);
  const url = button?.getAttribute("formaction") ?? form.getAttribute("action");
  const question = button?.dataset.confirm;
  if (question && !(await confirmed(question))) return;
  const note = form.querySelector(".refusal");
  const answer = await post(url, fields, note ? (message) => (note.textContent = message) : undefined);
  if (!answer) return;
  if (afterSignIn && signInDialog.contains(form)) {
    afterSignIn(true);
    signInDialog.close();
    return;
  }
  if (answer.message) sessionStorage.setItem("message", answer.message);
  if (answer.go) location.assign(answer.go);
  else location.reload();
  await new Promise((resolve) => setTimeout(resolve, 3000)); // A second touch while the page turns does nothing.
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.getAttribute("method") !== "post") return;
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  try {
    await submit(form, event.submitter);
  } finally {
    form.ariaBusy = "false";
  }
});

function enlarge(url) {
  const dialog = document.getElementById("picture-dialog");
  // A new element, or the picture before would stay in view until this one had come.
  dialog.querySelector("img").replaceWith(Object.assign(new Image(), { src: url, alt: "The picture, enlarged" }));
  dialog.showModal();
}

document.addEventListener("click", (event) => {
  const opener = event.target.closest("[data-opens]");
  if (opener) document.getElementById(opener.dataset.opens).showModal();
  const enlarger = event.target.closest("[data-enlarges]");
  if (enlarger) enlarge(enlarger.dataset.enlarges);
  event.target.closest("[data-closes]")?.closest("dialog").close();
  if (event.target === toast) toast.hidden = true;
});

signInDialog?.addEventListener("close", () => {
  afterSignIn?.(false);
  afterSignIn = null;
  signInDialog.querySelector("form").reset();
  for (const line of signInDialog.querySelectorAll(".reason, .refusal")) line.textContent = "";
});

// The station drops old images to stay in its quota, so any picture may be gone.
document.addEventListener("error", (event) => event.target.classList?.add("gone"), true);

const message = sessionStorage.getItem("message");
sessionStorage.removeItem("message");
if (message) say(message);
