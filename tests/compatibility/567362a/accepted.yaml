version: 1
accepted:
  - kind: rollout-stuck
    object: shop/Deployment/*
  - kind: preempted
    object: shop/Deployment/gone
    step: --drain all
