# yaml-language-server: $schema=../docs/pipeline.schema.json
#
# Finds faults in each Go package, has three agents judge each serious one, and reports those that hold.
#
#   skep pipeline examples/audit.yaml --id audit --limit 2
#   skep resume audit --all
description: An audit with confirmed findings
items: {command: go list ./...}
stages:
  - name: find
    type: explore
    template: |
      Read the Go package {{item}}, and list its faults: wrong results, lost data, races and leaks.
      Leave out matters of style. An empty list is a good answer.
    schema: findings.json

  - name: confirm
    type: explore
    select: '.data.findings[] | select(.severity != "low")'
    max_items: 500
    template: |
      Somebody claims that {{file}} has this fault: {{title}}
      Read the code, and try to prove them wrong. Is the fault real?
    schema:
      type: object
      required: [real, reason]
      properties: {real: {type: boolean}, reason: {type: string}}
    votes: 3
    vote_on: .data.real

  - name: report
    type: explore
    select: 'select(.data.real) | .fields + {reason: .data.reason}'
    gather: true
    template: |
      Write one report on these confirmed faults, with the worst first. Give each its file.
      {{items}}
