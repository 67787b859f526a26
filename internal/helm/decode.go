package helm

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"

	"github.com/helmteardown/helm-teardown/internal/kube/object"
)

// maxInflated bounds a record's size once unzipped. Kubernetes stores at most 1 MiB of it, which a chart's
// text inflates to some 15 times that, and repeated bytes to more than the worker's memory.
const maxInflated = 32 << 20

// Revision is what one record holds. It is shared between readers, and never changed.
type Revision struct {
	Chart string
	// Namespace is where the record says that the release was installed.
	Namespace     string
	Status        release.Status
	FirstDeployed time.Time
	Items         []Item
	// Hooks are in the order that Helm would run them.
	Hooks []Hook
	// CRDs names the definitions in the chart's crds/ folder. Helm does not store a subchart's.
	CRDs []string
}

// Settled reports whether Helm finished this revision, so that it removed what only older ones held.
func (r *Revision) Settled() bool {
	return slices.Contains([]release.Status{release.StatusDeployed, release.StatusSuperseded, release.StatusUninstalled}, r.Status)
}

// stored is Helm's record without the chart's templates and values. Those are most of its size, and
// Helm's own decoder would build them all in memory.
type stored struct {
	Name, Namespace string
	Info            *release.Info
	Manifest        string
	Hooks           []*release.Hook
	Chart           struct {
		Metadata struct{ Name string }
		Files    []*chart.File
	}
}

// Decode reads one record, given the text of its data.release field. If any part of it makes no sense,
// that is an UndecodableError.
func Decode(record *object.Object, field string) (*Revision, error) {
	undecodable := UndecodableError{Record: record.ID}
	text, err := unpack(record, field)
	if undecodable.TooLarge = len(text) > maxInflated; err != nil || undecodable.TooLarge {
		return nil, undecodable
	}
	var s stored
	if json.Unmarshal(text, &s, object.Lenient) != nil || s.Info == nil || s.Name != record.Labels["name"] {
		return nil, undecodable
	}
	r := &Revision{Chart: s.Chart.Metadata.Name, Namespace: s.Namespace, Status: s.Info.Status, FirstDeployed: s.Info.FirstDeployed.Time}
	var ok bool
	if r.Items, ok = items(s.Manifest); !ok {
		return nil, undecodable
	}
	if r.Hooks, ok = decodeHooks(record, s.Info, s.Hooks); !ok {
		return nil, undecodable
	}
	files := chart.Chart{Files: slices.DeleteFunc(s.Chart.Files, isNil)}
	for _, file := range files.CRDObjects() {
		definitions, _ := items(string(file.File.Data)) // they are only evidence for the order
		for _, definition := range definitions {
			r.CRDs = append(r.CRDs, definition.ID.Name)
		}
	}
	return r, nil
}

// unpack undoes Helm's encoding, which is gzip and then base64. The API server encodes a Secret's data once more.
func unpack(record *object.Object, field string) ([]byte, error) {
	var encoded io.Reader = bytes.NewBufferString(field)
	if record.Is(object.Secret) {
		encoded = base64.NewDecoder(base64.StdEncoding, encoded)
	}
	data, err := io.ReadAll(base64.NewDecoder(base64.StdEncoding, encoded))
	if err != nil || bytes.HasPrefix(data, []byte("{")) { // Helm also reads records that are not zipped
		return data, err
	}
	text, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(text, maxInflated+1))
}

func isNil[T any](p *T) bool { return p == nil }
