package stackcmd

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
	"github.com/helmteardown/helm-teardown/internal/aws/eksauth"
	"github.com/helmteardown/helm-teardown/internal/aws/leftover"
)

const (
	clusterCallTimeout = 20 * time.Second
	// liveRecords leaves out what `helm uninstall --keep-history` leaves.
	liveRecords = "owner=helm,status notin (uninstalled,superseded)"
)

// subject is the cluster whose leftovers are wanted.
type subject struct {
	leftover.Search
	region string
	// releases lists the Helm releases of a cluster that exists, and unreadable says why it could not be looked into.
	releases   []string
	unreadable error
	// nodes lists the instances that still run for a cluster which EKS does not have.
	nodes []string
	// spentReports lists the report groups of a stack that has been deleted.
	spentReports []string
}

// identify reads what the stack has recorded, asks EKS, and looks into the cluster if it still exists.
func (f *leftoversFlags) identify(ctx context.Context, config aws.Config) (subject, error) {
	s := subject{Search: leftover.Search{Cluster: leftover.Cluster{Name: f.cluster}}, region: config.Region}
	if f.stack != "" {
		client, found, err := f.findAny(ctx)
		if err != nil {
			return s, err
		}
		if s.Search, err = client.Search(ctx, found); err != nil {
			return s, classify(err)
		}
		if f.ephemeral && f.data != string(settings.DataDelete) {
			s.Since = found.Created()
		}
		for _, t := range found.Teardowns {
			if found.Status == types.StackStatusDeleteComplete {
				s.spentReports = append(s.spentReports, t.ReportGroup)
			}
		}
	}
	account := leftover.NewAccount(config)
	observed, exists, err := account.Observe(ctx, s.Name)
	if err == nil && !exists {
		s.nodes, err = account.OtherNodes(ctx, s.Name)
	}
	if err != nil {
		return s, errors.New(awsx.CouldNot("tell whether the cluster exists", err).Detail)
	}
	if observed.Hostnames, err = account.ListHostnames(ctx, s.Name); err != nil {
		return s, errors.New(awsx.CouldNot("look for leftovers in AWS", err).Detail)
	}
	s.SpareInUse, s.EveryZone = true, true
	s.Cluster, s.Gone, s.Running = s.Merge(observed), !exists, exists
	if exists {
		s.VPCGoes, s.unreadable = false, s.lookInside(ctx, eksauth.WithRole(config, f.role))
	}
	return s, nil
}

// refusal says why nothing may be deleted for this cluster.
func (s subject) refusal() error {
	switch {
	case s.unreadable != nil:
		return fmt.Errorf("cluster %s still exists, and may be using these resources; nothing was changed.\nIt could not be looked into: %w", s.Name, s.unreadable)
	case len(s.nodes) > 0:
		return fmt.Errorf("EKS has no cluster %s, but nodes are tagged for it (%s), so its leftovers stay.\n"+
			"They may belong to a cluster of that name that EKS does not run. If they do not, terminate them first", s.Name, report.Some(s.nodes, 0))
	case len(s.releases) > 0:
		return fmt.Errorf("cluster %s still runs %s (%s); nothing was changed.\nRemove them first: helm-teardown run --all --cluster %s --region %s",
			s.Name, report.Count(len(s.releases), "Helm release"), report.Some(s.releases, 0), s.Name, s.region)
	}
	return nil
}

// holder is a kind of object that can hold something in AWS, whether or not Helm installed it.
type holder struct {
	group, resource string
	// fields are the paths of further names or ids that such an object holds.
	fields [][]string
}

const nodePools = "nodepools"

var holders = []holder{
	{"", "services", nil},
	{"", "persistentvolumes", [][]string{{"spec", "csi", "volumeHandle"}, {"spec", "awsElasticBlockStore", "volumeID"}}},
	{"networking.k8s.io", "ingresses", [][]string{{"metadata", "annotations", "alb.ingress.kubernetes.io/group.name"}}},
	{"elbv2.k8s.aws", "ingressclassparams", [][]string{{"spec", "group", "name"}}},
	{"gateway.networking.k8s.io", "gateways", nil},
	{"snapshot.storage.k8s.io", "volumesnapshotcontents", [][]string{{"status", "snapshotHandle"}, {"spec", "source", "snapshotHandle"}}},
	{"karpenter.k8s.aws", "ec2nodeclasses", nil},
	{"karpenter.sh", nodePools, nil},
}

// lookInside lists the cluster's releases, and the objects whose AWS resources are in use.
func (s *subject) lookInside(ctx context.Context, config aws.Config) error {
	cluster, err := eksauth.Config(ctx, config, s.Name)
	if err != nil {
		return err
	}
	cluster.Timeout, cluster.WarningHandler = clusterCallTimeout, rest.NoWarnings{}
	if s.releases, err = liveReleases(ctx, cluster); err != nil {
		return err
	}
	versions, err := preferredVersions(cluster)
	if err != nil {
		return err
	}
	client, err := dynamic.NewForConfig(cluster)
	if err != nil {
		return err
	}
	for _, h := range holders {
		version, served := versions[h.group]
		if !served {
			continue
		}
		list, err := client.Resource(schema.GroupVersionResource{Group: h.group, Version: version, Resource: h.resource}).List(ctx, metav1.ListOptions{})
		if apierrors.IsNotFound(err) { // the group does not have this kind
			continue
		} else if err != nil {
			return err
		}
		for _, o := range list.Items {
			s.hold(h, o)
		}
	}
	return nil
}

func (s *subject) hold(h holder, o unstructured.Unstructured) {
	if h.resource == nodePools {
		s.HeldNodePools = append(s.HeldNodePools, o.GetName())
		return
	}
	s.Held = append(s.Held, cache.MetaObjectToName(&o).String())
	for _, field := range h.fields {
		if value, _, _ := unstructured.NestedString(o.Object, field...); value != "" {
			// Only a handle has the form of a volume's or a snapshot's id, and only such ids are looked for.
			s.Held, s.Volumes, s.Snapshots = append(s.Held, value), append(s.Volumes, value), append(s.Snapshots, value)
		}
	}
}

// liveReleases reads only the metadata of Helm's records, and so no chart values.
func liveReleases(ctx context.Context, cluster *rest.Config) ([]string, error) {
	client, err := metadata.NewForConfig(cluster)
	if err != nil {
		return nil, err
	}
	releases := sets.New[string]()
	for _, resource := range []string{"secrets", "configmaps"} {
		records, err := client.Resource(schema.GroupVersionResource{Version: "v1", Resource: resource}).List(ctx, metav1.ListOptions{LabelSelector: liveRecords})
		if err != nil {
			return nil, err
		}
		for _, record := range records.Items {
			releases.Insert(record.Namespace + "/" + record.Labels["name"])
		}
	}
	return sets.List(releases), nil
}

func preferredVersions(cluster *rest.Config) (map[string]string, error) {
	client, err := discovery.NewDiscoveryClientForConfig(cluster)
	if err != nil {
		return nil, err
	}
	groups, err := client.ServerGroups()
	if err != nil {
		return nil, err
	}
	versions := map[string]string{}
	for _, group := range groups.Groups {
		versions[group.Name] = group.PreferredVersion.Version
	}
	return versions, nil
}
