package cloud

import (
	"fmt"
	"slices"
	"strings"
)

// Kind is a kind of AWS resource.
type Kind string

// The kinds.
const (
	Instance      Kind = "instance"
	LoadBalancer  Kind = "load balancer"
	TargetGroup   Kind = "target group"
	Rule          Kind = "security group rule"
	SecurityGroup Kind = "security group"
	Volume        Kind = "volume"
)

// deleteOrder has each kind before those it uses. Volumes are never deleted.
var deleteOrder = []Kind{Instance, LoadBalancer, TargetGroup, Rule, SecurityGroup}

// Resource is something in AWS that a controller in the cluster made.
type Resource struct {
	Kind Kind   `json:"kind"`
	ID   string `json:"id"`
	// For is what it was made for: an Ingress, Service, Gateway or claim as "namespace/name", an
	// Ingress group, a NodePool, or for a rule the security group that it refers to.
	For string `json:"for,omitempty"`
	// Held is set if it serves something that stays, and so is no leftover.
	Held bool `json:"held,omitempty"`

	// uses lists the ids that cannot be deleted while this exists.
	uses []string
	// going is set on an instance that is already shutting down.
	going bool
	// group holds a rule. If it is foreign, it has no tag of the cluster and is never changed.
	group           string
	egress, foreign bool
}

// String is for people: "Load balancer arn:...".
func (r Resource) String() string {
	return strings.ToUpper(string(r.Kind[:1])) + string(r.Kind[1:]) + " " + r.ID
}

// Command is the AWS CLI call that removes the resource.
func (r Resource) Command(region string) string {
	var call string
	switch r.Kind {
	case Instance:
		call = "ec2 terminate-instances --instance-ids"
	case LoadBalancer:
		call = "elbv2 delete-load-balancer --load-balancer-arn"
	case TargetGroup:
		call = "elbv2 delete-target-group --target-group-arn"
	case Rule:
		direction := "ingress"
		if r.egress {
			direction = "egress"
		}
		call = fmt.Sprintf("ec2 revoke-security-group-%s --group-id %s --security-group-rule-ids", direction, r.group)
	case SecurityGroup:
		call = "ec2 delete-security-group --group-id"
	case Volume:
		call = "ec2 delete-volume --volume-id"
	}
	return fmt.Sprintf("aws %s %s --region %s", call, r.ID, region)
}

// blocker finds, among the resources that remain, one that r must wait for.
func blocker(r Resource, remaining []Resource) (Resource, bool) {
	i := slices.IndexFunc(remaining, func(other Resource) bool {
		if r.Kind == Rule {
			// While anything uses the group at either end, the rule carries its traffic.
			return other.Kind != Rule && (slices.Contains(other.uses, r.For) || slices.Contains(other.uses, r.group))
		}
		return slices.Contains(other.uses, r.ID)
	})
	if i < 0 {
		return Resource{}, false
	}
	return remaining[i], true
}

func filter(resources []Resource, keep func(Resource) bool) []Resource {
	return slices.DeleteFunc(slices.Clone(resources), func(r Resource) bool { return !keep(r) })
}

func ids(resources []Resource) []string {
	list := make([]string, len(resources))
	for i, r := range resources {
		list[i] = r.ID
	}
	return list
}
