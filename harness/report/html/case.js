// One case: its findings, its sequence diagram with the console beside it, and the byte inspector.

const dialog = document.querySelector("dialog");
const CONSOLE_PROMPTS = { l: "", c: "→ ", a: "← " };
const LINK_EVENTS = { f: "closes (FIN)", r: "resets (RST)" };
const PACKED = "This run kept the evidence only of cases that did not pass. Repeat the case to see its packets.";

// It opens at the finding that breaks `rule`, or else at its worst.
function showCase(shown, rule) {
  const close = element("button", "plain close", "Close");
  close.onclick = leaveCase;
  const rank = (finding) => GRAVITY.indexOf(finding.verdict) + 10 * finding.rules.includes(rule);
  const findings = shown.findings.toSorted((a, b) => rank(b) - rank(a));
  const facts = [shown.id, shown.subject, shown.source, `${shown.ms} ms`, shown.marks].filter(Boolean);
  byId("about").replaceChildren(
    close,
    element("h2", "", badge(shown.verdict), " ", shown.new ? newTag() : "", " ", shown.title),
    element("p", "mono soft", facts.join(" · ")),
    shown.cites.length ? element("p", "mono soft", `checks ${shown.cites.join(", ")}`) : "",
    element("div", "copies", ...copyButtons(shown)),
    shown.reason && !findings.length ? element("p", "", shown.reason) : "",
    shown.packed ? element("p", "", PACKED) : "",
    ...findings.map(findingNotice),
    repeatCommand(shown) ? element("p", "", element("code", "command", repeatCommand(shown))) : "",
  );
  byId("inspector").replaceChildren(element("p", "soft", "Choose a packet to see its bytes."));
  const steps = drawSequence(shown);
  setCaseOpen(true);
  dialog.scrollTop = byId("about").scrollTop = 0;
  const marked = (findings[0]?.marks ?? []).map((mark) => steps[mark.event]).filter(Boolean);
  const before = steps.slice(0, Math.max(0, steps.indexOf(marked[0]))).reverse();
  const packet = [...marked, ...before, dialog].map((step) => step.querySelector("button.arrow")).find(Boolean);
  packet?.click();
  // The end of the story first, so that as much of it as fits stays in view.
  marked.at(-1)?.scrollIntoView({ block: "center" });
  marked[0]?.scrollIntoView({ block: "nearest" });
  const start = marked[0]?.querySelector("button.arrow") ?? marked[0] ?? close;
  if (!start.matches("button")) start.tabIndex = -1;
  start.focus({ preventScroll: true });
}

function setCaseOpen(open) {
  dialog.open = open;
  for (const other of document.body.children) other.inert = open && other !== dialog;
}

function repeatCommand(shown) {
  return data.repeat[shown.subject] && `${data.repeat[shown.subject]} ${shown.word ?? shown.id}`;
}

function findingNotice({ verdict, rules, sentence, kind, expected, seen, waiver }) {
  const details = Object.entries({ expected, seen, waived: waiver }).filter(([, text]) => text);
  const rows = details.flatMap(([name, text]) => [element("dt", "", name), element("dd", "mono", text)]);
  const about = element("small", "rules", [rules.join(", "), kind].filter(Boolean).join(" · "));
  return element("div", `notice ${verdict}`, element("b", "", ...prose(sentence)), " ", about, element("dl", "", ...rows));
}

function packetLabel(shown, kind, packet) {
  return kind === "b" ? `${packet[2]} bytes that make no whole packet` : textOf(shown, packet[0]);
}

const bytesOf = (shown, packet) => [...packet[1].split(" ").map(atob).join(shown.ns)];
const hexOf = (character) => character.charCodeAt(0).toString(16).padStart(2, "0");

// The marks on that event, each with its finding.
function marksAt(shown, at) {
  return shown.findings.flatMap((finding) => finding.marks.filter((mark) => mark.event === at).map((mark) => ({ ...mark, finding })));
}

function remarkOn({ kind, words, finding }) {
  if (kind === "provocation") return element("div", "remark warn", `what provoked it: ${words}`);
  return element("div", `remark ${finding.verdict}`, ...prose(finding.sentence));
}

