package ident

// Manifest is one of a stack's own Kubernetes manifests, such as one from CDK's cluster.addManifest.
// CloudFormation deletes its objects with kubectl once the teardown has ended, unless it is retained.
type Manifest struct {
	// Name is the logical id of the stack's resource.
	Name string
	// Label is the key of a label that each of its objects has, if there is one. It finds objects whose names only a deploy knows.
	Label string `json:",omitempty"`
	// Objects are named as kubectl takes them: a namespaced object without a namespace is in "default".
	Objects  []Object `json:",omitempty"`
	Retained bool     `json:",omitempty"`
}
