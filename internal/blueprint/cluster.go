package blueprint

import (
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
)

// config is what the cluster is created with. It is nil if the cluster is imported.
func (c Cluster) config() object {
	if inner, ok := c.Properties["Config"].(object); ok { // aws-eks wraps it
		return inner
	}
	return c.Properties
}

// needsVpc reports whether the cluster is known to turn away a function outside its VPC.
func (c Cluster) needsVpc() bool {
	endpoint, _ := c.config()["resourcesVpcConfig"].(object)
	cidrs, _ := endpoint["publicAccessCidrs"].([]any)
	return endpoint["endpointPublicAccess"] == false || len(cidrs) > 0 && !slices.Contains(cidrs, any("0.0.0.0/0"))
}

// takesNoAccessEntries reports whether the cluster is known to be in mode CONFIG_MAP, which is CloudFormation's default.
func (c Cluster) takesNoAccessEntries() bool {
	access, _ := c.config()["accessConfig"].(object)
	if c.Resource == "" || access["Fn::If"] != nil {
		return false
	}
	mode := access["authenticationMode"]
	return mode == nil || mode == "CONFIG_MAP"
}

// onlyHasAwsAuth reports whether aws-eks creates the cluster, and it takes no access entries.
func (c Cluster) onlyHasAwsAuth() bool {
	return c.Type == awsname.CDKCluster && c.takesNoAccessEntries()
}

// isTargetOf reports whether a resource, such as a chart or an add-on, names this cluster.
func (c Cluster) isTargetOf(r *Resource) bool {
	name := r.ClusterName
	if name.Value == "" {
		return false
	}
	return name.Value == c.Name.Value || name.Value == c.config()["name"] || name.identity() == c.Name.identity()
}

// identity is the text with each token replaced by what it stands for.
func (t Text) identity() string {
	rest := t.Tokens
	return cdkToken.ReplaceAllStringFunc(t.Value, func(token string) string {
		if len(rest) > 0 {
			token, rest = mark+rest[0]+mark, rest[1:]
		}
		return token
	})
}

// target is the path of the resource that the text refers to, if it is one reference.
func (t Text) target() string {
	if len(t.Tokens) != 1 {
		return ""
	}
	return t.Tokens[0][:max(strings.LastIndex(t.Tokens[0], "#"), 0)]
}