// Returns the row of each event.
function drawSequence(shown) {
  const links = shown.links.map(([name, transport, subject]) => {
    return { name: textOf(shown, name), actor: textOf(shown, name).split("#")[0], transport: textOf(shown, transport), subject };
  });
  const subjectFirst = [...links.filter((link) => link.subject === "client"), ...links];
  const actors = [...new Set(subjectFirst.map((link) => link.actor))];
  // The broker stands second, so that with two clients no arrow crosses a lifeline.
  const BROKER = Math.min(1, actors.length);
  const lanes = [...actors.slice(0, 1), "broker", ...actors.slice(1)];
  const gaps = Math.max(1, lanes.length - 1);
  const laneOf = (link) => actors.indexOf(link.actor) + (link.actor === actors[0] ? 0 : 1);
  const isSubject = (lane) =>
    links.some((link) => (lane === BROKER ? link.subject === "server" : link.subject === "client" && laneOf(link) === lane));
  const hasConsole = shown.events.some(([, kind]) => kind in CONSOLE_PROMPTS);

  const step = (time, drawing, line, look = "") => {
    const lanesCell = element("div", "lanes", ...drawing);
    const consoleCell = hasConsole ? element("pre", `console ${look}`, line) : "";
    return element("div", "step", element("time", "", time), lanesCell, consoleCell);
  };
  const arrow = (tag, className, link, byBroker, label) => {
    const [from, to] = byBroker ? [BROKER, laneOf(link)] : [laneOf(link), BROKER];
    const node = element(tag, `arrow ${className} ${to < from ? "left" : ""}`, label);
    if (link.name !== link.actor) node.prepend(element("span", "tag", link.name.slice(link.actor.length)), " ");
    node.style.marginLeft = `${(100 * Math.min(from, to)) / gaps}%`;
    node.style.width = `${(100 * Math.abs(from - to)) / gaps}%`;
    return node;
  };

  const names = lanes.map((name, lane) => element("span", "", element("b", isSubject(lane) ? "subject" : "", name)));
  const heads = step("ms", names, "console");
  heads.classList.add("heads");
  const steps = shown.events.map(([microseconds, kind, connection, byBroker, content], at) => {
    const time = (microseconds / 1000).toFixed(1);
    const link = links[connection];
    const marks = marksAt(shown, at);
    const remarks = [...new Map(marks.map(remarkOn).map((remark) => [remark.textContent, remark])).values()];
    const row = (drawing, line, look) => {
      const node = step(time, [...drawing, ...remarks], line, look);
      node.classList.toggle("marked", marks.length > 0);
      return node;
    };
    if (kind in CONSOLE_PROMPTS) return row([], CONSOLE_PROMPTS[kind] + textOf(shown, content), kind === "l" ? "" : "agent");
    if (kind === "h") {
      const due = marks.find((mark) => mark.kind === "due");
      // The finding has its remark at the packet, if there is one.
      if (due && due.finding.marks.some((mark) => mark.kind === "fault")) remarks.length = 0;
      return row([element("div", due ? `remark due ${due.finding.verdict}` : "remark", textOf(shown, content))]);
    }
    if (!link) return row([]);
    if (kind === "o") return row([arrow("div", "link", link, false, `opens ${link.transport}`)]);
    if (kind in LINK_EVENTS) return row([arrow("div", "link", link, byBroker, LINK_EVENTS[kind])]);
    const packet = data.packets[content];
    const label = packetLabel(shown, kind, packet);
    const has = (wanted) => marks.some((mark) => mark.kind === wanted);
    const button = arrow("button", has("fault") ? "offends" : has("provocation") ? "provokes" : "", link, byBroker, label);
    button.onclick = () => {
      dialog.querySelector("[aria-current]")?.removeAttribute("aria-current");
      button.setAttribute("aria-current", "true");
      inspect(shown, packet, label, byBroker ? `broker to ${link.name}` : `${link.name} to broker`, marks);
    };
    return row([button]);
  });
  const sequence = byId("sequence");
  sequence.className = hasConsole ? "with-console" : "";
  sequence.style.setProperty("--gaps", gaps);
  sequence.replaceChildren(...(steps.length ? [heads] : []), ...steps);
  sequence.scrollTop = 0;
  return steps;
}

function inspect(shown, packet, label, direction, marks) {
  const [, , length, fieldIds] = packet;
  const marked = marks.map((mark) => mark.bytes).filter(Boolean);
  const cells = bytesOf(shown, packet).map((character, at) => {
    const offends = marked.some((range) => range.start <= at && at < range.end);
    const cell = element("span", offends ? "offends" : "", hexOf(character));
    cell.dataset.char = character > " " && character <= "~" ? character : " ";
    return cell;
  });
  let offset = 0;
  const rows = fieldIds.map((id, number) => {
    const [name, size, meaning] = data.fields[id];
    const own = cells.slice(offset, offset + size);
    const row = element(
      "tr",
      own.some((cell) => cell.classList.contains("offends")) ? "offends" : "",
      element("td", "fit number soft", String(offset)),
      element("td", "fit", textOf(shown, name).replace("properties.", "")),
      element("td", "mono", textOf(shown, meaning)),
    );
    offset += size;
    const light = (lit) => [row, ...own].forEach((node) => node.classList.toggle("lit", lit));
    for (const node of [row, ...own]) {
      node.onmouseenter = () => light(true);
      node.onmouseleave = () => light(false);
    }
    own.forEach((cell) => cell.classList.toggle("odd", number % 2 === 1));
    return row;
  });
  const kept = cells.length < length ? `; this report holds the first ${cells.length}` : "";
  byId("inspector").replaceChildren(
    element("h3", "", label.match(/^[A-Z]+/)?.[0] ?? "Loose bytes"),
    element("p", "soft", `${direction}, ${length} bytes${kept}`),
    element("div", "bytes", ...cells),
    element("table", "", ...rows),
  );
}
