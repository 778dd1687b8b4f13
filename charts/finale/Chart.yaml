apiVersion: v2
name: finale
description: Runs Ansible playbooks without Crossplane, and lets an object go only once its work is proven gone.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
