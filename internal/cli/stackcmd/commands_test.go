package stackcmd

import (
	"errors"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/aws/overridestore"
)

const strip = " --strip-finalizer Ingress.networking.k8s.io/shop/web=ingress.k8s.aws/resources"

func (d *deployment) store() overridestore.Store {
	return must(overridestore.New(ssm.NewFromConfig(d.aws.Config()), d.id, d.name+"-eks"))
}

func TestOverridesAreSetListedAndCleared(t *testing.T) {
	d := deploy(t)
	assert.Contains(t, d.run("override").out, "has no overrides")

	require.Zero(t, d.run("override set --skip-release shop/legacy --setting leftovers=fail").code)
	set := d.run("override set --skip-hooks storage/longhorn --setting Leftovers=report" + strip)

	assert.Equal(t, result{out: "The next delete of stack " + d.name + " applies these overrides to cluster " + d.name + `-eks:
  Release shop/legacy: skipped. Its controllers may go before it, which orphans its load balancers, volumes and DNS records.
  Release storage/longhorn: its delete hooks are skipped, which orphans whatever they would clean up.
  Ingress shop/web: finalizer ingress.k8s.aws/resources is stripped once it is being deleted, which orphans whatever that finalizer's controller made for it.
  Setting Leftovers: is "report": leftover load balancers and instances go on billing, and may block the VPC's deletion.
`}, set)
	assert.Equal(t, set, d.run("override list"))
	assert.Contains(t, d.run("status").out, "Overrides for the next delete\n  Release shop/legacy")
	assert.Equal(t, 4, must(d.store().Read(t.Context())).Len())

	assert.Equal(t, 2, d.run("override clear --skip-release shop/legacy --skip-hooks shop/typo").code)
	assert.Equal(t, set, d.run("override list"))
	require.Zero(t, d.run("override clear --setting leftovers"+strip).code)
	assert.Equal(t, 2, must(d.store().Read(t.Context())).Len())
	assert.Contains(t, d.run("override clear --all").out, "has no overrides")
	assert.True(t, must(d.store().Read(t.Context())).Empty())
}

func TestAFinalizerAloneIsStrippedFromAllThatIsDeleted(t *testing.T) {
	d := deploy(t)

	got := d.run("override set --strip-finalizer ingress.k8s.aws/resources --setting DeleteKinds=Backup.velero.io")

	require.Zero(t, got.code, got.errors)
	assert.Regexp(t, "every object that this teardown deletes.*orphans.*load balancers", got.out)
	assert.True(t, must(d.store().Read(t.Context())).Strip[0].Everywhere())
	assert.Equal(t, 2, d.run("override set --setting KeepKinds=backup.velero.io").code, "a kind cannot be in both lists")
	assert.Contains(t, d.run("override clear --strip-finalizer ingress.k8s.aws/resources --setting DeleteKinds").out, "has no overrides")
}

func TestOverridesDoNotReachALaterStackOfTheSameName(t *testing.T) {
	d := deploy(t)
	end := d.start("now")
	assert.Contains(t, d.run("override set --skip-release shop/legacy").errors, "Teardown now is running")
	end(removed())
	d.beginDelete()(nil)
	assert.Contains(t, d.run("override list").errors, "nothing to override")

	assert.Contains(t, deployAs(t, d.name, d.project).run("override list").out, "has no overrides")
}

func TestUnreadableOverridesCanOnlyBeClearedWhole(t *testing.T) {
	d := deploy(t)
	must(ssm.NewFromConfig(d.aws.Config()).PutParameter(t.Context(), &ssm.PutParameterInput{Name: new(d.store().Name()), Value: new("{"), Type: "String"}))

	for _, command := range []string{"override list", "override set --skip-release a/b", "override clear --skip-release a/b"} {
		got := d.run(command)
		assert.Equal(t, 1, got.code, command)
		assert.Contains(t, got.errors, "override clear --stack "+d.name+" --all", command)
	}
	assert.Zero(t, d.run("override clear --all").code)
	assert.Zero(t, d.run("override list").code)
}

func TestBadUsageExitsWith2AndStoresNothing(t *testing.T) {
	d := deploy(t)
	bare := d.name + "-bare"
	must(d.aws.CreateStack(t.Context(), bare, `{"Resources": {"Logs": {"Type": "AWS::Logs::LogGroup", "Properties": {"LogGroupName": "`+bare+`"}}}}`, nil))
	var many []string
	for i := range 100 {
		many = append(many, "shop/"+strings.Repeat("r", 30+i%20)+string(rune('a'+i/20)))
	}
	for line, want := range map[string]string{
		"status":                         "--stack is required",
		"status shop":                    "name the stack with --stack",
		"status --stack a/b":             "not a stack's name or id",
		"status --stack nowhere":         "there is no stack nowhere in us-east-1",
		"status --stack " + bare:         "has no Helm teardown",
		"status @ -o yaml":               "not text or json",
		"status @ --region Ohio":         "is not a region",
		"status @ --profile nobody":      "load the AWS configuration",
		"status @ --cluster other":       `no teardown of cluster "other", only of ` + d.name + "-eks",
		"fence drop @":                   `"drop" is not one of lift, show`,
		"override set @":                 "name an override",
		"override clear @":               "either name the overrides to clear, or give --all",
		"override clear @ --all" + strip: "either name the overrides to clear, or give --all",

		"override set @ --skip-release legacy":                     "is not NAMESPACE/RELEASE",
		"override set @ --strip-finalizer Service/shop/web":        "names an object and no finalizer",
		"override set @ --strip-finalizer Service/shop/*=a.io/b":   "is not Kind[.group]",
		"override set @ --strip-finalizer Service/shop/web=*":      "not one finalizer's exact name",
		"override set @ --skip-release a/b --setting Data":         "is not NAME=VALUE",
		"override set @ --skip-release a/b --setting Data=purge":   "not one of keep, delete",
		"override set @ --setting Timeout=2h":                      "CloudFormation's hour",
		"override set @ --skip-release " + strings.Join(many, ","): "an SSM parameter holds 4096",
		"status --region eu-west-1 --stack " + d.id:                `that stack is in "us-east-1"`,
	} {
		got := run(t, strings.Replace(line, "@", "--stack "+d.name, 1))
		assert.Equal(t, 2, got.code, line)
		assert.Contains(t, got.errors, want)
		assert.Empty(t, got.out)
	}
	assert.True(t, must(d.store().Read(t.Context())).Empty())
}

func TestFenceIsLiftedOnlyWhenNoTeardownReliesOnIt(t *testing.T) {
	d := deploy(t)
	neighbour, stranger := deployAs(t, d.name+"-neighbour", d.project), deploy(t)
	defer stranger.start("unrelated")(nil)
	refused := func(why string) {
		t.Helper()
		got := d.run("fence lift")
		assert.Equal(t, 1, got.code)
		assert.Contains(t, got.errors, why)
		assert.Contains(t, d.run("fence show").out, "is up since")
	}

	end := d.start("own")
	refused("Wait for own to end")
	end(stuck())

	end = neighbour.start("shared")
	refused("Wait for shared to end")
	end(stuck())

	endDelete := d.beginDelete()
	refused("is DELETE_IN_PROGRESS")
	endDelete(errors.New("stuck"))

	assert.Equal(t, result{out: "Lifted the fence /" + d.project + "/addons/us-east-1/_teardown in us-east-1.\n"}, d.run("fence lift"))
	assert.Contains(t, d.run("fence").out, "is down")
	assert.Contains(t, d.run("fence lift").out, "was already down")
	assert.Contains(t, stranger.run("fence show").out, "is up")
}
