package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/helmteardown/helm-teardown/internal/aws/awsname"
	"github.com/helmteardown/helm-teardown/internal/aws/eksauth"
	"github.com/helmteardown/helm-teardown/internal/aws/ekscluster"
	"github.com/helmteardown/helm-teardown/internal/handler/cloud"
	"github.com/helmteardown/helm-teardown/internal/kube"
)

// connectionFlags say which cluster.
type connectionFlags struct{ kubeconfig, kubeContext, cluster, region, profile, role string }

// refuseEmptyTargets makes it bad usage to give a flag that selects a cluster an empty value, as a script does
// with an unset variable. The command would otherwise fall back to the default, which is some other cluster.
func refuseEmptyTargets(cmd *cobra.Command, _ []string) error {
	for _, name := range []string{"stack", "cluster", "kube-context", "kubeconfig", "region", "profile", "role-arn"} {
		if flag := cmd.Flag(name); flag != nil && flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
			return fmt.Errorf("--%s: the value is empty, as from a variable that is not set", name)
		}
	}
	return nil
}

// connection is a way to a cluster. Nothing has been sent yet.
type connection struct {
	// name is for people, and where tells clusters of the same name apart.
	name, where string
	connect     func(context.Context) (kube.API, error)
	// aws and region are set only for --cluster.
	aws    *cloud.Steps
	region string
}

func (f *connectionFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.kubeconfig, "kubeconfig", "", "kubeconfig `file` (default $KUBECONFIG, or ~/.kube/config)")
	cmd.Flags().StringVar(&f.kubeContext, "kube-context", "", "kubeconfig context `name` (default $HELM_KUBECONTEXT, or the current one)")
	cmd.Flags().StringVar(&f.cluster, "cluster", "", "EKS cluster `name`, instead of a kubeconfig; adds the checks in AWS")
	cmd.Flags().StringVar(&f.region, "region", "", "AWS `region` of --cluster (default from the AWS configuration)")
	cmd.Flags().StringVar(&f.profile, "profile", "", "AWS profile `name` for --cluster")
	cmd.Flags().StringVar(&f.role, "role-arn", "", "sign in to the EKS cluster as this `role`")
}

func (f *connectionFlags) resolve(ctx context.Context) (connection, error) {
	switch {
	case f.cluster != "" && (f.kubeconfig != "" || f.kubeContext != ""):
		return connection{}, errors.New("give either --cluster or a kubeconfig, not both")
	case f.cluster != "":
		return f.toEKS(ctx)
	case f.region != "" || f.profile != "" || f.role != "":
		return connection{}, errors.New("--role-arn, --region and --profile go with --cluster")
	}
	return f.fromKubeconfig()
}

func (f *connectionFlags) toEKS(ctx context.Context) (connection, error) {
	if err := awsname.CheckClusterName(f.cluster); err != nil {
		return connection{}, fmt.Errorf("--cluster: %w", err)
	}
	aws, err := config.LoadDefaultConfig(ctx, config.WithRegion(f.region), config.WithSharedConfigProfile(f.profile))
	if err != nil {
		return connection{}, err
	}
	if err := awsname.CheckRegion(aws.Region); err != nil {
		return connection{}, fmt.Errorf("--region: %w", err)
	}
	if err := awsname.CheckRole(f.role); err != nil && f.role != "" {
		return connection{}, fmt.Errorf("--role-arn: %w", err)
	}
	connect := ekscluster.Connect(eksauth.WithRole(aws, f.role), f.cluster)
	return connection{name: f.cluster, where: aws.Region, connect: connect, aws: cloud.New(aws), region: aws.Region}, nil
}

func (f *connectionFlags) fromKubeconfig() (connection, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = f.kubeconfig, nil
	raw, err := rules.Load()
	if err != nil {
		return connection{}, fmt.Errorf("read the kubeconfig: %w", err)
	}
	name := cmp.Or(f.kubeContext, os.Getenv("HELM_KUBECONTEXT"), raw.CurrentContext)
	if name == "" {
		return connection{}, errors.New("no cluster: give --kubeconfig, --kube-context or --cluster, or set a current context")
	}
	// Unlike client-go's usual loader, this one never falls back to localhost or to the pod it runs in.
	rest, err := clientcmd.NewNonInteractiveClientConfig(*raw, name, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	if err != nil {
		return connection{}, fmt.Errorf("read the kubeconfig: %w", err)
	}
	client, err := kube.New(rest)
	if err != nil {
		return connection{}, fmt.Errorf("read the kubeconfig: %w", err)
	}
	return connection{name: name, where: rest.Host, connect: func(context.Context) (kube.API, error) { return client, nil }}, nil
}
