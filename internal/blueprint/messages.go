package blueprint

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/helmteardown/helm-teardown/internal/api/spelling"
)

// PropNames lists the construct's props, as Go spells them.
var PropNames = []string{
	"Cluster", "CfnCluster", "Releases", "ChartList", "Scope", "Exclude", "Strays", "Data", "DeleteKinds", "KeepKinds",
	"Leftovers", "Sweep", "Ephemeral", "Quiesce", "OnRemoval", "Timeout", "ReleaseTimeout", "InstallStateMachine", "Drain", "InFlight",
	"ProjectName", "EndpointGroupArn", "RegistryRegion", "Vpc", "VpcSubnets", "SecurityGroups", "WorkerRole", "KubectlRole",
	"WorkerMemorySize", "Architecture", "LambdaZips", "LogRetention", "LogEncryptionKey",
}

// otherNames are the other words in messages that TypeScript spells in its own way.
var otherNames = []string{"AddInstallTrigger", "AccessConfig", "AuthenticationMode", "ClusterName", "ClusterSecurityGroupId"}

var wordOrQuote = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\w+`)

// spell writes the names of props in a text as the user's language does. It leaves quotations alone.
func (in Input) spell(text string) string {
	if !in.CamelCase {
		return text
	}
	return wordOrQuote.ReplaceAllStringFunc(text, func(word string) string {
		if slices.Contains(PropNames, word) || slices.Contains(otherNames, word) {
			return lowerFirst(strings.TrimPrefix(word, "Cfn")) // TypeScript takes a CfnCluster as the cluster
		}
		return word
	})
}

func lowerFirst(name string) string { return strings.ToLower(name[:1]) + name[1:] }

func (in Input) errorf(format string, args ...any) error {
	return fmt.Errorf(in.spell(format), args...)
}

// respelled is for an error of the functions' own decoder, which quotes all that the user wrote.
func (in Input) respelled(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(in.spell(err.Error()))
}

func warning(id, text string) Warning { return Warning{ID: "helm-teardown:" + id, Text: text} }

// has reports whether a prop is set.
func (in Input) has(prop string) bool {
	if in.CamelCase {
		prop = lowerFirst(prop)
	}
	return slices.Contains(in.Props.Given, prop)
}

// checkNames refuses a misspelt prop. In JavaScript nothing else would, and a lost keepKinds changes what is deleted.
func (in Input) checkNames() error {
	known := strings.Fields(in.spell(strings.Join(PropNames, " ")))
	for _, name := range in.Props.Given {
		if meant, isNear := spelling.Meant(name, known); isNear && !slices.Contains(known, name) {
			return fmt.Errorf("%.80q is not a prop: did you mean %q?", name, meant)
		}
	}
	return nil
}
