# yaml-language-server: $schema=../docs/pipeline.schema.json
#
# Sorts each ticket of a CSV by team and urgency, and writes each team a digest.
#
#   skep pipeline examples/triage.yaml --id triage --out digests.csv
description: A triage of a CSV
items: tickets.csv
stages:
  - name: classify
    type: explore
    template: |
      Which team should take this ticket, and how urgent is it? Go by its text alone.
      Subject: {{subject}}
      {{body}}
    schema:
      type: object
      required: [team, urgency]
      properties:
        team: {enum: [billing, platform, docs]}
        urgency: {enum: [now, soon, later]}

  - name: digest
    type: explore
    select: '{ticket: .fields.ticket, subject: .fields.subject} + .data'
    gather: team
    template: |
      Write the {{team}} team a short digest of its new tickets, with the most urgent first.
      {{items}}
