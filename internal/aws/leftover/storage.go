package leftover

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	logs "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	logstypes "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/dustin/go-humanize"

	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
)

var ebsID = regexp.MustCompile(`^(vol|snap)-[0-9a-f]+$`)

// ebsIDs picks the ids of EBS volumes and snapshots out of CSI handles. An old volume's is "aws://<zone>/<id>".
func ebsIDs(handles []string) (ids []string) {
	for _, handle := range handles {
		if id := path.Base(handle); ebsID.MatchString(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// volumes finds those of the cluster's claims. Nodes' own disks have no claim tag and no handle.
func (f *finder) volumes(ctx context.Context) error {
	handles := ebsIDs(f.Volumes)
	volumes, err := taggedOrNamed(ctx, f.listVolumes, tagClaim, "volume-id", handles)
	for _, volume := range volumes {
		id, t := aws.ToString(volume.VolumeId), ec2Tags(volume.Tags)
		if volume.State == ec2types.VolumeStateDeleting || volume.State == ec2types.VolumeStateDeleted {
			continue
		}
		r := Resource{Kind: Volume, ID: id, origin: "of a PersistentVolume", SizeBytes: gibibytes(volume.Size)}
		if t.has(tagClaim) {
			r.For = t[tagClaimSpace] + "/" + t[tagClaim]
			r.origin = "of claim " + r.For
		}
		// A leftover instance frees its volumes when it is terminated.
		for _, attachment := range volume.Attachments {
			instance := aws.ToString(attachment.InstanceId)
			if f.byID(instance) == nil && slices.Contains(f.kinds, Instance) {
				f.keep("instance "+instance, id)
			}
		}
		if t.has(tagClaim) && t.forStorage(f.Name) || slices.Contains(handles, id) {
			f.addData(r, t, volume.CreateTime)
		}
	}
	return err
}

func (f *finder) snapshots(ctx context.Context) error {
	handles := ebsIDs(f.Snapshots)
	snapshots, err := taggedOrNamed(ctx, f.listSnapshots, tagSnapshot, "snapshot-id", handles)
	for _, snapshot := range snapshots {
		id, t := aws.ToString(snapshot.SnapshotId), ec2Tags(snapshot.Tags)
		if t.has(tagSnapshot) && t.forStorage(f.Name) || slices.Contains(handles, id) {
			size := cmp.Or(snapshot.FullSnapshotSizeInBytes, gibibytes(snapshot.VolumeSize))
			f.addData(Resource{Kind: Snapshot, ID: id, origin: "of volume " + aws.ToString(snapshot.VolumeId), SizeBytes: size}, t, snapshot.StartTime)
		}
	}
	return err
}

// addData adds a volume or a snapshot once. A handle shows that the cluster used it, not that nobody else owns it.
func (f *finder) addData(r Resource, t tags, created *time.Time) {
	if f.byID(r.ID) != nil {
		return
	}
	switch {
	case t.ofAStack():
		f.keep("stack "+cmp.Or(t[tagStackName], t[tagStackID]), r.ID)
	case t.ofAnother(f.Name):
		f.keep("another cluster", r.ID)
	case slices.Contains(ebsIDs(f.Held), r.ID):
		f.keep("an object in the cluster", r.ID)
	case f.isTooOld(aws.ToTime(created)):
		f.keep(heldByAge, r.ID)
	}
	r.Untagged, r.Disposable = !t.forStorage(f.Name), t.is(awsname.DisposableTag, f.Name)
	f.add(r)
}

// heldByAge is the HeldBy of data that is older than Search.Since.
const heldByAge = "its age"

// isTooOld allows for an API that gives whole seconds.
func (f *finder) isTooOld(created time.Time) bool {
	return created.Before(f.Since.Truncate(time.Second))
}

// MarkDisposable tags a volume or a snapshot for deletion. Once its cluster has gone, nothing else shows that no kept object used it.
func (a *Account) MarkDisposable(ctx context.Context, r Resource, cluster string) error {
	_, err := a.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{r.ID}, Tags: []ec2types.Tag{{Key: new(awsname.DisposableTag), Value: &cluster}}})
	return err
}

// taggedOrNamed lists what has the tag, and what has one of the ids. A filter, unlike a list of ids, passes over those that are gone.
func taggedOrNamed[Item any](ctx context.Context, list func(context.Context, ...ec2types.Filter) ([]Item, error), tag, idFilter string, ids []string) ([]Item, error) {
	tagged, err := list(ctx, where("tag-key", tag))
	if err != nil {
		return nil, err
	}
	named, err := inBatches(ctx, list, idFilter, ids)
	return append(tagged, named...), err
}

func gibibytes(size *int32) *int64 { return new(int64(aws.ToInt32(size)) * humanize.GiByte) }

// logGroups finds the control plane's and those of Container Insights. They have no tags, but the cluster's name is a whole level of theirs.
func (f *finder) logGroups(ctx context.Context) error {
	for _, source := range []struct{ prefix, origin string }{{"/aws/eks/", "of the control plane"}, {"/aws/containerinsights/", "of Container Insights"}} {
		pages := logs.NewDescribeLogGroupsPaginator(f.logs, &logs.DescribeLogGroupsInput{LogGroupNamePrefix: new(source.prefix + f.Name + "/")})
		groups, err := collect(ctx, pages, func(page *logs.DescribeLogGroupsOutput) []logstypes.LogGroup { return page.LogGroups })
		if err != nil {
			return err
		}
		for _, group := range groups {
			name := aws.ToString(group.LogGroupName)
			switch {
			case f.Running:
				f.keep("the cluster", name) // a late record would create it again
			case aws.ToBool(group.DeletionProtectionEnabled):
				f.keep(heldByProtection, name)
			case slices.Contains(f.Stack, name):
				f.keep("the stack", name)
			case f.isTooOld(time.UnixMilli(aws.ToInt64(group.CreationTime))):
				f.keep(heldByAge, name)
			}
			f.add(Resource{Kind: LogGroup, ID: name, origin: source.origin, SizeBytes: new(aws.ToInt64(group.StoredBytes)), Disposable: true})
		}
	}
	return nil
}

func (a *Account) listVolumes(ctx context.Context, filters ...ec2types.Filter) ([]ec2types.Volume, error) {
	input := &ec2.DescribeVolumesInput{Filters: filters, MaxResults: new(volumePage), IncludeManagedResources: new(true)}
	return collect(ctx, ec2.NewDescribeVolumesPaginator(a.ec2, input), func(page *ec2.DescribeVolumesOutput) []ec2types.Volume { return page.Volumes })
}

// listSnapshots leaves out those that other accounts share or publish.
func (a *Account) listSnapshots(ctx context.Context, filters ...ec2types.Filter) ([]ec2types.Snapshot, error) {
	input := &ec2.DescribeSnapshotsInput{Filters: filters, OwnerIds: []string{"self"}, MaxResults: new(ec2Page)}
	return collect(ctx, ec2.NewDescribeSnapshotsPaginator(a.ec2, input), func(page *ec2.DescribeSnapshotsOutput) []ec2types.Snapshot { return page.Snapshots })
}

func (a *Account) deleteVolume(ctx context.Context, r Resource) error {
	_, err := a.ec2.DeleteVolume(ctx, &ec2.DeleteVolumeInput{VolumeId: &r.ID})
	return err
}

func (a *Account) deleteSnapshot(ctx context.Context, r Resource) error {
	_, err := a.ec2.DeleteSnapshot(ctx, &ec2.DeleteSnapshotInput{SnapshotId: &r.ID})
	return err
}

func (a *Account) deleteLogGroup(ctx context.Context, r Resource) error {
	_, err := a.logs.DeleteLogGroup(ctx, &logs.DeleteLogGroupInput{LogGroupName: &r.ID})
	return err
}
