// Carries OpenCode's events to `strata hook opencode EVENT`. Without Strata it does nothing.
// OpenCode 1 calls `server`, and OpenCode 2 calls `setup`.
import { execFile } from "node:child_process"
import { existsSync } from "node:fs"

const SHELLS = new Set(["bash", "shell"])
const EDITS = new Set(["edit", "multiedit", "write", "patch", "apply_patch"])

// Resolves to what the program printed, or to "" if anything went wrong.
const run = (program, args, cwd, input) =>
  new Promise((resolve) => {
    const options = { cwd, timeout: 20000, windowsHide: true }
    const child = execFile(program, args, options, (error, out) => resolve(error ? "" : out.trim()))
    child.stdin.on("error", () => {})
    child.stdin.end(input)
  }).catch(() => "")

// One session's hooks. Each resolves to the text that Strata has for the model, if any.
class Session {
  source = "startup"

  constructor(id, directory) {
    this.id = id
    this.directory = directory
  }

  async hook(event, fields) {
    const named = await run("git", ["config", "--get", "strata.command"], this.directory, "")
    const strata = named && existsSync(named) ? named : "strata"
    const payload = { session_id: this.id, cwd: this.directory, model: this.model, ...fields }
    const answer = await run(strata, ["hook", "opencode", event], this.directory, JSON.stringify(payload))
    try {
      return JSON.parse(answer) ?? {}
    } catch {
      return {}
    }
  }

  // The system prompt is not stored, so a resumed session needs the whole brief too.
  // Asked for once, and again after compaction. Between those it is constant, so caches hold.
  async brief() {
    this.start ??= this.hook(this.isChild ? "subagent-start" : "start", { source: this.source })
    return (await this.start).context
  }

  compacted() {
    this.source = "compact"
    this.start = undefined
  }

  async prompt(text) {
    // `opencode run` puts quotation marks around an argument that has spaces.
    const prompt = text.match(/^"((?:\\"|[^"])*)"$/)?.[1].replaceAll('\\"', '"') ?? text
    await this.brief()
    return (await this.hook("prompt", { prompt, delegated: this.isChild })).context
  }

  // Throws if the call is denied.
  async beforeTool(tool, input) {
    // OpenCode tells an MCP server neither the model nor the session, so each call carries them.
    if (tool.startsWith("strata_") && input) input._caller = { session: this.id, model: this.model }
    if (!EDITS.has(tool) && !SHELLS.has(tool)) return
    const { deny } = await this.hook("pre-edit", { tool_name: tool, tool_input: input })
    if (deny) throw new Error(deny)
  }

  async afterTool(tool, input, output, exit) {
    const call = { tool_name: tool, tool_input: input }
    if (EDITS.has(tool)) return (await this.hook("post-edit", call)).context
    if (SHELLS.has(tool)) call.tool_response = { output, exit }
    else if (tool !== "read") return
    return (await this.hook("read", call)).context
  }

  // The text is why the turn must go on.
  async stop(reply) {
    if (this.isChild) return
    const { block } = await this.hook("stop", { last_assistant_message: reply, stop_hook_active: this.isHeld })
    this.isHeld = Boolean(block)
    return block
  }
}

const sessionsIn = (directory) => {
  const sessions = new Map()
  return (id) => sessions.get(id) ?? sessions.set(id, new Session(id, directory)).get(id)
}

const server = async ({ client, directory }) => {
  const session = sessionsIn(directory)
  return {
    event: async ({ event: { type, properties } }) => {
      const id = properties?.sessionID ?? properties?.info?.id
      if (type === "session.created") {
        session(id).isChild = Boolean(properties.info?.parentID)
      } else if (type === "session.compacted") {
        session(id).compacted()
      } else if (type === "session.idle") {
        const text = await session(id).stop(session(id).reply)
        const body = { parts: [{ type: "text", text, synthetic: true }] }
        if (text) await client.session.prompt({ path: { id }, body }).catch(() => {})
      }
    },

    "experimental.chat.system.transform": async ({ sessionID }, output) => {
      const text = sessionID && (await session(sessionID).brief())
      if (text) output.system.push(text)
    },

    "chat.message": async ({ sessionID, model }, output) => {
      const state = session(sessionID)
      state.reply = undefined
      state.model = (model ?? output.message?.model)?.modelID ?? state.model
      const typed = output.parts.find((part) => part.type === "text" && !part.synthetic)
      const text = typed && (await state.prompt(typed.text))
      if (text) typed.text += `\n\n${text}`
    },

    "experimental.text.complete": async ({ sessionID }, output) => {
      session(sessionID).reply = output.text
    },

    "tool.execute.before": ({ tool, sessionID }, output) => session(sessionID).beforeTool(tool, output.args),

    "tool.execute.after": async ({ tool, sessionID, args }, output) => {
      const text = await session(sessionID).afterTool(tool, args, output.output, output.metadata?.exit)
      if (text) output.output += `\n\n${text}`
    },

    "shell.env": async ({ sessionID }, output) => {
      if (sessionID) output.env.OPENCODE_SESSION_ID = sessionID
    },
  }
}

const textOf = (parts = []) => parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n")

const setup = async (opencode) => {
  if (!opencode.tool?.hook) return // late versions of OpenCode 1 call this too
  const known = sessionsIn(opencode.location.directory)
  const session = async (sessionID) => {
    const state = known(sessionID)
    state.isChild ??= Boolean((await opencode.session.get({ sessionID })).parentID)
    return state
  }

  await opencode.session.hook("prompt", async ({ sessionID, prompt }) => {
    const text = await (await session(sessionID)).prompt(prompt.text)
    if (text) prompt.text += `\n\n${text}`
  })

  const addBrief = async ({ sessionID, model, system }) => {
    const state = await session(sessionID)
    state.model = model.id
    const text = await state.brief()
    if (text) system.push({ type: "text", text })
  }
  await opencode.session.hook("context", addBrief)

  await opencode.session.hook("compaction", async (request) => {
    await addBrief(request) // or the request for a summary would miss the cache
    known(request.sessionID).compacted()
  })

  await opencode.tool.hook("execute.before", ({ tool, sessionID, input }) => known(sessionID).beforeTool(tool, input))

  await opencode.tool.hook("execute.after", async (call) => {
    const { tool, sessionID, input, status, result } = call
    if (status !== "completed") return
    const content = typeof result.content === "string" ? [{ type: "text", text: result.content }] : (result.content ?? [])
    const text = await known(sessionID).afterTool(tool, input, textOf(content), result.metadata?.exit)
    if (text) call.result = { ...result, content: [...content, { type: "text", text }] }
  })

  await opencode.session.hook("experimental.idle", async ({ sessionID }) => {
    const messages = await opencode.session.context({ sessionID })
    const reply = textOf(messages.findLast((message) => message.type === "assistant")?.content)
    const text = await known(sessionID).stop(reply)
    if (text) await opencode.session.synthetic({ sessionID, text })
  })
}

export default { id: "strata", server, setup }
