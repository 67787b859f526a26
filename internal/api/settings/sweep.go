package settings

import (
	"fmt"
	"strings"
)

// Sweep says what is done about a cluster's remains once it has gone. It belongs to the sweep's own resource,
// so it is no part of Settings, and no override changes it.
type Sweep string

// The values of Sweep.
const (
	SweepDelete Sweep = "delete"
	SweepReport Sweep = "report"
	SweepOff    Sweep = "off"
)

// ParseSweep takes any letter case.
func ParseSweep(text string) (Sweep, error) {
	switch mode := Sweep(strings.ToLower(strings.TrimSpace(text))); mode {
	case SweepDelete, SweepReport, SweepOff:
		return mode, nil
	}
	return "", fmt.Errorf("%.40q is not one of %s, %s, %s", text, SweepDelete, SweepReport, SweepOff)
}
