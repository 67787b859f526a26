package controllers

import (
	"strings"

	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// databases lists the operators of which some resources stand for a part of another's data.
//
// Checked against the source of Strimzi and of the MariaDB, Redpanda and RabbitMQ operators. For CloudNativePG, only the names
// of CRDs in published manifests were read. The ways to leave data are from API references and published manifests.
var databases = []*Controller{
	// The topic operator is a Deployment that Strimzi makes for a Kafka, so its permissions find it and no image does.
	{
		Name: "strimzi", StoredIn: "*.strimzi.io",
		Cleanups:  []Cleanup{{Finalizer: "strimzi.io/topic-operator", Effect: Inside, Delegated: true}},
		LeaveData: func(*object.Object) object.Body { return object.Annotate("strimzi.io/managed", "false") },
	},
	{
		Name: "cloudnative-pg", StoredIn: "Cluster.postgresql.cnpg.io",
		Cleanups: []Cleanup{{Kind: "*.postgresql.cnpg.io", Finalizer: "cnpg.io/delete*", Effect: Inside}},
		Kinds:    []KindEffect{{"Backup.postgresql.cnpg.io", Stored}, {"*.postgresql.cnpg.io", Outside}},
		LeaveData: func(o *object.Object) object.Body {
			return object.InSpec(strings.ToLower(o.ID.Kind.Kind)+"ReclaimPolicy", "retain")
		},
	},
	{
		Name: "mariadb-operator", StoredIn: "MariaDB.k8s.mariadb.com",
		Cleanups: []Cleanup{
			{Kind: "Database.k8s.mariadb.com", Finalizer: "*mariadb*", Effect: Inside},
			{Kind: "User.k8s.mariadb.com", Finalizer: "*mariadb*", Effect: Inside},
			{Kind: "Grant.k8s.mariadb.com", Finalizer: "*mariadb*", Effect: Inside},
		},
		Kinds:     []KindEffect{{"*Backup.k8s.mariadb.com", Stored}, {"*.k8s.mariadb.com", Outside}},
		LeaveData: func(*object.Object) object.Body { return object.InSpec("cleanupPolicy", "Skip") },
	},
	{
		Name: "redpanda", StoredIn: "Redpanda.cluster.redpanda.com",
		Cleanups: []Cleanup{{Kind: "Topic.cluster.redpanda.com", Finalizer: "operator.redpanda.com/finalizer", Effect: Inside}},
	},
	{
		Name: "rabbitmq-topology-operator", StoredIn: "RabbitmqCluster.rabbitmq.com",
		Cleanups: []Cleanup{
			{Finalizer: "deletion.finalizers.queues.rabbitmq.com", Effect: Inside},
			{Finalizer: "deletion.finalizers.vhosts.rabbitmq.com", Effect: Inside},
		},
		LeaveData: func(*object.Object) object.Body { return object.InSpec("deletionPolicy", "retain") },
	},
}

// LeaveData gives the merge patch after which an object's finalizer leaves its data in place, or nil.
func LeaveData(o *object.Object) object.Body {
	for _, cleanup := range ProfileOf(o).Cleanups {
		if c := cleanup.Controller; c != nil && c.LeaveData != nil {
			return c.LeaveData(o)
		}
	}
	return nil
}
