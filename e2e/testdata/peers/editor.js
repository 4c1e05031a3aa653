// An editor, made with the official SDK of the Agent Client Protocol, which checks each message against the schema.
// It sends each line of its input, {method, params}, and prints a line for all that it hears.
// The line {pick} answers the oldest permission request with the first option of that kind, or cancels it.
import { client, methods, ndJsonStream } from "@agentclientprotocol/sdk";
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { Readable, Writable } from "node:stream";

const [program, ...args] = process.argv.slice(2);
const agent = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
const print = (heard) => console.log(JSON.stringify(heard));
const asked = [];

await client({ name: "editor" })
  .onNotification(methods.client.session.update, ({ params }) => print({ update: params.update }))
  .onRequest(methods.client.session.requestPermission, async ({ params }) => {
    const picked = new Promise((resolve) => asked.push(resolve));
    print({ asks: params });
    const kind = await picked;
    const option = params.options.find((each) => each.kind === kind);
    return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
  })
  .connectWith(ndJsonStream(Writable.toWeb(agent.stdin), Readable.toWeb(agent.stdout)), async (peer) => {
    for await (const line of createInterface({ input: process.stdin })) {
      const { method, params, pick } = JSON.parse(line);
      if (pick) {
        asked.shift()(pick);
      } else if (method === methods.agent.session.cancel) {
        await peer.notify(method, params);
      } else {
        peer.request(method, params).then(
          (result) => print({ method, result }),
          (error) => print({ method, error: error.message }),
        );
      }
    }
  });
agent.stdin.end();
