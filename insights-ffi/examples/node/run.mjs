// Performs a run from an editor extension: reads Agent Deck's records and prints a finding set in Agent
// Deck's format. The event loop is never blocked, including while the preview awaits confirmation.
//
//   npm install
//   node run.mjs path/to/libinsights.so stats.jsonl

import { readFile } from "node:fs/promises";
import process from "node:process";
import { createInterface } from "node:readline/promises";
import { promisify } from "node:util";
import koffi from "koffi";

const INSIGHTS_ANSWER_LATER = 2;
const [libraryPath, recordsFile] = process.argv.slice(2);

// By default an asynchronous call gets a smaller stack than the library needs.
koffi.config({ async_stack_size: 1 << 20 });
const library = koffi.load(libraryPath);
const OnPreview = koffi.pointer(koffi.proto("int32_t OnPreview(void *, const char *)"));
const OnProgress = koffi.pointer(koffi.proto("void OnProgress(void *, const char *)"));
const insights = {
  new: library.func("int32_t insights_new(const char *, _Out_ void **, _Out_ void **)"),
  free: library.func("void insights_free(void *)"),
  run: library.func(
    "int32_t insights_run(void *, const char *, OnPreview *, OnProgress *, void *, void *, _Out_ void **)",
  ),
  replyText: library.func("const char *insights_reply_text(void *)"),
  replyFree: library.func("void insights_reply_free(void *)"),
  controlNew: library.func("void *insights_control_new()"),
  controlSend: library.func("void insights_control_send(void *)"),
  controlCancel: library.func("void insights_control_cancel(void *)"),
  controlFree: library.func("void insights_control_free(void *)"),
};

/**
 * Returns the text of `reply`, and frees it.
 * @param {unknown[]} reply
 * @returns {string}
 */
function consumeReply([reply]) {
  const text = insights.replyText(reply);
  insights.replyFree(reply);
  return text;
}

/**
 * Prompts for confirmation on the terminal. An extension would open a dialog instead.
 * @param {{text: string}} preview
 * @returns {Promise<boolean>}
 */
async function confirmPreview(preview) {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${preview.text}\nSend this? [y/N] `);
  terminal.close();
  return answer === "y";
}

/**
 * @param {unknown} app
 * @param {unknown[]} records The result of Agent Deck's `getStoredStats()`.
 * @returns {Promise<[number, string]>} The result code and the reply.
 */
async function runAnalysis(app, records) {
  const control = insights.controlNew();
  /** @type {(data: unknown, json: string) => number} */
  const onPreview = (_, json) => {
    const preview = JSON.parse(json);
    if (!preview.refusal) {
      confirmPreview(preview).then((isConfirmed) => (isConfirmed ? insights.controlSend : insights.controlCancel)(control));
    }
    return INSIGHTS_ANSWER_LATER;
  };
  /** @type {(data: unknown, json: string) => void} */
  const onProgress = (_, json) => void process.stderr.write(`${JSON.parse(json).step}\n`);

  const callbacks = [koffi.register(onPreview, OnPreview), koffi.register(onProgress, OnProgress)];
  const request = JSON.stringify({ sessions: { records, since: "all" }, shape: "agent-deck" });
  const reply = [null];
  const resultCode = await promisify(insights.run.async)(app, request, ...callbacks, null, control, reply);
  callbacks.forEach((callback) => koffi.unregister(callback));
  insights.controlFree(control);
  return [resultCode, consumeReply(reply)];
}

const [app, reply] = [[null], [null]];
const errorCode = insights.new('{"license": "open"}', app, reply);
const replyText = consumeReply(reply);
if (errorCode) throw new Error(JSON.parse(replyText).error);

const lines = (await readFile(recordsFile, "utf8")).split("\n").filter((line) => line.trim());
const [resultCode, findingSet] = await runAnalysis(app[0], lines.map((line) => JSON.parse(line)));
insights.free(app[0]);
process.stdout.write(`${findingSet}\n`);
process.exitCode = resultCode;
