package awsname

import (
	"fmt"
	"regexp"
	"strings"
)

// SSM allows 15 levels and about 1,000 characters in a name. These leave room for what follows the project.
const (
	maxProjectLevels = 10
	maxProjectLength = 256
)

var projectPattern = regexp.MustCompile(`^[-\w.]+(/[-\w.]+)*$`)

// CheckProject rejects a project name under which SSM would refuse the fence.
func CheckProject(project string) error {
	switch {
	case !projectPattern.MatchString(project):
		return fmt.Errorf("%.80q cannot be part of an SSM parameter's name: use letters, digits, '_', '.' and '-'", project)
	case IsReserved(project):
		return fmt.Errorf("%.80q begins with %q, which SSM reserves: choose another project name", project, project[:3])
	case len(project) > maxProjectLength, strings.Count(project, "/") >= maxProjectLevels:
		return fmt.Errorf("%.80q has more than %d characters or %d levels", project, maxProjectLength, maxProjectLevels)
	}
	return nil
}

// IsReserved reports whether SSM keeps names that begin as this one does for itself.
func IsReserved(project string) bool {
	lower := strings.ToLower(project)
	return strings.HasPrefix(lower, "aws") || strings.HasPrefix(lower, "ssm")
}

// DisposableTag holds a cluster's name on the volumes and snapshots that are to be deleted once that cluster has gone.
const DisposableTag = "helm-teardown/delete-after"

// Fence names the parameter that exists once a teardown of the project has begun.
func Fence(project, region string) string { return "/" + project + "/addons/" + region + "/_teardown" }
