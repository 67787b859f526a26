package settings

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
)

func TestAnExactKindBeatsItsGroup(t *testing.T) {
	var s Settings
	require.NoError(t, s.Set("DeleteKinds", "*.velero.io, topic.KAFKA.example.com, persistentvolumeclaim, Job.batch"))
	require.NoError(t, s.Set("KeepKinds", "Backup.velero.io, *.kafka.example.com"))

	for kind, want := range map[string]string{
		"Schedule.velero.io":      "delete",
		"Backup.velero.io":        "keep",
		"Topic.kafka.example.com": "delete",
		"User.kafka.example.com":  "keep",
		"PersistentVolumeClaim":   "delete",
		"Job.batch":               "delete",
		"Backup.sub.velero.io":    "",
		"Job.example.com":         "",
		"Service":                 "",
	} {
		assert.Equal(t, want == "delete", s.DeletesKind(ident.ParseKind(kind)), kind)
		assert.Equal(t, want == "keep", s.KeepsKind(ident.ParseKind(kind)), kind)
	}
}

func TestAKindInBothListsIsRefused(t *testing.T) {
	s := Settings{KeepKinds: Kinds{"Backup.velero.io"}}
	assert.ErrorContains(t, s.Set("DeleteKinds", "Job.batch,backup.velero.io"), "is in both DeleteKinds and KeepKinds")
	assert.Empty(t, s.DeleteKinds)
}

func TestAKindThatCouldMatchNothingIsRefused(t *testing.T) {
	for _, entry := range []string{"Backup", "*", "*.", "*.*", "Service.v1", "Service.core", ".velero.io", "velero.io/Backup", "Back*.velero.io", "Backup.velero.io/v1"} {
		assert.ErrorContains(t, new(Settings).Set("KeepKinds", entry), "is not a kind with its API group", entry)
	}
}

func TestUnmatchedFindsAPlural(t *testing.T) {
	list := Kinds{"backups.velero.io", "backup.velero.io", "*.velero.io", "*.example.com"}
	assert.Equal(t, []string{"backups.velero.io", "*.example.com"}, list.Unmatched([]ident.Kind{ident.ParseKind("Backup.velero.io")}))
}
