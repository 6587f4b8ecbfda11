// Drains a pg_recur queue with the runtime and driver that graphile-worker uses, so that the two
// differ only in the queue. Arguments: URL, workers, jobs in one claim.
const { Client } = require("pg");

const [connectionString, workers, batch] = process.argv.slice(2);

const claim = { name: "claim", text: "SELECT id, attempt, payload FROM recur.claim('bench', $1)" };

// One statement, so the effect and the mark commit together.
const work = { name: "work", text: "INSERT INTO effects SELECT $1 WHERE recur.complete($2, $3)" };

async function drain(client) {
  for (;;) {
    const { rows } = await client.query({ ...claim, values: [batch] });
    if (rows.length === 0) return client.end();
    for (const { id, attempt, payload } of rows) {
      await client.query({ ...work, values: [payload.n, id, attempt] });
    }
  }
}

async function main() {
  const clients = Array.from({ length: Number(workers) }, () => new Client({ connectionString }));
  await Promise.all(clients.map((client) => client.connect()));
  console.log("ready");
  await Promise.all(clients.map(drain));
}

main();
