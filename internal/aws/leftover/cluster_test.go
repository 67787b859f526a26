package leftover

import (
	"testing"

	logs "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/test/awsxtest"
)

func TestVersion1OfTheClusterRecordStillOpens(t *testing.T) {
	const (
		byTeardown = `{"version":1,"cluster":"shop","vpc":"vpc-1","securityGroup":"sg-1","instances":["i-1"],"volumes":["vol-1"],"snapshots":["snap-1"],"leftovers":"delete"}`
		bySweep    = `{"version":1,"cluster":"shop","instances":["i-2"],"roles":["node"],"instanceProfiles":["nodes"],"vpcGoes":true}`
	)
	script := awsxtest.New(t).On("GetLogEvents", &logs.GetLogEventsOutput{Events: []types.OutputLogEvent{{Message: new(byTeardown)}, {Message: new(bySweep)}}})

	records, err := Load(t.Context(), logs.NewFromConfig(script.Config()), "group")

	require.NoError(t, err)
	assert.Equal(t, Records{{Version: 1, Leftovers: "delete", VPCGoes: true, Cluster: Cluster{
		Name: "shop", VPC: "vpc-1", SecurityGroup: "sg-1", Instances: []string{"i-1", "i-2"}, Volumes: []string{"vol-1"},
		Snapshots: []string{"snap-1"}, Roles: []string{"node"}, InstanceProfiles: []string{"nodes"},
	}}}, records)
	assert.Equal(t, "cluster", *script.Calls()[0].Input.(*logs.GetLogEventsInput).LogStreamName)
}
