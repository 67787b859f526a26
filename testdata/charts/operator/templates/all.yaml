apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: 1
  selector:
    matchLabels: {app: "{{ .Release.Name }}"}
  template:
    metadata:
      labels: {app: "{{ .Release.Name }}"}
    spec:
      {{- with .Values.nodePool }}
      nodeSelector: {karpenter.sh/nodepool: "{{ . }}"}
      {{- end }}
      containers:
        - {name: main, image: "registry.invalid/example/widget-operator:1"}
