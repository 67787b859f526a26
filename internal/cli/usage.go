package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

const helpColumns = 80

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
	add("Flags", cmd.LocalFlags().FlagUsagesWrapped(helpColumns))
	add("Global Flags", cmd.InheritedFlags().FlagUsagesWrapped(helpColumns))
	if cmd.HasAvailableSubCommands() {
		sections = append(sections, fmt.Sprintf(`Use "%s [command] --help" for more about a command.`, cmd.CommandPath()))
	}
	_, err := fmt.Fprintln(cmd.OutOrStderr(), strings.Join(sections, "\n\n"))
	return err
}
