package graphtest

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Object is what a fixture can say about an object. In YAML the keys begin in lower case.
type Object struct {
	Labels, Annotations map[string]string
	Finalizers          []string
	// Owners are names. An owner need not exist.
	Owners []string
	// Absent leaves the object out of the cluster. It is still in its release's manifest.
	Absent      bool
	Terminating bool
	// Created is an hour before Now by default.
	Created time.Time
	// Keep sets Helm's resource policy.
	Keep bool
	// Release gives an object outside any manifest Helm's annotations for that release.
	Release ident.Release
	// Manager is the field manager that wrote it. It is "helm" for an object with a Release.
	Manager string
	// Hook makes it a hook with these events, and HookPolicy gives its delete policies. Both are separated by commas.
	Hook, HookPolicy string

	// Image is a workload's. Its pods have the label "app" with its name.
	Image string
	// Mounts names the claims, Secrets and ConfigMaps that its pods mount. Templates names a StatefulSet's claim templates.
	Mounts, Templates []string
	// May and MayHere give a workload a ServiceAccount of its own name, with a ClusterRole or a Role. An entry is a
	// kind that it may update, "verb Kind" for another verb, or "*" for everything.
	May, MayHere []string
	// Pods adds that many pods, named "NAME-0" and so on. A Deployment gets a ReplicaSet of its own name between.
	Pods int
	Node string

	// Selects makes a Service or a PDB select the pods of the workload of that name.
	Selects string
	// Calls names the Service of a webhook configuration, an APIService or a CRD's conversion webhook.
	// Such a webhook fails closed, on the deletion of anything.
	Calls string
	// Claim names a PV's claim. Driver is a PV's, a PVC's or a workload's inline volume's. Reclaim is a PV's policy.
	Claim, Driver, Reclaim string

	// These are as in Kubernetes. Spec is merged into what the keys above make.
	Spec, Status, Data                              map[string]any
	Rules, Subjects, RoleRef, Webhooks, Provisioner any
	AggregationRule, ImagePullSecrets               any

	id ident.Object
	// made is set for what a controller made, which is in no manifest.
	made bool
}

// expand reads one object, and adds those that its keys stand for.
func (b *builder) expand(name string, value any) []*Object {
	o := &Object{id: b.id(name)}
	b.decode(value, o)
	all := []*Object{o}
	if len(o.May)+len(o.MayHere) > 0 {
		all = append(all, &Object{id: object.ServiceAccount.Object(o.id.Namespace, o.id.Name)})
		all = append(all, b.grant(o, object.ClusterRole.Object("", o.id.Namespace+"-"+o.id.Name), object.ClusterRoleBinding, o.May)...)
		all = append(all, b.grant(o, object.Role.Object(o.id.Namespace, o.id.Name), object.RoleBinding, o.MayHere)...)
	}
	for _, each := range all {
		each.Absent, each.Release = o.Absent, o.Release
	}
	if o.Pods > 0 && o.id.Kind == object.Deployment {
		set := &Object{id: object.ReplicaSet.Object(o.id.Namespace, o.id.Name), Owners: []string{name}, made: true}
		all, name = append(all, set), set.id.String()
	}
	for i := range o.Pods {
		pod := &Object{
			id: object.Pod.Object(o.id.Namespace, fmt.Sprintf("%s-%d", o.id.Name, i)), Owners: []string{name}, made: true,
			Labels: map[string]string{"app": o.id.Name}, Image: o.Image, Node: o.Node, Driver: o.Driver, Mounts: append([]string{}, o.Mounts...),
		}
		for _, template := range o.Templates {
			pod.Mounts = append(pod.Mounts, fmt.Sprintf("PVC %s/%s-%s", o.id.Namespace, template, pod.id.Name))
		}
		all = append(all, pod)
	}
	return all
}

func (b *builder) grant(workload *Object, role ident.Object, binding ident.Kind, entries []string) []*Object {
	if len(entries) == 0 {
		return nil
	}
	var rules []fields
	for _, entry := range entries {
		verb, group, resource := "*", "*", "*"
		if words := strings.Fields("update " + entry); entry != "*" {
			kind := b.kind(words[len(words)-1])
			verb, group, resource = words[len(words)-2], kind.Group, b.serve(kind).Plural
		}
		rules = append(rules, fields{"apiGroups": []string{group}, "resources": []string{resource}, "verbs": []string{verb}})
	}
	return []*Object{{id: role, Rules: rules}, {
		id: binding.Object(role.Namespace, role.Name), RoleRef: fields{"kind": role.Kind.Kind, "name": role.Name},
		Subjects: []fields{{"kind": "ServiceAccount", "namespace": workload.id.Namespace, "name": workload.id.Name}},
	}}
}

