// What the blueprint returns. Its Go types of the same names explain each field.
import type { Json } from './cdk';

export enum Stage {
  CONSTRUCTING,
  BUILT,
  RESOLVED,
}

export const WORKER_ROLE_PATH = 'Worker/Role/Resource';
export const WORKER_PATH = 'Worker/Function/Resource';
export const TEARDOWN_PATH = 'Resource/Default';

export interface Warning {
  readonly id: string;
  readonly text: string;
}

export interface Checked {
  readonly properties: Json;
  readonly warnings: Warning[] | null;
  readonly architecture: string;
  readonly zip: string;
  readonly inVpc: boolean;
  readonly borrowRoles: boolean;
  readonly fence: string;
}

export interface Part {
  readonly path: string;
  readonly type: string;
  readonly properties: Json;
  readonly dependsOn?: string[];
  readonly removal?: string;
  readonly accepted?: { id: string; reason: string }[];
}

export interface Edit {
  readonly op: string;
  readonly path: string;
  readonly other: string;
  readonly key: string;
  readonly value: Json;
}

export interface Drawing {
  readonly parts: Part[];
  readonly edits: Edit[] | null;
  readonly warnings: Warning[] | null;
  readonly errors: string[] | null;
}
