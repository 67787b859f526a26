package spelling

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMeantIsTheNearestWord(t *testing.T) {
	known := []string{"needs", "releases", "release", "namespace"}
	for word, want := range map[string]string{
		"NEEDS": "needs", "nedes": "needs", "need": "needs", "name_space": "namespace", "namepsac": "namespace", "Release": "release",
		"nod": "", "name": "", "": "",
	} {
		meant, ok := Meant(word, known)
		assert.Equal(t, want, meant, word)
		assert.Equal(t, want != "", ok, word)
	}
}
