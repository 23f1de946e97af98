version: 1
id: discovery-skill-hardening
title: Study an area of the code, recommend what agents need for it, and check their skills and capabilities.
inputs: [area]
max_iterations: 3

nodes:
  - { id: discovery, action: stage, stage: discovery }
  - { id: recommend, action: skill, skill: recommend }
  - id: check
    action: parallel
    parallel:
      - { id: skills, action: eval, eval: skills-review }
      - { id: capabilities, action: eval, eval: capabilities-review }

edges:
  - { from: discovery, to: recommend }
  - { from: recommend, to: check }
  - { from: check, to: recommend, condition: failed }
