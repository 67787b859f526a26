package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

// Terminal styles.
const (
	plain = "0"
	bold  = "1"
	faint = "2"
	red   = "31"
	green = "32"
	cyan  = "36"
)

// narrator prints the story, each line after the time since the start.
type narrator struct {
	mu       sync.Mutex
	out      *os.File
	began    time.Time
	coloured bool
}

func newNarrator(out *os.File) *narrator {
	return &narrator{out: out, began: time.Now(), coloured: term.IsTerminal(int(out.Fd())) && os.Getenv("NO_COLOR") == ""}
}

func (n *narrator) chapter(title string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	fmt.Fprintf(n.out, "\n%s\n", n.styled(bold, title))
}

func (n *narrator) command(text string)            { n.print(cyan, "$ "+text) }
func (n *narrator) say(format string, args ...any) { n.print(plain, "  "+fmt.Sprintf(format, args...)) }
func (n *narrator) good(format string, args ...any) {
	n.print(green, "✓ "+fmt.Sprintf(format, args...))
}
func (n *narrator) bad(format string, args ...any) { n.print(red, "✗ "+fmt.Sprintf(format, args...)) }

func (n *narrator) print(style, text string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	seconds := int(time.Since(n.began).Seconds())
	clock := n.styled(faint, fmt.Sprintf("%2d:%02d", seconds/60, seconds%60))
	fmt.Fprintf(n.out, "%s  %s\n", clock, n.styled(style, strings.ReplaceAll(text, "\n", "\n         ")))
}

func (n *narrator) styled(style, text string) string {
	if !n.coloured {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}
