name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      - run: make dist VERSION="$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/
          if-no-files-found: error

  # Each destination has a job of its own, so that one that fails can be run again without the others.
  publish:
    needs: [ci, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write
    strategy:
      fail-fast: false
      matrix:
        include:
          - {destination: github, secret: GITHUB_TOKEN}
          - {destination: npm, secret: NPM_TOKEN}
          - {destination: pypi, secret: PYPI_TOKEN}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - uses: actions/download-artifact@v5
        with:
          name: dist
          path: dist/
      - run: make publish TO=${{ matrix.destination }} VERSION="$GITHUB_REF_NAME"
        env:
          PUBLISH_TOKEN: ${{ secrets[matrix.secret] }}
