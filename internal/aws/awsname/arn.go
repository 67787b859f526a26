// Package awsname checks and takes apart the names of things in AWS. It imports no client, so that a synth can use it.
package awsname

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
)

var (
	regionPattern        = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]{1,20}){1,3}-[0-9]{1,2}$`)
	clusterPattern       = regexp.MustCompile(`^[0-9A-Za-z][-\w]{0,99}$`)
	machinePattern       = regexp.MustCompile(`^stateMachine:([^:/\s]+)(:[^:/\s]+)?$`)
	stackPattern         = regexp.MustCompile(`^stack/([^/]+)/([^/]+)$`)
	endpointGroupPattern = regexp.MustCompile(`^accelerator/[^/]+/listener/[^/]+/endpoint-group/[^/]+$`)
)

// CheckRegion rejects what cannot be a region's name.
func CheckRegion(s string) error {
	if !regionPattern.MatchString(s) {
		return fmt.Errorf("%.80q is not a region, such as us-east-1", s)
	}
	return nil
}

// CheckClusterName rejects what EKS would not accept as a cluster's name.
func CheckClusterName(s string) error {
	if !clusterPattern.MatchString(s) {
		return fmt.Errorf("%.120q is not an EKS cluster's name: use letters, digits, '-' and '_', at most 100", s)
	}
	return nil
}

// StateMachine is a state machine's ARN, without version or alias.
type StateMachine struct{ arn arn.ARN }

// ParseStateMachine drops any version or alias, since a qualified ARN lists only some of the executions.
func ParseStateMachine(s string) (StateMachine, error) {
	parsed, err := arn.Parse(s)
	match := machinePattern.FindStringSubmatch(parsed.Resource)
	if err != nil || parsed.Service != "states" || parsed.Region == "" || parsed.AccountID == "" || match == nil {
		return StateMachine{}, fmt.Errorf("%.300q is not a state machine's ARN", s)
	}
	parsed.Resource = "stateMachine:" + match[1]
	return StateMachine{parsed}, nil
}

// String is the ARN.
func (m StateMachine) String() string { return m.arn.String() }

// Region is where the machine is.
func (m StateMachine) Region() string { return m.arn.Region }

// Execution is the ARN of the machine's execution with that name.
func (m StateMachine) Execution(name string) string {
	m.arn.Resource = "execution" + strings.TrimPrefix(m.arn.Resource, "stateMachine") + ":" + name
	return m.arn.String()
}

// Stack is the parts of a CloudFormation stack's id. UUID tells apart stacks that had the same name.
type Stack struct{ Region, Name, UUID string }

// StoredRoot begins the name of every parameter and report group that a teardown has, but for the fence.
const StoredRoot = "/helm-teardown"

// NamePrefix begins those names for all stacks that have had this name.
func NamePrefix(stackName string) string { return StoredRoot + "/" + stackName + "/" }

// Prefix begins those names for this very stack.
func (s Stack) Prefix() string { return NamePrefix(s.Name) + s.UUID + "/" }

// ParseStack reads a stack's id.
func ParseStack(id string) (Stack, error) {
	parsed, err := arn.Parse(id)
	match := stackPattern.FindStringSubmatch(parsed.Resource)
	if err != nil || parsed.Service != "cloudformation" || match == nil {
		return Stack{}, fmt.Errorf("%.300q is not a stack's id", id)
	}
	return Stack{Region: parsed.Region, Name: match[1], UUID: match[2]}, nil
}

// AcceleratorOf is the ARN of the accelerator that an endpoint group belongs to.
func AcceleratorOf(endpointGroup string) (string, error) {
	parsed, err := arn.Parse(endpointGroup)
	if err != nil || parsed.Service != "globalaccelerator" || !endpointGroupPattern.MatchString(parsed.Resource) {
		return "", fmt.Errorf("%.300q is not the ARN of a Global Accelerator endpoint group", endpointGroup)
	}
	accelerator, _, _ := strings.Cut(endpointGroup, "/listener/")
	return accelerator, nil
}

// CheckRole rejects what is not the ARN of a role.
func CheckRole(text string) error {
	if role, err := arn.Parse(text); err != nil || !strings.HasPrefix(role.Resource, "role/") {
		return fmt.Errorf("%.200q is not the ARN of a role", text)
	}
	return nil
}
