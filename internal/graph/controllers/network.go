package controllers

// Checked against the charts of CoreDNS, the VPC CNI and the Tigera operator. Cilium's entry rests on values that users have published.
var networks = []*Controller{
	{Name: "coredns", Images: []string{"coredns"}, Charts: []string{"coredns"}, Namespace: "kube-system", Role: ClusterDNS},
	{Name: "cilium", Images: []string{"cilium/cilium"}, Charts: []string{"cilium"}, Role: Network},
	{Name: "calico", Images: []string{"calico/node", "tigera/operator"}, Charts: []string{"tigera-operator"}, Role: Network},
	{Name: "aws-vpc-cni", Images: []string{"amazon-k8s-cni"}, Charts: []string{"aws-vpc-cni"}, Role: Network},
}

// podServers are known by their images, which were read in published manifests. Any other scheduler is found by its right to bind pods.
var podServers = []*Controller{
	{Name: "kube-scheduler", Images: []string{"kube-scheduler"}, Role: ServesPods},
	{Name: "volcano", Images: []string{"vc-scheduler"}, Role: ServesPods},
	{Name: "istio-ztunnel", Images: []string{"ztunnel"}, Role: ServesPods},
	{Name: "node-local-dns", Images: []string{"k8s-dns-node-cache"}, Role: ServesPods},
	{Name: "eks-pod-identity-agent", Images: []string{"eks-pod-identity-agent"}, Role: ServesPods},
	{Name: "secrets-store-provider-aws", Images: []string{"secrets-store-csi-driver-provider-aws"}, Role: ServesPods},
	{Name: "cluster-autoscaler", Images: []string{"cluster-autoscaler"}, Role: ServesPods},
}
