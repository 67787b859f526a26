apiVersion: v2
name: app
version: 1.0.0
description: An application. Each value adds an object, named after the release, that needs some controller.
