// Runs the Go package blueprint, which holds every rule of the construct, as WebAssembly.
import { randomFillSync } from 'node:crypto';
import { readFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';

export const ASSETS = join(__dirname, '..', 'assets');

interface Exports {
  readonly memory: { readonly buffer: ArrayBuffer };
  _initialize(): void;
  call(size: number): void;
}

/** Only the types of a browser describe this. */
declare const WebAssembly: {
  Module: new (code: Buffer) => object;
  Instance: new (module: object, imports: object) => { exports: Exports };
};

const [BAD_FILE, NOT_SUPPORTED] = [8, 52];
const PROGRAM = Buffer.from('blueprint\0');

let go: Exports | undefined;
let request = Buffer.alloc(0);
let answer = '';

/** A new view each time, since the memory can grow. */
const memory = (): Buffer => Buffer.from((go as Exports).memory.buffer);

/** What Go's runtime needs of WASI. Node's own module prints a warning, and offers files, which the blueprint must not see. */
const SYSTEM: Record<string, (...args: number[]) => unknown> = {
  args_sizes_get: (count, size) => [memory().writeUInt32LE(1, count), memory().writeUInt32LE(PROGRAM.length, size)],
  args_get: (pointers, text) => [memory().writeUInt32LE(text, pointers), PROGRAM.copy(memory(), text)],
  environ_sizes_get: (count, size) => [memory().writeUInt32LE(0, count), memory().writeUInt32LE(0, size)],
  clock_time_get: (_clock, _precision, time) => memory().writeBigUInt64LE(process.hrtime.bigint(), time),
  random_get: (at, size) => randomFillSync(memory(), at, size),
  sched_yield: () => undefined,
  poll_oneoff: (_subscriptions, _events, _count, happened) => memory().writeUInt32LE(0, happened),
  // Only a crash prints anything or exits. Go writes one piece at a time.
  fd_write: (_file, piece, _count, written) =>
    memory().writeUInt32LE(
      writeSync(2, memory(), memory().readUInt32LE(piece), memory().readUInt32LE(piece + 4)),
      written,
    ),
  proc_exit: () => {
    go = undefined;
    throw new Error('helm-teardown crashed. Please report the trace above.');
  },
};

function systemCall(name: string, ...args: number[]): number {
  if (!SYSTEM[name]) return name === 'fd_prestat_get' ? BAD_FILE : NOT_SUPPORTED;
  SYSTEM[name](...args);
  return 0;
}

function load(): Exports {
  const imports = {
    wasi_snapshot_preview1: new Proxy({}, { get: (_, name: string) => systemCall.bind(undefined, name) }),
    host: {
      readRequest: (to: number): number => request.copy(memory(), to),
      writeAnswer: (from: number, size: number): void => {
        answer = memory().toString('utf8', from, from + size);
      },
    },
  };
  go = new WebAssembly.Instance(new WebAssembly.Module(readFileSync(join(ASSETS, 'blueprint.wasm'))), imports).exports;
  go._initialize();
  return go;
}

/** Runs blueprint.Call, which says what the input and the answer hold. */
export function call<T>(input: object): { result: T; error?: string } {
  request = Buffer.from(JSON.stringify(input));
  (go ?? load()).call(request.length);
  return JSON.parse(answer);
}
