apiVersion: v2
name: load-balancer-controller
version: 1.0.0
description: Stands in for the AWS Load Balancer Controller.
