// Adapter for MQTT.js 5, in MQTT 3.1.1 and 5.0: `node mqtt_js.js [FOLDER]`, where the folder has `mqtt` installed.
"use strict";

const crypto = require("node:crypto");
const { Args, Failure, send, serve } = require("../node/hil_agent.js");

const installed = require("node:module").createRequire(require("node:path").resolve(process.argv[2] ?? ".", "any.js"));
const mqtt = installed("mqtt");

// MQTT.js's name for each property that a client sends or is handed, and the way to read its value.
const PROPERTIES = {
  payload_format: ["payloadFormatIndicator", "flag"],
  message_expiry: ["messageExpiryInterval", "number"],
  content_type: ["contentType", "text"],
  response_topic: ["responseTopic", "text"],
  correlation_data: ["correlationData", "data"],
  subscription_id: ["subscriptionIdentifier", "number"],
  session_expiry: ["sessionExpiryInterval", "number"],
  auth_method: ["authenticationMethod", "text"],
  auth_data: ["authenticationData", "data"],
  request_problem_info: ["requestProblemInformation", "flag"],
  will_delay: ["willDelayInterval", "number"],
  request_response_info: ["requestResponseInformation", "flag"],
  reason_string: ["reasonString", "text"],
  receive_maximum: ["receiveMaximum", "number"],
  topic_alias_maximum: ["topicAliasMaximum", "number"],
  topic_alias: ["topicAlias", "number"],
  maximum_packet_size: ["maximumPacketSize", "number"],
};

function properties(args, prefix = "p.") {
  const found = {};
  for (const pair of args.pairs.filter(([key]) => key.startsWith(prefix) && !key.startsWith(prefix + "user_"))) {
    const [name, read] = PROPERTIES[pair[0].slice(2)] ?? [];
    if (!name || name in found) throw new Failure("unsupported", "the client cannot be given this " + pair[0]);
    found[name] = new Args([pair])[read](pair[0]);
  }
  const pairs = args.groups(prefix + "user_key").map((it) => [it.text(prefix + "user_key"), it.text(prefix + "user_value")]);
  for (const [key, value] of pairs) ((found.userProperties ??= Object.create(null))[key] ??= []).push(value);
  if (JSON.stringify(userPairs(found)) !== JSON.stringify(pairs)) {
    throw new Failure("unsupported", "the client takes user properties grouped by name");
  }
  return Object.keys(found).length ? found : undefined;
}

function userPairs(given) {
  return Object.entries(given.userProperties ?? {}).flatMap(([key, all]) => [all].flat().map((value) => [key, value]));
}

function reported(given = {}) {
  return [
    ...Object.entries(PROPERTIES).flatMap(([key, [name]]) => [given[name] ?? []].flat().map((it) => ["p." + key, it])),
    ...userPairs(given).flatMap(([key, value]) => [["p.user_key", key], ["p.user_value", value]]),
  ];
}

function explain(error, otherwise) {
  const code = error.packet?.granted?.[0] ?? error.code;
  if (typeof code === "number") return new Failure("refused", error.message, code);
  return new Failure(/closed|disconnecting|timeout|^(read|write|connect|getaddrinfo) /i.test(error.message) ? "lost" : otherwise, error.message);
}

class Client {
  #client;
  #online = false;
  #lastError;
  #waiting = new Set();
  #blobs = {};

  hello() {
    const caps = "qos1,qos2,will,login,keepalive,session,auto_ping,unsubscribe,multi_filter,inflight,text,binary";
    return [
      ["agent", 1],
      ["client", "MQTT.js"],
      ["version", installed("mqtt/package.json").version],
      ["firmware", "Node.js " + process.versions.node],
      ["mqtt", "3.1.1,5"],
      ["caps", caps + ",message_flags,properties,websocket,tls"],
      ["adds", "sets reconnectPeriod=0, resubscribe=false and connectTimeout=3000"],
      ["adds", "keeps the message stores across end and reconnect"],
    ];
  }

