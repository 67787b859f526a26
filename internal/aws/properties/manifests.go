package properties

import (
	"encoding/json"
	"fmt"

	"github.com/helmteardown/helm-teardown/internal/api/ident"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

// ReadManifests is the property that has a Delete read the stack's manifests. Without it the role needs no right to.
const ReadManifests = "ReadManifests"

// The values of ReadManifests.
const (
	ManifestsInStack = "stack"
	// ManifestsNested also reads those of the stacks that are nested in it.
	ManifestsNested = "nested"
)

func checkReadManifests(value string) error {
	if value != ManifestsInStack && value != ManifestsNested {
		return fmt.Errorf("%.40q is not %s or %s", value, ManifestsInStack, ManifestsNested)
	}
	return nil
}

// WithManifests adds the manifests that fit in the workflow's input, the retained ones first. The others are left
// to CloudFormation, because to fail here would leave a stack that no override can get deleted.
func (r Request) WithManifests(manifests []ident.Manifest) (Request, error) {
	room := workflow.MaxInputBytes - len(r.Encoded) - len(`,"Manifests":[]`)
	for _, retained := range []bool{true, false} {
		for _, m := range manifests {
			encoded, _ := json.Marshal(m) // plain data
			if size := len(encoded) + len(","); m.Retained == retained && size <= room {
				r.Input.Manifests, room = append(r.Input.Manifests, m), room-size
			}
		}
	}
	return r.Encode()
}
