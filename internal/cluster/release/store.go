package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/helmteardown/helm-teardown/internal/cluster/kube"
	"github.com/helmteardown/helm-teardown/internal/model/ident"
	"github.com/helmteardown/helm-teardown/internal/model/report"
)

const (
	recordPrefix = "sh.helm.release.v1."
	// patience is how long one request for records may hold up a look at all releases. Decoding does not
	// count against it: that is slow only while the processor is busy, and always ends.
	patience = 10 * time.Second
)

// Storage lists the kinds in which Helm stores records.
var Storage = []ident.Kind{kube.Secret, kube.ConfigMap}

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
	return report.Cause{
		Code: report.RecordUndecodable, Object: e.Record.String(), Exact: e.Record.Exact(),
		Detail: "is a Helm record that " + fault + ", so what it installed is unknown",
	}
}

// RecordOf gives the release that an object is a Helm record of, if it is one.
func RecordOf(o *kube.Object) (ident.Release, bool) {
	if !slices.Contains(Storage, o.ID.Kind) || o.Labels["owner"] != "helm" || o.Labels["name"] == "" || !strings.HasPrefix(o.ID.Name, recordPrefix) {
		return "", false
	}
	return ident.NewRelease(o.ID.Namespace, o.Labels["name"]), true
}

func revision(record *kube.Object) int {
	n, _ := strconv.Atoi(record.ID.Name[strings.LastIndex(record.ID.Name, ".v")+len(".v"):]) // decode checks it
	return n
}

// Store loads releases, and decodes each set of records once. It is safe for concurrent use.
type Store struct {
	client  *kube.Client
	decoded sync.Map // ident.Release to cached
}

type cached struct {
	key     string
	content *Content
}

// NewStore makes an empty Store.
func NewStore(client *kube.Client) *Store { return &Store{client: client} }

// Load reads a release as it is now.
func (s *Store) Load(ctx context.Context, id ident.Release) (*Release, error) {
	if id == ident.Cluster {
		return Absent(id), nil
	}
	found := make([][]*kube.Object, len(Storage))
	err := kube.Each(Storage, func(i int, kind ident.Kind) (err error) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		found[i], err = s.client.List(ctx, kube.Query{Kind: kind, Namespace: id.Namespace(), Labels: "owner=helm,name=" + id.Name()})
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.Decode(ctx, id, slices.DeleteFunc(slices.Concat(found...), func(o *kube.Object) bool {
		_, ok := RecordOf(o)
		return !ok
	}))
}

// Decode reads a release from the metadata of its records. One undecodable revision fails it whole.
func (s *Store) Decode(ctx context.Context, id ident.Release, records []*kube.Object) (*Release, error) {
	if len(records) == 0 {
		s.decoded.Delete(id)
		return Absent(id), nil
	}
	slices.SortStableFunc(records, func(a, b *kube.Object) int { return cmp.Compare(revision(a), revision(b)) })
	r := &Release{ID: id, Records: records, Journal: readJournal(records[len(records)-1])}

	// Helm changes these labels whenever it rewrites a record. Our journal does not.
	var key strings.Builder
	for _, record := range records {
		fmt.Fprintln(&key, record.UID, record.Labels["status"], record.Labels["modifiedAt"])
	}
	if hit, ok := s.decoded.Load(id); ok && hit.(cached).key == key.String() {
		r.Content = hit.(cached).content
		return r, nil
	}
	revisions := make([]*Content, len(records))
	known := parsed{}
	for i, record := range records {
		request, cancel := context.WithTimeout(ctx, patience)
		full, err := s.client.GetFull(request, record.ID)
		cancel()
		if err != nil {
			return nil, err
		} else if full == nil {
			return nil, kube.ErrChanged
		}
		if revisions[i], err = decode(id, full, known); err != nil {
			return nil, err
		}
	}
	r.Content = unite(revisions)
	s.decoded.Store(id, cached{key.String(), r.Content})
	return r, nil
}
