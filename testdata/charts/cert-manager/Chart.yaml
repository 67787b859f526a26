apiVersion: v2
name: cert-manager
version: 1.0.0
description: Stands in for cert-manager.
