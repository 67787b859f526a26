// Turns props into the custom resources' properties, and checks all that can be known before a deploy.
import type { Stack } from 'aws-cdk-lib';
import { at, InputError, type Json, topLevel } from './cdk';
import { type Entry, encode, idOf, misspelling, validate } from './chartlist/entry';
import { readChartList } from './chartlist/file';
import * as checks from './checks';
import { formatDuration, parseDuration, secondsOf } from './duration';
import { Drain, type HelmTeardownProps } from './generated/props';
import * as tables from './generated/tables';

/** By the name of the property. A value is a string, a list of strings, or undefined. */
export type Properties = Json;

const TOKEN = /[$#]\{Token\[[^\]]*?(\d+)\]\}/g;

export const isToken = (text: string): boolean => text.search(TOKEN) >= 0;

/** A choice in its plain spelling. A token is left as it is. */
export const choiceOf = (value?: string): string | undefined =>
  value && isToken(value) ? value : value?.trim().toLowerCase() || undefined;

/** Replaces each token by a harmless word, so that the text around it can still be checked. */
const standIn = (text: string): string => text.replace(TOKEN, 't$1');

const propName = (property: string): string => property[0].toLowerCase() + property.slice(1);

/** The check of each property, or of each of its items. Those with a fixed set of values are in tables.choices. */
const CHECKS: Record<string, (text: string) => void> = {
  ClusterName: checks.checkClusterName,
  Region: checks.checkRegion,
  RegistryRegion: checks.checkRegion,
  EndpointGroupArn: checks.checkEndpointGroup,
  Exclude: checks.checkRelease,
  Quiesce: checks.checkDeployment,
  DeleteKinds: checks.checkKind,
  KeepKinds: checks.checkKind,
  Timeout: parseDuration,
  ReleaseTimeout: parseDuration,
};

/** In JavaScript nothing else would notice a misspelt prop, and a lost `keepKinds` or `exclude` changes what is deleted. */
export function checkNames(props: HelmTeardownProps): void {
  const known = tables.allProps.map(propName);
  for (const name of Object.keys(props).filter((key) => !known.includes(key))) {
    const meant = misspelling(name, known);
    if (meant) throw new InputError(`${checks.quote(name)} is not a prop: did you mean "${meant}"?`);
  }
}

export function resolveProperties(
  stack: Stack,
  clusterName: string,
  props: HelmTeardownProps,
  warn: (message: string) => void,
): Properties {
  const properties: Properties = {};
  for (const name of tables.plainProps) {
    const value = (props as Json)[propName(name)];
    properties[name] = value?.length ? value.slice() : undefined;
  }
  const durationOf = (name: 'timeout' | 'releaseTimeout'): string | undefined =>
    at(`property ${name}`, () => textOf(secondsOf(props[name])));
  const entries = declared(props, warn);
  Object.assign(properties, {
    ClusterName: clusterName,
    Region: stack.region,
    ProjectName: props.projectName || defaultProject(stack),
    Drain: props.drain || Drain.OBSERVED,
    Timeout: durationOf('timeout'),
    ReleaseTimeout: durationOf('releaseTimeout'),
    InFlightSeconds: at('property inFlight', () => wholeSeconds(secondsOf(props.inFlight))),
    Releases: entries.length > 0 ? encode(entries) : undefined,
  });
  check(properties);
  return properties;
}

const textOf = (seconds: number): string | undefined => (seconds ? formatDuration(seconds) : undefined);

function wholeSeconds(seconds: number): string | undefined {
  if (!Number.isInteger(seconds) || seconds > tables.maxTimeoutSeconds) {
    const limit = formatDuration(tables.maxTimeoutSeconds);
    throw new InputError(`${formatDuration(seconds)} is not a whole number of seconds up to ${limit}`);
  }
  return seconds ? String(seconds) : undefined;
}

/** A nested stack's name is not known yet, but begins with that of its top-level stack. */
const defaultProject = (stack: Stack): string =>
  checks.isReserved(topLevel(stack).stackName) ? `stack-${stack.stackName}` : stack.stackName;

function declared({ chartList, releases = [] }: HelmTeardownProps, warn: (message: string) => void): Entry[] {
  if (chartList && releases.length > 0)
    throw new InputError('properties releases and chartList: give only one of them');
  if (chartList) return at('property chartList', () => readChartList(chartList, warn));
  return at('property releases', () => {
    const entries = releases.map(({ name = '', namespace, needs, timeout }) => ({
      name,
      namespace: namespace || undefined,
      needs,
      timeout: textOf(secondsOf(timeout)),
    }));
    // A token could be what any of the needs names.
    const hasUnknownName = entries.some((entry) => isToken(idOf(entry)));
    validate(
      entries.map((entry) => ({
        ...entry,
        name: standIn(entry.name),
        namespace: entry.namespace && standIn(entry.namespace),
        needs: hasUnknownName ? [] : entry.needs?.filter((need) => !isToken(need)),
      })),
    );
    return entries;
  });
}

/** The parts of a property that are no tokens. As in a template's parameter, an item of a list may hold commas. */
function knownItems(value: string | string[] | undefined): string[] {
  const known = [value ?? []].flat().filter((item) => !isToken(item));
  if (!Array.isArray(value)) return known;
  return known.flatMap((item) => item.split(',').map((part) => part.trim())).filter((item) => item !== '');
}

function check(properties: Properties): void {
  at('property projectName', () => checks.checkProject(standIn(properties.ProjectName)));
  for (const [name, value] of Object.entries(properties)) {
    at(`property ${propName(name)}`, () => {
      for (const item of knownItems(value)) {
        CHECKS[name]?.(item);
        if (name in tables.choices) checks.checkChoice(item, tables.choices[name]);
      }
    });
  }
  const kept = knownItems(properties.KeepKinds).map((kind) => kind.toLowerCase());
  const both = knownItems(properties.DeleteKinds).find((kind) => kept.includes(kind.toLowerCase()));
  if (both) {
    throw new InputError(
      `property keepKinds: ${checks.quote(both)} is in both deleteKinds and keepKinds: take it out of one`,
    );
  }
  if (timeoutOf(properties) > tables.maxTimeoutSeconds) {
    throw new InputError(
      `setting timeout: ${properties.Timeout} is more than ${formatDuration(tables.maxTimeoutSeconds)}, ` +
        "which is all that fits in CloudFormation's hour",
    );
  }
  const size = Object.values(properties).flat().join().length;
  if (size > tables.MaxInputBytes) {
    throw new InputError(
      `property releases: the workflow's input would take ${size} bytes, over the limit of ${tables.MaxInputBytes}`,
    );
  }
}

const timeoutOf = (properties: Properties): number =>
  properties.Timeout ? parseDuration(properties.Timeout) : tables.maxTimeoutSeconds;

/** Refuses a timeout that the wait for stopped installs would use up. */
export function checkDrainFits(properties: Properties): void {
  const timeout = timeoutOf(properties);
  const wait = Number(properties.InFlightSeconds ?? tables.DefaultInFlightSeconds);
  const reserve = Math.min(timeout / tables.reserveShare, tables.maxReserveSeconds);
  if (properties.Drain.trim().toLowerCase() === Drain.FULL && wait >= timeout - reserve) {
    throw new InputError(
      `setting timeout: ${formatDuration(timeout)} leaves no time after the InFlightSeconds of ${wait} ` +
        'that Drain "full" always waits',
    );
  }
}
