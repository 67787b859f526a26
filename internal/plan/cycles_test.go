package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/test/graphtest"
)

// In these clusters ONE and TWO stand for releases and their namespaces, and KIND1 and KIND2 for kinds.
const (
	crossedOperators = `
		release ONE/ONE:
			Deployment ONE/operator: {may: [KIND1]}
			KIND2 ONE/guest: {finalizers: [example.test/cleanup]}
		release TWO/TWO:
			installed: 2026-03-01T11:30:00Z
			Deployment TWO/operator: {may: [KIND2]}
			KIND1 TWO/guest: {finalizers: [example.test/cleanup]}
	`
	secondGuest = `
		release ONE/ONE:
			KIND2 ONE/second: {finalizers: [example.test/cleanup]}
	`
	operatorAndDriver = `
		release ONE/ONE:
			Deployment ONE/operator: {may: [KIND1]}
			PVC ONE/cache: {driver: disks.test}
		release TWO/TWO:
			installed: 2026-03-01T11:30:00Z
			CSIDriver disks.test: {}
			DaemonSet TWO/driver: {}
			KIND1 TWO/guest: {finalizers: [example.test/cleanup]}
	`
	crossedEvidence = `
		release ONE/ONE:
			Deployment ONE/operator: {may: [KIND1]}
			KIND2 ONE/guest: {}
		release TWO/TWO:
			installed: 2026-03-01T11:30:00Z
			Deployment TWO/operator: {may: [KIND2]}
			KIND1 TWO/guest: {}
	`
	crossedNames = `
		release ONE/ONE:
			KIND1 first: {finalizers: [example.test/cleanup], spec: {peer: {kind: KIND2, name: second}}}
			KIND2 second: {finalizers: [example.test/cleanup], spec: {peer: {kind: KIND1, name: first}}}
	`
)

func TestACycleIsBrokenTheSameWayWhateverTheNames(t *testing.T) {
	for name, c := range map[string]struct {
		cluster []string
		want    testCase
	}{
		"the objects go while both controllers run": {[]string{crossedOperators}, testCase{
			Newer: []string{"KIND1 TWO/guest"},
			Order: []string{"KIND1 TWO/guest < Deployment ONE/operator", "KIND2 ONE/guest < Deployment TWO/operator"},
			Omits: []string{"cycle"},
		}},
		"of equal needs, that of the newer object holds": {[]string{crossedOperators, secondGuest}, testCase{
			Newer: []string{"KIND1 TWO/guest"},
			Order: []string{"KIND1 TWO/guest < KIND2 ONE/guest = KIND2 ONE/second < Deployment TWO/operator"},
		}},
		"an operator's claim needs the driver whose release has one of its objects": {[]string{operatorAndDriver}, testCase{
			Newer: []string{"KIND1 TWO/guest"},
			Order: []string{"KIND1 TWO/guest < Deployment ONE/operator", "PVC ONE/cache < DaemonSet TWO/driver"},
		}},
		"of equal evidence, the release that was installed later goes first": {[]string{crossedEvidence}, testCase{
			Says: []string{"edge: TWO/TWO > ONE/ONE"}, Order: []string{"KIND1 TWO/guest < Deployment ONE/operator"},
		}},
		"unless more objects ask for the opposite": {[]string{crossedEvidence, "release ONE/ONE: {KIND2 ONE/second: {}}"}, testCase{
			Says: []string{"edge: ONE/ONE > TWO/TWO"}, Order: []string{"KIND2 ONE/guest < Deployment TWO/operator"},
		}},
		"of two objects that name each other, the newer goes first": {[]string{crossedNames}, testCase{
			Newer: []string{"KIND2 second"}, Order: []string{"KIND2 second < KIND1 first"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			var rounds []map[string]int
			for _, names := range [][]any{
				{"alpha", "zulu", "Apple", "Zebra"}, {"zulu", "alpha", "Apple", "Zebra"},
				{"alpha", "zulu", "Zebra", "Apple"}, {"zulu", "alpha", "Zebra", "Apple"},
			} {
				rounds = append(rounds, rehearseAs(t, c.cluster, c.want, fmt.Sprintf("ONE %s TWO %s KIND1 %s KIND2 %s", names...)))
				assert.Equal(t, rounds[0], rounds[len(rounds)-1], "with the names %v", names)
			}
		})
	}
}

// rehearseAs checks a case under other names, given as pairs. It gives the round in which each event began, under the first names.
func rehearseAs(t *testing.T, cluster []string, c testCase, pairs string) map[string]int {
	words := strings.Fields(pairs)
	rename := func(texts []string) (renamed []string) {
		for _, text := range texts {
			renamed = append(renamed, strings.NewReplacer(words...).Replace(text))
		}
		return renamed
	}
	c.Newer, c.Order, c.Says = rename(c.Newer), rename(c.Order), rename(c.Says)
	m := graphtest.Build(t, rename(cluster)...)
	p := Make(m, c.request(t, m))
	assert.Empty(t, c.differences(t, p), pairs)

	var back []string
	for i := 0; i < len(words); i += 2 {
		back = append(back, words[i+1], words[i])
	}
	rounds := map[string]int{}
	for event, round := range rehearse(t, p, nil).began {
		rounds[strings.NewReplacer(back...).Replace(event)] = round
	}
	return rounds
}
