package leftover

import (
	"fmt"
	"slices"
	"strings"

	dns "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/dustin/go-humanize"

	"github.com/helmteardown/helm-teardown/internal/api/report"
)

// ofNoKnownOwner is the origin of a Foreign resource.
const ofNoKnownOwner = "of no known owner"

// Resource is something in AWS that is tied to the cluster.
type Resource struct {
	Kind Kind   `json:"kind"`
	ID   string `json:"id"`
	// For is what it was made for: an Ingress, Service, Gateway or claim as "namespace/name", an
	// Ingress group, a NodePool, an EC2NodeClass, or for a rule the security group that it refers to.
	For string `json:"for,omitempty"`
	// Held is set if it serves something that stays. It is then no leftover, and HeldBy names that thing.
	Held   bool   `json:"held,omitempty"`
	HeldBy string `json:"heldBy,omitempty"`
	// Going is set if AWS is already removing it.
	Going bool `json:"going,omitempty"`
	// Foreign is set if it stands in the way but has no tie to the cluster. It is never changed.
	Foreign bool   `json:"foreign,omitempty"`
	VPC     string `json:"vpc,omitempty"`
	// SizeBytes is the size of a volume, a snapshot or a log group.
	SizeBytes *int64 `json:"sizeBytes,omitempty"`
	// Untagged is set on a volume or a snapshot that only a CSI handle ties to the cluster.
	Untagged bool `json:"untagged,omitempty"`
	// Disposable is set on the data that Ephemeral deletes: a log group, and a volume or a snapshot that MarkDisposable has tagged.
	Disposable bool `json:"disposable,omitempty"`

	// origin goes before "is still there", as in "of NodePool spot".
	origin string
	// uses lists the ids that cannot be deleted while this exists.
	uses []string
	// parent is a rule's security group, an instance profile's role, a DNS record's zone, or a node group's cluster.
	parent string
	egress bool
	// changes delete a DNS record, with its markers.
	changes []dns.Change
	// mayGo is set if AWS may yet remove it, although nothing shows that it has begun to.
	mayGo bool
}

// String is for people: "Load balancer arn:...".
func (r Resource) String() string {
	return strings.ToUpper(string(r.Kind[:1])) + string(r.Kind[1:]) + " " + r.ID
}

// Role is the role that an instance profile holds, if any.
func (r Resource) Role() string {
	if r.Kind != InstanceProfile {
		return ""
	}
	return r.parent
}

// Zone is the hosted zone of a DNS record.
func (r Resource) Zone() string { return r.parent }

// Protected reports whether it is a load balancer or a log group that is held by its deletion protection.
func (r Resource) Protected() bool { return r.HeldBy == heldByProtection }

// Origin says what the resource was made for, with its size if it has one: "of claim shop/data (20 GiB)".
func (r Resource) Origin() string {
	origin := report.Clip(r.origin, report.MaxText)
	if r.SizeBytes == nil {
		return origin
	}
	return fmt.Sprintf("%s (%s)", origin, humanize.IBytes(uint64(max(*r.SizeBytes, 0))))
}

// State continues the sentence that String begins.
func (r Resource) State() string {
	switch {
	case r.Kind == Rule:
		return fmt.Sprintf("in %s still refers to %s", r.parent, r.For)
	case r.Kind.Class() == Attached:
		return r.Origin() + " will keep EKS from deleting the cluster"
	case r.Going && r.Kind == Instance:
		return "is still shutting down"
	case r.Going:
		return r.Origin() + " is still being removed by AWS"
	case r.Protected():
		return r.Origin() + " has " + heldByProtection
	case r.HeldBy == heldByAge:
		return r.Origin() + " is older than the cluster"
	case r.Held:
		return r.Origin() + " is in use by " + report.Clip(r.HeldBy, report.MaxText)
	}
	return r.Origin() + " is still there"
}

// Command is the shell command that removes the resource with the AWS CLI.
func (r Resource) Command(region string) string {
	calls := r.Kind.entry().command(r)
	for i, call := range calls {
		calls[i] = fmt.Sprintf("aws %s --region %s", call, region)
	}
	return strings.Join(calls, " && ")
}

// Blocker finds, among the resources that remain, one that r must wait for.
func (r Resource) Blocker(remaining []Resource) (Resource, bool) {
	i := slices.IndexFunc(remaining, func(other Resource) bool {
		if r.Kind != Rule {
			return slices.Contains(other.uses, r.ID)
		}
		// While anything uses the group at either end, the rule carries its traffic.
		return other.Kind != Rule && (slices.Contains(other.uses, r.For) || slices.Contains(other.uses, r.parent))
	})
	if i < 0 {
		return Resource{}, false
	}
	return remaining[i], true
}

// IDs lists the resources' ids.
func IDs(resources []Resource) []string {
	list := make([]string, len(resources))
	for i, r := range resources {
		list[i] = r.ID
	}
	return list
}

// Notes describes each resource, with the command that removes it. Past limit it counts the rest.
func Notes(kind report.NoteKind, resources []Resource, region string, limit int) (notes []report.Note) {
	for _, r := range resources[:min(len(resources), limit)] {
		notes = append(notes, report.Note{Kind: kind, Object: r.String(), Text: r.State() + ". To remove it: " + r.Command(region)})
	}
	if more := len(resources) - limit; more > 0 {
		text := fmt.Sprintf("`helm-teardown leftovers` names %d more like %s", more, resources[limit])
		notes = append(notes, report.Note{Kind: kind, Text: text})
	}
	return notes
}
