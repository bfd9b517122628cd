// The form, and the requests that it makes. Documents live here, not on the server.
import { example } from "./labels.js";
import * as views from "./views.js";

const { make, say } = views;
const $ = (id) => document.getElementById(id);
const state = { documents: [], bank: null, serverHasBank: false, view: () => [], explanation: null, turn: 0 };
const tool = () => $("form").elements.tool.value;

async function post(route, body) {
  const headers = $("token").value ? { Authorization: `Bearer ${$("token").value}` } : {};
  if (!(body instanceof FormData)) [headers["Content-Type"], body] = ["application/json", JSON.stringify(body)];
  const response = await fetch(route, { method: "POST", headers, body }).catch(() => {
    throw new Error(say("unreachable"));
  });
  const result = await response.json();
  if (response.status === 401) {
    $("secret").hidden = false;
    $("token").focus();
  }
  if (!response.ok) throw new Error(result.error);
  return result;
}

// `work` gives the changes to make, which are dropped if the user has moved on meanwhile.
async function busy(work) {
  const turn = ++state.turn;
  [$("working").hidden, $("error").hidden] = [false, true];
  const changes = await work().catch((error) => ({ error: error.message }));
  if (turn !== state.turn) return;
  Object.assign(state, changes);
  [$("working").hidden, $("error").hidden, $("error").textContent] = [true, !changes.error, changes.error ?? ""];
  draw();
}

function draw() {
  for (const element of document.querySelectorAll("[data-label]")) element.textContent = say(element.dataset.label);
  for (const element of document.querySelectorAll("[data-for]")) {
    element.hidden = !element.dataset.for.split(" ").includes(tool());
  }
  const faq = tool() === "faq";
  $("choose").textContent = say(faq ? "bank" : "files");
  $("files").multiple = !faq;
  const chips = (faq ? [state.bank].filter(Boolean) : state.documents).map((file) => {
    const onclick = () => {
      state.documents = state.documents.filter((other) => other !== file);
      if (state.bank === file) state.bank = null;
      draw();
    };
    const ariaLabel = `${say("remove")} ${file.name}`;
    return make("li", {}, make("button", { type: "button", onclick, ariaLabel }, make("bdi", {}, file.name), " ×"));
  });
  $("chosen").replaceChildren(...chips);
  const why = $("why").checked && state.explanation && views.explanationView(state.explanation);
  const parts = state.view().filter(Boolean);
  parts.splice(parts.findIndex((part) => part.id === "best") + 1, 0, why);
  $("result").replaceChildren(...parts.filter(Boolean));
}

function need(value, label) {
  if (!value) throw new Error(say(label));
  return value;
}

function documents() {
  const all = [...($("text").value.trim() ? [{ text: $("text").value }] : []), ...state.documents];
  return need(all.length > 0 && all, "needText");
}

const question = () => need($("question").value.trim(), "needQuestion");
const wholeText = () => documents().map((item) => item.text).join("\n\n");
const explained = async (asked) => ($("why").checked && asked ? post("explain", asked) : null);

const tools = {
  async ask(decline = true) {
    const about = { documents: documents(), question: question() };
    const mode = $("whole").checked ? "paragraphs" : "span";
    const result = await post("ask", { ...about, top_k: 4, mode, decline });
    const view = () => views.answersView(result, about.question, decline && (() => run(false)));
    const asked = result.answers.length > 0 && about;
    return { view, asked, explanation: await explained(asked) };
  },
  async triples() {
    const result = await post("triples", { text: wholeText() });
    return { view: () => views.triplesView(result) };
  },
  async coref() {
    const text = wholeText();
    const result = await post("coref", { text });
    return { view: () => views.referencesView(result, text) };
  },
  async faq() {
    need(state.bank || state.serverHasBank, "needBank");
    const result = await post("faq", { query: question(), bank: state.bank?.entries });
    return { view: () => views.matchesView(result) };
  },
};

function clear() {
  Object.assign(state, { view: () => [], asked: null, explanation: null });
  return busy(async () => ({}));
}

async function run(decline = true) {
  await clear();
  await busy(() => tools[tool()](decline));
  $("result").scrollIntoView({ block: "nearest" });
}

function upload(files) {
  const body = new FormData();
  const faq = tool() === "faq";
  for (const file of faq ? files.slice(0, 1) : files) body.append(faq ? "file" : "files", file);
  return busy(async () => {
    if (faq) return { bank: { name: files[0].name, entries: (await post("bank", body)).bank } };
    const { documents, unread } = await post("documents", body);
    return { documents: [...state.documents, ...documents], error: unread.join(" ") };
  });
}

function speak(language) {
  Object.assign(document.documentElement, { lang: language, dir: language === "ur" ? "rtl" : "ltr" });
  localStorage.language = language;
  draw();
}

$("form").onsubmit = (event) => {
  event.preventDefault();
  run();
};
$("tools").onchange = clear;
$("why").onchange = () => (state.explanation ? draw() : state.asked && busy(async () => ({ explanation: await explained(state.asked) })));
$("language").onclick = () => speak(document.documentElement.lang === "ur" ? "en" : "ur");
$("choose").onclick = () => $("files").click();
$("files").onchange = () => {
  if ($("files").files.length) upload([...$("files").files]);
  $("files").value = "";
};
$("example").onclick = () => {
  if (tool() === "faq") state.bank = { name: say("faq"), entries: example.bank };
  else [$("text").value, state.documents] = [example.text, []];
  $("question").value = tool() === "faq" ? example.query : example.question;
  run();
};
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", name === "dragover");
    if (name === "drop") upload([...event.dataTransfer.files]);
  });
}

speak(localStorage.language === "en" ? "en" : "ur");
state.serverHasBank = (await (await fetch("health")).json()).faq;
