package blueprint

// Checked is what an adapter needs to know before it gathers the facts for Draw.
type Checked struct {
	// Properties holds the checked props, to be passed to Draw.
	Properties map[string]any `json:"properties"`
	Warnings   []Warning      `json:"warnings"`
	// Architecture is that of the functions, and Zip the name of their file in a release.
	Architecture string `json:"architecture"`
	Zip          string `json:"zip"`
	// InVpc says that the worker joins a VPC: that of the props, or else the cluster's.
	InVpc bool `json:"inVpc"`
	// BorrowRoles says that WorkerRole and KubectlRole are those of the cluster's own kubectl function.
	BorrowRoles bool `json:"borrowRoles"`
	// Fence names the parameter that exists once a teardown has begun.
	Fence string `json:"fence"`
}

// Drawing is what the teardown adds to the app, given what is known so far.
type Drawing struct {
	// Parts lists each resource after those that it refers to. Every Draw of one teardown gives the same paths.
	Parts []Part `json:"parts"`
	// Edits change what is in the app. An adapter applies each one once.
	Edits    []Edit    `json:"edits"`
	Warnings []Warning `json:"warnings"`
	// Errors fail the synth.
	Errors []string `json:"errors"`
}

// Part is one of the teardown's own resources.
type Part struct {
	// Path is its place below the construct. It decides the logical id, so it is part of the product's API.
	Path string `json:"path"`
	Type string `json:"type"`
	// Properties has the keys of CDK's class for an AWS type. A custom resource has nil for those that a later Draw may set.
	// Besides CloudFormation's functions, a value may hold {"Fn::Part": [path, attribute]}, where "Ref" is an attribute.
	Properties map[string]any `json:"properties"`
	// DependsOn has paths of parts.
	DependsOn []string `json:"dependsOn,omitempty"`
	// Removal is its DeletionPolicy and its UpdateReplacePolicy.
	Removal string `json:"removal,omitempty"`
	// Accepted lists the findings of cdk-nag that do not apply to it.
	Accepted []Finding `json:"accepted,omitempty"`

	// when is the Condition of a part of a plain template.
	when when
}

// The parts that an adapter treats specially.
const (
	// WorkerRolePath is made as CDK's Role, since users grant things to it.
	WorkerRolePath = "Worker/Role/Resource"
	// WorkerPath depends on the whole of its role, and on its subnets' routes.
	WorkerPath = "Worker/Function/Resource"
	// TeardownPath is the resource that an install trigger in another stack depends on.
	TeardownPath = "Resource/Default"
)

// Finding is an entry of cdk-nag's rules_to_suppress.
type Finding struct {
	ID        string              `json:"id"`
	Reason    string              `json:"reason"`
	AppliesTo []map[string]string `json:"applies_to,omitempty"`
}

// Warning can be acknowledged by its ID.
type Warning struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

// Edit is one change. Path and Other are whole paths of resources.
type Edit struct {
	Op    Op     `json:"op"`
	Path  string `json:"path,omitempty"`
	Other string `json:"other,omitempty"`
	Key   string `json:"key,omitempty"`
	Value any    `json:"value,omitempty"`
}

// Op is a kind of Edit.
type Op string

const (
	// AddDependency adds Other to the DependsOn of Path.
	AddDependency Op = "addDependency"
	// RemoveDependency takes it out.
	RemoveDependency Op = "removeDependency"
	// CopyCondition gives Path the Condition of Other.
	CopyCondition Op = "copyCondition"
	// SetProperty overrides the property Key of Path.
	SetProperty Op = "setProperty"
	// SetMetadata sets Key in the Metadata of Path.
	SetMetadata Op = "setMetadata"
	// ShareLogKey adds the statement in Value to the policy of the LogEncryptionKey.
	ShareLogKey Op = "shareLogKey"
	// TrustWorker lets the worker's role assume the KubectlRole, or else the cluster's own.
	TrustWorker Op = "trustWorker"
	// MapWorker adds the worker's role to the masters in the cluster's aws-auth.
	MapWorker Op = "mapWorker"
	// ReplaceAwsAuth adds the manifest in Value to the cluster, with the id Key, under the logical id that
	// CDK would give to the manifest of aws-auth. It is neither pruned nor refused if it exists.
	ReplaceAwsAuth Op = "replaceAwsAuth"
)
