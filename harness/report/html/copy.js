// What a reader takes along from a case.

const MOST_HEX = 64;

function copyButton(label, text) {
  const button = element("button", "plain", label);
  button.onclick = () => {
    // Unlike navigator.clipboard, this also works on a CI server's plain HTTP.
    document.oncopy = (event) => {
      event.clipboardData.setData("text/plain", text());
      event.preventDefault();
    };
    button.textContent = document.execCommand("copy") ? "Copied" : "The browser would not copy";
    document.oncopy = null;
    setTimeout(() => (button.textContent = label), 1500);
  };
  return button;
}

function handoutButton(what, { paragraphs, missing }) {
  if (!paragraphs) return element("small", "", `No ${what}: ${data.texts[missing]}.`);
  return copyButton(`Copy ${what}`, () => paragraphs.map((at) => data.texts[at]).join("\n\n"));
}

function copyButtons(shown) {
  const repeat = repeatCommand(shown);
  const buttons = [copyButton("Copy transcript", () => transcript(shown)), repeat && copyButton("Copy command", () => repeat)];
  if (shown.handouts) return [...buttons, handoutButton("scenario", shown.handouts[1]), handoutButton("script", shown.handouts[0])];
  const printing = `mqtt-hil repro DIR --case ${shown.word ?? shown.id}${shown.findings.length ? "" : " --scenario"}`;
  return [...buttons, repeat && copyButton(`Copy the command for its ${shown.findings.length ? "script" : "scenario"}`, () => printing)];
}

function transcriptLines(shown, [microseconds, kind, connection, byBroker, content], at) {
  const client = shown.links[connection] ? textOf(shown, shown.links[connection][0]) : "";
  const way = byBroker ? `broker -> ${client}` : `${client} -> broker`;
  const marks = marksAt(shown, at);
  const line = (text) => `${marks.length ? ">" : " "}${(microseconds / 1000).toFixed(1).padStart(9)} ms  ${text}`;
  const below = (text) => " ".repeat(17) + text;
  const speaker = { l: "output: ", c: "application calls: ", a: "application is told: ", h: "" }[kind];
  if (speaker !== undefined) return [line(speaker + textOf(shown, content))];
  if (kind === "o" || kind in LINK_EVENTS) return [line(`${way}: ${LINK_EVENTS[kind] ?? "opens a connection"}`)];
  const packet = data.packets[content];
  const ranges = marks.map((mark) => mark.bytes).filter(Boolean);
  const from = Math.max(0, (ranges[0]?.start ?? 0) - MOST_HEX + 16);
  const bytes = bytesOf(shown, packet).slice(from, from + MOST_HEX).map(hexOf);
  const carets = bytes.map((_, column) => (ranges.some(({ start, end }) => start <= from + column && from + column < end) ? "^^" : "  "));
  const [before, after] = [from > 0 ? "... " : "", from + bytes.length < packet[2] ? " ..." : ""];
  const underline = carets.includes("^^") ? [below(" ".repeat(before.length) + carets.join(" ").trimEnd())] : [];
  return [line(`${way}: ${packetLabel(shown, kind, packet)}`), below(before + bytes.join(" ") + after), ...underline];
}

// One fenced block, so that a bug tracker takes nothing in it for markup.
function transcript(shown) {
  const facts = (pairs) => Object.entries(pairs).filter(([, text]) => text).map(([name, text]) => `${name.padEnd(9)} ${text}`);
  const findings = shown.findings.flatMap(({ verdict, sentence, rules, kind, expected, seen }) => {
    const summaries = rules.map((rule) => [rule, data.summaries[`${rule}@${shown.mqtt}`]].filter(Boolean).join(": "));
    return ["", `${verdict}: ${sentence}`, ...summaries.flatMap((rule) => facts({ rule })), ...facts({ kind, expected, seen })];
  });
  const text = [
    ...facts({ subject: data.subjects[shown.subject], scenario: shown.title, case: shown.id, verdict: shown.verdict }),
    ...facts({ reason: findings.length ? "" : shown.reason, harness: data.harness, repeat: repeatCommand(shown) }),
    ...findings,
    "",
    ...shown.events.flatMap((event, at) => transcriptLines(shown, event, at)),
  ].join("\n");
  const fence = "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), 3));
  return `${fence}text\n${text}\n${fence}\n`;
}
