site_name: kernellab
use_directory_urls: false  # so that site/index.html opens with no server
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
exclude_docs: "*.py"

theme:
  name: readthedocs
  highlightjs: false  # it would come from the network
  navigation_depth: 2
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [lib, autograder, solutions]
          options:
            docstring_style: null
            heading_level: 2
            show_root_heading: true
            show_source: false
            show_bases: false
            show_labels: false
            show_signature_annotations: true
            separate_signature: true
            merge_init_into_class: true
            # What the reference shows is promised to users, so it shows only these of the classes' methods.
            filters: ["!.", "^(bug|call|compile|resolve|signed|whole|uniform|distinct|sparse|ramp|zeros)$"]

nav:
  - Start here: index.md
  - glossary.md
  - Take the course:
      - student.md
      - diagnoses.md
      - training.md
      - autograd.md
      - gpu.md
      - resnet.md
      - attention.md
  - Teach the course:
      - instructor.md
      - nbgrader.md
      - lessons.md
      - exercises.md
      - hub.md
  - Grade:
      - grading.md
      - marking.md
      - copying.md
      - policy.md
      - partners.md
      - term.md
      - platforms.md
      - gradescope.md
      - cluster.md
      - judge.md
      - sandbox.md
  - Use the library:
      - api.md
      - debugger.md
      - models.md
      - engine.md
      - performance.md
      - reference.md
  - Work on kernellab:
      - architecture.md
      - runner.md
