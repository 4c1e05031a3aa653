# yaml-language-server: $schema=../docs/pipeline.schema.json
#
# Moves each Go file off io/ioutil in a worktree of its own, has another agent review each branch, and sums up.
#
#   skep pipeline examples/migration.yaml --id ioutil --permission auto
#   skep review ioutil.migrate
#   skep merge ioutil.migrate
description: A migration with a review stage
items: {command: "git grep -l io/ioutil -- '*.go'"}
stages:
  - name: migrate
    worktree: true
    template: |
      In {{item}}, replace each use of io/ioutil with its successor in io or os. Change nothing else.
    verify: '! grep -q io/ioutil "$SKEP_ITEM" && test -z "$(gofmt -l "$SKEP_ITEM")"'

  - name: review
    type: explore
    # A result is known by its prompt. With the author's account in it, work that is redone is reviewed again.
    select: 'select(.branch) | {file: .item, branch, diffstat, account: .output, author: .agent_id}'
    template: |
      Review the change to {{file}} ({{diffstat}}): git diff HEAD...{{branch}}
      It should only replace io/ioutil, and behave as before. Its author says: {{account}}
    schema:
      type: object
      required: [approved, reason]
      properties: {approved: {type: boolean}, reason: {type: string}}

  - name: summary
    type: explore
    select: '{file: .fields.file, author: .fields.author} + .data'
    gather: true
    template: |
      Sum up these reviews. For each change that was not approved, give the reason, and the command
      "skep review AUTHOR --reject".
      {{items}}
