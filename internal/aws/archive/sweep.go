package archive

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/helmteardown/helm-teardown/internal/api/report"
)

const sweepStream = "sweep"

// WriteSweep stores a sweep's report beside the teardown's.
func WriteSweep(ctx context.Context, api API, group string, s report.Sweep) error {
	return Append(ctx, api, group, sweepStream, s)
}

// LatestSweep is the group's newest report of a sweep, or nil if it has none.
func LatestSweep(ctx context.Context, api API, group string) (*report.Sweep, error) {
	records, err := Read(ctx, api, group, sweepStream)
	if len(records) == 0 {
		return nil, err
	}
	var s report.Sweep
	err = json.Unmarshal([]byte(records[len(records)-1]), &s)
	switch {
	case s.Version > report.SweepVersion:
		return nil, fmt.Errorf("the sweep's report is in format version %d, and this program reads up to %d: upgrade it", s.Version, report.SweepVersion)
	case err != nil:
		return nil, fmt.Errorf("the sweep's stored report cannot be read: %w", err)
	}
	return &s, nil
}
