color: canary
