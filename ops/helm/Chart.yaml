apiVersion: v2
name: seine
description: A distributed web crawler whose stages scale independently
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.27.0-0"
