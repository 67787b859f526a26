import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Stack } from 'aws-cdk-lib';

interface Resource {
  Type: string;
  DependsOn?: string[];
  Properties?: Record<string, unknown>;
}

/** What a test wants to know of a synthesized stack whose teardown has the id "Teardown". */
export interface Summary {
  /** The teardown's resources, without their DependsOn. */
  own: Record<string, Resource>;
  /** The types of the resources that CloudFormation may delete before the teardown has ended. */
  unordered: string[];
  /** Whether the worker's role is in aws-auth. */
  mapped: boolean;
}

export function summarize(directory: string, stack: Stack): Summary {
  const all: Record<string, Resource> = JSON.parse(readFileSync(join(directory, stack.templateFile), 'utf8')).Resources;
  const ids = Object.keys(all);
  const later = new Set(ids.filter((id) => all[id].Type === 'Custom::HelmTeardown'));
  for (const id of later) {
    const text = JSON.stringify(all[id]);
    for (const other of ids) if (text.includes(`"${other}"`)) later.add(other);
  }
  const own = ids.filter((id) => id.startsWith('Teardown'));
  return {
    own: Object.fromEntries(own.map((id) => [id, { ...all[id], DependsOn: undefined }])),
    unordered: ids.filter((id) => !later.has(id)).map((id) => all[id].Type),
    mapped: ids.some((id) => /aws-auth.*TeardownWorkerRole/.test(JSON.stringify(all[id].Properties))),
  };
}
