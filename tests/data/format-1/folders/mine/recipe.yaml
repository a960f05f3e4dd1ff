title: Mine
citation: None.
scales: {smoke: {}}
stages:
  train: {config: train.yaml}
  test: {config: test.yaml, verb: test}
tables:
  - name: A
    caption: On renders
    columns: {PWE: test/pwe_aje_mm}
    rows:
      - {name: Ours, stages: [train, test]}
