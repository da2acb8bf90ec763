// The filters of the findings, the statements and the cases. Text from a subject only ever becomes a text node.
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
const newTag = () => element("span", "tag new", "new");
const prose = (sentence) => sentence.split(/`([^`]+)`/).map((part, at) => (at % 2 ? element("code", "", part) : part));
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// A statement's number is matched whole, so that 3.1.2-1 does not find 3.1.2-10.
function searchWord(word) {
  const end = /\d-\d+$/.test(word) ? "(?!\\d)" : "";
  const start = /^\d[\d.]*-\d+$/.test(word) ? "(?<![\\d.])" : "";
  return new RegExp(start + word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") + end, "i");
}

// A search box and toggles. `apply` shows what matches, and returns a count in words.
class Filters {
  constructor(section, apply) {
    const bar = section.querySelector(".filters");
    this.search = bar.querySelector("input");
    this.buttons = all(bar, "button");
    this.update = () => {
      this.words = this.search.value.replaceAll("`", "").split(/\s+/).filter(Boolean).map(searchWord);
      this.pressed = this.buttons.filter((button) => button.ariaPressed === "true");
      section.classList.toggle("filtered", this.words.length + this.pressed.length > 0);
      bar.querySelector("output").textContent = apply(this);
    };
    // From a bar that has stuck to the top, the results start out of sight.
    const change = () => {
      const isStuck = bar.getBoundingClientRect().top - bar.previousElementSibling.getBoundingClientRect().bottom > 16;
      this.update();
      if (isStuck) section.scrollIntoView();
      rememberView();
    };
    this.search.oninput = change;
    for (const button of this.buttons) {
      button.onclick = () => {
        button.ariaPressed = String(button.ariaPressed !== "true");
        change();
      };
    }
    bar.hidden = false;
    this.update();
  }

  get state() {
    return [this.search.value, this.pressed.map((button) => `${button.name}=${button.value}`)];
  }

  set(search = "", toggles = []) {
    this.search.value = search;
    for (const button of this.buttons) button.ariaPressed = String(toggles.includes(`${button.name}=${button.value}`));
    this.update();
  }

  allows(name, ...values) {
    const chosen = this.pressed.filter((button) => button.name === name);
    return chosen.length === 0 || chosen.some((button) => values.includes(button.value));
  }

  finds(text) {
    return this.words.every((word) => word.test(text));
  }
}

function filterFindings(filters) {
  const findings = all(byId("findings"), ".finding");
  for (const finding of findings) {
    const isWanted = filters.allows("takes", finding.dataset.takes) && filters.allows("change", finding.dataset.change);
    finding.hidden = !(isWanted && filters.finds(finding.textContent));
  }
  return `${findings.filter((finding) => !finding.hidden).length} of ${findings.length}`;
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
          filters.finds(`${heading.textContent} ${row.textContent}`)
        );
        shown += !row.hidden;
      }
      chapter.hidden = rows.every((row) => row.hidden);
    }
    table.hidden = !table.querySelector("tbody:not([hidden])");
  }
  return `${shown} shown`;
}

const GRAVITY = ["untested", "skipped", "pass", "warn", "inconclusive", "fail", "error"];
const worstOf = (items) => items.reduce((worst, each) => (GRAVITY.indexOf(each.verdict) > GRAVITY.indexOf(worst.verdict) ? each : worst));
const ruleLists = (data?.lists ?? []).map((list) => list.map((rule) => data.texts[rule]));
const knownRules = new Map(ruleLists.flat().map((rule) => [rule.toLowerCase(), rule]));

const cases = (data?.cases ?? []).map((each) => {
  const [subject, scenario, title, source, reason, marks] = each.about.map((at) => textOf(each, at));
  const findings = (each.findings ?? []).map((finding) => {
    const [sentence, kind, symptom, expected, seen, waiver] = finding.about.map((at) => textOf(each, at));
    return { ...finding, rules: ruleLists[finding.rules], sentence, kind, symptom, expected, seen, waiver };
  });
  const [cites, kept, unreached] = each.rules.map((at) => ruleLists[at]);
  return { ...each, subject, scenario, title, source, reason, marks, findings, cites, kept, unreached };
});

