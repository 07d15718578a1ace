description: Build a change under review, then have it validated by someone who saw neither.
steps:
  - id: build
    agent: builder
    input: |
      {{ input }}

      {{ pack.worker }}
    review: {agent: reviewer, secondOpinion: reviewer-strict, fixer: builder, rounds: 3, arbiter: escalate}

  # The validator is given the request alone, so that no account of the work can sway it.
  - id: validate
    needs: [build]
    agent: validator
    input: |
      Check the work as it now stands against this request: {{ input }}

      {{ pack.tester }}
    output:
      type: object
      required: [status, evidence]
      properties:
        status: {enum: [passed, failed, incomplete]}
        evidence: {type: string, minLength: 1, description: "Each criterion, its mark, and what you saw."}
    outcome: output.status
