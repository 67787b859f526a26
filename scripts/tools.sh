#!/usr/bin/env bash
# Installs pinned tools into .tools/. Usage: scripts/tools.sh rig|controllers|dist|apps|blueprints|lint|publish
set -euo pipefail
cd "$(dirname "$0")/.."
tools=$PWD/.tools

find_conda() {
  command -v micromamba || command -v mamba || command -v conda || {
    echo "The tools come from conda-forge: install micromamba (or mamba or conda), then run this again." >&2
    return 1
  }
}

# conda_env NAME PACKAGE... creates .tools/NAME, unless it already holds exactly these pins.
conda_env() {
  local prefix=$tools/$1 conda
  shift
  [[ -f $prefix/.pins && $(<"$prefix/.pins") == "$*" ]] && return
  conda=$(find_conda)
  echo "Fetching from conda-forge: $*" >&2
  rm -rf "$prefix"
  "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
  echo "$*" >"$prefix/.pins"
}

# npm_env NAME CONDA_ENV PACKAGE... does the same from npm, with the Node.js in .tools/CONDA_ENV.
npm_env() {
  local prefix=$tools/$1 bin=$tools/$2/bin
  shift 2
  [[ -f $prefix/.pins && $(<"$prefix/.pins") == "$*" ]] && return
  echo "Fetching from npm: $*" >&2
  rm -rf "$prefix"
  mkdir -p "$prefix"
  PATH=$bin:$PATH npm install --prefix "$prefix" --no-package-lock --no-audit --no-fund --ignore-scripts "$@" >&2
  echo "$*" >"$prefix/.pins"
}

# copy_from MODULE DESTINATION PATH... copies files out of a module that the current go.mod pins.
copy_from() {
  local module destination=$2
  module=$(go list -m -f '{{.Dir}}' "$1")
  shift 2
  mkdir -p "$destination"
  (cd "$module" && cp -R --no-preserve=mode "$@" "$destination")
}

# real_controllers builds the programs that test/controllers/programs pins into .tools/controllers, with their charts and CRDs.
real_controllers() (
  local prefix=$tools/controllers pins
  cd test/controllers/programs
  pins=$(cat go.mod go.sum | cksum)
  [[ -f $prefix/.pins && $(<"$prefix/.pins") == "$pins" ]] && return
  echo "Building the real controllers (the first build takes about 7 minutes of processor time)" >&2
  rm -rf "$prefix"
  # They compile much sooner without optimization. The standard library keeps it, and so is already in the build cache.
  CGO_ENABLED=0 GOGC=400 go build -trimpath -buildvcs=false -gcflags='all=-N -l -dwarf=false' -gcflags=std= -ldflags='-s -w' -o "$prefix/bin/" tool
  copy_from sigs.k8s.io/aws-load-balancer-controller/v3 "$prefix" helm/aws-load-balancer-controller
  copy_from sigs.k8s.io/gateway-api "$prefix/gateway-api" config/crd/standard/.
  copy_from sigs.k8s.io/karpenter "$prefix/karpenter" kwok/charts/.
  # The chart has a symbolic link to this CRD, and a module holds no links.
  copy_from sigs.k8s.io/karpenter "$prefix/karpenter/crds" kwok/apis/crds/.
  for name in source kustomize helm; do
    copy_from "github.com/fluxcd/$name-controller" "$prefix/flux" config/crd/bases/.
  done
  echo "$pins" >"$prefix/.pins"
)

case ${1:-} in
rig)
  conda_env env kubernetes-server=1.34.3 etcd=3.4.16 kubernetes-helm=3.19.0 helmfile=1.5.2 \
    python=3.12 moto=5.1.22 flask flask-cors antlr4-python3-runtime=4.13.2 jsonpath-ng docker-py \
    nodejs=24 cfn-lint=1.47.1
  conda_env helm4 kubernetes-helm=4.2.0
  mkdir -p "$tools/bin"
  ln -sf ../helm4/bin/helm "$tools/bin/helm4"
  npm_env node env aws-cdk@2.1149.0 asl-validator@4.0.0 @aws-sdk/client-sfn@3.1184.0 @aws-sdk/client-lambda@3.1184.0
  ;;
controllers)
  real_controllers
  go mod download # the tests build the functions and the CDK app where there is no network
  ;;
dist)
  conda_env pack nodejs=24 python=3.12 setuptools=84
  conda_env licenses --no-deps go-licenses=2.0.1 # it uses the Go that builds the programs
  # The package is compiled against the oldest CDK that it supports.
  npm_env jsii pack jsii@6.0.25 jsii-pacmak@1.143.0 aws-cdk-lib@2.146.0 constructs@10.3.0 @types/node@20.19.0
  ;;
apps)
  npm_env apps pack aws-cdk-lib@2.277.0 constructs@10.8.1 cdk-nag@3.1.0
  ;;
blueprints)
  npm_env blueprints pack @aws-quickstart/eks-blueprints@1.19.0 aws-cdk-lib@2.261.0
  ;;
lint)
  conda_env lint golangci-lint=2.12.2 ruff=0.16.9 mypy=2.3.0 shellcheck=0.11.0 biome=2.4.10 actionlint=1.7.12
  ;;
publish)
  conda_env publish gh=2.102.0 nodejs=24 twine=6.2.0
  ;;
*)
  echo "usage: $0 rig|controllers|dist|apps|blueprints|lint|publish" >&2
  exit 2
  ;;
esac
