// Results as elements. Text only ever goes in as text nodes, never as markup.
import { labels } from "./labels.js";

export const say = (name) => labels[name][document.documentElement.lang === "ur" ? 0 : 1];

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

// The server counts code points, as `Array.from` does and `slice` on a string does not.
function marked(text, offset, spans, wrap) {
  const letters = Array.from(text);
  const parts = [];
  let at = 0;
  for (const span of spans.filter((span) => span.end > span.start)) {
    const [start, end] = [span.start - offset, span.end - offset];
    if (start < at) continue;
    parts.push(letters.slice(at, start).join(""), wrap(letters.slice(start, end).join(""), span));
    at = end;
  }
  const passage = make("p", { className: "passage", dir: "auto" });
  for (const part of [...parts, letters.slice(at).join("")]) passage.append(part);
  return passage;
}

const note = (...children) => make("p", { className: "note" }, ...children);
const isolated = (text) => make("bdi", {}, text);
const heading = (text) => make("h2", { dir: "auto" }, text);
const message = (name, ...more) => make("article", { className: "none" }, heading(say(name)), ...more);

function confidence({ score, source, page, heading }) {
  const places = [source, page && `${say("page")} ${page}`, heading].filter(Boolean);
  return note(
    say("confidence"),
    make("meter", { value: score, ariaLabel: say("confidence") }),
    isolated(`${Math.round(100 * score)}%`),
    ...places.flatMap((place) => [" · ", isolated(place)]),
  );
}

function inPassage(answer) {
  const { text, start } = answer.passage;
  return marked(text, start, text === answer.answer ? [] : [answer], (words) => make("mark", {}, words));
}

const readAs = (typed, read) => read && read !== typed && note(say("readAs"), " ", isolated(read));

export function answersView({ answers: [best, ...others], read_as }, question, guess) {
  if (!best) {
    const button = guess && make("button", { type: "button", onclick: guess }, say("guess"));
    return [readAs(question, read_as), message("none", button)];
  }
  const title = (answer) => answer.answer !== answer.passage.text && heading(answer.answer);
  const rest = others.flatMap((answer) => [title(answer), confidence(answer), inPassage(answer)]);
  return [
    readAs(question, read_as),
    make("article", { id: "best" }, title(best), confidence(best), inPassage(best)),
    rest.length > 0 && make("details", {}, make("summary", {}, say("others")), ...rest),
  ];
}

export function explanationView({ text, offset, words, start, end }) {
  const heat = marked(text, offset, words, (letters, word) => {
    const span = make("span", { title: word.relevance.toFixed(2) }, letters);
    const colour = word.relevance > 0 ? "0 150 80" : "215 50 40";
    span.style.background = `rgb(${colour} / ${0.6 * Math.abs(word.relevance)})`;
    span.classList.toggle("answered", word.start < end && start < word.end);
    return span;
  });
  return make("article", { id: "explanation" }, heat, note(say("colours")));
}

export function triplesView({ triples }) {
  if (!triples.length) return [message("nothing")];
  const slots = ["head", "relation", "tail"];
  const table = make("table", {}, make("tr", {}, ...slots.map((slot) => make("th", {}, say(slot)))));
  for (const triple of triples) {
    table.append(make("tr", { title: triple.sentence }, ...slots.map((s) => make("td", {}, isolated(triple[s])))));
  }
  return [make("article", {}, table), note(say("terms"))];
}

export function referencesView({ clusters }, text) {
  if (!clusters.length) return [message("nothing")];
  const mentions = clusters.flatMap((chain, n) => chain.map((mention) => ({ ...mention, n })));
  mentions.sort((a, b) => a.start - b.start);
  const passage = marked(text, 0, mentions, (letters, { n }) => {
    const mark = make("mark", { title: clusters[n][0].text }, letters, make("sup", {}, String(n + 1)));
    mark.style.background = `hsl(${(n * 137) % 360} 70% 55% / 0.35)`;
    return mark;
  });
  return [make("article", {}, passage), note(say("terms"))];
}

export function matchesView({ query, matches, read_as }) {
  const cards = matches.map((match) =>
    make("article", {}, heading(match.question), marked(match.answer, 0, []), confidence(match)),
  );
  return [readAs(query, read_as), ...(cards.length ? cards : [message("noMatch")])];
}
