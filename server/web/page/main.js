// Signing in, routing and refreshing.
//
// The token is kept in sessionStorage, which belongs to one origin, and is sent as
// a header. A cookie would also go to other users' ports on the same host.

const refreshMilliseconds = 1500;
const $ = (selector) => document.querySelector(selector);

class Refused extends Error {}

// A proxy may serve the page under a path, with or without a last slash.
const root = location.origin + location.pathname.replace(/\/?$/, "/");
const noAnswer = "The service does not answer";

async function get(path) {
  const token = sessionStorage.token;
  const response = await fetch(root + path, { headers: { Authorization: `Bearer ${token}` }, signal: AbortSignal.timeout(path.includes("/files/") ? 36e5 : 2e4) });
  const viewer = response.headers.get("Nestling-Viewer");
  if (viewer !== null && token === sessionStorage.token) $("#who").textContent = decodeURIComponent(viewer);
  if (response.ok) return response;
  if ([502, 503, 504].includes(response.status)) throw new TypeError(noAnswer); // From a proxy, so as if fetch had failed.
  const message = (await response.text()) || `The answer had the status ${response.status}.`;
  throw response.status === 401 || response.status === 403 ? new Refused(message) : new Error(message);
}

function complain(message, where = "#trouble") {
  $(where).hidden = !message;
  $(where).textContent = message;
}

function signOut(reason) {
  sessionStorage.removeItem("token");
  $("#who").textContent = "";
  $("#refusal").textContent = reason;
  refresh();
}

const plots = {};

async function plotURL(path, name, version) {
  if (!version) return "";
  if (plots[name]?.key !== path + version) {
    const url = URL.createObjectURL(await (await get(`${path}/${name}.png`)).blob());
    URL.revokeObjectURL(plots[name]?.url);
    plots[name] = { key: path + version, url };
  }
  return plots[name].url;
}

let settings;

async function settingsOf(path, version) {
  if (settings?.key !== path + version) settings = { key: path + version, file: await (await get(`${path}/settings`)).json() };
  return settings.file;
}

function unescaped(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // Such as a name with a percent sign, typed as it is.
  }
}

// load gives the title and the nodes of the view that the address names. A run
// also gives its lasting address, since a later one may take the same name.
async function load(hash) {
  const [, idOrName] = hash.match(/^#\/runs\/(.+)$/) ?? [];
  if (idOrName) {
    const data = await (await get(`api/runs/${encodeURIComponent(unescaped(idOrName))}`)).json();
    const { id, name } = data.run, path = `api/runs/${id}`;
    const parts = [plotURL(path, "corner", data.corner), plotURL(path, "vectors", data.vectors), settingsOf(path, data.settings)];
    return [name || id, runView(data, ...(await Promise.all(parts))), `#/runs/${id}`];
  }
  const query = new URLSearchParams(hash.split("?")[1]);
  const data = await (await get(hash === "#/workers" ? "api/workers" : `api/runs?${query}`)).json();
  return hash === "#/workers" ? ["Workers", workersView(data)] : ["Runs", runsView(data, query)];
}

let timer, latest, shown;

async function refresh() {
  clearTimeout(timer);
  const turn = (latest = {}), hash = location.hash, signedIn = Boolean(sessionStorage.token);
  $("#sign-in").hidden = signedIn;
  $("nav").hidden = !signedIn;
  $("#to-runs").ariaCurrent = hash !== "#/workers";
  $("#to-workers").ariaCurrent = hash === "#/workers";
  if (!signedIn || hash !== shown) {
    $("main").replaceChildren();
    complain("", "#failed-download");
    unfolded.clear();
  }
  if (!signedIn) {
    complain("");
    document.title = "nestling";
    return $("#token").focus();
  }
  try {
    const [title, nodes, address = hash] = await load(hash);
    if (turn !== latest) return;
    document.title = `${title} · nestling`;
    if (address !== hash && location.hash === hash) history.replaceState(null, "", address);
    shown = address;
    patch($("main"), nodes.flat().filter(Boolean));
    complain("");
  } catch (error) {
    if (turn !== latest) return;
    if (error instanceof Refused) return signOut(error.message);
    complain(error.name === "Error" ? error.message : `${noAnswer}, so these figures are old. Trying again.`);
  }
  if (!document.hidden) timer = setTimeout(refresh, refreshMilliseconds);
}

async function download(file) {
  const id = location.hash.split("/").at(-1);
  const response = await get(`api/runs/${id}/files/${file.split("/").map(encodeURIComponent).join("/")}`);
  const url = URL.createObjectURL(await response.blob());
  el("a", { href: url, download: `${id}-${file.replaceAll("/", "-")}` }).click();
  setTimeout(() => URL.revokeObjectURL(url), 6e4);
}

$("#sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  const token = $("#token").value.trim();
  $("#token").value = "";
  if (!/^[ -~]+$/.test(token)) return signOut("A token is one line of plain ASCII.");
  sessionStorage.token = token;
  refresh();
});
$("#sign-out").addEventListener("click", () => signOut(""));
$("main").addEventListener("click", (event) => {
  const file = event.target.closest("[data-file]")?.dataset.file;
  if (file) {
    complain("", "#failed-download");
    download(file).catch((error) => complain(`Cannot download ${file}: ${error.name === "Error" || error instanceof Refused ? error.message : noAnswer + "."}`, "#failed-download"));
  }
  const fold = event.target.closest("[data-fold]")?.dataset.fold;
  if (fold) {
    if (!unfolded.delete(fold)) unfolded.add(fold);
    refresh();
  }
});
// The filter goes into the address, but the view stays, so that typing keeps its focus.
$("main").addEventListener("input", () => {
  history.replaceState(null, "", (shown = `#/?${new URLSearchParams({ name: $("#name").value, sort: $("#sort").value })}`));
  refresh();
});
addEventListener("hashchange", refresh);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
refresh();
