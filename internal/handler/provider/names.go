package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/api/spelling"
)

// propertyNames lists every property that Decode reads.
var propertyNames = append(settings.Names(),
	"ClusterName", "Region", "ProjectName", "RegistryRegion", "EndpointGroupArn",
	"EnabledCharts", "Charts", "Releases", "OwnsCluster", "KedaOperatorRoleArn",
)

// ordinaryWords are one slip from a property, but are what people name a property that only forces an update.
var ordinaryWords = []string{"Date"}

// keepingWords begin names that can only have been meant to keep something, such as Exclusions or SkipReleases.
var keepingWords = map[string]string{"exclu": "Exclude", "skiprelease": "Exclude", "keeprelease": "Exclude", "keepkind": "KeepKinds"}

// nearMisses refuses an unknown property that was probably meant to be a known one.
// To ignore Excludes would remove the very release that it names.
func (p *properties) nearMisses() error {
	var faults []error
	for _, name := range slices.Sorted(maps.Keys(p.values)) {
		if meant, ok := meantProperty(name); ok {
			faults = append(faults, fmt.Errorf("property %.80q is unknown: did you mean %s?", name, meant))
		}
	}
	return errors.Join(faults...)
}

func meantProperty(name string) (string, bool) {
	if slices.Contains(propertyNames, name) || slices.Contains(ordinaryWords, name) {
		return "", false
	}
	for prefix, meant := range keepingWords {
		if strings.HasPrefix(spelling.Fold(name), prefix) {
			return meant, true
		}
	}
	return spelling.Meant(name, propertyNames)
}

// checkNames fails a Create or an Update over a near miss, while the stack can still be corrected. Preflight does
// so too, but has properties of its own. An update's rollback is let through, or the stack would be stuck.
func (s Starter) checkNames(ctx context.Context, event Event) error {
	p, err := readProperties(event.ResourceProperties)
	if err == nil {
		err = p.nearMisses()
	}
	if err == nil || event.RequestType == Update && RollingBack(ctx, s.Stacks, event.StackID) {
		return nil
	}
	return fmt.Errorf("the Helm teardown could not work: %w", err)
}

// RollingBack reports whether the stack is known to be undoing an update.
func RollingBack(ctx context.Context, api Stacks, stackID string) bool {
	stack, err := DescribeStack(ctx, api, stackID)
	return err == nil && stack.StackStatus == types.StackStatusUpdateRollbackInProgress
}
