// Generated from the Go construct by `make generate`. Do not edit.

// From infra.
export const FenceError = "HelmTeardownStarted";
export const teardownType = "Custom::HelmTeardown";
export const preflightType = "Custom::HelmTeardownPreflight";
export const oneVCPU = 1769;
export const largestLambda = 10240;
export const awsAuthID = "AwsAuth";
export const placeholderID = "AwsAuthPlaceholder";
export const conditionalDependencies = "DependsOnIfCreated";

// From infra.
export const customClusterKind = "Custom::AWSCDK-EKS-Cluster";
export const chartKind = "Custom::AWSCDK-EKS-HelmChart";
export const patchKind = "Custom::AWSCDK-EKS-KubernetesPatch";
export const endpointGroupKind = "AWS::GlobalAccelerator::EndpointGroup";
export const subnetKind = "AWS::EC2::Subnet";
export const clusterKinds = ["AWS::EKS::Cluster", "Custom::AWSCDK-EKS-Cluster"];
export const loadBalancerHolderKinds = ["AWS::EC2::VPCEndpointService", "AWS::ApiGateway::VpcLink", "AWS::ApiGatewayV2::VpcLink", "AWS::GlobalAccelerator::EndpointGroup", "AWS::CloudFront::VpcOrigin"];
export const eksObjectNames = ["amazon-vpc-cni", "aws-auth", "aws-node", "coredns", "kube-dns", "kube-proxy"];

// From infra.
export const inClusterKinds = ["AWS::EKS::*", "AWS::AutoScaling::AutoScalingGroup", "Custom::AWSCDK-EKS-Cluster", "Custom::AWSCDK-EKS-FargateProfile", "Custom::AWSCDK-EKS-KubernetesResource", "Custom::AWSCDK-EKS-HelmChart"];
export const networkKinds = ["AWS::EC2::DHCPOptions*", "AWS::EC2::EIP*", "AWS::EC2::EgressOnlyInternetGateway", "AWS::EC2::InternetGateway", "AWS::EC2::NatGateway", "AWS::EC2::NetworkAcl*", "AWS::EC2::Route*", "AWS::EC2::SecurityGroup*", "AWS::EC2::Subnet*", "AWS::EC2::TransitGateway*", "AWS::EC2::VPC*"];
export const unorderedKinds = ["AWS::CDK::Metadata"];

// From infra.
export const vpcKind = "AWS::EC2::VPC";
export const roleKind = "AWS::IAM::Role";
export const instanceProfileKind = "AWS::IAM::InstanceProfile";
export const sweptKinds = ["AWS::EC2::SecurityGroup", "AWS::EC2::Subnet", "AWS::EC2::SubnetCidrBlock", "AWS::EC2::VPC", "AWS::EC2::VPCCidrBlock", "AWS::EC2::VPCGatewayAttachment"];
export const nodeTrust = "ec2.amazonaws.com";

// From infra.
export const manifestKind = "Custom::AWSCDK-EKS-KubernetesResource";
export const eksStorageClass = "gp2";
export const loadBalancerObject = new RegExp("\"kind\":\"Ingress\"|\"type\":\"LoadBalancer\"");
export const apiGroup = new RegExp("\"apiVersion\":\"([^\"/]+)/");
export const builtInGroup = new RegExp("^\\w+((\\.authorization|\\.apiserver)?\\.k8s\\.io)?$");

// From internal/aws/awsx.
export const regionPattern = new RegExp("^[a-z]{2,4}(-[a-z]{1,20}){1,3}-[0-9]{1,2}$");
export const clusterPattern = new RegExp("^[0-9A-Za-z][-\\w]{0,99}$");
export const machinePattern = new RegExp("^stateMachine:([^:/\\s]+)(:[^:/\\s]+)?$");
export const endpointGroupPattern = new RegExp("^accelerator/[^/]+/listener/[^/]+/endpoint-group/[^/]+$");

// From internal/aws/fence.
export const projectPattern = new RegExp("^[-\\w.]+(/[-\\w.]+)*$");
export const maxProjectLength = 256;
export const maxProjectLevels = 10;

// From internal/api/chartlist.
export const MaxBytes = 4194304;
export const MaxReleases = 1000;
export const maxWarnings = 50;
export const helmListMax = 256;
export const helmListTable = new RegExp("^NAME\\s+NAMESPACE\\s+REVISION");
export const entryKeys = ["namespace", "needs", "timeout"];
export const installKeys = ["enabled", "chart", "version", "repo_name", "repo_url", "use_oci", "create_namespace", "wait", "wait_timeout", "values", "autoscaled_replicas"];
export const synonyms: Record<string, string> = { "ns": "namespace", "dependson": "needs", "requires": "needs", "after": "needs" };

// From internal/api/ident.
export const maxReleaseName = 53;
export const coreKinds = ["ConfigMap", "Endpoints", "Event", "LimitRange", "Namespace", "Node", "PersistentVolume", "PersistentVolumeClaim", "Pod", "PodTemplate", "ReplicationController", "ResourceQuota", "Secret", "Service", "ServiceAccount"];

// From internal/api/settings.
export const DefaultInFlightSeconds = 960;
export const kindName = new RegExp("^(\\*|[A-Za-z][-A-Za-z0-9]{0,62})$");
export const builtInGroups = ["apps", "autoscaling", "batch", "extensions", "policy"];

// From internal/workflow.
export const MaxInputBytes = 98304;
export const reserveShare = 10;

export const maxTimeoutSeconds = 3300;
export const maxReserveSeconds = 60;

export const allProps = ["Cluster","Releases","ChartList","Scope","Exclude","Strays","Data","DeleteKinds","KeepKinds","Leftovers","Sweep","Quiesce","OnRemoval","Timeout","ReleaseTimeout","InstallStateMachine","Drain","InFlight","ProjectName","EndpointGroupArn","RegistryRegion","Vpc","VpcSubnets","SecurityGroups","WorkerRole","KubectlRole","WorkerMemorySize","Architecture","LambdaZips","LogRetention","LogEncryptionKey"];

/** The props that are text or lists of text. */
export const plainProps = ["ChartList","Scope","Exclude","Strays","Data","DeleteKinds","KeepKinds","Leftovers","Sweep","Quiesce","OnRemoval","Drain","ProjectName","EndpointGroupArn","RegistryRegion","LambdaZips"];

export const choices: Record<string, string[]> = {"Data":["keep","delete"],"Drain":["full","observed"],"Leftovers":["fail","report","delete"],"OnRemoval":["skip","teardown"],"Scope":["declared","all"],"Strays":["block","delete"],"Sweep":["delete","report","off"]};

/** What can change the resources. */
export type Feature =
  | "nested"
  | "accessEntry"
  | "sharedWorkerRole"
  | "kubectlRole"
  | "installer"
  | "endpointGroup"
  | "registry"
  | "deleteLeftovers"
  | "deleteLeftoversByClusterName"
  | "logKey"
  | "vpc"
  | "securityGroup"
  | "sweep"
  | "sweepDeletes"
  | "sweepDeletesWithTheVpc";
