package awsname

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStateMachineDropsItsQualifier(t *testing.T) {
	const arn = "arn:aws-cn:states:cn-north-1:123456789012:stateMachine:stateMachine"
	for _, qualifier := range []string{"", ":7", ":live"} {
		machine, err := ParseStateMachine(arn + qualifier)
		require.NoError(t, err)
		assert.Equal(t, arn, machine.String())
		assert.Equal(t, "arn:aws-cn:states:cn-north-1:123456789012:execution:stateMachine:run", machine.Execution("run"))
	}
	for _, bad := range []string{"", "install", arn + ":a:b", arn + "/map", "arn:aws:states:us-east-1:1:stateMachine:",
		"arn:aws:states:us-east-1:1:execution:a:b", "arn:aws:lambda:us-east-1:1:stateMachine:a", "arn:aws:states:::stateMachine:a"} {
		_, err := ParseStateMachine(bad)
		assert.Error(t, err, bad)
	}
}

func TestStackAndAcceleratorARNs(t *testing.T) {
	stack, err := ParseStack("arn:aws:cloudformation:eu-west-1:123456789012:stack/shop/7f1c")
	require.NoError(t, err)
	assert.Equal(t, Stack{Region: "eu-west-1", Name: "shop", UUID: "7f1c"}, stack)
	_, err = ParseStack("shop")
	assert.Error(t, err)

	const accelerator = "arn:aws:globalaccelerator::123456789012:accelerator/a"
	got, err := AcceleratorOf(accelerator + "/listener/l/endpoint-group/g")
	require.NoError(t, err)
	assert.Equal(t, accelerator, got)
	_, err = AcceleratorOf(accelerator + "/listener/l")
	assert.Error(t, err)
}

func TestRegionsOfEveryPartition(t *testing.T) {
	for _, region := range []string{"us-east-1", "ap-southeast-7", "us-gov-west-1", "cn-northwest-1", "us-isob-east-1", "eusc-de-east-1"} {
		assert.NoError(t, CheckRegion(region))
	}
	for _, region := range []string{"", "US-EAST-1", "us-east-1a", "us-east-1\n", "us-east-1.example.com"} {
		assert.Error(t, CheckRegion(region), region)
	}
}

func TestProjectNamesThatSSMWouldRefuse(t *testing.T) {
	for _, good := range []string{"shop", "My_Shop-2.0", "team/shop", "my-aws"} {
		assert.NoError(t, CheckProject(good))
	}
	for _, bad := range []string{"", "my shop", "/shop", "shop/", "a//b", "AwsShop", "ssm-shop", "shöp", "shop\n",
		strings.Repeat("a", 257), strings.Repeat("a/", 10) + "a"} {
		assert.Error(t, CheckProject(bad), bad)
	}
}
