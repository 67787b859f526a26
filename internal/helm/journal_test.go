package helm

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

func TestVersion1OfTheJournalAndTheDescendantsStillOpens(t *testing.T) {
	var record object.Object
	record.Annotations = map[string]string{
		"helm-teardown/journal":     `{"version":1,"phase":"resources","passed":["pre-delete Job.batch/shop/backup"],"confirmed":"record"}`,
		"helm-teardown/descendants": `{"version":1,"uids":["owned"],"ownerless":["orphaned"],"strays":["stray"]}`,
	}

	assert.Equal(t, Journal{
		Version: 1, Phase: "resources", Passed: []string{"pre-delete Job.batch/shop/backup"}, Confirmed: "record",
		Descendants: Descendants{"owned": false, "orphaned": true}, Strays: []types.UID{"stray"},
	}, readJournal(&record))
}
