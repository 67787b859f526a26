apiVersion: v2
name: flux
description: Runs Flux's real controllers. The tests add the CRDs from their modules, under definitions/.
version: 1.0.0
