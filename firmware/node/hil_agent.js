// The agent for Node.js 20.15 or later: the lines of docs/agent-protocol.md, over standard input and output.
"use strict";

const net = require("node:net");
const readline = require("node:readline");
const { once } = require("node:events");
const { crc32 } = require("node:zlib");

const LONGEST_VALUE = 256;

/** Ends a command with an `error` reply of this kind. */
class Failure extends Error {
  constructor(kind, text, code) {
    super(text);
    Object.assign(this, { kind, code });
  }
}

/** The keys of one command. An absent key reads as undefined, or as 0 if it is a number. */
class Args {
  constructor(pairs) {
    this.pairs = pairs;
  }

  data(key) {
    return this.pairs.find(([name]) => name === key)?.[1];
  }

  number(key) {
    return Number(this.data(key) ?? 0);
  }

  flag(key) {
    return this.number(key) === 1;
  }

  text(key) {
    const [data, text] = [this.data(key), this.data(key)?.toString()];
    if (data && !data.equals(Buffer.from(text))) throw new Failure("unsupported", "a string cannot hold these bytes");
    return text;
  }

  /** The value as text if the command has `text=1`, else as bytes. */
  value(key) {
    return this.flag("text") ? this.text(key) : this.data(key);
  }

  /** The repeated groups of keys that each begin with `first`. */
  groups(first) {
    const starts = [...this.pairs.keys()].filter((index) => this.pairs[index][0] === first);
    return starts.map((start, index) => new Args(this.pairs.slice(start, starts[index + 1])));
  }
}

const checksum = (data) => crc32(data).toString(16).padStart(8, "0");

function decode(value) {
  if (value.startsWith("%p")) {
    const [length, seed] = value.slice(2).split(".").map(Number);
    const words = Uint32Array.from({ length: Math.ceil(length / 4) }, (_, index) => (seed << 22) + index);
    return Buffer.from(words.buffer).swap32().subarray(0, length);
  }
  const expand = (_, letters, hex) => (letters ? "x".repeat(letters) : String.fromCharCode(parseInt(hex, 16)));
  return Buffer.from(value.replace(/%x(\d+)|%(..)/g, expand), "latin1");
}

function encode(value) {
  const data = Buffer.from(["number", "boolean"].includes(typeof value) ? String(Number(value)) : value);
  if (data.length > LONGEST_VALUE) return `%h${data.length}.${checksum(data)}`;
  return data.toString("latin1").replace(/[^!-~]|[%*@]/g, (byte) => "%" + Buffer.from(byte, "latin1").toString("hex"));
}

/** Writes a reply, or with sequence 0 an event. Keys whose value is undefined are left out. */
function send(sequence, verb, pairs = []) {
  const words = pairs.filter(([, value]) => value !== undefined).map(([key, value]) => `${key}=${encode(value)}`);
  const body = [`@${sequence}`, verb, ...words].join(" ");
  console.log("%s *%s", body, checksum(body));
}

async function dial(args) {
  const socket = net.connect(args.number("port"), args.text("host"));
  await once(socket, "connect").catch((error) => Promise.reject(new Failure("lost", error.message)));
  socket.destroy();
}

/** `newAdapter` makes an object with `drop` and a method for each verb, which resolves to the keys of its `ok`. */
function serve(newAdapter) {
  let adapter = newAdapter();
  const reset = () => {
    adapter.drop();
    adapter = newAdapter();
  };
  const input = readline.createInterface({ input: process.stdin }).on("close", () => process.exit());
  input.on("line", async (line) => {
    if (!line) return;
    const [, body, sum] = line.match(/^(@\d+ .*) \*(\w{8})$/) ?? [];
    if (!body || checksum(body) !== sum) return send(0, "garbled");
    const [number, verb, ...words] = body.slice(1).split(" ");
    const args = new Args(words.map((word) => word.split(/=(.*)/)).map(([key, value]) => [key, decode(value)]));
    const [asked, method] = [adapter, { dial, reset, status() {} }[verb] ?? adapter[verb]];
    try {
      if (!method) throw new Failure("unsupported", "no such verb: " + verb);
      const pairs = await method.call(adapter, args);
      if (asked === adapter || verb === "reset") send(number, "ok", pairs);
    } catch (error) {
      const { kind, message, code } = error instanceof Failure ? error : new Failure("failed", String(error));
      if (asked === adapter) send(number, "error", [["kind", kind], ["text", message.slice(0, 200)], ["code", code]]);
    }
  });
  send(0, "ready");
}

module.exports = { Args, Failure, send, serve };
