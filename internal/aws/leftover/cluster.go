package leftover

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/archive"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/lists"
)

// The stream of the report log group that holds the records, and their format.
const (
	recordStream  = "cluster"
	recordVersion = 1
)

// Cluster is what ties resources to one cluster. Only the name is needed. The rest cannot be found out once the
// cluster has gone, so it is recorded beforehand.
type Cluster struct {
	Name string `json:"cluster"`
	// VPC narrows a search. Without it every VPC of the region is searched.
	VPC string `json:"vpc,omitempty"`
	// SecurityGroup is the one that EKS made for the cluster.
	SecurityGroup string `json:"securityGroup,omitempty"`
	// WorkerGroup is the security group that the stack made for the teardown's worker, if it goes with the stack.
	WorkerGroup string `json:"workerGroup,omitempty"`
	// Hostnames holds the DNS names of the load balancers.
	Hostnames []string `json:"hostnames,omitempty"`
	// Instances holds the ids of the nodes.
	Instances []string `json:"instances,omitempty"`
	// Volumes and Snapshots hold the CSI handles of the data that stays.
	Volumes   []string `json:"volumes,omitempty"`
	Snapshots []string `json:"snapshots,omitempty"`
	// Roles names the node roles that the stack deletes, and InstanceProfiles the profiles that it deletes with them.
	Roles            []string `json:"roles,omitempty"`
	InstanceProfiles []string `json:"instanceProfiles,omitempty"`
}

// Merge adds what a later look has found. Nodes that have gone since still count: they may have left interfaces.
func (c Cluster) Merge(later Cluster) Cluster {
	return Cluster{
		Name: cmp.Or(later.Name, c.Name), VPC: cmp.Or(later.VPC, c.VPC), SecurityGroup: cmp.Or(later.SecurityGroup, c.SecurityGroup),
		WorkerGroup: cmp.Or(later.WorkerGroup, c.WorkerGroup), Hostnames: lists.Union(c.Hostnames, later.Hostnames),
		Instances: lists.Union(c.Instances, later.Instances), Volumes: lists.Union(c.Volumes, later.Volumes), Snapshots: lists.Union(c.Snapshots, later.Snapshots),
		Roles: lists.Union(c.Roles, later.Roles), InstanceProfiles: lists.Union(c.InstanceProfiles, later.InstanceProfiles),
	}
}

// DescribeCluster returns nil if EKS says that there is no such cluster.
func (a *Account) DescribeCluster(ctx context.Context, name string) (*ekstypes.Cluster, error) {
	out, err := a.eks.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &name})
	switch {
	case awsx.NotFound(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return cmp.Or(out.Cluster, &ekstypes.Cluster{}), nil
}

// Observe reads a cluster's VPC, security group and nodes, and reports whether it exists.
// After an error it returns as much as it has read.
func (a *Account) Observe(ctx context.Context, name string) (c Cluster, exists bool, _ error) {
	c.Name = name
	described, err := a.DescribeCluster(ctx, name)
	if described == nil {
		return c, false, err
	}
	if network := described.ResourcesVpcConfig; network != nil {
		c.VPC, c.SecurityGroup = aws.ToString(network.VpcId), aws.ToString(network.ClusterSecurityGroupId)
	}
	nodes, err := a.listInstances(ctx, where("tag:"+tagOwnedPrefix+name, "owned"))
	c.Instances = instanceIDs(nodes)
	return c, true, err
}

// Record is what a teardown or a sweep has noted for whoever comes after it. It is kept in the report log group,
// whose name holds the stack's id and which outlives the stack.
type Record struct {
	Version int `json:"version"`
	Cluster
	// Leftovers is the teardown's setting, with the overrides applied.
	Leftovers settings.Leftovers `json:"leftovers,omitempty"`
	// Ephemeral is the teardown's too. It is nil if no teardown has run.
	Ephemeral *bool `json:"ephemeral,omitempty"`
	// VPCGoes is set by a sweep whose stack deletes the VPC.
	VPCGoes bool `json:"vpcGoes,omitempty"`
}

// Store adds the record to those in the log group.
func (r Record) Store(ctx context.Context, api archive.API, group string) error {
	r.Version, r.Volumes, r.Snapshots = recordVersion, ebsIDs(r.Volumes), ebsIDs(r.Snapshots)
	return archive.Append(ctx, api, group, recordStream, r)
}

// With adds what a later record says.
func (r Record) With(later Record) Record {
	return Record{recordVersion, r.Merge(later.Cluster), cmp.Or(later.Leftovers, r.Leftovers), cmp.Or(later.Ephemeral, r.Ephemeral), r.VPCGoes || later.VPCGoes}
}

// Records has one record for each cluster that a stack has had.
type Records []Record

// Of has only the name if nothing was recorded of that cluster.
func (records Records) Of(name string) Record {
	if i := slices.IndexFunc(records, func(r Record) bool { return r.Name == name }); i >= 0 {
		return records[i]
	}
	return Record{Cluster: Cluster{Name: name}}
}

// Load merges the records of each cluster in the log group. The cluster that was last recorded comes first.
func Load(ctx context.Context, api archive.API, group string) (records Records, _ error) {
	stored, err := archive.Read(ctx, api, group, recordStream)
	if err != nil {
		return nil, err
	}
	for _, text := range stored {
		var r Record
		err := json.Unmarshal([]byte(text), &r)
		if r.Version > recordVersion {
			return nil, fmt.Errorf("the cluster's record is in format version %d, and this program reads up to %d: upgrade it", r.Version, recordVersion)
		} else if err != nil {
			return nil, fmt.Errorf("the cluster's record in %s cannot be read: %w", group, err)
		}
		records = append(Records{records.Of(r.Name).With(r)}, slices.DeleteFunc(records, func(other Record) bool { return other.Name == r.Name })...)
	}
	return records, nil
}
