ingress: false       # needs load-balancer-controller
loadBalancer: false  # the Service needs load-balancer-controller
widget: false        # needs operator
certificate: false   # needs cert-manager
database: false      # a StatefulSet whose claim, data-RELEASE-db-0, needs csi-driver
password: ""         # goes into a Secret
stopAfter: 0s        # how long its pods take to stop
finalizeAfter: 0s    # how long its controllers take to clean up
