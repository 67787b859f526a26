// Reads a YAML or JSON file into a small tree that knows its lines, within the limits of a chart list.
import { isUtf8 } from 'node:buffer';
import * as yaml from 'yaml';
import { InputError } from '../cdk';
import { quote } from '../checks';

const MAX_DEPTH = 100;
/** Bounds a document once its aliases are expanded. */
const MAX_NODES = 5_000_000;

/** A fault at a known line. */
export class LineError extends InputError {
  constructor(
    readonly line: number,
    message: string,
  ) {
    super(message);
  }
}

/** Gives a line to any InputError that run throws. */
export function onLine<T>(line: number, run: () => T): T {
  try {
    return run();
  } catch (error) {
    throw error instanceof InputError ? new LineError(line, error.message) : error;
  }
}

/** A value, with aliases replaced by what they name. */
export interface Node {
  readonly kind: 'a mapping' | 'a list' | 'a single value';
  readonly line: number;
  /** A single value as it was written, so that a name such as 007 stays what it is. It is undefined for null. */
  readonly text?: string;
  readonly isMerge: boolean;
  readonly isAnchored: boolean;
  /** A list's items, or a mapping's keys and values in turn. */
  readonly children: Node[];
  /** How many values and levels it has. */
  readonly size: number;
  readonly height: number;
}

/** The depth of an entry's own keys. Deeper keys belong to chart values and are never quoted. */
const ENTRY_DEPTH = 2;

const COMMENT_ADVICE = 'a comment begins with #';

