package controllers

// destructive lists the controllers that destroy data or infrastructure when one of their objects is deleted.
//
// Checked against each project's source, and the charts of tofu-controller, HCP Terraform and Pulumi. The exceptions:
//   - ACK: its code generator's templates.
//   - Percona: the source of the XtraDB operator alone.
//   - Velero: its chart. Zalando: its defaults and chart.
//   - Stash: only the names of CRDs in published manifests.
var destructive = []*Controller{
	{Name: "ack", External: true, Read: readIdentity, Cleanups: []Cleanup{{Finalizer: "finalizers.*.services.k8s.aws/*", Effect: Outside}}},
	{Name: "tofu-controller", Images: []string{"flux-iac/tofu-controller"}, Cleanups: []Cleanup{{Finalizer: "finalizers.tf.contrib.fluxcd.io", Effect: Outside}}},
	{Name: "hcp-terraform", Images: []string{"hashicorp/hcp-terraform-operator"}, Cleanups: []Cleanup{{Finalizer: "*.app.terraform.io/finalizer", Effect: Outside}}},
	{Name: "pulumi", Images: []string{"pulumi/pulumi-kubernetes-operator"}, Cleanups: []Cleanup{{Finalizer: "finalizer.stack.pulumi.com", Effect: Outside}}},
	{Name: "cluster-api", Kinds: []KindEffect{{"*.cluster.x-k8s.io", Outside}}},
	{Name: "config-connector", Cleanups: []Cleanup{{Finalizer: "cnrm.cloud.google.com/*", Effect: Outside}}},
	{Name: "azure-service-operator", Cleanups: []Cleanup{{Finalizer: "serviceoperator.azure.com/finalizer", Effect: Outside}}},
	{
		Name: "velero", Images: []string{"velero/velero"}, Charts: []string{"velero"},
		Kinds: []KindEffect{{"Backup.velero.io", Stored}, {"*.velero.io", Outside}},
	},
	{
		Name: "percona",
		Cleanups: []Cleanup{
			{Finalizer: "percona.com/delete-*pvc", Effect: Outside, DeletesClaims: true},
			{Kind: "*.percona.com", Finalizer: "delete-*-pvc", Effect: Outside, DeletesClaims: true}, // its earlier name
			{Finalizer: "percona.com/delete-backup*", Effect: Stored},
		},
		Kinds: []KindEffect{{"*Backup.*.percona.com", Stored}, {"*.percona.com", Outside}},
	},
	{Name: "stash", Kinds: []KindEffect{{"Repository.stash.appscode.com", Stored}}},
	// By default it uses neither a finalizer nor owner references. It deletes the claims when it sees the resource go.
	{
		Name: "zalando-postgres", Images: []string{"zalando/postgres-operator"},
		Cleanups: []Cleanup{{Kind: "postgresql.acid.zalan.do", Effect: Outside, DeletesClaims: true}},
	},
	{Name: "clickhouse-operator", Cleanups: []Cleanup{{Finalizer: "finalizer.clickhouseinstallation.altinity.com", Effect: Outside, DeletesClaims: true}}},
	{Name: "argo-workflows", Cleanups: []Cleanup{{Finalizer: "workflows.argoproj.io/artifact-gc", Effect: Outside}}},
}
