description: Find a failure's cause, by testing rival hypotheses and cross-checking each.
steps:
  - id: suppose
    agent: root-cause-analyzer
    input: |
      Give rival hypotheses for this failure, each one that an observation could rule out. Test none yet.

      {{ input }}
    output: {type: array, minItems: 2, maxItems: 5, uniqueItems: true, items: {type: string, minLength: 1}}

  - id: investigate
    forEach: suppose
    agent: root-cause-analyzer
    input: |
      Test this one hypothesis: {{ item }}

      The failure: {{ input }}
    output: &tested
      type: object
      required: [hypothesis, verdict, evidence]
      properties:
        hypothesis: {type: string}
        verdict: {enum: [supported, refuted, unknown]}
        evidence: {type: string, minLength: 1}

  - id: challenge
    forEach: investigate
    agent: root-cause-analyzer
    input: |
      Someone else reached this conclusion. Try to refute it, and give your own verdict: {{ item }}

      The failure: {{ input }}

      What was found for every hypothesis: {{ steps.investigate.output }}
    output: *tested

  - id: conclude
    needs: [challenge]
    agent: root-cause-analyzer
    input: |
      Name the cause of this failure, how sure you are, and the smallest fix. Say where the two checks of a
      hypothesis disagree. If none survived both, say that the cause is not known.

      The failure: {{ input }}

      The first checks: {{ steps.investigate.output }}

      The cross-checks: {{ steps.challenge.output }}
