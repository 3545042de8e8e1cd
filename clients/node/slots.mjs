// node slots.mjs [HOST:PORT]
// Prices each delivery slot for a new customer against the day's plan, in one request.
// Places are in kilometres, times in minutes since midnight, and costs in kilometres driven.
import { promisify } from "node:util";
import { connect } from "./connect.mjs";

const solver = connect(process.argv[2]);
const call = promisify(solver.solve).bind(solver);
const solve = async (dispatch) => (await call({ instances: [{ dispatch }] })).results[0];

const hours = (from, to) => ({ start: 60 * from, end: 60 * to });
const order = (id, place, window) => ({
  id,
  load: [1],
  delivery: { place, service_time: 10, windows: [window] },
});

// The depot, 80 customers on a spiral around it, and the new one.
const spiral = (along) => Array.from({ length: 82 }, (_, i) => Math.sqrt(i) * along(2.4 * i));
const day = {
  places: { points: { x: spiral(Math.cos), y: spiral(Math.sin) } },
  vehicles: [
    { id: "van", count: 6, start: 0, end: 0, capacity: [20], shift: hours(8, 18), speed: 0.5 },
  ],
  orders: Array.from({ length: 80 }, (_, i) => order(`${i}`, i + 1, hours(8 + (i % 8), 10 + (i % 8)))),
};
const { routes } = await solve(day);
const plan = routes.map(({ vehicle_id, copy, visits }) => ({
  vehicle_id,
  copy,
  order_ids: visits.map((visit) => visit.order_id).filter(Boolean),
}));

const scenarios = [8, 10, 12, 14, 16, 18].map((from) => ({
  id: `${from}:00-${from + 2}:00`,
  add_orders: [order("new", 81, hours(from, from + 2))],
}));
const priced = await solve({ ...day, plan, change_cost: 2, scenarios, omit_scenario_routes: true });
for (const { id, status, objective_change, unassigned } of priced.scenarios) {
  const price = `adds ${objective_change?.toFixed(1)} km`;
  console.log(id, status === "STATUS_SOLVED" ? price : `is not on offer: ${unassigned[0].reason}`);
}
solver.close();
