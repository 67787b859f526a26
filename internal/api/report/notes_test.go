package report

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRepeatedNotesFoldAndNotesWithIDsOfTheirOwnDoNot(t *testing.T) {
	var r Report
	for i := range 9 {
		r.Notes = append(r.Notes,
			Note{Kind: Kept, Release: "ops/operator", Object: fmt.Sprintf("CustomResourceDefinition kind%d.example.com", i), Text: "kept by its policy"},
			Note{Kind: Kept, Object: fmt.Sprint("PersistentVolume pv", i), Text: fmt.Sprint("volume vol-", i)})
	}
	r.Notes = append(r.Notes, Note{Kind: Kept, Release: "shop/store", Object: "Secret shop/key", Text: "kept by its policy"})

	text := r.Text()

	assert.Contains(t, text, "  CustomResourceDefinition kind0.example.com, kind1.example.com, kind2.example.com and 6 more; Secret shop/key: kept by its policy\n")
	assert.Contains(t, text, "--verbose")
	for _, note := range r.Notes {
		assert.Contains(t, r.Verbose(), note.String())
		if note.Text != "kept by its policy" {
			assert.Contains(t, text, note.String())
		}
	}
}
