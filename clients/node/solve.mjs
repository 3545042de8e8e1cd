// node solve.mjs [HOST:PORT]
// Solves a small batch, and then streams the improving answers to a larger instance.
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const proto = fileURLToPath(new URL("../../protos/apportion/v1/solver.proto", import.meta.url));
const definition = protoLoader.loadSync(proto, { keepCase: true, enums: String, defaults: true });
const { Solver } = grpc.loadPackageDefinition(definition).apportion.v1;

// For TLS, use grpc.credentials.createSsl(), and send the token as `authorization` metadata.
const solver = new Solver(process.argv[2] ?? "127.0.0.1:50051", grpc.credentials.createInsecure(), {
  "grpc.max_receive_message_length": -1,
});

const places = { points: { x: [0, 3, 3, 0], y: [0, 0, 4, 4] } };
const instances = [
  { id: "round", tsp: { places } },
  { id: "vans", vehicle_routing: { places, demands: [0, 6, 4, 5], capacity: 10 } },
];
const solve = promisify(solver.solve).bind(solver);
const response = await solve({ instances }, { deadline: Date.now() + 10_000 });
for (const { id, status, objective, routes } of response.results) {
  console.log(id, status, objective, JSON.stringify(routes.map((route) => route.stops)));
}

const scatter = () => Array.from({ length: 2000 }, Math.random);
const large = { tsp: { places: { points: { x: scatter(), y: scatter() } } } };
const stream = solver.solveStream({ instances: [large], time_limit: { nanos: 500_000_000 } });
for await (const { results, stop_reason } of stream) {
  console.log(results[0].objective.toFixed(3), stop_reason);
}
solver.close();
