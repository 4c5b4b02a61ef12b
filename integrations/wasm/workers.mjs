// Has two workers advance one pool at once, in a .wasm file that was built with threads.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Worker, isMainThread, workerData } from "node:worker_threads";

const [BEATS, STACK] = [5_000, 1 << 20];

if (isMainThread) {
  const module = new WebAssembly.Module(readFileSync(process.argv[2]));
  const memory = new WebAssembly.Memory({ initial: 256, maximum: 1024, shared: true });
  const game = new WebAssembly.Instance(module, { env: { memory } }).exports;
  const start = () => {
    const [stack, locals] = [game.reserve(STACK) + STACK, game.reserve(game.__tls_size.value)];
    return new Worker(new URL(import.meta.url), { workerData: { module, memory, stack, locals } });
  };
  await Promise.all([start(), start()].map((worker) => once(worker, "exit")));
  assert.deepEqual([game.beats(), game.turns()], [2 * BEATS, 2 * BEATS]);
  console.log(`two workers advanced one pool by ${game.beats()} beats`);
} else {
  const { module, memory, stack, locals } = workerData;
  const game = new WebAssembly.Instance(module, { env: { memory } }).exports;
  game.__stack_pointer.value = stack;
  game.__wasm_init_tls(locals);
  game.work(BEATS);
}
