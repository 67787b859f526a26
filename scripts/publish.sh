#!/usr/bin/env bash
# Uploads what `make dist` wrote. Usage: PUBLISH_TOKEN=... scripts/publish.sh github|npm|pypi VERSION
# Without a token it uploads nothing, so that a release can be made before the project has an account everywhere.
set -euo pipefail
cd "$(dirname "$0")/.."
destination=${1:-} version=${2:-}

if [[ ! $destination =~ ^(github|npm|pypi)$ || ! $version =~ ^v[0-9]+\.[0-9]+\.[0-9]+$ ]]; then
  echo "usage: make publish TO=github|npm|pypi VERSION=v1.2.3" >&2
  exit 2
fi
if [[ -z ${PUBLISH_TOKEN:-} ]]; then
  echo "Nothing was published to $destination, because PUBLISH_TOKEN is not set." >&2
  exit 0
fi

tarball=helm-teardown-${version#v}.tgz
wheel=helm_teardown-${version#v}-py3-none-any.whl
if [[ ! -f dist/$tarball || ! -f dist/$wheel ]]; then
  echo "dist/ does not hold $version. Run: make dist VERSION=$version" >&2
  exit 1
fi
scripts/tools.sh publish
PATH=$PWD/.tools/publish/bin:$PATH
cd dist
sha256sum --check --quiet SHA256SUMS

case $destination in
github)
  mapfile -t files < <(awk '{ print $2 }' SHA256SUMS)
  GH_TOKEN=$PUBLISH_TOKEN gh release create "$version" --verify-tag --title "$version" \
    --notes "CHANGELOG.md says what has changed, and how to upgrade." SHA256SUMS "${files[@]}"
  ;;
npm)
  # npm takes a token only from a setting that is named after the registry's address.
  registry=$(npm config get registry)
  env "npm_config_${registry#*:}:_authToken=$PUBLISH_TOKEN" npm publish "./$tarball"
  ;;
pypi)
  TWINE_USERNAME=__token__ TWINE_PASSWORD=$PUBLISH_TOKEN twine upload --non-interactive "$wheel"
  ;;
esac
