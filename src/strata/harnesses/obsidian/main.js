// Strata for Obsidian. It is one file because Obsidian loads only a plugin's main.js.
// Stored text reaches the page only as text, and nothing here talks to anything but Strata's API.
"use strict";

const obsidian = require("obsidian");
const { ItemView, MarkdownView, Modal, Notice, Plugin, PluginSettingTab, Setting } = obsidian;

/**
 * The parts of the API's answers that are read here.
 * @typedef {{file: string, symbol?: string | null, lines?: [number, number] | null, repo?: string | null, quote?: string}} Address
 * @typedef {Address & {state: string}} Placement
 * @typedef {object} View
 * @property {string} id
 * @property {string} name
 * @property {string} kind
 * @property {string} title
 * @property {string | null} why
 * @property {string | null} excerpt
 * @property {string} base
 * @property {string} scope
 * @property {string} authority
 * @property {string} standing
 * @property {string} trust
 * @property {string[]} flags
 * @property {string} at
 * @property {string | null} awaiting
 * @property {boolean} published
 * @property {{user: string | null, harness: string | null, type: string}} author
 * @property {Placement[]} anchors
 * @typedef {object} Rest
 * @property {string} state
 * @property {string | null} passage
 * @property {string | null} reason
 * @property {Record<string, string>} sections
 * @property {{rel: string, target: string}[]} links
 * @property {{awaiting: string}[]} waiting
 * @typedef {View & Rest} Detail
 * @typedef {{id: string, counts: Record<string, number> | null}} Scope
 * @typedef {{name: string, sections: string[]}} Kind
 * @typedef {{id: string, type: string, x: number, y: number, width: number, height: number, text?: string, file?: string, label?: string, color?: string}} Card
 * @typedef {{nodes: Card[], edges: {id: string, fromNode: string, toNode: string, label?: string, color?: string}[]}} Canvas
 * @typedef {object} Answers
 * @property {{type: string, user: string | null, scope: string | null, root: string}} whoami
 * @property {{scopes: Scope[], own: string | null}} scopes
 * @property {{kinds: Kind[]}} types
 * @property {{records: View[], total: number, next: string | null}} catalog
 * @property {{hits: View[], close: boolean}} search
 * @property {{impacted: View[]}} impact
 * @property {{records: View[]}} trace
 * @property {Detail} show
 * @property {Detail & {similar: View[]}} claim
 * @property {Detail & {effects: {title: string, changes: string[], cautions: string[]}[]}} replace
 * @property {Detail} retire
 * @property {Canvas} canvas
 */
/** @typedef {{file: obsidian.TFile, lines: [number, number], text: string, quote: string}} Passage */

const SIDEBAR = "strata";
const PAGE = 25;
const MOST_HITS = 1000;
const MOST_LISTED = 6;
const POLL_MS = 10_000; // requestUrl cannot stream, so the server's events are out of reach
const PATIENCE_MS = 60_000;
const DEFAULT_URL = "http://127.0.0.1:7411";
const LIVE = ["current", "unsettled", "open"];
const CODE_FLAGS = ["drifted", "gone", "stale"];
// These need what only a command can give: a receipt, or acceptance checks.
const BY_COMMAND = ["outcome", "contract"];

// The server

class Problem extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** @param {unknown} error */
const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {unknown} error @param {string[]} codes */
const isOneOf = (error, codes) => error instanceof Problem && codes.includes(error.code);

/**
 * Neither the token nor the address is kept in the vault, which may be committed or synced.
 * If the address were, whoever could change that file would be sent the token.
 */
class Server {
  /** @param {obsidian.App} app */
  constructor(app) {
    this.app = app;
  }

  get url() {
    return String(this.app.loadLocalStorage("strata-url") || DEFAULT_URL);
  }

  set url(given) {
    // The sign-in link may be pasted whole, and its secret is not ours to keep.
    this.app.saveLocalStorage("strata-url", originOf(given.trim()) ?? (given.trim() || null));
  }

  get token() {
    return this.app.secretStorage.getSecret("strata-token") ?? "";
  }

  set token(given) {
    this.app.secretStorage.setSecret("strata-token", given.trim());
  }

  /**
   * @template {keyof Answers} N
   * @param {N} name
   * @param {Record<string, unknown>} [fields]
   * @returns {Promise<Answers[N] & {notices: string[]}>}
   */
  async call(name, fields = {}) {
    const response = await this.send(name, fields);
    let answer;
    try {
      answer = JSON.parse(response.text);
    } catch {
      // Said below.
    }
    if (response.status === 401) {
      throw new Problem("settings", "The token is unknown, expired or revoked. Set a new one.");
    }
    if (answer?.error?.message) throw new Problem(answer.error.code, answer.error.message);
    if (response.status >= 300 || !(answer?.notices || answer?.nodes)) {
      const what = `${this.url} gave an answer (${response.status}) that is not Strata's.`;
      throw new Problem("settings", `${what} Check the address.`);
    }
    return answer;
  }

