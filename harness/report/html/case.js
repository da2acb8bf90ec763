// One case: its sequence diagram, the console beside it and the byte inspector. And the address bar, which opens it.

const dialog = document.querySelector("dialog");
const CONSOLE_PROMPTS = { l: "", c: "→ ", a: "← " };
const LINK_EVENTS = { f: "closes (FIN)", r: "resets (RST)" };

function showCase(shown) {
  const close = element("button", "plain", "Close");
  close.onclick = () => dialog.close();
  const facts = [shown.id, shown.subject, shown.source, `${shown.ms} ms`, shown.marks].filter(Boolean);
  const repeat = data.repeat[shown.subject];
  byId("about").replaceChildren(
    close,
    element("h2", "", badge(shown.verdict), " ", shown.title),
    element("p", "mono soft", facts.join(" · ")),
    shown.cites.length ? element("p", "mono soft", `checks ${shown.cites.join(", ")}`) : "",
    shown.reason && !shown.findings ? element("p", "", shown.reason) : "",
    ...(shown.findings ?? []).map((finding) => findingNotice(shown, finding)),
    repeat ? element("p", "", element("code", "command", `${repeat} ${shown.word ?? shown.id}`)) : "",
  );
  byId("inspector").replaceChildren(element("p", "soft", "Choose a packet to see its bytes."));
  drawSequence(shown);
  if (!dialog.open) dialog.showModal();
  const first = dialog.querySelector("button.arrow.offends") ?? dialog.querySelector("button.arrow");
  first?.click();
  first?.focus({ preventScroll: true });
  first?.scrollIntoView({ block: "center" });
}

function findingNotice(shown, finding) {
  const [rules, symptom, expected, seen, waiver] = finding.about.map((at) => textOf(shown, at));
  const details = Object.entries({ expected, seen, waived: waiver }).filter(([, text]) => text);
  const rows = details.flatMap(([name, text]) => [element("dt", "", name), element("dd", "mono", text)]);
  const title = element("b", "", `${rules || finding.verdict}: ${symptom}`);
  return element("div", `notice ${finding.verdict}`, title, element("dl", "", ...rows));
}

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
    const findings = (shown.findings ?? []).filter((finding) => finding.evidence?.event === at);
    const remarks = findings.map((finding) => element("div", `remark ${finding.verdict}`, textOf(shown, finding.about[1])));
    if (kind in CONSOLE_PROMPTS) {
      return step(time, remarks, CONSOLE_PROMPTS[kind] + textOf(shown, content), kind === "l" ? "" : "agent");
    }
    if (kind === "h") return step(time, [element("div", "remark", textOf(shown, content)), ...remarks]);
    if (!link) return "";
    if (kind === "o") return step(time, [arrow("div", "link", link, false, `opens ${link.transport}`)]);
    if (kind in LINK_EVENTS) return step(time, [arrow("div", "link", link, byBroker, LINK_EVENTS[kind]), ...remarks]);
    const packet = data.packets[content];
    const label = kind === "b" ? `${packet[2]} bytes that make no whole packet` : textOf(shown, packet[0]);
    const button = arrow("button", findings.length ? "offends" : "", link, byBroker, label);
    button.onclick = () => {
      dialog.querySelector("[aria-current]")?.removeAttribute("aria-current");
      button.setAttribute("aria-current", "true");
      inspect(shown, packet, label, byBroker ? `broker to ${link.name}` : `${link.name} to broker`, findings);
    };
    return step(time, [button, ...remarks]);
  });
  const sequence = byId("sequence");
  sequence.className = hasConsole ? "with-console" : "";
  sequence.style.setProperty("--gaps", gaps);
  sequence.replaceChildren(heads, ...steps);
}

function inspect(shown, [, base64, length, fieldIds], label, direction, findings) {
  const marked = findings.map((finding) => finding.evidence.bytes).filter(Boolean);
  const cells = [...base64.split(" ").map(atob).join(shown.ns)].map((character, at) => {
    const offends = marked.some((range) => range.start <= at && at < range.end);
    const cell = element("span", offends ? "offends" : "", character.charCodeAt(0).toString(16).padStart(2, "0"));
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

function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  const subject = wanted.get("subject");
  const shown = cases.find((each) => each.id === wanted.get("case") && (!subject || each.subject === subject));
  if (shown) return showCase(shown);
  dialog?.close();
  if (wanted.has("rule")) {
    caseFilters.set(wanted.get("rule"), Object.fromEntries(wanted));
    byId("cases").scrollIntoView();
  } else if (byId(location.hash.slice(1))?.closest("[hidden]")) {
    statementFilters.set("");
    byId(location.hash.slice(1)).scrollIntoView();
  }
}

if (dialog) {
  dialog.onclose = () => {
    if (!dialog.open && location.hash.startsWith("#case=")) history.replaceState(null, "", "#closed");
  };
  dialog.onclick = (event) => event.target === dialog && dialog.close();
}
window.onhashchange = followAddress;
followAddress();
