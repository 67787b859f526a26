package ident

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Kind is a Kubernetes kind, whatever its version. Group is empty for the core group.
type Kind struct{ Group, Kind string }

// String gives "Kind.group", or "Kind" in the core group.
func (k Kind) String() string { return strings.TrimSuffix(k.Kind+"."+k.Group, ".") }

// ParseKind is the inverse of Kind.String.
func ParseKind(s string) Kind {
	kind, group, _ := strings.Cut(s, ".")
	return Kind{Group: group, Kind: kind}
}

// Object names the object of this kind. The namespace is empty at cluster scope.
func (k Kind) Object(namespace, name string) Object {
	return Object{Kind: k, Namespace: namespace, Name: name}
}

// MarshalText writes the form of String.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads the form of String.
func (k *Kind) UnmarshalText(text []byte) error {
	*k = ParseKind(string(text))
	return nil
}

// Object names one Kubernetes object.
type Object struct {
	Kind      Kind
	Namespace string
	Name      string
}

// String is for people: "Ingress shop/web".
func (o Object) String() string { return o.Kind.Kind + " " + o.Path() }

// Path gives "namespace/name", or "name" at cluster scope.
func (o Object) Path() string { return strings.TrimPrefix(o.Namespace+"/"+o.Name, "/") }

// Exact is the form that ParseObject reads: "Ingress.networking.k8s.io/shop/web".
func (o Object) Exact() string { return o.Kind.String() + "/" + o.Path() }

var kindPattern = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*(\.[a-z0-9][-a-z0-9.]*)?$`)

// ParseObject reads "Kind[.group]/[namespace/]name" as a user types it. It refuses wildcards, and a kind in lower case.
func ParseObject(s string) (o Object, err error) {
	if o.UnmarshalText([]byte(s)) != nil || !kindPattern.MatchString(o.Kind.String()) || strings.ContainsAny(s, "*% \t\r\n") {
		return Object{}, notAnObject(s)
	}
	if o.Namespace != "" {
		err = CheckNamespace(o.Namespace)
	}
	return o, err
}

func notAnObject(s string) error {
	return fmt.Errorf("%.200q is not Kind[.group]/[namespace/]name, such as Ingress.networking.k8s.io/shop/web", s)
}

// MarshalText writes the exact form.
func (o Object) MarshalText() ([]byte, error) { return []byte(o.Exact()), nil }

// UnmarshalText reads the exact form of any object. A Role's name may have a space in it, and a kind may be in lower case.
func (o *Object) UnmarshalText(text []byte) error {
	parts := strings.Split(string(text), "/")
	if len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
		return notAnObject(string(text))
	}
	*o = ParseKind(parts[0]).Object("", parts[len(parts)-1])
	if len(parts) == 3 {
		o.Namespace = parts[1]
	}
	return nil
}
