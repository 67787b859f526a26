# A chart list as an install workflow reads it, in install order. Most keys matter only for installing.
charts:
  aws-load-balancer-controller:
    <<: &usual
      enabled: true
      create_namespace: true
      wait: true
      wait_timeout: 8m
      repo_name: charts
      repo_url: https://charts.example.com
    chart: aws-load-balancer-controller
    version: "1.0.0"
    namespace: kube-system
  cert-manager:
    <<: *usual
    chart: cert-manager
    version: "1.1.0"
    namespace: cert-manager
  metrics-server:
    <<: *usual
    chart: metrics-server
    version: "1.2.0"
    namespace: kube-system
  keda:
    <<: *usual
    chart: keda
    version: "1.3.0"
    namespace: keda
    autoscaled_replicas: true
  nvidia-device-plugin:
    <<: *usual
    chart: nvidia-device-plugin
    version: "1.4.0"
    namespace: kube-system
  aws-efa-device-plugin:
    <<: *usual
    chart: aws-efa-device-plugin
    version: "1.5.0"
    namespace: kube-system
  neuron-device-plugin:
    <<: *usual
    chart: neuron-device-plugin
    version: "1.6.0"
    namespace: kube-system
  node-problem-detector:
    <<: *usual
    chart: node-problem-detector
    version: "1.7.0"
    namespace: kube-system
  external-secrets:
    <<: *usual
    chart: external-secrets
    version: "1.8.0"
    namespace: external-secrets
  kube-prometheus-stack:
    <<: *usual
    chart: kube-prometheus-stack
    version: "1.9.0"
    namespace: monitoring
    values:
      grafana:
        adminPassword: planted-marker-5f3a
  dcgm-exporter:
    <<: *usual
    chart: dcgm-exporter
    version: "1.10.0"
    namespace: monitoring
  fluent-bit:
    <<: *usual
    chart: fluent-bit
    version: "1.11.0"
    namespace: logging
  volcano:
    <<: *usual
    chart: volcano
    version: "1.12.0"
    namespace: volcano-system
  kueue:
    <<: *usual
    use_oci: true
    chart: kueue
    version: "1.13.0"
    namespace: kueue-system
  yunikorn:
    <<: *usual
    enabled: false
    chart: yunikorn
    version: "1.14.0"
    namespace: yunikorn
  kuberay-operator:
    <<: *usual
    chart: kuberay-operator
    version: "1.15.0"
    namespace: ray-system
  slurm-operator:
    <<: *usual
    chart: slurm-operator
    version: "1.16.0"
    namespace: slurm
  slurm:
    <<: *usual
    chart: slurm
    version: "1.17.0"
    namespace: slurm
  mlflow:
    <<: *usual
    chart: mlflow
    version: "1.18.0"
    namespace: mlflow
  opencost:
    <<: *usual
    enabled: false
    chart: opencost
    version: "1.19.0"
    namespace: monitoring
