// Other tools' files: the output of `helm list` is read, and the rest are named for what they are.
import { basename } from 'node:path';
import { InputError } from '../cdk';
import { checkRelease } from '../checks';
import { helmListMax, helmListTable, MaxReleases } from '../generated/tables';
import { fields, LineError, type Node, onLine } from './document';
import { type Entry, idOf, TOO_MANY } from './entry';

/** The output is sorted by name, which says nothing about order, so its entries make a graph without edges. */
export function readHelmList(root: Node, warn: (line: number, message: string) => void): Entry[] {
  const seen = new Set<string>();
  const entries = root.children.map((item, i) =>
    onLine(item.line, () => {
      if (i === MaxReleases) throw new InputError(TOO_MANY);
      const keys = item.kind === 'a mapping' ? fields(item, 'a release') : [];
      const textOf = (name: string): string => keys.find(({ key }) => key === name)?.value.text?.trim() ?? '';
      // Any other list of names may well be in install order, which must not be dropped silently.
      if (!keys.some(({ key }) => key === 'revision')) {
        throw new InputError(
          'the file, with "charts" as a key, must be a mapping of keys to values. ' +
            'The only list that can be read is the output of `helm list -o json` or `-o yaml`',
        );
      }
      const entry = { name: textOf('name'), namespace: textOf('namespace'), needs: [] };
      checkRelease(`${entry.namespace}/${entry.name}`);
      if (seen.has(idOf(entry))) throw new InputError(`release ${idOf(entry)} is listed twice`);
      seen.add(idOf(entry));
      return entry;
    }),
  );
  if (entries.length === 0) warn(root.line, 'it lists no release. `helm list` needs -A to look in every namespace');
  if (entries.length === helmListMax) {
    warn(root.line, `it lists ${helmListMax} releases, which is where \`helm list\` stops unless it is given --max`);
  }
  return entries;
}

/** A better error for a file that could not be read, if it is another tool's. A helmfile is often a template, so this goes by the text. */
export function explainOther(path: string, text: string): InputError | undefined {
  if (helmListTable.test(text)) return new LineError(1, 'this is the table that `helm list` prints: add `-o json`');
  const line = text.split('\n').findIndex((content) => /^(releases|helmfiles):[ \t]*(#.*)?$/.test(content)) + 1;
  if (/^charts:/m.test(text) || (line === 0 && !basename(path).startsWith('helmfile.'))) return undefined;
  const message =
    'this is a helmfile, whose templates and environments only helmfile can resolve. Write a chart list, with a line ' +
    'such as `shop: {namespace: shop, needs: [cert-manager]}` for each release under `charts:`';
  return line > 0 ? new LineError(line, message) : new InputError(message);
}
