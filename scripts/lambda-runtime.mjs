// A Lambda runtime for Node.js, enough for CDK's provider framework: it polls the rig's Runtime API.
import http from "node:http";
import https from "node:https";
import { createRequire } from "node:module";
import path from "node:path";
import { text } from "node:stream/consumers";

const { AWS_LAMBDA_LOG_LEVEL, AWS_LAMBDA_RUNTIME_API, LAMBDA_TASK_ROOT, RIG_SECURE_URL, _HANDLER } = process.env;

// The framework drops the port from a custom resource's response URL.
https.globalAgent.defaultPort = Number(new URL(RIG_SECURE_URL).port);

// At this level, which CDK gives the framework, Lambda drops all that the console prints.
if (AWS_LAMBDA_LOG_LEVEL === "FATAL") {
  for (const method of ["debug", "log", "info", "warn", "error"]) console[method] = () => {};
}

const { name: file, ext } = path.parse(_HANDLER);
const handler = createRequire(import.meta.url)(path.join(LAMBDA_TASK_ROOT, file))[ext.slice(1)];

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
