// The address bar and the browser's history. Each entry remembers the view that the reader left it with.

let caseOpener = null;

function rememberView() {
  const filters = Object.entries(sectionFilters).map(([id, { state }]) => [id, state]);
  const open = all(document, ".scenario[open]").map((row) => row.dataset.key);
  history.replaceState({ ...history.state, view: { filters, open, scroll: scrollY } }, "");
}

function restoreView({ filters, open, scroll }) {
  for (const [id, state] of filters) {
    if (JSON.stringify(sectionFilters[id]?.state) !== JSON.stringify(state)) sectionFilters[id]?.set(...state);
  }
  for (const row of all(document, ".scenario")) {
    row.open = open.includes(row.dataset.key);
    if (row.open) row.fill();
  }
  scrollTo(0, scroll);
}

// A `+` is part of an id as people paste it, and a space as forms write it.
function readings() {
  const hash = location.hash.slice(1);
  return [hash.replaceAll("+", "%2B"), hash].map((text) => new URLSearchParams(text));
}

function wantedCase() {
  for (const wanted of readings()) {
    const named = cases.filter((each) => each.id === wanted.get("case"));
    const shown = named.find((each) => each.subject === wanted.get("subject")) ?? named[0];
    if (shown) return [shown, wanted.get("rule")];
  }
}

function goTo(target, focus = target) {
  document.querySelector(".sought")?.classList.remove("sought");
  target.classList.add("sought");
  target.scrollIntoView();
  if (focus.tabIndex < 0) focus.tabIndex = -1;
  focus.focus({ preventScroll: true });
}

function followAddress() {
  const [wanted] = readings();
  if (wanted.has("case") && sectionFilters.cases) {
    sectionFilters.cases.set(wanted.get("case").split("@")[0]);
    byId("hint").className = "card notice error";
    byId("hint").textContent = `This report has no case “${wanted.get("case")}”. Any of that scenario are listed here.`;
    goTo(byId("cases"), byId("hint"));
  } else if (wanted.has("rule") && sectionFilters.cases) {
    const rule = readings()[1].get("rule");
    sectionFilters.cases.set(rule, [...wanted].map((pair) => pair.join("=")));
    goTo(byId("cases"), byId("scenarios").querySelector("a") ?? byId("hint"));
  } else {
    const target = byId([...wanted.keys()][0]);
    if (target?.closest("[hidden]")) sectionFilters[target.closest("section").id].set();
    if (target?.closest("[hidden]")) sectionFilters.statements.set(target.cells[0].textContent);
    if (target) goTo(target);
  }
}

function showEntry() {
  const [view, wanted, wasOpen] = [history.state?.view, wantedCase(), dialog?.open];
  if (dialog) setCaseOpen(false);
  if (view) restoreView(view);
  if (wanted) showCase(...wanted);
  else if (!view) followAddress();
  else if (wasOpen) caseOpener?.focus({ preventScroll: true });
  rememberView();
}

// A case that was opened from this page is left by going back, so that it leaves no entry behind.
function leaveCase() {
  if (history.state?.overPage) return history.back();
  history.replaceState(history.state, "", location.href.split("#")[0]);
  setCaseOpen(false);
}

document.onclick = (event) => {
  const link = event.target.closest("a[href^='#']");
  if (dialog?.open && event.target.matches("html, body")) return leaveCase();
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  rememberView();
  const { view } = history.state;
  caseOpener = link;
  history[link.href === location.href ? "replaceState" : "pushState"](null, "", link.href);
  if (wantedCase()) history.replaceState({ view, overPage: true }, "");
  showEntry();
};
document.onkeydown = (event) => void (event.key === "Escape" && dialog?.open && leaveCase());
document.onscrollend = rememberView;
history.scrollRestoration = "manual";
window.onpopstate = showEntry;
showEntry();
