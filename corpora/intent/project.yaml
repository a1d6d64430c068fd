# The study of Akasaki & Sassano: is a turn to an assistant chat, a task, or ambiguous between them?
format: 1
name: assistant-intent
license: CC-BY-4.0
stages:
  intent:
    items:
      speaker: user
      context: {before: 4, after: 0}   # the two previous exchanges
      min_count: 11                    # frequent texts only, which keeps most personal data out
      max_copies: 5
      sample: 20000
      seed: 1
    question:
      kind: choice
      prompt: What does the user want?
      labels: [chat, task, ambiguous]
      hints:
        chat: Company or conversation
        task: An action or a fact
        ambiguous: Could be either, or unclear
      guidelines: guidelines.md
    crowd:
      judgements: 10
      page_size: 10                    # the check included
      checks: checks.csv
      stop_early: false
    decide:
      split: ambiguous

  # Optional. Once intent has labels, `turnmark build ambiguity` draws a sample of the ambiguous items.
  ambiguity:
    items: {from: intent, label: ambiguous, sample: 1000, seed: 1}
    question:
      kind: choice
      prompt: What kind of ambiguous turn is this?
      labels: [speech-recognition, noun, question, self-disclosure, request, correction, other]
      guidelines: ambiguity.md
    crowd: {judgements: 1}
