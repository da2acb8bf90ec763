// The filters of the statement matrix and of the case list. Text from a subject only ever becomes a text node.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const all = (root, selector) => [...root.querySelectorAll(selector)];

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter((child) => child !== "" && child != null));
  return node;
}

const textOf = (owner, at) => data.texts[at].replaceAll("\x7f", () => owner.ns);
const badge = (verdict) => element("span", `badge ${verdict}`, verdict);

// A search box and toggles. `apply` shows what matches, and returns a count in words.
class Filters {
  constructor(section, apply) {
    const bar = section.querySelector(".filters");
    this.search = bar.querySelector("input");
    this.buttons = all(bar, "button");
    this.update = () => {
      this.words = this.search.value.toLowerCase().split(/\s+/).filter(Boolean);
      this.pressed = this.buttons.filter((button) => button.ariaPressed === "true");
      bar.querySelector("output").textContent = apply(this);
    };
    this.search.oninput = this.update;
    for (const button of this.buttons) {
      button.onclick = () => {
        button.ariaPressed = String(button.ariaPressed !== "true");
        this.update();
      };
    }
    bar.hidden = false;
    this.update();
  }

  set(search, toggles = {}) {
    this.search.value = search;
    for (const button of this.buttons) button.ariaPressed = String(toggles[button.name] === button.value);
    this.update();
  }

  allows(name, ...values) {
    const chosen = this.pressed.filter((button) => button.name === name);
    return chosen.length === 0 || chosen.some((button) => values.includes(button.value));
  }

  finds(text) {
    return this.words.every((word) => text.includes(word));
  }
}

function filterStatements(filters) {
  let shown = 0;
  for (const table of all(byId("statements"), "[data-mqtt]")) {
    for (const chapter of all(table, "tbody")) {
      const [heading, ...rows] = chapter.rows;
      for (const row of rows) {
        const verdicts = row.dataset.verdict.split(" ");
        const idle = verdicts.every((verdict) => verdict === "not-applicable");
        const sought = filters.words.length > 0 || filters.pressed.some((button) => button.name === "verdict");
        row.hidden = !(
          (sought || !idle) &&
          filters.allows("verdict", ...verdicts) &&
          filters.allows("mqtt", table.dataset.mqtt) &&
          filters.allows("change", row.dataset.change) &&
          filters.finds(`${heading.textContent} ${row.textContent}`.toLowerCase())
        );
        shown += !row.hidden;
      }
      chapter.hidden = rows.every((row) => row.hidden);
    }
    table.hidden = !table.querySelector("tbody:not([hidden])");
  }
  return `${shown} shown`;
}

const GRAVITY = ["skipped", "pass", "warn", "inconclusive", "fail", "error"];
const gravity = (cases) => cases.reduce((worst, each) => Math.max(worst, GRAVITY.indexOf(each.verdict)), 0);

const cases = (data?.cases ?? []).map((each) => {
  const [subject, scenario, title, source, reason, marks] = each.about.map((at) => textOf(each, at));
  const [cites, rules] = [each.cites, each.rules].map((at) => data.lists[at].map((rule) => data.texts[rule]));
  return { ...each, subject, scenario, title, source, reason, marks, cites, rules };
});

function caseLink(each) {
  const symptom = each.findings ? textOf(each, each.findings[0].about[1]) : each.reason;
  const note = [symptom, each.marks, `${each.ms} ms`].filter(Boolean).join(" · ");
  const link = element("a", "case", badge(each.verdict), element("code", "", each.id), element("small", "", note));
  link.href = `#${new URLSearchParams({ case: each.id, subject: each.subject })}`;
  return link;
}

// A scenario's cases are made only when it is opened, which keeps thousands of them quick.
function scenarioRow(members, open) {
  const { title, scenario, subject } = members[0];
  const count = `${members.length} ${members.length === 1 ? "case" : "cases"}`;
  const about = element("small", "", `${scenario} · ${subject} · ${count}`);
  const row = element("details", "scenario", element("summary", "", badge(GRAVITY[gravity(members)]), title, about));
  const fill = () => row.children.length === 1 && members.forEach((each) => row.append(caseLink(each)));
  row.ontoggle = fill;
  row.open = open;
  if (open) fill();
  return row;
}

function filterCases(filters) {
  // A whole rule is matched as such, so that MQTT-3.1.2-1 does not find MQTT-3.1.2-10.
  const typed = filters.search.value.trim();
  const bears = (each) => each.cites.includes(typed) || each.rules.includes(typed);
  const mentions = (each) =>
    filters.finds([each.id, each.title, each.subject, each.reason, each.marks, ...each.cites].join(" ").toLowerCase());
  const found = typed === "" ? cases : cases.filter(cases.some(bears) ? bears : mentions);
  const shown = found.filter((each) => ["verdict", "role", "mqtt"].every((name) => filters.allows(name, each[name])));
  const scenarios = new Map();
  for (const each of shown) {
    const key = `${each.subject} ${each.scenario}`;
    if (!scenarios.has(key)) scenarios.set(key, []);
    scenarios.get(key).push(each);
  }
  const gravestFirst = [...scenarios.values()].sort((a, b) => gravity(b) - gravity(a));
  byId("scenarios").replaceChildren(...gravestFirst.map((members) => scenarioRow(members, shown.length <= 40)));
  return `${shown.length} of ${cases.length}`;
}

const statementFilters = byId("statements") && new Filters(byId("statements"), filterStatements);
const caseFilters = data && new Filters(byId("cases"), filterCases);

