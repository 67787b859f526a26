# Each controller, with the arguments that only it takes.
controllers:
  source-controller: [--storage-path=/tmp, "--storage-addr=$(POD_IP):9090", "--storage-adv-addr=$(POD_IP):9090"]
  kustomize-controller: []
  helm-controller: []
