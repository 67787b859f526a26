// Durations in Go's syntax, which is what chart lists and the resource's properties hold.
import type { Duration } from 'aws-cdk-lib';
import { InputError } from './cdk';
import { quote } from './checks';

const SECONDS: Record<string, number> = { h: 3600, m: 60, s: 1, ms: 1e-3, us: 1e-6, µs: 1e-6, ns: 1e-9 };
const PART = /(\d+\.?\d*|\.\d+)(h|ms|m|s|us|µs|ns)/gy;
const MAX_TEXT = 100;

/** The seconds in a text such as "1h30m", from one second to a day. */
export function parseDuration(text: string): number {
  const plain = text.trim().toLowerCase().replace(/^\+/, '');
  const parts = [...plain.slice(0, MAX_TEXT).matchAll(PART)];
  const seconds = parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * SECONDS[unit], 0);
  if (parts.map(([part]) => part).join('') !== plain || seconds < 1 || seconds > 24 * SECONDS.h) {
    throw new InputError(`${quote(text)} is not a duration from 1s to 24h, such as 90s or 10m`);
  }
  return seconds;
}

/** Writes 90 as "1m30s", and leaves out trailing zero units. */
export function formatDuration(total: number): string {
  if (total < 1) return `${total * 1000}ms`;
  const [hours, minutes] = [Math.floor(total / 3600), Math.floor((total % 3600) / 60)];
  const seconds = Number((total % 60).toFixed(9));
  const showMinutes = minutes > 0 || (hours > 0 && seconds > 0);
  return `${hours ? `${hours}h` : ''}${showMinutes ? `${minutes}m` : ''}${seconds ? `${seconds}s` : ''}`;
}

/** The length of a prop. Zero means the default, as it does in Go. */
export function secondsOf(duration?: Duration): number {
  if (duration?.isUnresolved()) throw new InputError('must be known at synth, not a token');
  return (duration?.toMilliseconds({ integral: false }) ?? 0) / 1000;
}
