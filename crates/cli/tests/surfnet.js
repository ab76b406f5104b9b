// Runs an offline Solana node on loopback until standard input closes. Prints its URLs and payer.
const { Surfnet } = require(process.argv[2]);

const node = Surfnet.startWithConfig({ offline: true, blockProductionMode: "clock", slotTimeMs: 50 });
console.log(JSON.stringify({ url: node.rpcUrl, ws: node.wsUrl, payer: [...node.payerSecretKey] }));
setInterval(() => node.drainEvents(), 100);
process.stdin.on("end", () => process.kill(process.pid, "SIGKILL")).resume();
