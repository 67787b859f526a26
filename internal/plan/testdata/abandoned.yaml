rule: abandonedWebhooksFirst
cluster:
  release edge/balancer:
    Deployment edge/balancer: {image: eks/aws-load-balancer-controller, status: {readyReplicas: 0}}
    Service edge/hook: {selects: balancer}
    ValidatingWebhookConfiguration balancer: {calls: Service edge/hook}
  release shop/app:
    Ingress shop/web: {finalizers: [ingress.k8s.aws/resources], terminating: true}
cases:
  - name: the webhook of a controller that is down goes first, and its finalizer is not waited for
    run: all Ephemeral=true
    now: [delete ValidatingWebhookConfiguration balancer, strip-finalizer Ingress shop/web]
  - name: a controller that runs is waited for
    with: {release edge/balancer: {Deployment edge/balancer: {status: {readyReplicas: 1}}}}
    run: all Ephemeral=true
    now: [wait Ingress shop/web]
  - name: without the setting so is one that is down
    now: [wait Ingress shop/web]