// manifest is an object as a chart has it.
func (b *builder) manifest(o *Object) fields {
	annotations := map[string]string{}
	maps.Copy(annotations, o.Annotations)
	if o.Keep {
		annotations[object.PolicyAnnotation] = "keep"
	}
	if o.Hook != "" {
		annotations[object.HookAnnotation] = o.Hook
	}
	switch {
	case o.id.Kind == object.PV:
		annotations["pv.kubernetes.io/provisioned-by"] = o.Driver
	case o.id.Kind == object.PVC && o.Driver != "":
		annotations["volume.kubernetes.io/storage-provisioner"] = o.Driver
	}
	spec := b.spec(o)
	merge(spec, o.Spec)
	body := fields{
		"apiVersion": apiVersion(o.id.Kind), "kind": o.id.Kind.Kind, "spec": spec, "data": o.Data,
		"metadata": fields{"namespace": o.id.Namespace, "name": o.id.Name, "labels": o.Labels, "annotations": annotations},
		"rules":    o.Rules, "subjects": o.Subjects, "roleRef": o.RoleRef, "webhooks": o.Webhooks, "provisioner": o.Provisioner,
		"aggregationRule": o.AggregationRule, "imagePullSecrets": o.ImagePullSecrets,
	}
	if o.Calls != "" && o.Webhooks == nil {
		all := []string{"*"}
		body["webhooks"] = []fields{{
			"clientConfig": b.service(o.Calls), "rules": []fields{{"apiGroups": all, "resources": all, "operations": []string{"DELETE"}}},
		}}
	}
	return body
}

func (b *builder) service(name string) fields {
	id := b.id(name)
	return fields{"service": fields{"namespace": id.Namespace, "name": id.Name}}
}

func (b *builder) spec(o *Object) fields {
	switch kind := o.id.Kind; {
	case kind == object.Pod:
		return b.podSpec(o)
	case kind == object.Deployment, kind == object.StatefulSet, kind == object.DaemonSet, kind == object.Job:
		var templates []fields
		for _, name := range o.Templates {
			templates = append(templates, fields{"metadata": fields{"name": name}})
		}
		pod := fields{"metadata": fields{"labels": fields{"app": o.id.Name}}, "spec": b.podSpec(o)}
		return fields{"replicas": 1, "template": pod, "volumeClaimTemplates": templates}
	case kind == object.CronJob:
		return fields{"jobTemplate": fields{"spec": fields{"template": fields{"spec": b.podSpec(o)}}}}
	case kind == object.PV:
		spec := fields{"csi": fields{"driver": o.Driver, "volumeHandle": "vol-" + o.id.Name}, "persistentVolumeReclaimPolicy": cmp.Or(o.Reclaim, "Delete")}
		if o.Claim != "" {
			claim := b.id(o.Claim)
			spec["claimRef"] = fields{"namespace": claim.Namespace, "name": claim.Name, "uid": UID(claim)}
		}
		return spec
	case o.Selects != "" && kind == object.PDB:
		return fields{"selector": fields{"matchLabels": fields{"app": o.Selects}}}
	case o.Selects != "":
		return fields{"selector": fields{"app": o.Selects}}
	case o.Calls != "" && kind == object.CRD:
		return fields{"conversion": fields{"webhook": fields{"clientConfig": b.service(o.Calls)}}}
	case o.Calls != "" && kind == object.APIService:
		spec := b.service(o.Calls)
		_, spec["group"], _ = strings.Cut(o.id.Name, ".")
		return spec
	}
	return fields{}
}

func (b *builder) podSpec(o *Object) fields {
	var volumes []fields
	for _, name := range o.Mounts {
		switch id := b.id(name); id.Kind {
		case object.PVC:
			volumes = append(volumes, fields{"persistentVolumeClaim": fields{"claimName": id.Name}})
		case object.Secret:
			volumes = append(volumes, fields{"secret": fields{"secretName": id.Name}})
		default:
			volumes = append(volumes, fields{"configMap": fields{"name": id.Name}})
		}
	}
	if o.Driver != "" {
		volumes = append(volumes, fields{"csi": fields{"driver": o.Driver}})
	}
	spec := fields{"containers": []fields{{"image": cmp.Or(o.Image, "registry.test/"+o.id.Name+":1")}}, "volumes": volumes, "nodeName": o.Node}
	if len(o.May)+len(o.MayHere) > 0 {
		spec["serviceAccountName"] = o.id.Name
	}
	return spec
}

// liveBody is an object as the API server has it.
func (b *builder) liveBody(o *Object) fields {
	body := b.manifest(o)
	body["status"] = o.Status
	metadata := body["metadata"].(fields)
	merge(metadata, fields{"uid": UID(o.id), "resourceVersion": "1", "creationTimestamp": cmp.Or(o.Created, Now.Add(-time.Hour)), "finalizers": o.Finalizers})
	if o.Terminating {
		metadata["deletionTimestamp"] = Now.Add(-time.Minute)
	}
	var owners []fields
	for _, name := range o.Owners {
		id := b.id(name)
		owners = append(owners, fields{"apiVersion": apiVersion(id.Kind), "kind": id.Kind.Kind, "name": id.Name, "uid": UID(id)})
	}
	metadata["ownerReferences"] = owners

	annotations, manager := metadata["annotations"].(map[string]string), o.Manager
	if o.Release != "" {
		annotations[object.ReleaseNamespaceAnnotation], annotations[object.ReleaseNameAnnotation] = o.Release.Namespace(), o.Release.Name()
		manager = cmp.Or(manager, "helm")
	}
	managed := fields{}
	for key := range annotations {
		managed["f:"+key] = fields{}
	}
	metadata["managedFields"] = []fields{{"manager": manager, "fieldsV1": fields{"f:metadata": fields{"f:annotations": managed}}}}
	return body
}
