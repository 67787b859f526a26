package awsname

// The types of CDK's custom resources for EKS. Only aws-eks has the first, and aws-eks-v2 has the others too.
const (
	CDKCluster     = "Custom::AWSCDK-EKS-Cluster"
	CDKChart       = "Custom::AWSCDK-EKS-HelmChart"
	CDKManifest    = "Custom::AWSCDK-EKS-KubernetesResource"
	CDKPatch       = "Custom::AWSCDK-EKS-KubernetesPatch"
	CDKObjectValue = "Custom::AWSCDK-EKS-KubernetesObjectValue"
)
