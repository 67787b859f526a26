package e2e

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/helmteardown/helm-teardown/internal/workflow"
	"github.com/helmteardown/helm-teardown/test/rig/awsrig"
	"github.com/helmteardown/helm-teardown/test/rig/host"
	"github.com/helmteardown/helm-teardown/test/rig/stackrig"
)

// deployAndDestroy runs the real CDK CLI in dir: a deploy with these arguments, and then a destroy of the shop.
func (s *scenario) deployAndDestroy(dir string, args ...string) stackrig.Assembly {
	s.t.Helper()
	out := s.t.TempDir()
	require.NoError(s.t, rig.QuietCDK(s.t.Context(), dir, append([]string{"deploy", "--require-approval=never", "--output", out}, args...)...))
	s.installShop()
	require.NoError(s.t, rig.QuietCDK(s.t.Context(), dir, "destroy", "--force", "--app", out))
	s.assertShopWent()
	return stackrig.Assembly(out)
}

func checkout(t *testing.T) string {
	root, err := host.Root()
	require.NoError(t, err)
	return root
}

func TestTheExampleApp(t *testing.T) {
	s := begin(t)
	s.name = "HelmTeardownExample"
	// CloudFormation names this cluster, and preflight's question to the worker is the first to tell.
	rig.BeforeInvoke(s.name+"-", func(call awsrig.Call) error {
		// A hook outlives its test, and under -count this stack's name comes again.
		if event := eventOf[workflow.Event](call); event.Action == workflow.CheckAccess && t.Context().Err() == nil {
			return s.attach(event.Target.ClusterName)
		}
		return nil
	})

	s.deployAndDestroy(checkout(t), "--context", "architecture="+awsrig.Architecture())
}

func TestAnAppThatGetsTheModuleFromGit(t *testing.T) {
	s := begin(t)
	app := newUserApp(t)
	app.getFromGit()

	s.deployAndDestroy(app.dir, "--app", app.build(s.name))
}

func TestAnAppThatGetsTheModuleAsAZipBuildsTheSameFunctions(t *testing.T) {
	s := begin(t)
	app := newUserApp(t)
	app.getAsZip()
	app.forgetBuiltFunctions()

	out := s.deployAndDestroy(app.dir, "--app", app.build(s.name))

	theirs, err := out.Template(s.name, s.name)
	require.NoError(t, err)
	assert.Equal(t, assets(s.template(plain)), assets(theirs))
}

// assets lists the hashes of a template's code.
func assets(template *stackrig.Template) []string {
	return slices.Sorted(slices.Values(regexp.MustCompile(`[0-9a-f]{64}\.zip`).FindAllString(template.String(), -1)))
}

func TestThePlainTemplateOfARelease(t *testing.T) {
	s := begin(t)
	dist, bucket := s.uploadRelease()
	body, err := os.ReadFile(filepath.Join(dist, "helm-teardown.template.json"))
	require.NoError(t, err)
	s.createClusterElsewhere(s.name + "x")
	require.NoError(t, s.attach(s.name+"x"))
	s.operate("CREATE_COMPLETE", func(ctx context.Context) (awsrig.Stack, error) {
		return rig.CreateStack(ctx, s.name, string(body), map[string]string{
			"CodeBucket":   bucket,
			"CodePrefix":   "release/",
			"Architecture": awsrig.Architecture(),
			"ClusterName":  s.name + "x",
			"Releases":     fmt.Sprintf(`[{"name":%q,"namespace":%q},{"name":%q,"namespace":%q}]`, balancer.Name(), balancer.Namespace(), shop.Name(), shop.Namespace()),
		})
	})
	s.installShop()

	s.destroy()

	s.assertShopWent()
}

func (s *scenario) uploadRelease() (dir, bucket string) {
	dir = release(s.t)
	return dir, upload(s.t, s.name, dir)
}

// upload puts a folder's zips and its template in a new bucket, under release/.
func upload(t *testing.T, bucket, dir string) string {
	client := s3.NewFromConfig(rig.Config())
	_, err := client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &bucket})
	require.NoError(t, err)
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), ".zip") && !strings.HasSuffix(file.Name(), ".json") {
			continue
		}
		content, err := os.ReadFile(filepath.Join(dir, file.Name()))
		require.NoError(t, err)
		_, err = client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &bucket, Key: new("release/" + file.Name()), Body: bytes.NewReader(content)})
		require.NoError(t, err)
	}
	return bucket
}
