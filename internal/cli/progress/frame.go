package progress

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/helmteardown/helm-teardown/internal/api/report"
	"github.com/helmteardown/helm-teardown/internal/cli/terminal"
	"github.com/helmteardown/helm-teardown/internal/lists"
	"github.com/helmteardown/helm-teardown/internal/workflow"
)

var (
	marks   = map[status]string{queued: "·", active: "›", removed: "✓", failed: "✗"}
	colours = map[status]string{queued: "2", active: "36", removed: "32", failed: "31"}
	// When not all rows fit, those that matter least are left out.
	importance = map[status]int{failed: 0, active: 1, queued: 2, removed: 3}
)

// frame is the live table, cut to the terminal's size.
func (d *Display) frame(now time.Time) []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	width, height := d.size()
	shown := slices.Clone(d.rows)
	if room := max(height-3, 1); len(shown) > room {
		slices.SortStableFunc(shown, func(a, b *row) int { return cmp.Compare(importance[a.status], importance[b.status]) })
		shown = shown[:room]
	}
	nameWidth, gone, total := 0, 0, 0
	for _, r := range shown {
		nameWidth = max(nameWidth, min(len(r.name()), width/2))
	}
	for _, r := range d.rows {
		if r.id.Namespace() != "" {
			total++
			if r.status == removed {
				gone++
			}
		}
	}

	lines := []string{cut(fmt.Sprintf("%d of %d removed, %s", gone, total, report.Span(now.Sub(d.started))), width)}
	spare := height - 3 - len(shown)
	for _, r := range shown {
		block := []string{fmt.Sprintf("%s %-*s %6s  %s", marks[r.status], nameWidth, r.name(), r.elapsed(now), r.describe())}
		if details := r.details(now, width); len(details) <= spare {
			block, spare = append(block, details...), spare-len(details)
		}
		for _, line := range block {
			if line = cut(line, width); d.colour {
				line = "\x1b[" + colours[r.status] + "m" + line + "\x1b[0m"
			}
			lines = append(lines, line)
		}
	}
	if hidden := len(d.rows) - len(shown); hidden > 0 {
		lines = append(lines, cut(fmt.Sprintf("  and %d more", hidden), width))
	}
	return lines
}

func (r *row) elapsed(now time.Time) string {
	switch r.status {
	case queued:
		return ""
	case active:
		return report.Span(now.Sub(r.started))
	}
	return report.Span(r.ended.Sub(r.started))
}

// details says how long each wait has lasted, and who should end it.
// Objects that the same finalizer holds share their lines.
func (r *row) details(now time.Time, width int) (lines []string) {
	const indent = "    "
	holder := func(w workflow.Waiting) workflow.Waiting {
		w.For, w.Since = "", time.Time{}
		return w
	}
	for _, group := range lists.GroupBy(r.waiting, holder) {
		first := group[0]
		if first == (workflow.Waiting{For: first.For}) { // the row itself says as much
			continue
		}
		var names []string
		for _, w := range group {
			names = append(names, w.For)
		}
		first.For = strings.Join(names, ", ")
		lines = append(lines, strings.Split(terminal.Wrap(indent+report.Plain(first.At(now)), width-1), "\n")...)
	}
	return lines
}

func (r *row) describe() string {
	if n := len(r.waiting); n > 0 {
		text := "waiting for " + report.Plain(r.waiting[0].For)
		if more := n - 1 + r.more; more > 0 {
			text += fmt.Sprintf(" and %d more", more)
		}
		return text
	}
	if r.status != queued {
		return r.text
	}
	var names []string
	for _, before := range r.after {
		if before.status == failed {
			return "held back by " + before.name()
		} else if before.status != removed {
			names = append(names, before.name())
		}
	}
	if len(names) == 0 {
		return "ready"
	}
	return "after " + report.Some(names, 0)
}

// cut keeps a line from wrapping.
func cut(line string, width int) string {
	if runes := []rune(line); len(runes) >= width {
		return string(runes[:max(width-2, 0)]) + "…"
	}
	return line
}

// draw replaces the previous frame. Only the drawing goroutine calls it.
func (d *Display) draw(lines []string) {
	const wrapOff, wrapOn, clearLine, clearBelow = "\x1b[?7l", "\x1b[?7h", "\x1b[K", "\x1b[J"
	var b strings.Builder
	b.WriteString("\r" + wrapOff) // wide characters could still make a line wrap
	if d.drawn > 0 {
		fmt.Fprintf(&b, "\x1b[%dA", d.drawn)
	}
	for _, line := range lines {
		b.WriteString(line + clearLine + "\n")
	}
	fmt.Fprint(d.out, b.String()+clearBelow+wrapOn)
	d.drawn = len(lines)
}
