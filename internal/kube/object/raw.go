package object

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Lenient has the JSON decoder accept all that Kubernetes and Helm accept.
var Lenient = json.JoinOptions(json.MatchCaseInsensitiveNames(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Raw is the part of an object's JSON that is worth decoding.
type Raw struct {
	Metadata metav1.ObjectMeta
	// Spec and Status are decoded only on demand. Those of most custom resources never matter.
	Spec, Status jsontext.Value

	Data, Rules, Subjects, RoleRef, Webhooks, AggregationRule, ImagePullSecrets any
}

// Body gives the fields beside the metadata.
func (r *Raw) Body() Body {
	return Body{
		"spec": decode(r.Spec), "status": decode(r.Status), "data": r.Data, "rules": r.Rules, "subjects": r.Subjects,
		"roleRef": r.RoleRef, "webhooks": r.Webhooks, "aggregationRule": r.AggregationRule, "imagePullSecrets": r.ImagePullSecrets,
	}
}

// decode gives nil for a field that is missing.
func decode(field jsontext.Value) (value any) {
	if len(field) > 0 {
		_ = json.Unmarshal(field, &value, Lenient) // it was checked when the object was read
	}
	return value
}
