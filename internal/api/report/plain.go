package report

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/helmteardown/helm-teardown/internal/api/settings"
)

const (
	// MaxText bounds any one piece of text taken from the cluster or from AWS.
	MaxText = 400
	// MaxNamed is how many of a list are named before the rest are counted.
	MaxNamed = 5

	// maxNames bounds those names together, so that the count after them is never cut off.
	maxNames = 260

	ellipsis = "..."
)

// Plain makes text from users or the cluster safe to print on one line: line breaks, terminal
// escapes and characters that reorder text become spaces.
func Plain(s string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, s)
}

// Clip is Plain, with runs of spaces folded, cut to at most limit bytes after JSON escaping.
func Clip(s string, limit int) string {
	s = strings.Join(strings.Fields(Plain(s)), " ")
	if JSONSize(s) <= limit {
		return s
	}
	size := len(ellipsis)
	for i, r := range s {
		if size += JSONSize(string(r)); size > limit {
			return s[:i] + ellipsis
		}
	}
	return s
}

// JSONSize is the most bytes that s takes inside a JSON string, even if all but ASCII is escaped.
func JSONSize(s string) int {
	encoded, _ := json.Marshal(s) // a string always encodes
	size := len(encoded) - len(`""`)
	for _, r := range s {
		switch {
		case r > 0xFFFF:
			size += len(`\ud83d\ude00`) - utf8.RuneLen(r)
		case r > unicode.MaxASCII:
			size += len(`\u00e9`) - utf8.RuneLen(r)
		}
	}
	return size
}

// Some names the first few items and counts the rest, plus more that the caller left out.
func Some[T ~string](items []T, more int) string {
	var names []string
	room := maxNames
	for _, item := range items[:min(len(items), MaxNamed)] {
		name := Clip(string(item), maxNames)
		if room -= JSONSize(name); room < 0 {
			break
		}
		names = append(names, name)
	}
	if more += len(items) - len(names); more > 0 {
		if len(names) == 0 {
			return fmt.Sprintf("%d more", more)
		}
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), more)
	}
	return strings.Join(names, ", ")
}

// Span rounds a duration to what a person cares about.
func Span(d time.Duration) string {
	switch {
	case d < 10*time.Second:
		return fmt.Sprintf("%.1fs", max(d, 0).Seconds())
	case d < 5*time.Minute:
		return settings.Duration(d.Round(time.Second)).String()
	}
	return settings.Duration(d.Round(time.Minute)).String()
}

// Count gives "1 release" or "2 releases".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
