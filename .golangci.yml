version: "2"
run:
  timeout: 20m
  build-tags: [slow, cluster, live]
linters:
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocognit
    - misspell
    - nilerr
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    # These are the layers of docs/architecture.md. Each may import only the parts of skep that it lists.
    depguard:
      rules:
        ground:
          list-mode: lax
          files:
            - "${config-path}/skeptype/**"
            - "${config-path}/internal/config/**"
            - "${config-path}/internal/sys/**"
            - "${config-path}/internal/wire/**"
            - "!$test"
          deny: &skep
            - pkg: github.com/skep/skep/
              desc: see the layers in docs/architecture.md
          allow:
            - github.com/skep/skep/skeptype
            - github.com/skep/skep/internal/config
            - github.com/skep/skep/internal/sys
            - github.com/skep/skep/internal/wire
        services:
          list-mode: lax
          files:
            - "${config-path}/schedules/**"
            - "${config-path}/internal/engine/**"
            - "${config-path}/internal/keeper/**"
            - "${config-path}/internal/model/**"
            - "${config-path}/internal/notify/**"
            - "${config-path}/internal/permission/**"
            - "${config-path}/internal/runs/**"
            - "${config-path}/internal/store/**"
            - "${config-path}/internal/workspace/**"
            - "!$test"
          deny: *skep
          allow:
            - github.com/skep/skep/skeptype
            - github.com/skep/skep/internal/config
            - github.com/skep/skep/internal/sys
            - github.com/skep/skep/internal/wire
            - github.com/skep/skep/schedules
            - github.com/skep/skep/internal/engine
            - github.com/skep/skep/internal/keeper
            - github.com/skep/skep/internal/model
            - github.com/skep/skep/internal/notify
            - github.com/skep/skep/internal/permission
            - github.com/skep/skep/internal/runs
            - github.com/skep/skep/internal/store
            - github.com/skep/skep/internal/workspace
        subjects-and-tools:
          list-mode: lax
          files:
            - "${config-path}/internal/conversation/**"
            - "${config-path}/internal/cron/**"
            - "${config-path}/internal/extension/**"
            - "${config-path}/internal/session/**"
            - "${config-path}/internal/swarm/**"
            - "${config-path}/internal/task/**"
            - "${config-path}/internal/tools/**"
            - "!$test"
          deny: *skep
          allow:
            - github.com/skep/skep/skeptype
            - github.com/skep/skep/internal/config
            - github.com/skep/skep/internal/sys
            - github.com/skep/skep/internal/wire
            - github.com/skep/skep/schedules
            - github.com/skep/skep/internal/engine
            - github.com/skep/skep/internal/keeper
            - github.com/skep/skep/internal/model
            - github.com/skep/skep/internal/notify
            - github.com/skep/skep/internal/permission
            - github.com/skep/skep/internal/runs
            - github.com/skep/skep/internal/store
            - github.com/skep/skep/internal/workspace
            - github.com/skep/skep/internal/conversation
            - github.com/skep/skep/internal/cron
            - github.com/skep/skep/internal/extension
            - github.com/skep/skep/internal/session
            - github.com/skep/skep/internal/swarm
            - github.com/skep/skep/internal/task
            - github.com/skep/skep/internal/tools
        subjects:
          files:
            - "${config-path}/internal/conversation/**"
            - "${config-path}/internal/cron/**"
            - "${config-path}/internal/extension/**"
            - "${config-path}/internal/session/**"
            - "${config-path}/internal/swarm/**"
            - "${config-path}/internal/task/**"
          deny:
            - pkg: github.com/skep/skep/internal/tools
              desc: the tools are above the subjects, which reach them through step.Toolbox
        workflows:
          list-mode: lax
          files:
            - "${config-path}/workflows/**"
            - "!$test"
          deny: *skep
          allow:
            - github.com/skep/skep/skeptype
            - github.com/skep/skep/internal/sys/text
            - github.com/skep/skep/internal/wire
        activities-and-api:
          files:
            - "${config-path}/activities/**"
            - "${config-path}/client/**"
            - "${config-path}/worker/**"
            - "!$test"
          deny:
            - pkg: github.com/skep/skep/internal/ui
              desc: the front ends are the top layer
        front-ends:
          list-mode: lax
          files:
            - "${config-path}/cmd/**"
            - "${config-path}/internal/ui/**"
            - "!$test"
          deny: *skep
          allow:
            - github.com/skep/skep/skeptype
            - github.com/skep/skep/internal/config
            - github.com/skep/skep/internal/sys
            - github.com/skep/skep/internal/wire
            - github.com/skep/skep/client
            - github.com/skep/skep/worker
            - github.com/skep/skep/internal/ui
            - github.com/skep/skep/internal/engine
            - github.com/skep/skep/internal/standin
            - github.com/skep/skep/internal/tools
    gocognit:
      min-complexity: 30
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
  exclusions:
    rules:
      # Closing what was only read cannot lose anything.
      - linters: [errcheck]
        source: "defer .*\\.Close\\(\\)"
formatters:
  enable: [gofmt]