  /** @param {string} name @param {Record<string, unknown>} fields */
  async send(name, fields) {
    const { url, token } = this;
    if (!originOf(url)) {
      throw new Problem("settings", `The server's address must look like ${DEFAULT_URL}.`);
    }
    if (!/^[!-~]+$/.test(token)) {
      const how = "Run “strata token create YOUR-NAME --operator”, and paste what it prints.";
      throw new Problem("settings", `Strata needs a token. ${how}`);
    }
    const query = Object.entries(fields).flatMap(([key, value]) => (value ? [[key, `${value}`]] : []));
    const address = `${url}/api/v1/${name}`;
    const request =
      name === "canvas"
        ? { url: `${address}?${new URLSearchParams(query)}` }
        : { url: address, method: "POST", contentType: "application/json", body: JSON.stringify(fields) };
    const headers = { Authorization: `Bearer ${token}` };
    let timer = 0;
    /** @type {Promise<never>} */
    const late = new Promise((_, reject) => {
      const message = `${url} has not answered in a minute. It may yet act, so look before you retry.`;
      timer = window.setTimeout(() => reject(new Problem("late", message)), PATIENCE_MS);
    });
    try {
      return await Promise.race([obsidian.requestUrl({ ...request, headers, throw: false }), late]);
    } catch (error) {
      if (error instanceof Problem) throw error;
      const advice = "Run “strata serve” in the project, or check the address.";
      throw new Problem("settings", `Cannot reach ${url} (${messageOf(error)}). ${advice}`);
    } finally {
      window.clearTimeout(timer);
    }
  }
}

/** @param {string} text */
function originOf(text) {
  try {
    const url = new URL(text);
    return ["http:", "https:"].includes(url.protocol) ? url.origin : null;
  } catch {
    return null;
  }
}

/** Turns the vault's paths into the project's and back, by what `strata register` noted. */
class Place {
  /** @param {{in_vault?: unknown, in_project?: unknown}} noted */
  constructor({ in_vault, in_project }) {
    this.inVault = in_vault;
    this.inProject = in_project;
  }

  /** @param {obsidian.Plugin} plugin */
  static async of({ app, manifest }) {
    const file = `${app.vault.configDir}/plugins/${manifest.id}/place.json`;
    try {
      return new Place(JSON.parse(await app.vault.adapter.read(file)));
    } catch {
      return new Place({});
    }
  }

  /** @param {string} path */
  toProject(path) {
    return rebased(path, this.inVault, this.inProject);
  }

  /** @param {string} path */
  toVault(path) {
    return rebased(path, this.inProject, this.inVault);
  }
}

/** @param {string} path @param {unknown} from @param {unknown} to */
function rebased(path, from, to) {
  if (typeof from !== "string" || typeof to !== "string") return null;
  // Obsidian composes accents in its paths, whatever the disk does.
  const [whole, start] = [path.normalize(), from.normalize()];
  return whole.startsWith(start) ? to + whole.slice(start.length) : null;
}

// Small parts of pages

/** @param {number} count @param {string} noun */
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} text @param {number} most */
function clipped(text, most) {
  const letters = [...text.trim().replace(/\s+/g, " ")];
  return letters.slice(0, most).join("") + (letters.length > most ? "…" : "");
}

/** @param {Address} address */
function pointer({ file, symbol, lines }) {
  if (symbol) return `${file}#${symbol}`;
  return lines ? `${file}:${[...new Set(lines)].join("-")}` : file;
}

/** @param {HTMLElement} parent @param {string} text @param {() => unknown} act */
function button(parent, text, act, cls = "") {
  const made = parent.createEl("button", { text, cls, attr: { type: "button" } });
  made.addEventListener("click", act);
  return made;
}

/** @param {HTMLElement} parent @param {string} text */
const field = (parent, text) => parent.createEl("label", { cls: "strata-field", text });

/** @param {HTMLElement} parent @param {string} label */
function textBox(parent, label, value = "") {
  const box = field(parent, label).createEl("textarea", { attr: { rows: 3 } });
  box.value = value;
  return box;
}

/** @param {HTMLElement} parent @param {string} label @param {boolean} checked */
function checkBox(parent, label, checked) {
  const line = field(parent, "");
  const box = line.createEl("input", { type: "checkbox" });
  line.createSpan({ text: label });
  box.checked = checked;
  return box;
}

