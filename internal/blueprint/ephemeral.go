package blueprint

import (
	"maps"

	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
)

// This file holds the check of the prop Ephemeral, and the rights that only it grants.

// checkEphemeral refuses it where it could not do what it says.
func (d *drafter) checkEphemeral() {
	switch {
	case !d.Props.Ephemeral:
	case !d.ownsCluster():
		d.fail("property Ephemeral: this stack does not delete the cluster. Set it in the stack that creates the cluster, and do not retain that")
	case !is(d.design.sweep.mode, settings.SweepDelete):
		d.fail("property Ephemeral: needs a sweep that deletes, which this stack cannot have. See the warning helm-teardown:noSweep")
	}
}

func (d *design) ephemeral() when { return d.mayBe(d.text("Ephemeral"), "true") }

// readRootTemplate lets the plain template's onevent see whether the stack around it deletes the cluster.
func (d *design) readRootTemplate() statement {
	s := d.readTemplate(d.arn("cloudformation", "stack/*"), d.both(whenTrue(d.nested), d.ephemeral()))
	s.sid, s.wildcard = "ReadRootTemplate", "A nested stack cannot know the id of its root."
	return s
}

// dataArns covers volumes and snapshots. A snapshot's ARN has no account.
func (d *design) dataArns() []string {
	return []string{d.arn("ec2", "volume/*"), "arn:" + d.env.Partition + ":ec2:" + d.env.Region + "::snapshot/*"}
}

// markData lets the cloud function put one tag on the volumes and snapshots that have a tag of the cluster.
func (d *design) markData() []statement {
	cluster := d.text("ClusterName")
	mark := func(sid string, tie object) statement {
		equal := object{"aws:RequestTag/" + awsname.DisposableTag: cluster}
		maps.Copy(equal, tie)
		return statement{
			sid: sid, actions: []string{"ec2:CreateTags"}, resources: d.dataArns(),
			conditions: object{"StringEquals": equal, "ForAllValues:StringEquals": object{"aws:TagKeys": awsname.DisposableTag}},
			wildcard:   "The CSI driver makes these at run time. The condition limits it to those tagged for this cluster.",
		}
	}
	return d.onlyIf(d.ephemeral(),
		mark("MarkOwnedData", ownedByCluster(cluster)["StringEquals"].(object)),
		mark("MarkDriverData", object{resourceTag + "ebs.csi.aws.com/cluster-name": cluster}),
		mark("MarkAutoModeData", object{resourceTag + "eks:eks-cluster-name": cluster}),
	)
}

// deleteData lets the sweep delete what has that tag, the cluster's log groups, and DNS records.
func (d *design) deleteData() []statement {
	cluster := d.sweep.clusterPattern
	return d.onlyIf(d.ephemeral(), statement{
		sid: "SweepMarkedData", actions: []string{"ec2:DeleteVolume", "ec2:DeleteSnapshot"}, resources: d.dataArns(),
		conditions: object{"StringLike": object{resourceTag + awsname.DisposableTag: cluster}},
		wildcard:   "The condition limits it to what the teardown has tagged for deletion.",
	}, statement{
		sid: "SweepLogGroups", actions: []string{"logs:DeleteLogGroup"}, wildcard: "The log groups that have the cluster's name in theirs.",
		resources: []string{d.arn("logs", "log-group:/aws/eks/"+cluster+"/*"), d.arn("logs", "log-group:/aws/containerinsights/"+cluster+"/*")},
	}, statement{
		sid: "SweepRecordsInAnyZone", actions: []string{"route53:ChangeResourceRecordSets"}, resources: d.zoneArns("*"),
		conditions: object{"ForAllValues:StringEquals": object{
			"route53:ChangeResourceRecordSetsActions": "DELETE", "route53:ChangeResourceRecordSetsRecordTypes": []string{"A", "AAAA", "CNAME", "TXT"},
		}},
		wildcard: "A record in any zone may point at one of the cluster's load balancers, and IAM cannot see where it points.",
	})
}

// eraseRecords lets the sweep remove the fence and the reports. A plain template's teardown is in another nested stack,
// of whose name only the start is known.
func (d *design) eraseRecords() []statement {
	reports := statement{
		sid: "EraseReports", actions: []string{"logs:DescribeLogStreams", "logs:GetLogEvents", "logs:DeleteLogGroup"}, resources: []string{arnOf(reportsPath)},
	}
	if d.sweep.clusterStack != "" {
		reports.resources = append(reports.resources, d.arn("logs", "log-group:"+awsname.NamePrefix(d.sweep.nestedNames())+"*"))
	}
	return d.onlyIf(d.ephemeral(), reports, statement{
		sid: "EraseFence", actions: []string{"ssm:GetParameter", "ssm:DeleteParameter"}, resources: []string{d.fenceArn()},
	})
}

// nestedNames matches the names that CloudFormation gives to the stacks that are nested in the cluster's.
func (s sweepDesign) nestedNames() string { return field(s.clusterStack, "/", 1) + "-*" }
