// Receives Carbon's webhooks, checks their signatures, and prints each message once.
//
//   npm install standardwebhooks
//   HOOK_SECRET=... PORT=8080 node webhook-receiver.js
const { createServer } = require("node:http");
const { text } = require("node:stream/consumers");
const { Webhook } = require("standardwebhooks");

const webhook = new Webhook(process.env.HOOK_SECRET);
// A real receiver stores each id in the transaction that applies its message.
const seen = new Set();

const server = createServer(async (request, response) => {
  try {
    const message = webhook.verify(await text(request), request.headers);
    const id = request.headers["webhook-id"];
    if (!seen.has(id)) {
      console.log(message.kind, message.slot, message.rows?.length ?? 0);
      seen.add(id);
    }
    response.writeHead(204).end();
  } catch {
    response.writeHead(400).end();
  }
});
server.listen(process.env.PORT, "127.0.0.1", () => console.log("port", server.address().port));
