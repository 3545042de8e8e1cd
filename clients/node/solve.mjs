// node solve.mjs [HOST:PORT]
// Solves a small batch, and then streams the improving answers to a larger instance.
import { promisify } from "node:util";
import { connect } from "./connect.mjs";

const solver = connect(process.argv[2]);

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
