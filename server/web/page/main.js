// Signing in, routing and refreshing.
//
// The token is kept in sessionStorage, which belongs to one origin, and is sent as
// a header. A cookie would also go to other users' ports on the same host.

const refreshMilliseconds = 1500;
const $ = (selector) => document.querySelector(selector);

class Refused extends Error {}

async function get(path) {
  const response = await fetch(path, { headers: { Authorization: `Bearer ${sessionStorage.token}` }, signal: AbortSignal.timeout(path.includes("/files/") ? 36e5 : 2e4) });
  if (response.ok) return response;
  const message = await response.text();
  throw response.status === 401 || response.status === 403 ? new Refused(message) : new Error(message);
}

function complain(message) {
  $("#trouble").hidden = !message;
  $("#trouble").textContent = message;
}

function signOut(reason) {
  sessionStorage.removeItem("token");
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

// load gives the title and the nodes of the view that the address names.
async function load(hash) {
  const [, id] = hash.match(/^#\/runs\/([\w-]+)$/) ?? [];
  const [, offset = 0] = hash.match(/offset=(\d+)/) ?? [];
  const path = id ? `api/runs/${id}` : hash === "#/workers" ? "api/workers" : `api/runs?offset=${offset}`;
  const data = await (await get(path)).json();
  $("#who").textContent = data.viewer;
  if (id) return [id, runView(data, await plotURL(path, "corner", data.corner), await plotURL(path, "vectors", data.vectors))];
  return hash === "#/workers" ? ["Workers", workersView(data)] : ["Runs", runsView(data)];
}

let timer, latest, shown;

async function refresh() {
  clearTimeout(timer);
  const turn = (latest = {}), hash = location.hash, signedIn = Boolean(sessionStorage.token);
  $("#sign-in").hidden = signedIn;
  $("nav").hidden = !signedIn;
  $("#to-runs").ariaCurrent = hash !== "#/workers";
  $("#to-workers").ariaCurrent = hash === "#/workers";
  if (!signedIn || hash !== shown) $("main").replaceChildren();
  if (!signedIn) {
    complain("");
    document.title = "nestling";
    return $("#token").focus();
  }
  try {
    const [title, nodes] = await load(hash);
    if (turn !== latest) return;
    document.title = `${title} · nestling`;
    shown = hash;
    patch($("main"), nodes.flat().filter(Boolean));
    complain("");
  } catch (error) {
    if (turn !== latest) return;
    if (error instanceof Refused) return signOut(error.message);
    complain(error.name === "Error" ? error.message : "The service does not answer, so these figures are old. Trying again.");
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
  if (file) download(file).catch((error) => complain(`Cannot download ${file}: ${error.message}`));
});
addEventListener("hashchange", refresh);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
refresh();
