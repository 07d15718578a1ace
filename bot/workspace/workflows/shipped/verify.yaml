description: Run every check side by side. Anything skipped makes the result incomplete.
strict: true
steps:
  - {id: test, command: "{{ pack.test }}", onFailure: continue}
  - {id: lint, command: "{{ pack.lint }}", onFailure: continue}

  - id: find
    agent: context
    onFailure: continue
    input: |
      List the shell commands that this request, or the project's CI configuration, requires to pass: {{ input }}

      Leave out any that deploys or publishes.
      {% if pack.name %}Leave out `{{ pack.test }}` and `{{ pack.lint }}` too, which are being run.{% endif %}
    output: {type: array, maxItems: 20, uniqueItems: true, items: {type: string, minLength: 1}}

  - id: check
    forEach: find
    agent: check-runner
    onFailure: continue
    input: "Run this command: {{ item }}"
    output:
      type: object
      required: [exitCode, log]
      properties:
        exitCode: {type: [integer, "null"], description: "Null if the command did not run to its end."}
        log: {type: string}
    outcome: "'skipped' if output.exitCode is none else output.exitCode == 0"
