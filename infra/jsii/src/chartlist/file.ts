// Reads a chart list. Errors and warnings name the file and the line, and never quote chart values.
import { readFileSync, statSync } from 'node:fs';
import { at, InputError } from '../cdk';
import { checkNamespace, checkReleaseName, quote } from '../checks';
import { formatDuration, parseDuration } from '../duration';
import { entryKeys, installKeys, MaxBytes, MaxReleases, maxWarnings } from '../generated/tables';
import { type Field, fields, isNull, items, LineError, type Node, onLine, readDocument, toText } from './document';
import { type Entry, misspelling, NeedError, TOO_MANY, validate } from './entry';
import { explainOther, readHelmList } from './others';

type Warn = (line: number, message: string) => void;

export function readChartList(path: string, warn: (message: string) => void): Entry[] {
  let warnings = 0;
  const warnAt: Warn = (line, message) => {
    if (warnings < maxWarnings) warn(`${path}:${line}: ${message}`);
    if (warnings++ === maxWarnings) warn(`${path}: further warnings are not shown`);
  };
  let text: string | undefined;
  try {
    text = toText(read(path));
    return parse(readDocument(text), warnAt);
  } catch (cause) {
    if (!(cause instanceof InputError)) throw cause;
    const error = (text && explainOther(path, text)) || cause;
    throw new InputError(`${path}${error instanceof LineError ? `:${error.line}` : ''}: ${error.message}`);
  }
}

function read(path: string): Buffer {
  try {
    if (statSync(path).size <= MaxBytes) return readFileSync(path);
  } catch (error) {
    throw new InputError((error as Error).message);
  }
  throw new InputError(`larger than the limit of ${MaxBytes >> 20} MiB`);
}

function parse(root: Node | undefined, warn: Warn): Entry[] {
  if (!root) throw new InputError('the file is empty: it needs a "charts" key');
  if (root.kind === 'a list') return readHelmList(root, warn);
  const charts = chartsOf(root, warn);
  const keys = charts.map((chart) => {
    onLine(chart.line, () => checkReleaseName(chart.key));
    return fields(chart.value, `entry ${chart.key}`);
  });
  const entries = charts.map((chart, i) => entryOf(chart.key, keys[i], warn));
  try {
    validate(entries);
  } catch (error) {
    if (!(error instanceof NeedError)) throw error;
    const needs = keys[error.entry].filter(({ key }) => key === 'needs').flatMap(({ value }) => items(value));
    throw new LineError(needs[error.need].line, error.message);
  }
  return entries;
}

function chartsOf(root: Node, warn: Warn): Field[] {
  const top = fields(root, 'the file, with "charts" as a key,');
  for (const { key, line, value } of top) {
    // A key that defines an anchor, or is hidden in the manner of Compose or GitLab, is there to be merged.
    if (key === 'charts' || value.isAnchored || /^(x-|\.)/.test(key)) continue;
    if (misspelling(key, ['charts'])) throw new LineError(line, `unknown key ${quote(key)}: did you mean "charts"?`);
    warn(line, `unknown key ${quote(key)} is ignored`);
  }
  const list = top.find(({ key }) => key === 'charts');
  if (!list) throw new LineError(root.line, 'there is no "charts" key at the top level');
  const charts = fields(list.value, '"charts", keyed by release name,');
  if (charts.length > MaxReleases) throw new LineError(charts[MaxReleases].line, TOO_MANY);
  if (charts.length === 0) warn(list.line, '"charts" lists no release');
  return charts;
}

function entryOf(name: string, keys: Field[], warn: Warn): Entry {
  const entry: Entry = { name };
  for (const { key, line, value } of keys) {
    if (entryKeys.includes(key)) {
      onLine(line, () => at(`${name}: ${key}`, () => set(entry, key, value)));
    } else if (!installKeys.includes(key)) {
      const unknown = `${name}: unknown key ${quote(key)}`;
      const meant = misspelling(key, entryKeys);
      if (meant) throw new LineError(line, `${unknown}: did you mean "${meant}"?`);
      // YAML takes "needs:[a]" or a stray character before a key as part of the key.
      const word = key.match(/[-\w./]+/g)?.find((part) => entryKeys.includes(part));
      if (word) throw new LineError(line, `${unknown}: write "${word}", a colon and a space`);
      warn(line, `${unknown} is ignored`);
    }
  }
  return entry;
}

function set(entry: Entry, key: string, value: Node): void {
  if (isNull(value)) return;
  if (key === 'needs') {
    entry.needs = items(value).map((item) => item.text?.trim() ?? '');
    if (entry.needs.includes('')) throw new InputError('must be a list of release names, such as [cert-manager]');
    return;
  }
  if (value.text === undefined) throw new InputError(`must be a single value, not ${value.kind}`);
  const text = value.text.trim();
  if (text === '') return;
  if (key === 'namespace') {
    checkNamespace(text);
    entry.namespace = text;
  } else {
    entry.timeout = formatDuration(parseDuration(text));
  }
}
