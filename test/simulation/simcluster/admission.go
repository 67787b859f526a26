package simcluster

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// Webhook gives the reason for refusing an operation (CREATE, UPDATE or DELETE), or nothing to allow it.
// It must not call the cluster.
type Webhook func(operation string, o *Object) (refusal string)

// Answer sets what the webhook of this name answers while it runs. Any other webhook allows everything.
func (c *Cluster) Answer(name string, webhook Webhook) {
	c.change(func() { c.webhooks[name] = webhook })
}

// The caller of each method below holds the lock.

// admit calls the webhooks that the stored configurations select for a request.
func (c *Cluster) admit(operation string, o *Object) error {
	if o.ID.Kind.Group == object.ValidatingWebhooks.Group {
		return nil // so that a broken webhook can always be removed
	}
	for _, configuration := range slices.Concat(c.all(object.MutatingWebhooks), c.all(object.ValidatingWebhooks)) {
		for _, webhook := range configuration.Body.Maps("webhooks") {
			if !c.selects(webhook, operation, o) {
				continue
			}
			if err := c.call(webhook, operation, o); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Cluster) call(webhook object.Body, operation string, o *Object) error {
	name := webhook.Text("name")
	if !c.answers(webhook.Map("clientConfig", "service")) {
		if webhook.Text("failurePolicy") == "Ignore" {
			return nil
		}
		return apierrors.NewInternalError(fmt.Errorf("failed calling webhook %q: no endpoints available for service", name))
	}
	if answer := c.webhooks[name]; answer != nil {
		if refusal := answer(operation, o); refusal != "" {
			message := fmt.Sprintf("admission webhook %q denied the request: %s", name, refusal)
			return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: http.StatusBadRequest, Message: message}}
		}
	}
	return nil
}

func (c *Cluster) selects(webhook object.Body, operation string, o *Object) bool {
	covered := slices.ContainsFunc(webhook.Maps("rules"), func(rule object.Body) bool {
		return covers(rule, c.kinds[o.ID.Kind].resource) && lists(rule.Texts("operations"), operation)
	})
	if !covered {
		return false
	}
	namespace := c.objects[object.Namespace.Object("", o.Namespace)]
	if o.ID.Kind == object.Namespace {
		namespace = o
	}
	return matches(webhook.Selector("objectSelector"), o) && matches(webhook.Selector("namespaceSelector"), namespace)
}

func matches(selector labels.Selector, o *Object) bool {
	return selector == nil || o == nil || selector.Matches(labels.Set(o.Labels))
}

// covers reports whether a rule of a webhook or a role names a resource.
func covers(rule object.Body, resource object.Resource) bool {
	return lists(rule.Texts("apiGroups"), resource.Kind.Group) && lists(rule.Texts("resources"), resource.Plural)
}

func lists(list []string, item string) bool {
	return slices.Contains(list, "*") || slices.Contains(list, item)
}

// answers reports whether a Service exists and selects a ready pod. Without a Service the server is elsewhere, and answers.
func (c *Cluster) answers(reference object.Body) bool {
	if reference == nil {
		return true
	}
	service := c.objects[object.Service.Object(reference.Text("namespace"), reference.Text("name"))]
	if service == nil {
		return false
	}
	selector := labels.SelectorFromValidatedSet(service.Body.Strings("spec", "selector"))
	return !selector.Empty() && slices.ContainsFunc(c.all(object.Pod), func(pod *Object) bool {
		return pod.Namespace == service.Namespace && matches(selector, pod) && serving(pod)
	})
}

// convert fails if a kind has a conversion webhook that does not answer. Every object is taken to need converting.
func (c *Cluster) convert(kind ident.Kind) error {
	if object.BuiltIn(kind) {
		return nil
	}
	crd := c.objects[object.CRD.Object("", c.kinds[kind].resource.CRDName())]
	if crd == nil || c.answers(crd.Body.Map("spec", "conversion", "webhook", "clientConfig", "service")) {
		return nil
	}
	return apierrors.NewInternalError(errors.New("conversion webhook for " + kind.Group + "/v1alpha1, Kind=" + kind.Kind + " failed: no endpoints available"))
}

// down maps each group whose APIService does not answer to that APIService's name.
func (c *Cluster) down() map[string]string {
	groups := map[string]string{}
	for _, service := range c.all(object.APIService) {
		if !c.answers(service.Body.Map("spec", "service")) {
			groups[service.Body.Text("spec", "group")] = service.Name
		}
	}
	return groups
}
