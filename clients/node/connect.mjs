import { fileURLToPath } from "node:url";
import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const proto = fileURLToPath(new URL("../../protos/apportion/v1/solver.proto", import.meta.url));
const definition = protoLoader.loadSync(proto, { keepCase: true, enums: String, defaults: true });
const { Solver } = grpc.loadPackageDefinition(definition).apportion.v1;

// For TLS, use grpc.credentials.createSsl(), and send the token as `authorization` metadata.
export function connect(address = "127.0.0.1:50051") {
  return new Solver(address, grpc.credentials.createInsecure(), {
    "grpc.max_receive_message_length": -1,
  });
}
