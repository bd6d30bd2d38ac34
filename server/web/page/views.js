// Each view turns one answer of the API into nodes.

const tones = { converged: "good", unverified: "warn", out_of_calls: "warn", held: "bad", failed: "bad", refused: "bad", cancelled: "muted" };

function badge(run) {
  const [word, tone] = !run.running ? [run.status, tones[run.status] ?? "muted"] : run.waiting ? ["waiting", "warn"] : [run.stage, "active"];
  return el("span", { class: `badge ${tone}` }, word.replaceAll("_", " "));
}

const progressBar = (run) => run.running && run.calls_left > 0 && bar(run.calls, run.calls + run.calls_left);
const timeLeft = (run) => run.running && !run.waiting && (run.seconds_left > 0 ? `about ${duration(run.seconds_left)} left` : "time left unknown");
const runLink = ({ id, name }) => [el("a", { href: `#/runs/${encodeURIComponent(id)}` }, name || id), name && muted(el("small", {}, id))];
const failed = (of) => el("span", { class: of.failed_calls ? "warn" : "muted" }, count(of.failed_calls));
const sum = (items, key) => items.reduce((total, item) => total + item[key], 0);

function poolTiles(pools) {
  const slots = sum(pools, "slots"), busy = sum(pools, "busy_slots");
  return [
    tile("Workers", count(sum(pools, "workers")), muted(`${counted(slots, "slot")} in ${counted(pools.length, "pool")}`)),
    tile("Busy", slots ? percent(busy / slots) : absent, bar(busy, slots)),
    tile("Points queued", count(sum(pools, "queued"))),
  ];
}

function runsView({ runs, total, matching, running, offset, page_size: pageSize, pools }, query) {
  const columns = [
    ["Run", runLink],
    ["Status", badge],
    ["ln Z", (run) => [evidence(run), isRough(run) && el("small", { class: "muted below" }, "error unknown")], "number"],
    ["ESS", (run) => count(run.ess || null), "number"],
    ["Calls", (run) => count(run.calls), "number"],
    ["Failed", failed, "number"],
    ["Progress", (run) => timeLeft(run) && [progressBar(run), el("small", { class: "muted" }, timeLeft(run))]],
    ["Pool", (run) => run.pool],
    ["Owner", (run) => run.owner],
    ["Created", (run) => el("span", { class: "muted" }, date(run.created))],
  ];
  const from = (offset) => `#/?${new URLSearchParams({ ...Object.fromEntries(query), offset })}`;
  const option = (value, text) => el("option", { value, ...(query.get("sort") === value && { selected: "" }) }, text);
  return [
    el("div", { class: "tiles" }, tile("Running", count(running), muted(`of ${counted(total, "run")}`)), poolTiles(pools)),
    card("Runs", matching > pageSize && `${count(offset + 1)} to ${count(offset + runs.length)} of ${count(matching)}`,
      el("div", { class: "row filter" },
        el("input", { id: "name", type: "search", placeholder: "Filter by name or id", "aria-label": "Filter by name or id", value: query.get("name") ?? "" }),
        el("select", { id: "sort", "aria-label": "Order" }, option("", "Newest first"), option("name", "Name, A to Z"), option("-name", "Name, Z to A"))),
      matching ? table(runs, columns, "wide")
        : total ? muted("No run has that in its name or id.")
          : muted("There are none yet. Submit one with ", el("code", {}, "nestling run FILE --server ADDRESS"), "."),
      el("div", { class: "row" },
        offset > 0 && el("a", { href: from(Math.max(0, offset - pageSize)) }, "← Previous"),
        offset + pageSize < matching && el("a", { href: from(offset + pageSize) }, "Next →"))),
  ];
}

function interval({ kind, lower, upper }, parameter) {
  const end = (x) => (parameter.integer ? count(x) : rounded(x, parameter.sd));
  const texts = { two_sided: `[${end(lower)}, ${end(upper)}]`, upper_limit: `< ${end(upper)}`, lower_limit: `> ${end(lower)}` };
  return texts[kind] ?? "unconstrained";
}

const parametersCard = (summary, note) =>
  card("Parameters", note, table(summary.parameters, [
    ["Name", (p) => [p.name, p.derived && el("small", { class: "muted below" }, "derived"), p.rank && muted(el("small", {}, p.rank))]],
    ["Mean ± sd", (p) => estimate(p.mean, p.sd), "number"],
    ["68%", (p) => interval(p.interval_68, p), "number"],
    ["95%", (p) => interval(p.interval_95, p), "number"],
  ]), summary.abridged && muted(`${summary.abridged} result.json and nestling show --all have them all.`));

