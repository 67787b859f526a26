package kuberig

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
)

// Capture is what Helm and people put into a cluster, real records included. Restoring it is many times
// quicker than installing again.
type Capture []*unstructured.Unstructured

// Capture reads all that has been added to the cluster, but for what controllers would make again.
func (c *Cluster) Capture(ctx context.Context) (capture Capture, err error) {
	added, err := c.Added(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range added.Names() {
		if meta := added[name]; len(meta.OwnerReferences) > 0 || name == "ServiceAccount/"+meta.Namespace+"/default" {
			continue
		}
		o, err := c.Get(ctx, name)
		if err != nil {
			return nil, err
		}
		for _, field := range []string{"metadata.uid", "metadata.resourceVersion", "status", "spec.clusterIP", "spec.clusterIPs"} {
			unstructured.RemoveNestedField(o.Object, strings.Split(field, ".")...)
		}
		capture = append(capture, o)
	}
	return capture, nil
}

// Restore creates the captured objects that are missing, and waits for the cluster to settle.
func (c *Cluster) Restore(ctx context.Context, capture Capture) error {
	// An earlier teardown's admission policy would refuse the load balancers.
	bindings := c.Client.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings()
	if err := bindings.Delete(ctx, "helm-teardown", metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	if err := c.Create(ctx, capture); err != nil {
		return err
	}
	return c.Settle(ctx)
}

// Create is Restore without the wait.
func (c *Cluster) Create(ctx context.Context, capture Capture) error {
	created := make([]bool, len(capture)) // a Service that is created again fails over its own node port
	for _, containers := range []bool{true, false} {
		err := until(ctx, "the captured objects", func(ctx context.Context) error {
			kinds, err := c.kinds()
			if err != nil {
				return err
			}
			var group errgroup.Group
			group.SetLimit(8)
			for i, o := range capture {
				if created[i] || slices.Contains([]string{"Namespace", "CustomResourceDefinition"}, o.GetKind()) != containers {
					continue
				}
				group.Go(func() error {
					resource, served := kinds[ident.Kind{Group: o.GroupVersionKind().Group, Kind: o.GetKind()}]
					if !served {
						return errors.New(o.GetKind() + " is not served")
					}
					if _, err := c.Dynamic.Resource(resource).Namespace(o.GetNamespace()).Create(ctx, o, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
						return err
					}
					created[i] = true
					return nil
				})
			}
			return group.Wait()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Replace gives a copy with text replaced everywhere, inside Helm's records too.
func (capture Capture) Replace(oldnew ...string) (Capture, error) {
	replacer := strings.NewReplacer(oldnew...)
	var copies Capture
	for _, o := range capture {
		o = o.DeepCopy()
		if field, isRecord, _ := unstructured.NestedString(o.Object, "data", "release"); isRecord {
			rewritten, err := RewriteRecord(field, replacer)
			if err != nil {
				return nil, err
			}
			o.Object["data"] = map[string]any{"release": rewritten}
		}
		text, err := o.MarshalJSON()
		if err == nil {
			err = o.UnmarshalJSON([]byte(replacer.Replace(string(text))))
		}
		if err != nil {
			return nil, err
		}
		copies = append(copies, o)
	}
	return copies, nil
}

// RewriteRecord edits the JSON inside the data.release field of a Secret that Helm wrote.
func RewriteRecord(field string, replacer *strings.Replacer) (string, error) {
	encoding := base64.StdEncoding
	zipped, err := gzip.NewReader(base64.NewDecoder(encoding, base64.NewDecoder(encoding, strings.NewReader(field))))
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(zipped)
	if err != nil {
		return "", err
	}
	var out bytes.Buffer
	zipper := gzip.NewWriter(&out)
	_, err = replacer.WriteString(zipper, string(text))
	if err = errors.Join(err, zipper.Close()); err != nil {
		return "", err
	}
	return encoding.EncodeToString(encoding.AppendEncode(nil, out.Bytes())), nil
}