// A case with its verdict and its telling finding: as a whole, or for one rule. Null if it has no bearing on that.
function entryFor(each, rule) {
  const findings = rule ? each.findings.filter((finding) => finding.rules.includes(rule)) : each.findings;
  const finding = findings.length ? worstOf(findings) : null;
  const entry = (verdict) => ({ of: each, verdict, finding });
  if (!rule) return entry(each.verdict);
  if (["skipped", "error"].includes(each.verdict)) return each.cites.includes(rule) ? entry(each.verdict) : null;
  if (each.unreached.includes(rule) && finding?.verdict !== "fail") return entry("inconclusive");
  if (finding) return entry(finding.verdict);
  return each.kept.includes(rule) ? entry("pass") : each.cites.includes(rule) ? entry("untested") : null;
}

function caseLink({ of, verdict, finding }, rule) {
  const why = finding?.sentence ?? of.reason;
  const note = element("small", "", [of.marks, `${of.ms} ms`].filter(Boolean).join(" · "));
  const name = element("span", "", element("code", "", of.id), " ", of.new ? newTag() : "");
  const link = element("a", "case", badge(verdict), name, note, why && element("small", "found", ...prose(why)));
  const parts = Object.entries({ case: of.id, subject: of.subject, rule }).filter(([, value]) => value);
  link.href = `#${parts.map(([key, value]) => `${key}=${encodeURIComponent(value)}`).join("&")}`;
  link.title = of.title;
  return link;
}

// A scenario's cases are made only when it is opened, which keeps thousands of them quick.
function scenarioRow(key, entries, rule, open) {
  const { of, verdict } = worstOf(entries);
  const alike = entries.filter((entry) => entry.verdict === verdict).length;
  const count = (alike < entries.length ? `${verdict} in ${alike} of ` : "") + counted(entries.length, "case");
  const title = element("span", "", of.title, " ", entries.some((entry) => entry.of.new) ? newTag() : "");
  const about = element("small", "", `${of.scenario} · ${of.subject} · ${count}`);
  const row = element("details", "scenario", element("summary", "", badge(verdict), title, about));
  const worstFirst = entries.toSorted((a, b) => GRAVITY.indexOf(b.verdict) - GRAVITY.indexOf(a.verdict));
  row.fill = () => row.children.length === 1 && worstFirst.forEach((entry) => row.append(caseLink(entry, rule)));
  row.dataset.key = key;
  row.ontoggle = () => row.open && row.fill();
  row.open = open;
  if (open) row.fill();
  return row;
}

function searchText(each) {
  const found = each.findings.flatMap((it) => [it.sentence, it.kind, it.symptom, it.expected, it.seen, ...it.rules]);
  return [each.id, each.title, each.subject, each.reason, each.marks, ...each.cites, ...found].join(" ").replaceAll("`", "");
}

function filterCases(filters) {
  const typed = filters.search.value.trim().toLowerCase();
  const rule = knownRules.get(typed) ?? knownRules.get(`mqtt-${typed}`);
  const found = typed === "" || rule ? cases : cases.filter((each) => filters.finds((each.text ??= searchText(each))));
  const isWanted = ({ of, verdict }) =>
    Object.entries({ verdict, role: of.role, mqtt: of.mqtt, change: of.new && "new" }).every((test) => filters.allows(...test));
  const shown = found.map((each) => entryFor(each, rule)).filter((entry) => entry && isWanted(entry));
  const scenarios = [...Map.groupBy(shown, ({ of }) => `${of.subject} ${of.scenario}`)];
  const gravity = ([, entries]) => GRAVITY.indexOf(worstOf(entries).verdict);
  const open = shown.length <= 40 || (Boolean(rule) && shown.every((entry) => entry.finding));
  const rows = scenarios.sort((a, b) => gravity(b) - gravity(a)).map(([key, entries]) => scenarioRow(key, entries, rule, open));
  byId("scenarios").replaceChildren(...(rows.length ? rows : [element("p", "case soft", "No case fits.")]));
  byId("hint").className = "soft";
  byId("hint").textContent = rule ? `Each verdict here is for ${rule} alone.` : "";
  return `${shown.length} of ${cases.length}`;
}

const sectionFilters = Object.fromEntries(
  Object.entries({ findings: filterFindings, statements: filterStatements, cases: filterCases })
    .filter(([id]) => byId(id)?.querySelector(".filters"))
    .map(([id, apply]) => [id, new Filters(byId(id), apply)]),
);
