name: kernellab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - @packages@
  - pip
  - pip:
      - ./wheels/@wheel@
