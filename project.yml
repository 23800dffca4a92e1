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
  # The share of each batch that is our own general text. Empty leaves the config's own.
  general_share: ""
  config: "configs/finetune.cfg"
  # What configs/finetune.cfg starts from: "fast" (the default), "accurate" or a pipeline's folder.
  source: ""
  # Empty leaves the config's own number.
  max_steps: ""
  # The share of pronouns at a real place that may name the wrong person, when defaults are tuned.
  max_wrong: 0.12
  gpu_id: -1
  name: "dropped_pronouns"
  version: "0.1.0"
  # A local folder of the public corpora, laid out as in assets/public.tsv, in place of GitHub.
  mirror: ""
  # The weights workflow: trained weights to go on from, and how much text the teacher reads.
  # Empty starts afresh, and reads it all.
  teacher_source: ""
  student_source: ""
  teach_characters: ""
  # pronoun_referents: its marked text, and what to fine-tune: "referents" or a pipeline's folder.
  referents_data: "assets/referents/train"
  referents_dev: ""
  referents_source: "referents"
  min_precision: 0.82
  # The paper's experiments: a folder with train.spacy, dev.spacy and test.spacy.
  paper_corpus: "corpus/paper"
  paper_config: "configs/paper-small.cfg"
  # The spaCy pipeline whose word vectors every system starts from. Empty starts from random ones.
  paper_vectors: "zh_core_web_md"
  # Cross-lingual pronoun prediction. `pair` and `system` each take several, with spaces between.
  pair: "en-fr"
  system: "pretrained"
  # Holds PAIR/train.spacy, PAIR/dev.spacy and PAIR/test.spacy.
  crosslingual_corpus: "corpus/crosslingual"

directories: ["assets", "configs", "corpus", "training", "metrics", "packages"]

workflows:
  all: [train, evaluate, package]
  weights: [fetch, assemble, open-dialogue, teacher, teach, distil, ship, report]
  referent-weights: [fetch, referents-ship, retrieval]
  learning-curve: [fetch, assemble, curve]
  research: [fetch, mzprt]
  speed: [fetch, benchmark]
  paper: [fetch, assemble, paper-data, paper-train, paper-table]
  crosslingual: [crosslingual-data, crosslingual-train, crosslingual-evaluate]