/** @param {HTMLElement} parent @param {string} label @param {string[]} values @param {string} chosen */
function choice(parent, label, values, chosen) {
  const select = field(parent, label).createEl("select", { cls: "dropdown" });
  for (const value of values) select.createEl("option", { value, text: value });
  if (values.includes(chosen)) select.value = chosen;
  return select;
}

// The axes' sets are open, so a word that is not here is shown plain; or, of a flag, as a warning.
const TONES = {
  rule: ["directive"],
  good: ["verified", "reviewed"],
  warn: ["pending"],
  bad: ["declined", "rejected", "retracted", "tainted", "refuted", "gone", "regressed"],
};

/** @param {HTMLElement} parent @param {View} record */
function axes(parent, record) {
  const tags = parent.createDiv({ cls: "strata-tags" });
  /** @param {string} text @param {string} question */
  const tag = (text, question, usual = "plain") => {
    const tone = Object.entries(TONES).find(([, words]) => words.includes(text))?.[0] ?? usual;
    tags.createSpan({ text, cls: `strata-tag is-${tone}`, attr: { "aria-label": `${question}: ${text}` } });
  };
  tag(record.authority, "Whether it binds");
  tag(record.standing, "Whether it is still the word");
  tag(record.trust, "Who checked it");
  for (const flag of record.flags) tag(flag, "Beware", "warn");
}

/** @param {HTMLElement} parent @param {View} record @param {View[]} reached */
function impact(parent, record, reached) {
  const box = parent.createDiv({ cls: "strata-impact" });
  /** @param {string} text */
  const say = (text) => box.createEl("p", { text });
  say(
    record.authority === "directive"
      ? `${record.name} stops binding the agents of ${record.scope} and of every scope below.`
      : `${record.name} leaves briefs and searches, and stays in the ledger.`,
  );
  if (record.published) say("The scopes that refer to its own may no longer read it.");
  const live = reached.filter((other) => LIVE.includes(other.standing));
  say(`The change reaches ${live.length ? `${plural(live.length, "record")}:` : "no record that you can read."}`);
  const list = box.createEl("ul");
  for (const other of live.slice(0, MOST_LISTED)) {
    list.createEl("li", { text: `${clipped(other.title, 110)} (${other.kind} in ${other.scope})` });
  }
  if (live.length > MOST_LISTED) list.createEl("li", { text: `and ${live.length - MOST_LISTED} more` });
}

// Forms

/** It closes only once its act is done, so that a refusal loses nothing that was typed. */
class Form extends Modal {
  /** @param {Strata} plugin @param {string} title */
  constructor(plugin, title) {
    super(plugin.app);
    this.strata = plugin;
    this.setTitle(title);
    this.form = this.contentEl.createEl("form", { cls: "strata-form" });
  }

  /** @param {string} label @param {() => Promise<string[]>} act Gives what to tell the user. */
  offer(label, act, cls = "mod-cta") {
    const problem = this.form.createEl("p", { cls: "strata-problem", attr: { role: "alert" } });
    const buttons = this.form.createDiv({ cls: "strata-buttons" });
    button(buttons, "Cancel", () => this.close());
    const submit = buttons.createEl("button", { text: label, cls, attr: { type: "submit" } });
    this.form.addEventListener("submit", async (event) => {
      event.preventDefault();
      if (submit.disabled) return;
      submit.disabled = true;
      problem.setText("");
      try {
        const said = await act();
        new Notice(said.join("\n"), said.length > 1 ? 15_000 : 5000);
        this.close();
        await this.strata.refresh();
      } catch (error) {
        problem.setText(messageOf(error));
        if (!this.form.isConnected) new Notice(messageOf(error)); // it was closed meanwhile
      }
      submit.disabled = false;
    });
    this.open();
    this.form.querySelector("textarea")?.focus();
  }
}

/** @param {Strata} plugin @param {Record<string, unknown>} draft */
async function claim(plugin, draft) {
  const filed = await plugin.server.call("claim", draft);
  if (filed.authority === "declined") throw new Problem("declined", `Declined. ${filed.reason ?? ""}`);
  return [
    `Filed ${filed.name} in ${filed.scope}.`,
    ...(filed.awaiting ? [`It is pending, and waits for: ${filed.awaiting}.`] : []),
    ...filed.notices,
    ...filed.similar.map((other) => `Similar: ${clipped(other.title, 80)}`),
  ];
}

