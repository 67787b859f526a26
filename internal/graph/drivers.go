package graph

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Drivers finds the workloads that run a CSI driver: those that the table knows, those that register it with the
// kubelet, and those of the release that holds its CSIDriver object or registers it.
func (m *Model) Drivers(driver string) []Candidate {
	key := serverKey{controller: controllers.CSI, name: driver}
	if servers, known := m.servers[key]; known || driver == "" {
		return servers.Likely
	}
	homes := map[ident.Release]bool{}
	if registration := m.byID[object.CSIDriver.Object("", driver)]; registration != nil {
		homes[m.home[registration]] = true
	}
	for _, w := range m.all {
		if slices.Contains(w.Pod.Plugins, driver) {
			homes[m.home[w.Object]] = true
		}
	}
	delete(homes, "")
	var found []Candidate
	for _, w := range m.all {
		known := slices.ContainsFunc(w.Runs, func(c *controllers.Controller) bool { return c.RunsDriver(driver) })
		// A workload of the driver's release, or of its chart, that has such a volume is one of its users.
		runs := (known || homes[m.home[w.Object]]) && !slices.Contains(m.DriversUsedBy(w.Object), driver)
		if runs || slices.Contains(w.Pod.Plugins, driver) {
			found = append(found, Candidate{w, Evidence("runs the driver " + driver)})
		}
	}
	m.servers[key] = Servers{Likely: found}
	return found
}

// DriversUsedBy names the CSI drivers that have to unmount the volumes of a pod, or of a workload's pods.
func (m *Model) DriversUsedBy(user *object.Object) []string {
	drivers := slices.Clone(user.Pod.InlineDrivers)
	for _, claim := range m.claims[user] {
		drivers = append(drivers, m.DriverOf(claim))
	}
	for _, volume := range user.Pod.Ephemeral {
		if claim := m.byID[object.PVC.Object(user.ID.Namespace, user.ID.Name+"-"+volume)]; claim != nil {
			drivers = append(drivers, m.DriverOf(claim))
		}
	}
	return drivers
}

// DriversOf is DriversUsedBy for a pod that does not exist yet.
func (m *Model) DriversOf(namespace string, pod object.PodFacts) []string {
	drivers := slices.Clone(pod.InlineDrivers)
	for _, name := range pod.Claims {
		if claim := m.byID[object.PVC.Object(namespace, name)]; claim != nil {
			drivers = append(drivers, m.DriverOf(claim))
		}
	}
	return drivers
}
