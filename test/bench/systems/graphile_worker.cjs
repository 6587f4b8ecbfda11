// graphile-worker running the benchmark's job. Arguments: URL, workers, size of the local queue.
const { Logger, run } = require("graphile-worker");

const [connectionString, workers, localQueue] = process.argv.slice(2);

// By default it prints a line for each job.
const logger = new Logger(() => (level, message) => {
  if (level === "error") console.error(message);
});

async function effect({ n }, { withPgClient }) {
  await withPgClient((client) =>
    client.query({ name: "effect", text: "INSERT INTO effects VALUES ($1)", values: [n] }),
  );
}

async function main() {
  const runner = await run({
    taskList: { effect },
    parsedCronItems: [],
    preset: {
      worker: {
        connectionString,
        logger,
        concurrentJobs: Number(workers),
        // Listening, fetching and completing need connections too.
        maxPoolSize: Math.max(10, Number(workers) + 3),
        localQueue: { size: Number(localQueue) },
        completeJobBatchDelay: 0,
        failJobBatchDelay: 0,
      },
    },
  });
  console.log("ready");
  process.stdin.on("end", () => runner.stop()).resume();
  await runner.promise;
}

main();
