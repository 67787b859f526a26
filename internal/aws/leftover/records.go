package leftover

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	dns "github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// markerPrefixes are what external-dns puts before a host's name in the name of the TXT record that marks it.
var markerPrefixes = []string{"", "a-", "aaaa-", "cname-"}

// ListHostnames lists the DNS names of the cluster's load balancers. Once those have gone, nothing else ties a record to the cluster:
// external-dns's owner id is often the same for several clusters.
func (a *Account) ListHostnames(ctx context.Context, cluster string) (names []string, _ error) {
	f := &finder{Account: a, Search: Search{Cluster: Cluster{Name: cluster}, Gone: true}}
	balancers, err := f.balancersByHostname(ctx)
	for name, balancer := range balancers {
		if f.forTraffic(balancer.tags) {
			names = append(names, name)
		}
	}
	return names, err
}

type namedBalancer struct {
	id   string
	tags tags
}

func (a *Account) balancersByHostname(ctx context.Context) (map[string]namedBalancer, error) {
	balancers, tagsByARN, err := a.listBalancers(ctx)
	if err != nil {
		return nil, err
	}
	named := map[string]namedBalancer{}
	for _, balancer := range balancers {
		arn := aws.ToString(balancer.LoadBalancerArn)
		named[hostname(balancer.DNSName)] = namedBalancer{arn, tagsByARN[arn]}
	}
	classics, tagsByName, err := a.listClassicBalancers(ctx)
	for _, balancer := range classics {
		name := aws.ToString(balancer.LoadBalancerName)
		named[hostname(balancer.DNSName)] = namedBalancer{name, tagsByName[name]}
	}
	return named, err
}

func hostname(name *string) string {
	return strings.TrimPrefix(strings.TrimSuffix(strings.ToLower(aws.ToString(name)), "."), "dualstack.")
}

// records finds what points at the load balancers of a cluster that has gone.
func (f *finder) records(ctx context.Context) error {
	zones := f.Zones
	if f.Gone && f.EveryZone && len(f.Hostnames) > 0 {
		pages := route53.NewListHostedZonesPaginator(f.dns, &route53.ListHostedZonesInput{})
		all, err := collect(ctx, pages, func(page *route53.ListHostedZonesOutput) []dns.HostedZone { return page.HostedZones })
		if err != nil {
			return err
		}
		zones = nil
		for _, zone := range all {
			zones = append(zones, path.Base(aws.ToString(zone.Id)))
		}
	}
	if !f.Gone || len(zones) == 0 {
		return nil
	}
	balancers, err := f.balancersByHostname(ctx)
	if err != nil {
		return err
	}
	for _, id := range zones {
		pages := route53.NewListResourceRecordSetsPaginator(f.dns, &route53.ListResourceRecordSetsInput{HostedZoneId: &id})
		sets, err := collect(ctx, pages, func(page *route53.ListResourceRecordSetsOutput) []dns.ResourceRecordSet {
			return page.ResourceRecordSets
		})
		if err != nil && !AlreadyGone(err) {
			return err
		}
		newZone(f, id, sets, balancers).judge()
	}
	return nil
}

// host is a name in a zone. Weighted records of one name, which several clusters may have, differ in their set.
type host struct{ name, set string }

// zone judges the records of one hosted zone.
type zone struct {
	*finder
	id        string
	goes      bool
	balancers map[string]namedBalancer
	// markers are external-dns's TXT records, and plain is all the others but the zone's own.
	plain, markers map[host][]dns.ResourceRecordSet
}

func newZone(f *finder, id string, sets []dns.ResourceRecordSet, balancers map[string]namedBalancer) zone {
	z := zone{f, id, slices.Contains(f.Zones, id), balancers, map[host][]dns.ResourceRecordSet{}, map[host][]dns.ResourceRecordSet{}}
	for _, set := range sets {
		at := host{strings.TrimSuffix(aws.ToString(set.Name), "."), aws.ToString(set.SetIdentifier)}
		isMarker := set.Type == dns.RRTypeTxt && len(set.ResourceRecords) == 1 && strings.Contains(aws.ToString(set.ResourceRecords[0].Value), "heritage=external-dns")
		if isMarker {
			z.markers[at] = append(z.markers[at], set)
		} else if set.Type != dns.RRTypeSoa && set.Type != dns.RRTypeNs {
			z.plain[at] = append(z.plain[at], set)
		}
	}
	return z
}