  /** Resolves as the client calls back, or fails when the connection ends first. */
  #outcome(call) {
    return new Promise((resolve, reject) => {
      const settle = (error, result) => {
        this.#waiting.delete(settle);
        error ? reject(explain(error, "invalid")) : resolve(result);
      };
      this.#waiting.add(settle);
      call(settle);
    });
  }

  #closed() {
    const why = this.#lastError ?? new Error("the connection was closed");
    if (this.#online && !this.#waiting.size) send(0, "lost", [["text", why.message.slice(0, 200)]]);
    this.#waiting.forEach((settle) => settle(this.#online ? new Error("closed: " + why.message) : why));
    this.#online = false;
  }

  store(args) {
    this.#blobs[args.text("name")] = Buffer.concat([this.#blobs[args.text("name")] ?? Buffer.alloc(0), args.data("data")]);
  }

  /** The host's clock is the harness's own. */
  clock() {}

  #credentials(servername) {
    const { ca, cert, key } = this.#blobs;
    const pem = (der) => der && new crypto.X509Certificate(der).toString();
    const own = key && crypto.createPrivateKey({ key, format: "der", type: "pkcs8" }).export({ format: "pem", type: "pkcs8" });
    const files = { servername, ca: pem(ca), cert: pem(cert), key: own };
    return { ...files, wsOptions: files };
  }

  #create(options) {
    const stores = { incomingStore: new mqtt.Store({ clean: false }), outgoingStore: new mqtt.Store({ clean: false }) };
    const client = mqtt.connect({ ...options, ...stores, reconnectPeriod: 0, resubscribe: false, connectTimeout: 3000 });
    const listen = (event, listener) => client.on(event, (...news) => client === this.#client && listener(...news));
    listen("error", (error) => (this.#lastError = error));
    listen("close", () => this.#closed());
    listen("message", (topic, payload, { qos, retain, dup, properties }) => {
      send(0, "message", [...Object.entries({ topic, payload, qos, retain, dup }), ...reported(properties)]);
    });
    return client;
  }

  async connect(args) {
    const options = {
      protocol: (args.flag("websocket") ? "ws" : "mqtt") + (args.flag("tls") ? "s" : ""),
      ...(args.flag("tls") && this.#credentials(args.text("server_name"))),
      host: args.text("host"),
      port: args.number("port"),
      protocolVersion: args.text("mqtt") === "5" ? 5 : 4,
      clientId: args.text("client_id"),
      clean: args.flag("clean"),
      keepalive: args.number("keepalive"),
      username: args.text("user"),
      password: args.value("password"),
      will: args.data("will_topic") && {
        topic: args.text("will_topic"),
        payload: args.value("will_payload"),
        qos: args.number("will_qos"),
        retain: args.flag("will_retain"),
        properties: properties(args, "w."),
      },
      properties: properties(args),
    };
    const old = this.#client;
    if (old?.options.clientId === options.clientId) {
      if (!old.stream.closed) await new Promise((resolve) => old.stream.once("close", resolve).destroy());
      Object.assign(old.options, options);
      old.reconnect({ incomingStore: old.incomingStore, outgoingStore: old.outgoingStore });
    } else {
      this.drop();
      this.#client = this.#create(options);
    }
    const client = this.#client;
    this.#lastError = undefined;
    // Not the event `connect`, which waits until the resent messages are acknowledged.
    const connack = await this.#outcome((settle) => {
      client.once("error", settle).once("packetreceive", (packet) => {
        setImmediate(() => client.connected && (client.off("error", settle), settle(null, packet)));
      });
    });
    this.#online = true;
    return [["session_present", connack.sessionPresent]];
  }

  #connected() {
    if (!this.#online) throw new Failure("lost", "there is no connection");
    return this.#client;
  }

  async publish(args) {
    const [topic, payload] = [args.text("topic"), args.value("payload") ?? ""];
    for (let left = args.number("count") || 1; left > 0; left--) {
      const [client, given] = [this.#connected(), properties(args)];
      const options = { qos: args.number("qos"), retain: args.flag("retain"), properties: given };
      await this.#outcome((settle) => client.publish(topic, payload, options, settle));
    }
  }

  async subscribe(args) {
    const options = (it) => ({
      qos: it.number("qos"),
      nl: it.flag("no_local"),
      rap: it.flag("retain_as_published"),
      rh: it.number("retain_handling"),
    });
    const filters = Object.fromEntries(args.groups("filter").map((it) => [it.text("filter"), options(it)]));
    const [client, given] = [this.#connected(), { properties: properties(args) }];
    const granted = await this.#outcome((settle) => client.subscribe(filters, given, settle));
    return granted.map(({ qos }) => ["granted", qos]);
  }

  async unsubscribe(args) {
    const filters = args.groups("filter").map((it) => it.text("filter"));
    const [client, given] = [this.#connected(), { properties: properties(args) }];
    await this.#outcome((settle) => client.unsubscribe(filters, given, settle));
  }

  async disconnect(args) {
    const [client, given] = [this.#connected(), { reasonCode: args.number("code"), properties: properties(args) }];
    if (Object.keys(client.outgoing).length) throw new Failure("unsupported", "the client awaits its acknowledgements first");
    this.#online = false;
    await new Promise((resolve) => client.end(false, given, resolve));
  }

  drop() {
    const client = this.#client;
    [this.#client, this.#online, this.#lastError] = [undefined, false, undefined];
    client?.stream.destroy();
  }
}

serve(() => new Client());