/** The usual causes of a syntax error, which the parser's own words do not point to. */
const SLIPS: [RegExp, string][] = [
  [/^\s*```/, 'remove the Markdown code fence'],
  [/(^|[,{])\s*(\/\/|\/\*)/, COMMENT_ADVICE],
  [/(^ *|[:-])\u00a0/, 'replace the no-break space with a plain one'],
  [/^ *\t\s*[-\w]/, 'indent with spaces, not tabs'],
];

export const isNull = (node: Node): boolean => node.kind === 'a single value' && node.text === undefined;

/** The file's root, or undefined if it holds nothing. */
export function readDocument(text: string): Node | undefined {
  const lines = new yaml.LineCounter();
  const options = { schema: 'failsafe', uniqueKeys: false, prettyErrors: false, lineCounter: lines } as const;
  let root: Node | undefined;
  for (const document of yaml.parseAllDocuments(text, options)) {
    const [error] = document.errors;
    if (error) throw syntaxError(error.code, lines.linePos(error.pos[0]).line, text);
    const node = new TreeReader(lines).read(document.contents, 0, 1);
    if (isNull(node)) continue;
    if (root) {
      const { line } = lines.linePos(document.range[0]);
      throw new LineError(line, 'a second YAML document begins here: keep the whole list in one');
    }
    root = node;
  }
  return root;
}

export function toText(data: Buffer): string {
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[data.toString('hex', 0, 2)] ?? 'utf-8';
  const text = new TextDecoder(encoding).decode(data).replace(/\r\n?/g, '\n');
  const isDamaged = encoding === 'utf-8' && !isUtf8(data);
  const bad = text.split('\n').findIndex((line) => line.includes('\0') || (isDamaged && line.includes('\ufffd')));
  if (bad >= 0) throw new LineError(bad + 1, 'this is not UTF-8 text: save the file as UTF-8');
  return text;
}

/** Uses only the error's code, since the parser's message may quote a chart value. */
function syntaxError(code: yaml.ErrorCode, line: number, text: string): LineError {
  if (code === 'RESOURCE_EXHAUSTION') return new LineError(line, `nested more than ${MAX_DEPTH} levels deep`);
  const first = Math.max(line - 3, 0);
  const nearby = text.split('\n').slice(first, line + 1);
  for (const [i, content] of nearby.entries()) {
    const slip = SLIPS.find(([pattern]) => pattern.test(content));
    if (slip) return new LineError(first + i + 1, `not valid YAML or JSON: ${slip[1]}`);
  }
  return new LineError(line, `not valid YAML or JSON: ${code.toLowerCase().replaceAll('_', ' ')}`);
}

/** Refuses duplicate keys, deep nesting and runaway aliases, without expanding anything. */
class TreeReader {
  /** An anchor is undefined until its value has been read to the end. */
  private readonly anchors = new Map<string, Node | undefined>();

  constructor(private readonly lines: yaml.LineCounter) {}

  read(source: unknown, depth: number, parentLine: number): Node {
    const parsed = yaml.isNode(source) ? source : new yaml.Scalar('');
    const line = parsed.range ? this.lines.linePos(parsed.range[0]).line : parentLine;
    const aliased = yaml.isAlias(parsed) ? this.follow(parsed, line) : undefined;
    if (depth + (aliased?.height ?? 0) > MAX_DEPTH)
      throw new LineError(line, `nested more than ${MAX_DEPTH} levels deep`);
    if (aliased) return { ...aliased, line };

    if (parsed.anchor) this.anchors.set(parsed.anchor, undefined);
    const children = childrenOf(parsed).map((child) => this.read(child, depth + 1, line));
    const size = children.reduce((sum, child) => sum + child.size, 1);
    if (size > MAX_NODES) throw new LineError(line, `aliases expand to more than ${MAX_NODES} values`);
    if (yaml.isMap(parsed)) checkKeys(children, depth);

    const text = yaml.isScalar(parsed) ? String(parsed.value) : undefined;
    const isPlain = yaml.isScalar(parsed) && (parsed.type ?? 'PLAIN') === 'PLAIN' && !parsed.tag;
    const node: Node = {
      kind: yaml.isMap(parsed) ? 'a mapping' : yaml.isSeq(parsed) ? 'a list' : 'a single value',
      line,
      text: isPlain && /^(|~|null|Null|NULL)$/.test(text ?? '') ? undefined : text,
      isMerge: isPlain && text === '<<',
      isAnchored: parsed.anchor !== undefined,
      children,
      size,
      height: children.reduce((height, child) => Math.max(height, child.height + 1), 0),
    };
    if (parsed.anchor) this.anchors.set(parsed.anchor, node);
    return node;
  }

  /** An error leaves out the alias's name: it may be an unquoted password that begins with a star. */
  private follow(alias: yaml.Alias, line: number): Node {
    if (!this.anchors.has(alias.source)) throw new LineError(line, 'an alias names no anchor defined above it');
    const node = this.anchors.get(alias.source);
    if (!node) throw new LineError(line, 'an alias refers to an anchor that contains it');
    return node;
  }
}

function childrenOf(node: yaml.Node): unknown[] {
  if (yaml.isMap(node)) return node.items.flatMap((pair) => [pair.key, pair.value]);
  return yaml.isSeq(node) ? node.items : [];
}

function checkKeys(children: Node[], depth: number): void {
  const seen = new Map<string, number>();
  for (const key of children.filter((_, i) => i % 2 === 0)) {
    if (key.text === undefined || key.isMerge) continue;
    // The parser takes a comment in JSON for the start of the next key.
    if (/^\/[/*].*"/s.test(key.text)) throw new LineError(key.line, `not valid YAML or JSON: ${COMMENT_ADVICE}`);
    const first = seen.get(key.text);
    if (first) {
      const name = depth > ENTRY_DEPTH ? '' : ` ${quote(key.text)}`;
      throw new LineError(key.line, `duplicate key${name}, first used on line ${first}`);
    }
    seen.set(key.text, key.line);
  }
}

/** One key of a mapping. */
export interface Field {
  readonly key: string;
  readonly line: number;
  readonly value: Node;
}

/** A list's items. Anything else is a list of one. */
export const items = (node: Node): Node[] => (node.kind === 'a list' ? node.children : [node]);

/** A mapping's keys in order, with those that "<<" merges in its place. Its own keys win, and then earlier merges. */
export function fields(node: Node, what: string, taken = new Set<string>()): Field[] {
  if (isNull(node)) return [];
  if (node.kind !== 'a mapping') {
    throw new LineError(node.line, `${what} must be a mapping of keys to values, not ${node.kind}`);
  }
  const keys = node.children.filter((_, i) => i % 2 === 0);
  const isOwn = keys.map((key) => {
    if (key.kind !== 'a single value') {
      throw new LineError(key.line, `${what} has a key that is not text: is this a template that was not rendered?`);
    }
    if (key.isMerge || taken.has(key.text ?? '')) return false;
    taken.add(key.text ?? '');
    return true;
  });
  return keys.flatMap((key, i) => {
    const value = node.children[2 * i + 1];
    if (key.isMerge) return items(value).flatMap((source) => fields(source, 'what << merges', taken));
    return isOwn[i] ? [{ key: key.text ?? '', line: key.line, value }] : [];
  });
}
