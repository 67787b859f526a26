name: Set up
description: Installs Go and micromamba. The Makefile fetches every other tool itself.
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version-file: go.mod
        cache-dependency-path: "**/go.sum"
    - uses: mamba-org/setup-micromamba@v3
      with:
        init-shell: none
