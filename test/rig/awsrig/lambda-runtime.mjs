// A Lambda runtime for Node.js, enough for CDK's provider framework: it polls the rig's Runtime API.
import http from "node:http";
import https from "node:https";
import { createRequire } from "node:module";
import path from "node:path";
import { text } from "node:stream/consumers";

const { AWS_LAMBDA_RUNTIME_API, RIG_SECURE_URL } = process.env;

// The framework drops the port from a custom resource's response URL.
https.globalAgent.defaultPort = Number(new URL(RIG_SECURE_URL).port);

const require = createRequire(import.meta.url);
const printers = Object.entries(console).filter(([name]) => ["debug", "log", "info", "warn", "error"].includes(name));
let loaded = {};

// One process serves, in turn, the functions that have the same code. Each gets its own environment and
// a new copy of that code. Only the SDK's modules stay loaded.
function handlerFor(environment) {
  if (loaded.environment === environment) return loaded.handler;

  for (const name of Object.keys(process.env)) delete process.env[name];
  for (const variable of new URLSearchParams(environment).values()) {
    const [name, ...value] = variable.split("=");
    process.env[name] = value.join("=");
  }
  // At this level, which CDK gives the framework, Lambda drops all that the console prints.
  const silent = process.env.AWS_LAMBDA_LOG_LEVEL === "FATAL";
  for (const [name, print] of printers) console[name] = silent ? () => {} : print;

  for (const file of Object.keys(require.cache)) {
    if (file.startsWith(process.cwd() + path.sep)) delete require.cache[file];
  }
  const { name: file, ext } = path.parse(process.env._HANDLER);
  loaded = { environment, handler: require(path.resolve(file))[ext.slice(1)] };
  return loaded.handler;
}

// Not fetch, which gives up on a long poll, nor the global agent, which times out an idle socket.
const agent = new http.Agent({ keepAlive: true });

function call(method, resource, body) {
  const url = `http://${AWS_LAMBDA_RUNTIME_API}/2018-06-01/runtime/invocation/${resource}`;
  return new Promise((resolve, reject) => {
    http.request(url, { method, agent }, resolve).on("error", reject).end(body);
  });
}

async function outcome(event, headers) {
  const context = {
    awsRequestId: headers["lambda-runtime-aws-request-id"],
    getRemainingTimeInMillis: () => Number(headers["lambda-runtime-deadline-ms"]) - Date.now(),
  };
  try {
    const handler = handlerFor(headers["x-rig-environment"]);
    return ["response", (await handler(event, context)) ?? null];
  } catch (error) {
    console.error("Invoke Error", error);
    return ["error", { errorType: error.name, errorMessage: error.message, trace: error.stack?.split("\n") }];
  }
}

for (;;) {
  const next = await call("GET", "next");
  const [kind, body] = await outcome(JSON.parse(await text(next)), next.headers);
  await text(await call("POST", `${next.headers["lambda-runtime-aws-request-id"]}/${kind}`, JSON.stringify(body)));
}
