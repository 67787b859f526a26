// Package internal has no code of its own. Its test keeps the folders below it in their layers,
// which docs/architecture.md describes.
package internal
