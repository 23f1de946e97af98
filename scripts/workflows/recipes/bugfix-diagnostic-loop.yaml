version: 1
id: bugfix-diagnostic-loop
title: Reproduce a bug in a test, find its cause, change the code, test and review.
inputs: [bug]
max_iterations: 3

nodes:
  - { id: reproduce, action: skill, skill: reproduce }
  - { id: inspect, action: skill, skill: find-cause }
  - { id: change, action: skill, skill: fix }
  - { id: test, action: eval, eval: checks }
  - { id: review, action: eval, eval: verify }

edges:
  - { from: reproduce, to: inspect }
  - { from: inspect, to: change }
  - { from: change, to: test }
  - { from: test, to: review }
  - { from: test, to: inspect, condition: failed }
  - { from: review, to: change, condition: failed }