func (z zone) judge() {
	for at, sets := range z.plain {
		z.judgeHost(at, sets)
	}
	if !z.goes {
		return
	}
	// What is left of the markers has a prefix of the user's own, or marks a record that has gone.
	for at, sets := range z.markers {
		mayMark := func(other host) bool { return strings.HasSuffix(at.name, "-"+other.name) || at.name == other.name }
		if !slices.ContainsFunc(slices.Collect(maps.Keys(z.plain)), mayMark) {
			z.add(z.resource(at, "of external-dns, for a record that has gone", sets))
		}
	}
}

// judgeHost adds a name's records that are the cluster's. If that is all that has a target, their markers go with them.
func (z zone) judgeHost(at host, sets []dns.ResourceRecordSet) {
	var markers, ours []dns.ResourceRecordSet
	for _, prefix := range markerPrefixes {
		markers = append(markers, z.markers[host{prefix + at.name, at.set}]...)
	}
	var target string
	shared := false
	for _, set := range sets {
		if to := targetOf(set); z.isOurs(to, len(markers) > 0) {
			target, ours = to, append(ours, set)
		} else {
			shared = shared || slices.Contains([]dns.RRType{dns.RRTypeA, dns.RRTypeAaaa, dns.RRTypeCname}, set.Type)
		}
	}
	if len(ours) == 0 {
		if z.goes && len(markers) > 0 { // it will keep the stack from deleting the zone
			r := z.resource(at, "of external-dns, with no tie to this cluster", slices.Concat(sets, markers))
			r.Foreign = true
			z.add(r)
		}
		return
	}
	if !shared {
		ours = append(ours, markers...)
	}
	r := z.resource(at, "for "+target, ours)
	if balancer := z.byID(z.balancers[target].id); balancer != nil {
		balancer.uses = append(balancer.uses, r.ID)
	}
	z.add(r)
}

// isOurs reports whether a target is a load balancer of the cluster that has gone or is a leftover. In a zone that goes,
// so is any load balancer of this region that no longer exists, if external-dns wrote the record: its Ingress may have gone long ago.
func (z zone) isOurs(target string, marked bool) bool {
	if balancer, exists := z.balancers[target]; exists {
		r := z.byID(balancer.id)
		return r != nil && !r.Held
	}
	inRegion := strings.Contains(target, "."+z.region+".elb.amazonaws.com") || strings.Contains(target, ".elb."+z.region+".amazonaws.com")
	return slices.Contains(z.Hostnames, target) || z.goes && marked && inRegion
}

// targetOf is empty unless the record is an alias or a CNAME.
func targetOf(set dns.ResourceRecordSet) string {
	switch {
	case set.AliasTarget != nil:
		return hostname(set.AliasTarget.DNSName)
	case set.Type == dns.RRTypeCname && len(set.ResourceRecords) == 1:
		return hostname(set.ResourceRecords[0].Value)
	}
	return ""
}

func (z zone) resource(at host, origin string, sets []dns.ResourceRecordSet) Resource {
	r := Resource{Kind: DNSRecord, ID: path.Join(z.id, at.name, at.set), origin: origin, parent: z.id}
	for _, set := range sets {
		r.changes = append(r.changes, dns.Change{Action: dns.ChangeActionDelete, ResourceRecordSet: &set})
	}
	return r
}

// deleteRecords sends one change, which Route 53 refuses whole if a record has changed since it was listed.
func (a *Account) deleteRecords(ctx context.Context, r Resource) error {
	_, err := a.dns.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{HostedZoneId: &r.parent, ChangeBatch: &dns.ChangeBatch{Changes: r.changes}})
	return err
}

func recordsCommand(r Resource) []string {
	var changes any
	encoded, _ := json.Marshal(r.changes) // plain data, with the API's names
	_ = json.Unmarshal(encoded, &changes)
	encoded, _ = json.Marshal(map[string]any{"Changes": withoutEmpty(changes)})
	batch := strings.ReplaceAll(string(encoded), "'", `\u0027`)
	return []string{fmt.Sprintf("route53 change-resource-record-sets --hosted-zone-id %s --change-batch '%s'", r.parent, batch)}
}

// withoutEmpty drops the members that the SDK's types have for what is not set, which the AWS CLI refuses.
func withoutEmpty(value any) any {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			withoutEmpty(item)
		}
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, member any) bool { return withoutEmpty(member) == nil || member == "" })
	}
	return value
}