/** @param {Strata} plugin @param {Passage} [passage] */
async function add(plugin, passage) {
  const { server } = plugin;
  const [fleet, types, place] = await Promise.all([server.call("scopes"), server.call("types"), Place.of(plugin)]);
  const modal = new Form(plugin, passage ? "File the selection" : "Add a record");
  const { form } = modal;
  const kinds = types.kinds.filter((kind) => !BY_COMMAND.includes(kind.name));
  // A server never reads the user's own base.
  const scopes = fleet.scopes.filter((scope) => scope.counts && scope.id !== "global").map(({ id }) => id);
  if (passage) form.createEl("blockquote", { cls: "strata-quote", text: passage.text });
  const title = textBox(form, "The claim, in one sentence", clipped(passage?.text ?? "", 200));
  const why = textBox(form, "Why");
  const kind = choice(form, "Kind", kinds.map(({ name }) => name), passage ? "source-note" : "note");
  const scope = choice(form, "Scope", scopes, scopes.includes(plugin.scope) ? plugin.scope : (fleet.own ?? ""));
  const directive = checkBox(form, "Make it a directive, which binds agents", false);
  const file = passage && place.toProject(passage.file.path);
  const anchor = passage && file ? { file, lines: passage.lines, quote: passage.quote } : null;
  const points = anchor && checkBox(form, `Point at ${pointer(anchor)}, and flag it when that changes`, true);
  if (passage && !anchor) {
    const text = "Agents cannot open a note outside the project, so the record will hold a copy of this text.";
    form.createEl("p", { cls: "strata-quiet", text });
  }

  const cited = () => {
    if (!passage) return {};
    if (points?.checked) return { anchors: [anchor] };
    const heading = kinds.find(({ name }) => name === kind.value)?.sections[0] ?? "Note";
    const [vault, note] = [plugin.app.vault.getName(), passage.file.path].map(encodeURIComponent);
    return { sections: { [heading]: passage.text }, sources: [`obsidian://open?vault=${vault}&file=${note}`] };
  };
  modal.offer("File", async () => {
    const draft = { kind: kind.value, title: title.value, why: why.value, scope: scope.value };
    try {
      return await claim(plugin, { ...draft, directive: directive.checked, ...cited() });
    } catch (error) {
      if (!isOneOf(error, ["other_text", "not_served", "bad_anchor"])) throw error;
      throw new Error(`${messageOf(error)} Or untick “Point at” to file a copy of the text.`);
    }
  });
}

/** The record as it is now, and what a change to it reaches. @param {Strata} plugin @param {string} id */
function weigh({ server }, id) {
  return Promise.all([server.call("show", { id }), server.call("impact", { id })]);
}

/** @param {Strata} plugin @param {string} id */
async function replace(plugin, id) {
  const [old, { impacted }] = await weigh(plugin, id);
  const linked = old.links.length ? (await plugin.server.call("trace", { id, edges: ["link"], depth: 1 })).records : [];
  const modal = new Form(plugin, `Replace this ${old.kind}`);
  const { form } = modal;
  const text = `A record is never edited. This files a new one in ${old.scope}, which supersedes it.`;
  form.createEl("p", { cls: "strata-quiet", text });
  /** Only what was edited is sent, and the server carries over the rest. @param {string} label @param {string} was */
  const editable = (label, was) => {
    const box = textBox(form, label, was);
    const shown = box.value;
    return () => (box.value === shown ? undefined : box.value);
  };
  const title = editable("The claim, in one sentence", old.title);
  const isIngested = old.passage !== null;
  const words = isIngested ? editable("Text", old.passage ?? "") : editable("Why", old.why ?? "");
  const sections = Object.entries(isIngested ? {} : old.sections).map(([name, was]) => ({ name, edit: editable(name, was) }));
  const hasDrifted = old.flags.some((flag) => CODE_FLAGS.includes(flag));
  const restamp = hasDrifted ? checkBox(form, "It describes today's code, which has changed", false) : null;
  const links = old.links.map((link) => {
    const target = linked.find((other) => other.id === link.target);
    const named = target ? `“${clipped(target.title, 80)}” (${target.standing}, ${target.trust})` : link.target.slice(0, 8);
    return { link, box: checkBox(form, `Keep its link: ${link.rel} ${named}`, true) };
  });
  impact(form, old, impacted);
  modal.offer("Replace", async () => {
    const done = await plugin.server.call("replace", {
      id,
      seen: old.state,
      title: title(),
      [isIngested ? "passage" : "why"]: words(),
      sections: Object.fromEntries(sections.map(({ name, edit }) => [name, edit()])),
      drop: links.filter(({ box }) => !box.checked).map(({ link }) => `links:${link.rel}:${link.target.slice(0, 12)}`),
      restamp: restamp?.checked ?? false,
    });
    if (done.authority === "declined") throw new Problem("declined", `Declined. ${done.reason ?? ""}`);
    const said = done.effects.slice(0, MOST_LISTED).flatMap((effect) => [
      `“${clipped(effect.title, 80)}” ${effect.changes.join(", and ")}.`,
      ...effect.cautions,
    ]);
    return [...said, ...done.notices];
  });
}

