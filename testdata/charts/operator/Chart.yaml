apiVersion: v2
name: operator
version: 1.0.0
description: An operator that is in no table of known controllers.
