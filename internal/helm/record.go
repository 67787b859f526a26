package helm

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

const recordPrefix = "sh.helm.release.v1."

// Storage lists the kinds in which Helm stores records.
var Storage = []ident.Kind{object.Secret, object.ConfigMap}

// RecordOf gives the release that an object is a Helm record of, if it is one.
func RecordOf(o *object.Object) (ident.Release, bool) {
	if !strings.HasPrefix(o.ID.Name, recordPrefix) || !o.Is(Storage...) {
		return "", false
	}
	if o.Labels["owner"] != "helm" || o.Labels["name"] == "" {
		return "", false
	}
	return ident.NewRelease(o.ID.Namespace, o.Labels["name"]), true
}

// RevisionOf is the number at the end of a record's name.
func RevisionOf(record *object.Object) int {
	n, _ := strconv.Atoi(record.ID.Name[strings.LastIndex(record.ID.Name, ".v")+len(".v"):]) // a record without one counts as the oldest
	return n
}

// UndecodableError means that a record exists but cannot be understood. That is never "not installed".
type UndecodableError struct {
	Record   ident.Object
	TooLarge bool
}

func (e UndecodableError) Error() string { return e.Cause().Headline() }

// Cause names the record. It leaves out the decoder's message, which can quote the content.
func (e UndecodableError) Cause() report.Cause {
	fault := "cannot be decoded"
	if e.TooLarge {
		fault = fmt.Sprintf("unzips to more than %d MiB", maxInflated>>20)
	}
	return *report.About(e.Record, report.RecordUndecodable, "is a Helm record that "+fault+", so what it installed is unknown")
}
