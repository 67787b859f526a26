package ident

import (
	"regexp"
	"strings"
)

// manifestPrefix cannot begin the name of a namespace.
const manifestPrefix = "stack:"

// maxManifestID leaves room for the logical ids of nested stacks.
const maxManifestID = 1000

var manifestID = regexp.MustCompile(`^` + manifestPrefix + `[A-Za-z0-9.]+$`)

// Manifest is one of a stack's own Kubernetes manifests, such as one from CDK's cluster.addManifest.
// CloudFormation deletes its objects with kubectl once the teardown has ended, unless it is retained.
type Manifest struct {
	// Name is the logical id of the stack's resource.
	Name string
	// Objects are named as kubectl takes them: a namespaced object without a namespace is in "default".
	// One whose name cannot be worked out is left out. CDK's prune label is no substitute for a name, since operators
	// copy labels, and two deployments of one app have the same.
	Objects  []Object `json:",omitempty"`
	Retained bool     `json:",omitempty"`
}

// ID is the name by which a teardown treats the manifest as a release without records: "stack:" and its logical id.
func (m Manifest) ID() Release { return Release(manifestPrefix + m.Name) }

// IsManifest reports whether this is the ID of a Manifest, and no Helm release.
func (r Release) IsManifest() bool { return strings.HasPrefix(string(r), manifestPrefix) }

// LogicalID is the Name of the Manifest that has this ID.
func (r Release) LogicalID() string { return strings.TrimPrefix(string(r), manifestPrefix) }

// ParseReleaseOrManifest is ParseRelease for the settings that leave a release alone. It also reads the ID of a Manifest.
func ParseReleaseOrManifest(s string) (Release, error) {
	if len(s) <= maxManifestID && manifestID.MatchString(s) {
		return Release(s), nil
	}
	return ParseRelease(s)
}
