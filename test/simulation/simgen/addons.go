package simgen

import (
	"time"

	"github.com/helmteardown/helm-teardown/internal/kube/object"
	sim "github.com/helmteardown/helm-teardown/test/simulation/simcluster"
)

// addKueue adds a queue that is held by the Workload of a Job.
func (g *generator) addKueue() {
	const inUse = "kueue.x-k8s.io/resource-in-use"
	queue, ticket := sim.ClusterCustom("ClusterQueue.kueue.x-k8s.io"), sim.Custom("Workload.kueue.x-k8s.io")
	h := g.controllerHome("kueue", false)
	g.define(h, queue.Definition(), ticket.Definition())
	rules := []sim.M{sim.May(queue.Kind), sim.May(ticket.Kind), sim.May(object.Job), sim.May(object.Secret, "get")}
	support := g.put(h, sim.Access(sim.Deployment("kueue").Image("example.test/kueue/kueue:v0"), rules...))
	g.serve(Controller{Kind: queue.Kind, Finalizer: inUse, Support: support, Known: true}, nil)
	g.serve(Controller{Kind: ticket.Kind, Finalizer: inUse, Support: support, Known: true}, nil)

	held := g.putAsIs(g.userHome().providing(), queue.New(g.name("queue")).Finalized(inUse))
	job := g.putOne(g.userHome(), sim.Job(g.name("training")))
	admitted := ticket.New(g.name("ticket")).Finalized(inUse).With(held.Name, "status", "admission", "clusterQueue")
	g.Facts[held].HeldBy = g.put(madeFor(job), admitted)
}

// addPolicyEngine adds a webhook through which the requests for one of Kubernetes' own kinds pass.
func (g *generator) addPolicyEngine() {
	h := g.controllerHome("policies", false)
	workload := sim.Deployment("policies")
	if g.pooled && g.has(60, "a webhook on Karpenter's nodes") {
		h, workload = home{namespace: "policies-system", manager: byArgo}, onPool(workload)
	}
	service := g.put(h, sim.Service("policies"), workload)[0]
	kind := pick(g, object.ConfigMap, object.Secret, object.Deployment, object.Service, object.Namespace)
	g.putWebhooks(h, sim.Webhooks("policies", service.Path(), kind, pick(g, []string{"DELETE"}, []string{"UPDATE", "DELETE"})...), service)
}

// addStrimzi adds a Kafka that owns a claim and the controller of its topics. Their finalizer erases them from the claim's volume.
func (g *generator) addStrimzi() {
	if len(g.drivers) == 0 {
		return
	}
	const finalizer = "strimzi.io/topic-operator"
	kafka, topic := sim.Custom("Kafka.kafka.strimzi.io"), sim.Custom("KafkaTopic.kafka.strimzi.io")
	h := g.controllerHome("strimzi", false)
	g.define(h, kafka.Definition(), topic.Definition())
	operator := g.put(h, sim.Operator("strimzi", manages(kafka, topic)...))
	g.Controllers = append(g.Controllers, &Controller{Kind: topic.Kind, Finalizer: finalizer, Support: operator, Instance: "none", Known: true})

	id := g.putOne(g.userHome().providing(), kafka.New(g.name("kafka")))
	claim := g.putOne(madeFor(id), sim.Claim(g.name("log"), pick(g, g.drivers...).class).Labelled("strimzi.io/cluster", id.Name))
	support := g.put(madeFor(id), sim.LocalAccess(sim.Deployment(id.Name+"-entity-operator"), manages(topic)...))
	g.serve(Controller{Kind: topic.Kind, Finalizer: finalizer, Support: support, Namespace: id.Namespace, Known: true}, nil)
	fact := g.Facts[g.putOne(g.userHome().in(id.Namespace), topic.New(g.name("topic")).Finalized(finalizer).Labelled("strimzi.io/cluster", id.Name))]
	fact.Data, fact.LivesOn = true, claim
}

// addExternalDNS adds one that deletes records, and objects that have a host name but no load balancer.
func (g *generator) addExternalDNS() {
	r := g.newRelease("kube-system", "external-dns")
	r.SyncInterval = 20 * time.Second
	container := sim.M{"name": "main", "image": "example.test/external-dns:v0", "args": sim.L{"--policy=sync", "--interval=" + r.SyncInterval.String()}}
	r.Main = g.putOne(homeOf(r).providing(), sim.Deployment("external-dns").WithPod(sim.L{container}, "spec", "containers"))
	for range g.upTo(2) {
		name := g.name("named")
		m := pick(g, sim.Ingress(name, "nginx"), sim.Service(name).Annotated(sim.HostName, name+".example.test"))
		g.Facts[g.putOne(pick(g, g.loose(), homeOf(pick(g, g.apps...))), m)].HostName = true
	}
}
