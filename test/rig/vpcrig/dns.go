package vpcrig

import (
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	dns "github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// Zone is a hosted zone for example.com.
type Zone struct {
	ID    string
	scene *Scene
}

// Zone makes a new one.
func (s *Scene) Zone() Zone {
	out := must(s.dns.CreateHostedZone(s.t.Context(), &route53.CreateHostedZoneInput{Name: new("example.com"), CallerReference: new(Unique("zone"))}))
	return s.ZoneOf(path.Base(*out.HostedZone.Id))
}

// ZoneOf is one that exists.
func (s *Scene) ZoneOf(id string) Zone { return Zone{id, s} }

// Hostname is a load balancer's DNS name.
func (s *Scene) Hostname(balancer string) string {
	return *must(s.ELB.DescribeLoadBalancers(s.t.Context(), &elb.DescribeLoadBalancersInput{LoadBalancerArns: []string{balancer}})).LoadBalancers[0].DNSName
}

// Target registers an instance or an address with a target group. The emulator finds it healthy.
func (s *Scene) Target(group, id string) {
	must(s.ELB.RegisterTargets(s.t.Context(), &elb.RegisterTargetsInput{TargetGroupArn: &group, Targets: []elbtypes.TargetDescription{{Id: &id}}}))
}

func (z Zone) add(set dns.ResourceRecordSet) {
	set.Name = new(*set.Name + ".example.com.")
	must(z.scene.dns.ChangeResourceRecordSets(z.scene.t.Context(), &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: &z.ID, ChangeBatch: &dns.ChangeBatch{Changes: []dns.Change{{Action: dns.ChangeActionCreate, ResourceRecordSet: &set}}},
	}))
}

// Record adds a plain record. The name is without the zone's.
func (z Zone) Record(name string, kind dns.RRType, value string) {
	z.add(dns.ResourceRecordSet{Name: &name, Type: kind, TTL: aws.Int64(300), ResourceRecords: []dns.ResourceRecord{{Value: &value}}})
}

// Marker adds a TXT record as external-dns does, with its default owner id.
func (z Zone) Marker(name string) {
	z.Record(name, dns.RRTypeTxt, `"heritage=external-dns,external-dns/owner=default"`)
}

// Publish writes what external-dns does for a host behind a load balancer.
func (z Zone) Publish(name, hostname string) {
	z.add(dns.ResourceRecordSet{Name: &name, Type: dns.RRTypeA, AliasTarget: &dns.AliasTarget{DNSName: new("dualstack." + hostname + "."), HostedZoneId: new("Z35SXDOTRQ7X7K")}})
	z.Marker("cname-" + name)
}

// Names lists the records that would keep the zone from being deleted, without the zone's name.
func (z Zone) Names() (names []string) {
	for _, set := range must(z.scene.dns.ListResourceRecordSets(z.scene.t.Context(), &route53.ListResourceRecordSetsInput{HostedZoneId: &z.ID})).ResourceRecordSets {
		if set.Type != dns.RRTypeNs && set.Type != dns.RRTypeSoa {
			names = append(names, strings.TrimSuffix(*set.Name, ".example.com."))
		}
	}
	return names
}
