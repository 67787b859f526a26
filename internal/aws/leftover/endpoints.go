package leftover

import (
	"cmp"
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/smithy-go"
)

// endpointInterface begins the description of an endpoint's network interfaces.
const endpointInterface = "VPC Endpoint Interface "

// endpoints finds the one that GuardDuty's Runtime Monitoring adds to a VPC. It serves every cluster and instance there.
func (f *finder) endpoints(ctx context.Context) error {
	groups, err := f.groups(ctx)
	if err != nil {
		return err
	}
	endpoints, err := inBatches(ctx, f.listEndpoints, "vpc-id", groups.vpcs)
	for _, endpoint := range endpoints {
		// The API answers in lower case, and the SDK's constants are capitalized.
		state := strings.ToLower(string(endpoint.State))
		if state == "deleted" {
			continue
		}
		r := Resource{
			Kind: Endpoint, ID: aws.ToString(endpoint.VpcEndpointId), VPC: aws.ToString(endpoint.VpcId),
			Going: state == "deleting", origin: "of GuardDuty",
		}
		for _, group := range endpoint.Groups {
			r.uses = append(r.uses, aws.ToString(group.GroupId))
		}
		f.holders[endpointInterface+r.ID] = r.ID
		t := ec2Tags(endpoint.Tags)
		byGuardDuty := strings.Contains(aws.ToString(endpoint.ServiceName), ".guardduty-data") && t.is(tagGuardDuty, "true") && !t.ofAStack()
		f.judge(r, byGuardDuty && groups.vpcIsOurs)
	}
	return err
}

func (a *Account) listEndpoints(ctx context.Context, filters ...ec2types.Filter) ([]ec2types.VpcEndpoint, error) {
	pages := ec2.NewDescribeVpcEndpointsPaginator(a.ec2, &ec2.DescribeVpcEndpointsInput{Filters: filters, MaxResults: new(ec2Page)})
	return collect(ctx, pages, func(page *ec2.DescribeVpcEndpointsOutput) []ec2types.VpcEndpoint { return page.VpcEndpoints })
}

// deleteEndpoint also reads the failures that this call lists in a successful answer.
func (a *Account) deleteEndpoint(ctx context.Context, r Resource) error {
	out, err := a.ec2.DeleteVpcEndpoints(ctx, &ec2.DeleteVpcEndpointsInput{VpcEndpointIds: []string{r.ID}})
	if err != nil || len(out.Unsuccessful) == 0 {
		return err
	}
	failure := cmp.Or(out.Unsuccessful[0].Error, &ec2types.UnsuccessfulItemError{})
	return &smithy.GenericAPIError{Code: aws.ToString(failure.Code), Message: aws.ToString(failure.Message)}
}
