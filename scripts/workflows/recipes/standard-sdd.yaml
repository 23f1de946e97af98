version: 1
id: standard-sdd
title: "Plan up to the first human gate: discovery, risks, the idea and an approved PRD."
inputs: [request]
max_iterations: 5

nodes:
  - { id: discovery, action: stage, stage: discovery }
  - { id: risks, action: stage, stage: risks }
  - { id: idea, action: stage, stage: idea }
  - { id: prd, action: stage, stage: prd }
  # The sdd workflow calls its gate the same, so it takes this approval for its own.
  - { id: approve, action: checkpoint, checkpoint: The PRD }

edges:
  - { from: discovery, to: risks }
  - { from: risks, to: idea }
  - { from: idea, to: prd }
  - { from: prd, to: approve }
  - { from: approve, to: prd, condition: failed }
