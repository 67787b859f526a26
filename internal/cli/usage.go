package cli

import (
	"fmt"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// The help fits so many columns, and each flag's description begins in the second of these.
const helpColumns, descriptionColumn = 80, 26

// printUsage is cobra's usage text, with the flags wrapped. It must not become a template: a program that executes
// one can call any method by name, so the linker keeps every operation of the AWS SDK, which doubles the CLI's size.
func printUsage(cmd *cobra.Command) error {
	var forms, commands strings.Builder
	if cmd.Runnable() {
		fmt.Fprintf(&forms, "  %s\n", cmd.UseLine())
	}
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&forms, "  %s [command]\n", cmd.CommandPath())
	}
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() || child.Name() == "help" {
			fmt.Fprintf(&commands, "  %-*s %s\n", child.NamePadding(), child.Name(), child.Short)
		}
	}

	var sections []string
	add := func(title, body string) {
		if body != "" {
			sections = append(sections, title+":\n"+strings.TrimRight(body, " \n"))
		}
	}
	add("Usage", forms.String())
	add("Examples", cmd.Example)
	add("Available Commands", commands.String())
	add("Flags", flagUsages(cmd.LocalFlags()))
	add("Global Flags", flagUsages(cmd.InheritedFlags()))
	if cmd.HasAvailableSubCommands() {
		sections = append(sections, fmt.Sprintf(`Use "%s [command] --help" for more about a command.`, cmd.CommandPath()))
	}
	_, err := fmt.Fprintln(cmd.OutOrStderr(), strings.Join(sections, "\n\n"))
	return err
}

// flagUsages puts a long flag on a line of its own. pflag would indent every description as far as the longest flag reaches.
func flagUsages(flags *pflag.FlagSet) string {
	var b strings.Builder
	indent := "\n" + strings.Repeat(" ", descriptionColumn)
	flags.VisitAll(func(f *pflag.Flag) {
		alone := pflag.NewFlagSet("", pflag.ContinueOnError)
		alone.AddFlag(f)
		line := strings.TrimRight(alone.FlagUsages(), "\n")
		start := strings.Index(line, "--")
		if start < 0 { // it is hidden
			return
		}
		name, description, _ := strings.Cut(line[start:], "   ")
		if name = line[:start] + name; len(name) >= descriptionColumn-1 {
			name += indent
		}
		wrapped := wordwrap.WrapString(strings.Join(strings.Fields(description), " "), helpColumns-descriptionColumn)
		fmt.Fprintf(&b, "%-*s%s\n", descriptionColumn, name, strings.ReplaceAll(wrapped, "\n", indent))
	})
	return b.String()
}
