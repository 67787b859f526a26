package report

import (
	"fmt"
	"regexp"
	"strings"
)

// Bypass is one command that gets the next attempt past all that an override can get it past.
type Bypass struct {
	// Command is the program and its arguments, unquoted. For `helm-teardown run` it is that run again, with more flags.
	Command []string `json:"command"`
	// Effects says what each flag does, and what it orphans.
	Effects []string `json:"effects"`
	// Unsolved lists the codes of the causes that the command does nothing about.
	Unsolved []Code `json:"unsolved,omitempty"`
}

// commandWidth is where a command is continued on the next line.
const commandWidth = 72

var shellSafe = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// quote makes text one word for a POSIX shell.
func quote(word string) string {
	if shellSafe.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(Plain(word), "'", `'\''`) + "'"
}

// phrases quotes the command, and keeps each flag together with its value.
func (b Bypass) phrases() []string {
	var phrases []string
	for i, word := range b.Command {
		if i == 0 || strings.HasPrefix(word, "--") || !strings.HasPrefix(b.Command[i-1], "--") {
			phrases = append(phrases, quote(word))
		} else {
			phrases[len(phrases)-1] += " " + quote(word)
		}
	}
	return phrases
}

// Line is the command for a shell, on one line.
func (b Bypass) Line() string { return strings.Join(b.phrases(), " ") }

// lines is the command for a shell, continued with backslashes so that it fits a terminal.
func (b Bypass) lines() []string {
	var lines []string
	for _, phrase := range b.phrases() {
		switch last := len(lines) - 1; {
		case last < 0:
			lines = append(lines, phrase)
		case len(lines[last])+len(phrase) < commandWidth:
			lines[last] += " " + phrase
		default:
			lines[last] += ` \`
			lines = append(lines, "  "+phrase)
		}
	}
	return lines
}

// bypassText comes last in a report, where a terminal still shows it.
func (r Report) bypassText() string {
	if r.Bypass == nil {
		return ""
	}
	var b strings.Builder
	if r.StackID == "" {
		b.WriteString("\nIf that cannot be put right, go on without it:\n\n")
	} else {
		b.WriteString("\nIf that cannot be put right, run this and delete the stack again:\n\n")
	}
	for _, line := range r.Bypass.lines() {
		fmt.Fprintf(&b, "  %s\n", line)
	}
	b.WriteString("\n")
	for _, effect := range r.Bypass.Effects {
		fmt.Fprintf(&b, "  %s.\n", Plain(effect))
	}
	if len(r.Bypass.Unsolved) > 0 {
		fmt.Fprintf(&b, "  It does not get past %s.\n", Some(r.Bypass.Unsolved, 0))
	}
	return b.String()
}

// bypassLines is the same for CloudFormation. A command is never cut short, so one that is too long is left to `status`.
func (r Report) bypassLines() []string {
	const maxCommand = 520
	if r.Bypass == nil {
		return nil
	}
	if JSONSize(r.Bypass.Line()) > maxCommand {
		return []string{"The full report has one command with which to go on regardless."}
	}
	opening := "Or go on regardless, which can orphan resources in AWS"
	if len(r.Bypass.Unsolved) > 0 {
		opening += " and does not get past " + Clip(Some(r.Bypass.Unsolved, 0), 60)
	}
	return []string{opening + ". Run this, and delete the stack again:", r.Bypass.Line()}
}
