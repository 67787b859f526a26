package leftover

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/route53"

	"github.com/helmteardown/helm-teardown/internal/aws/awsx"
)

// The most that each API takes or gives in one call.
const (
	elbPage      int32 = 400
	ec2Page      int32 = 1000
	volumePage   int32 = 500
	templatePage int32 = 200
	iamPage      int32 = 1000
	tagsPerCall        = 20
	filterValues       = 200
)

// Account is one region of an AWS account.
type Account struct {
	region  string
	ec2     *ec2.Client
	elb     *elb.Client
	classic *classic.Client
	eks     *eks.Client
	iam     *iam.Client
	dns     *route53.Client
	logs    *cloudwatchlogs.Client
}

// NewAccount calls nothing. The configuration's region is the cluster's.
func NewAccount(config aws.Config) *Account {
	return &Account{
		region:  config.Region,
		ec2:     ec2.NewFromConfig(config),
		elb:     elb.NewFromConfig(config),
		classic: classic.NewFromConfig(config),
		eks:     eks.NewFromConfig(config),
		iam:     iam.NewFromConfig(config),
		dns:     route53.NewFromConfig(config),
		logs:    cloudwatchlogs.NewFromConfig(config),
	}
}

// Remove asks AWS to delete a resource. It is gone only when a later listing no longer has it.
func (a *Account) Remove(ctx context.Context, r Resource) error {
	remove := r.Kind.entry().remove
	if remove == nil || r.Held || r.Foreign {
		return fmt.Errorf("%s is not a leftover that may be deleted", r)
	}
	return remove(a, ctx, r)
}

// AlreadyGone reports whether a call failed because its resource no longer exists.
func AlreadyGone(err error) bool {
	return awsx.NotFound(err) || awsx.HasCode(err, "NoSuchEntity", "NoSuchHostedZone")
}

// paginator is any of the SDK's.
type paginator[Options, Page any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (*Page, error)
}

// collect joins every page of a listing.
func collect[Options, Page, Item any](ctx context.Context, pages paginator[Options, Page], items func(*Page) []Item) (list []Item, _ error) {
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		list = append(list, items(page)...)
	}
	return list, nil
}

// inBatches lists what matches any of the values, which may be more than one filter takes.
func inBatches[Item any](ctx context.Context, list func(context.Context, ...ec2types.Filter) ([]Item, error), name string, values []string) (all []Item, _ error) {
	for batch := range slices.Chunk(values, filterValues) {
		items, err := list(ctx, where(name, batch...))
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
	}
	return all, nil
}

func where(name string, values ...string) ec2types.Filter {
	return ec2types.Filter{Name: &name, Values: values}
}
