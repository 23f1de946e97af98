// Ends mutual TLS in front of a gRPC server, as a hosted Temporal does, and notes each call with its authorization.
// It runs on Node. Arguments: the folder of the certificates, and the server's address. It prints its port.
import { appendFileSync, readFileSync } from "node:fs";
import { connect, createSecureServer } from "node:http2";

const [dir, address] = process.argv.slice(2);
const [cert, key, ca] = ["leaf.pem", "leaf.key", "ca.pem"].map((name) => readFileSync(`${dir}/${name}`));
const upstream = connect(`http://${address}`);

const server = createSecureServer({ cert, key, ca, requestCert: true }).on("stream", (stream, headers) => {
  appendFileSync(`${dir}/calls`, `${JSON.stringify([headers[":path"].split("/").at(-1), headers.authorization])}\n`);
  const call = upstream.request({ ...headers, ":scheme": "http" });
  let trailers = {};
  for (const side of [stream, call]) side.on("error", () => {});
  stream.on("close", () => call.close()).on("wantTrailers", () => stream.sendTrailers(trailers));
  call.on("trailers", (given) => (trailers = given));
  call.on("response", (response) => {
    if (stream.destroyed) return;
    const isWhole = "grpc-status" in response;
    stream.respond(response, { endStream: isWhole, waitForTrailers: !isWhole });
    if (!isWhole) call.pipe(stream);
  });
  stream.pipe(call);
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