function modesCard({ modes, modes_omitted: omitted }, note) {
  const most = 20, values = (mode) => (unfolded.has("modes") ? mode.parameters : mode.parameters.slice(0, most));
  return card("Modes", note, el("div", { class: "list", id: "modes" },
    modes.map((mode, i) => el("div", { class: "mode" },
      el("div", { class: "row" }, el("strong", {}, `Mode ${i + 1}`), el("span", {}, `share ${percent(mode.probability)}`), el("span", {}, `ln Z = ${evidence(mode)}${isRough(mode) ? " (error unknown)" : ""}`)),
      el("div", { class: "values" }, values(mode).map((p) => el("p", { class: p.separates ? "separates" : "muted" }, `${p.name} = ${estimate(p.mean, p.sd)}`))))),
    omitted && muted(omitted),
    modes.length > 1 && el("div", { class: "row" }, muted("Mean ± sd. Those that separate the modes come first, in bold."),
      modes[0].parameters.length > most && fold("modes", `Show all ${counted(modes[0].parameters.length, "parameter")}`, "Show fewer"))));
}

const plain = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const pairs = (fields) => Object.entries(fields).map(([key, value]) => (value === true ? key : `${key} = ${plain(value)}`));
// Such as min before max, and loc before scale.
const lowFirst = ({ min, loc, ...rest }) => ({ ...(min != null && { min }), ...(loc != null && { loc }), ...rest });

function priorText({ name, vector, index, latex, prior: { dist, ...shape } = {}, value, ...rest }) {
  return [dist && `${dist}(${pairs(lowFirst(shape)).join(", ")})`, value != null && `fixed at ${value}`, ...pairs(rest)].filter(Boolean).join(", ");
}

function priorsCard(params) {
  const most = 20;
  return card("Priors", "", table(unfolded.has("priors") ? params : params.slice(0, most), [["Name", (p) => p.name], ["Prior", (p) => el("p", {}, priorText(p))]]),
    params.length > most && fold("priors", `Show all ${counted(params.length, "parameter")}`, "Show fewer"));
}

// settingRows names each setting by its path in the run file.
const settingRows = (fields, prefix = "") =>
  Object.entries(fields).flatMap(([key, value]) => (value?.constructor === Object ? settingRows(value, `${prefix}${key}.`) : [[prefix + key, plain(value)]]));

const settingsCard = ({ params, ...rest }) =>
  card("Settings", "", el("div", { class: "scroll" }, table(settingRows(rest), [["Key", ([key]) => key.split(/(?<=\.)/).map((part) => [part, el("wbr", {})])], ["Value", ([, value]) => el("p", {}, value)]])));

const picture = (url, name, alt) => el("a", { href: url, target: "_blank", title: "Open at full size" }, el("img", { class: name, src: url, alt }));

const stagesCard = (stages) =>
  card("Stages", "", table(stages, [
    ["Stage", (stage) => [stage.name, stage.left && el("p", { class: "warn" }, `left: ${stage.left}`)]],
    ["Calls", (stage) => count(stage.calls), "number"],
  ]));

function failuresCard({ failures, failed_calls: total }, note) {
  const others = total - sum(failures, "count");
  return card("Failed calls", note || "by kind", el("div", { class: "list scroll", id: "failures" }, failures.map((kind) =>
    el("div", {}, el("strong", {}, counted(kind.count, "call")), el("pre", {}, kind.message),
      muted(el("small", {}, `${kind.count > 1 ? "such as call" : "call"} ${count(kind.number)}, at ${kind.where}`))))),
    others > 0 && muted(`and ${counted(others, "other failed call")}`));
}

function downloadsCard(files) {
  const folders = [...Map.groupBy(files, (file) => file.path.replace(/[^/]*$/, ""))].sort(([a], [b]) => a.localeCompare(b));
  return card("Downloads", "", el("div", { class: "list" }, folders.map(([folder, members]) =>
    el("div", {}, folder && muted(folder), el("div", { class: "row" }, members.map((file) =>
      el("button", { type: "button", "data-file": file.path }, file.path.slice(folder.length), " ", el("small", { class: "muted" }, bytes(file.size)))))))));
}

