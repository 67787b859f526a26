package controllers

const kueueInUse = "kueue.x-k8s.io/resource-in-use"

// Each of Kueue's objects is held for as long as one of the stage before uses it.
//
// Checked against Kueue's source and chart.
var kueue = &Controller{
	Name: "kueue", Images: []string{"kueue/kueue"}, Charts: []string{"kueue"},
	Cleanups: []Cleanup{
		{Kind: "Pod", Finalizer: "kueue.x-k8s.io/managed", Effect: Harmless},
		{Kind: "Workload.kueue.x-k8s.io", Finalizer: kueueInUse},
		{Kind: "ClusterQueue.kueue.x-k8s.io", Finalizer: kueueInUse, Stage: 1},
		{Kind: "Topology.kueue.x-k8s.io", Finalizer: kueueInUse, Stage: 3},
		{Kind: "*.kueue.x-k8s.io", Finalizer: kueueInUse, Stage: 2},
	},
	Kinds: []KindEffect{{"*.kueue.x-k8s.io", Harmless}},
}
