title: "Chinese dropped pronouns"
description: >
  Fits the `dropped_pronouns` component to marked text, and rebuilds the shipped weights.
  Overrides need the project's folder: `spacy project run train . --vars.data my-chats.txt`.

vars:
  # Marked text: a file, or a folder of .txt files. With no `dev`, part of it is held out.
  data: "assets/corpus/original"
  dev: ""
  # Partial gold to mix in, from `spacy-dpr delete-pronouns` or `project-pronouns`.
  extra: ""
  config: "configs/finetune.cfg"
  # What configs/finetune.cfg starts from: "fast" (the default), "accurate" or a pipeline's folder.
  source: ""
  # Empty leaves the config's own number.
  max_steps: ""
  gpu_id: -1
  name: "dropped_pronouns"
  version: "0.1.0"
  # A local folder of the public corpora, laid out as in assets/public.tsv, in place of GitHub.
  mirror: ""

directories: ["assets", "configs", "corpus", "training", "metrics", "packages"]

workflows:
  all: [train, evaluate, package]
  weights:
    [fetch, assemble, open-dialogue, teacher-core, teacher, teach, distil, student, ship, report]
  learning-curve: [fetch, assemble, curve]
  research: [fetch, mzprt]

commands:
  - name: convert
    help: "Convert marked text to corpus/train.spacy and corpus/dev.spacy"
    script:
      - "python -m spacy_dpr.cli.steps split '${vars.data}' corpus '--dev=${vars.dev}'"

  - name: train
    help: "Convert, train and tune the threshold. The pipeline is training/model-best"
    script:
      - "python -m spacy_dpr.cli.steps split '${vars.data}' corpus '--dev=${vars.dev}'"
      - >-
        python -m spacy_dpr.cli.steps train '${vars.config}' corpus training
        --gpu-id=${vars.gpu_id} --set training.max_steps=${vars.max_steps}
        --set 'paths.extra=${vars.extra}'
        --set 'initialize.components.dropped_pronouns.source=${vars.source}'
      - "python -m spacy_dpr.cli.steps tune training/model-best corpus/dev.spacy --gpu-id=${vars.gpu_id}"

  - name: evaluate
    help: "Score the trained pipeline on the held-out data"
    script:
      - >-
        python -m spacy_dpr evaluate corpus/dev.spacy --pipeline training/model-best
        --gpu-id=${vars.gpu_id} -o metrics/dev.json

  - name: package
    help: "Build an installable wheel of the trained pipeline"
    script:
      - >-
        python -m spacy package training/model-best packages --name ${vars.name}
        --version ${vars.version} --build wheel --force

  - name: fetch
    help: "Fetch the public corpora at their pinned commits, and verify them"
    script:
      - "python -m spacy_dpr.cli.steps fetch assets/public.tsv assets/public '--mirror=${vars.mirror}'"

  - name: assemble
    help: "Join the stored labels to the public text, and split the whole corpus"
    script:
      - >-
        python -m spacy_dpr.cli.steps assemble assets/corpus/original/core assets/corpus/labels
        assets/public corpus/core --subsets 10000 20000
      - >-
        python -m spacy_dpr.cli.steps assemble assets/corpus/original assets/corpus/labels
        assets/public corpus/full
    deps: ["assets/corpus"]
    outputs: ["corpus/core", "corpus/full"]

  - name: open-dialogue
    help: "Gather the unlabelled public dialogue, with pronouns projected from MSCTD's English"
    script:
      - "python -m spacy_dpr.cli.steps open-dialogue assets/corpus/labels assets/public corpus/open.spacy"
    deps: ["assets/corpus/labels"]
    outputs: ["corpus/open.spacy"]

  - name: teacher-core
    help: "Train BERT's adapters on the core of the corpus"
    script:
      - >-
        python -m spacy_dpr.cli.steps train configs/accurate.cfg corpus/core training/teacher-core
        --gpu-id=${vars.gpu_id} --set training.max_steps=500 --set training.eval_frequency=500
    deps: ["corpus/core", "configs/accurate.cfg"]
    outputs: ["training/teacher-core/model-last"]
