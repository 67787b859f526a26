package graph

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/helmteardown/helm-teardown/internal/graph/controllers"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// DriverNeed is the need for a CSI driver. Its workloads are those that the table knows, those that register it with
// the kubelet, and those of the release that holds its CSIDriver object or registers it.
func (m *Model) DriverNeed(driver string) *Need {
	return m.shared.get("driver "+driver, func() *Need {
		if driver == "" {
			return noNeed
		}
		workloads := m.runDriver(driver)
		n := m.Running(Driver, workloads, "needs the driver "+driver)
		if len(workloads) > 0 {
			n.Evidence += ", which " + m.listed(workloads) + " runs"
		}
		if registration := m.byID[object.CSIDriver.Object("", driver)]; registration != nil {
			n.Objects = append(n.Objects, registration)
		}
		return n
	})
}

func (m *Model) runDriver(driver string) (found []*Workload) {
	homes := sets.New(m.home[m.byID[object.CSIDriver.Object("", driver)]])
	for _, w := range m.all {
		if slices.Contains(w.Pod.Plugins, driver) {
			homes.Insert(m.home[w.Object])
		}
	}
	homes.Delete("")
	for _, w := range m.all {
		known := slices.ContainsFunc(w.Runs, func(c *controllers.Controller) bool { return c.RunsDriver(driver) })
		// A workload of the driver's release, or of its chart, that has such a volume is one of its users.
		runs := (known || homes.Has(m.home[w.Object])) && !slices.Contains(m.driversUsedBy(w.Object), driver)
		if runs || slices.Contains(w.Pod.Plugins, driver) {
			found = append(found, w)
		}
	}
	return found
}

// driversUsedBy names the CSI drivers that have to unmount the volumes of a pod, or of a workload's pods.
func (m *Model) driversUsedBy(user *object.Object) []string {
	if !user.Is(object.RunsPods...) || user.Pod.Outcome != "" {
		return nil
	}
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

func (m *Model) driverNeeds(o *object.Object) (found []*Need) {
	drivers := m.driversUsedBy(o)
	if !needsNoDriver(o) {
		drivers = append(drivers, m.DriverOf(o))
	}
	for _, driver := range slices.Compact(drivers) {
		if driver != "" {
			found = append(found, m.DriverNeed(driver))
		}
	}
	return found
}

func (w *Workload) runsAnyDriver() bool {
	return len(w.Pod.Plugins) > 0 || slices.ContainsFunc(w.Runs, func(c *controllers.Controller) bool { return len(c.Drivers) > 0 })
}

// needsNoDriver reports whether a volume can be deleted without its driver.
// A teardown does not change that by setting it to Retain, or a run would remove a driver that its plan left running.
func needsNoDriver(o *object.Object) bool {
	if !o.Is(object.PV) || o.Storage.GoesWithClaim() {
		return false
	}
	return !slices.ContainsFunc(o.Finalizers, controllers.OfDriver)
}
