package ident

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestExactNamesReadBack(t *testing.T) {
	for exact, shown := range map[string]string{
		"Ingress.networking.k8s.io/shop/web":                   "Ingress shop/web",
		"Namespace/shop":                                       "Namespace shop",
		"ClusterRole.rbac.authorization.k8s.io/system:a.b:c-d": "ClusterRole system:a.b:c-d",
	} {
		o, err := ParseObject(exact)
		require.NoError(t, err)
		assert.Equal(t, exact, o.Exact())
		assert.Equal(t, shown, o.String())
	}
}

func TestInexactNamesAreRefused(t *testing.T) {
	for _, s := range []string{"", "Ingress", "ingress/shop/web", "Ingress/shop/*", "Ingress//web", "Ingress/a/b/c", "Ingress/Shop/web", "Ingress shop/web"} {
		_, err := ParseObject(s)
		assert.Error(t, err, s)
	}
}

func TestAnyObjectSurvivesItsText(t *testing.T) {
	for _, o := range []Object{
		ParseKind("postgresql.acid.zalan.do").Object("shop", "db"),
		ParseKind("ClusterRole.rbac.authorization.k8s.io").Object("", "all readers: *"),
	} {
		var read Object
		require.NoError(t, read.UnmarshalText([]byte(o.Exact())))
		assert.Equal(t, o, read)
	}
}
