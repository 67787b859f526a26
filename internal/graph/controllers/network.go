package controllers

// Checked against the charts of CoreDNS, the VPC CNI and the Tigera operator. Cilium's entry rests on values that users have published.
var networks = []*Controller{
	{Name: "coredns", Images: []string{"coredns"}, Charts: []string{"coredns"}, Namespace: "kube-system", Role: ClusterDNS},
	{Name: "cilium", Images: []string{"cilium/cilium"}, Charts: []string{"cilium"}, Role: Network},
	{Name: "calico", Images: []string{"calico/node", "tigera/operator"}, Charts: []string{"tigera-operator"}, Role: Network},
	{Name: "aws-vpc-cni", Images: []string{"amazon-k8s-cni"}, Charts: []string{"aws-vpc-cni"}, Role: Network},
}

// schedulers are known by their images. Any other is found by its right to bind pods.
var schedulers = []*Controller{
	{Name: "kube-scheduler", Images: []string{"kube-scheduler"}, Role: Scheduler},
	{Name: "volcano", Images: []string{"vc-scheduler"}, Role: Scheduler},
}
