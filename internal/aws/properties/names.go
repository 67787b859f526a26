package properties

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/settings"
	"github.com/helmteardown/helm-teardown/internal/api/spelling"
)

// propertyNames lists every property that Decode reads.
var propertyNames = append(settings.Names(),
	"ClusterName", "Region", "ProjectName", "RegistryRegion", "EndpointGroupArn",
	"EnabledCharts", "Charts", "Releases", "OwnsCluster", "KedaOperatorRoleArn", ReadManifests,
)

// ordinaryWords are one slip from a property, but are what people name a property that only forces an update.
var ordinaryWords = []string{"Date"}

// keepingWords begin names that can only have been meant to keep something, such as Exclusions or SkipReleases.
var keepingWords = map[string]string{"exclu": "Exclude", "skiprelease": "Exclude", "keeprelease": "Exclude", "keepkind": "KeepKinds"}

// CheckNames refuses an unknown property that was probably meant to be a known one.
// To ignore Excludes would remove the very release that it names.
func CheckNames(data json.RawMessage) error {
	p, err := read(data)
	if err != nil {
		return err
	}
	return p.nearMisses()
}

func (p *reader) nearMisses() error {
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
