package policy

import (
	"slices"

	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// keepClaimsOfStrangers keeps a claim that a pod in no release mounts, unless that pod may be deleted too.
// Deleting the claim would leave it terminating, and lose the volume when that pod next restarts.
func keepClaimsOfStrangers(d *decider, o *object.Object) (Reason, bool) {
	if !o.Is(object.PVC) {
		return Reason{}, false
	}
	// On a shared cluster, no workload is deleted merely because a release's claim goes.
	sharedWithRelease := !d.all() && d.releaseOfClaim(o) != ""
	if d.mayDeleteStrays() && !sharedWithRelease {
		return Reason{}, false
	}
	for _, user := range d.m.Users(o) {
		if d.m.Home(user) == "" && !d.leaving(user) && !slices.Contains(d.m.Owners(o), user) {
			return Reason{Code: InUse, About: user}, true
		}
	}
	return Reason{}, false
}

// keepClaimsOfCustomWorkloads keeps a claim that a custom resource mounts whenever it runs, even if it has no pod just now.
// The resource has to be one that the user keeps or, on a shared cluster, one that is in no selected release.
func keepClaimsOfCustomWorkloads(d *decider, o *object.Object) (Reason, bool) {
	for _, user := range d.m.WouldMount(o) {
		home := d.m.Home(user)
		_, byPolicy := keepByResourcePolicy(d, user)
		_, byKind := keepByKind(d, user)
		stranger := !d.all() && !d.Selected[home] && d.releaseOfClaim(o) != "" && !d.becomesStray(user)
		if !d.leaving(user) && (byPolicy || byKind || stranger || d.staying[home] != "") {
			return Reason{Code: InUse, About: user}, true
		}
	}
	return Reason{}, false
}

// becomesStray reports whether a resource is deleted, or else refuses the teardown, because all its controllers go.
func (d *decider) becomesStray(o *object.Object) bool {
	return d.mayDeleteStrays() && len(d.candidates(o)) > 0 && !slices.ContainsFunc(d.candidatesAndRivals(o), d.outOfScope)
}

// keepVolumesOfStrangers keeps a release's PersistentVolume if its claim is not in a selected release.
// If such a claim is a stray, because its driver or the whole cluster goes, the volume goes after it.
func keepVolumesOfStrangers(d *decider, o *object.Object) (Reason, bool) {
	if !o.Is(object.PV) || d.m.Home(o) == "" {
		return Reason{}, false
	}
	claim := d.m.BoundTo(o)
	if claim == nil || claim.Terminating() || d.releaseOfClaim(claim) != "" {
		return Reason{}, false
	}
	_, driverStays := d.serverOutOfScope(d.m.Ancestors(claim))
	stray := d.all() || d.mayDeleteStrays() && len(d.candidates(claim)) > 0
	return Reason{Code: Bound, About: claim}, driverStays || !stray
}