/** @param {Strata} plugin @param {string} id */
async function retire(plugin, id) {
  const [old, { impacted }] = await weigh(plugin, id);
  const modal = new Form(plugin, `Retire this ${old.kind}?`);
  modal.form.createEl("blockquote", { cls: "strata-quote", text: old.title });
  const reason = textBox(modal.form, "Why it is no longer needed");
  impact(modal.form, old, impacted);
  const act = async () => {
    const now = await plugin.server.call("retire", { id, seen: old.state, reason: reason.value.trim() || null });
    const waits = `${now.name} stands for now. Retiring it waits for: ${now.waiting[0]?.awaiting ?? "approval"}.`;
    return [now.standing === "retired" ? `Retired ${now.name}.` : waits, ...now.notices];
  };
  modal.offer("Retire", act, "mod-warning");
}

/** @param {Strata} plugin @param {obsidian.Editor} editor @param {obsidian.TextFileView} view */
async function fileSelection(plugin, editor, view) {
  if (!view.file) return;
  const [from, to] = [editor.getCursor("from"), editor.getCursor("to")];
  const text = editor.getRange(from, to);
  // A selection of whole lines ends at the start of the next.
  const filled = text.split("\n").flatMap((line, n) => (line.trim() ? [from.line + n] : []));
  if (!filled.length) throw new Problem("blank", "Select some text first.");
  const [first, last] = [filled[0], filled[filled.length - 1]];
  const quote = editor.getRange({ line: first, ch: 0 }, { line: last, ch: editor.getLine(last).length });
  /** @type {Passage} */
  const passage = { file: view.file, lines: [first + 1, last + 1], text: text.trim(), quote };
  await view.save(); // the server reads the disk, which Obsidian writes some seconds late
  await add(plugin, passage);
}

// The canvas

const SEAL = "strata-seal-";
const LEGEND =
  "**Strata's memory.** Purple: a directive. Green: verified or reviewed. Orange: flagged. " +
  "Red: tainted or refuted.\n\nDrawing again replaces this file. Once you change it, it is yours.";

/** Covers what a person can change, and not the order or defaults that Obsidian saves. @param {Canvas} canvas */
function sealOf({ nodes, edges }) {
  const parts = [
    ...nodes.map((n) => [n.id.startsWith(SEAL) || n.id, n.x, n.y, n.width, n.height, n.text, n.file, n.label, n.color]),
    ...edges.map((edge) => [edge.id, edge.fromNode, edge.toNode, edge.label, edge.color]),
  ];
  let hash = 0x811c9dc5; // FNV-1a
  for (const letter of parts.map((part) => JSON.stringify(part)).sort().join()) {
    hash = Math.imul(hash ^ (letter.codePointAt(0) ?? 0), 0x01000193);
  }
  return SEAL + (hash >>> 0).toString(16);
}

/** @param {string} text */
function isOurs(text) {
  try {
    /** @type {Canvas} */
    const canvas = JSON.parse(text);
    const seal = sealOf(canvas);
    return canvas.nodes.some((node) => node.id === seal);
  } catch {
    return false;
  }
}

/** A file that the vault does not hold gets a card with its path. @param {Card} card @param {obsidian.TFile | null} held */
function fileCard({ file = "", ...card }, held) {
  if (held) return { ...card, file: held.path };
  return { ...card, type: "text", text: `\`${file.replace(/[`\r\n]/g, "'")}\`\n\nNot in this vault.` };
}

/** @param {Strata} plugin */
async function draw(plugin) {
  const { vault, workspace } = plugin.app;
  const { scope } = plugin;
  const [drawn, place] = await Promise.all([plugin.server.call("canvas", { scope }), Place.of(plugin)]);
  if (!drawn.nodes.length) throw new Problem("empty", `There is nothing to draw in ${scope || "memory"} yet.`);
  const legend = { id: SEAL, type: "text", text: LEGEND, x: 0, y: -240, width: 560, height: 160 };
  const cards = drawn.nodes.map((card) => (card.file ? fileCard(card, plugin.held(place, card.file)) : card));
  const canvas = { nodes: [...cards, legend], edges: drawn.edges };
  legend.id = sealOf(canvas);
  const text = JSON.stringify(canvas, null, "\t");
  const stem = scope ? `Strata (${scope.replace(/[^\p{L}\p{N}._-]/gu, "-")})` : "Strata";
  for (let number = 1; ; number++) {
    const path = `${stem}${number > 1 ? ` ${number}` : ""}.canvas`;
    // The adapter also knows of a folder of that name, and of a file that differs only in case.
    const file = (await vault.adapter.exists(path)) ? vault.getFileByPath(path) : await vault.create(path, text);
    if (!file || !isOurs(await vault.read(file))) continue;
    if ((await vault.process(file, (old) => (isOurs(old) ? text : old))) !== text) continue;
    if (number > 1) new Notice(`Drew ${path}, since ${stem}.canvas is yours.`);
    const open = workspace.getLeavesOfType("canvas").find((leaf) => leaf.getViewState().state?.file === path);
    return open ? workspace.revealLeaf(open) : workspace.getLeaf("tab").openFile(file);
  }
}

