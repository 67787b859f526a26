package release

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"io"
	"slices"

	helm "helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
)

// maxInflated bounds a record's size once unzipped. Kubernetes stores at most 1 MiB of it, which a chart's
// text inflates to some 15 times that, and repeated bytes to more than the worker's memory.
const maxInflated = 32 << 20

// decoding lets two records be decoded at a time.
var decoding = make(chan struct{}, 2)

// oneRecord feeds Helm's decoder, which is private to its storage drivers.
type oneRecord struct {
	typedcorev1.SecretInterface
	data []byte
}

func (r oneRecord) List(context.Context, metav1.ListOptions) (*corev1.SecretList, error) {
	return &corev1.SecretList{Items: []corev1.Secret{{Data: map[string][]byte{"release": r.data}}}}, nil
}

// decode reads one revision. If any part of it makes no sense, that is an UndecodableError.
func decode(id ident.Release, record *kube.Object, known parsed) (*Content, error) {
	decoding <- struct{}{}
	defer func() { <-decoding }()

	data := []byte(record.Text("data", "release"))
	if record.ID.Kind == kube.Secret {
		data, _ = base64.StdEncoding.AppendDecode(nil, data) // the API server encoded it
	}
	if tooLarge(data) {
		return nil, UndecodableError{Record: record.ID, TooLarge: true}
	}
	content := parse(id, record, data, known)
	if content == nil {
		return nil, UndecodableError{Record: record.ID}
	}
	return content, nil
}

// tooLarge measures what Helm's decoder would read into memory whole. Any other fault is that decoder's to find.
func tooLarge(data []byte) bool {
	text, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(data)))
	if err != nil {
		return false
	}
	size, _ := io.CopyN(io.Discard, text, maxInflated+1)
	return size > maxInflated
}

func parse(id ident.Release, record *kube.Object, data []byte, known parsed) *Content {
	// The driver's List skips what it cannot decode, where its Get would panic.
	decoded, err := driver.NewSecrets(oneRecord{data: data}).List(func(*helm.Release) bool { return true })
	if err != nil || len(decoded) != 1 || decoded[0].Info == nil || decoded[0].Name != id.Name() {
		return nil
	}
	stored := decoded[0]
	content := &Content{Namespace: cmp.Or(stored.Namespace, id.Namespace()), status: stored.Info.Status}
	id = ident.NewRelease(content.Namespace, id.Name())
	var ok bool
	if content.Items, ok = known.items(id, stored.Manifest); !ok {
		return nil
	}
	if content.Hooks, ok = decodeHooks(id, record, stored.Hooks); !ok {
		return nil
	}
	if stored.Chart != nil {
		content.Chart = stored.Chart.Name()
		stored.Chart.Files = slices.DeleteFunc(stored.Chart.Files, isNil)
		for _, file := range stored.Chart.CRDObjects() {
			definitions, _ := known.items(id, string(file.File.Data)) // they are only evidence for the order
			for _, definition := range definitions {
				content.CRDs = append(content.CRDs, definition.ID.Name)
			}
		}
	}
	return content
}

func isNil[T any](p *T) bool { return p == nil }
