package controllers

// destructive lists the controllers that destroy data or infrastructure when one of their objects is deleted.
//
// Checked against each project's source, and the charts of tofu-controller, HCP Terraform and Pulumi. The exceptions:
//   - ACK: its code generator's templates.
//   - Percona: the source of the XtraDB operator alone.
//   - Velero: its chart. Zalando: its defaults and chart.
//   - CloudNativePG and Stash: only the names of CRDs in published manifests.
var destructive = []*Controller{
	{Name: "ack", External: true, Needs: []Need{{Finalizer: "finalizers.*.services.k8s.aws/*", Effect: Outside}}},
	{Name: "tofu-controller", Images: []string{"flux-iac/tofu-controller"}, Needs: []Need{{Finalizer: "finalizers.tf.contrib.fluxcd.io", Effect: Outside}}},
	{Name: "hcp-terraform", Images: []string{"hashicorp/hcp-terraform-operator"}, Needs: []Need{{Finalizer: "*.app.terraform.io/finalizer", Effect: Outside}}},
	{Name: "pulumi", Images: []string{"pulumi/pulumi-kubernetes-operator"}, Needs: []Need{{Finalizer: "finalizer.stack.pulumi.com", Effect: Outside}}},
	{Name: "cluster-api", Kinds: []KindEffect{{"*.cluster.x-k8s.io", Outside}}},
	{Name: "config-connector", Needs: []Need{{Finalizer: "cnrm.cloud.google.com/*", Effect: Outside}}},
	{Name: "azure-service-operator", Needs: []Need{{Finalizer: "serviceoperator.azure.com/finalizer", Effect: Outside}}},
	// The topic operator is a Deployment that Strimzi makes for a Kafka, so its permissions find it and no image does.
	{Name: "strimzi", Needs: []Need{{Finalizer: "strimzi.io/topic-operator", Effect: Outside}}},
	{
		Name: "velero", Images: []string{"velero/velero"}, Charts: []string{"velero"},
		Kinds: []KindEffect{{"Backup.velero.io", Stored}, {"*.velero.io", Outside}},
	},
	{Name: "cloudnative-pg", Kinds: []KindEffect{{"Backup.postgresql.cnpg.io", Stored}, {"*.postgresql.cnpg.io", Outside}}},
	{
		Name: "percona",
		Needs: []Need{
			{Finalizer: "percona.com/delete-*pvc", Effect: DeletesClaims},
			{Kind: "*.percona.com", Finalizer: "delete-*-pvc", Effect: DeletesClaims}, // its earlier name
			{Finalizer: "percona.com/delete-backup*", Effect: Stored},
		},
		Kinds: []KindEffect{{"*Backup.*.percona.com", Stored}, {"*.percona.com", Outside}},
	},
	{Name: "mariadb-operator", Kinds: []KindEffect{{"*Backup.k8s.mariadb.com", Stored}, {"*.k8s.mariadb.com", Outside}}},
	{Name: "stash", Kinds: []KindEffect{{"Repository.stash.appscode.com", Stored}}},
	// By default it uses neither a finalizer nor owner references. It deletes the claims when it sees the resource go.
	{
		Name: "zalando-postgres", Images: []string{"zalando/postgres-operator"},
		Needs: []Need{{Kind: "postgresql.acid.zalan.do", Effect: DeletesClaims}},
	},
	{Name: "clickhouse-operator", Needs: []Need{{Finalizer: "finalizer.clickhouseinstallation.altinity.com", Effect: DeletesClaims}}},
	{Name: "argo-workflows", Needs: []Need{{Finalizer: "workflows.argoproj.io/artifact-gc", Effect: Outside}}},
	{Name: "argo-events", Needs: []Need{{Kind: "EventBus.argoproj.io", Finalizer: "eventbus-controller", Effect: DeletesClaims}}},
}