// The sidebar

class Sidebar extends ItemView {
  /** @param {obsidian.WorkspaceLeaf} leaf @param {Strata} plugin */
  constructor(leaf, plugin) {
    super(leaf);
    this.strata = plugin;
    /** One for each page before this. @type {(string | null)[]} */
    this.cursors = [];
    /** @type {Set<string>} */
    this.unfolded = new Set();
    this.turn = 0; // an answer to an earlier question is dropped
    this.waiting = 0;
    this.drawn = { scopes: "", page: "" };

    const top = this.contentEl.createDiv({ cls: "strata-bar" });
    this.scopeEl = top.createEl("select", { cls: "dropdown", attr: { "aria-label": "Scope" } });
    /** @type {[string, string, () => unknown][]} */
    const actions = [
      ["plus", "Add a record", () => attempt(add(plugin))],
      ["layout-dashboard", "Draw the canvas", () => attempt(draw(plugin))],
      ["refresh-cw", "Refresh", () => this.refresh()],
    ];
    for (const [icon, label, act] of actions) {
      const made = button(top, "", act, "clickable-icon");
      made.setAttribute("aria-label", label);
      obsidian.setIcon(made, icon);
    }
    const bar = this.contentEl.createDiv({ cls: "strata-bar" });
    this.queryEl = bar.createEl("input", { type: "search", placeholder: "Search", attr: { "aria-label": "Search" } });
    this.standingEl = bar.createEl("select", { cls: "dropdown", attr: { "aria-label": "Standing" } });
    this.standingEl.createEl("option", { value: "live", text: "Live" });
    this.standingEl.createEl("option", { value: "all", text: "Ended too" });
    this.listEl = this.contentEl.createDiv({ cls: "strata-list" });
    this.listEl.createDiv({ cls: "strata-empty", text: "Loading…" });

    this.scopeEl.addEventListener("change", () => {
      plugin.scope = this.scopeEl.value;
      return this.turnTo([]);
    });
    this.standingEl.addEventListener("change", () => this.turnTo([]));
    this.queryEl.addEventListener("input", obsidian.debounce(() => this.turnTo([]), 300, true));
  }

  getViewType() {
    return SIDEBAR;
  }

  getDisplayText() {
    return "Strata";
  }

  getIcon() {
    return "layers";
  }

  async onOpen() {
    const poll = () => {
      if (!this.waiting && this.contentEl.isShown() && !document.hidden) return this.refresh(true);
    };
    this.registerInterval(window.setInterval(poll, POLL_MS));
    void this.refresh(); // Obsidian must not wait for the server to lay out its workspace
  }

  /** @param {(string | null)[]} cursors */
  async turnTo(cursors) {
    this.cursors = cursors;
    await this.refresh();
    this.contentEl.scrollTop = 0;
  }

  /** It redraws only what has changed, so that a poll leaves the focus and selection alone. */
  async refresh(polling = false) {
    const turn = ++this.turn;
    this.waiting++;
    try {
      const [{ scopes }, place] = await Promise.all([this.strata.server.call("scopes"), Place.of(this.strata)]);
      if (turn !== this.turn) return;
      const changed = this.showScopes(scopes);
      // A search costs the server more, so a poll repeats it only when the counts have moved.
      if (polling && !changed && this.drawn.page && this.queryEl.value.trim()) return;
      const page = await this.fetchPage();
      if (turn !== this.turn) return;
      if (!page.records.length && this.cursors.length) return void (await this.turnTo(this.cursors.slice(0, -1)));
      if (this.isNew("page", [page, place])) this.showPage(page, place);
    } catch (error) {
      if (turn === this.turn) this.showProblem(error);
    } finally {
      this.waiting--;
    }
  }

  /** @param {"scopes" | "page"} part @param {unknown} value */
  isNew(part, value) {
    const before = this.drawn[part];
    this.drawn[part] = JSON.stringify(value);
    return this.drawn[part] !== before;
  }

