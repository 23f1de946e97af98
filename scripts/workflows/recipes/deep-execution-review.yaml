version: 1
id: deep-execution-review
title: Execute, evaluate and review, with a fix after each no.
inputs: [request]
max_iterations: 3

nodes:
  - { id: execute, action: stage, stage: execution }
  - { id: evaluate, action: eval, eval: checks }
  - { id: review, action: stage, stage: review }
  - { id: fix, action: skill, skill: fix }

edges:
  - { from: execute, to: evaluate }
  - { from: evaluate, to: review }
  - { from: evaluate, to: fix, condition: failed }
  - { from: review, to: fix, condition: failed }
  - { from: fix, to: evaluate }