commands:
  - name: convert
    help: "Convert marked text to corpus/train.spacy and corpus/dev.spacy"
    script:
      - "python -m spacy_dpr.cli.steps split '${vars.data}' corpus '--dev=${vars.dev}'"

  - name: train
    help: "Convert, train, tune the defaults and report the gain. The pipeline is training/model-best"
    script:
      - "python -m spacy_dpr.cli.steps split '${vars.data}' corpus '--dev=${vars.dev}'"
      - >-
        python -m spacy_dpr.cli.steps train '${vars.config}' corpus training
        --gpu-id=${vars.gpu_id} --set training.max_steps=${vars.max_steps}
        --set 'paths.extra=${vars.extra}' --set corpora.train.general_share=${vars.general_share}
        --set 'initialize.components.dropped_pronouns.source=${vars.source}'
      - >-
        python -m spacy_dpr.cli.steps tune training/model-best corpus/dev.spacy
        --max-wrong=${vars.max_wrong} --gpu-id=${vars.gpu_id}
      - "python -m spacy_dpr.cli.steps report training/model-best corpus/dev.spacy --gpu-id=${vars.gpu_id}"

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

  - name: referents
    help: "Fit pronoun_referents to marked text. The pipeline is training/referents/model-best"
    script:
      - >-
        python -m spacy_dpr.cli.steps split-referents '${vars.referents_data}' corpus/referents
        '--dev=${vars.referents_dev}'
      - >-
        python -m spacy_dpr.cli.steps train configs/referents.cfg corpus/referents training/referents
        --gpu-id=${vars.gpu_id} --set training.max_steps=${vars.max_steps}
        --set 'initialize.components.pronoun_referents.source=${vars.referents_source}'
      - >-
        python -m spacy_dpr.cli.steps tune-referents training/referents/model-best
        corpus/referents/dev.spacy --min-precision=${vars.min_precision} --gpu-id=${vars.gpu_id}

  - name: fetch
    help: "Fetch the public corpora at their pinned commits, and verify them"
    script:
      - "python -m scripts.data.fetch assets/public.tsv assets/public '--mirror=${vars.mirror}'"
    deps: ["scripts/data/fetch.py"]
    no_skip: true

  - name: assemble
    help: "Join the stored labels to the public text, and split the whole corpus"
    script:
      - >-
        python -m scripts.data.assemble assets/corpus/original/core assets/corpus/labels
        assets/public corpus/core --subsets 10000 20000
      - >-
        python -m scripts.data.assemble assets/corpus/original assets/corpus/labels
        assets/public corpus/full
      - "python -m spacy_dpr.cli.steps split assets/corpus/original/steered corpus/steered"
    deps: ["scripts/data/assemble.py", "assets/corpus"]
    outputs: ["corpus/core", "corpus/full", "corpus/steered"]

  - name: open-dialogue
    help: "Gather the unlabelled public dialogue, with pronouns projected from MSCTD's English"
    script:
      - "python -m scripts.data.open_dialogue assets/corpus/labels assets/public corpus/open.spacy"
    deps: ["scripts/data/open_dialogue.py", "assets/corpus/labels"]
    outputs: ["corpus/open.spacy"]

  - name: teacher-core
    help: "Train BERT's adapters on the core of the corpus alone. `weights` does not use it"
    script:
      - >-
        python -m spacy_dpr.cli.steps train configs/accurate.cfg corpus/core training/teacher-core
        --gpu-id=${vars.gpu_id} --set training.max_steps=500 --set training.eval_frequency=500
    deps: ["corpus/core", "configs/accurate.cfg"]
    outputs: ["training/teacher-core/model-last"]

  - name: teacher
    help: "Train BERT's adapters on the whole corpus, and on the open dialogue's written pronouns"
    script:
      - >-
        python -m scripts.weights.teacher configs/accurate.cfg corpus/full training/teacher/model-last
        --open-text corpus/open.spacy --gpu-id=${vars.gpu_id} --max-steps=${vars.max_steps}
        --set initialize.components.dropped_pronouns.source=${vars.teacher_source}
    deps: ["scripts/weights/teacher.py", "corpus/full", "corpus/open.spacy", "configs/accurate.cfg"]
    outputs: ["training/teacher/model-last"]

  - name: teach
    help: "Record the teacher's reading of the corpus and of all the open dialogue"
    script:
      - >-
        python -m scripts.weights.teach corpus/lessons --teacher training/teacher/model-last
        --gpu-id=${vars.gpu_id} --characters=${vars.teach_characters}
        --text corpus/full/train.spacy corpus/open.spacy
    deps: ["scripts/weights/teach.py", "corpus/full", "corpus/open.spacy", "training/teacher/model-last"]
    outputs: ["corpus/lessons"]

  - name: distil
    help: "Train the fast encoder on that reading, from BERT's character embeddings"
    script:
      - >-
        python -m scripts.weights.distil configs/fast.cfg corpus/full training/distilled
        --teacher training/teacher/model-last --teacher-outputs corpus/lessons
        --gpu-id=${vars.gpu_id} --max-steps=${vars.max_steps}
        --set initialize.components.dropped_pronouns.source=${vars.student_source}
        --set components.dropped_pronouns.model.encoder.embeddings_from=google-bert/bert-base-chinese
    deps: ["scripts/weights/distil.py", "corpus/lessons", "corpus/full", "configs/fast.cfg"]
    outputs: ["training/distilled"]

  - name: student
    help: "Tune the distilled model on the corpus alone. `weights` does not use it"
    script:
      - >-
        python -m spacy_dpr.cli.steps train configs/fast.cfg corpus/full training/student
        --gpu-id=${vars.gpu_id} --set training.max_steps=400 --set training.eval_frequency=400
        --set initialize.components.dropped_pronouns.source=training/distilled
        --set training.optimizer.learn_rate.initial_rate=0.0002 --set training.dropout=0.06
    deps: ["corpus/full", "training/distilled"]
    outputs: ["training/student/model-last"]

  - name: ship
    help: "Write both models into the package, with tuned defaults"
    script:
      - "python -m scripts.weights.export training/distilled assets/public assets/dev spacy_dpr/weights/fast"
      - >-
        python -m scripts.weights.export training/teacher/model-last assets/public assets/dev
        spacy_dpr/weights/accurate
    deps: ["scripts/weights/export.py"]
    no_skip: true

  - name: report
    help: "Measure the shipped weights, for the model card"
    script:
      - "python -m scripts.weights.report assets/public assets/dev assets/chat-test metrics"
    deps: ["scripts/weights/report.py"]
    no_skip: true

  - name: referents-ship
    help: "Train pronoun_referents on the fast encoder, and write it into the package"
    script:
      - "python -m scripts.referents.data assets/referents assets/public corpus/shipped-referents"
      - >-
        python -m scripts.referents.train configs/referents.cfg corpus/shipped-referents
        training/shipped-referents --gpu-id=${vars.gpu_id} --max-steps=${vars.max_steps}
        --set paths.extra=corpus/shipped-referents/public.spacy
      - >-
        python -m spacy_dpr.cli.steps tune-referents training/shipped-referents
        corpus/shipped-referents/dev.spacy --min-precision=${vars.min_precision} --gpu-id=${vars.gpu_id}
      - "python -m scripts.referents.export training/shipped-referents spacy_dpr/weights/referents"
    deps: ["scripts/referents/data.py", "scripts/referents/export.py"]
    no_skip: true

  - name: retrieval
    help: "Measure BM25 on KdConv's test dialogues, with and without referents. Needs rank-bm25"
    script:
      - "python -m scripts.referents.retrieval assets/public"
    deps: ["scripts/referents/retrieval.py"]
    no_skip: true

  - name: benchmark
    help: "Measure speed beside other systems, on real dialogue. Run nothing else meanwhile"
    script:
      - "python -m scripts.data.benchmark_text assets/public corpus/benchmark.txt"
      - "python -m spacy_dpr benchmark corpus/benchmark.txt --gpu-id=${vars.gpu_id} -o metrics/speed.json"
    deps: ["scripts/data/benchmark_text.py"]
    no_skip: true

  - name: curve
    help: "Train the fast encoder from the corpus alone, on more and more of it"
    script:
      - >-
        python -m spacy_dpr.cli.steps train configs/fast.cfg corpus/full training/curve-10000
        --set paths.train=corpus/core/train-10000.spacy --set training.max_steps=300
        --set components.dropped_pronouns.model.encoder.embeddings_from=google-bert/bert-base-chinese
      - >-
        python -m spacy_dpr.cli.steps train configs/fast.cfg corpus/full training/curve-20000
        --set paths.train=corpus/core/train-20000.spacy --set training.max_steps=300
        --set components.dropped_pronouns.model.encoder.embeddings_from=google-bert/bert-base-chinese
      - >-
        python -m spacy_dpr.cli.steps train configs/fast.cfg corpus/full training/curve-full
        --set paths.train=corpus/full/train.spacy --set training.max_steps=300
        --set components.dropped_pronouns.model.encoder.embeddings_from=google-bert/bert-base-chinese
      - >-
        python -m scripts.weights.compare assets/public assets/dev
        training/curve-10000/model-last training/curve-20000/model-last training/curve-full/model-last
    deps: ["scripts/weights/compare.py"]
    no_skip: true

  - name: paper-data
    help: "Split the corpus's dialogues into training, development and test sets"
    script:
      - "python -m scripts.paper.data corpus/full corpus/paper"
    deps: ["scripts/paper/data.py"]
    no_skip: true

  - name: paper-train
    help: "Search each encoder's rate, and train the paper's systems and ablations. Finished ones are skipped"
    script:
      - >-
        python -m scripts.paper.train '${vars.paper_config}' '${vars.paper_corpus}'
        training/paper '--vectors=${vars.paper_vectors}'
        --gpu-id=${vars.gpu_id} --max-steps=${vars.max_steps}
    deps: ["scripts/paper/train.py"]
    no_skip: true

  - name: paper-table
    help: "Score them on the test set, with a paired bootstrap"
    script:
      - >-
        python -m scripts.paper.table '${vars.paper_corpus}' training/paper
        metrics/paper.md --gpu-id=${vars.gpu_id}
    deps: ["scripts/paper/table.py"]
    no_skip: true

  - name: crosslingual-data
    help: "Fetch public parallel text, and build task data from it. Built pairs are kept"
    script:
      - >-
        python -m scripts.data.fetch assets/crosslingual.tsv assets/public
        '--mirror=${vars.mirror}'
      - >-
        python -m scripts.crosslingual.data assets/public '${vars.crosslingual_corpus}'
        '--pairs=${vars.pair}'
    deps: ["scripts/data/fetch.py", "scripts/crosslingual/data.py"]
    no_skip: true

  - name: crosslingual-train
    help: "Train pronoun_translation, as training/crosslingual/PAIR/SYSTEM/model-best"
    script:
      - >-
        python -m scripts.crosslingual.train configs '${vars.crosslingual_corpus}'
        training/crosslingual '--pairs=${vars.pair}' '--systems=${vars.system}'
        --gpu-id=${vars.gpu_id} --max-steps=${vars.max_steps}
    deps: ["scripts/crosslingual/train.py"]
    no_skip: true

  - name: crosslingual-evaluate
    help: "Score each trained system on its pair's test set"
    script:
      - >-
        python -m scripts.crosslingual.evaluate '${vars.crosslingual_corpus}'
        training/crosslingual metrics/crosslingual.md --gpu-id=${vars.gpu_id}
    deps: ["scripts/crosslingual/evaluate.py"]
    no_skip: true

  - name: crosslingual-priors
    help: "Fit the class priors of the pretrained weights, and write them into the package"
    script:
      - "python -m scripts.crosslingual.priors assets/translations spacy_dpr/weights/translation/priors.json"
    deps: ["scripts/crosslingual/priors.py"]
    no_skip: true

  - name: mzprt
    help: "Fine-tune on mZPRT's development split. Its licence allows research use only"
    script:
      - "python -m scripts.data.mzprt assets/public corpus/mzprt"
      - >-
        python -m spacy_dpr.cli.steps train configs/finetune.cfg corpus/mzprt training/mzprt
        --gpu-id=${vars.gpu_id} --set training.max_steps=${vars.max_steps}
        --set 'initialize.components.dropped_pronouns.source=${vars.source}'
      - >-
        python -m spacy_dpr.cli.steps tune training/mzprt/model-best corpus/mzprt/dev.spacy
        --max-wrong=${vars.max_wrong} --gpu-id=${vars.gpu_id}
    deps: ["scripts/data/mzprt.py"]
    no_skip: true
