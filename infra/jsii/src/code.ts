import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Asset } from 'aws-cdk-lib/aws-s3-assets';
import type { Construct } from 'constructs';
import { InputError, type Json } from './cdk';
import type { HelmTeardownProps } from './generated/props';

const ASSETS = join(__dirname, '..', 'assets');
const ARCHITECTURES = ['arm64', 'x86_64'];

export function architectureOf(props: HelmTeardownProps): string {
  const name = props.architecture?.name ?? ARCHITECTURES[0];
  if (!ARCHITECTURES.includes(name)) {
    throw new InputError(`property architecture: "${name}" is not ${ARCHITECTURES.join(' or ')}`);
  }
  return name;
}

/** Gives the Code property for a handler, or for "framework", which is CDK's Provider framework. Each file is one asset. */
export function codeFor(scope: Construct, props: HelmTeardownProps): (name: string) => Json {
  const assets = new Map<string, Asset>();
  return (name) => {
    const path = name === 'framework' ? join(ASSETS, 'framework.zip') : zipOf(name, props);
    const asset = assets.get(path) ?? new Asset(scope, `Code${assets.size}`, { path });
    assets.set(path, asset);
    return { s3Bucket: asset.s3BucketName, s3Key: asset.s3ObjectKey };
  };
}

function zipOf(handler: string, props: HelmTeardownProps): string {
  const architecture = architectureOf(props);
  if (props.lambdaZips) {
    const path = resolve(props.lambdaZips, `${handler}-${architecture}.zip`);
    if (!existsSync(path)) throw new InputError(`property lambdaZips: there is no file ${path}`);
    return path;
  }
  const path = join(ASSETS, `functions-${architecture}.zip`);
  if (!existsSync(path)) {
    throw new InputError(
      `property architecture: this package was built without the functions for ${architecture}. ` +
        'Choose the other architecture, or build the package without HOST_ONLY',
    );
  }
  return path;
}
