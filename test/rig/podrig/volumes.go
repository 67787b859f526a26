package podrig

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/helmteardown/helm-teardown/test/rig/kuberig"
)

// mountVolumes writes the files of the container's volumes under its root.
func mountVolumes(ctx context.Context, c *kuberig.Cluster, pod *corev1.Pod, root string) error {
	for _, mount := range pod.Spec.Containers[0].VolumeMounts {
		volume := pod.Spec.Volumes[slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
		files, err := filesOf(ctx, c, pod, volume)
		if err != nil {
			return fmt.Errorf("volume %s: %w", volume.Name, err)
		}
		dir := filepath.Join(root, mount.MountPath)
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		for name, content := range files {
			if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}

func filesOf(ctx context.Context, c *kuberig.Cluster, pod *corev1.Pod, volume corev1.Volume) (map[string][]byte, error) {
	switch {
	case volume.EmptyDir != nil:
		return nil, nil
	case volume.Secret != nil:
		secret, err := c.Client.CoreV1().Secrets(pod.Namespace).Get(ctx, volume.Secret.SecretName, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return secret.Data, nil
	case volume.Projected != nil && volume.Projected.Sources[0].ServiceAccountToken != nil:
		return serviceAccountFiles(ctx, c, pod)
	}
	return nil, fmt.Errorf("the rig cannot mount %v", volume.VolumeSource)
}

// serviceAccountFiles is the volume that Kubernetes adds to every pod. Its token stops working when the pod has gone.
func serviceAccountFiles(ctx context.Context, c *kuberig.Cluster, pod *corev1.Pod) (map[string][]byte, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID},
	}}
	answer, err := c.Client.CoreV1().ServiceAccounts(pod.Namespace).CreateToken(ctx, pod.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	return map[string][]byte{"token": []byte(answer.Status.Token), "ca.crt": c.CA, "namespace": []byte(pod.Namespace)}, nil
}
