package ident

import (
	"slices"
	"strings"
)

// coreKinds are the stored kinds that have no API group.
var coreKinds = []string{
	"ConfigMap", "Endpoints", "Event", "LimitRange", "Namespace", "Node", "PersistentVolume", "PersistentVolumeClaim", "Pod",
	"PodTemplate", "ReplicationController", "ResourceQuota", "Secret", "Service", "ServiceAccount",
}

// CoreKind finds a kind of the core group by its name in any letter case.
func CoreKind(name string) (Kind, bool) {
	i := slices.IndexFunc(coreKinds, func(kind string) bool { return strings.EqualFold(kind, name) })
	if i < 0 {
		return Kind{}, false
	}
	return Kind{Kind: coreKinds[i]}, true
}
