// A declared release, and the checks of a list of them.
import { at, InputError } from '../cdk';
import { checkNamespace, checkReleaseName, quote } from '../checks';
import { parseDuration } from '../duration';
import { MaxReleases, synonyms } from '../generated/tables';

/** One item of the Releases property. */
export interface Entry {
  name: string;
  namespace?: string;
  /** Once any entry has needs, even an empty list, the list is a graph and its order means nothing. */
  needs?: string[];
  timeout?: string;
}

export const idOf = (entry: Entry): string => `${entry.namespace || 'default'}/${entry.name}`;

export const encode = (entries: Entry[]): string =>
  JSON.stringify(entries.map(({ name, namespace, needs, timeout }) => ({ name, namespace, needs, timeout })));

export const TOO_MANY = `more than the limit of ${MaxReleases} releases`;

/** A fault in one of an entry's needs. */
export class NeedError extends InputError {
  constructor(
    readonly entry: number,
    readonly need: number,
    message: string,
  ) {
    super(message);
  }
}

/** Refuses a bad name or timeout, a release listed twice, a need that is not exactly one entry, a cycle, and too long a list. */
export function validate(entries: Entry[]): void {
  if (entries.length > MaxReleases) throw new InputError(TOO_MANY);
  const index = new Map<string, number[]>();
  for (const [i, entry] of entries.entries()) {
    const { name, namespace, timeout } = entry;
    checkReleaseName(name);
    if (namespace) at(`${name}: namespace`, () => checkNamespace(namespace));
    if (timeout) at(`${name}: timeout`, () => parseDuration(timeout));
    if (index.has(idOf(entry))) throw new InputError(`release ${idOf(entry)} is listed twice`);
    index.set(idOf(entry), [i]).set(name, [...(index.get(name) ?? []), i]);
  }
  const needs = entries.map((entry, i) =>
    (entry.needs ?? []).map((need, j) => {
      const matches = index.get(need) ?? [];
      if (matches.length !== 1) throw new NeedError(i, j, describeNeed(entries, entry, need, matches));
      return matches[0];
    }),
  );
  checkCycles(entries, needs);
}

function describeNeed(entries: Entry[], entry: Entry, need: string, matches: number[]): string {
  const start = `${entry.name} needs ${quote(need, 130)}, which`;
  if (matches.length > 1) {
    return `${start} could be ${idOf(entries[matches[0]])} or ${idOf(entries[matches[1]])}: give its namespace too`;
  }
  if (/[, ]/.test(need)) return `${start} is not in the list: write several as [first, second]`;
  const known = entries.filter((other) => other !== entry).flatMap((other) => [other.name, idOf(other)]);
  const meant = misspelling(need, known);
  return `${start} is not in the list${meant ? `: did you mean "${meant}"?` : ''}`;
}

const SHOWN_OF_A_CYCLE = 8;

function checkCycles(entries: Entry[], needs: number[][]): void {
  const done = new Set<number>();
  const path: number[] = [];
  const visit = (i: number): void => {
    if (done.has(i)) return;
    path.push(i);
    for (const [j, next] of needs[i].entries()) {
      if (!done.has(next) && path.includes(next)) {
        const names = path.slice(path.indexOf(next)).map((k) => entries[k].name);
        const hidden = names.splice(SHOWN_OF_A_CYCLE).length;
        const cycle = [...names, ...(hidden ? [`(${hidden} more)`] : []), names[0]];
        throw new NeedError(i, j, `needs form a cycle: ${cycle.join(' -> ')}`);
      }
      visit(next);
    }
    path.pop();
    done.add(i);
  };
  for (const i of entries.keys()) visit(i);
}

/** The known word that a word was probably meant to be. */
export function misspelling(word: string, known: string[]): string | undefined {
  const fold = (text: string): string => text.toLowerCase().replace(/[-_ ]/g, '');
  const synonym = known.find((candidate) => candidate === synonyms[fold(word)]);
  const slips = [0, 1, 2].flatMap((edits) =>
    known.filter((candidate) => (edits < 2 || candidate.length > 6) && within(fold(word), fold(candidate), edits)),
  );
  return synonym ?? slips[0];
}

/** Whether a becomes b by at most so many insertions, deletions, changes and swaps. */
function within(a: string, b: string, edits: number): boolean {
  if (a === '' || b === '') return a.length + b.length <= edits;
  const [restA, restB] = [a.slice(1), b.slice(1)];
  if (a[0] === b[0]) return within(restA, restB, edits);
  if (edits === 0) return false;
  const candidates = [
    [restA, b],
    [a, restB],
    [restA, restB],
  ];
  if (a[0] === b[1] && a[1] === b[0]) candidates.push([a.slice(2), b.slice(2)]);
  return candidates.some(([x, y]) => within(x, y, edits - 1));
}
