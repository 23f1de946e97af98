version: 1
id: agentic-sdd-loop
title: Resolve a vague request until it can be planned, then write the documents that sdd goes on from.
inputs: [request]
max_iterations: 3

nodes:
  - { id: resolve, action: skill, skill: resolve-request }
  - id: resolved
    action: eval
    eval: >-
      The resolved request keeps to what the ticket asks, names an outcome that can be observed,
      and leaves open no question whose answer would change the plan.
  - { id: discovery, action: stage, stage: discovery }
  - { id: risks, action: stage, stage: risks }
  - { id: idea, action: stage, stage: idea }
  - { id: prd, action: stage, stage: prd }
  - { id: approve, action: checkpoint, checkpoint: The PRD }
  - { id: tech-spec, action: stage, stage: tech-spec }
  - { id: tasks, action: stage, stage: tasks }

edges:
  - { from: resolve, to: resolved }
  - { from: resolved, to: resolve, condition: failed }
  - { from: resolved, to: discovery }
  - { from: discovery, to: risks }
  - { from: risks, to: idea }
  - { from: idea, to: prd }
  - { from: prd, to: approve }
  - { from: approve, to: prd, condition: failed }
  - { from: approve, to: tech-spec }
  - { from: tech-spec, to: tasks }