  /** @param {Scope[]} scopes */
  showScopes(scopes) {
    const counted = scopes.flatMap(({ id, counts }) => {
      const count = Object.values(counts ?? {}).reduce((a, b) => a + b, 0);
      return counts && (count || id !== "global") ? [{ id, count }] : [];
    });
    if (!counted.some(({ id }) => id === this.strata.scope)) this.strata.scope = "";
    if (!this.isNew("scopes", counted)) return false;
    this.scopeEl.empty();
    this.scopeEl.createEl("option", { text: "All scopes" }).value = "";
    for (const { id, count } of counted) {
      this.scopeEl.createEl("option", { value: id, text: `${id} (${count.toLocaleString("en")})` });
    }
    this.scopeEl.value = this.strata.scope;
    return true;
  }

  async fetchPage() {
    const { server, scope } = this.strata;
    const filters = { scope: scope ? [scope] : [], standing: [this.standingEl.value] };
    const [query, before] = [this.queryEl.value.trim(), this.cursors.length * PAGE];
    const where = scope ? ` in ${scope}` : "";
    if (!query) {
      const after = this.cursors[this.cursors.length - 1];
      const { records, total, next } = await server.call("catalog", { ...filters, limit: PAGE, after });
      const heading = records.length
        ? `${before + 1}–${before + records.length} of ${plural(before + total, "record")}, newest first`
        : `Nothing is filed${where} yet. Add a record with +, or select text in a note and right-click it.`;
      return { records, heading, next, more: next !== null };
    }
    const limit = Math.min(before + PAGE + 1, MOST_HITS);
    const { hits, close } = await server.call("search", { ...filters, query, limit });
    const records = hits.slice(before, before + PAGE);
    const found = close ? `Matches ${before + 1}–${before + records.length}` : "Nothing is close. The nearest:";
    const heading = records.length ? found : `Nothing${where} matches. Try other words, or widen the filters.`;
    return { records, heading, next: null, more: hits.length > before + PAGE };
  }

  /** @param {Awaited<ReturnType<Sidebar["fetchPage"]>>} page @param {Place} place */
  showPage({ records, heading, next, more }, place) {
    const { scrollTop } = this.contentEl;
    this.listEl.empty();
    const cls = records.length ? "strata-quiet" : "strata-empty";
    this.listEl.createEl("p", { cls, text: heading, attr: { role: "status" } });
    for (const record of records) this.showRecord(record, place);
    const { cursors } = this;
    const pager = this.listEl.createDiv({ cls: "strata-buttons" });
    if (cursors.length) button(pager, "Previous", () => this.turnTo(cursors.slice(0, -1)));
    if (more) button(pager, "Next", () => this.turnTo([...cursors, next]));
    this.contentEl.scrollTop = scrollTop;
  }

  /** @param {View} record @param {Place} place */
  showRecord(record, place) {
    const { strata } = this;
    const row = this.listEl.createEl("details", { cls: "strata-record" });
    row.open = this.unfolded.has(record.id);
    row.addEventListener("toggle", () => this.unfolded[row.open ? "add" : "delete"](record.id));
    const summary = row.createEl("summary");
    summary.createDiv({ cls: "strata-title", text: record.title });
    axes(summary, record);
    const who = record.author.type === "human" ? record.author.user : record.author.harness || record.author.user;
    const about = [`${record.kind} in ${record.scope}`, who, record.at.slice(0, 10)];
    summary.createDiv({ cls: "strata-quiet", text: about.filter(Boolean).join(" · ") });

    const text = record.why ?? record.excerpt;
    if (text) row.createDiv({ cls: "strata-text", text });
    for (const anchor of record.anchors) {
      const note = anchor.repo || record.base !== "project" ? null : strata.held(place, anchor.file);
      const label = pointer(anchor) + (anchor.state === "match" ? "" : ` (${anchor.state})`);
      // Obsidian hands other files to the system, which might run them.
      if (note?.extension !== "md") {
        row.createSpan({ cls: "strata-anchor", text: label });
        continue;
      }
      row.createEl("a", { cls: "strata-anchor", text: label, href: "#" }).addEventListener("click", (event) => {
        event.preventDefault();
        const eState = { line: (anchor.lines?.[0] ?? 1) - 1 };
        return attempt(this.app.workspace.getLeaf(false).openFile(note, { eState }));
      });
    }
    row.createDiv({ cls: "strata-quiet strata-text", text: `${record.name} · ${record.id.slice(0, 8)}` });
    if (!LIVE.includes(record.standing) || record.base === "pinned") return;
    const buttons = row.createDiv({ cls: "strata-buttons" });
    if (record.kind !== "contract") button(buttons, "Replace", () => attempt(replace(strata, record.id)));
    button(buttons, "Retire", () => attempt(retire(strata, record.id)));
  }