function runView({ run, trace, notices, summary, provisional, problem, files, stages = summary?.stages }, cornerURL, vectorsURL, settings) {
  const note = provisional && summary && `provisional, at ${counted(summary.calls, "call")}`;
  const warnings = summary?.warnings ?? [];
  return [
    el("div", { class: "row" }, el("h1", {}, run.name || run.id), badge(run),
      muted([run.name && run.id, `pool ${run.pool}`, run.owner, summary && `method ${summary.method}`, date(run.created)].filter(Boolean).join(" · "))),
    run.error && banner("bad", el("pre", {}, run.error)),
    run.waiting && banner("warn", el(run.waiting.includes("\n") ? "pre" : "p", {}, run.waiting)),
    summary?.posterior === "emulated" && banner("active", el("p", {}, "An emulator weighted these samples, not the true likelihood.")),
    summary?.exchangeable && banner("active", el("p", {}, "Components that can be swapped are shown in one order. ln Z counts all of their orders.")),
    warnings.length > 0 && el("div", { class: "list", id: "warnings" }, warnings.map((warning) => banner("warn", el("p", {}, warning)))),
    el("div", { class: "tiles headline" },
      tile("ln Z", evidence(run), muted(run.status === "converged" ? "verified" : run.running ? "running estimate" : "not verified"),
        isRough(run) && el("p", { class: "warn" }, "error unknown, so it may be far off")),
      tile("Effective samples", count(run.ess || null)),
      tile("Calls", count(run.calls), progressBar(run), muted(timeLeft(run))),
      tile("Failed calls", failed(run)),
      run.running && tile("Slots at work", `${count(run.busy_slots)} of ${count(run.slots)}`, bar(run.busy_slots, run.slots))),
    el("div", { class: "columns" },
      el("div", { class: "stack" },
        card("Posterior", note, cornerURL ? picture(cornerURL, "corner", "Corner plot") : muted(problem || "There is no corner plot yet.")),
        summary?.modes?.length > 0 && modesCard(summary, note)),
      el("div", { class: "stack" },
        trace.length > 1 && card("Evidence", "ln Z and its error, against calls", chart(trace),
          trace.some(isRough) && muted(el("small", {}, "Where the line is dashed, the error is unknown."))),
        stages?.length > 0 && stagesCard(stages),
        summary?.parameters?.length > 0 && parametersCard(summary, note))),
    vectorsURL && card("Vectors", note, picture(vectorsURL, "vectors", "The intervals of each long vector's elements")),
    settings.problem ? card("Settings", "", muted(settings.problem))
      : el("div", { class: "columns", id: "settings" }, priorsCard(settings.params), settingsCard(settings)),
    files.length > 0 && downloadsCard(files),
    summary?.failures?.length > 0 && failuresCard(summary, note),
    notices.length > 0 && card("Messages", "", el("div", { class: "list scroll" }, notices.map((notice) => el("pre", {}, notice)))),
  ];
}

function workersView({ pools }) {
  const columns = [
    ["Worker", (worker) => [worker.name, worker.trouble && el("p", { class: "bad" }, worker.trouble)]],
    ["Likelihood", (worker) => worker.identity || absent],
    ["Slots at work", (worker) => `${worker.busy_slots} of ${worker.slots}`, "number"],
    ["Calls", (worker) => count(worker.calls), "number"],
    ["Failed", failed, "number"],
    ["Time busy", (worker) => percent(worker.busy_share), "number"],
    ["", (worker) => bar(worker.busy_share, 1)],
    ["Joined", (worker) => el("span", { class: "muted" }, date(worker.joined))],
  ];
  const poolCard = (pool) =>
    card(pool.name, [pool.owner, counted(pool.workers, "worker"), counted(pool.runs, "active run"), pool.waiting && `${counted(pool.waiting, "run")} waiting for a worker`, `${count(pool.queued)} queued`].filter(Boolean).join(" · "),
      pool.members.length ? table(pool.members, columns, "wide") : muted(pool.waiting ? "It has no worker. If one has failed, a waiting run's page or the worker's own output says why." : "It has no worker."),
      pool.workers > pool.members.length && muted(`and ${count(pool.workers - pool.members.length)} more`));
  return [
    el("div", { class: "tiles" }, poolTiles(pools)),
    pools.length ? pools.map(poolCard)
      : card("Pools", "", muted("There are none yet. Start one with ", el("code", {}, "nestling worker --server ADDRESS --pool NAME -- COMMAND"), ".")),
  ];
}
