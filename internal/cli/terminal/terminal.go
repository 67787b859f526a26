// Package terminal fits text to the terminal that it is written to.
package terminal

import (
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"golang.org/x/term"
)

const (
	// minWidth is the narrowest terminal on which breaking lines still helps.
	minWidth = 40
	hanging  = "  "
)

var (
	// lead is a line's indentation, with any label or number that a column of text follows.
	lead = regexp.MustCompile(`^ *(\S{1,10} {2,}|Execution |\d\d:\d\d:\d\d )?`)
	// command finds a command to paste, which a line break would spoil. It ends at a backquote, or with its line.
	command = regexp.MustCompile("`(aws|helm-teardown|kubectl) [^`]*`|(^ *|: )(aws|helm-teardown) .*|^ *--.*")
)

// Print writes text. On a terminal it breaks long lines between words. A file or a pipe gets them whole, for grep.
func Print(w io.Writer, text string) error {
	if file, ok := w.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width >= minWidth {
			text = Wrap(text, width)
		}
	}
	_, err := io.WriteString(w, text)
	return err
}

// Wrap breaks lines that are longer than width, and indents the rest of each. It breaks no word and no command.
func Wrap(text string, width int) string {
	const glue = "\x00" // which text that has been through report.Plain cannot hold
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if len(line) <= width {
			continue
		}
		first := lead.FindString(line)
		indent := strings.Repeat(" ", len(first))
		if first == indent {
			indent += hanging
		}
		rest := command.ReplaceAllStringFunc(line[len(first):], func(found string) string {
			before := len(found) - len(strings.TrimLeft(found, ": "))
			return found[:before] + strings.ReplaceAll(found[before:], " ", glue)
		})
		wrapped := wordwrap.WrapString(rest, uint(max(width-len(indent), 1)))
		lines[i] = first + strings.NewReplacer("\n", "\n"+indent, glue, " ").Replace(wrapped)
	}
	return strings.Join(lines, "\n")
}