  /** @param {unknown} error */
  showProblem(error) {
    const text = messageOf(error);
    this.drawn.page = "";
    if (this.listEl.querySelector(".strata-problem")?.textContent === text) return;
    this.listEl.empty();
    this.listEl.createEl("p", { cls: "strata-problem", text, attr: { role: "alert" } });
    const buttons = this.listEl.createDiv({ cls: "strata-buttons" });
    button(buttons, "Try again", () => this.refresh());
    if (!isOneOf(error, ["settings"])) return;
    const open = () => {
      const modal = new Modal(this.app).setTitle("Connect to Strata");
      connection(modal.contentEl, this.strata);
      modal.open();
    };
    button(buttons, "Connect…", open, "mod-cta");
  }
}

// Settings

/** @param {HTMLElement} parent @param {Strata} plugin */
function connection(parent, plugin) {
  const { server } = plugin;
  // Both are saved at once, or a poll would send the token to an address that is half typed.
  let { url, token } = server;
  new Setting(parent)
    .setName("Server")
    .setDesc("The address that “strata serve” prints.")
    .addText((box) => box.setPlaceholder(DEFAULT_URL).setValue(url).onChange((given) => (url = given)));
  new Setting(parent)
    .setName("Token")
    .setDesc("From “strata token create YOUR-NAME --operator”. It stays on this device, outside the vault.")
    .addText((box) => {
      box.inputEl.type = "password";
      box.setValue(token).onChange((given) => (token = given));
    });
  const status = new Setting(parent);
  const connect = async () => {
    Object.assign(server, { url, token });
    status.setDesc("Connecting…");
    try {
      const me = await server.call("whoami");
      const as = me.type === "human" ? "an operator" : `an agent of ${me.scope}`;
      const isSafe = /^https:|^http:\/\/(localhost|127(\.\d+){3}|\[::1\])(:\d+)?$/.test(server.url);
      const warning = isSafe ? "" : " The token crosses the network unencrypted. Use https.";
      status.setDesc(`Connected to ${me.root} as ${me.user}, ${as}.${warning}`);
    } catch (error) {
      status.setDesc(messageOf(error));
    }
    await plugin.refresh();
  };
  status.addButton((made) => made.setButtonText("Save and connect").setCta().onClick(connect));
}

class Settings extends PluginSettingTab {
  /** @param {Strata} plugin */
  constructor(plugin) {
    super(plugin.app, plugin);
    this.strata = plugin;
  }

  display() {
    this.containerEl.empty();
    connection(this.containerEl, this.strata);
  }
}

// The plugin

/** @param {Promise<unknown>} work */
const attempt = (work) => work.catch((error) => new Notice(`Strata: ${messageOf(error)}`, 10_000));

class Strata extends Plugin {
  server = new Server(this.app);

  /** The one chosen in the sidebar, or "" for all. */
  get scope() {
    return String(this.app.loadLocalStorage("strata-scope") ?? "");
  }

  set scope(chosen) {
    this.app.saveLocalStorage("strata-scope", chosen || null);
  }

  onload() {
    const { workspace } = this.app;
    const show = () => attempt(workspace.ensureSideLeaf(SIDEBAR, "right", { active: true, reveal: true }));
    this.registerView(SIDEBAR, (leaf) => new Sidebar(leaf, this));
    this.addSettingTab(new Settings(this));
    this.addRibbonIcon("layers", "Open Strata", show);
    this.addCommand({ id: "open", name: "Open the sidebar", callback: show });
    this.addCommand({ id: "add", name: "Add a record", callback: () => attempt(add(this)) });
    this.addCommand({ id: "canvas", name: "Draw the canvas", callback: () => attempt(draw(this)) });
    this.addCommand({
      id: "file-selection",
      name: "File the selection",
      editorCheckCallback: (checking, editor, view) => {
        if (!(view instanceof MarkdownView && editor.somethingSelected())) return false;
        if (!checking) void attempt(fileSelection(this, editor, view));
        return true;
      },
    });
    const extend = workspace.on("editor-menu", (menu, editor, view) => {
      if (!(view instanceof MarkdownView && editor.somethingSelected())) return;
      const act = () => attempt(fileSelection(this, editor, view));
      menu.addItem((item) => item.setTitle("File in Strata").setIcon("layers").onClick(act));
    });
    this.registerEvent(extend);
  }

  async refresh() {
    // A sidebar that has not been shown yet has a placeholder for its view.
    const views = this.app.workspace.getLeavesOfType(SIDEBAR).map((leaf) => leaf.view);
    await Promise.all(views.map((view) => view instanceof Sidebar && view.refresh()));
  }

  /** A file of the project, if the vault holds it. @param {Place} place @param {string} file */
  held(place, file) {
    const path = place.toVault(file);
    return path ? this.app.vault.getFileByPath(path) : null;
  }
}

module.exports = Strata;
