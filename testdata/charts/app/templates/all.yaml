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
      annotations: {rig.test/stop-after: "{{ .Values.stopAfter }}"}
    spec:
      containers:
        - {name: main, image: "registry.invalid/example/app:1"}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  {{- if .Values.loadBalancer }}
  annotations: {rig.test/finalize-after: "{{ .Values.finalizeAfter }}"}
  finalizers: [service.k8s.aws/resources]
  {{- end }}
spec:
  {{- if .Values.loadBalancer }}
  type: LoadBalancer
  loadBalancerClass: service.k8s.aws/nlb
  {{- end }}
  selector: {app: "{{ .Release.Name }}"}
  ports: [{port: 80}]
{{- if .Values.password }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
stringData:
  password: {{ .Values.password | quote }}
{{- end }}
{{- if .Values.ingress }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ .Release.Name }}
  annotations: {rig.test/finalize-after: "{{ .Values.finalizeAfter }}"}
  finalizers: [ingress.k8s.aws/resources]
spec:
  ingressClassName: alb
  defaultBackend:
    service: {name: "{{ .Release.Name }}", port: {number: 80}}
{{- end }}
{{- if .Values.widget }}
---
apiVersion: example.com/v1
kind: Widget
metadata:
  name: {{ .Release.Name }}
  annotations: {rig.test/finalize-after: "{{ .Values.finalizeAfter }}"}
  finalizers: [example.com/cleanup]
{{- end }}
{{- if .Values.certificate }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ .Release.Name }}
{{- end }}
{{- if .Values.database }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}-db
spec:
  selector:
    matchLabels: {app: "{{ .Release.Name }}-db"}
  template:
    metadata:
      labels: {app: "{{ .Release.Name }}-db"}
      annotations: {rig.test/stop-after: "{{ .Values.stopAfter }}"}
    spec:
      containers:
        - {name: main, image: "registry.invalid/example/database:1"}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 1Gi}}
{{- end }}
