package workflow

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/helmteardown/helm-teardown/internal/api/report"
)

func TestFindingsThatDoNotFitStayCountedAndThoseAboutVolumesStayLongest(t *testing.T) {
	const claims = 1000
	volume := report.Note{Kind: report.Kept, Object: "PersistentVolume data", Text: "volume vol-0123"}
	var s State
	for i := range claims {
		s.Findings = append(s.Findings, report.Note{Kind: report.Kept, Object: fmt.Sprint("PersistentVolumeClaim shop/data-", i)})
	}
	s.Findings = append(s.Findings, volume)

	for range 2 { // a call that cannot read the cluster fits a state that has been cut already
		s.Fit(func(n report.Note) bool { return n == volume })

		assert.LessOrEqual(t, size(s.Findings), findingBytes)
		assert.Contains(t, s.Findings, volume)
		assert.Equal(t, claims+1, len(s.Findings)+s.OmittedFindings)
	}
}
