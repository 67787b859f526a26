apiVersion: v2
name: csi-driver
version: 1.0.0
description: Stands in for the EBS CSI driver.
