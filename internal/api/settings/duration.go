package settings

import (
	"fmt"
	"strings"
	"time"
)

const maxDuration = 24 * time.Hour

// Duration is a length of time written as text, such as "10m".
type Duration time.Duration

// ParseDuration accepts Go's duration syntax, from one second to a day.
func ParseDuration(s string) (Duration, error) {
	d, err := time.ParseDuration(strings.ToLower(strings.TrimSpace(s)))
	if err != nil || d < time.Second || d > maxDuration {
		return 0, fmt.Errorf("%.80q is not a duration from 1s to 24h, such as 90s or 10m", s)
	}
	return Duration(d), nil
}

// String leaves out trailing zero units: "10m", not "10m0s".
func (d Duration) String() string {
	s := time.Duration(d).String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	if strings.HasSuffix(s, "h0m") {
		s = strings.TrimSuffix(s, "0m")
	}
	return s
}

// MarshalText writes the form of String.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads what ParseDuration accepts.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDuration(string(text))
	return err
}
