package workflow

// EveryVolume is in Cloud.Held if it cannot be told which volumes and snapshots are kept.
const EveryVolume = "*"

// Cloud is what the cluster's steps and the AWS steps tell each other.
type Cloud struct {
	// ClusterGone is set when the EKS API says that the cluster does not exist.
	ClusterGone bool `json:",omitempty"`
	// Going and Held name load balancers as the controller's stack tags do: "namespace/name" of the
	// Ingress, Service or Gateway, or the name of an Ingress group. Plan sets them. The objects behind
	// Going will be deleted; those behind Held are kept or excluded, so what they hold is no leftover.
	// With Ephemeral, Held also has the handles of the volumes and snapshots that are kept.
	Going []string `json:",omitempty"`
	Held  []string `json:",omitempty"`
	// HeldNodePools names the Karpenter NodePools that stay, whose instances are no leftovers.
	HeldNodePools []string `json:",omitempty"`
	// Volumes holds the CSI volume handles of the PersistentVolumes that stay, and Snapshots the snapshot
	// handles of the VolumeSnapshotContents that stay. Plan sets them, and the closing look sets them again.
	// They find EBS volumes and snapshots that carry no tag of the cluster. Other drivers' handles are ignored.
	Volumes   []string `json:",omitempty"`
	Snapshots []string `json:",omitempty"`
	// AcceleratorPending is true from Deregister until the accelerator is DEPLOYED.
	// Meanwhile no load balancer object is deleted.
	AcceleratorPending bool `json:",omitempty"`
	// Sweep is set once CheckLeftovers has had to wait.
	Sweep Sweep `json:",omitzero"`
}

// Sweep is how far CheckLeftovers has come. It holds no inventory: every call lists afresh.
type Sweep struct {
	// Since is when leftovers were first seen, and Remaining how many there were at the last look.
	Since     Offset `json:",omitempty"`
	Remaining int    `json:",omitempty"`
	// Setbacks counts the listings in a row that failed.
	Setbacks int `json:",omitempty"`
	// Deleting is the kind of resource whose turn it is, since Turn. Tries counts its rounds of deletes.
	Deleting string `json:",omitempty"`
	Turn     Offset `json:",omitempty"`
	Tries    int    `json:",omitempty"`
	// Errors holds the latest failure to delete each of the first few resources, by id.
	Errors map[string]string `json:",omitempty"`
}
