apiVersion: v2
name: node-pool
version: 1.0.0
description: A NodePool and its EC2NodeClass, both named after the release.
