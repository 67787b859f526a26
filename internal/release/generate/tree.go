package generate

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"
)

// tree is what the construct tree below a teardown says. Paths are relative to the teardown.
type tree struct {
	root         constructs.IConstruct
	resources    map[string]awscdk.CfnResource
	dependencies map[string][]string
	addresses    map[string]string
}

func readTree(root constructs.IConstruct) tree {
	t := tree{root, map[string]awscdk.CfnResource{}, map[string][]string{}, map[string]string{}}
	prefix := *root.Node().Path() + "/"
	relative := func(c constructs.IConstruct) string { return strings.TrimPrefix(*c.Node().Path(), prefix) }
	declared := map[string][]string{}
	for _, c := range (*root.Node().FindAll(constructs.ConstructOrder_PREORDER))[1:] {
		path := relative(c)
		if t.addresses[*c.Node().Addr()] == "" { // a child named Default has its parent's address
			t.addresses[*c.Node().Addr()] = path
		}
		for _, target := range *c.Node().Dependencies() {
			declared[path] = append(declared[path], relative(target))
		}
		if *awscdk.CfnResource_IsCfnResource(c) {
			resource, ok := c.(awscdk.CfnResource)
			if !ok {
				jsii.UnsafeCast(c, &resource)
			}
			t.resources[path] = resource
		}
	}
	for source, targets := range declared {
		for _, path := range t.under(source) {
			for _, target := range targets {
				t.dependencies[path] = append(t.dependencies[path], t.under(target)...)
			}
		}
	}
	return t
}

func (t tree) under(scope string) []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(t.resources)), func(path string) bool { return !strings.HasPrefix(path+"/", scope+"/") })
}

// markers replaces the sample's markers, and the names that CDK derives from a place in the tree.
func (t tree) markers() *strings.Replacer {
	var pairs []string
	for address, path := range t.addresses {
		pairs = append(pairs, address, placeholder("address", path))
	}
	return strings.NewReplacer(append(pairs,
		(*t.root.Node().Addr())[:16], placeholder("shortAddress"),
		*t.root.Node().Path(), placeholder("path"),
		accountMarker, placeholder("AWS::AccountId"),
		regionMarker, placeholder("AWS::Region"),
		clusterMarker, placeholder("ClusterName"),
		strconv.Itoa(memoryMarker), placeholder("WorkerMemorySize"),
	)...)
}
