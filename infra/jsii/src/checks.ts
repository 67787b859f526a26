// The checks of single values. Their patterns and limits are generated from Go, whose wording they follow.
import { InputError } from './cdk';
import * as tables from './generated/tables';

// Kubernetes' rules for names, from RFC 1123.
const DNS_LABEL = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;
const MAX_LABEL = 63;
const MAX_SUBDOMAIN = 253;

/** Text from the user as it appears in a message: quoted, escaped and cut short. */
export const quote = (text: string, limit = 80): string => JSON.stringify(text.slice(0, limit));

function must(holds: boolean, text: string, complaint: string): void {
  if (!holds) throw new InputError(`${quote(text, 300)} ${complaint}`);
}

export function checkNamespace(text: string): void {
  must(
    text.length <= MAX_LABEL && DNS_LABEL.test(text),
    text,
    `is not a namespace: use lower-case letters, digits and '-', at most ${MAX_LABEL}`,
  );
}

const isSubdomain = (text: string, limit: number): boolean =>
  text.length <= limit && text.split('.').every((label) => DNS_LABEL.test(label));

function checkSubdomain(text: string, what: string, limit: number): void {
  must(isSubdomain(text, limit), text, `is not ${what}: use lower-case letters, digits, '-' and '.', at most ${limit}`);
}

export const checkReleaseName = (text: string): void => checkSubdomain(text, 'a release name', tables.maxReleaseName);

/** Checks the namespace of "namespace/name", and returns the name. */
function nameIn(text: string, form: string): string {
  const slash = text.indexOf('/');
  must(slash >= 0, text, `is not ${form}`);
  checkNamespace(text.slice(0, slash));
  return text.slice(slash + 1);
}

export const checkRelease = (text: string): void => checkReleaseName(nameIn(text, 'NAMESPACE/RELEASE'));

export const checkDeployment = (text: string): void =>
  checkSubdomain(nameIn(text, 'NAMESPACE/DEPLOYMENT'), 'a workload name', MAX_SUBDOMAIN);

export function checkKind(text: string): void {
  const [name, ...labels] = text.toLowerCase().split('.');
  const group = labels.join('.');
  const isCore = tables.coreKinds.some((kind) => kind.toLowerCase() === text.toLowerCase());
  const isGroup = labels.length > 1 ? isSubdomain(group, MAX_SUBDOMAIN) : tables.builtInGroups.includes(group);
  must(
    isCore || (tables.kindName.test(name) && isGroup),
    text,
    'is not a kind with its API group, such as Certificate.cert-manager.io or *.cert-manager.io. ' +
      'Only core kinds, such as Service, have no group',
  );
}

export const checkChoice = (text: string, choices: string[]): void =>
  must(choices.includes(text.trim().toLowerCase()), text, `is not one of ${choices.join(', ')}`);

export const checkRegion = (text: string): void =>
  must(tables.regionPattern.test(text), text, 'is not a region, such as us-east-1');

export const checkClusterName = (text: string): void =>
  must(
    tables.clusterPattern.test(text),
    text,
    "is not an EKS cluster's name: use letters, digits, '-' and '_', at most 100",
  );

/** Whether SSM keeps names that begin as this one does for itself. */
export const isReserved = (project: string): boolean => /^(aws|ssm)/i.test(project);

export function checkProject(text: string): void {
  const { maxProjectLength, maxProjectLevels, projectPattern } = tables;
  must(
    projectPattern.test(text),
    text,
    "cannot be part of an SSM parameter's name: use letters, digits, '_', '.' and '-'",
  );
  must(!isReserved(text), text, `begins with ${quote(text, 3)}, which SSM reserves: choose another project name`);
  must(
    text.length <= maxProjectLength && text.split('/').length <= maxProjectLevels,
    text,
    `has more than ${maxProjectLength} characters or ${maxProjectLevels} levels`,
  );
}

export function checkEndpointGroup(text: string): void {
  const resource = /^arn:[^:]*:globalaccelerator:[^:]*:[^:]*:(.*)$/.exec(text)?.[1] ?? '';
  must(tables.endpointGroupPattern.test(resource), text, 'is not the ARN of a Global Accelerator endpoint group');
}

export function checkStateMachine(text: string): void {
  const resource = /^arn:[^:]*:states:[^:]+:[^:]+:(.*)$/.exec(text)?.[1] ?? '';
  must(tables.machinePattern.test(resource), text, "is not a state machine's ARN");
}
